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
_WORD_CHAR = rf"(?:(?![{_UNSPACED}])[\w\u0300-\u036f])"
_IS_WORD_CHAR = re.compile(_WORD_CHAR).match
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
    before = f"(?<!{_WORD_CHAR})" if _IS_WORD_CHAR(term[0]) else ""
    after = f"(?!{_WORD_CHAR})" if _IS_WORD_CHAR(term[-1]) else ""
    return re.compile(f"{before}(?:{body}){after}", re.IGNORECASE)


def find_mentions(text: str, term: str) -> list[CharSpan]:
    """Whole-word occurrences of `term`, whatever their letter case, spacing and style of apostrophe."""
    term = term.strip()
    return [match.span() for match in _term_pattern(term).finditer(text)] if term else []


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
    term = term.strip()
    return bool(term and _term_pattern(term).fullmatch(mention.strip()))


def strip_markers(text: str) -> tuple[str, list[CharSpan]]:
    """Turn "The [[service]] is poor" into the plain text and the marked spans in it."""
    spans: list[CharSpan] = []

    def unwrap(match: re.Match[str]) -> str:
        if not match[1].strip():
            return match[0]
        start = match.start() - 4 * len(spans)
        spans.append((start, start + len(match[1])))
        return match[1]

    return _MARKED.sub(unwrap, text), spans


def locate(text: str, term: str) -> tuple[str, list[CharSpan]]:
    """The mentions of `term`: the marked ones, in the text without its markers, or else all of them."""
    plain, marked = strip_markers(text)
    chosen = [(start, end) for start, end in marked if is_same_term(plain[start:end], term)]
    return plain, chosen or find_mentions(plain, term)


def touched(offsets: Sequence[CharSpan], span: CharSpan) -> range:
    """Which of these ordered words or pieces share a character with `span`."""
    first = bisect_right(offsets, span[0], key=lambda offset: offset[1])
    return range(first, max(first, bisect_left(offsets, span[1], key=lambda offset: offset[0])))
