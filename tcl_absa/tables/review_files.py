"""A file of reviews as a stream of requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from modeling_tcl.labels import checked_number
from modeling_tcl.reviews import Request, Topics
from modeling_tcl.spans import CharSpan, Markers, find_mentions, is_same_term, nth_mention

from . import open_table
from .offsets import find_offsets
from .table import SAMPLE_ROWS, SYNONYMS, cell_text, column_key

_LEAST_MENTIONED = 0.1  # the share of an aspect column's cells that their texts must hold
_ROWS_TO_DOUBT_ITS_NAME = 20


@dataclass(frozen=True)
class InputChoice:
    path: Path
    sheet: str | None = None
    text_column: str | None = None
    aspect_column: str | None = None
    topics: Topics | None = None
    find_aspects: bool = False  # even if the file has an aspect column
    limit: int | None = None
    encoding: str | None = None


class ReviewFile:
    def __init__(self, choice: InputChoice, *, can_find: bool) -> None:
        self.choice, self.can_find = choice, can_find
        names = [choice.text_column] if choice.text_column else SYNONYMS["text"]
        self.table = table = open_table(choice.path, header_names=names, sheet=choice.sheet, encoding=choice.encoding)
        self.text = table.require("text", choice.text_column)
        table.notes.append(f"Reading the texts in the column {table.columns[self.text]!r}.")
        self.aspect = self._aspect_column() if choice.topics is None and not choice.find_aspects else None
        self.offsets = self.ordinal = None
        if self.aspect is not None:
            self.offsets, self.ordinal = find_offsets(table, self.text, self.aspect), table.find("ordinal")
            table.notes.append(
                f"Judging the aspects in the column {table.columns[self.aspect]!r}; --find-aspects ignores it."
            )

    def _aspect_column(self) -> int | None:
        """A `target` may hold the names of branches."""
        table = self.table
        if (index := table.find("aspect", self.choice.aspect_column)) is None or self.choice.aspect_column:
            return index
        pairs = ((cell_text(cells[self.text]), cell_text(cells[index]).strip()) for _, cells in table.rows())
        found = [bool(find_mentions(text, term)) for text, term in islice(filter(all, pairs), SAMPLE_ROWS)]
        is_trusted = column_key(table.columns[index]) == "aspect" and len(found) < _ROWS_TO_DOUBT_ITS_NAME
        if is_trusted or sum(found) >= _LEAST_MENTIONED * len(found):
            return index
        table.notes.append(
            f"The values of {table.columns[index]!r} are hardly ever in the texts, so it is not taken for the aspect "
            "column. --aspect-column says otherwise."
        )
        return None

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
        where = f"{self.table.name}, row {number}"
        if self.offsets and (span := self.offsets.of(number, cells)):
            if span[1] > len(text) or not is_same_term(text[slice(*span)], aspect):
                raise ValueError(
                    f"{where}: the text has {text[slice(*span)]!r} at {span[0]}-{span[1]}, not {aspect!r}. "
                    "Correct the offsets, or empty them to judge every mention."
                )
            return span
        if self.ordinal is None or not cell_text(cells[self.ordinal]).strip() or Markers(text).spans:
            return None
        ordinal = checked_number(cells[self.ordinal], "ordinal", where)
        if (span := nth_mention(text, aspect, ordinal)) is None and find_mentions(text, aspect):
            raise ValueError(f"{where}: the ordinal is {ordinal}, counted from 0, and {aspect!r} occurs less often.")
        return span
