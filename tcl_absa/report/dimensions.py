"""What a review's other cells say of it: its date, its rating, and its product or shop."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any
from unicodedata import normalize

import numpy as np

from ..notices import Notice, listing, notice_of
from ..project.cells import load, stored_files
from ..project.exporting import joined_columns, spread
from ..project.identity import plain
from ..project.store import Project
from ..tables import Table
from ..tables.dates import read_dates, without_time
from ..tables.ratings import Ratings, read_ratings
from ..tables.roles import usual_column
from ..tables.table import SAMPLE_ROWS, SYNONYMS, column_key, is_missing
from .periods import periods_for

EMPTY, NOWHERE = "(empty)", -1
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_RATING_NAME = re.compile(r"rating|score|stars|recommend|nps")
_NO_GROUP = re.compile("|".join([*SYNONYMS["label"], "recommend", "verified", "id$"]))
_TOTAL = re.compile(r"(?:grand |sub)?total\b|sum(?:me)?\b|average\b|mean\b|gesamt", re.IGNORECASE)
_MOST_SINGLE_NUMBERS, _MOST_BANDS, _REVIEWS_FOR_A_GROUP, _LAST_ROWS = 12, 8, 10, 3


@dataclass(frozen=True)
class ReportChoice:
    """A column that is None is found, and one that is "" is not used."""

    by: Sequence[str] = ()
    date_column: str | None = None
    rating_column: str | None = None
    date_order: str | None = None
    where: Sequence[str] = ()  # each COLUMN=VALUE
    since: date | None = None

    def or_remembered(self, project: Project) -> "ReportChoice":
        names = (
            name for name in ("by", "date_column", "rating_column", "date_order") if getattr(self, name) in (None, ())
        )
        return replace(self, **{name: getattr(project.settings, name) for name in names})

    def remember(self, project: Project) -> None:
        project.remember(by=self.by, date_column=self.date_column, rating_column=self.rating_column)
        project.remember(date_order=self.date_order)


@dataclass
class Split:
    """A column's groups, or its periods in order."""

    name: str
    groups: list[str]
    places: np.ndarray  # each review's group, or NOWHERE
    unit: str = ""  # of a period
    is_ordered: bool = False


@dataclass
class Dimensions:
    ids: np.ndarray  # of the reviews that the report covers, ascending
    files: np.ndarray
    ratings: np.ndarray  # NaN where there is none
    days: list[date | None]
    scale: Ratings | None = None
    time: Split | None = None
    by: list[Split] = field(default_factory=list)
    remarks: list[Notice] = field(default_factory=list)

    def remark(self, words: str) -> None:
        self.remarks.append(Notice("remark", words=words))


def group_key(text: str) -> str:
    return normalize("NFKC", text).casefold()


def _reviews_table(project: Project) -> tuple[Table, list[tuple[int, int]], set[str]]:
    """Each review's first row under its id; each one's id and file; and the columns that hold texts or aspects."""
    files = stored_files(project)
    columns, places = joined_columns(files)
    query = """SELECT review_id, rows.file_id, cells, min(rows.id) FROM rows
        JOIN reviews ON reviews.id = review_id AND reviews.file_id = rows.file_id GROUP BY review_id"""

    def rows() -> Any:
        return ((at, spread(load(cells), places[file], len(columns))) for at, file, cells, _ in project.run(query))

    read = {column_key(name) for file in files for name in (*file.texts, file.aspect_column or "")}
    table = Table(files[0].name if len(files) == 1 else project.path.name, [each.name for each in columns], rows)
    return table, project.run("SELECT id, file_id FROM reviews ORDER BY id").fetchall(), read


def _totals(table: Table, files: np.ndarray, read: set[str]) -> list[int]:
    """Rows at the end of a file that have no prose, and are headed as totals or hold a sum or a mean of those above."""
    ends = np.flatnonzero(np.diff(files, append=-1))
    last = {at for end in ends.tolist() for at in range(max(end - _LAST_ROWS + 1, 2), end + 1)}
    texts = [at for at, name in enumerate(table.columns) if column_key(name) in read]
    rows = {at: list(map(plain, cells)) for at, (_, cells) in enumerate(table.rows()) if at in last}
    rows = {at: own for at, own in rows.items() if all(len(own[text].split()) <= 2 for text in texts)}
    found = [at for at, own in rows.items() if any(_TOTAL.match(cell) and len(cell.split()) <= 2 for cell in own)]
    if bare := {at: own for at, own in rows.items() if at not in found and not any(own[text] for text in texts)}:
        numbers = np.array([[_number(plain(cell)) for cell in cells] for _, cells in table.rows()])
        for at, own in bare.items():
            above = numbers[: min([at, *found])][files[: min([at, *found])] == files[at]]
            sums, counts = np.nansum(above, axis=0), np.maximum((~np.isnan(above)).sum(axis=0), 1)
            is_sum = (
                np.isclose(numbers[at], sums) & (counts > 2) & (numbers[at] > np.nan_to_num(above).max(0, initial=0))
            )
            is_mean = (np.abs(numbers[at] - sums / counts) < 0.051) & (numbers[at] % 0.5 > 0)
            found += [at] if (is_sum | is_mean).any() and 2 * sum(map(bool, own)) <= len(own) + 2 else []
    return found


