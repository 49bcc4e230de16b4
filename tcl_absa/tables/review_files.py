"""A file of reviews: which of its columns are read, and what is to be judged in each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from modeling_tcl.labels import checked_number
from modeling_tcl.reviews import Request, Topics
from modeling_tcl.spans import CharSpan, Markers, encodable, find_mentions, is_same_term, nth_mention

from ..notices import Notice, listing
from . import open_table
from .offsets import find_offsets
from .roles import heading_of, id_column, text_columns
from .table import SAMPLE_ROWS, SYNONYMS, Table, cell_text, column_key

# The share of an aspect column's cells that their texts must hold, under the name `aspect` and under another.
_LEAST_MENTIONED, _LEAST_UNDER_A_SYNONYM = 0.1, 0.6
_ROWS_TO_DOUBT_ITS_NAME = 20
HEADER_NAMES = (*SYNONYMS["text"], "pros", "cons")


@dataclass(frozen=True)
class InputChoice:
    """A column that is not named is found. As an id column, "" means none."""

    path: Path
    sheet: str | None = None
    text_columns: Sequence[str] = ()
    aspect_column: str | None = None
    terms: Topics | None = None
    find_aspects: bool = False  # even if the file has an aspect column
    limit: int | None = None
    encoding: str | None = None
    id_column: str | None = None

    def open(self) -> Table:
        names = self.text_columns or HEADER_NAMES
        return open_table(self.path, header_names=names, sheet=self.sheet, encoding=self.encoding)


class ReviewFile:
    def __init__(self, choice: InputChoice, table: Table | None = None) -> None:
        self.choice, self.table = choice, table or choice.open()
        table = self.table
        self.texts = list(dict.fromkeys(table.require("text", name) for name in choice.text_columns))
        self.id = table.find("id", choice.id_column) if choice.id_column else None
        self._sample = sample = table.sample()
        if not sample:
            raise ValueError(f"{table.name} has no rows below its header.")
        aspect = table.find("aspect", choice.aspect_column) if choice.aspect_column else table.named("aspect")
        others = replace(table, columns=["" if at == aspect else name for at, name in enumerate(table.columns)])
        self.texts = self.texts or text_columns(others, sample)
        self.aspect = self._aspect_column() if choice.terms is None and not choice.find_aspects else None
        if choice.id_column is None:
            self.id = id_column(table.columns, sample, self.texts)
        names = [table.columns[at] for at in self.texts]
        table.notes.append(Notice("text_columns", plural="s" if names[1:] else "", columns=listing(names)))
        self.offsets = self.ordinal = None
        if self.aspect is not None:
            self.offsets, self.ordinal = find_offsets(table, self.texts[0], self.aspect), table.find("ordinal")
            table.notes.append(Notice("aspect_column", column=table.columns[self.aspect]))

    def _aspect_column(self) -> int | None:
        """A `target` may hold the names of branches. With an aspect column, only the text that it is about is read."""
        table = self.table
        if (index := table.find("aspect", self.choice.aspect_column)) is None:
            return None
        rows = [row for row in self._sample if row[index] and any(row[at] for at in self.texts)][:SAMPLE_ROWS]
        texts = [at for at in self.texts if at != index] or self.texts
        found = {at: sum(bool(find_mentions(row[at], row[index])) for row in rows) for at in texts}
        text, is_named = max(found, key=found.__getitem__), column_key(table.columns[index]) == "aspect"
        is_trusted = self.choice.aspect_column or (is_named and len(rows) < _ROWS_TO_DOUBT_ITS_NAME)
        if is_trusted or found[text] >= (_LEAST_MENTIONED if is_named else _LEAST_UNDER_A_SYNONYM) * len(rows):
            self.texts = self.texts if self.choice.text_columns else [text]
            return index
        table.notes.append(Notice("no_aspect_column", column=table.columns[index]))
        return None

    @property
    def mention_columns(self) -> set[int]:
        """In a file with a row for each aspect, those that differ among the rows of one review."""
        if self.aspect is None:
            return set()
        labels = {column_key(name) for name in (*SYNONYMS["label"], "category")}
        own = {self.aspect, self.ordinal, *(self.offsets.columns if self.offsets else ())}
        return {at for at, name in enumerate(self.table.columns) if at in own or column_key(name) in labels}

    def __iter__(self) -> Iterator[tuple[int, list[Any], list[Request]]]:
        """Each row's number, its cells, and what to judge in each of its texts."""
        table, terms = self.table, self.choice.terms
        headings = {at: heading_of(table.columns[at]) for at in self.texts}
        for number, cells in islice(table.rows(), self.choice.limit):
            aspect, requests = "" if self.aspect is None else cell_text(cells[self.aspect]).strip(), []
            for at, heading in headings.items():
                text = encodable(table.text_of(number, cells[at]))
                span = self._span(number, cells, text, aspect) if aspect else None
                requests.append(Request(text, {aspect: [aspect]} if aspect else terms, span, heading))
            yield number, cells, requests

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
