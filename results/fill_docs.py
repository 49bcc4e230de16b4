"""Fill the figures in the README and the docs from the records here. It is `make results`.

A page marks each figure as `<!--= NAME -->TEXT<!--=-->`. The name is that of a method of `Figures`.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from results.analyst_figures import AnalystFigures
from results.feedback_figures import FeedbackFigures
from results.formatting import RESULTS, measured, points, ready_tests, table
from results.paper_figures import PaperFigures
from tcl_absa.checkpoints.ready import MULTILINGUAL_MODEL, PACKED, READY_MODELS
from tcl_absa.checkpoints.records import RECORD_FILE, read_record_file
from tcl_absa.research.speed import speed_table

ROOT = RESULTS.parent
_MARKED = re.compile(r"(<!--= (\w+) -->).*?(<!--=-->)", re.DOTALL)
_ENGLISH = tuple(name for name in READY_MODELS if name != MULTILINGUAL_MODEL)
# A title, a test set, a metric and any published figure.
_SCORES = [
    ("Grocery: aspect and sentiment, F1", "dmaste-grocery", "end_to_end_f1", ""),
    ("Grocery: opinion, F1", "dmaste-grocery", "opinion_f1", ""),
    ("Grocery: aspect, opinion and sentiment, F1", "dmaste-grocery", "triplet_f1", "46.1 (Span-ASTE, BERT)"),
    ("Grocery: accuracy, aspects given", "dmaste-grocery", "accuracy", ""),
    ("Lecture comments: aspect and sentiment, F1", "mabsa-sight-en", "end_to_end_f1", ""),
    ("Rest14: accuracy, aspects given", "rest14", "accuracy", "87.4 (TCL, BERT, best-of-test)"),
    ("Lap14: accuracy, aspects given", "lap14", "accuracy", "81.8 (the same)"),
    ("Rest14: extraction F1", "rest14", "extraction_f1", ""),
]


class Figures(PaperFigures, AnalystFigures, FeedbackFigures):
    def headline_scores(self) -> str:
        return _scores(row for row in _SCORES if row[-1])

    def scores(self) -> str:
        return _scores(_SCORES)

    def ready_costs(self) -> str:
        rows = []
        for name in READY_MODELS:
            record = read_record_file(PACKED / name / RECORD_FILE)
            size = sum(file.stat().st_size for file in (PACKED / name).glob("*.safetensors")) / 1e6
            machines = dict.fromkeys(_hardware(stage["hardware"]) for stage in record["stages"])
            training = f"{sum(stage['seconds'] for stage in record['stages']) / 60:.0f} minutes: {'; '.join(machines)}"
            rows.append([f"`{name}`", f"`{record['recipe']['encoder']}`", f"{size:.0f} MB", training])
        return table(["", "Encoder", "In the package", "Training"], rows)

    def adapting(self) -> str:
        runs = measured("measurements/adapting")["runs"]
        rows = (
            [run["rows"] or "None", *(points(run[data], "end_to_end_f1") for data in ("own", "grocery")),
             f"{run['seconds']:.0f} s" * bool(run["rows"])]
            for run in runs
        )  # fmt: skip
        return table(["Rows", "Lecture comments", "Grocery", "The whole command"], rows)

    def word_states(self) -> str:
        runs = measured("measurements/word-states")
        rows = (
            [*(str(value).lower() for value in run["settings"].values()), f"{run['cosine']:.2f}",
             f"{run['eq_9']:.2f} of {run['eq_9_at_chance']:.2f}", f"{run['changed_by_random_relations']:.0%}",
             points(run, "accuracy")]
            for run in runs
        )  # fmt: skip
        settings = ["`centre_updates`", "`relation_values`", "τ1", "γ"]  # noqa: RUF001
        return table([*settings, "Cosine", "Eq 9, and at chance", "Changed by random relations", "Accuracy"], rows)

    def speed(self) -> str:
        return f"\n\n{speed_table(measured('speed/cpu'))}\n"

    def training_speed(self) -> str:
        record = measured("speed/training")
        return f"{record['ratios']['ours']:.1f} times as fast ({record['aspects']} aspects, {record['device']}, fp32)"


def _scores(rows: Iterable[tuple[str, str, str, str]]) -> str:
    tests = list(map(ready_tests, _ENGLISH))
    cells = ([title, *(points(own[data], key) for own in tests), published] for title, data, key, published in rows)
    return table(["", *(f"`{name}`" for name in _ENGLISH), "Published"], cells)


def _hardware(about: dict[str, Any]) -> str:
    threads = f"{about['threads']} thread{'s' * (about['threads'] > 1)}"
    device = f"{about['processor']}, {threads}" if about["device"] == "cpu" else about["device"]
    return f"{device}, {about['precision']}"


def render_pages() -> dict[Path, str]:
    figures = Figures()

    def filled(mark: re.Match[str]) -> str:
        return f"{mark[1]}{getattr(figures, mark[2])()}{mark[3]}"

    pages = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
    return {path: _MARKED.sub(filled, text) for path, text in pages.items() if _MARKED.search(text)}


if __name__ == "__main__":
    for path, text in render_pages().items():
        write_text(path, text)
