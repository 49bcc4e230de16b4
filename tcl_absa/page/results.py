"""A judged file with a visitor's corrections laid over it: its mentions, its report and its download."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from modeling_tcl.reviews import Topics

from ..prediction.files import added_columns
from ..report.dimensions import ColumnChoice, find_dimensions
from ..report.jobs import sort_mentions
from ..report.judged_file import JudgedFile, JudgedReview, JudgedRow
from ..report.quotes import Quote
from ..tables.writers import columns_like, write_rows
from ..topics.lists import OTHER, OVERALL
from .corrections import STRUCK, Corrections
from .notices import in_page_words


class Filters(NamedTuple):
    search: str = ""
    topic: str = ""
    label: str = ""
    checked: bool | None = None


@dataclass
class Entry:
    """A mention as the model judged it."""

    review: JudgedReview
    row: JudgedRow

    @cached_property
    def parts(self) -> tuple[str, str, str]:
        return Quote((0, 0), self.review.text, self.row.mention, self.row.number, "", math.nan, ()).parts


class Results:
    def __init__(
        self, path: Path, text_column: str, columns: ColumnChoice, topics: Topics | None, by_aspect: bool
    ) -> None:
        self.judged = judged = JudgedFile(path, text_column=text_column)
        self.name = path.name
        self.dimensions = find_dimensions(judged.table, (each.cells for each in judged.reviews), columns)
        self.dimensions.remarks = [in_page_words("note", each).text for each in self.dimensions.remarks]
        filer, self.topics = sort_mentions(judged.as_reviews, topics, by_aspect=by_aspect)
        entries = [Entry(review, row) for review in judged.reviews for row in review.rows]
        judged.file_under(filer)
        self.entries = sorted(entries, key=lambda entry: entry.row.mention.confidence)
        self.topic_names = list(
            dict.fromkeys([*(self.topics or ()), *(each.row.topic for each in entries), OVERALL, OTHER])
        )

    def corrected(self, review: JudgedReview, row: JudgedRow, corrections: Corrections) -> JudgedRow:
        """A move to a topic that is no longer listed does not count."""
        own = corrections.of(review.text, row.mention)
        topic = own.topic if own and own.topic in self.topic_names else None
        if own is None or (own.prediction, topic) == (None, None):
            return row
        changes: dict[str, Any] = {} if own.prediction is None else {"prediction": own.prediction, "confidence": 1.0}
        is_same_issue = topic in (None, row.topic) and own.prediction in (None, row.mention.prediction)
        return JudgedRow(
            row.number, replace(row.mention, **changes), topic or row.topic, row.issue if is_same_issue else ""
        )

    def not_found_again(self, corrections: Corrections) -> int:
        texts = {review.text for review in self.judged.reviews}
        return corrections.count_absent(texts, ((each.review.text, each.row.mention) for each in self.entries))

    def matching(self, filters: Filters, corrections: Corrections) -> list[int]:
        """Places in `entries`, so the least confident come first."""
        search = filters.search.strip().casefold()
        texts = {each.text for each in self.judged.reviews if search in each.text.casefold()}

        def matches(entry: Entry) -> bool:
            row = self.corrected(entry.review, entry.row, corrections)
            return (
                filters.topic in ("", row.topic)
                and filters.label in ("", row.mention.prediction)
                and filters.checked in (None, row is not entry.row)
                and (not search or (entry.review.text in texts and search in "".join(entry.parts).casefold()))
            )

        return [at for at, entry in enumerate(self.entries) if matches(entry)]

    def report(self, corrections: Corrections) -> str:
        from ..report.report import make_report

        def standing(review: JudgedReview) -> JudgedReview:
            rows = (self.corrected(review, row, corrections) for row in review.rows)
            return replace(review, rows=[row for row in rows if row.mention.prediction != STRUCK])

        reviews = (standing(review).sorted() for review in self.judged.reviews)
        return make_report(self.name, reviews, self.judged.labels, self.dimensions)

    def write(self, path: Path, corrections: Corrections) -> None:
        """The output of `predict` with topics, as a user would have corrected it in a spreadsheet."""
        table, label = self.judged.table, self.judged.columns.own["prediction"]
        changed = {each.row.number: self.corrected(each.review, each.row, corrections) for each in self.entries}
        columns = columns_like(table)
        for _, cells in table.rows():
            for column, cell in zip(columns, cells, strict=True):
                column.note(cell)

        def rows() -> Iterator[list[Any]]:
            for number, cells in self.judged.plain_rows():
                row = changed.get(number)
                if row is not None:
                    cells[label] = row.mention.prediction or None
                yield [*cells, *((row.topic, row.issue or None) if row and cells[label] else (None, None))]

        write_rows(path, columns + added_columns(table.columns, [("topic", str), ("issue", str)]), rows())
