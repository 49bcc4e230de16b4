"""What the topic encoder reads of a mention or a name. Teaching and sorting both go through here."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeling_tcl.cleaning import Cleaned, CountPieces
from modeling_tcl.passages import split_passages
from modeling_tcl.segmenting import sentence_starts
from modeling_tcl.spans import CharSpan, touched

MAX_PIECES = 128
_STEM = re.compile(r"\b(\w{2,4})\w*")
_MOST_CHARS, _MARGIN = 360, 120  # of a sentence that is read whole; around a mention in a longer one


class Reading(NamedTuple):
    """A sentence, and the places in it of one mention's aspect and opinions."""

    text: str
    aspect: CharSpan | None = None
    opinions: tuple[CharSpan, ...] = ()

    @property
    def spans(self) -> list[CharSpan]:
        """A name has neither aspect nor opinions, and is read whole."""
        return [*filter(None, [self.aspect]), *self.opinions] or [(0, len(self.text))]

    @property
    def extent(self) -> CharSpan:
        return min(start for start, _ in self.spans), max(end for _, end in self.spans)


def whole_reading(text: str, span: CharSpan, opinions: Sequence[Sequence[int]], implicit: bool) -> Reading:
    """A mention in its whole review."""
    return Reading(text, None, (span,)) if implicit else Reading(text, span, tuple((a, b) for a, b in opinions))


def stems(text: str) -> set[str]:
    """The start of each word, by which its forms match roughly."""
    return set(_STEM.findall(text.lower()))


def in_sentences(mentions: Sequence[Reading], count_pieces: CountPieces) -> list[Reading]:
    """The mentions of one whole review, each in its own sentence of the cleaned text."""
    if not mentions:
        return []
    cleaned = Cleaned(mentions[0].text, count_pieces)
    text = cleaned.plain
    sentences, readings = split_passages(text, sentence_starts(text)) or [(0, 0)], []
    for mention in mentions:
        spans = list(map(cleaned.in_plain, mention.spans))
        left, right = spans[0]
        start, end = sentences[min(touched(sentences, spans[0]).start, len(sentences) - 1)]
        start, end = min(start, left), max(end, right)
        if end - start > _MOST_CHARS:
            start, end = max(start, text.rfind(" ", 0, max(left - _MARGIN, 0))), min(end, right + 2 * _MARGIN)
            start = max(start, left - 2 * _MARGIN)
        inside = [(one - start, min(other, end) - start) for one, other in spans if start <= one <= end]
        aspect = inside.pop(0) if mention.aspect else None
        readings.append(Reading(text[start:end], aspect, tuple(inside)))
    return readings


def piece_weights(reading: Reading, offsets: np.ndarray) -> np.ndarray:
    """[pieces]. The aspect's pieces weigh as much as all of the opinions'. With none, all pieces are alike."""
    starts, ends = offsets.T
    weights = np.zeros(len(starts), np.float32)
    for part in ([reading.aspect], reading.opinions) if reading.aspect else (reading.spans,):
        inside = np.zeros(len(starts), bool)
        for start, end in part:
            inside |= (starts < end) & (start < ends)
        weights += inside / max(inside.sum(), 1)
    return weights if weights.any() else weights + 1
