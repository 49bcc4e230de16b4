"""`--topics auto`: the few names that lie nearest to most of what the reviews complain of and praise."""

from collections import defaultdict

import numpy as np

from ..prediction.word_forms import singular, spelling_key
from .encoder import TopicEncoder
from .lists import OVERALL
from .mentions import Mentions
from .sorting import LEAST_CLOSENESS

MOST_TOPICS, _ENOUGH_TOPICS = 20, 8
_SAMPLE, _MOST_ASPECTS, _LEAST_USES, _LONGEST_NAME = 12_000, 150, 3, 30
_COMPLAINTS_SHARE = 0.65  # of the weight, however few they are
_LEAST_GAIN = 0.006  # of what all chosen topics give, once there are enough
_TWINS, _OWN_WORD_HANDICAP = 0.62, 0.04
_SUBJECT_VERDICTS = 0.3  # the share of an aspect's mentions that are verdicts on the whole, if it is the thing reviewed


def _aspects(mentions: Mentions, size: int) -> dict[str, list[int]]:
    """The commonest aspects that a topics file can hold, with the places of their mentions."""
    places = defaultdict(list)
    for at, reading in enumerate(mentions.readings[:size]):
        if reading.aspect:
            places[spelling_key(reading.text[slice(*reading.aspect)])].append(at)
    uses = {word: mentions.counts[own].sum() for word, own in places.items()}
    usable = (word for word in uses if word[:1].isalpha() and len(word) <= _LONGEST_NAME and ":" not in word)
    ranked = sorted((word for word in usable if uses[word] >= _LEAST_USES), key=lambda word: (-uses[word], word))
    return {word: places[word] for word in ranked[:_MOST_ASPECTS]}


def _weights(counts: np.ndarray, is_complaint: np.ndarray) -> np.ndarray:
    complaints, others = counts[is_complaint].sum(), counts[~is_complaint].sum()
    factor = _COMPLAINTS_SHARE / (1 - _COMPLAINTS_SHARE) * others / max(complaints, 1)
    return np.asarray(counts * np.where(is_complaint, np.clip(factor, 1, 10), 1), dtype=np.float32)


def find_topics(mentions: Mentions, encoder: TopicEncoder) -> list[str]:
    """Names are taken one by one, each the one that brings the mentions closest, until another would add little.

    They come from the headings that the encoder was taught, and from the reviews' own aspects.
    """
    vectors, aspects = mentions.vectors[:_SAMPLE].astype(np.float32), _aspects(mentions, _SAMPLE)
    if not len(vectors):
        return []
    weights = _weights(mentions.counts[:_SAMPLE], mentions.is_complaint[:_SAMPLE])
    names = list(dict.fromkeys([OVERALL, *encoder.headings, *aspects]))
    named = encoder.names(names)
    closeness = named @ vectors.T  # [names, mentions]
    closeness[1 + len(encoder.headings) :] -= _OWN_WORD_HANDICAP

    is_verdict = closeness[0] >= np.maximum(
        closeness[1 : 1 + len(encoder.headings)].max(axis=0) - 0.05, LEAST_CLOSENESS
    )
    subjects = {singular(word) for word, own in aspects.items() if is_verdict[own].mean() >= _SUBJECT_VERDICTS}
    is_open = np.array([singular(name) not in subjects for name in names]) & (named @ named[0] < _TWINS)
    best, chosen, total = np.maximum(closeness[0], LEAST_CLOSENESS), [], 0.0
    while len(chosen) < MOST_TOPICS and is_open.any():
        gains = np.where(is_open, np.maximum(closeness - best, 0) @ weights, -1)
        at, total = int(gains.argmax()), total + gains.max()
        if gains[at] <= (_LEAST_GAIN * total if len(chosen) >= _ENOUGH_TOPICS else 0):
            break
        chosen.append(at)
        best = np.maximum(best, closeness[at])
        is_open &= (named @ named[at] < _TWINS) & [not _shares_a_word(name, names[at]) for name in names]
    sizes = (closeness[chosen] >= best) @ weights
    return [names[chosen[at]] for at in np.argsort(-sizes, kind="stable")]


def _shares_a_word(one: str, other: str) -> bool:
    """As "staff" and "staff attitude" do. One of them would be a part of the other."""
    words, others = ({singular(word) for word in name.split()} for name in (one, other))
    return words <= others or others <= words
