"""Text as people type it and as shops export it, turned into what the model reads. Offsets go both ways."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import product

from .spans import SHOP_MARKER, CharSpan, Edit, Markers, encodable

_EMOJI = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
_STARS, _EMPTY_STAR = "\u2605\u2b50\U0001f31f", "\u2606"
_EMOTICONS = {")": "smiling-face", "D": "grinning-face", "(": "frowning-face"}
_MOST_EMOJI, _MOST_STRETCHES = 3, 3
_LINE_TAGS = ("br", "p", "div", "li", "ul", "ol", "tr")
_PLAIN_CHARS = str.maketrans("\u2018\u2019\u02bc\u00b4\u201c\u201d\u00a0\u202f\u200b\t", "''''\"\"    ")
_UNUSUAL = re.compile(
    rf"""(?P<dropped>{SHOP_MARKER}\ ? | \ ?\b(?i:https?://|www\.)[^\s<>\[\]]*[^\s<>\[\].,;:!?)"']
        | [\u00ad\u200e\u200f\u202a-\u202e\u2060\ufeff]+)
    | (?P<tag></?(?P<name>[A-Za-z][A-Za-z1-6]{{0,9}})(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>)
    | (?P<entity>&(?:amp;)*\#?\w{{2,8}};)
    | (?P<emoji>[{_EMOJI}][{_EMOJI}\ufe0f\u200d]*)
    | (?P<emoticon>(?<!\w)[:;]-?[()D]{{1,9}}(?![^\s.,!]))
    | (?P<spaces>[\ \u00a0\u200b\t]{{2,}})""",
    re.VERBOSE,
)
# Searching for these is far quicker than trying each alternative above at each place.
_MAY_BE_UNUSUAL = re.compile(r"[^ -~\n]|[<&\[]|  |[:;][-()D/]|(?i:www\.)").search
_STRETCH = re.compile(r"([^\W\d_])\1{2,}")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_MAY_SHOUT = re.compile("[A-Z\u00c0-\u00de\u0391-\u03a9\u0410-\u042f]{2}").search
_LONGEST_ACRONYM = 3
_NO_TEXT = re.compile(r"\s*(?:\#?n/?a\.?\s*)?", re.IGNORECASE).fullmatch

CountPieces = Callable[[str], int]


def is_empty(text: str) -> bool:
    """Spreadsheets write NA or N/A in a cell that holds nothing."""
    return bool(_NO_TEXT(text.strip()))


class Cleaned(Markers):
    """`plain` has no markup, links or invisible characters. Emoji are named, and shouting and stretching undone.

    Args:
        count_pieces: The encoder's. Its vocabulary tells "good" from "god" in "goooood".
    """

    def __init__(self, text: str, count_pieces: CountPieces) -> None:
        text = encodable(text)
        super().__init__(text, [*_markup(text), *_stretches(text, count_pieces)])
        self.plain = _calmed(self.plain if self.plain.isascii() else self.plain.translate(_PLAIN_CHARS))
        self._text, self._count_pieces = text, count_pieces

    def mentions(self, *terms: str) -> list[CharSpan]:
        """The terms are cleaned as the text is. A word in an emoji's name is no mention of that word."""
        found = super().mentions(*(Cleaned(term, self._count_pieces).plain for term in terms))
        written = (self._text[slice(*self.as_given(span))] for span in found)
        return [span for span, own in zip(found, written, strict=True) if own in terms or any(map(str.isalnum, own))]


def _markup(text: str) -> Iterator[Edit]:
    for match in _UNUSUAL.finditer(text) if _MAY_BE_UNUSUAL(text) else ():
        start, end = match.span()
        if match["tag"]:
            yield start, end, "\n" if match["name"].lower() in _LINE_TAGS else ""
        elif match["entity"]:
            yield start, end, html.unescape(re.sub("&(?:amp;)+(?=.)", "&", match[0]))
        elif match["emoji"] or match["emoticon"]:
            name = _emoji_name(match[0]) if match["emoji"] else _EMOTICONS[match[0][-1]]
            before = "" if start == 0 or text[start - 1].isspace() else " "
            yield start, end, before + name + (" " if text[end : end + 1].isalnum() else "")
        else:
            yield start, end, " " if match["spaces"] else ""


def _emoji_name(run: str) -> str:
    """Most encoders have no piece for an emoji. Hyphens make one word of the names, which no span can cut."""
    if set(run) <= {*_STARS, _EMPTY_STAR, "\ufe0f"} and (stars := sum(map(run.count, _STARS))):
        return f"{stars}-star"
    pictures = [char for char in dict.fromkeys(run) if unicodedata.category(char) == "So"][:_MOST_EMOJI]
    return " ".join(map(unicodedata.name, pictures)).lower().replace(" ", "-") or "emoji"


def _stretches(text: str, count_pieces: CountPieces) -> Iterator[Edit]:
    """A stretched letter stands twice or once, whichever gives the word fewer pieces."""
    for word in _WORD.finditer(text) if _STRETCH.search(text) else ():
        runs = list(_STRETCH.finditer(word[0]))
        is_acronym = word[0].isupper() and len(word[0]) <= _LONGEST_ACRONYM
        if 0 < len(runs) <= _MOST_STRETCHES and not is_acronym and word[0].lower() != word[0].upper():
            parts = [[part] for part in _STRETCH.split(word[0])]
            parts[1::2] = [[2 * letter, letter] for (letter,) in parts[1::2]]
            yield *word.span(), min(map("".join, product(*parts)), key=lambda each: count_pieces(f" {each.lower()}"))


def _calmed(text: str) -> str:
    """Words in capitals get the case of an ordinary sentence, unless one is short and alone, as "USB" is."""
    if not _MAY_SHOUT(text):
        return text
    words, chars = list(_WORD.finditer(text)), list(text)
    is_loud = [False, *(word[0].isupper() and len(word[0]) > 1 for word in words), False]
    for before, word, after in zip(is_loud, words, is_loud[2:], strict=False):
        if word[0].isupper() and (before or after or len(word[0]) > _LONGEST_ACRONYM):
            start, end = word.span()
            opens = text[max(start - 4, 0) : start].rstrip(" ")[-1:] in ".!?\n" or word[0].partition("'")[0] == "I"
            chars[start + opens : end] = [char.lower()[0] for char in word[0][opens:]]
    return "".join(chars)
