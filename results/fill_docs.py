"""Write the docs' pages of figures, from the templates and the records in `results/`. It is `make results`."""

import json
import tomllib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from preprocessing.atomic import write_text
from tcl_absa.checkpoints.loading import read_record_file
from tcl_absa.research.grid import RECORDS
from tcl_absa.research.results import Figure, Results
from tcl_absa.research.speed import speed_table
from tcl_absa.research.variants import FULL

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"


class Cells:
    """The text of a table's cell. Unless `on` names another set, it is scored on the first one that it trained on."""

    def __init__(self, results: Results) -> None:
        self.results = results

    def figure(self, recipe: str, data: str, variant: str = FULL, on: str = "", metric: str = "accuracy") -> Figure:
        return self.results.figure(recipe, data, variant, on or data.partition("+")[0], metric)

    def mean(self, *cell: str, **choice: str) -> str:
        return self.figure(*cell, **choice).as_mean()

    def pair(self, *cell: str, **choice: str) -> str:
        """Accuracy / macro-F1 (seeds)."""
        if not (accuracy := self.figure(*cell, **choice)):
            return accuracy.as_mean()
        return f"{accuracy.as_mean()} / {self.mean(*cell, **choice, metric='macro_f1')} ({len(accuracy)})"

    def gap(self, recipe: str, data: str, variant: str, **choice: str) -> str:
        full = self.figure(recipe, data, FULL, **choice)
        return self.figure(recipe, data, variant, **choice).minus(full).as_difference()

    def groups(self) -> list[dict[str, Any]]:
        """How the runs of each recipe and dataset were made."""
        runs: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for (recipe, data, _), records in sorted(self.results.records.items()):
            runs.setdefault((recipe, data), []).extend(records)
        return [
            {
                "recipe": recipe,
                "data": data,
                "runs": len(records),
                "epochs": sorted({len(record["history"]) for record in records}),
                "hardware": sorted({_hardware(record["hardware"]) for record in records}),
            }
            for (recipe, data), records in runs.items()
        ]


def _hardware(about: dict[str, Any]) -> str:
    threads = f"{about['threads']} thread{'s' * (about['threads'] > 1)}"
    device = f"{about['processor']}, {threads}" if about["device"] == "cpu" else about["device"]
    return f"{device}, {about['precision']}"


def render_pages() -> dict[Path, str]:
    pages = Environment(
        loader=FileSystemLoader(RESULTS / "pages"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    values = {
        "c": Cells(Results(sorted((RESULTS / RECORDS).rglob("*.json")))),
        "published": tomllib.loads((RESULTS / "published.toml").read_text(encoding="utf-8")),
        "timing": lambda name: json.loads((RESULTS / "speed" / f"{name}.json").read_text(encoding="utf-8")),
        "speed_table": speed_table,
        "card_record": lambda name: read_record_file(ROOT / "model_cards" / f"{name}.json"),
    }
    return {ROOT / "docs" / name: pages.get_template(name).render(values) for name in pages.list_templates()}


if __name__ == "__main__":
    for path, text in render_pages().items():
        write_text(path, text)
