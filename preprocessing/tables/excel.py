"""XLSX workbooks."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from .header import table_from_grid
from .table import NumberedRow, Table

_FORMAT_ROWS = 200
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # how a workbook spells control characters


@contextmanager
def _workbook(path: Path, *, computed: bool) -> Iterator[Any]:
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(path, read_only=True, data_only=computed)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
            yield book
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not a readable XLSX workbook ({error}).") from error


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):  # an id that shows as 00123
        return str(value).zfill(len(cell.number_format))
    return getattr(value, "text", value)  # an array formula


def _grid(path: Path, sheet: str) -> Iterator[NumberedRow]:
    with _workbook(path, computed=False) as typed, _workbook(path, computed=True) as computed:
        results = enumerate(computed[sheet].iter_rows(), 1)
        for number, cells in enumerate(typed[sheet].iter_rows(), 1):
            if any(cell.data_type == "f" for cell in cells):
                # A formula gives its stored result. One that has none is most often text that starts with "=".
                stored = next(row for at, row in results if at == number)
                pairs = zip(cells, stored, strict=True)
                cells = [cell if new.value is None and new.data_type != "str" else new for cell, new in pairs]
            yield number, [_value(cell) for cell in cells]


def open_excel(path: Path, header_names: Collection[str], sheet: str | None) -> Table:
    with _workbook(path, computed=False) as book:
        names = [each.title for each in book.worksheets]
        filled = [name for name in names if any(cell is not None for row in book[name].values for cell in row)]
        filled = [name for name in filled if book[name].sheet_state == "visible"] or filled
    if sheet is None:
        if not filled:
            raise ValueError(f"{path} has no data on any sheet.")
        if len(filled) > 1:
            raise ValueError(f"{path} has data on several sheets: {', '.join(filled)}. Choose one with --sheet.")
        sheet = filled[0]
    elif sheet not in names:
        raise ValueError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(names)}.")
    table = table_from_grid(str(path), partial(_grid, path, sheet), header_names)
    with _workbook(path, computed=True) as book:
        for cells in book[sheet].iter_rows(max_row=_FORMAT_ROWS):
            shown = {at: cell for at, cell in enumerate(cells) if cell.value is not None and cell.data_type in "nd"}
            table.number_formats |= {at: cell.number_format for at, cell in shown.items()}
    return table
