"""CSV and TSV, whatever the separator, encoding and line ends."""

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from .encoding import detect_encoding, encoding_notes
from .table import HEADER_SEARCH_ROWS, NumberedRow, Table, find_header, table_from_grid

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"

csv.field_size_limit(2**31 - 1)


def _grid(path: Path, encoding: str, separator: str, quoted: bool = True) -> Iterator[NumberedRow]:
    with path.open(encoding=encoding, newline="") as file:
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        number = 0
        try:
            for number, cells in enumerate(csv.reader(file, delimiter=separator, quoting=quoting, strict=True), 1):
                yield number, cells
        except csv.Error as error:
            raise ValueError(
                f"{path}, row {number + 1}: a quoted cell is not closed properly ({error}). "
                "Inside quotes, write a quote twice."
            ) from error


def find_separator(path: Path, encoding: str, header_names: Collection[str]) -> str | None:
    """The separator that makes a header of several columns, if one does."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        top: list[NumberedRow] = []
        with suppress(ValueError):  # a wrong separator makes good quoting look broken
            for row in islice(_grid(path, encoding, separator), HEADER_SEARCH_ROWS):
                top.append(row)
        is_named, (_, header) = find_header(top, header_names)
        return is_named and len(header) > 1, is_named, len(header)

    best = max(_SEPARATORS, key=merit)
    return best if merit(best)[2] > 1 else None


def open_delimited(path: Path, header_names: Collection[str]) -> Table:
    encoding = detect_encoding(path)
    # Programs leave commas unquoted in a one-column file when their own separator is another.
    separator = find_separator(path, encoding, header_names) or _NO_SEPARATOR
    grid = partial(_grid, path, encoding, separator)
    notes = encoding_notes(path, encoding)
    if separator == "\t":
        try:
            sum(1 for _ in grid())
        except ValueError:  # plain TSV has no quoting, so its quotes need not pair up
            grid = partial(grid, quoted=False)
            notes.append(f"{path}: its quotes don't pair up, so they were read as ordinary characters.")
    table = table_from_grid(str(path), grid, header_names)
    table.notes += notes
    return table
