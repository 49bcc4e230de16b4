"""Ordinary text from a corpus that comes cut into tokens, since users write "doesn't", not "does n't"."""

import re
from collections.abc import Sequence

from modeling_tcl.spans import CharSpan

from .three_line import restore_brackets

_QUOTES = {"``": '"', "''": '"'}
_CLITIC = "(?:s|t|m|d|re|ve|ll)"
# DMASTE cuts before a symbol and not after it: "well -made", "and /or".
_JOINS_LEFT = re.compile(rf"[.,!?;:)\]%\u201d].*|n't|'{_CLITIC}|[-/_&=+]\w.*", re.IGNORECASE).fullmatch
_JOINS_RIGHT = re.compile(r"[(\[$#\u201c]").fullmatch
_IS_CLITIC = re.compile(_CLITIC, re.IGNORECASE).fullmatch


def untokenize(tokens: Sequence[str]) -> tuple[str, list[CharSpan]]:
    """The text, and each token's place in it. Only spaces, quotation marks and the names of brackets change."""
    words = [restore_brackets(_QUOTES.get(token, token)) for token in tokens]
    parts: list[str] = []
    offsets: list[CharSpan] = []
    is_glued, is_quoted = True, False
    for word, previous, following in zip(words, ["", *words], [*words[1:], ""], strict=False):
        is_apostrophe = word == "'" and bool(_IS_CLITIC(following))
        is_decimal = word == "." and previous.isdecimal() and following.isdecimal()
        is_inches = word == '"' and not is_quoted and previous.isdecimal()
        closes = word == '"' and (is_quoted or is_inches)
        is_split_negation = word.lower() == "n" and following == "'"  # "did n ' t"
        space = "" if is_glued or is_apostrophe or closes or is_split_negation or _JOINS_LEFT(word) else " "
        start = (offsets[-1][1] if offsets else 0) + len(space)
        parts.append(space + word)
        offsets.append((start, start + len(word)))
        is_quoted ^= word.count('"') % 2 == 1 and not is_inches
        is_glued = is_apostrophe or is_decimal or (word == '"' and not closes) or bool(_JOINS_RIGHT(word))
    return "".join(parts), offsets
