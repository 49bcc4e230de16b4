"""Aspects and opinions as begin / inside / outside tags on word pieces, and back."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .spans import CharSpan, is_inside_word, without_stray_marks

OUTSIDE, BEGIN, INSIDE = range(3)
NUM_TAGS = 3
IGNORED = -100
# Opinions are long, so each tag is predicted given whether the piece before is in one: states 0 and 1. Corpora that
# mark an opinion's head word alone ("dark", not "a little too dark") teach states 2 and 3, which are never read.
NUM_OPINION_STATES = 4
_LEAST_DOUBTFUL, _LEAST_LIKELY, _SURE = 0.01, 0.05, 0.8
_IN_NEGATION = re.compile(r"(?<=n)['\u2019]t\b|(?<=n['\u2019])t\b", re.IGNORECASE).match
_AT_HYPHEN = re.compile(r"(?<=[^\W_])[-\u2010\u2011][^\W_]|(?<=[^\W_][-\u2010\u2011])[^\W_]").match

Tags = Sequence[Sequence[float]]  # [pieces, tags], as probabilities


def tag_pieces(
    offsets: Sequence[CharSpan], spans: Iterable[CharSpan], *, complete: bool, struck: Iterable[CharSpan] = ()
) -> list[int]:
    """One tag per piece. Unless the spans are `complete`, nothing is known about the other pieces.

    Args:
        offsets: Each piece's characters; empty for special tokens and white space.
        struck: Spans that are known to be outside.
    """

    def pieces_of(span: CharSpan) -> list[int]:
        return [piece for piece, (start, end) in enumerate(offsets) if max(start, span[0]) < min(end, span[1])]

    tags = [OUTSIDE if complete and start < end else IGNORED for start, end in offsets]
    for span in struck:
        for piece in pieces_of(span):
            tags[piece] = OUTSIDE
    for pieces in map(pieces_of, spans):
        for piece in pieces:
            tags[piece] = BEGIN if piece == pieces[0] else INSIDE
    return tags


def _words(text: str, offsets: Sequence[CharSpan], *, whole_negations: bool = False) -> list[list[int]]:
    """The pieces of each word. "Pop-up" is one word and, with `whole_negations`, so is "don't"."""
    words: list[list[int]] = []
    for piece, (start, end) in enumerate(offsets):
        if not text[start:end].strip():
            continue
        is_attached = (
            start > 0
            and text[start - 1] != " "
            and (
                is_inside_word(text, start)
                or _AT_HYPHEN(text, start)
                or (whole_negations and _IN_NEGATION(text, start))
            )
        )
        if words and (is_attached or start < offsets[words[-1][-1]][1]):
            words[-1].append(piece)
        else:
            words.append([piece])
    return words


def _tidied(text: str, spans: Iterable[CharSpan]) -> list[CharSpan]:
    return [without_stray_marks(text, span) for span in spans if any(map(str.isalnum, text[slice(*span)]))]


def decode_spans(text: str, offsets: Sequence[CharSpan], probabilities: Tags) -> list[CharSpan]:
    """Read spans of whole words off the tags. A word is in when its pieces are, on average, more likely in than out."""
    spans: list[CharSpan] = []
    is_open = False
    for word in _words(text, offsets):
        start, end = offsets[word[0]][0], offsets[word[-1]][1]
        is_open = is_open and "\n" not in text[spans[-1][1] : start + 1]
        if sum(probabilities[piece][OUTSIDE] for piece in word) >= len(word) / 2:
            is_open = False
        elif is_open and probabilities[word[0]][INSIDE] > probabilities[word[0]][BEGIN]:
            spans[-1] = (spans[-1][0], end)
        else:
            # Some tokenizers count the space before a word as part of its first piece.
            spans.append((end - len(text[start:end].lstrip()), end))
            is_open = True
    return _tidied(text, spans)


def tag_opinions(
    offsets: Sequence[CharSpan],
    spans: Iterable[CharSpan],
    *,
    complete: bool,
    struck: Iterable[CharSpan] = (),
    terse: bool = False,
) -> list[int]:
    """The opinion head's targets: `state * NUM_TAGS + tag`, where the state names the distribution that is taught."""
    targets, was_inside = [], False
    for (start, end), tag in zip(offsets, tag_pieces(offsets, spans, complete=complete, struck=struck), strict=True):
        if tag == IGNORED and was_inside and start < end:  # where an opinion is known, so is its end
            tag = OUTSIDE
        targets.append(tag if tag == IGNORED else (2 * terse + was_inside) * NUM_TAGS + tag)
        was_inside = tag in (BEGIN, INSIDE) if start < end else was_inside
    return targets


