"""A JSON object on each line, with a `text` and its `mentions` or `points`; see `docs/data.md`."""

import json
from pathlib import Path
from typing import Any

from modeling_tcl.points import checked_point, points_example

from ..examples import Corpus
from .checks import checked_text


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or "text" not in record:
        return None
    record.setdefault("mentions", record.get("points"))
    return record if isinstance(record["mentions"], list) else None


def is_points_line(line: str) -> bool:
    return _record(line) is not None


def read_points(path: Path, content: str) -> Corpus:
    corpus = Corpus(str(path))
    for number, line in enumerate(content.split("\n"), 1):
        where, record = f"{path}, line {number}", _record(line)
        if record is None and line.strip():
            raise ValueError(f"{where}: expected a JSON object with a text and a list of mentions.")
        if record and (text := checked_text(record["text"], where, corpus)) is not None:
            points = [checked_point(mention, text, where) for mention in record["mentions"]]
            corpus.examples.append(points_example(text, points, str(record.get("heading") or "")))
    return corpus
