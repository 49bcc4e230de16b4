"""The built-in sample: review sentences written and labelled by a language model, for trying the tool offline."""

import re
from pathlib import Path

from .cache import file_sha256
from .examples import Corpus, Example, Span
from .splits import split_off

SAMPLE_CREDIT = {
    "title": "the built-in sample of tcl-absa",
    "credit": "a language model (model-written and model-labelled; not a benchmark)",
    "licence": "MIT",
}
_LABELS = {"+": "positive", "-": "negative", "0": "neutral"}
_MARK = re.compile(r"\[([^\]]+)\]([-+0])")


def _example(line: str) -> Example:
    spans = tuple(
        Span(mark.start() - 3 * n, mark.start() - 3 * n + len(mark[1]), _LABELS[mark[2]])
        for n, mark in enumerate(_MARK.finditer(line))
    )
    return Example(_MARK.sub(r"\1", line), spans)


def read_sample() -> dict[str, Corpus]:
    path = Path(__file__).with_suffix(".txt")
    lines = path.read_text(encoding="utf-8").splitlines()
    train, test = split_off([_example(line) for line in lines if line and not line.startswith("#")], 0.15)
    return {
        split: Corpus(path.name, part, sha256=file_sha256(path)) for split, part in (("train", train), ("test", test))
    }
