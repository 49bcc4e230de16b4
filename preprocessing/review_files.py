"""A file of reviews as a stream of requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from modeling_tcl.reviews import Request, Topics
from modeling_tcl.spans import CharSpan, is_same_term

from .readers.checks import checked_number
from .tables import open_table
from .tables.table import SYNONYMS, cell_text


@dataclass(frozen=True)
class InputChoice:
    path: Path
    sheet: str | None = None
    text_column: str | None = None
    aspect_column: str | None = None
    topics: Topics | None = None
    find_aspects: bool = False  # even if the file has an aspect column
    limit: int | None = None


class ReviewFile:
    def __init__(self, choice: InputChoice, *, can_find: bool) -> None:
        self.choice, self.can_find = choice, can_find
        names = [choice.text_column] if choice.text_column else SYNONYMS["text"]
        self.table = table = open_table(choice.path, header_names=names, sheet=choice.sheet)
        self.text = table.require("text", choice.text_column)
        uses_column = choice.topics is None and not choice.find_aspects
        self.aspect = table.find("aspect", choice.aspect_column) if uses_column else None
        table.notes.append(f"Reading the texts in the column {table.columns[self.text]!r}.")
        self.offsets = None
        if self.aspect is not None:
            self.offsets = table.find_offsets()
            table.notes.append(
                f"Judging the aspects in the column {table.columns[self.aspect]!r}; --find-aspects ignores it."
            )

    def __iter__(self) -> Iterator[tuple[int, list[Any], Request]]:
        """Each row's number, its cells and what to judge in it."""
        for number, cells in islice(self.table.rows(), self.choice.limit):
            text = self.table.text_of(number, cells[self.text])
            if self.aspect is None:
                yield number, cells, Request(text, self.choice.topics)
            elif aspect := cell_text(cells[self.aspect]).strip():
                yield number, cells, Request(text, {aspect: [aspect]}, self._span(number, cells, text, aspect))
            else:
                yield number, cells, Request(text, None if self.can_find else {})

    def _span(self, number: int, cells: list[Any], text: str, aspect: str) -> CharSpan | None:
        if self.offsets is None or not cell_text(cells[self.offsets[0]]).strip():
            return None
        where = f"{self.table.name}, row {number}"
        start, end = (checked_number(cells[at], self.table.columns[at], where) for at in self.offsets)
        if end > len(text) or not is_same_term(text[start:end], aspect):
            raise ValueError(
                f"{where}: the text has {text[start:end]!r} at {start}-{end}, not {aspect!r}. "
                "Correct the offsets, or empty them to judge every mention."
            )
        return start, end
