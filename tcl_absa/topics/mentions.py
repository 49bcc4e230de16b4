"""The distinct mentions of a file, in an order that doesn't depend on the file's, with their vectors."""

import zlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from modeling_tcl.reviews import Mention, Review

from .encoder import TopicEncoder
from .readings import Reading, in_sentences

Place = tuple[int, int, int, bool]


class Said(NamedTuple):
    reading: Reading
    is_complaint: bool  # or a request


def _place(text: str, mention: Mention) -> Place:
    return hash(text), mention.mention_start, mention.mention_end, mention.prediction.lower() == "negative"


def _whole(text: str, mention: Mention) -> Reading:
    span = (mention.mention_start, mention.mention_end)
    if mention.implicit:
        return Reading(text, None, (span,))
    return Reading(text, span, tuple((opinion.start, opinion.end) for opinion in mention.opinions))


class Mentions:
    """Any run of them from the start is a fair sample, since they go by a hash of their sentences."""

    def __init__(self, reviews: Iterable[Review], encoder: TopicEncoder) -> None:
        by_place: dict[Place, Said] = {}
        counts: Counter[Said] = Counter()
        for review in reviews:
            readings = in_sentences([_whole(review.text, each) for each in review.mentions], encoder.count_pieces)
            for mention, reading in zip(review.mentions, readings, strict=True):
                place = _place(review.text, mention)
                counts[by_place.setdefault(place, Said(reading, place[-1]))] += 1
        self.said = sorted(counts, key=lambda each: (zlib.crc32(each.reading.text.encode()), repr(each)))
        self.readings = [each.reading for each in self.said]
        self.counts = np.array([counts[each] for each in self.said], dtype=np.float32)
        self.is_complaint = np.array([each.is_complaint for each in self.said], dtype=bool)
        self.vectors = encoder(self.readings)
        indices = {each: at for at, each in enumerate(self.said)}
        self._indices = {place: indices[said] for place, said in by_place.items()}

    def index(self, text: str, mention: Mention) -> int:
        return self._indices[_place(text, mention)]
