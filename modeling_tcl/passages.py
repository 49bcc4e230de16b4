"""Cutting a review into the passages that the model reads: sentences, and windows of over-long ones."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from .spans import CharSpan, is_inside_word, touched

_LINE_BREAK = re.compile(r"[\r\n]\s*")
# spaCy's rules leave an opening quote or bracket with the sentence before it.
_OPENER = re.compile(r"(?<=\s)[\"'\u201c\u2018(\[]+$")
_REFERS_BACK = re.compile(
    r"(?:(?:and|but|unfortunately|sadly),?\s+)?(?:it|its|they|he|she|(?:this|that|these|those) (?:is|was|are|were))\b",
    re.IGNORECASE,
)
_HEADING = re.compile(r"\W*\w+(?: \w+){0,3}\W?:\Z|\W*(?:pros|cons)\s*:", re.IGNORECASE)
_UNFINISHED = re.compile(r"(?:,|\b(?:a|an|the|and|but|or|of|to|with|is|are|was|were|not|very|so|too))$", re.IGNORECASE)


def _is_wrapped(text: str, line_break: re.Match[str]) -> bool:
    """Whether a line break is in the middle of a sentence, as in hard-wrapped text."""
    line = (text[max(line_break.start() - 80, 0) : line_break.start()].splitlines() or [""])[-1].rstrip()
    goes_on = len(line.split()) > 3 and text[line_break.end() : line_break.end() + 1].islower()
    if _HEADING.match(text[line_break.end() : line_break.end() + 60].partition("\n")[0].strip()):
        return False
    return line_break[0].count("\n") < 2 and (goes_on or bool(_UNFINISHED.search(line)))


def _belongs_to(previous: str, sentence: str) -> bool:
    is_verdict = len(sentence.split()) <= 2 < len(previous.split()) and previous[-1] in ".!"
    return is_verdict or previous[-1] in "?:" or bool(_REFERS_BACK.match(sentence))


def split_passages(text: str, sentence_starts: Iterable[int], keep_whole: Sequence[CharSpan] = ()) -> list[CharSpan]:
    """Split `text` into sentences, each with the context that it needs.

    A sentence keeps the next one if that refers back to it ("We had the soup. It was cold."), answers it
    or is a verdict of a word or two ("I had the soup. Awful.").
    A heading such as "Cons:" keeps its whole list, up to an empty line or the next heading.
    No span of `keep_whole` is cut. Only white space falls between passages.
    """
    starts = set()
    for start in sentence_starts:
        opener = _OPENER.search(text, max(start - 4, 0), start)
        starts.add(opener.start() if opener else start)
    starts.update(match.end() for match in _LINE_BREAK.finditer(text) if not _is_wrapped(text, match))

    passages: list[CharSpan] = []
    has_context = in_list = False
    whole = sorted(keep_whole)
    reach = list(accumulate((right for _, right in whole), max, initial=0))  # of the spans before each
    for start, end in pairwise(sorted({0, *starts, len(text)})):
        start, end = _trim(text, start, end)
        if start == end:
            continue
        previous_end = passages[-1][1] if passages else 0
        cuts_span = start < reach[bisect_left(whole, (previous_end, 0))]
        is_heading = bool(_HEADING.match(text[start:end][:60]))
        in_list = in_list and (text[previous_end - 1] == ":" or text.count("\n", previous_end, start) < 2)
        follows = bool(passages) and not has_context and _belongs_to(text[slice(*passages[-1])], text[start:end])
        continues, in_list = (in_list or follows) and not is_heading, in_list or is_heading
        has_context = cuts_span or continues
        if has_context:
            passages[-1] = (passages[-1][0], end)
        else:
            passages.append((start, end))
    return passages


def is_one_item(passage: str, one: int, other: int) -> bool:
    """False for two places on different lines of a list, where an opinion is not about the other line's aspect."""
    is_list = _HEADING.match(passage[:60].partition("\n")[0].rstrip())
    return not (is_list and "\n" in passage[min(one, other) : max(one, other)])


def _trim(text: str, start: int, end: int) -> CharSpan:
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())


def window_around(
    text: str, pieces: Sequence[CharSpan], span: CharSpan, budget: int, count_pieces: Callable[[str], int]
) -> CharSpan | None:
    """The widest stretch of `text`, centred on `span`, of at most `budget` pieces. None if `span` alone is more."""
    inside = touched(pieces, span)
    spare = budget - len(inside)
    while spare >= 0:
        first = max(0, min(inside.start - spare // 2, len(pieces) - len(inside) - spare))
        stop = min(len(pieces), first + len(inside) + spare)
        while first < inside.start and is_inside_word(text, pieces[first][0]):
            first += 1
        while stop > inside.stop and is_inside_word(text, pieces[stop - 1][1]):
            stop -= 1
        start, end = (min(pieces[first][0], span[0]), max(pieces[stop - 1][1], span[1])) if first < stop else span
        # A stretch can split into more pieces on its own than it did inside the text.
        excess = count_pieces(text[start:end]) - budget
        if excess <= 0:
            return start, end
        spare -= excess
    return None


def tile(
    text: str, pieces: Sequence[CharSpan], budget: int, count_pieces: Callable[[str], int]
) -> list[tuple[CharSpan, CharSpan]]:
    """Cover `text` with overlapping windows, as (window, core). Each character is in exactly one core."""
    stride = max(budget // 2, 1)
    bounds = sorted({0, len(text), *(start for start, _ in pieces[stride::stride])})
    tiles = []
    for core in pairwise(bounds):
        inside = touched(pieces, core)
        if inside:
            centre = (pieces[inside.start][0], pieces[inside.stop - 1][1])
            tiles.append((window_around(text, pieces, centre, budget, count_pieces) or centre, core))
    return tiles
