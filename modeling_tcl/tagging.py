"""Aspect spans as begin / inside / outside tags on word pieces, and back."""

from collections.abc import Iterable, Sequence

from .spans import CharSpan, is_inside_word

OUTSIDE, BEGIN, INSIDE = range(3)
NUM_TAGS = 3
IGNORED = -100


def tag_pieces(offsets: Sequence[CharSpan], spans: Iterable[CharSpan], *, complete: bool) -> list[int]:
    """One tag per piece. Unless the spans are `complete`, nothing is known about the other pieces.

    Args:
        offsets: Each piece's characters; empty for special tokens and white space.
    """
    tags = [OUTSIDE if complete and start < end else IGNORED for start, end in offsets]
    for span_start, span_end in spans:
        pieces = [piece for piece, (start, end) in enumerate(offsets) if max(start, span_start) < min(end, span_end)]
        for piece in pieces:
            tags[piece] = BEGIN if piece == pieces[0] else INSIDE
    return tags


def decode_spans(text: str, offsets: Sequence[CharSpan], probabilities: Sequence[Sequence[float]]) -> list[CharSpan]:
    """Read spans of whole words off the tag probabilities, [pieces, tags].

    A word is part of an aspect when its pieces are, on average, more likely in than out.
    """
    words: list[list[int]] = []
    for piece, (start, end) in enumerate(offsets):
        if not text[start:end].strip():
            continue
        if words and (is_inside_word(text, start) or start < offsets[words[-1][-1]][1]):
            words[-1].append(piece)
        else:
            words.append([piece])

    spans: list[CharSpan] = []
    is_open = False
    for word in words:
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
    return [(start, end) for start, end in spans if any(char.isalnum() for char in text[start:end])]
