"""The built-in sets, which a language model wrote and labelled.

`sample` marks aspects, for trying the tool offline. `remarks` marks opinions too, in what the public corpora lack:
short complaints about deliveries, apps and services, and plain facts.
"""

import csv
import re
from collections.abc import Callable
from pathlib import Path

from modeling_tcl.checksums import file_sha256
from modeling_tcl.examples import Example, Span
from modeling_tcl.points import Mark, opinion_example

from ..examples import Corpus
from ..splits import split_off

SAMPLE_CREDIT = {
    "title": "the built-in sample of tcl-absa",
    "credit": "a language model (model-written and model-labelled; not a benchmark)",
    "licence": "MIT",
}
REMARKS_CREDIT = SAMPLE_CREDIT | {"title": "the built-in remarks of tcl-absa"}
EXAMPLE_REVIEWS = Path(__file__).with_name("made-up-reviews.csv")
_LABELS = {"+": "positive", "-": "negative", "0": "neutral"}
_MARK = re.compile(r"\[([^\]]+)\]([-+0])")
_REMARK = re.compile(r"\[(?P<aspect>[^\]]+)\]|\{(?P<opinion>[^}]+)\}(?P<label>[-+0])(?P<links>[1-9]*)")


def _example(line: str) -> Example:
    spans = tuple(
        Span(mark.start() - 3 * n, mark.start() - 3 * n + len(mark[1]), _LABELS[mark[2]])
        for n, mark in enumerate(_MARK.finditer(line))
    )
    return Example(_MARK.sub(r"\1", line), spans)


def _remark(line: str) -> Example:
    text, aspects, opinions, position = "", [], [], 0
    for mark in _REMARK.finditer(line):
        text += line[position : mark.start()]
        words, position = mark["aspect"] or mark["opinion"], mark.end()
        span = (len(text), len(text) + len(words))
        text += words
        if mark["aspect"]:
            aspects.append(span)
        else:
            opinions.append((span, _LABELS[mark["label"]], mark["links"]))
    marks: list[Mark] = [
        (aspects[int(link) - 1] if link else None, span, label)
        for span, label, links in opinions
        for link in links or [""]
    ]
    return opinion_example(text + line[position:], marks, terse=False)


def _read(name: str, parse: Callable[[str], Example], held_out: str) -> dict[str, Corpus]:
    path = Path(__file__).with_name(name)
    lines = path.read_text(encoding="utf-8").splitlines()
    parts = split_off([parse(line) for line in lines if line and not line.startswith("#")], 0.15)
    return {
        split: Corpus(name, part, sha256=file_sha256(path))
        for split, part in zip(("train", held_out), parts, strict=True)
    }


def read_sample() -> dict[str, Corpus]:
    return _read("sample.txt", _example, "test")


def read_remarks() -> dict[str, Corpus]:
    return _read("remarks.txt", _remark, "dev")


def example_reviews() -> list[str]:
    """The texts of the demo's file, which has no labels."""
    with EXAMPLE_REVIEWS.open(encoding="utf-8", newline="") as file:
        return [row["review"] for row in csv.DictReader(file)]
