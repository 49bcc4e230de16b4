"""Workbooks. openpyxl reads XLSX, as it also sees formulas, formats and struck-out cells; calamine reads the others."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..notices import Notice
from .header import Evidence, find_header, is_blank, table_from_grid
from .table import NumberedRow, Table, cell_text

Grid = Callable[[], Iterator[NumberedRow]]

_FORMAT_ROWS, _TITLES = 200, 2
_BLANK_ROWS = 200  # beyond the last stored value, this many end a sheet


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zip, zlib, XML and openpyxl errors share no base class
        raise ValueError(f"{path} is not a readable workbook ({error}).") from error


@contextmanager
def _workbook(path: Path, *, computed: bool) -> Iterator[Any]:
    import openpyxl

    with _readable(path):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(path, read_only=True, data_only=computed)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
            yield book


def sheet_heights(path: Path) -> dict[str, int]:
    """The row of each sheet's last stored value. Parsing a million rows that have only a style would take minutes."""
    from python_calamine import CalamineWorkbook

    with _readable(path), CalamineWorkbook.from_path(str(path)) as book:
        ends = {name: book.get_sheet_by_name(name, load_merged_cells=False).end for name in book.sheet_names}
    return {name: end[0] + 1 if end else 0 for name, end in ends.items()}


def _rows(sheet: Any, last: int) -> Iterator[tuple[int, Any]]:
    """A formula with no stored result may lie below `last`."""
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > last and any(cell.value is not None for cell in cells):
            last = number
        if number > last + _BLANK_ROWS:
            return
        yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape  # of control characters, and of halves of emoji

        return str(unescape(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):  # an id that shows as 00123
        return str(value).zfill(len(cell.number_format))
    return getattr(value, "text", value)  # an array formula


def _grid(path: Path, sheet: str, last: int) -> Iterator[NumberedRow]:
    with _workbook(path, computed=False) as typed, _workbook(path, computed=True) as computed:
        results = enumerate(computed[sheet].iter_rows(), 1)
        for number, cells in _rows(typed[sheet], last):
            if any(cell.data_type == "f" for cell in cells):
                # A formula gives its stored result. One that has none is most often text that starts with "=".
                stored = next(row for at, row in results if at == number)
                pairs = zip(cells, stored, strict=True)
                cells = [cell if new.value is None and new.data_type != "str" else new for cell, new in pairs]
            yield number, [_value(cell) for cell in cells]


def _struck(path: Path, sheet: str, last: int) -> set[tuple[int, int]]:
    with _workbook(path, computed=False) as book:
        rows = _rows(book[sheet], last)
        return {(n, at) for n, cells in rows for at, cell in enumerate(cells) if cell.font and cell.font.strike}


def _wordy_rows(grid: Grid) -> int:
    return sum(any(len(cell_text(cell).split()) > 2 for cell in cells) for _, cells in islice(grid(), _FORMAT_ROWS))


def _choose_sheet(
    path: Path, grids: Mapping[str, Grid], hidden: Collection[str], header_names: Collection[str], sheet: str | None
) -> str:
    """The one that is named, or the only one with data, or the only one with a text column if none has more prose."""
    if sheet is not None:
        if sheet not in grids:
            raise ValueError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(grids)}.")
        return sheet
    filled = [name for name, grid in grids.items() if not all(is_blank(cells) for _, cells in grid())]
    filled = [name for name in filled if name not in hidden] or filled
    if not filled:
        raise ValueError(f"{path} has no data on any sheet.")
    if len(filled) > 1:
        with_text = [name for name in filled if find_header(grids[name](), header_names).evidence != Evidence.NONE]
        prose = {name: _wordy_rows(grids[name]) for name in filled}
        if len(with_text) != 1 or prose[with_text[0]] + _TITLES < max(prose.values()):
            raise ValueError(Notice("which_sheet", file=path, sheets=", ".join(filled)))
        return with_text[0]
    return filled[0]


def _sheet_table(
    path: Path, grids: Mapping[str, Grid], hidden: Collection[str], header_names: Collection[str], sheet: str | None
) -> tuple[str, Table]:
    chosen = _choose_sheet(path, grids, hidden, header_names, sheet)
    table = table_from_grid(str(path), grids[chosen], header_names)
    if sheet is None and len(grids) > 1:
        table.note(f"reading the sheet {chosen!r}.")
    return chosen, table


def open_excel(path: Path, header_names: Collection[str], sheet: str | None) -> Table:
    heights = sheet_heights(path)
    with _workbook(path, computed=False) as book:
        lasts = {each.title: heights[each.title] for each in book.worksheets}
        hidden = [each.title for each in book.worksheets if each.sheet_state != "visible"]
    grids = {name: partial(_grid, path, name, last) for name, last in lasts.items()}
    sheet, table = _sheet_table(path, grids, hidden, header_names, sheet)
    table.struck = partial(_struck, path, sheet, lasts[sheet])
    with _workbook(path, computed=True) as book:
        for cells in book[sheet].iter_rows(max_row=_FORMAT_ROWS):
            shown = {at: cell for at, cell in enumerate(cells) if cell.value is not None and cell.data_type in "nd"}
            table.number_formats |= {at: cell.number_format for at, cell in shown.items()}
    return table


def open_other_workbook(path: Path, header_names: Collection[str], sheet: str | None) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def value(cell: Any) -> Any:
        return None if cell == "" else datetime.combine(cell, time()) if type(cell) is date else cell

    def grid(name: str) -> Iterator[NumberedRow]:
        with _readable(path):
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        return ((number, list(map(value, cells))) for number, cells in enumerate(rows, 1))

    with _readable(path):
        book = CalamineWorkbook.from_path(str(path))
    hidden = [each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible]
    return _sheet_table(path, {name: partial(grid, name) for name in book.sheet_names}, hidden, header_names, sheet)[1]
