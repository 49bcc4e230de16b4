"""A table of named columns whose rows are read on demand."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import Any

NumberedRow = tuple[int, list[Any]]

HEADER_SEARCH_ROWS = 50
SYNONYMS = {
    "text": ("text", "sentence", "review", "reviews", "review_text", "comment", "comments", "feedback", "content"),
    "aspect": ("aspect", "term", "aspect_term", "span", "target"),
    "label": ("label", "polarity", "sentiment"),
    "start": ("start", "from", "char_start"),
    "end": ("end", "to", "char_end"),
    "ordinal": ("ordinal",),
}
# Spreadsheets run a CSV cell that starts like this, so it is written with an apostrophe in front.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


def guard_formula(text: str) -> str:
    """Keep a CSV cell from being run as a formula. `unguard_formula` gives the exact text back."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def column_key(name: str) -> str:
    """Column names match whatever their letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def cell_text(value: Any) -> str:
    """A cell as its user sees it. Only a truly missing value is empty: the word "nan" is a word."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()  # a workbook has no dates, only midnights
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass
class Table:
    """
    Args:
        rows: Starts a new pass. Each row has its number in the file and one cell per column.
        schema: The Arrow types, if the source has them.
    """

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[NumberedRow]]
    notes: list[str] = field(default_factory=list)
    schema: Any = None

    def named(self, name: str) -> int | None:
        """The column with this name, if there is one."""
        found = [index for index, column in enumerate(self.columns) if column_key(column) == column_key(name)]
        found = [index for index in found if self.columns[index] == name] or found
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else None

    def find(self, role: str, chosen: str | None = None) -> int | None:
        """The column that the user chose for `role`, else the one with its name or a synonym."""
        if chosen is not None:
            index = self.named(chosen)
            if index is None:
                raise ValueError(f"{self.name} has no column {chosen!r}. Its columns are {self._listing()}.")
            return index
        if (index := self.named(role)) is not None:
            return index
        found = [index for name in SYNONYMS[role] if (index := self.named(name)) is not None]
        if len(found) > 1:
            names = " or ".join(repr(self.columns[index]) for index in found)
            remedy = f"Choose with --{role}-column" if role in ("text", "aspect", "label") else "Rename one"
            raise ValueError(f"{self.name}: the {role} could be in {names}. {remedy}.")
        return found[0] if found else None

    def require(self, role: str, chosen: str | None = None) -> int:
        index = self.find(role, chosen)
        if index is None:
            raise ValueError(
                f"{self.name} has no {role} column ({', '.join(SYNONYMS[role])}). Its columns are {self._listing()}. "
                f"Name one with --{role}-column."
            )
        return index

    def _listing(self) -> str:
        return ", ".join(repr(column[:40]) for column in self.columns) or "none"


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)


def find_header(rows: Iterable[NumberedRow], names: Collection[str]) -> tuple[bool, NumberedRow]:
    """The first row with one of `names`, and True; failing that, the first of the widest rows, and False."""
    keys = set(map(column_key, names))
    top = [(number, [cell_text(cell).strip() for cell in cells]) for number, cells in islice(rows, HEADER_SEARCH_ROWS)]
    named = [row for row in top if keys.intersection(map(column_key, row[1]))]
    # A title such as "Reviews" stands alone on its row; a header beside it has company.
    wide = [row for row in named if sum(map(bool, row[1])) > 1]
    widest = max(top, key=lambda row: sum(map(bool, row[1])), default=(0, []))
    number, header = (wide or named or [widest])[0]
    while header and not header[-1]:
        header.pop()
    return bool(named), (number, header)


def table_from_grid(name: str, grid: Callable[[], Iterator[NumberedRow]], header_names: Collection[str]) -> Table:
    """A table from raw rows: titles above the header and wholly empty rows are left out."""
    _, (header_number, columns) = find_header(grid(), header_names)

    def rows() -> Iterator[NumberedRow]:
        blanks: list[NumberedRow] = []
        for number, cells in grid():
            if number <= header_number:
                continue
            if not _is_blank(cells[len(columns) :]):
                raise ValueError(
                    f"{name}, row {number}: it has a value beyond the header's {len(columns)} columns. "
                    "Name that column, or quote the text if it holds the separator."
                )
            row = (number, [*cells[: len(columns)], *[None] * (len(columns) - len(cells))])
            if not _is_blank(cells):
                yield from (*blanks, row)
                blanks.clear()
            elif len(columns) == 1:  # there, an empty row between others is an empty text
                blanks.append(row)

    titles = sum(not _is_blank(cells) for number, cells in islice(grid(), header_number) if number < header_number)
    notes = [f"{name}: the header is row {header_number}; {titles} rows above it were left out."] if titles else []
    return Table(name, columns, rows, notes)
