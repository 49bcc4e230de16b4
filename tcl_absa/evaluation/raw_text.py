"""Scores from raw text: what `predict` would write, against the labels. Each is exact-match micro-F1 over sets."""

from collections.abc import Sequence
from typing import Any

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.examples import Example
from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Mention, Request, Review, ReviewReader
from modeling_tcl.spans import CharSpan

from .metrics import span_f1

Pair = tuple[Example, Review]


def read_raw(reader: ReviewReader, examples: Sequence[Example]) -> list[Pair]:
    """The fully labelled examples, each with what the model finds in its text."""
    complete = [example for example in examples if example.complete and reader.finds_aspects]
    return list(zip(complete, read_in_chunks(reader, (Request(example.text) for example in complete)), strict=True))


def _place(mention: Mention) -> CharSpan | None:
    return None if mention.implicit else (mention.mention_start, mention.mention_end)


def _aspects(example: Example, review: Review) -> tuple[set[Any], set[Any]]:
    """An aspect with opinions of two sentiments is two entries. A `conflict` without opinions is left out."""
    gold = {((span.start, span.end), span.label) for span in example.labelled}
    gold |= {(triplet.aspect, triplet.label) for triplet in example.triplets if triplet.aspect}
    unknown = {(span.start, span.end) for span in example.spans} - {place for place, _ in gold}
    found = {(_place(mention), normalise_label(mention.prediction)) for mention in review.mentions}
    return {(place, label) for place, label in found if place and place not in unknown}, gold


def _triplets(review: Review) -> set[tuple[CharSpan | None, CharSpan, str]]:
    return {
        (_place(mention), (opinion.start, opinion.end), normalise_label(mention.prediction))
        for mention in review.mentions
        for opinion in mention.opinions
    }


def raw_text_scores(pairs: Sequence[Pair], *, opinions: bool) -> dict[str, float]:
    """Those that apply. With `opinions`, two more, over the texts whose opinions are all marked."""
    scores = {}
    if pairs:
        scores["end_to_end_f1"] = span_f1(*zip(*(_aspects(*pair) for pair in pairs), strict=True))
    if marked := [(example, review) for example, review in pairs if opinions and example.complete_opinions]:
        found = [_triplets(review) for _, review in marked]
        gold = [{(each.aspect, each.opinion, each.label) for each in example.triplets} for example, _ in marked]
        scores["opinion_f1"] = span_f1(
            *([{opinion for _, opinion, _ in own} for own in side] for side in (found, gold))
        )
        scores["triplet_f1"] = span_f1(found, gold)
    return scores
