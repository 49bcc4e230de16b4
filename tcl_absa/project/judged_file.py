"""An export as it comes back, with whatever the user has done to it. The project and training both read it here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from modeling_tcl.labels import normalise_label
from modeling_tcl.spans import OPINION_SEPARATOR, CharSpan, encodable, find_mentions, is_same_term

from ..notices import Notice, listing
from ..tables import DELIMITED_SUFFIXES, Table
from ..tables.offsets import Offsets
from ..tables.roles import text_columns
from ..tables.table import SYNONYMS, cell_text, column_key, unguard_formula, whole_number

Mark = tuple[str, ...]  # what tells a row from the others of its review
_SUFFIX = "_tcl"
_LEADING = ("aspect", "mention", "mention_start", "mention_end", "prediction", "opinions", "implicit")
_TRAILING = ("confidence", "status", "topic", "request", "issue", "text_column", "review_id", "mention_id")
# A spreadsheet saves them in its own language.
_TRUTH = dict.fromkeys(("true", "yes", "1", "x", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("", "false", "no", "0", "falsch", "faux", "falso"), False)


class JudgedRow(NamedTuple):
    """A field is None where the file lacks its column."""

    number: int
    column: str
    text: str
    status: str
    mention_id: int | None
    aspect: str
    words: str
    span: CharSpan | None  # None if the words are not in the text
    is_moved: bool  # they are not at the row's offsets
    label: str  # "" if it is struck out
    implicit: bool
    request: bool | None
    opinions: list[str] | None
    topic: str | None
    issue: str | None
    shares: dict[str, float]
    confidence: float

    def opinion_spans(self) -> list[CharSpan]:
        return [place for words in self.opinions or () if self.span and (place := nearest(self.text, words, self.span))]


@dataclass
class JudgedReview:
    id: int | None
    cells: list[Any]  # of the input's columns
    rows: list[JudgedRow] = field(default_factory=list)
    marks: set[Mark] = field(default_factory=set)

    def absorb(self, cells: list[Any]) -> set[int]:
        """Returns the columns in which the two disagree."""
        pairs = [(cell_text(own), cell_text(other)) for own, other in zip(self.cells, cells, strict=True)]
        self.cells = [own if typed else new for own, new, (typed, _) in zip(self.cells, cells, pairs, strict=True)]
        return {at for at, (own, other) in enumerate(pairs) if own and other and own != other}


def nearest(text: str, words: str, span: CharSpan) -> CharSpan | None:
    """The occurrence of `words` with the fewest sentence ends, and then characters, between it and `span`."""

    def distance(place: CharSpan) -> tuple[int, int]:
        between = text[min(place[1], span[1]) : max(place[0], span[0])]
        return sum(map(between.count, ".!?\n")), len(between)

    return min(find_mentions(text, words), key=distance, default=None)


def _own_column(table: Table, name: str) -> int | None:
    """An export adds a suffix to a name that its input already had, so the longest form is its own."""
    found = None
    while (index := table.named(name)) is not None:
        found, name = index, name + _SUFFIX
    return found


def is_judged(table: Table) -> bool:
    return all(_own_column(table, name) is not None for name in ("mention", "prediction"))


def _number(cell: Any) -> float:
    try:
        return float(cell_text(cell).replace(",", "."))
    except ValueError:
        return 0.0


class JudgedFile:
    def __init__(self, table: Table, texts: Sequence[str] = (), label_column: str | None = None) -> None:
        if not is_judged(table):
            raise ValueError(f"{table.name} is no output of predict: it lacks the columns mention and prediction.")
        self.table = table
        own = {name: at for name in (*_LEADING, *_TRAILING) if (at := _own_column(table, name)) is not None}
        # These may be columns of the user's own.
        foreign = set() if {"opinions", "implicit"} <= own.keys() else {"opinions", "implicit"}
        foreign |= {name for name in _TRAILING if own.get(name, 0) < own["mention"]}
        foreign -= {"review_id", "mention_id"} if "mention_id" in own else set()
        self.own = own = {name: at for name, at in own.items() if name not in foreign}
        if label_column:
            own["prediction"] = table.require("label", label_column)
        names = enumerate(table.columns)
        shares = {at: name[2:] for at, name in names if at > own["mention"] and name[:2].lower() == "p_"}
        self.shares = {normalise_label(name.removesuffix(_SUFFIX)): at for at, name in shares.items()}
        has_offsets = {"mention_start", "mention_end"} <= own.keys()
        self._offsets = Offsets(table, (own["mention_start"], own["mention_end"])) if has_offsets else None
        self.texts = self._text_columns(texts)
        self.reviews, differing = self._read()
        if "topic" not in own and (moved := [at for at in differing if column_key(table.columns[at]) == "topic"]):
            own["topic"] = moved[0]  # it stands among the input's columns, but goes by mention
            self.reviews, differing = self._read()
        per_row = {column_key(name) for role in ("start", "end", "ordinal", "label") for name in SYNONYMS[role]}
        differing = {at for at in differing - {*self.texts} if column_key(table.columns[at]) not in per_row}
        self.notices = [Notice("rows_differ", columns=listing(table.columns[at] for at in sorted(differing)))] * bool(
            differing
        )
        if not self.reviews:
            raise ValueError(f"{table.name} has no rows below its header.")

    @property
    def inputs(self) -> list[int]:
        return sorted({*range(len(self.table.columns))} - {*self.own.values(), *self.shares.values()} | {*self.texts})

    def _text_columns(self, named: Sequence[str]) -> list[int]:
        """Those that its rows name, or else the one that holds their mentions."""
        table, hidden = self.table, {*self.own.values(), *self.shares.values()}
        if "text_column" in self.own:
            named = [*{cell_text(cells[self.own["text_column"]]) for _, cells in self._rows()} - {""}] or named
        if named:
            return sorted({table.require("text", name) for name in named})
        sample, words = table.sample(), self.own["mention"]
        held = Counter(
            at
            for row in sample
            for at, cell in enumerate(row)
            if at not in hidden and row[words] and row[words] in cell
        )
        if held:
            return [max(held, key=lambda at: (held[at], column_key(table.columns[at]) in SYNONYMS["text"]))]
        inputs = replace(table, columns=["" if at in hidden else name for at, name in enumerate(table.columns)])
        return text_columns(inputs, sample)[:1]

    def _rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Without the apostrophes that keep a text file's cells from running as formulas."""
        is_guarded = self.table.name.lower().endswith((*DELIMITED_SUFFIXES, ".txt"))
        for number, cells in self.table.rows():
            yield number, [unguard_formula(each) if is_guarded and isinstance(each, str) else each for each in cells]

    def _read(self) -> tuple[list[JudgedReview], set[int]]:
        """Also returns the columns in which the rows of some review disagree.

        Without ids, the rows of one text are one review unless a mention repeats. Then the text occurred more than
        once, and the other input cells say which rows belong together.
        """
        struck, own, inputs = self.table.struck(), self.own, self.inputs
        striking = [own[name] for name in ("aspect", "mention", "prediction") if name in own]
        by_id: dict[int, JudgedReview] = {}
        copies: dict[tuple[str, ...], list[JudgedReview]] = {}
        parts, seen, differing = [], Counter[tuple[Any, ...]](), set[int]()
        for number, cells in self._rows():
            values = {name: cell_text(cells[at]).strip() for name, at in own.items()}
            if not struck.isdisjoint((number, at) for at in striking):
                values["prediction"] = ""
            row, given = self._row(number, cells, values), [cells[at] for at in inputs]
            review_id = whole_number(values.get("review_id", ""))
            if not (row.text.strip() or row.label or row.status or review_id):  # such as a row of totals
                continue
            mark = (row.column, *(values.get(name, "") for name in ("aspect", "mention", "mention_start", "implicit")))
            if self._offsets is None:  # two mentions of one word still differ in their probabilities
                mark += tuple(map(str, row.shares.values()))
            if review_id is None:
                reviews = copies.setdefault(tuple(cell_text(cells[at]) for at in inputs if at < own["mention"]), [])
                if len(reviews) == (copy := seen[id(reviews), mark]):
                    reviews.append(JudgedReview(None, given))
                seen[id(reviews), mark] += 1
            review = reviews[copy] if review_id is None else by_id.setdefault(review_id, JudgedReview(review_id, given))
            if not review.rows:
                parts.append(review)
            elif given != review.cells:
                differing |= review.absorb(given)
            review.rows.append(row)
            review.marks.add(mark)
        return _joined(parts, differing), {inputs[at] for at in differing}

    def _row(self, number: int, cells: list[Any], values: dict[str, str]) -> JudgedRow:
        table, words = self.table, encodable(values["mention"] or values.get("aspect", "") * bool(values["prediction"]))
        named = [at for at in self.texts if column_key(table.columns[at]) == column_key(values.get("text_column", ""))]
        holding = (at for at in (*named, *self.texts) if not words or find_mentions(cell_text(cells[at]), words))
        at = self.texts[0] if len(self.texts) == 1 else next(holding, (named or self.texts)[0])
        text = encodable(table.text_of(number, cells[at]))
        given = self._offsets.of(number, cells) if self._offsets else None
        words = words or (text[slice(*given)] if given and values["prediction"] else "")
        is_there = given and (text[slice(*given)] == words or is_same_term(text[slice(*given)], words))
        span = given if is_there and words else nearest(text, words, given or (0, 0)) if words else None
        if span is None and words and words in text:
            span = text.index(words), text.index(words) + len(words)

        def is_true(name: str) -> bool:
            if (typed := values.get(name, "")).lower() not in _TRUTH:
                raise ValueError(f"{table.name}, row {number}: {name} is {typed!r}; it must be true, false or empty.")
            return _TRUTH[typed.lower()]

        opinions = [*filter(None, map(str.strip, values.get("opinions", "").split(OPINION_SEPARATOR.strip())))]
        return JudgedRow(
            *(number, encodable(table.columns[at]), text, values.get("status", "").lower()),
            *(whole_number(values.get("mention_id", "")), encodable(values.get("aspect", words)), words, span),
            *(bool(given) and span != given, values["prediction"], is_true("implicit")),
            request=is_true("request") if "request" in values else None,
            opinions=opinions if "opinions" in values else None,
            topic=values.get("topic"),
            issue=values.get("issue"),
            shares={name: _number(cells[at]) for name, at in self.shares.items() if cell_text(cells[at])},
            confidence=_number(values.get("confidence")),
        )


def _joined(parts: list[JudgedReview], differing: set[int]) -> list[JudgedReview]:
    """An edit to some of a review's rows, or a new row, splits it. The parts have one text and no mention alike."""
    waiting: dict[str, dict[frozenset[Mark], list[JudgedReview]]] = {}
    whole = []
    if all(part.id is not None for part in parts):
        return parts
    for part in sorted(parts, key=lambda part: part.id is None):
        kinds = waiting.setdefault(part.rows[0].text, {})
        if part.id is None and (fitting := next((marks for marks in kinds if marks.isdisjoint(part.marks)), None)):
            alike = (each for each in kinds[fitting][-50:] if each.cells == part.cells)
            kinds[fitting].remove(review := next(alike, kinds[fitting][-1]))
            if not kinds[fitting]:
                del kinds[fitting]
            review.rows += part.rows
            review.marks |= part.marks
            differing |= review.absorb(part.cells)
        else:
            whole.append(review := part)
        for text in {row.text for row in review.rows} if review.id == part.id else [part.rows[0].text]:
            waiting.setdefault(text, {}).setdefault(frozenset(review.marks), []).append(review)
    return whole
