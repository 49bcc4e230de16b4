"""Telling the header from the titles above it and the data below it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple

from ..notices import counted
from .table import NumberedRow, Table, cell_text, column_key

SEARCH_ROWS = 50
_NO_LETTERS = re.compile(r"[\W\d_]+")


class Evidence(IntEnum):
    NONE = 0
    LONE_NAME = 1  # one column, with a known name
    UNDER_TITLE = 2  # unknown names, under a title such as "Reviews"
    NAMED = 3


class Header(NamedTuple):
    evidence: Evidence
    fit: float  # the share of the rows below that have as many cells
    number: int
    names: list[str]


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(map(str.strip, map(cell_text, cells)))


def _width(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: Sequence[str]) -> int:
    """A header may leave a column unnamed, as pandas does its index."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _mean_words(rows: Sequence[Sequence[str]], place: int) -> float:
    return sum(len(cells[place].split()) for cells in rows if place < len(cells)) / max(len(rows), 1)


def _looks_like_names(cells: Sequence[str]) -> bool:
    return not any(_NO_LETTERS.fullmatch(cell) or len(cell.split()) > 4 or cell.endswith((".", "!")) for cell in cells)


def find_header(rows: Iterable[NumberedRow], names: Collection[str]) -> Header:
    """The widest of the top rows that have one of `names`; failing that, the first of the widest rows."""
    keys = set(map(column_key, names))
    top = [(number, list(map(cell_text, cells))) for number, cells in islice(rows, SEARCH_ROWS) if not is_blank(cells)]
    grid = [cells for _, cells in top]

    def header(evidence: Evidence, at: int) -> Header:
        found, below = [cell.strip() for cell in grid[at]], grid[at + 1 :]
        while not found[-1]:
            found.pop()
        return Header(
            evidence, sum(len(cells) == len(grid[at]) for cells in below) / max(len(below), 1), top[at][0], found
        )

    def is_data(at: int) -> bool:
        """A row such as `7, Feedback, ...` has a known name by chance."""
        above = [row for row in range(at) if _extent(grid[row]) >= _extent(grid[at]) > 1]
        if not _looks_like_names(grid[at]) and any(_looks_like_names(grid[row]) for row in above):
            return True
        if not any(_extent(grid[row]) == _extent(grid[at]) for row in above):
            return False
        # Under a header's name come reviews. Under a data cell come single words, and the reviews are elsewhere.
        named = [place for place, cell in enumerate(grid[at]) if column_key(cell) in keys]
        others = (place for place in range(len(grid[at])) if place not in named)
        own = max(_mean_words(grid[at + 1 :], place) for place in named)
        return own <= 1 and any(_mean_words(grid[at:], place) >= 1.5 for place in others)

    def has_name(at: int) -> bool:
        return bool(keys.intersection(map(column_key, grid[at])))

    named = [at for at in range(len(grid)) if has_name(at) and not is_data(at)]
    if not named:
        widest = max(range(len(grid)), key=lambda at: _extent(grid[at]) * (_width(grid[at]) > 1), default=None)
        return Header(Evidence.NONE, 0, 0, []) if widest is None else header(Evidence.NONE, widest)
    at = max(named, key=lambda at: _width(grid[at]))
    while at + 1 in named and _width(grid[at + 1]) == _width(grid[at]):  # a title as wide as the header
        at += 1
    if _width(grid[at]) > 1:
        return header(Evidence.NAMED, at)
    # In a file of one column, the commas of a review have spaces after them.
    below = grid[at + 1] if at + 2 < len(grid) else []
    is_table = _width(below) > 1 and _looks_like_names(below) and not any(cell.startswith(" ") for cell in below)
    if is_table and header(Evidence.UNDER_TITLE, at + 1).fit > 0.9:
        return header(Evidence.UNDER_TITLE, at + 1)
    return header(Evidence.LONE_NAME, at)


def table_from_grid(name: str, grid: Callable[[], Iterator[NumberedRow]], header_names: Collection[str]) -> Table:
    """A table from raw rows. Titles above the header and wholly empty rows are left out, with a note."""
    header = find_header(grid(), header_names)
    width = len(header.names)
    titles = sum(not is_blank(cells) for _, cells in islice(grid(), max(header.number - 1, 0)))
    # Qualtrics writes two more rows under the header: the questions, and then their ids.
    under = islice(grid(), header.number, header.number + 2)
    last = max((n for n, cells in under if any(cell_text(c).startswith('{"ImportId"') for c in cells)), default=0)

    def rows() -> Iterator[NumberedRow]:
        blanks: list[int] = []  # since the last row with a value
        skipped = 0
        for number, cells in islice(grid(), max(header.number, last), None):
            if not is_blank(cells[width:]):
                raise ValueError(
                    f"{name}, row {number}: it has a value beyond the header's {width} columns. Give that column a "
                    "name or, in a CSV file, quote a text that holds the separator."
                )
            if is_blank(cells):
                blanks.append(number)
                continue
            if width == 1:  # there, an empty row between others is an empty text
                yield from ((blank, [None]) for blank in blanks)
            else:
                skipped += len(blanks)
            blanks.clear()
            yield number, [*cells[:width], *[None] * (width - len(cells))]
        if skipped:
            table.note(f"wholly empty rows that were left out: {skipped:,}.")

    table = Table(name, header.names, rows)
    if titles:
        table.note(f"the header is row {header.number}; that leaves out {counted(titles, 'row')} above it.")
    if last:
        table.note(f"the survey's header goes on to row {last}, so the reviews start below it.")
    return table
