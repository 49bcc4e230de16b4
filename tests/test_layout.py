import ast
import re

import pytest

from tests.support import ROOT, run_python


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "").split(".")[0]


@pytest.mark.parametrize(
    ("package", "banned"),
    [
        ("modeling_tcl", {"modeling_tcl", "preprocessing", "tcl_absa", "run_absa", "datasets", "."}),
        ("preprocessing", {"tcl_absa", "run_absa"}),
        ("tcl_absa", {"run_absa"}),
    ],
)
def test_imports_go_one_way(package, banned):
    assert not {name for path in (ROOT / package).rglob("*.py") for name in imports(path)} & banned


LAYERS = [
    "cli",
    "page",
    "research",
    "training",
    "evaluation",
    "report",
    "project",
    "topics",
    "prediction",
    "runtime",
    "checkpoints",
    "tables",
]
BOTTOM = ["rendering", "console", "notices", "outputs", "processes"]


def test_imports_go_down_inside_tcl_absa():
    package, order = ROOT / "tcl_absa", LAYERS + BOTTOM
    assert {path.stem for path in package.glob("[!_]*")} == set(order)
    for path in (path for path in package.rglob("*.py") if path.parent != package or path.stem in BOTTOM):
        parts = path.relative_to(package).with_suffix("").parts
        names = list(imports(path))
        assert "tcl_absa" not in names, path
        siblings = {name.lstrip(".") for name in names if re.match(rf"\.{{{len(parts)}}}\w", name)}
        assert siblings <= set(order[order.index(parts[0]) :]), path


def test_a_saved_model_has_every_file_that_travels():
    named = {name[1:] for name in imports(ROOT / "modeling_tcl/model.py") if name.startswith(".")}
    assert named | {"model"} == {path.stem for path in (ROOT / "modeling_tcl").glob("[!_]*.py")}


@pytest.mark.parametrize("entry", ["model", "tokenizer", "configuration", "pipeline"])
def test_entry_files_name_every_sibling_that_they_need(entry):
    def siblings(name):
        return {found[1:] for found in imports(ROOT / "modeling_tcl" / f"{name}.py") if found.startswith(".")}

    direct = siblings(entry)
    assert {deeper for name in direct for deeper in siblings(name)} <= direct


def test_help_loads_no_heavy_library():
    code = "import atexit, sys; atexit.register(lambda: print(*map(repr, sys.modules)))\n"
    code += "from tcl_absa.cli import main; main()"
    words = run_python("-c", code, "train", "--help").split()
    assert {"--recipe", "'typer'"} <= set(words)
    assert not set(map(repr, ["torch", "transformers", "spacy", "datasets", "numpy"])) & set(words)


def test_the_docs_list_every_setting_and_option():
    import typer.main

    from tcl_absa.cli import app
    from tcl_absa.training.recipes import Recipe

    docs = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for each in command.params for name in each.opts if name.startswith("--")}
    assert options - set(re.findall(r"--[\w-]+", docs)) == set()
    assert set(Recipe.from_dict({}).to_dict()) - {"name", *re.findall(r"`(\w+)", docs)} == set()


def test_the_pages_of_figures_are_those_of_the_records():
    from results.fill_docs import render_pages

    pages = render_pages()
    assert {"README", "labelling", "ready-models", "report", "results", "speed", "topics"} == {p.stem for p in pages}
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, "Run `make results`."


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, target, anchor)
