"""CSV and TSV, whatever the separator, encoding and line ends."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from ..notices import Notice
from .encoding import detect_encoding, encoding_notes, open_text
from .header import SEARCH_ROWS, Evidence, Header, find_header, is_blank, table_from_grid
from .table import NumberedRow, Table

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"
_MOST_LINES = 40

csv.field_size_limit(2**31 - 1)


def _grid(
    path: Path, encoding: str, separator: str, quoted: bool = True, spaced: bool = False
) -> Iterator[NumberedRow]:
    with open_text(path, encoding, newline="") as file:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(file, delimiter=separator, quoting=quoting, skipinitialspace=spaced, strict=True)
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error as error:
            raise ValueError(
                f"{path}, row {number + 1}: a quoted cell is not closed properly ({error}). "
                "Inside quotes, write a quote twice."
            ) from error


def _header(path: Path, encoding: str, separator: str, header_names: Collection[str]) -> Header:
    top: list[NumberedRow] = []
    with suppress(ValueError):  # a wrong separator makes good quoting look broken
        for row in islice(_grid(path, encoding, separator), SEARCH_ROWS):
            top.append(row)
    return find_header(top, header_names)


def _best_reading(path: Path, encoding: str, header_names: Collection[str]) -> tuple[str, Header]:
    readings = [(separator, _header(path, encoding, separator, header_names)) for separator in _SEPARATORS]
    return max(readings, key=lambda each: (each[1].evidence, len(each[1].names) > 1, each[1].fit, len(each[1].names)))


def has_header(path: Path, header_names: Collection[str], encoding: str | None = None) -> bool:
    """Whether a .txt file is really a table, as Excel's "Text (tab delimited)" is."""
    separator, header = _best_reading(path, detect_encoding(path, encoding), header_names)
    return header.evidence == Evidence.NAMED and (separator == "\t" or header.fit > 0.9)


def _is_plain_tsv(path: Path, encoding: str, header: Header) -> bool:
    """Plain TSV has no quoting: read with it, a stray quote is an error or swallows the rows up to the next one."""
    lines = islice(_grid(path, encoding, "\t", quoted=False), header.number, None)
    widths = Counter(len(cells) >= len(header.names) for _, cells in lines if not is_blank(cells))
    try:
        rows = sum(not is_blank(cells) for _, cells in islice(_grid(path, encoding, "\t"), header.number, None))
    except ValueError:
        if widths[False]:  # it is not plain TSV either
            raise
        return True
    return not widths[False] and widths[True] > rows


def _swallowed_rows(table: Table, separator: str) -> Iterator[str]:
    """A quote that opens a cell by mistake, and an inch mark further down, make one cell of all the rows between."""
    gaps = len(table.columns) - 1
    tight = re.compile(rf"{re.escape(separator)}(?! )")  # in prose, a space follows
    for number, cells in table.rows():
        for at, cell in (pair for pair in enumerate(cells) if pair[1] and ("\n" in pair[1] or "\r" in pair[1])):
            _, *lines = cell.splitlines()
            rows = sum(len(tight.findall(line)) >= gaps for line in lines[:-1])
            rows += bool(lines) and len(tight.findall(lines[-1])) >= max(at, 1)
            if lines and (rows > 0.8 * len(lines) if gaps else len(lines) >= _MOST_LINES):
                yield Notice("swallowed_rows", file=table.name, row=number, lines=len(lines) + 1)


def open_delimited(path: Path, header_names: Collection[str], named_encoding: str | None = None) -> Table:
    encoding = detect_encoding(path, named_encoding)
    separator, header = _best_reading(path, encoding, header_names)
    if len(header.names) < 2:  # programs leave commas unquoted in one column when their own separator is another
        separator = _NO_SEPARATOR
    is_plain = separator == "\t" and _is_plain_tsv(path, encoding, header)
    grid = partial(_grid, path, encoding, separator, not is_plain)
    # A header typed as "id, review" shows that the space after a separator is not part of a cell.
    _, typed = next(islice(grid(), max(header.number - 1, 0), None), (0, []))
    is_spaced = len(typed) > 1 and all(name.startswith(" ") for name in typed[1:])
    table = table_from_grid(str(path), partial(grid, spaced=is_spaced), header_names)
    table.notes += encoding_notes(path, encoding, named_encoding)
    if is_plain:
        table.note("its quotes don't enclose cells, so they were read as ordinary characters.")
    with suppress(ValueError):  # a broken row is named when it is read
        table.notes += islice(_swallowed_rows(table, separator), 5)
    return table
