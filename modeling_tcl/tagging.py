"""Aspects and opinions as begin / inside / outside tags on word pieces, and back."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .spans import CharSpan, is_inside_word, without_stray_marks

OUTSIDE, BEGIN, INSIDE = range(3)
NUM_TAGS = 3
IGNORED = -100
# Opinions are long, so each tag is predicted given whether the piece before is in one: states 0 and 1. Corpora that
# mark an opinion's head word alone ("dark", not "a little too dark") teach states 2 and 3, which are never read.
NUM_OPINION_STATES = 4
_LEAST_LIKELY, _SURE = 0.05, 0.8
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
    text: str,
    offsets: Sequence[CharSpan],
    after_outside: Tags,
    after_inside: Tags,
    threshold: float,
    words: list[list[int]] | None = None,
) -> dict[CharSpan, float]:
    """The spans of whole words whose probability reaches `threshold`, with it. Of two that overlap, the likelier wins.

    The tags form a Markov chain, which is read at each word's first piece. A stretch that is surely in some span, but
    whose ends are in doubt, gets its likeliest span all the same.

    Args:
        after_outside, after_inside: [pieces, tags]: each piece's tag, given that the one before is outside or inside
            a span. For a head that tags each piece alone, the two are the same.
        words: The pieces of each word, if they are known already.
    """
    words = words or _words(text, offsets, whole_negations=True)
    bounds = [(offsets[word[0]][0], offsets[word[-1]][1]) for word in words]
    begins, goes_on, is_in = [], [], [0.0]
    for index, (first, *_) in enumerate(words):
        before, inside = is_in[-1], after_inside[first]
        is_new_line = index > 0 and "\n" in text[bounds[index - 1][1] : bounds[index][0] + 1]
        goes_on.append(0.0 if is_new_line else inside[INSIDE])
        begins.append((1 - before) * (1 - after_outside[first][OUTSIDE]) + before * (1 - inside[OUTSIDE] - goes_on[-1]))
        is_in.append(begins[-1] + before * goes_on[-1])
    goes_on.append(0.0)

    candidates = []
    for first, reached in enumerate(begins):
        last, surest = first, 0.0
        while reached >= min(threshold, _LEAST_LIKELY) and reached > 0:
            probability, surest = reached * (1 - goes_on[last + 1]), max(surest, is_in[last + 1])
            if probability >= threshold or (probability >= _LEAST_LIKELY and surest >= _SURE):
                candidates.append((-probability, first, last))
            last += 1
            reached *= goes_on[last]

    spans: dict[CharSpan, float] = {}
    taken: set[int] = set()
    for rank, first, last in sorted(candidates):
        if taken.isdisjoint(range(first, last + 1)):
            taken.update(range(first, last + 1))
            spans |= dict.fromkeys(_tidied(text, [(bounds[first][0], bounds[last][1])]), -rank)
    return dict(sorted(spans.items()))


def find_spans(
    text: str, offsets: Sequence[CharSpan], aspect_tags: Tags, opinion_tags: Sequence[Tags] | None, config: Any
) -> tuple[dict[CharSpan, float], dict[CharSpan, float] | None]:
    """The aspects and the opinions, with their probabilities; 1 for a model without opinions, which has no thresholds.

    Args:
        opinion_tags: [states, pieces, tags].
    """
    if opinion_tags is None:
        return dict.fromkeys(decode_spans(text, offsets, aspect_tags), 1.0), None
    words = _words(text, offsets, whole_negations=True)
    return (
        likely_spans(text, offsets, aspect_tags, aspect_tags, config.aspect_threshold, words),
        likely_spans(text, offsets, opinion_tags[0], opinion_tags[1], config.opinion_threshold, words),
    )
