"""Writing rows as they come. Text stays text in every format."""

import csv
import json
import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from modeling_tcl.atomic import atomic_file
from modeling_tcl.spans import encodable

from ..outputs import check_output_file
from .table import Table, cell_text, guard_formula

Rows = Iterable[list[Any]]

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL_CHARS = 1_048_576, 16_384, 32_767
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass
class Column:
    name: str
    kinds: set[type]  # of the values in it
    arrow_type: Any = None  # if the input had one
    number_format: str | None = None  # likewise

    def note(self, cell: Any) -> None:
        if cell is not None:
            self.kinds.add(str if type(cell) is int and abs(cell) >= 2**53 else type(cell))


def columns_like(table: Table) -> list[Column]:
    """Their kinds are still to be noted."""
    arrow_types = [*(() if table.schema is None else table.schema.types), *[None] * len(table.columns)]
    return [Column(name, set(), arrow_types[at], table.number_formats.get(at)) for at, name in enumerate(table.columns)]


def _write_delimited(path: Path, columns: Sequence[Column], rows: Rows, separator: str) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM to read accents
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(guard_formula(column.name) for column in columns)
        writer.writerows([guard_formula(encodable(cell_text(cell))) for cell in row] for row in rows)


def _distinct_names(columns: Sequence[Column]) -> list[str]:
    """Keys can't repeat as spreadsheet headers can."""
    names: list[str] = []
    for column in columns:
        name, copy = column.name, 1
        while name in names:
            copy += 1
            name = f"{column.name}_{copy}"
        names.append(name)
    return names


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _as_json(cell: Any) -> Any:
    """JSON has no NaN and no infinity, at any depth."""
    if isinstance(cell, dict):
        return {key: _as_json(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(_as_json, cell))
    return None if _is_missing(cell) else str(cell) if cell in (math.inf, -math.inf) else cell


def _write_json_lines(path: Path, columns: Sequence[Column], rows: Rows) -> None:
    names = _distinct_names(columns)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for row in rows:
            record = dict(zip(names, map(_as_json, row), strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=cell_text) + "\n")


def _write_parquet(path: Path, columns: Sequence[Column], rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    known: list[tuple[set[type], Any]] = [
        ({int}, pa.int64()),
        ({int, float}, pa.float64()),
        ({bool}, pa.bool_()),
        ({datetime}, pa.timestamp("us")),
    ]

    def arrow_type(column: Column) -> Any:
        """A column of mixed values becomes text."""
        fitting = (kind for kinds, kind in known if column.kinds and column.kinds <= kinds)
        return next(fitting, pa.string()) if column.arrow_type is None else column.arrow_type

    def array(cells: Sequence[Any], kind: Any) -> Any:
        is_text = kind == pa.string()
        return pa.array([encodable(cell_text(c)) if is_text and c is not None else c for c in cells], kind)

    schema = pa.schema(zip(_distinct_names(columns), map(arrow_type, columns), strict=True))
    rows = iter(rows)
    with pq.ParquetWriter(path, schema) as writer:
        while chunk := list(islice(rows, 4096)):
            writer.write_batch(pa.record_batch(list(map(array, zip(*chunk, strict=True), schema.types)), schema=schema))


def _write_excel(path: Path, columns: Sequence[Column], rows: Rows) -> None:
    write_workbook(path, {"predictions": (columns, rows)})


def write_workbook(file: Path | BinaryIO, sheets: Mapping[str, tuple[Sequence[Column], Rows]]) -> None:
    """Rows beyond a sheet's limit go on to a numbered one."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet: Any = None
    cut = 0

    def cell(value: Any, column: Column) -> Any:
        nonlocal cut
        is_number = isinstance(value, int | float) and abs(value) < 1e15  # Excel keeps 15 digits
        is_number = is_number or (
            isinstance(value, Decimal) and value.is_finite() and len(value.normalize().as_tuple().digits) <= 15
        )
        is_date = isinstance(value, date | time | timedelta) and getattr(value, "tzinfo", None) is None
        is_date = is_date and getattr(value, "year", 1900) >= 1900  # where Excel's calendar starts
        if _is_missing(value):
            return None
        if is_number or is_date:
            made = WriteOnlyCell(sheet, value)
            if column.number_format and is_date_format(column.number_format) == is_date:
                made.number_format = column.number_format
            return made
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", encodable(cell_text(value)))
        units = text.encode("utf-16-le")  # Excel counts an emoji as two
        cut += len(units) > 2 * EXCEL_CELL_CHARS
        made = WriteOnlyCell(sheet, units[: 2 * EXCEL_CELL_CHARS].decode("utf-16-le", "ignore"))
        made.data_type = "s"  # never a formula or an error code
        return made

    def add_sheet(title: str, columns: Sequence[Column]) -> None:
        nonlocal sheet
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(columns, 1):
            sheet.column_dimensions[get_column_letter(number)].width = 24 if {str, datetime} & column.kinds else 14
        sheet.append([cell(column.name, column) for column in columns])

    for title, (columns, rows) in sheets.items():
        add_sheet(title, columns)
        for count, row in enumerate(rows):
            if count and count % (EXCEL_ROWS - 1) == 0:
                add_sheet(f"{title} {count // (EXCEL_ROWS - 1) + 1}", columns)
            sheet.append(list(map(cell, row, columns)))
    book.save(file)
    if cut:
        warnings.warn(
            f"{cut:,} cells were cut to Excel's limit of {EXCEL_CELL_CHARS:,} characters in the output, after "
            "judging. Any other format keeps them whole.",
            stacklevel=2,
        )
    if len(book.worksheets) > len(sheets):
        warnings.warn(f"The rows fill {len(book.worksheets)} sheets.", stacklevel=2)


WRITERS: dict[str, Callable[[Path, Sequence[Column], Rows], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".txt": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_excel,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def write_rows(path: Path, columns: Sequence[Column], rows: Rows) -> None:
    from lxml.etree import SerialisationError

    check_width(path, len(columns))
    try:
        with atomic_file(path) as temporary:
            WRITERS[path.suffix.lower()](temporary, columns, rows)
    except (OSError, SerialisationError) as error:
        reason = "no space is left on the disk" if "ENOSPC" in str(error) else getattr(error, "strerror", None) or error
        raise OSError(f"Can't write {path}: {reason}.") from error


def check_width(path: Path, columns: int) -> None:
    if path.suffix.lower() == ".xlsx" and columns > EXCEL_COLUMNS:
        raise ValueError(
            f"Can't write {path}: it would have {columns:,} columns, and Excel's limit is {EXCEL_COLUMNS:,}."
        )


def check_output_table(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"Can't write {path}: the output's name must end in {', '.join(WRITERS)}.")
    check_output_file(path, overwrite=overwrite)
