"""Labelled rows in a table: text, aspect and label, or a corrected output of `predict`."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from modeling_tcl.spans import OPINION_SEPARATOR, CharSpan, Markers, find_mentions, is_same_term, nth_mention

from ..examples import Corpus, Example, ReadOptions, Span, Triplet, merge_by_text
from ..tables import DELIMITED_SUFFIXES, Table
from ..tables.offsets import Offsets, find_offsets
from ..tables.table import cell_text, unguard_formula
from .checks import checked_label, checked_number, checked_text, settle_missing

_SUFFIX = "_tcl"
# A spreadsheet saves them in its own language.
_TRUTH = dict.fromkeys(("true", "yes", "1", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("", "false", "no", "0", "falsch", "faux", "falso"), False)


@dataclass(frozen=True)
class _Columns:
    text: int
    aspect: int | None
    label: int
    offsets: Offsets | None
    ordinal: int | None = None
    opinions: int | None = None
    implicit: int | None = None
    topic: int | None = None  # the `aspect` of an output, whose `mention` is taken for the aspect
    request: int | None = None
    is_prediction: bool = False  # an output of `predict`


def _predicted_column(table: Table, name: str) -> int | None:
    """`predict` adds a suffix to a name that its input already had, so the longest form is its own."""
    found = None
    while (index := table.named(name)) is not None:
        found, name = index, name + _SUFFIX
    return found


class PredictedColumns(NamedTuple):
    text: int
    own: dict[str, int]  # those that `predict` added, by their plain names
    offsets: Offsets | None


def predicted_columns(table: Table, text_column: str | None) -> PredictedColumns | None:
    """None unless the table is an output of `predict`."""
    names = (
        "aspect",
        "mention",
        "mention_start",
        "mention_end",
        "prediction",
        "status",
        "opinions",
        "implicit",
        "topic",
        "request",
    )
    own = {name: at for name in names if (at := _predicted_column(table, name)) is not None}
    if not {"mention", "prediction"} <= own.keys():
        return None
    hidden = {own.get(name) for name in ("aspect", "mention", "opinions")}
    given = replace(table, columns=["" if at in hidden else name for at, name in enumerate(table.columns)])
    text = table.require("text", text_column) if text_column else given.require("text")
    # These may be columns of the user's own.
    foreign = set() if {"opinions", "implicit"} <= own.keys() else {"opinions", "implicit"}
    foreign |= {name for name in ("status", "topic", "request") if own.get(name, 0) < own["mention"]}
    has_offsets = {"mention_start", "mention_end"} <= own.keys()
    offsets = Offsets(table, (own["mention_start"], own["mention_end"])) if has_offsets else None
    return PredictedColumns(text, {name: at for name, at in own.items() if name not in foreign}, offsets)


def plain_cells(table: Table, cells: list[Any]) -> list[Any]:
    """A row of an output, without the apostrophes that keep a text file's cells from running as formulas."""
    if not table.name.lower().endswith((*DELIMITED_SUFFIXES, ".txt")):
        return cells
    return [unguard_formula(cell) if isinstance(cell, str) else cell for cell in cells]


def _find_columns(table: Table, options: ReadOptions) -> _Columns:
    if predicted := predicted_columns(table, options.text_column):
        text, own, offsets = predicted
        label = table.require("label", options.label_column) if options.label_column else own["prediction"]
        table.notes.append(f"{table.name} is an output of predict: the labels are in {table.columns[label]!r}.")
        opinions, implicit, topic, request = map(own.get, ("opinions", "implicit", "aspect", "request"))
        return _Columns(text, own["mention"], label, offsets, None, opinions, implicit, topic, request, True)

    text = table.require("text", options.text_column)
    aspect = table.find("aspect", options.aspect_column)
    offsets = find_offsets(table, text, aspect, options.start_column, options.end_column)
    if aspect is None and offsets is None:
        _, first = next(table.rows(), (0, None))
        if first is None or not Markers(cell_text(first[text])).spans:
            table.require("aspect")
    return _Columns(text, aspect, table.require("label", options.label_column), offsets, table.find("ordinal"))


def _choose_span(
    text: str, given: CharSpan | None, cells: dict[str, str], where: str, counts: Counter[str]
) -> tuple[str, CharSpan | None]:
    """The text without any markers, and the row's span in it, or None if the aspect isn't there."""
    term = cells["aspect"]
    markers = Markers(text)
    if given:
        start, end = given
        if end > len(text) or not text[start:end].strip() or (term and not is_same_term(text[start:end], term)):
            return markers.plain, None
        return markers.plain, markers.in_plain((start, end))
    if not term and len(markers.spans) > 1:
        raise ValueError(f"{where}: the text has {len(markers.spans)} marked aspects. Give each a row of its own.")
    mentions = markers.mentions(term) if term else markers.spans
    if cells["ordinal"] and not markers.spans:
        return text, nth_mention(text, term, checked_number(cells["ordinal"], "ordinal", where))
    if len(mentions) > 1:
        counts["aspects occur more than once, and the first mention was taken (start and end choose another)"] += 1
    return markers.plain, mentions[0] if mentions else None


