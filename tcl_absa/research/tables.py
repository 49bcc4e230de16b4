"""A benchmark's table, as Markdown, CSV and LaTeX."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text

from ..evaluation.scoring import SCORE_TITLES
from ..tables.writers import Column, write_rows
from .grid import Cell
from .results import BEST_OF_TEST, DEV, Figure, Results, scored_sets
from .variants import FULL

TABLE_FILES = ("table.md", "table.csv", "table.tex")
_METRICS = {name: title for name, title in SCORE_TITLES.items() if name != "ece"} | {
    "joined_accuracy": "accuracy on joined sentences",
    BEST_OF_TEST: "best-of-test accuracy",
}
_KEYS = {"recipe": str, "trained_on": str, "variant": str, "scored_on": str}
_NUMBERS = ("mean", "deviation", "difference", "difference_low", "difference_high")
_NOTE = (
    "Mean ± standard deviation over the seeds, in points, with each run's epoch chosen on dev. A difference is from "
    "the full model, paired by seed, with its 95% interval."
)
_BEST_NOTE = " Best-of-test is the best epoch's test score. It flatters, and it chose no checkpoint."
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}


@dataclass(frozen=True)
class _Line:
    key: tuple[str, str, str, str]
    figures: dict[str, Figure]
    differences: dict[str, Figure]


def _lines(cells: Sequence[Cell], results: Results) -> Iterator[_Line]:
    metrics = [name for name in _METRICS if name != BEST_OF_TEST or cells[0].best_of_test]
    keys = list(dict.fromkeys((cell.recipe.name, cell.dataset, cell.variant.name) for cell in cells))
    for recipe, dataset in dict.fromkeys(key[:2] for key in keys):
        variants = [key[2] for key in keys if key[:2] == (recipe, dataset)]
        sets = {name: None for v in variants for run in results.runs(recipe, dataset, v) for name in scored_sets(run)}
        tests = [] if cells[0].dev_only else [name for name in sets if name.partition(":")[0] != DEV]
        for scored_on in tests or sets or [""]:
            if cells[0].dev_only and scored_on.partition(":")[0] not in (DEV, ""):
                continue
            figures = {v: {m: results.figure(recipe, dataset, v, scored_on, m) for m in metrics} for v in variants}
            for variant, own in figures.items():
                differences = {m: own[m].minus(figures[FULL][m]) for m in metrics if variant != FULL}
                yield _Line((recipe, dataset, variant, scored_on), own, differences)


def _text_rows(lines: Sequence[_Line]) -> list[list[str]]:
    shown = [name for name in lines[0].figures if name == "accuracy" or any(line.figures[name] for line in lines)]
    compared = [name for name in shown[:2] if any(line.differences for line in lines)]
    header = [*(key.replace("_", " ") for key in _KEYS), "seeds", *map(_METRICS.__getitem__, shown)]
    rows = [header + [f"{_METRICS[name]} difference" for name in compared]]
    for line in lines:
        seeds = len(line.figures["accuracy"])
        means = [line.figures[name].as_mean() if line.figures[name] or not seeds else "" for name in shown]
        differences = [line.differences[name].as_difference() if line.differences else "" for name in compared]
        rows.append([*line.key, str(seeds), *means, *differences])
    return rows


def markdown_table(rows: list[list[str]], note: str) -> str:
    escaped = [[re.sub(r"([\\|*<`\[])", r"\\\1", cell) for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in (escaped[0], ["---"] * len(rows[0]), *escaped[1:])]
    return "\n".join([*lines, "", note, ""])


def _latex(rows: list[list[str]], note: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^±&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), text)

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    columns = "l" * len(_KEYS) + "r" * (len(rows[0]) - len(_KEYS))
    table = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", *table, rf"\caption{{{escaped(note)}}}", r"\end{table}", ""])


def _number_rows(lines: Sequence[_Line]) -> Iterator[list[Any]]:
    for line in lines:
        for name, figure in line.figures.items():
            if figure or name == "accuracy":
                difference = line.differences.get(name) or None
                numbers = [figure.mean if figure else None, figure.deviation, difference and difference.mean]
                numbers += (difference and difference.interval) or (None, None)
                rounded = [round(number, 4) if isinstance(number, float) else None for number in numbers]
                yield [*line.key, name, len(figure), *rounded]


def write_tables(cells: Sequence[Cell], output: Path, failed: Collection[str]) -> str:
    """Write the table of these cells from their records, and return its Markdown. A failed one's record is stale."""
    paths = (cell.record_path(output) for cell in cells if cell.title not in failed)
    lines = list(_lines(cells, Results(path for path in paths if path.is_file())))
    rows, note = _text_rows(lines), _NOTE + _BEST_NOTE * cells[0].best_of_test
    markdown, csv, latex = (output / name for name in TABLE_FILES)
    write_text(markdown, markdown_table(rows, note))
    write_text(latex, _latex(rows, note))
    kinds = {**_KEYS, "metric": str, "seeds": int, **dict.fromkeys(_NUMBERS, float)}
    write_rows(csv, [Column(name, {kind}) for name, kind in kinds.items()], _number_rows(lines))
    return markdown_table(rows, note)
