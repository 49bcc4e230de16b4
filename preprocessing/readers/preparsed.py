"""Pre-parsed JSON, the form that the paper's authors trained on: tokens, Penn tags and heads counted from 1."""

from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from modeling_tcl.examples import Example, Span
from modeling_tcl.key_phrases import POS_TAGS
from modeling_tcl.labels import checked_number
from modeling_tcl.parsing import Parse

from ..examples import Corpus
from .checks import checked_label, checked_text, starts_with_record
from .three_line import restore_brackets

_PER_TOKEN = ("token", "pos", "head", "deprel")
# By a Penn tag's first two characters.
_UNIVERSAL = {
    "CC": "CCONJ", "CD": "NUM", "DT": "DET", "EX": "PRON", "IN": "ADP", "JJ": "ADJ", "MD": "AUX", "NN": "NOUN",
    "PD": "DET", "PO": "PART", "PR": "PRON", "RB": "ADV", "RP": "ADP", "SY": "SYM", "TO": "PART", "UH": "INTJ",
    "VB": "VERB", "WD": "DET", "WP": "PRON", "WR": "ADV", "HY": "PUNCT", "$": "SYM", "#": "SYM",
}  # fmt: skip


def _universal_tag(tag: str, label: str) -> str:
    if tag in POS_TAGS:
        return tag
    if tag.startswith("NNP"):
        return "PROPN"
    if tag.startswith("VB") and label.startswith(("aux", "cop")):
        return "AUX"
    return _UNIVERSAL.get(tag[:2], "X" if tag[:1].isalpha() else "PUNCT")


def is_preparsed(document: Any) -> bool:
    return starts_with_record(document, "token", "aspects")


def read_preparsed(path: Path, document: list[Any]) -> Corpus:
    corpus = Corpus(str(path))
    for number, record in enumerate(document, 1):
        where = f"{path}, record {number}"
        example = _example(record, where)
        if (text := checked_text(example.text, where, corpus)) is not None:
            corpus.examples.append(replace(example, text=text))
    return corpus


def _example(record: Any, where: str) -> Example:
    for key in (*_PER_TOKEN, "aspects"):
        if not isinstance(record, dict) or not isinstance(record.get(key), list):
            raise ValueError(f"{where}: it has no list named {key!r}.")
    if len({len(record[key]) for key in _PER_TOKEN}) > 1:
        raise ValueError(f"{where}: {', '.join(_PER_TOKEN)} differ in length.")
    words = [restore_brackets(str(token)) or "_" for token in record["token"]]
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    offsets = [(start, start + len(word)) for word, start in zip(words, starts, strict=False)]
    heads = [checked_number(head, "a head", where) for head in record["head"]]
    if max(heads, default=0) > len(words):
        raise ValueError(f"{where}: the head {max(heads)} is beyond its {len(words)} tokens.")
    labels = list(map(str, record["deprel"]))
    parse = Parse(
        offsets=offsets,
        tags=[_universal_tag(str(tag), label) for tag, label in zip(record["pos"], labels, strict=True)],
        heads=[head - 1 if head else word for word, head in enumerate(heads)],
        labels=labels,
    )
    spans = []
    for aspect in record["aspects"]:
        if not isinstance(aspect, dict):
            raise ValueError(f"{where}: an aspect must be an object with from, to and polarity.")
        first, stop = (checked_number(aspect.get(key), key, where) for key in ("from", "to"))
        if not first < stop <= len(words):
            raise ValueError(f"{where}: the aspect's tokens {first}-{stop} are not among its {len(words)} tokens.")
        spans.append(Span(offsets[first][0], offsets[stop - 1][1], checked_label(aspect.get("polarity"), where)))
    return Example(" ".join(words), tuple(spans), parse=parse)
