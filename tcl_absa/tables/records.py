"""Formats with no header row: JSON, JSON Lines, Parquet and plain lines."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from modeling_tcl.spans import encodable

from .delimited import has_header, open_delimited
from .encoding import detect_encoding, encoding_notes, open_text, read_text
from .table import NumberedRow, Table

MAX_JSON_MB = 200  # it is read whole; JSON Lines has no limit
_MAX_DEPTH = 100


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise ValueError(f"{path}, line {first_line}: the JSON is nested more than {_MAX_DEPTH} deep.") from error


def _is_too_deep(item: Any) -> bool:
    level = [item]
    for _ in range(_MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [value for values in inner for value in values if isinstance(value, dict | list)]):
            return False
    return True


def table_from_objects(name: str, objects: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    """A table whose columns are all of the keys that the numbered objects use."""
    columns: dict[str, None] = {}
    for number, item in objects():
        if not isinstance(item, dict):
            raise ValueError(f'{name}, row {number}: expected an object such as {{"text": ...}}, not {item!r:.40}.')
        if _is_too_deep(item):
            raise ValueError(f"{name}, row {number}: the JSON is nested more than {_MAX_DEPTH} deep.")
        columns.update(dict.fromkeys(item))
    return Table(
        name, list(map(encodable, columns)), lambda: ((n, [item.get(key) for key in columns]) for n, item in objects())
    )


def load_json(path: Path, encoding: str | None = None) -> Any:
    """A JSON document, or the list of a file that has one object on each line."""
    if path.stat().st_size > MAX_JSON_MB * 10**6:
        raise ValueError(f"{path} is over {MAX_JSON_MB} MB, the limit for .json. Save it as JSON Lines (.jsonl).")
    text = read_text(path, encoding).strip()
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except (json.JSONDecodeError, RecursionError):
        end = len(text)
    if end < len(text) and text.startswith("{"):
        return [parse_json(line, path, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return parse_json(text, path)


def _records_in(document: dict[str, Any]) -> list[Any]:
    """The rows of a JSON object: a wrapped list, columns or numbered rows as pandas writes them, or one row."""
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
        return lists[0]
    if lists == values and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if all(key.isdecimal() for value in values for key in value):
        keys = dict.fromkeys(key for value in values for key in value)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    return values


def table_from_json(path: Path, document: Any) -> Table:
    if isinstance(document, dict):
        document = _records_in(document)
    if not isinstance(document, list):
        raise ValueError(f"{path} must hold a list of objects.")
    return table_from_objects(str(path), lambda: enumerate(document, 1))


def open_json(path: Path, encoding: str | None) -> Table:
    return table_from_json(path, load_json(path, encoding))


def open_json_lines(path: Path, named_encoding: str | None) -> Table:
    encoding = detect_encoding(path, named_encoding)

    def objects() -> Iterator[tuple[int, Any]]:
        with open_text(path, encoding) as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield number, parse_json(line.rstrip("\n"), path, number)

    table = table_from_objects(str(path), objects)
    table.notes += encoding_notes(path, encoding, named_encoding)
    return table


def open_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
    except pa.ArrowException as error:
        raise ValueError(f"{path} is not a readable Parquet file ({error}).") from error

    def rows() -> Iterator[NumberedRow]:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=256)
            cells = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
            yield from enumerate(map(list, cells), 1)

    return Table(str(path), schema.names, rows, schema=schema)


def open_lines(path: Path, header_names: Collection[str], named_encoding: str | None) -> Table:
    """One text on each line, in a column named `text`."""
    encoding = detect_encoding(path, named_encoding)
    if has_header(path, header_names, named_encoding):
        return open_delimited(path, header_names, named_encoding)

    def rows() -> Iterator[NumberedRow]:
        with open_text(path, encoding) as file:
            held: list[NumberedRow] = []  # blank lines count only if a text follows
            for number, line in enumerate(file, 1):
                held.append((number, [line.rstrip("\n")]))
                if line.strip():
                    yield from held
                    held.clear()

    return Table(str(path), ["text"], rows, encoding_notes(path, encoding, named_encoding))