def likely_spans(
    text: str, bounds: Sequence[CharSpan], after_outside: Tags, after_inside: Tags, threshold: float, least: float = 1.0
) -> tuple[dict[CharSpan, float], dict[CharSpan, float]]:
    """The spans of whole words whose probability reaches `threshold`, with it. Of two that overlap, the likelier wins.

    The tags form a Markov chain. A stretch that is surely in some span, but whose ends are in doubt, gets its likeliest
    span all the same. The second result has the doubtful spans, each with the chance that some span lies there.

    Args:
        bounds: Each word's characters.
        after_outside, after_inside: [words, tags]: each word's tag, given that the one before is outside or inside a
            span. For a head that tags each piece alone, the two are the same.
        least: The least chance of a doubtful span.
    """
    begins, goes_on, is_in, has_lines = [], [], [0.0], "\n" in text
    for index, (outside, inside) in enumerate(zip(after_outside, after_inside, strict=True)):
        before = is_in[-1]
        is_new_line = has_lines and index > 0 and "\n" in text[bounds[index - 1][1] : bounds[index][0] + 1]
        goes_on.append(0.0 if is_new_line else inside[INSIDE])
        begins.append((1 - before) * (1 - outside[OUTSIDE]) + before * (1 - inside[OUTSIDE] - goes_on[-1]))
        is_in.append(begins[-1] + before * goes_on[-1])
    goes_on.append(0.0)

    candidates, floor = [], min(threshold, _LEAST_LIKELY if least >= 1 else _LEAST_DOUBTFUL)
    for first, reached in enumerate(begins):
        last, surest = first, 0.0
        while reached >= floor and reached > 0:
            probability, surest = reached * (1 - goes_on[last + 1]), max(surest, is_in[last + 1])
            if probability >= threshold or (probability >= _LEAST_LIKELY and surest >= _SURE):
                candidates.append((False, -probability, first, last, probability))
            elif probability >= floor and surest >= least:
                candidates.append((True, -probability * surest, first, last, surest))
            last += 1
            reached *= goes_on[last]

    found: tuple[dict[CharSpan, float], ...] = ({}, {})
    taken: set[int] = set()
    for is_doubtful, _, first, last, chance in sorted(candidates):
        if taken.isdisjoint(range(first - is_doubtful, last + 1 + is_doubtful)):  # a doubtful one keeps its distance
            taken.update(range(first, last + 1))
            found[is_doubtful].update(dict.fromkeys(_tidied(text, [(bounds[first][0], bounds[last][1])]), chance))
    return dict(sorted(found[0].items())), dict(sorted(found[1].items()))


class Found(NamedTuple):
    """The spans in a row's text, with their probabilities. Each is None if the model has no head for it."""

    aspects: dict[CharSpan, float] | None = None
    opinions: dict[CharSpan, float] | None = None
    doubtful: dict[CharSpan, float] = {}  # opinions that count only if they turn out to be complaints


def find_spans(text: str, offsets: Sequence[CharSpan], tags: np.ndarray, config: Any) -> Found:
    """A model without opinions has no thresholds, and gives each aspect the probability 1.

    Args:
        tags: [heads, pieces, tags]: the span head's, and then the opinion head's first two states, if it has one.
    """
    if len(tags) == 1:
        return Found(dict.fromkeys(decode_spans(text, offsets, tags[0].tolist()), 1.0))
    words = _words(text, offsets, whole_negations=True)
    bounds = [(offsets[word[0]][0], offsets[word[-1]][1]) for word in words]
    of_aspect, after_outside, after_inside = tags[:, [word[0] for word in words]].tolist()  # read at the first piece
    aspects, _ = likely_spans(text, bounds, of_aspect, of_aspect, config.aspect_threshold)
    least = config.complaint_threshold or 1.0
    return Found(aspects, *likely_spans(text, bounds, after_outside, after_inside, config.opinion_threshold, least))
