"""A column of ratings, and the scale that they are on."""

import re
from collections import Counter
from typing import NamedTuple

from .table import is_missing

_RATING = re.compile(
    r"(?:rated )?(\d{1,3}(?:[.,]\d+)?)\s*(?:(?:/|out of|of)\s*(\d{1,3}))?[\s-]*(?:stars?|[*★⭐%])?"
    r"(?:\s*[-\u2013:=(]\s*[^\W\d][^\d]*)?",
    re.IGNORECASE,
)
_STARS = re.compile("(?:[*\u2605\u2b50]\ufe0f?)+\u2606*")
_RECOMMENDING = re.compile(r"recommend|(?<![a-z])nps(?![a-z])|promoter", re.IGNORECASE)
_STRAYS = 0.05  # the share of ratings that may lie beyond their scale


class Ratings(NamedTuple):
    column: str
    values: dict[str, float]  # by a cell's text
    low: int
    top: int
    remarks: list[str]

    @property
    def unit(self) -> str:
        return "stars" if self.top == 5 or "star" in self.column.lower() else "points"

    @property
    def asks_for_recommending(self) -> bool:
        return self.top == 10 and bool(_RECOMMENDING.search(self.column))


def _top(column: str, counts: Counter[float]) -> int:
    """Ratings of 6 to 10 are no strays from a scale of 5, however few, unless there is only one."""
    total = counts.total()

    def above(top: int, limit: float = 1000) -> int:
        return sum(count for value, count in counts.items() if top < value <= limit)

    if above(10, 100) > max(_STRAYS * total, 1) or above(10, 100) == total:
        return 100
    is_ten = above(5, 10) > min(1, _STRAYS * total) or (_RECOMMENDING.search(column) and above(5, 10))
    return 10 if is_ten else 5


def read_ratings(column: str, counts: Counter[str]) -> Ratings:
    """Of "4", "4,5", "4/5", "4.0 out of 5 stars", "4 - Good" and "★★★★☆"."""
    counts = Counter({text: count for text, count in counts.items() if not is_missing(text)})
    matches = {text: match for text in counts if (match := _RATING.fullmatch(text))}
    values = {text: float(match[1].replace(",", ".")) for text, match in matches.items()}
    values |= {text: len(text.replace("\ufe0f", "").rstrip("\u2606")) for text in counts if _STARS.fullmatch(text)}
    if 2 * sum(map(counts.__getitem__, values)) <= counts.total():
        example = min(counts.keys() - values.keys(), default="")
        raise ValueError(f"The column {column!r} holds no ratings{f': see {example[:40]!r}' if example else ''}.")

    stated = {text: int(match[2]) for text, match in matches.items() if match[2] and int(match[2])}
    scales, bare = Counter[int](), Counter[float]()
    for text, value in values.items():
        if text in stated:
            scales[stated[text]] += counts[text]
        else:
            bare[value] += counts[text]
    top = scales.most_common(1)[0][0] if scales.total() > bare.total() else _top(column, bare)
    remarks = []
    if others := sorted(scales.keys() - {top}):
        remarks.append(f"Ratings out of {others[0]} in {column!r} were put on the scale of {top}.")
    values = {text: value * top / stated.get(text, top) for text, value in values.items()}
    values = {text: value for text, value in values.items() if value <= top}
    if unread := counts.keys() - values.keys():
        count = sum(map(counts.__getitem__, unread))
        remarks.append(f"{count:,} of the ratings in {column!r} can't be used: see {min(unread)[:40]!r}.")
    zeros = [text for text, value in values.items() if not value]
    if zeros and top == 5 and max(values.values()) > 1:
        remarks.append(f"A 0 in {column!r} is taken for no rating: {sum(map(counts.__getitem__, zeros)):,} have it.")
        values, zeros = {text: value for text, value in values.items() if value}, []
    if not values or max(values.values()) <= 1 < len(values):
        raise ValueError(f"The column {column!r} holds no ratings on a scale of 5, 10 or 100.")
    return Ratings(column, values, 0 if zeros or top == 100 or _RECOMMENDING.search(column) else 1, top, remarks)
