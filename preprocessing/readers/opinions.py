"""The corpora that mark opinions: DMASTE, OATS and M-ABSA (`text####[...]`, a line each), and MEMD (JSON)."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from modeling_tcl.examples import Example
from modeling_tcl.points import Mark, opinion_example
from modeling_tcl.spans import CharSpan, is_inside_word

from ..examples import Corpus
from .checks import checked_label, checked_text, starts_with_record
from .tokens import untokenize

SEPARATOR = "####"
_ABSENT = "NULL"
_BROKEN = "lines skipped because their lists can't be read"
_LINE = re.compile(rf"(.*?){SEPARATOR}\s*(\[.*\])\s*(?:{SEPARATOR}.*)?")


def is_opinion_line(line: str) -> bool:
    return bool(_LINE.fullmatch(line.strip()))


def read_opinion_lines(path: Path, content: str, *, skip_broken: bool = False) -> Corpus:
    corpus = Corpus(str(path))
    records = []
    for number, line in enumerate(content.split("\n"), 1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                text, entries = _split_line(line.strip(), where)
            except ValueError:
                if not skip_broken:
                    raise
                corpus.counts[_BROKEN] += 1
                continue
            if (checked := checked_text(text, where, corpus)) is not None:
                records.append((checked, entries, where))
    # A line without entries doesn't show its form, so the file's first entry decides.
    first: Any = next((entry for _, entries, _ in records for entry in entries), ())
    read: Callable[[str, list[Any], str, Corpus], Example]
    if first and not isinstance(first[0], str):
        read = _dmaste_example
    else:
        read = _mabsa_example if len(first) == 3 else _oats_example
    for text, entries, where in records:
        if any(len(entry) != len(first) or isinstance(entry[0], str) != isinstance(first[0], str) for entry in entries):
            if not skip_broken:
                raise ValueError(f"{where}: its entries have another form than the file's first, {first!r}.")
            corpus.counts[_BROKEN] += 1
            continue
        corpus.examples.append(read(text, entries, where, corpus))
    return corpus


def with_originals(corpus: Corpus, translation: Path, original: Path) -> Corpus:
    """The two files match line for line."""
    own, english = (
        [line.strip().partition(SEPARATOR)[0] for line in path.read_text(encoding="utf-8-sig").rstrip().split("\n")]
        for path in (translation, original)
    )
    originals = dict(zip(own, english, strict=True))
    return replace(corpus, examples=[replace(each, original=originals[each.text]) for each in corpus.examples])


def _split_line(line: str, where: str) -> tuple[str, list[Any]]:
    try:
        match = _LINE.fullmatch(line)
        entries = ast.literal_eval(match[2]) if match else None
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        entries = None
    is_list = isinstance(entries, list) and all(isinstance(e, list | tuple) and len(e) in (3, 4) for e in entries)
    if not match or not is_list or entries is None:
        raise ValueError(f"{where}: expected a text, {SEPARATOR}, and a list of triples or quadruples.")
    return match[1], entries


def _token_span(offsets: Sequence[CharSpan], first: Any, last: Any, where: str) -> CharSpan | None:
    if first == -1:
        return None
    if not (type(first) is type(last) is int and 0 <= first <= last < len(offsets)):
        raise ValueError(f"{where}: the tokens {first} to {last} are not among its {len(offsets)} tokens.")
    return offsets[first][0], offsets[last][1]


def _dmaste_example(line: str, entries: list[Any], where: str, _: Corpus) -> Example:
    text, offsets = untokenize(line.split())
    marks: list[Mark] = []
    for *places, label in entries:
        if len(places) != 2 or not all(isinstance(place, list | tuple) and place for place in places):
            raise ValueError(f"{where}: a triple is the aspect's tokens, the opinion's tokens and a sentiment.")
        aspect, opinion = (_token_span(offsets, place[0], place[-1], where) for place in places)
        marks.append((aspect, opinion, checked_label(label, where)))
    return opinion_example(text, marks, terse=False, is_review=True)


def _occurrences(text: str, term: Any) -> Sequence[CharSpan | None]:
    """Where `term` stands, however the two are spaced; as whole words, if it does so anywhere."""
    if term == _ABSENT:
        return [None]
    letters = "".join(str(term).split())
    found = [match.span() for match in re.finditer(r"\s*".join(map(re.escape, letters)), text, re.IGNORECASE)]
    whole = [span for span in found if not any(is_inside_word(text, edge) for edge in span)]
    return (whole or found) if letters else []


def _oats_example(line: str, entries: list[Any], where: str, corpus: Corpus) -> Example:
    """Terms are given as words, so of several occurrences the closest pair is taken."""
    text, _ = untokenize(line.split())
    marks: list[Mark] = []
    for aspect, _, label, opinion in entries:
        if pairs := list(product(_occurrences(text, aspect), _occurrences(text, opinion))):
            closest = min(pairs, key=lambda pair: abs(pair[0][0] - pair[1][0]) if pair[0] and pair[1] else 0)
            marks.append((*closest, checked_label(label, where)))
    return _without_lost(opinion_example(text, marks, terse=True), len(entries) - len(marks), corpus)


def _mabsa_example(text: str, entries: list[Any], where: str, corpus: Corpus) -> Example:
    """It marks aspects and no opinions, in ordinary text."""
    found = [(_occurrences(text, aspect), checked_label(label, where)) for aspect, _, label in entries]
    marks: list[Mark] = [(places[0], None, label) for places, label in found if places]
    corpus.counts["NULL targets skipped"] += sum(aspect is None for aspect, _, _ in marks)
    example = replace(opinion_example(text, marks, terse=False, is_review=True), complete_opinions=False)
    return _without_lost(example, len(entries) - len(marks), corpus)


def _without_lost(example: Example, lost: int, corpus: Corpus) -> Example:
    corpus.counts["entries skipped because their words are not in their texts"] += lost
    return replace(example, complete=False, complete_opinions=False) if lost else example


def is_memd(document: Any) -> bool:
    return starts_with_record(document, "raw_words", "quadruples")


def read_memd(path: Path, document: list[Any]) -> Corpus:
    corpus = Corpus(str(path))
    for number, record in enumerate(document, 1):
        where = f"{path}, record {number}"
        try:
            if (line := checked_text(record["raw_words"], where, corpus)) is None:
                continue
            text, offsets = untokenize(line.split())
            marks: list[Mark] = []
            for entry in record["quadruples"]:
                ends = (entry["aspect"], entry["opinion"])
                aspect, opinion = (_token_span(offsets, end["from"], end["to"] - 1, where) for end in ends)
                marks.append((aspect, opinion, checked_label(entry["sentiment"], where)))
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"{where}: it needs raw_words, and quadruples with a sentiment, and an aspect and an opinion that "
                "have the numbers from and to."
            ) from error
        corpus.examples.append(opinion_example(text, marks, terse=True))
    return corpus
