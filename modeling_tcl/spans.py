"""Finding an aspect in a text. Spans are half-open character offsets."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache

CharSpan = tuple[int, int]
Edit = tuple[int, int, str]  # a span, and what replaces it

DEFAULT_LABELS = ("negative", "neutral", "positive")
MAX_TEXT_CHARS = 100_000
OPINION_SEPARATOR = "; "  # between a mention's opinions, in a cell

_APOSTROPHES = "'\u2019\u2018\u02bc"
_QUOTES = '"\u201c\u201d'
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean none before its particles. So
# no boundary is asked for there.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uff66-\uff9f"
# Accents and vowel signs that are characters of their own, in Latin, Hebrew, Arabic and Indic script.
MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0981-\u0dff\u200c"
_IS_WORD_CHAR = re.compile(rf"(?![{UNSPACED}])[\w{MARKS}]").match
_PARTNERS = dict(zip('()[]""\u201c\u201d', ')(][""\u201d\u201c', strict=True))
_IS_SUFFIX = re.compile(r"(?:\w[+#]+|\b\d+[\"\u201d%°])$").search
SHOP_MARKER = r"\[\[[A-Z_]{3,20}:[^\s\[\]][^\[\]]*\]\]"  # Amazon's [[VIDEOID:...]] and [[ASIN:...]]
_MARKED = re.compile(rf"(?!{SHOP_MARKER})\[\[([^\[\]]*)\]\]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _is_letter(text: str, at: int) -> bool:
    return unicodedata.category(text[at])[0] in "LNM" and text[at] != "\ufe0f"  # that one belongs to an emoji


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


@lru_cache(maxsize=65_536)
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


def nth_mention(text: str, term: str, ordinal: int) -> CharSpan | None:
    """SetFit's `ordinal` counts substrings. Where that gives no whole word, it is taken to count mentions."""
    mentions = find_mentions(text, term)
    substrings = [match.span() for match in re.finditer(re.escape(term), text)][ordinal : ordinal + 1]
    return next(iter([span for span in substrings if span in mentions] or mentions[ordinal:]), None)


def without_stray_marks(text: str, span: CharSpan) -> CharSpan:
    """A found span, less the punctuation at its ends. That of `C++`, `4.5"`, `$5` and `fish (cod)` is part of it."""
    start, end = span

    def is_paired(at: int) -> bool:
        inner = text[start + 1 : end - 1]  # a pair around the whole is stray
        return text[at] in _PARTNERS and _PARTNERS[text[at]] in inner

    while start < end and not (_is_letter(text, start) or text[start] in "$£€#@" or is_paired(start)):
        start += 1
    while start < end and not (_is_letter(text, end - 1) or _IS_SUFFIX(text[start:end]) or is_paired(end - 1)):
        end -= 1
    return span if (start, end) == span else without_stray_marks(text, (start, end))  # a mark may have lost its partner


def is_same_term(mention: str, term: str) -> bool:
    return bool(term.strip() and (mention == term or _term_pattern(term).fullmatch(mention.strip())))


class Edited:
    """A text after some edits, as `plain`, and the way between the offsets of the two.

    Of two edits that overlap, the one that starts first is made.
    """

    def __init__(self, text: str, edits: Iterable[Edit]) -> None:
        self._old: list[CharSpan] = []
        self._new: list[CharSpan] = []
        parts, position, shift = [], 0, 0
        for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= position and replacement != text[start:end]:
                parts += [text[position:start], replacement]
                self._old.append((start, end))
                self._new.append((start + shift, start + shift + len(replacement)))
                position, shift = end, self._new[-1][1] - end
        self.plain = "".join([*parts, text[position:]])

    def as_given(self, span: CharSpan) -> CharSpan:
        """A span of `plain`, counted in the text as it was given."""
        return _moved(span, self._new, self._old)

    def in_plain(self, span: CharSpan) -> CharSpan:
        """The reverse of `as_given`. A span of which nothing is left comes back empty."""
        return _moved(span, self._old, self._new)


def _moved(span: CharSpan, here: Sequence[CharSpan], there: Sequence[CharSpan]) -> CharSpan:
    """An end inside an edit takes in all of it. What was deleted at either end stays outside."""
    start, end = span
    if (at := bisect_right(here, start, key=lambda edit: edit[0]) - 1) >= 0:
        start = there[at][0] if start < here[at][1] else there[at][1] + start - here[at][1]
    if (at := bisect_left(here, end, key=lambda edit: edit[0]) - 1) >= 0:
        end = there[at][1] + max(end - here[at][1], 0)
    return start, max(start, end)


class Markers(Edited):
    """Reads "The [[service]] is poor": `plain` is the text without the brackets, and `spans` are the marks in it."""

    def __init__(self, text: str, edits: Iterable[Edit] = ()) -> None:
        marks = [match.span(1) for match in _MARKED.finditer(text) if match[1].strip()] if "[[" in text else []
        brackets = [edit for start, end in marks for edit in ((start - 2, start, ""), (end, end + 2, ""))]
        super().__init__(text, [*brackets, *edits])
        self.spans = list(map(self.in_plain, marks))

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
