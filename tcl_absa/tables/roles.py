"""Which columns hold the writer's prose, and which the review's id."""

import re
from collections import Counter
from collections.abc import Sequence

from modeling_tcl.spans import UNSPACED

from ..notices import Notice, listing
from .table import SYNONYMS, Table, column_key, is_missing

USUAL_NAMES = {
    "id": ("review_id", "response_id", "comment_id", "feedback_id", "ticket_id", "tweet_id", "id", "uuid"),
    "date": (
        "date", "review_date", "created_at", "created", "published", "posted", "timestamp", "time", "day", "month",
    ),
    "rating": ("rating", "stars", "star_rating", "overall_rating", "overall", "score", "nps"),
    "group": ("product", "product_name", "shop", "store", "branch", "brand"),
}  # fmt: skip
_TEXT_KEYS = set(map(column_key, SYNONYMS["text"]))
_KNOWN_KEYS = _TEXT_KEYS | {column_key(name) for names in USUAL_NAMES.values() for name in names}
_PART_OF_A_REVIEW = re.compile(r"^(?:review)?(?:pros?|cons?|likes?|dislikes?|positives?|negatives?)(?:review)?$")
_TITLE = re.compile(r"^(?:review)?(?:title|summary|headline|subject)$")
_NOT_THE_WRITERS = re.compile(r"repl(?:y|ies)|owner|developer|seller|agent|(?:company|shop|manage\w*)resp|^product")
_WORD, _UNSPACED = re.compile(r"[^\W\d_][\w'\u2019-]*"), re.compile(f"[{UNSPACED}]")
_NO_WORDS = ("true", "false", "yes", "no", "y", "n")
_PROSE_SHARE, _VARIED, _FORM_LETTERS, _ENOUGH = 0.4, 0.3, 0.5, 10


def usual_column(columns: Sequence[str], role: str) -> int | None:
    keys = list(map(column_key, columns))
    return next((keys.index(key) for key in map(column_key, USUAL_NAMES[role]) if key in keys), None)


def heading_of(column: str) -> str:
    """A name such as "review" says nothing of how to read its texts."""
    return "" if column_key(column) in _TEXT_KEYS else column


def _is_prose(text: str) -> bool:
    """Names, places and products have few words, which start with capitals. Links and JSON have marks."""
    is_numeric = text[0].isdigit() and sum(map(str.isdigit, text)) > len(text) / 4
    if is_numeric or text.startswith(("{", '["', "['", "http")):
        return False
    words = [word for word in text[:400].split() if _WORD.match(word)]
    if len(_UNSPACED.findall(text[:400])) > 5 or (len(words) > 5 and text.isupper()):
        return True
    return len(words) > 1 and sum(not word[0].isupper() for word in words[1:]) >= 0.4 * len(words[1:])


def _holds_prose(name: str, texts: list[str]) -> bool:
    key, variety = column_key(name), len(set(texts)) / len(texts)
    prose = sum(map(_is_prose, texts)) / len(texts)
    if _TITLE.match(key):  # a product's title repeats, and is all in title case
        return variety >= _VARIED and prose >= _PROSE_SHARE / 4
    are_sentences = 2 * sum(text.endswith((".", "!")) for text in texts) >= len(texts)
    return prose >= _PROSE_SHARE and (variety >= _VARIED or are_sentences)


def _are_replies(name: str, texts: list[str]) -> bool:
    """A shop's replies mostly open in the same way."""
    openings = Counter(" ".join(_WORD.findall(text[:30].lower())[:1]) for text in texts)
    addressed = sum(bool(re.search(r"\byour?\b", text, re.IGNORECASE)) for text in texts)
    are_alike = len(texts) >= _ENOUGH and min(openings.most_common(1)[0][1], addressed) > _FORM_LETTERS * len(texts)
    return are_alike or bool(_NOT_THE_WRITERS.search(column_key(name)))


def text_columns(table: Table, sample: list[list[str]]) -> list[int]:
    """Those with a usual name and words in them, and any others whose cells read like prose."""
    names, keys = table.columns, list(map(column_key, table.columns))
    filled = {at: [row[at] for row in sample if not is_missing(row[at])] for at, name in enumerate(names) if name}
    worded = [at for at, own in filled.items() if any(_WORD.search(t) and t.lower() not in _NO_WORDS for t in own)]
    named = [at for at in worded if keys[at] in _TEXT_KEYS or _PART_OF_A_REVIEW.match(keys[at])]
    chosen = [at for at in worded if at in named or _holds_prose(names[at], filled[at])]
    if any(keys[at].startswith("review") and at in named for at in chosen):  # beside a review, others comment on it
        chosen = [at for at in chosen if not keys[at].startswith(("comment", "response"))]
    chosen = [at for at in chosen if at in named or not _are_replies(names[at], filled[at])] or chosen
    if len(chosen) > 1:  # a usual name may stand over categories, and a column may repeat another
        chosen = [at for at in chosen if _PART_OF_A_REVIEW.match(keys[at]) or not _are_kinds(filled[at])] or chosen
        chosen = [at for at in chosen if not any(_repeats(sample, at, other) for other in chosen if other != at)]
    chosen = chosen or [at for at in filled if keys[at] in _TEXT_KEYS and not filled[at]]  # its texts may come later
    if not chosen and not worded:
        raise ValueError(Notice("no_text_column", file=table.name, columns=listing(names)))
    if not chosen or not _is_header(names, chosen, sample):
        raise ValueError(Notice("perhaps_no_header", file=table.name, row=listing(names)))
    return chosen


def _are_kinds(texts: list[str]) -> bool:
    return all(len(text.split()) == 1 and text.isascii() for text in texts) and len(set(texts)) < _VARIED * len(texts)


def _repeats(sample: list[list[str]], at: int, other: int) -> bool:
    """Whether its cells are mostly a part of the other's, or the same but for letter case and punctuation."""
    pairs = [[" ".join(_WORD.findall(row[each].lower())) for each in (at, other)] for row in sample[:100] if row[at]]
    inside = sum(own in whole and (own != whole or other < at) for own, whole in pairs)
    return inside > 0.8 * len(pairs) > 0


def _is_header(names: Sequence[str], chosen: Sequence[int], sample: list[list[str]]) -> bool:
    keys = list(map(column_key, names))
    if any(_PART_OF_A_REVIEW.match(key) or key in _KNOWN_KEYS for key in keys):
        return True
    is_like_a_row = any(
        name and (not _WORD.search(name) or any(row[at] == name for row in sample)) for at, name in enumerate(names)
    )
    are_names = all((len(names[at].split()) == 1 and len(names) > 1) or names[at].endswith(("?", ":")) for at in chosen)
    return are_names and not is_like_a_row and not any(names[at].endswith((".", "!")) for at in chosen)


def id_column(columns: Sequence[str], sample: list[list[str]], texts: Sequence[int]) -> int | None:
    """One with a usual name whose values each go with one review. An `id` may also be a product's."""
    if (at := usual_column(columns, "id")) is None or at in texts:
        return None
    reviews = {(row[at], *(row[each] for each in texts)) for row in sample if row[at]}
    return at if reviews and len({review[0] for review in reviews}) >= 0.9 * len(reviews) else None
