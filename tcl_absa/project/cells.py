"""A file's columns and its rows' cells as JSON, with their types."""

import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from ..tables.writers import Column
from .store import Project

_TAG = "$tcl"
_TYPED: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    Decimal: (str, Decimal),
    bytes: (bytes.hex, bytes.fromhex),
}
_KINDS = {kind.__name__: kind for kind in (*_TYPED, int, float, bool, str)}


def _tagged(value: Any) -> Any:
    kind = next((kind for kind in _TYPED if isinstance(value, kind)), None)
    return str(value) if kind is None else {_TAG: [kind.__name__, _TYPED[kind][0](value)]}


def _untagged(item: dict[str, Any]) -> Any:
    match item.get(_TAG):
        case [str(name), value] if _KINDS.get(name) in _TYPED:
            return _TYPED[_KINDS[name]][1](value)
    return item


dump = json.JSONEncoder(default=_tagged, separators=(",", ":")).encode
load = json.JSONDecoder(object_hook=_untagged).decode


def dump_columns(columns: Sequence[Column]) -> str:
    return dump([[each.name, sorted(kind.__name__ for kind in each.kinds), each.number_format] for each in columns])


class StoredFile(NamedTuple):
    id: int
    name: str
    added: str
    columns: list[Column]
    texts: list[str]  # the names of its text columns
    aspect_column: str | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def stored_files(project: Project) -> list[StoredFile]:
    files = []
    for at, name, added, described, schema, texts, aspect in project.run(
        "SELECT id, name, added, columns, arrow_schema, texts, aspect_column FROM files ORDER BY id"
    ):
        columns = [
            Column(own, {_KINDS.get(kind, str) for kind in kinds}, None, shown) for own, kinds, shown in load(described)
        ]
        if schema:
            import pyarrow as pa

            for column, kind in zip(columns, pa.ipc.read_schema(pa.py_buffer(schema)).types, strict=False):
                column.arrow_type = kind
        files.append(StoredFile(at, name, added, columns, load(texts), aspect))
    return files
