"""Texts with their points: each complaint, praise and request. One JSON object a line; see `docs/labelling.md`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from modeling_tcl.spans import CharSpan

from ..examples import Corpus, Example
from ..tables.encoding import read_text
from .checks import checked_label, checked_text
from .opinions import Mark, opinion_example

REQUEST = "request"


class Point(NamedTuple):
    aspect: CharSpan | None
    opinion: CharSpan
    kind: str  # a label, or `request`
    topic: str = ""
    issue: str = ""


def points_example(text: str, points: Iterable[Point], heading: str = "") -> Example:
    """A mention has one kind. So an aspect takes that of its nearest opinion, and one of another kind stands alone."""
    points = sorted(points, key=lambda point: abs(point.opinion[0] - (point.aspect or point.opinion)[0]))
    kinds: dict[CharSpan, str] = {}
    marks: list[Mark] = []
    for aspect, opinion, kind, *_ in points:
        named = aspect if aspect and kinds.setdefault(aspect, kind) == kind else None
        if named or kinds.setdefault(opinion, kind) == kind:
            marks.append((named, opinion, "negative" if kind == REQUEST else kind))
    requests = tuple(span for span, kind in kinds.items() if kind == REQUEST)
    return replace(opinion_example(text, marks, terse=False, is_review=True), requests=requests, heading=heading)


def is_points_line(line: str) -> bool:
    try:
        record = json.loads(line)
    except ValueError:
        return False
    return isinstance(record, dict) and "text" in record and isinstance(record.get("points"), list)


def read_points(path: Path, encoding: str | None) -> Corpus:
    corpus = Corpus(str(path))
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        where = f"{path}, line {number}"
        if line.strip() and not is_points_line(line):
            raise ValueError(f"{where}: expected a JSON object with a text and a list of points.")
        if line.strip() and (text := checked_text((record := json.loads(line))["text"], where, corpus)) is not None:
            points = [_checked_point(point, text, where) for point in record["points"]]
            corpus.examples.append(points_example(text, points, str(record.get("heading") or "")))
    return corpus


def _checked_point(point: Any, text: str, where: str) -> Point:
    def span(name: str) -> CharSpan:
        match point.get(name):
            case [int(start), int(end)] if 0 <= start < end <= len(text) and text[start:end].strip():
                return start, end
        raise ValueError(f"{where}: the {name} is {point.get(name)!r}; it must be a start and an end in the text.")

    if not isinstance(point, dict):
        raise ValueError(f"{where}: a point is an object with an aspect, an opinion and a kind, not {point!r:.60}.")
    aspect = span("aspect") if point.get("aspect") else None
    return Point(aspect, span("opinion"), checked_label(point.get("kind"), where))
