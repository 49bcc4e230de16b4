"""`--topics auto`: the few names that lie nearest to most of what the reviews complain of and praise."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from ..prediction.word_forms import singular, spelling_key
from .encoder import TopicEncoder
from .lists import GENERAL, OVERALL
from .readings import Reading, stems
from .sorting import LEAST_CLOSENESS

MOST_TOPICS, _ENOUGH_TOPICS = 20, 8
SAMPLE, _MOST_ASPECTS, _LEAST_USES, _LONGEST_NAME = 12_000, 150, 3, 30
_COMPLAINTS_SHARE = 0.65  # of the weight, however few they are
_LEAST_GAIN = 0.01  # of what all chosen topics give, once there are enough
_TWINS, _KIN, _A_TOPICS_WORD, _VERDICT_MARGIN = 0.62, 0.45, 0.65, 0.12  # cosines
_RARITY_COST, _UNSAID_COST, _USES_OF_AN_OWN_WORD = 0.01, 0.08, 2
_WITNESSES, _SAID = 30, 0.15  # of a name's nearest mentions, this share must use its words
_SUBJECT_SHARE, _NAMED_OFTEN, _MENTIONS_FOR_A_SHARE = 0.06, 0.015, 200
_SUBJECT_VERDICTS = 0.3  # the share of an aspect's mentions that are verdicts on the whole, if it is the thing reviewed


class Sample(NamedTuple):
    """Distinct mentions, in an order that doesn't depend on the file's."""

    readings: list[Reading]
    vectors: np.ndarray
    uses: np.ndarray
    is_complaint: np.ndarray  # or a request


def _aspects(mentions: Sample) -> dict[str, list[int]]:
    """The commonest aspects that a topics file can hold, with the places of their mentions."""
    places = defaultdict(list)
    for at, reading in enumerate(mentions.readings):
        if reading.aspect:
            places[spelling_key(reading.text[slice(*reading.aspect)])].append(at)
    uses = {word: mentions.uses[own].sum() for word, own in places.items()}
    usable = (word for word in uses if word[:1].isalpha() and len(word) <= _LONGEST_NAME and ":" not in word)
    ranked = sorted((word for word in usable if uses[word] >= _LEAST_USES), key=lambda word: (-uses[word], word))
    return {word: places[word] for word in ranked[:_MOST_ASPECTS]}


def _weights(counts: np.ndarray, is_complaint: np.ndarray) -> np.ndarray:
    complaints, others = counts[is_complaint].sum(), counts[~is_complaint].sum()
    factor = _COMPLAINTS_SHARE / (1 - _COMPLAINTS_SHARE) * others / max(complaints, 1)
    return np.asarray(counts * np.where(is_complaint, np.clip(factor, 1, 10), 1), dtype=np.float32)


def _subjects(
    readings: Sequence[Reading], aspects: dict[str, list[int]], is_verdict: np.ndarray, taught: Container[str]
) -> set[str]:
    """The words for the thing reviewed: what is said of them is often a general verdict, or they are everywhere."""
    everywhere = Counter(stem for each in readings for stem in stems(each.text))

    def is_everywhere(word: str) -> bool:
        return word not in taught and any(everywhere[stem] >= _SUBJECT_SHARE * len(readings) for stem in stems(word))

    is_long = len(readings) >= _MENTIONS_FOR_A_SHARE
    return {
        singular(word)
        for word, own in aspects.items()
        if is_verdict[own].mean() >= _SUBJECT_VERDICTS or (is_long and is_everywhere(word))
    }


class Found(NamedTuple):
    names: list[str]
    subjects: list[str]  # the words for the thing reviewed


def find_topics(mentions: Sample, encoder: TopicEncoder) -> Found:
    """Names are taken one by one, each the one that brings the mentions closest, until another would add little.

    They come from the headings that the encoder was taught, and from the reviews' own aspects.
    """
    readings, vectors = mentions.readings, mentions.vectors.astype(np.float32)
    if not readings:
        return Found([], [])
    aspects, taught = _aspects(mentions), encoder.headings
    weights = _weights(mentions.uses, mentions.is_complaint)
    own_words = [word for word in aspects if word not in taught and word not in GENERAL]
    names = [OVERALL, *taught, *own_words]
    named = np.concatenate([encoder.names([OVERALL]), encoder.heading_vectors, encoder.names(own_words)])
    closeness = named @ vectors.T  # [names, mentions]
    rival = np.maximum(closeness[1 : 1 + len(taught)].max(axis=0) - _VERDICT_MARGIN, LEAST_CLOSENESS)
    subjects = _subjects(readings, aspects, closeness[0] >= rival, taught)

    # A heading that is common elsewhere reads best, unless the mentions that it would take don't use its words.
    said, commonest = [stems(each.text) for each in readings], max(taught.values())
    for at, name in enumerate(names[1:], 1):
        rarity = np.log(commonest / taught.get(name, _USES_OF_AN_OWN_WORD))
        nearest = np.argpartition(-closeness[at], min(_WITNESSES, len(said) - 1))[:_WITNESSES].tolist()
        uses = min((sum(stem in said[own] for own in nearest) for stem in stems(name)), default=0)
        closeness[at] -= _RARITY_COST * rarity + _UNSAID_COST * max(1 - uses / (_SAID * len(nearest)), 0)

    is_open = np.array([singular(name) not in subjects for name in names]) & (named @ named[0] < _TWINS)
    best, chosen, total = np.maximum(closeness[0], LEAST_CLOSENESS), list[int](), 0.0
    while len(chosen) < MOST_TOPICS and is_open.any():
        gains = np.where(is_open, np.maximum(closeness - best, 0) @ weights, -1)
        at, total = int(gains.argmax()), total + gains.max()
        if gains[at] <= (_LEAST_GAIN * total if len(chosen) >= _ENOUGH_TOPICS else 0):
            break
        chosen.append(at)
        best = np.maximum(best, closeness[at])
        is_open &= [not _are_twins(name, names[at], own) for name, own in zip(names, named @ named[at], strict=True)]
    sizes = (closeness[chosen] >= best) @ weights
    common = [word for word in own_words if singular(word) in subjects]
    common = [word for word in common if (named[chosen] @ named[names.index(word)] < _A_TOPICS_WORD).all()]
    common = [word for word in common if mentions.uses[aspects[word]].sum() >= _NAMED_OFTEN * mentions.uses.sum()]
    return Found([names[chosen[at]] for at in np.argsort(-sizes, kind="stable")], common)


def _are_twins(one: str, other: str, closeness: float) -> bool:
    """Of "staff" and "staff attitude", one would be a part of the other."""
    words, others = ({singular(word) for word in name.split()} for name in (one, other))
    return words <= others or others <= words or closeness >= (_TWINS if words.isdisjoint(others) else _KIN)
