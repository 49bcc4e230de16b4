"""The report's tables as a workbook."""

import io
from collections.abc import Iterable
from typing import Any

from ..tables.writers import Column, write_workbook

Record = dict[str, Any]
_MOST_ROWS = 5000  # of a sheet. The JSON has them all


def _sheet(records: Iterable[Record]) -> tuple[list[Column], list[list[Any]]]:
    rows = list(records)[:_MOST_ROWS]
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = [Column(name.replace("_", " "), {type(row.get(name)) for row in rows}) for name in names]
    return columns, [list(map(row.get, names)) for row in rows]


def _topic(topic: Record) -> Record:
    own = {"topic": topic["name"], **{name: topic[name] for name in ("complaints", "praise", "requests")}}
    return own | topic["other_labels"] | {f"cost: {name}": value for name, value in (topic["cost"] or {}).items()}


def _rows(split: Record) -> Iterable[Record]:
    for row in split["rows"]:
        own = {name: value for name, value in row.items() if name != "topics"}
        yield own | {f"complaints: {name}": count for name, count in row["topics"].items()}


def workbook(report: Record) -> bytes:
    """From the report as JSON."""
    topics = report["topics"]
    sheets = {
        "Topics": _sheet(map(_topic, topics)),
        "Issues": _sheet({"topic": topic["name"], **issue} for topic in topics for issue in topic["issues"]),
        "Findings": _sheet(report["findings"]),
    }
    if report["over_time"]:
        sheets["Over time"] = _sheet(_rows(report["over_time"]))
    for number, split in enumerate(report["groups"], 1):
        sheets["Groups" if number == 1 else f"Groups {number}"] = _sheet(_rows(split))
    write_workbook(file := io.BytesIO(), sheets)
    return file.getvalue()
