"""Finding an aspect in a text. Spans are half-open character offsets."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache

CharSpan = tuple[int, int]

MAX_TEXT_CHARS = 100_000

_APOSTROPHES = "'\u2019\u2018\u02bc"
_QUOTES = '"\u201c\u201d'
# Thai, Japanese and Chinese put no spaces between words, so no boundary is asked for there.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_IS_WORD_CHAR = re.compile(rf"(?![{_UNSPACED}])[\w\u0300-\u036f]").match
_MARKED = re.compile(r"\[\[([^\[\]]*)\]\]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise ValueError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}.")


def encodable(text: str) -> str:
    """Replace halves of surrogate pairs, which JSON allows and tokenizers don't. Offsets don't move."""
    return _SURROGATE.sub("\ufffd", text)


def is_inside_word(text: str, position: int) -> bool:
    return 0 < position < len(text) and bool(_IS_WORD_CHAR(text, position - 1) and _IS_WORD_CHAR(text, position))


def _char_pattern(char: str) -> str:
    return next((f"[{kin}]" for kin in (_APOSTROPHES, _QUOTES) if char in kin), re.escape(char))


@lru_cache(maxsize=4096)
def _term_pattern(term: str) -> re.Pattern[str]:
    spellings = dict.fromkeys([term, unicodedata.normalize("NFC", term), unicodedata.normalize("NFD", term)])
    body = "|".join(r"\s+".join("".join(map(_char_pattern, word)) for word in form.split()) for form in spellings)
    return re.compile(body, re.IGNORECASE)


def find_mentions(text: str, term: str) -> list[CharSpan]:
    """Whole-word occurrences of `term`, whatever their letter case, spacing and style of apostrophe."""
    mentions, position = [], 0
    # Word edges are checked apart from the pattern: with them in it, each new term takes milliseconds to compile.
    while term.strip() and (match := _term_pattern(term).search(text, position)):
        if is_inside_word(text, match.start()) or is_inside_word(text, match.end()):
            position = match.start() + 1
        else:
            mentions.append(match.span())
            position = match.end()
    return mentions


def find_any_mentions(text: str, terms: Iterable[str]) -> list[CharSpan]:
    """Occurrences of any of `terms`, in order. Of two that overlap, the longer is kept."""
    kept: list[CharSpan] = []
    for start, end in sorted({span for term in terms for span in find_mentions(text, term)}):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
        elif end - start > kept[-1][1] - kept[-1][0]:
            kept[-1] = (start, end)
    return kept


def is_same_term(mention: str, term: str) -> bool:
    return bool(term.strip() and (mention == term or _term_pattern(term).fullmatch(mention.strip())))


class Markers:
    """Reads "The [[service]] is poor": `plain` is the text without the brackets, and `spans` are the marks in it."""

    def __init__(self, text: str) -> None:
        self.spans: list[CharSpan] = []
        self.plain = _MARKED.sub(self._unwrap, text)

    def _unwrap(self, match: re.Match[str]) -> str:
        if not match[1].strip():
            return match[0]
        start = match.start() - 4 * len(self.spans)
        self.spans.append((start, start + len(match[1])))
        return match[1]

    def as_given(self, span: CharSpan) -> CharSpan:
        """A span of `plain`, counted in the text with its brackets."""
        brackets = [position for marked in self.spans for position in marked]
        return span[0] + 2 * bisect_right(brackets, span[0]), span[1] + 2 * bisect_left(brackets, span[1])

    def in_plain(self, span: CharSpan) -> CharSpan:
        """The reverse of `as_given`."""
        brackets = [position + 2 * n for n, position in enumerate(end for marked in self.spans for end in marked)]
        start, end = (at - sum(min(max(at - bracket, 0), 2) for bracket in brackets) for at in span)
        return start, end

    @property
    def aspects(self) -> list[CharSpan]:
        """The marks that hold a letter. A footnote such as [[1]] names no aspect."""
        return [span for span in self.spans if any(map(str.isalpha, self.plain[slice(*span)]))]

    def mentions(self, *terms: str) -> list[CharSpan]:
        """The marked mentions of `terms` in `plain` or, if none is marked, all of them."""
        marked = [span for span in self.spans if any(is_same_term(self.plain[slice(*span)], term) for term in terms)]
        return marked or find_any_mentions(self.plain, terms)


def touched(offsets: Sequence[CharSpan], span: CharSpan) -> range:
    """Which of these ordered words or pieces share a character with `span`."""
    first = bisect_right(offsets, span[0], key=lambda offset: offset[1])
    return range(first, max(first, bisect_left(offsets, span[1], key=lambda offset: offset[0])))
