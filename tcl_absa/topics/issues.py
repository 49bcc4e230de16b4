"""Within a topic, the complaints and requests that say the same thing, each group with a short name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from modeling_tcl.segmenting import word_offsets
from modeling_tcl.spans import UNSPACED, without_stray_marks

from .encoder import TopicEncoder, unit
from .readings import Reading, stems

CLUSTERED = 2500  # of a topic's mentions. The others join the nearest group
_DISTANCE, _LEAST_CLOSENESS, _LEAST_MENTIONS = 0.45, 0.6, 2
MANY, ONE_FAULT = 12, 0.75  # two groups of so many mentions are one issue only if their centres are this close
_CANDIDATES, _MOST_WORDS, _WORD_COST, _USE_GAIN = 8, 8, 0.012, 0.02
_MENTIONS_FOR_A_TAUGHT_NAME, _LEAST_FOR_A_NAME, _TAUGHT_GAIN = 3, 0.7, 0.08
_ONE_OFF_COST, _RARE, _TWINS = 0.03, 0.04, 0.85
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match


class Issue(NamedTuple):
    name: str
    centre: np.ndarray  # of its mentions, as `TopicEncoder.as_issues` gives them
    size: int


def _clusters(points: np.ndarray, counts: np.ndarray) -> Iterator[np.ndarray]:
    """By average linkage. Two faults of one thing lie close, and stay apart once enough people have told of each."""
    from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
    from scipy.spatial.distance import squareform

    distances = squareform(np.maximum(1 - points @ points.T, 0), checks=False)
    waiting = [to_tree(linkage(distances, "average")) if len(points) > 1 else ClusterNode(0)] if len(points) else []
    while waiting:
        node = waiting.pop()
        if node.dist > _DISTANCE or (not node.is_leaf() and _are_apart(node, points, counts)):
            waiting += [node.right, node.left]
        else:
            yield np.sort(node.pre_order())


def _are_apart(node: Any, points: np.ndarray, counts: np.ndarray) -> bool:
    """Whether its first two large branches are. A few strays may branch off above them."""
    while not node.is_leaf():
        sides = ((side, side.pre_order()) for side in (node.left, node.right))
        (_, smaller), (node, larger) = sorted(sides, key=lambda side: counts[side[1]].sum())
        if counts[smaller].sum() >= MANY:
            return bool(unit(counts[smaller] @ points[smaller]) @ unit(counts[larger] @ points[larger]) < ONE_FAULT)
    return False


def find_issues(
    readings: Sequence[Reading], vectors: np.ndarray, counts: np.ndarray, encoder: TopicEncoder
) -> list[Issue]:
    """The groups of one topic's mentions, the largest first. Those with one name are one issue."""
    points = encoder.as_issues(vectors)
    groups = [own for own in _clusters(points, counts) if counts[own].sum() >= _LEAST_MENTIONS]
    groups.sort(key=lambda own: -counts[own].sum())
    centres = [unit(counts[own] @ points[own]) for own in groups]
    options = [
        _phrases([readings[at] for at in own.tolist()], points[own] @ centre)
        for own, centre in zip(groups, centres, strict=True)
    ]
    phrases = list(dict.fromkeys(phrase for own in options for phrase in own))
    alone = dict(zip(phrases, encoder.as_issues(encoder.names(phrases)), strict=True))

    issues: list[Issue] = []
    for members, own, centre in zip(groups, options, centres, strict=True):
        # A phrase that is near the group's centre even out of its sentence says the whole thing.
        merits = {each: alone[each] @ centre + _USE_GAIN * np.log(own[each]) - _WORD_COST * _size(each) for each in own}
        if len(members) >= _MENTIONS_FOR_A_TAUGHT_NAME:
            said = Counter(stem for at in members.tolist() for stem in stems(readings[at].text))
            merits = {each: merit - _ONE_OFF_COST * _one_offs(each, said) for each, merit in merits.items()}
            merits |= _taught_names(said, len(members), centre, encoder)
        if name := max(merits, key=merits.__getitem__, default=""):
            issues.append(Issue(name, centre, int(counts[members].sum())))
    return _with_twins_joined(issues, encoder)


def _one_offs(phrase: str, said: Counter[str]) -> int:
    """Its words that only one of the group's sentences has. They tell that writer's story, and not the group's."""
    return sum(said[stem] < 2 for stem in stems(phrase))


def _with_twins_joined(issues: list[Issue], encoder: TopicEncoder) -> list[Issue]:
    """Groups whose names say the same take that of the largest."""
    named = encoder.as_issues(encoder.names([each.name for each in issues]))
    firsts = (named @ named.T >= _TWINS).argmax(axis=1).tolist() if issues else []
    for at, first in enumerate(firsts):
        issues[at] = issues[at]._replace(name=issues[first].name)
    return issues


def _taught_names(said: Counter[str], size: int, centre: np.ndarray, encoder: TopicEncoder) -> dict[str, float]:
    """The near ones among the encoder's names of issues. One with a longer word that few here used may be untrue."""
    closeness = encoder.issue_vectors @ centre
    near = ((encoder.issue_names[at], closeness[at]) for at in np.flatnonzero(closeness >= _LEAST_FOR_A_NAME))
    return {
        name: own + _TAUGHT_GAIN - _WORD_COST * _size(name)
        for name, own in near
        if all(said[stem] > _RARE * size or len(stem) < 4 for stem in stems(name))
    }


def _size(phrase: str) -> float:
    """In words, of which a script without spaces has one in about two characters."""
    return sum(0.5 if _IS_UNSPACED(phrase[start]) else 1 for start, _ in word_offsets(phrase))


def _phrase(reading: Reading) -> str:
    """The mention as it was written or, if that is long, its aspect and its opinion alone."""
    start, end = without_stray_marks(reading.text, reading.extent)
    phrase = reading.text[start:end]
    if _size(phrase) > _MOST_WORDS and reading.aspect and reading.opinions:
        aspect, opinion = (reading.text[slice(*span)] for span in reading.spans[:2])
        phrase = opinion if aspect in opinion else f"{aspect}: {opinion}"
    return " ".join(phrase.lower().split())


def _phrases(readings: Sequence[Reading], closeness: np.ndarray) -> dict[str, int]:
    """The short ones among the group's most central and its commonest, each with how often it is used."""
    ordered = [readings[at] for at in np.argsort(-closeness, kind="stable")]
    central = list(map(_phrase, [each for each in ordered if each.opinions] or ordered))
    uses = Counter(filter(None, central))
    short = [phrase for phrase in uses if _size(phrase) <= _MOST_WORDS] or sorted(uses, key=len)[:1]
    count = _CANDIDATES + len(readings) // 4
    return {phrase: uses[phrase] for phrase in (*short[: min(count, 40)], *sorted(short, key=lambda p: -uses[p])[:4])}


def nearest_issues(vectors: np.ndarray, centres: np.ndarray, encoder: TopicEncoder) -> np.ndarray:
    """For each mention, its issue's place among the centres; -1 if none is near."""
    closeness = encoder.as_issues(vectors) @ centres.T
    return np.where(closeness.max(axis=1) >= _LEAST_CLOSENESS, closeness.argmax(axis=1), -1)
