"""From labelled mentions to an `Example`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple

from .examples import Example, Span, Triplet
from .labels import CONFLICT, normalise_label
from .spans import CharSpan, without_stray_marks

REQUEST = "request"  # as a kind of point. Its label is negative
_NEGATION = re.compile(r"\w+n['\u2019]t\b", re.IGNORECASE)

Mark = tuple[CharSpan | None, CharSpan | None, str]  # an aspect, an opinion and a label


def opinion_example(text: str, marks: Iterable[Mark], *, terse: bool, is_review: bool = False) -> Example:
    """An aspect whose opinions disagree is a `conflict`. A sentiment without opinion words leaves them incomplete."""
    negations = [match.span() for match in _NEGATION.finditer(text)]

    def whole(span: CharSpan) -> CharSpan:
        """Some corpora mark the "n't work" of "doesn't work"."""
        cut = [word for word in negations if word[0] < span[1] and span[0] < word[1]]
        return min(start for start, _ in [span, *cut]), max(end for _, end in [span, *cut])

    marks = list(dict.fromkeys(marks))
    labels: dict[CharSpan, str] = {}
    for aspect, _, label in marks:
        if aspect is not None:
            labels[aspect] = label if labels.get(aspect, label) == label else CONFLICT
    triplets = [Triplet(aspect, whole(opinion), label) for aspect, opinion, label in marks if opinion]
    return Example(
        text,
        tuple(Span(*aspect, label) for aspect, label in labels.items()),
        is_review=is_review,
        triplets=(*triplets, *(_events(text, marks) if terse else ())),
        complete_opinions=all(opinion for _, opinion, _ in marks),
        terse_opinions=terse,
    )


def _events(text: str, marks: Sequence[Mark]) -> list[Triplet]:
    """An entry with neither aspect nor opinion tells what happened. Its words are the longest unmarked stretch."""
    labels = {label for aspect, opinion, label in marks if aspect is None and opinion is None}
    marked = sorted(span for *spans, _ in marks for span in spans if span)
    starts = accumulate((end for _, end in marked), max, initial=0)
    gaps = zip(starts, [*(start for start, _ in marked), len(text)], strict=True)
    start, end = without_stray_marks(text, max(gaps, key=lambda gap: gap[1] - gap[0]))
    return [Triplet(None, (start, end), *labels)] if len(labels) == 1 and start < end else []


class Point(NamedTuple):
    aspect: CharSpan | None
    opinion: CharSpan | None
    kind: str  # a label, or `request`
    topic: str = ""
    issue: str = ""


def points_example(text: str, points: Iterable[Point], heading: str = "") -> Example:
    """A mention has one kind. So an aspect takes that of its nearest opinion, and one of another kind stands alone."""
    points = sorted(points, key=lambda p: abs(p.opinion[0] - p.aspect[0]) if p.opinion and p.aspect else 0)
    kinds: dict[CharSpan, str] = {}
    marks: list[Mark] = []
    for aspect, opinion, kind, *_ in points:
        named = aspect if aspect and kinds.setdefault(aspect, kind) == kind else None
        if named or (opinion and kinds.setdefault(opinion, kind) == kind):
            marks.append((named, opinion, "negative" if kind == REQUEST else kind))
    requests = tuple(span for span, kind in kinds.items() if kind == REQUEST)
    return replace(opinion_example(text, marks, terse=False, is_review=True), requests=requests, heading=heading)


def checked_point(mention: Any, text: str, where: str, label_names: Sequence[str] = ()) -> Point:
    """From a dict with an `aspect`, an `opinion` or both, a `label` (or `kind`), and perhaps `request`.

    Args:
        label_names: With them, a whole number is a label's index.
    """
    if not isinstance(mention, Mapping):
        raise ValueError(f"{where}: a mention is a dict with an aspect, an opinion and a label, not {mention!r:.60}.")

    def span(name: str) -> CharSpan | None:
        value: Any = mention.get(name)
        match value.tolist() if hasattr(value, "tolist") else value:
            case None | []:
                return None
            case [Integral() as start, Integral() as end]:
                first, stop = int(start), int(end)
                if 0 <= first < stop <= len(text) and text[first:stop].strip():
                    return first, stop
        raise ValueError(f"{where}: the {name} is {value!r}; it must be the start and the end of words in the text.")

    aspect, opinion, label = span("aspect"), span("opinion"), mention.get("label", mention.get("kind"))
    if mention.get("request"):
        label = REQUEST
    elif isinstance(label, Integral) and 0 <= int(label) < len(label_names):
        label = label_names[int(label)]
    if not (aspect or opinion) or label is None or not str(label).strip():
        raise ValueError(f"{where}: a mention needs a label, and an aspect or an opinion, but it is {mention!r:.80}.")
    return Point(aspect, opinion, normalise_label(str(label)))
