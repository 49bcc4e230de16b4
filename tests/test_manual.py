"""The commands and programs of the README and the tutorial, as a reader runs them."""

import json
import re
import shlex
import shutil

import pytest
from openpyxl import load_workbook

from tests.support import ROOT, read_csv, run_python, write_xlsx

pytestmark = pytest.mark.usefixtures("real_cache")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[0] != "pip"]


def test_the_readme(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = read_csv(ROOT / "examples/export-august.csv")
    for name, part in (("reviews", rows[:12]), ("next-month", rows[8:20])):
        write_xlsx(tmp_path / f"{name}.xlsx", Reviews=[list(rows[0]), *(list(row.values()) for row in part)])
    shortened = {"train": ["--epochs", 1, "--set", "min_steps=0"]}
    results = [cli(*words, *shortened.get(words[0], [])) for words in commands("README.md")]
    said = [each.out for each in results]
    assert "left unchanged count as right" in results[5].err and "accuracy fell" not in results[5].err
    assert said[1].startswith("price: positive") and "service: negative" in said[1]
    assert said[4].startswith("20 reviews") and said[6].startswith("strap: negative")
    assert (tmp_path / "my-model/model.safetensors").is_file() and (tmp_path / "next-month.html").is_file()
    out = run_python("-c", "\n".join(blocks("README.md", "python")), cwd=tmp_path, PYTHONPATH=ROOT)
    assert "'request': True" in out and out.endswith("strap negative ['flimsy']\n")


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    first, *others = commands("docs/tutorial.md")
    assert cli(*first).out.startswith("280 reviews")
    book = load_workbook("august.xlsx")
    (topics,) = (column for column in book.active.columns if column[0].value == "topic")
    old = next(cell.value for cell in topics if "deliver" in (cell.value or ""))
    for cell in (cell for cell in topics if cell.value == old):
        cell.value = "Couriers"
    book.save("august.xlsx")
    assert "140 new reviews, 70 that the project had" in "".join(cli(*words).err for words in others)
    report = json.loads((tmp_path / "findings.json").read_text(encoding="utf-8"))
    assert report["reviews"] == 420 and ("rise", "Couriers") in [
        (own["kind"], own["topic"]) for own in report["findings"]
    ]
