"""Three lines a record: a text with `$T$`, the term, the label."""

import re
from pathlib import Path

from modeling_tcl.examples import Example, Span
from modeling_tcl.labels import CONFLICT, normalise_label
from modeling_tcl.spans import DEFAULT_LABELS

from ..examples import Corpus, merge_by_text
from .checks import checked_label, checked_text

PLACEHOLDER = "$T$"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_BRACKET = re.compile("|".join(_BRACKETS), re.IGNORECASE)
_NUMBERED_LABELS = dict(zip(("-1", "0", "1"), DEFAULT_LABELS, strict=True))


def restore_brackets(text: str) -> str:
    return _BRACKET.sub(lambda match: _BRACKETS[match[0].upper()], text)


def read_three_line(path: Path, content: str) -> Corpus:
    lines = [(number, line.strip()) for number, line in enumerate(content.split("\n"), 1) if line.strip()]
    corpus = Corpus(str(path))
    for first in range(0, len(lines), 3):
        record = lines[first : first + 3]
        for part, (number, line) in zip(("text", "term", "label"), record, strict=False):
            if (PLACEHOLDER in line) != (part == "text"):
                expected = f"a text with {PLACEHOLDER}" if part == "text" else f"the {part}"
                raise ValueError(
                    f"{path}, line {number}: expected {expected}, found {line[:60]!r}. "
                    "A record is three lines: text, term, label."
                )
        if len(record) < 3:
            raise ValueError(f"{path}, line {record[-1][0]}: the last record ends before its label.")
        (text_line, template), (_, term), (label_line, label) = record
        label = checked_label(label, f"{path}, line {label_line}")
        is_numbered = normalise_label(lines[2][1]) in _NUMBERED_LABELS  # then a strange word is a line out of place
        if label not in (*_NUMBERED_LABELS, *DEFAULT_LABELS, CONFLICT) and (is_numbered or not label[0].isalpha()):
            raise ValueError(f"{path}, line {label_line}: the label is {label!r}; use -1, 0 and 1, or else words.")
        template, term = restore_brackets(template), restore_brackets(term)
        if (text := checked_text(template.replace(PLACEHOLDER, term), f"{path}, line {text_line}", corpus)) is None:
            continue
        start = template.index(PLACEHOLDER)
        corpus.counts[f"records with several {PLACEHOLDER}, of which the first is the aspect"] += (
            template.count(PLACEHOLDER) > 1
        )
        corpus.examples.append(Example(text, (Span(start, start + len(term), _NUMBERED_LABELS.get(label, label)),)))
    corpus.examples = merge_by_text(corpus.examples)
    return corpus
