"""Giving each mention the topic whose name its vector is nearest to."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from modeling_tcl.reviews import Topics
from modeling_tcl.segmenting import word_offsets
from modeling_tcl.spans import CharSpan

from ..prediction.word_forms import spelling_key
from .encoder import TopicEncoder
from .lists import OTHER, OVERALL
from .readings import Reading

LEAST_CLOSENESS = 0.3
_PART_HANDICAP, _IN_CLAUSE, _IN_MENTION, _IS_ASPECT = 0.05, 0.15, 0.3, 2.0
_PARTS = re.compile(r"\s+(?:and|or)\s+|\s*[&/,+]\s*", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:.!?()\n\u3001\u3002\uff0c]")
_LONGEST_TERM, _VAGUENESS_COST, _SUBJECT_HANDICAP = 6, 0.7, 0.18
_SPECIFIC = 0.2  # a mention that is this much nearer to some taught heading is no verdict on the whole
_ALIKE = 0.9  # the cosine from which a mention follows one that the user has moved
_CHUNK = 4096


def _words(text: str) -> list[tuple[str, CharSpan]]:
    return [(text[start:end].casefold(), (start, end)) for start, end in word_offsets(text)]


class TopicSorter:
    """
    Args:
        topics: Each name, with any words or descriptions. `overall` and `other` are there, listed or not.
    """

    def __init__(self, topics: Topics, encoder: TopicEncoder) -> None:
        listed: dict[str, list[str]] = {}
        for name, words in [*topics.items(), (OVERALL, ()), (OTHER, ())]:
            own = listed.setdefault(name.casefold() if name.casefold() in (OVERALL, OTHER) else name, [])
            own += [word for word in words if word != name]
        self.names = list(listed)
        phrases = []
        for at, (name, words) in enumerate(listed.items()):
            parts = [part for part in _PARTS.split(name) if part and part != name]
            phrases += [(at, name, 0.0), *((at, part, _PART_HANDICAP) for part in (*parts, *words))]
        # The words of `other` name the thing reviewed. What is said of it and fits nothing better is a verdict.
        phrases = [each for each in phrases if self.names[each[0]] != OTHER]
        phrases += [(self.names.index(OVERALL), word, _SUBJECT_HANDICAP) for word in listed[OTHER]]
        self._owners, texts, handicaps = zip(*phrases, strict=True)
        self._vectors, self._headings = encoder.names([spelling_key(text) for text in texts]), encoder.heading_vectors
        self._handicaps = np.array(handicaps) + _VAGUENESS_COST * encoder.vagueness(self._vectors)
        self._terms = {
            tuple(word for word, _ in _words(term)): at
            for at, (name, words) in enumerate(listed.items())
            for term in ([] if name == OTHER else words)
        }
        self._own_names = {spelling_key(name): at for at, name in enumerate(self.names) if name != OTHER}

    def __call__(self, readings: Sequence[Reading], vectors: np.ndarray) -> np.ndarray:
        """For each reading, its topic's place in `names`. Those of one sentence must stand together."""
        bonuses = self._bonuses(readings)
        chosen = np.zeros(len(readings), dtype=np.int64)
        for first in range(0, len(readings), _CHUNK):
            chunk = vectors[first : first + _CHUNK].astype(np.float32)
            closeness = chunk @ self._vectors.T - self._handicaps
            scores = np.full((len(closeness), len(self.names)), -1.0)
            scores[:, self.names.index(OTHER)] = LEAST_CLOSENESS
            for owner, column in zip(self._owners, closeness.T, strict=True):
                scores[:, owner] = np.maximum(scores[:, owner], column)
            verdicts = scores[:, self.names.index(OVERALL)]
            verdicts[(chunk @ self._headings.T).max(axis=1) > verdicts + _SPECIFIC] = -1.0
            for row, own in zip(scores, bonuses[first : first + _CHUNK], strict=True):
                for topic, bonus in own.items():
                    row[topic] = max(row[topic], LEAST_CLOSENESS) + bonus
            chosen[first : first + _CHUNK] = scores.argmax(axis=1)
        return chosen

    def _bonuses(self, readings: Sequence[Reading]) -> list[dict[int, float]]:
        """What each topic gains from its listed words: most as the aspect, less in the mention, least in its clause."""
        bonuses = []
        for text, group in groupby(readings, key=lambda each: each.text):
            members, terms = list(group), self._terms_in(text)
            for reading in members:
                own: dict[int, float] = {}
                for span, topic in terms:
                    own[topic] = max(own.get(topic, 0.0), _bonus(span, reading, members))
                if reading.aspect and (named := spelling_key(text[slice(*reading.aspect)])) in self._own_names:
                    own[self._own_names[named]] = max(own.get(self._own_names[named], 0.0), _IN_MENTION)
                bonuses.append({topic: bonus for topic, bonus in own.items() if bonus})
        return bonuses

    def _terms_in(self, text: str) -> list[tuple[CharSpan, int]]:
        words = _words(text) if self._terms else []
        runs = (words[at : at + size] for at in range(len(words)) for size in range(1, _LONGEST_TERM + 1))
        found = ((run, self._terms.get(tuple(word for word, _ in run))) for run in runs)
        return [((run[0][1][0], run[-1][1][1]), topic) for run, topic in found if topic is not None]


def followed_moves(vectors: np.ndarray, topics: np.ndarray, moved: np.ndarray, moved_from: np.ndarray) -> np.ndarray:
    """For each mention, the place of the moved one that is much like it and was sorted as it is, or else -1."""
    if not len(moved):
        return np.full(len(vectors), -1)
    closeness = (vectors.astype(np.float32) @ moved.astype(np.float32).T) * (topics[:, None] == moved_from)
    return np.where(closeness.max(axis=1) >= _ALIKE, closeness.argmax(axis=1), -1)


def _bonus(term: CharSpan, reading: Reading, neighbours: Sequence[Reading]) -> float:
    def is_in(mention: Reading) -> bool:
        return any(start < term[1] and term[0] < end for start, end in mention.spans)

    if is_in(reading):
        return _IS_ASPECT if term == (reading.aspect or reading.extent) else _IN_MENTION
    start, end = reading.extent
    is_apart = _CLAUSE_END.search(reading.text, min(end, term[1]), max(start, term[0]))
    return 0.0 if is_apart or any(map(is_in, neighbours)) else _IN_CLAUSE
