"""Labelled rows in a table: text, aspect and label."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from modeling_tcl.examples import Example, Span
from modeling_tcl.labels import checked_number
from modeling_tcl.spans import CharSpan, Markers, is_same_term, nth_mention
from preprocessing.examples import Corpus, ReadOptions, merge_by_text
from preprocessing.readers.checks import checked_label, checked_text, settle_missing

from ..project.judged_file import JudgedFile, is_judged
from ..tables import Table
from ..tables.offsets import Offsets, find_offsets
from ..tables.roles import text_columns
from ..tables.table import SYNONYMS, cell_text, column_key
from .corrected import read_judged


@dataclass(frozen=True)
class _Columns:
    text: int
    aspect: int | None
    label: int
    offsets: Offsets | None
    ordinal: int | None = None


def _text_column(table: Table, options: ReadOptions) -> int:
    """Of several with a usual name, the one that holds words."""
    if options.text_column:
        return table.require("text", options.text_column)
    prose = text_columns(table, table.sample())
    usual = [at for at in prose if column_key(table.columns[at]) in map(column_key, SYNONYMS["text"])]
    return (usual or prose)[0] if len(usual or prose) == 1 else table.require("text")


def _find_columns(table: Table, options: ReadOptions) -> _Columns:
    text = _text_column(table, options)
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
        counts["aspects that occur more than once, and were taken at the first (start and end choose another)"] += 1
    return markers.plain, mentions[0] if mentions else None


def read_table(table: Table, options: ReadOptions) -> Corpus:
    if is_judged(table):
        texts = [options.text_column] if options.text_column else []
        return read_judged(JudgedFile(table, texts, options.label_column), options)
    columns = _find_columns(table, options)
    corpus, missing, incomplete = Corpus(table.name, remarks=table.notes), [], set()

    def cell(row: list[Any], index: int | None) -> str:
        return "" if index is None else cell_text(row[index])

    for number, row in table.rows():
        where = f"{table.name}, row {number}"
        cells = {name: cell(row, getattr(columns, name)).strip() for name in ("aspect", "label", "ordinal")}
        given = columns.offsets.of(number, row) if columns.offsets else None
        table.text_of(number, row[columns.text])
        if (text := checked_text(cell(row, columns.text), where, corpus)) is None:
            continue
        if not (cells["aspect"] or cells["label"] or given or Markers(text).spans):
            corpus.counts["rows with no aspect and no label, which count as texts without aspects"] += 1
            corpus.examples.append(Example(text, is_review=True))
            continue
        text, span = _choose_span(text, given, cells, where, corpus.counts)
        if span is None:
            at = f" at {given[0]}-{given[1]}" if given else ""
            missing.append(f"row {number} ({cells['aspect']!r}{at})")
            incomplete.add(text)
            continue
        corpus.examples.append(Example(text, (Span(*span, checked_label(cells["label"], where)),), is_review=True))
    settle_missing(corpus, missing, options)
    merged = merge_by_text(corpus.examples)
    for example in merged:
        if len(set(example.spans)) > len({(span.start, span.end) for span in example.spans}):
            corpus.counts["texts that give one mention different labels (if they mean two, add offsets)"] += 1
            incomplete.add(example.text)
    corpus.examples = [
        replace(example, complete=False) if example.text in incomplete else example for example in merged
    ]
    return corpus
