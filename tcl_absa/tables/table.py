"""A table of named columns whose rows are read on demand."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import reduce
from itertools import islice
from typing import Any

from ..notices import Notice, listing

NumberedRow = tuple[int, list[Any]]

SAMPLE_ROWS = 1000  # by which a column is judged
SYNONYMS = {
    "text": (
        "text",
        "sentence",
        "review",
        "reviews",
        "review_text",
        "comment",
        "comments",
        "feedback",
        "content",
        "body",
    ),
    "aspect": ("aspect", "term", "aspect_term", "span", "target"),
    "label": ("label", "polarity", "sentiment"),
    "start": ("start", "from", "char_start", "start_char"),
    "end": ("end", "to", "char_end", "end_char"),
    "ordinal": ("ordinal",),
}
# Spreadsheets run a CSV cell that starts like this, so it is written with an apostrophe in front.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_MISSING = frozenset(("", "n/a", "na", "#n/a", "nan", "null", "none", "-"))
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


def guard_formula(text: str) -> str:
    """Keep a CSV cell from being run as a formula. `unguard_formula` gives the exact text back."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def column_key(name: str) -> str:
    """Column names match whatever their letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a value says that it has none."""
    return text.lower() in _MISSING


def whole_number(text: str) -> int | None:
    match = re.fullmatch(r"\+?(\d+)(?:[.,]0*)?", text.strip())
    return int(match[1]) if match else None


def cell_text(value: Any) -> str:
    """A cell as its user sees it. Only a truly missing value is empty: the word "nan" is a word."""
    if type(value) is str:
        return value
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
        number_formats: How a workbook shows the numbers or dates of a column.
        struck: Finds a workbook's struck-through cells, as pairs of a row's number and a column.
    """

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[NumberedRow]]
    notes: list[str] = field(default_factory=list)  # notices
    schema: Any = None
    number_formats: dict[int, str] = field(default_factory=dict)
    struck: Callable[[], set[tuple[int, int]]] = set

    def note(self, words: str) -> None:
        if (notice := Notice("note", words=f"{self.name}: {words}")) not in self.notes:
            self.notes.append(notice)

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
            index = self._nested(chosen) if index is None else index
            if index is None:
                raise ValueError(f"{self.name} has no column {chosen!r}. Its columns are {listing(self.columns)}.")
            return index
        if (index := self.named(role)) is not None:
            return index
        found = [index for name in SYNONYMS[role] if (index := self.named(name)) is not None]
        if len(found) > 1:
            names = " or ".join(repr(self.columns[index]) for index in found)
            remedy = f"Choose with --{role}-column" if role != "ordinal" else "Rename one"
            raise ValueError(f"{self.name}: the {role} could be in {names}. {remedy}.")
        return found[0] if found else None

    def sample(self) -> list[list[str]]:
        """The first rows, as their user sees them."""
        return [[cell_text(cell).strip() for cell in cells] for _, cells in islice(self.rows(), SAMPLE_ROWS)]

    def _nested(self, path: str) -> int | None:
        """`dates.published` becomes a column of its own, at the end, if the cells of `dates` have that key."""
        outer, *keys = path.split(".")
        if not keys or (index := self.named(outer)) is None:
            return None

        def dig(cells: list[Any]) -> Any:
            return reduce(lambda cell, key: cell.get(key) if isinstance(cell, dict) else None, keys, cells[index])

        rows = self.rows
        if all(dig(cells) is None for _, cells in rows()):
            return None
        self.columns, self.rows = [*self.columns, path], lambda: ((n, [*cells, dig(cells)]) for n, cells in rows())
        return len(self.columns) - 1

    def require(self, role: str, chosen: str | None = None) -> int:
        index = self.find(role, chosen)
        if index is None:
            raise ValueError(
                f"{self.name} has no {role} column ({', '.join(SYNONYMS[role])}). "
                f"Its columns are {listing(self.columns)}. "
                f"Name one with --{role}-column or, if the file has no header row, add one."
            )
        return index

    def text_of(self, number: int, cell: Any) -> str:
        if isinstance(cell, list | dict):
            raise ValueError(f"{self.name}, row {number}: the text must be a string, not a {type(cell).__name__}.")
        return cell_text(cell)
