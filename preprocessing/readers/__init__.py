"""Labelled data in any supported format, as a `Corpus`."""

from dataclasses import replace
from pathlib import Path

from ..cache import file_sha256
from ..examples import Corpus, ReadOptions, count_mentions
from ..labels import CONFLICT
from ..tables import Table, check_readable, open_table
from ..tables.delimited import has_header, open_delimited
from ..tables.encoding import read_text
from ..tables.records import load_json, table_from_json
from ..tables.table import SYNONYMS
from .arts import is_arts, read_arts
from .labelled_table import read_table
from .opinions import is_memd, is_opinion_line, read_memd, read_opinion_lines
from .points import is_points_line, read_points
from .preparsed import is_preparsed, read_preparsed
from .semeval import read_semeval
from .three_line import PLACEHOLDER, read_three_line


def read_labelled(path: Path, options: ReadOptions | None = None) -> Corpus:
    """Read a file, telling its format from the suffix and, for .json and .txt, from the contents."""
    options = options or ReadOptions()
    check_readable(path)
    suffix, encoding = path.suffix.lower(), options.encoding
    header_names = [options.text_column] if options.text_column else SYNONYMS["text"]
    first_line = read_text(path, encoding).lstrip().partition("\n")[0] if suffix in (".txt", ".jsonl") else ""
    if suffix == ".xml":
        corpus = read_semeval(path, options)
    elif is_points_line(first_line):
        corpus = read_points(path, encoding)
    elif is_opinion_line(first_line):
        corpus = read_opinion_lines(path, encoding, skip_broken=options.skip_missing)
    elif suffix == ".txt" and PLACEHOLDER not in first_line and has_header(path, header_names, encoding):
        corpus = read_table(open_delimited(path, header_names, encoding), options)
    elif suffix in (".raw", ".seg", ".txt", ".apc", ""):
        corpus = read_three_line(path, encoding)
    elif suffix == ".json":
        document = load_json(path, encoding)
        if is_arts(document):
            corpus = read_arts(path, document)
        elif is_memd(document):
            corpus = read_memd(path, document)
        elif is_preparsed(document):
            corpus = read_preparsed(path, document)
        else:
            corpus = read_table(table_from_json(path, document), options)
    else:
        corpus = read_table(
            open_table(path, header_names=header_names, sheet=options.sheet, encoding=encoding), options
        )
    corpus.sha256 = file_sha256(path)
    return _apply_options(corpus, options)


def read_labelled_table(table: Table, options: ReadOptions) -> Corpus:
    return _apply_options(read_table(table, options), options)


def _apply_options(corpus: Corpus, options: ReadOptions) -> Corpus:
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