def _number(text: str) -> float:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def _bands(name: str, texts: Sequence[str]) -> Split | None:
    """Numbers go in order: each alone if they are few, and else in round bands."""
    values = {text: _number(text) for text in set(texts) if not is_missing(text)}
    if not values or any(math.isnan(value) or re.match(r"0\d", text) for text, value in values.items()):
        return None
    low, high, are_whole = min(values.values()), max(values.values()), all(v.is_integer() for v in values.values())
    if len(values) <= _MOST_SINGLE_NUMBERS or re.search(
        r"id$|code|number|no\.?$|store|shop|branch|product", column_key(name)
    ):
        labels = {value: text for text, value in values.items()}
    else:
        steps = (factor * 10.0**power for power in range(-3, 15) for factor in (1, 2, 5))
        step = next((each for each in steps if (high - low) / each < _MOST_BANDS), high - low)
        starts = {value: math.floor(value / step) * step for value in values.values()}
        labels = {value: f"{start:g} to {start + step - are_whole:g}" for value, start in starts.items()}
    groups = list(dict.fromkeys(labels[value] for value in sorted(labels)))
    index = {text: groups.index(labels[value]) for text, value in values.items()}
    places = np.array([index.get(text, len(groups)) for text in texts])
    return Split(name, groups + [EMPTY] * int(places.max() == len(groups)), places, is_ordered=True)


def _by_value(name: str, texts: Sequence[str]) -> Split:
    """The largest first. Letter case and Unicode spelling make no group of their own: the commonest names each."""
    counts, sizes, spellings = Counter(texts), Counter[str](), dict[str, str]()
    for text, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        sizes[spellings.setdefault(group_key(text), text or EMPTY)] += count
    order = {group: place for place, (group, _) in enumerate(sizes.most_common())}
    index = {text: order[spellings[group_key(text)]] for text in counts}
    return Split(name, list(order), np.array([index[text] for text in texts]))


def _by_period(name: str, days: Sequence[date | None]) -> Split:
    unit, period, periods = periods_for(distinct := set(filter(None, days)))
    order = {each: place for place, each in enumerate(periods)}
    index: dict[date | None, int] = {day: order.get(period(day), NOWHERE) for day in distinct}
    return Split(name, periods, np.array([index.get(day, NOWHERE) for day in days]), unit, is_ordered=True)


def _days(name: str, texts: Sequence[str], order: str | None, *, expected: bool) -> list[date | None]:
    """Empty if the column holds no dates."""
    bare = {text: without_time(text) for text in set(texts) if not is_missing(text)}
    days = read_dates(name, set(bare.values()), order, expected=expected)
    return [days.get(bare.get(text, "")) for text in texts] if days else []


class _Guesses:
    """Columns that nobody named: by a usual name, or else by what they hold."""

    def __init__(self, table: Table, read: set[str]) -> None:
        self.names = ["" if column_key(name) in read else name for name in table.columns]
        sample = table.sample()
        self.filled = {
            at: [row[at] for row in sample if not is_missing(row[at])] for at, name in enumerate(self.names) if name
        }
        self.size = len(sample)

    def dates(self) -> list[int]:
        def holds_dates(at: int) -> bool:
            try:
                return bool(read_dates("", self.filled[at][:50], None, expected=False))
            except ValueError:  # the question is put when it is read
                return True

        others = sorted(filter(holds_dates, self.filled), key=lambda at: -len(self.filled[at]))
        usual = usual_column(self.names, "date")
        return list(dict.fromkeys([*([] if usual is None else [usual]), *others[:1]]))

    def ratings(self) -> list[int]:
        if (usual := usual_column(self.names, "rating")) is not None:
            return [usual]
        named = [
            at for at, own in self.filled.items() if _RATING_NAME.search(column_key(self.names[at])) and len({*own}) > 2
        ]
        return ([at for at in named if "overall" in self.names[at].lower()] or named * (len(named) == 1))[:1]

    def groups(self, taken: Sequence[int | None]) -> list[int]:
        def holds_groups(at: int) -> bool:
            own = self.filled[at]
            are_names = all(len(text) <= 60 and math.isnan(_number(text)) for text in own) and 2 * len(own) > self.size
            is_repeated = 1 < len({*own}) <= len(own) / _REVIEWS_FOR_A_GROUP or (
                self.size == SAMPLE_ROWS and len({*own}) == 1
            )
            return are_names and is_repeated and at not in taken and not _NO_GROUP.search(column_key(self.names[at]))

        usual = usual_column(self.names, "group")
        return list(filter(holds_groups, self.filled))[:1] if usual is None else [usual]


