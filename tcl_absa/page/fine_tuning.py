"""Fine-tuning on a visitor's corrections, which a cancel can stop at once."""

import re
import tempfile
from pathlib import Path
from typing import Any

from ..training.fine_tuning import fine_tune
from .tasks import Task

_EPOCH = re.compile(r"Epoch (\d+)/(\d+)")


def learn_corrections(start: str, revision: str | None, rows: list[dict[str, Any]], output: Path, task: Task) -> None:
    """`output` is replaced only by a finished model."""
    epochs: list[tuple[str, ...]] = [()]

    def watch(lines: list[str]) -> None:
        epochs.extend(match.groups() for match in map(_EPOCH.match, lines) if match)
        task.at("Fine-tuning, pass by pass", *map(int, epochs[-1]))

    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        try:
            model = fine_tune(start, rows, Path(folder, output.name), dev=rows, revision=revision, watch=watch)
        except ValueError as error:
            reason = re.sub(r"^examples\b", "your corrections", str(error)).replace(start, Path(start).name)
            raise ValueError(f"Fine-tuning failed. {reason}") from error
        if output.exists():
            output.rename(Path(folder, "earlier"))
        model.rename(output)
