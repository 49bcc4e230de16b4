"""An output of `predict` read back as reviews, with whatever the user has corrected in it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Mention, Opinion, Review, Status
from modeling_tcl.spans import DEFAULT_LABELS, OPINION_SEPARATOR, CharSpan, is_same_term

from ..tables import open_table
from ..tables.predicted import is_true, nearest, plain_cells, predicted_columns
from ..tables.table import NumberedRow, cell_text, column_key
from ..topics.lists import GENERAL, OTHER
from .tallies import SortedReview

Mark = tuple[str, ...]  # what tells a row from the others of its review
_WITHOUT_MENTIONS: dict[str, Status] = {
    "not_mentioned": "not_mentioned",
    "empty_text": "empty_text",
    "too_long": "too_long",
}


@dataclass
class JudgedRow:
    number: int
    mention: Mention
    topic: str
    issue: str = ""


@dataclass
class JudgedReview:
    number: int  # of its first row
    cells: list[Any]
    text: str
    status: Status = "no_aspect"  # if it has no mentions
    rows: list[JudgedRow] = field(default_factory=list)
    marks: set[Mark] = field(default_factory=set)  # of all its rows, struck ones too

    def absorb(self, part: "JudgedReview", inputs: Sequence[int]) -> set[int]:
        """Returns the columns in which the two disagree."""
        self.rows += part.rows
        self.marks |= part.marks
        pairs = {at: (cell_text(self.cells[at]), cell_text(part.cells[at])) for at in inputs}
        self.cells = [part.cells[at] if at in pairs and not pairs[at][0] else own for at, own in enumerate(self.cells)]
        return {at for at, (own, other) in pairs.items() if own and other and own != other}

    def sorted(self) -> SortedReview:
        review = Review(self.text, "ok" if self.rows else self.status, tuple(row.mention for row in self.rows))
        return SortedReview(self.number, self.cells, review, [(row.topic, row.issue) for row in self.rows])


class JudgedFile:
    """The rows of one text are one review, in whatever order they stand, unless a mention repeats.

    Then the text occurred more than once, and the other input cells say which rows belong together.
    """

    def __init__(
        self, path: Path, *, text_column: str | None = None, sheet: str | None = None, encoding: str | None = None
    ) -> None:
        self.table = table = open_table(path, header_names=["prediction"], sheet=sheet, encoding=encoding)
        if (columns := predicted_columns(table, text_column)) is None:
            raise ValueError(f"{path} is no output of predict: it lacks the columns mention and prediction.")
        self.columns, first = columns, min(columns.own.values())
        self.text, own = columns.text, columns.own
        self.inputs = sorted({*range(first), self.text})
        shares = {at: name[2:] for at, name in enumerate(table.columns) if at > first and name[:2].lower() == "p_"}
        self.shares = {normalise_label(name.removesuffix("_tcl")): at for at, name in shares.items()}
        self.labels = list(DEFAULT_LABELS if set(self.shares) in (set(), set(DEFAULT_LABELS)) else self.shares)
        self.has_topics = "topic" in own
        self.has_listed_aspects = False  # it was made with --aspects
        self.reviews: list[JudgedReview] = []
        self._spellings = {name: name for name in GENERAL}
        differing = self._read()
        if not self.has_topics and (moved := {at for at in differing if column_key(table.columns[at]) == "topic"}):
            # It stands among the input's columns, but goes by mention.
            own["topic"], self.has_topics = min(moved), True
            self.inputs.remove(own["topic"])
            differing = self._read()
        names = ", ".join(repr(table.columns[at]) for at in sorted(differing))
        self.remarks = [f"The rows of some reviews differ in {names}. A review's first row counts."] if names else []
        self.has_listed_aspects |= self._aspects_are_no_mentions()
        if not self.reviews:
            raise ValueError(f"{table.name} has no rows below its header.")

    def as_reviews(self) -> Iterator[Review]:
        return (each.sorted().review for each in self.reviews)

    def file_under(self, filer: Callable[[str, Mention], tuple[str, str]]) -> None:
        for review in self.reviews:
            for row in review.rows:
                row.topic, row.issue = filer(review.text, row.mention)

    def plain_rows(self) -> Iterator[NumberedRow]:
        return ((number, plain_cells(self.table, cells)) for number, cells in self.table.rows())

    def _read(self) -> set[int]:
        """Returns the input columns in which the rows of some review disagree."""
        self.reviews = []
        struck, own = self.table.struck(), self.columns.own
        striking = [own[name] for name in ("aspect", "mention", "prediction") if name in own]
        copies: dict[tuple[str, ...], list[JudgedReview]] = {}
        seen: Counter[tuple[Any, ...]] = Counter()
        for number, cells in self.plain_rows():
            text = self.table.text_of(number, cells[self.text])
            values = {name: cell_text(cells[at]).strip() for name, at in own.items()}
            if not (text.strip() or values["prediction"] or values.get("status")):  # such as a row of totals
                continue
            key = tuple(cell_text(cells[at]) for at in self.inputs)
            is_mention = bool(values["prediction"]) and struck.isdisjoint((number, at) for at in striking)
            mention = self._mention(number, cells, text, values) if is_mention else None
            reviews = copies.setdefault(key, [])
            mark = tuple(values.get(name, "") for name in ("aspect", "mention", "mention_start", "implicit"))
            if "mention_start" not in own:  # two mentions of one word still differ in their probabilities
                mark += tuple(cell_text(cells[at]) for at in self.shares.values())
            identity = (id(reviews), mark)
            if len(reviews) == (copy := seen[identity]):
                reviews.append(JudgedReview(number, cells, text))
                self.reviews.append(reviews[-1])
            seen[identity] += 1
            reviews[copy].marks.add(mark)
            status = values.get("status", "").lower()
            reviews[copy].status = _WITHOUT_MENTIONS.get(status, reviews[copy].status)
            self.has_listed_aspects |= status == "not_mentioned" and "aspect" in own
            if mention:
                topic = " ".join(values.get("topic", "").split()) or OTHER
                reviews[copy].rows.append(
                    JudgedRow(
                        number, mention, self._spellings.setdefault(topic.casefold(), topic), values.get("issue", "")
                    )
                )
        return self._join_parts()

    def _aspects_are_no_mentions(self) -> bool:
        """A found aspect is its own mention, but for the few that the user has corrected."""
        named = [row.mention for review in self.reviews for row in review.rows if row.mention.aspect]
        return 2 * sum(own.aspect.casefold() != own.mention.casefold() for own in named) > len(named)

    def _join_parts(self) -> set[int]:
        """An edit to some of a review's rows, or a row that was added, has split it. Such parts share no mention."""
        waiting: dict[str, dict[frozenset[Mark], list[JudgedReview]]] = {}
        whole, differing = [], set()
        for part in self.reviews:
            kinds = waiting.setdefault(part.text, {})
            if fitting := next((marks for marks in kinds if marks.isdisjoint(part.marks)), None):
                review = kinds[fitting].pop()
                if not kinds[fitting]:
                    del kinds[fitting]
                differing |= review.absorb(part, self.inputs)
            else:
                whole.append(review := part)
            kinds.setdefault(frozenset(review.marks), []).append(review)
        self.reviews = whole
        return differing

    def _mention(self, number: int, cells: list[Any], text: str, values: dict[str, str]) -> Mention:
        where, label = f"{self.table.name}, row {number}", normalise_label(values["prediction"])
        if label not in self.labels:
            raise ValueError(f"{where}: the prediction is {values['prediction']!r}. Use {', '.join(self.labels)}.")
        words = values["mention"] or values.get("aspect", "")
        span: CharSpan | None = (self.columns.offsets and self.columns.offsets.of(number, cells)) or (0, 0)
        if span and not (text[slice(*span)] == words or is_same_term(text[slice(*span)], words)):
            span = nearest(text, words, span)
        if not span or not words:
            raise ValueError(f"{where}: the mention {words!r} is not in its text. Correct it, or empty its prediction.")
        shares = {name: _number(cells[at]) for name, at in self.shares.items()}
        is_corrected = not shares or shares[label] < max(shares.values()) or not shares[label]
        opinions = []
        for own in filter(None, map(str.strip, values.get("opinions", "").split(OPINION_SEPARATOR.strip()))):
            opinions.append(Opinion(own, *(nearest(text, own, span) or span)))
        return Mention(
            aspect=values.get("aspect", words),
            mention=text[slice(*span)],
            mention_start=span[0],
            mention_end=span[1],
            prediction=label,
            confidence=1.0 if is_corrected else shares[label],
            probabilities={},
            context=span,
            opinions=tuple(opinions),
            implicit=is_true(values.get("implicit", ""), where, "implicit"),
            request=is_true(values.get("request", ""), where, "request") and label == "negative",
        )


def _number(cell: Any) -> float:
    try:
        return float(cell_text(cell).replace(",", "."))
    except ValueError:
        return 0.0
