"""What the input says of a review beside its text: its rating, its period, and its product or shop."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..console import say
from ..tables.dates import periods_for, read_dates, without_time
from ..tables.table import Table, cell_text, column_key

EMPTY, NOWHERE = "(empty)", -1
_MOST_GROUPS = 40
_SCALES, _ON_SCALE = (5, 10, 100), 0.95  # the usual scales, and the share of the ratings that settles which
_USUAL_NAMES = {
    "date": (
        "date",
        "review_date",
        "created_at",
        "created",
        "published",
        "posted",
        "timestamp",
        "time",
        "day",
        "month",
    ),
    "rating": ("rating", "stars", "star_rating", "overall_rating", "overall", "score"),
    "group": ("product", "product_name", "shop", "store", "branch", "brand"),
}
_RATING = re.compile(
    r"(?:rated )?(\d{1,3}(?:[.,]\d+)?)\s*(?:(?:/|out of|of)\s*(\d{1,3}))?[\s-]*(?:stars?|[*★⭐])?"
    r"(?:\s*[-\u2013:=(]\s*[^\W\d][^\d]*)?",
    re.IGNORECASE,
)
_STARS = re.compile("(?:[*\u2605\u2b50]\ufe0f?)+\u2606*")


@dataclass(frozen=True)
class ColumnChoice:
    """A column that is not named is taken by its usual name. The name "" means none."""

    by: Sequence[str] = ()
    date_column: str | None = None
    rating_column: str | None = None
    date_order: str | None = None


@dataclass
class Split:
    """A column's groups, or its periods in order."""

    name: str
    column: int
    groups: list[str]
    places: dict[str, int]  # each cell's text, with its group
    unit: str = ""  # of a period
    left_out: int = 0  # groups beyond those shown

    def place(self, cells: Sequence[Any]) -> int:
        text = _text(cells[self.column])
        return self.places.get(without_time(text) if self.unit else text, NOWHERE)


@dataclass
class Dimensions:
    time: Split | None = None
    by: list[Split] = field(default_factory=list)
    rating_name: str = ""
    rating_column: int = 0
    ratings: dict[str, float] = field(default_factory=dict)  # by a cell's text
    remarks: list[str] = field(default_factory=list)

    def rating(self, cells: Sequence[Any]) -> float:
        return self.ratings.get(_text(cells[self.rating_column]), math.nan) if self.ratings else math.nan


def _text(cell: Any) -> str:
    return " ".join(cell_text(cell).split())


def usual_column(table: Table, role: str) -> int | None:
    keys = list(map(column_key, table.columns))
    return next((keys.index(key) for key in map(column_key, _USUAL_NAMES[role]) if key in keys), None)


def _column(table: Table, role: str, name: str | None) -> int | None:
    return usual_column(table, role) if name is None else table.require(role, name) if name else None


def read_ratings(column: str, counts: Counter[str]) -> dict[str, float]:
    """Of "4", "4,5", "4/5", "4.0 out of 5 stars", "4 - Good" and "★★★★☆". Strays from the column's scale are none."""
    matches = {text: match for text in counts if (match := _RATING.fullmatch(text))}
    if len(scales := sorted({int(match[2]) for match in matches.values() if match[2]})) > 1:
        raise ValueError(f"The ratings in {column!r} are on several scales: out of {scales[0]} and of {scales[1]}.")
    ratings = {text: float(match[1].replace(",", ".")) for text, match in matches.items()}
    ratings |= {
        text: float(len(text.replace("\ufe0f", "").rstrip("\u2606"))) for text in counts if _STARS.fullmatch(text)
    }
    total = sum(counts[text] for text in ratings)
    if 2 * total <= counts.total() - counts[""]:
        raise ValueError(f"The column {column!r} holds no ratings{_example(counts.keys() - ratings.keys())}.")
    stating = {text for text, match in matches.items() if match[2]}
    if 2 * sum(counts[text] for text in stating) > total:
        top: float = scales[0]
    else:
        within = {scale: sum(counts[text] for text, own in ratings.items() if own <= scale) for scale in _SCALES}
        top = next((scale for scale in _SCALES if within[scale] >= _ON_SCALE * total), math.inf)
    return {text: own for text, own in ratings.items() if own <= top and (text not in stating or scales[0] == top)}


def _example(texts: Iterable[str]) -> str:
    return next((f": see {text[:40]!r}" for text in sorted(texts) if text), "")


def _by_period(name: str, at: int, counts: Counter[str], order: str | None, *, expected: bool) -> Split | None:
    if not (days := read_dates(name, counts, order, expected=expected)):
        return None
    unit, period, periods = periods_for(days.values())
    index = {each: place for place, each in enumerate(periods)}
    return Split(name, at, periods, {text: index.get(period(day), NOWHERE) for text, day in days.items()}, unit)


def _by_value(name: str, at: int, counts: Counter[str]) -> Split:
    """Letter case makes no group of its own. The commonest spelling names each."""
    sizes: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for text, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        sizes[spellings.setdefault(text.casefold(), text or EMPTY)] += count
    index = {group: place for place, (group, _) in enumerate(sizes.most_common(_MOST_GROUPS))}
    places = {text: index.get(spellings[text.casefold()], NOWHERE) for text in counts}
    return Split(name, at, list(index), places, left_out=len(sizes) - len(index))


def find_dimensions(table: Table, rows: Iterable[Sequence[Any]], choice: ColumnChoice) -> Dimensions:
    """A column that was named must be usable. One that was taken for its usual name is passed over with a warning."""
    named = {"date": choice.date_column, "rating": choice.rating_column}
    date, rating = (_column(table, role, name) for role, name in named.items())
    by = [_column(table, "group", name) for name in choice.by] or [usual_column(table, "group")]
    counts = {at: Counter[str]() for at in (date, rating, *by) if at is not None}
    for cells in rows if counts else ():
        for at, own in counts.items():
            own[without_time(_text(cells[at])) if at == date else _text(cells[at])] += 1

    found = Dimensions()
    for role, column in (("date", date), ("rating", rating)):
        if column is None:
            continue
        name, texts = table.columns[column], counts[column]
        try:
            if role == "rating":
                found.ratings = read_ratings(name, texts)
                found.rating_name, found.rating_column = name, column
                if unread := texts.keys() - found.ratings.keys() - {""}:
                    count = sum(texts[text] for text in unread)
                    found.remarks.append(f"{count:,} of the ratings in {name!r} can't be used{_example(unread)}.")
            elif not (time := _by_period(name, column, texts, choice.date_order, expected=True)):
                raise ValueError(f"The column {name!r} holds no dates{_example(texts)}.")
            else:
                found.time = time
        except ValueError as error:
            if named[role]:
                raise
            found.remarks.append(f"{error} The report does without {role}s.")
    for at in dict.fromkeys(at for at in by if at is not None and not (found.time and at == date)):
        name = table.columns[at]
        split = _by_period(name, at, counts[at], choice.date_order, expected=False) or _by_value(name, at, counts[at])
        if split.unit and found.time is None:
            found.time = split
        else:
            found.by.append(split)
        if split.left_out:
            found.remarks.append(f"The report shows {len(split.groups)} groups of {name} and omits {split.left_out:,}.")
    say(*(f"Warning: {remark}" for remark in found.remarks))
    return found
