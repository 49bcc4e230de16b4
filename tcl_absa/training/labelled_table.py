"""Labelled rows in a table: text, aspect and label, or a corrected output of `predict`."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from modeling_tcl.examples import Example, Span, Triplet
from modeling_tcl.labels import checked_number
from modeling_tcl.spans import OPINION_SEPARATOR, CharSpan, Markers, is_same_term, nth_mention
from preprocessing.examples import Corpus, ReadOptions, merge_by_text
from preprocessing.readers.checks import checked_label, checked_text, settle_missing

from ..tables import Table
from ..tables.offsets import Offsets, find_offsets
from ..tables.predicted import is_true, nearest, plain_cells, predicted_columns
from ..tables.table import cell_text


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