def nearest(text: str, words: str, span: CharSpan) -> CharSpan | None:
    """The occurrence of `words` with the fewest sentence ends, and then characters, between it and `span`."""

    def distance(place: CharSpan) -> tuple[int, int]:
        between = text[min(place[1], span[1]) : max(place[0], span[0])]
        return sum(map(between.count, ".!?\n")), len(between)

    return min(find_mentions(text, words), key=distance, default=None)


def _corrected(text: str, span: CharSpan, cells: dict[str, str], where: str, counts: Counter[str]) -> Example:
    """A row of `predict`'s output. Nobody has checked that it found everything, so the example is not complete."""
    example = Example(text, complete=False, is_review=True)
    if not cells["label"]:
        counts["mentions are struck out or have no prediction, and count as no mention"] += 1
        return replace(example, struck=(span,))
    label = checked_label(cells["label"], where)
    if cells["request"]:
        example = replace(example, requests=(span,) if is_true(cells["request"], where, "request") else ())
    if is_true(cells["implicit"], where, "implicit"):
        return replace(example, triplets=(Triplet(None, span, label),))
    triplets = []
    for words in filter(str.strip, cells["opinions"].split(OPINION_SEPARATOR.strip())):
        if place := nearest(text, words, span):
            triplets.append(Triplet(span, place, label))
        else:
            counts["opinions skipped because their words are not in their texts"] += 1
    return replace(example, spans=(Span(*span, label),), triplets=tuple(triplets))


def is_true(cell: str, where: str, column: str) -> bool:
    if cell.lower() not in _TRUTH:
        raise ValueError(f"{where}: {column} is {cell!r}; it must be true, false or empty.")
    return _TRUTH[cell.lower()]


def read_table(table: Table, options: ReadOptions) -> Corpus:
    columns = _find_columns(table, options)
    is_prediction = columns.is_prediction
    corpus, missing, incomplete = Corpus(table.name, remarks=table.notes), [], set()
    struck = table.struck() if is_prediction else set()

    def cell(row: list[Any], index: int | None) -> str:
        return "" if index is None else cell_text(row[index])

    for number, row in table.rows():
        row, where = plain_cells(table, row) if is_prediction else row, f"{table.name}, row {number}"
        names = ("aspect", "label", "ordinal", "opinions", "implicit", "request")
        cells = {name: cell(row, getattr(columns, name)).strip() for name in names}
        given = columns.offsets.of(number, row) if columns.offsets else None
        if struck & {(number, at) for at in (columns.aspect, columns.label, columns.topic)}:
            cells["label"] = ""
        if cells["label"] and not (cells["aspect"] or given):
            cells["aspect"] = cell(row, columns.topic).strip()
        if is_prediction and not (cells["aspect"] or given):
            corpus.counts["rows skipped because they have no mention"] += 1
            continue
        table.text_of(number, row[columns.text])
        if (text := checked_text(cell(row, columns.text), where, corpus)) is None:
            continue
        if not (cells["aspect"] or cells["label"] or given or Markers(text).spans):
            corpus.counts["rows have no aspect and no label, and count as texts without aspects"] += 1
            corpus.examples.append(Example(text, is_review=True))
            continue
        is_edited = is_prediction and given and not is_same_term(text[slice(*given)], cells["aspect"])
        if given and is_edited and (moved := nearest(text, cells["aspect"], given)):
            corpus.counts["mentions no longer match their offsets, and were taken from the nearest place"] += 1
            given = moved
        text, span = _choose_span(text, given, cells, where, corpus.counts)
        if span is None:
            at = f" at {given[0]}-{given[1]}" if given else ""
            missing.append(f"row {number} ({cells['aspect']!r}{at})")
            incomplete.add(text)
            continue
        if is_prediction:
            corpus.examples.append(_corrected(text, span, cells, where, corpus.counts))
        else:
            corpus.examples.append(Example(text, (Span(*span, checked_label(cells["label"], where)),), is_review=True))
    settle_missing(corpus, missing, options)
    merged = merge_by_text(corpus.examples)
    for example in merged:
        if len(set(example.spans)) > len({(span.start, span.end) for span in example.spans}):
            corpus.counts["texts give one mention different labels (if they mean different mentions, add offsets)"] += 1
            incomplete.add(example.text)
    corpus.examples = [
        replace(example, complete=False) if example.text in incomplete else example for example in merged
    ]
    return corpus
