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

NumberedRow = tuple[int, list[Any]]

SAMPLE_ROWS = 200  # by which a column is judged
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
_WORD, _PROSE = re.compile(r"[^\W\d_]"), re.compile(r"[^\W\d_]\S*\s+\S*[^\W\d_]")
_NO_WORDS = ("true", "false", "yes", "no", "y", "n")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


def guard_formula(text: str) -> str:
    """Keep a CSV cell from being run as a formula. `unguard_formula` gives the exact text back."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def column_key(name: str) -> str:
    """Column names match whatever their letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def whole_number(text: str) -> int | None:
    match = re.fullmatch(r"\+?(\d+)(?:[.,]0*)?", text.strip())
    return int(match[1]) if match else None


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
        number_formats: How a workbook shows the numbers or dates of a column.
        struck: Finds a workbook's struck-through cells, as pairs of a row's number and a column.
    """

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[NumberedRow]]
    notes: list[str] = field(default_factory=list)
    schema: Any = None
    number_formats: dict[int, str] = field(default_factory=dict)
    struck: Callable[[], set[tuple[int, int]]] = set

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
                raise ValueError(f"{self.name} has no column {chosen!r}. Its columns are {self._listing()}.")
            return index
        if role != "text" and (index := self.named(role)) is not None:
            return index
        found = [index for name in SYNONYMS[role] if (index := self.named(name)) is not None]
        if role == "text" and found:
            found = self._with_words(found)
        if len(found) > 1:
            names = " or ".join(repr(self.columns[index]) for index in found)
            remedy = f"Choose with --{role}-column" if role != "ordinal" else "Rename one"
            raise ValueError(f"{self.name}: the {role} could be in {names}. {remedy}.")
        return found[0] if found else None

    def _with_words(self, named: list[int]) -> list[int]:
        """Of the columns with a text's name, those that hold words. If none does, the columns of prose."""
        sample = [cells for _, cells in islice(self.rows(), SAMPLE_ROWS)]
        filled = [
            [text for cells in sample if (text := cell_text(cells[at]).strip())] for at in range(len(self.columns))
        ]
        worded = [
            at for at in named if any(_WORD.search(text) and text.lower() not in _NO_WORDS for text in filled[at])
        ]
        if worded:
            return [at for at in worded if column_key(self.columns[at]) == "text"] or worded
        if not any(filled[at] for at in named) and (len(sample) == SAMPLE_ROWS or len(self.columns) == 1 or not sample):
            return named  # its texts may come later
        prose = [at for at, texts in enumerate(filled) if 2 * sum(map(bool, map(_PROSE.search, texts))) > len(texts)]
        if not (prose := [at for at in prose if self.columns[at]]):
            raise ValueError(
                f"{self.name}: the column {self.columns[named[0]]!r} holds no words. "
                f"Its columns are {self._listing()}. Name the one with the reviews with --text-column."
            )
        self.notes.append(f"{self.name}: the column {self.columns[named[0]]!r} holds no words, so it is not the text.")
        return prose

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
                f"{self.name} has no {role} column ({', '.join(SYNONYMS[role])}). Its columns are {self._listing()}. "
                f"Name one with --{role}-column or, if the file has no header row, add one."
            )
        return index

    def text_of(self, number: int, cell: Any) -> str:
        if isinstance(cell, list | dict):
            raise ValueError(f"{self.name}, row {number}: the text must be a string, not a {type(cell).__name__}.")
        return cell_text(cell)

    def _listing(self) -> str:
        return ", ".join(repr(column[:40]) for column in self.columns) or "none"
