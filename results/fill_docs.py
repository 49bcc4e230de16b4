"""Fill the figures in the README and the docs from the records here. It is `make results`.

A page marks each figure as `<!--= CALL -->TEXT<!--=-->`. The call is one of the methods of `Figures`.
"""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from modeling_tcl.atomic import write_text
from results.analyst_figures import AnalystFigures
from results.feedback_figures import FeedbackFigures
from results.formatting import RESULTS, measured, points, ready_tests, table
from results.paper_figures import PaperFigures
from tcl_absa.checkpoints.ready import MULTILINGUAL_MODEL, PACKED, READY_MODELS
from tcl_absa.checkpoints.records import RECORD_FILE, read_record_file
from tcl_absa.research.speed import speed_table

ROOT = RESULTS.parent
_MARKED = re.compile(r"(<!--= (.*?) -->).*?(<!--=-->)", re.DOTALL)
_ENGLISH = tuple(name for name in READY_MODELS if name != MULTILINGUAL_MODEL)


class Figures(PaperFigures, AnalystFigures, FeedbackFigures):
    def recipes(self) -> str:
        cells = [(recipe, data) for recipe in ("small", "base") for data in ("rest14+arts-rest", "lap14")]
        rows = (
            [f"`{recipe}`", data, self.pair(recipe, data), self.mean(recipe, data, metric="extraction_f1"),
             f"{self._figure(recipe, data, metric='ece').mean / 100:.3f}",
             self.mean(recipe, data, on="arts-rest", metric="ars") * ("arts" in data)]
            for recipe, data in cells
        )  # fmt: skip
        return table(["Recipe", "Data", "Accuracy / macro-F1", "Extraction F1", "Calibration error", "ARS"], rows)

    def hardware(self) -> str:
        machines: dict[str, set[str]] = {}
        for (recipe, _, _), records in sorted(self._results.records.items()):
            machines.setdefault(recipe, set()).update(_hardware(record["hardware"]) for record in records)
        recipes: dict[str, list[str]] = {}
        for name, own in machines.items():
            recipes.setdefault("; ".join(sorted(own)), []).append(f"`{name}`")
        return table(["Hardware", "Recipes"], ([machine, ", ".join(own)] for machine, own in recipes.items()))

    def ready(self, *rows: tuple[str, str, str, str]) -> str:
        """Each row is a title, a test set, a metric and a published figure."""
        tests = list(map(ready_tests, _ENGLISH))
        cells = (
            [title, *(points(own[data], metric) for own in tests), published] for title, data, metric, published in rows
        )
        return table(["", *(f"`{name}`" for name in _ENGLISH), "Published"], cells)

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


def _hardware(about: dict[str, Any]) -> str:
    threads = f"{about['threads']} thread{'s' * (about['threads'] > 1)}"
    device = f"{about['processor']}, {threads}" if about["device"] == "cpu" else about["device"]
    return f"{device}, {about['precision']}"


def render_pages() -> dict[Path, str]:
    figures, calls = Figures(), Environment(undefined=StrictUndefined)

    def filled(mark: re.Match[str]) -> str:
        call = calls.compile_expression(f"figures.{mark[2]}", undefined_to_none=False)
        return f"{mark[1]}{call(figures=figures)}{mark[3]}"

    pages = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
    return {path: _MARKED.sub(filled, text) for path, text in pages.items() if _MARKED.search(text)}


if __name__ == "__main__":
    for path, text in render_pages().items():
        write_text(path, text)
