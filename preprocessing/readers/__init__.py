"""The formats of labelled corpora, each as a `Corpus`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from modeling_tcl.labels import CONFLICT

from ..examples import Corpus, ReadOptions, count_mentions
from .arts import is_arts, read_arts
from .opinions import is_memd, is_opinion_line, read_memd, read_opinion_lines
from .points import is_points_line, read_points
from .preparsed import is_preparsed, read_preparsed
from .semeval import read_semeval
from .three_line import read_three_line


def read_text_corpus(path: Path, content: str, options: ReadOptions) -> Corpus:
    """XML by its suffix, and any other by its first line."""
    first_line = content.lstrip().partition("\n")[0]
    if path.suffix.lower() == ".xml":
        return read_semeval(path, content, options)
    if is_points_line(first_line):
        return read_points(path, content)
    if is_opinion_line(first_line):
        return read_opinion_lines(path, content, skip_broken=options.skip_missing)
    return read_three_line(path, content)


def read_json_corpus(path: Path, document: Any) -> Corpus | None:
    """None if it is in no corpus's format."""
    readers = ((is_arts, read_arts), (is_memd, read_memd), (is_preparsed, read_preparsed))
    return next((read(path, document) for fits, read in readers if fits(document)), None)


def read_published(path: Path, options: ReadOptions) -> Corpus:
    """A named dataset's file, whose checksum is known."""
    content = path.read_text(encoding="utf-8-sig")
    corpus = read_json_corpus(path, json.loads(content)) if path.suffix == ".json" else None
    return with_options(corpus or read_text_corpus(path, content, options), options)


def with_options(corpus: Corpus, options: ReadOptions) -> Corpus:
    for index, example in enumerate(corpus.examples):
        spans = example.spans
        if not options.keep_conflict:
            # The span stays, without its label: it is still an aspect to find.
            spans = tuple(replace(span, label=None) if span.label == CONFLICT else span for span in spans)
            dropped = sum(span.label == CONFLICT for span in example.spans)
            corpus.counts["conflict aspects dropped (--keep-conflict makes them a class)"] += dropped
        complete = example.complete and not options.partly_labelled
        opinions = example.complete_opinions and not options.partly_labelled
        triplets = tuple(triplet for triplet in example.triplets if triplet.label != CONFLICT or options.keep_conflict)
        opinions = opinions and len(triplets) == len(example.triplets)
        corpus.examples[index] = replace(
            example, spans=spans, complete=complete, triplets=triplets, complete_opinions=opinions
        )
    if not count_mentions(corpus.examples):
        raise ValueError(" ".join([f"{corpus.name} holds no labelled aspect.", *corpus.notes]))
    return corpus