def _narrowed(table: Table, where: Sequence[str]) -> dict[int, set[str]]:
    """By column, the values of which a review must have one."""
    wanted: dict[int, set[str]] = {}
    for condition in where:
        name, is_pair, value = condition.partition("=")
        if not is_pair:
            raise ValueError(f"A condition has the form COLUMN=VALUE, and not {condition!r}.")
        wanted.setdefault(table.require("group", name.strip()), set()).add(group_key(plain(value.replace(EMPTY, ""))))
    return wanted


def find_dimensions(project: Project, choice: ReportChoice) -> Dimensions:
    """A column that was named must be usable. One that was only found is passed over with a remark."""
    table, reviews, read = _reviews_table(project)
    if not reviews:
        raise ValueError(f"{project.path} holds no reviews.")
    named = [choice.date_column, choice.rating_column, *choice.by]
    date_at, rating_at, *by = (table.require("group", name) if name else None for name in named)
    wanted, guesses = _narrowed(table, choice.where), _Guesses(table, read)
    dates = guesses.dates() if choice.date_column is None else [at for at in [date_at] if at is not None]
    ratings = guesses.ratings() if choice.rating_column is None else [at for at in [rating_at] if at is not None]
    groups = [at for at in by if at is not None] if by else guesses.groups([*dates, *ratings])
    columns: dict[int, list[str]] = {at: [] for at in (*dates, *ratings, *groups, *wanted)}
    for _, cells in table.rows() if columns else ():
        for at, own in columns.items():
            own.append(plain(cells[at]))

    ids, files = np.array(reviews).T
    kept = np.ones(len(ids), bool)
    kept[totals := _totals(table, files, read)] = False
    everywhere = {at: [text for text, keeps in zip(own, kept, strict=True) if keeps] for at, own in columns.items()}
    for at, values in wanted.items():
        if absent := values - set(map(group_key, columns[at])):
            commonest = listing((text for text, _ in Counter(columns[at]).most_common()), 10)
            raise ValueError(f"No review has {min(absent)!r} in {table.columns[at]!r}. It has {commonest}.")
        kept &= np.array([group_key(text) in values for text in columns[at]])
    if not kept.any():
        raise ValueError(f"No review has {' and '.join(choice.where)}.")
    found = Dimensions(ids[kept], files[kept], np.full(kept.sum(), math.nan), [None] * int(kept.sum()))
    if totals:
        found.remark(f"Rows of totals were left out: {len(totals)}.")

    def kept_of(values: Sequence[Any]) -> list[Any]:
        return [value for value, keeps in zip(values, kept, strict=True) if keeps]

    def read_time(at: int) -> None:
        name, is_expected = table.columns[at], bool(choice.date_column) or at == usual_column(table.columns, "date")
        if not any(
            days := kept_of(_days(name, columns[at], choice.date_order, expected=is_expected) or [None] * len(kept))
        ):
            raise ValueError(f"The column {name!r} holds no dates: see {listing(filter(None, columns[at][:1]))}.")
        found.days, found.time = days, _by_period(name, days)
        found.remarks += [] if is_expected else [Notice("note", words=f"The dates are taken from {name!r}.")]

    def read_scale(at: int) -> None:
        found.scale = scale = read_ratings(table.columns[at], Counter(everywhere[at]))
        found.ratings = np.array([scale.values.get(text, math.nan) for text in kept_of(columns[at])], dtype=float)
        found.remarks += [Notice("remark", words=words) for words in scale.remarks]

    for role, candidates, reader, name in (
        ("dates", dates, read_time, named[0]),
        ("ratings", ratings, read_scale, named[1]),
    ):
        problems = []
        for at in candidates:
            try:
                reader(at)
                break
            except ValueError as error:
                if name:
                    raise
                problems.append(notice_of(error))
        else:
            found.remarks += [Notice("unusable_column", cause=cause, role=role) for cause in problems[:1]]
    for at in dict.fromkeys(at for at in groups if not (found.time and found.time.name == table.columns[at])):
        _add_split(found, table.columns[at], kept_of(columns[at]), choice, is_named=bool(by))
    if choice.since and not any(day and day >= choice.since for day in found.days):
        raise ValueError(
            f"No review is dated {choice.since} or later."
            if found.time
            else "A comparison in time needs a column of dates."
        )
    if choice.since and not any(day and day < choice.since for day in found.days):
        raise ValueError(f"No review is dated before {choice.since}, so there is nothing to compare with.")
    return found


def _add_split(found: Dimensions, name: str, texts: list[str], choice: ReportChoice, *, is_named: bool) -> None:
    if is_named and any(days := _days(name, texts, choice.date_order, expected=False)):
        if found.time is None:
            found.days, found.time = days, _by_period(name, days)
        else:
            found.by.append(_by_period(name, days))
    elif len((split := _bands(name, texts) or _by_value(name, texts)).groups) > 1 or is_named:
        found.by.append(split)
