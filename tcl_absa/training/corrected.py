"""Corrected mentions as training examples, from a project or from one of its exports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modeling_tcl.examples import Example, Span, Triplet
from modeling_tcl.labels import normalise_label
from modeling_tcl.spans import MAX_TEXT_CHARS, CharSpan, Markers
from preprocessing.examples import Corpus, ReadOptions, merge_by_text
from preprocessing.readers.checks import checked_text, settle_missing

from ..project.corrections import REQUEST
from ..project.judged_file import JudgedFile
from ..project.mentions import COMPLAINT, CURRENT_TEXTS, stored_mentions
from ..project.store import open_project
from ..tables.roles import heading_of

_UNCHECKED_TEXTS = 20  # at least so many, and else as many as have corrections


def _example(
    text: str,
    column: str,
    span: CharSpan,
    label: str,
    opinions: Sequence[CharSpan],
    *,
    implicit: bool,
    request: bool | None,
) -> Example:
    """Nobody has checked that the model found everything, so it is not complete."""
    markers, label = Markers(text), normalise_label(label)
    span, opinions = markers.in_plain(span), list(map(markers.in_plain, opinions))
    example = Example(markers.plain, complete=False, is_review=True, heading=heading_of(column))
    if not label:
        return replace(example, struck=(span,))
    if label == REQUEST and request is not None:
        label, request = COMPLAINT, True
    if request is not None:
        example = replace(example, requests=(span,) if request and label == COMPLAINT else ())
    if implicit:
        return replace(example, triplets=(Triplet(None, span, label),))
    return replace(example, spans=(Span(*span, label),), triplets=tuple(Triplet(span, own, label) for own in opinions))


def read_judged(judged: JudgedFile, options: ReadOptions) -> Corpus:
    table, missing = judged.table, []
    table.notes.append(
        f"{table.name} is an output of predict: the labels are in {table.columns[judged.own['prediction']]!r}."
    )
    corpus = Corpus(table.name, remarks=table.notes, is_judged=True)
    for row in sorted((row for review in judged.reviews for row in review.rows), key=lambda row: row.number):
        if not row.words:
            corpus.counts["rows skipped because they have no mention"] += 1
        elif row.span is None:
            missing.append(f"row {row.number} ({row.words!r})")
        elif checked_text(row.text, f"{table.name}, row {row.number}", corpus) is not None:
            opinions = row.opinion_spans()
            corpus.counts["mentions that no longer match their offsets, and were taken from the nearest place"] += (
                row.is_moved
            )
            corpus.counts["struck-out or emptied mentions, which count as no mention"] += not row.label
            corpus.counts["opinions skipped because their words are not in their texts"] += len(
                row.opinions or ()
            ) - len(opinions)
            corpus.examples.append(
                _example(
                    row.text, row.column, row.span, row.label, opinions, implicit=row.implicit, request=row.request
                )
            )
    settle_missing(corpus, missing, options)
    corpus.examples = merge_by_text(corpus.examples)
    return corpus


def read_project(path: Path) -> Corpus:
    """The texts with a mention that the user has checked. Others stand beside them, so that not all is an exception."""
    corpus = Corpus(str(path), is_judged=True)
    with open_project(path) as project:
        checked = "texts.id IN (SELECT text_id FROM mentions JOIN corrections ON mention_id = id WHERE sets_verdict)"
        query = f"SELECT texts.id, heading, text FROM {CURRENT_TEXTS} WHERE length(text) <= {MAX_TEXT_CHARS} AND"
        texts = project.run(f"{query} {checked}").fetchall()
        if not texts:
            raise ValueError(f"{path} has no corrections to learn from. Correct or confirm some mentions first.")
        corpus.counts["texts with mentions that you checked"] = len(texts)
        others = f"{query} NOT {checked} AND status = 'ok' ORDER BY cells_key, texts.id LIMIT ?"
        known = {text for _, _, text in texts}
        sample = project.run(others, [max(len(texts), _UNCHECKED_TEXTS)]).fetchall()
        for text_id, column, text in [*texts, *(each for each in sample if each[2] not in known)]:
            for own in (each.verdict for each in stored_mentions(project, "text_id = ?", [text_id])):
                request = bool(own.request) if project.settings.finds_requests else None
                corpus.examples.append(
                    _example(
                        text,
                        column,
                        own.span,
                        own.prediction,
                        own.opinion_spans,
                        implicit=own.implicit,
                        request=request,
                    )
                )
    corpus.examples = merge_by_text(corpus.examples)
    return corpus
