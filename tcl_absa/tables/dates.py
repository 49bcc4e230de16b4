"""Dates in the spellings that spreadsheets use, and periods that fit their span."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime, timedelta

from dateutil.parser import parse

_YEAR_FIRST = re.compile(r"\d{4}")
# A day, a month and a year. Left alone, the parser takes "5", "May" and "5.2.10" for dates too.
_DATE_SHAPE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    r"|(?=.*[a-z]{3})(?=\D*\d+\D+\d\d)[\w ,./-]{6,30}",
    re.IGNORECASE,
)
_MONTH_SHAPE = re.compile(r"\d{4}[-/]\d\d?|\d\d?[-/.]\d{4}|[a-z]{3,9}\.?[ ,-]+\d{4}|(?:19|20)\d{6}", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_TIME = re.compile(r"(?<=[\d\u65e5])(?:[ T,]+| at )\d\d?(?::\d\d| ?[AaPp][Mm]\b).*")
_SHORT_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d)")
# What a column that is known to hold dates may have too, each with a spelling that the parser takes.
_RESPELLINGS = (
    (r"(?i)^([a-z]{3})-(\d\d)$", r"\1 20\2"),
    (r"^(\d\d?)\.(\d\d?)\.(\d\d)$", r"\1/\2/\3"),
    (r"^(\d{4}) ?[\u5e74\ub144] ?(\d\d?) ?[\u6708\uc6d4] ?(\d\d?) ?[\u65e5\uc77c]$", r"\1-\2-\3"),
    (r"(?i)^(?:reviewed|posted|written)\b.* on ", ""),
)
_DATE_SHARE = 0.6  # of a column's distinct values
_EXCEL_EPOCH = date(1899, 12, 30)
_MOST_PERIODS = 40
# Up to this many days.
_PERIODS: dict[str, tuple[float, Callable[[date], str]]] = {
    "day": (21, date.isoformat),
    "week": (120, lambda day: (day - timedelta(day.weekday())).isoformat()),
    "month": (3 * 366, lambda day: f"{day.year}-{day.month:02}"),
    "quarter": (8 * 366, lambda day: f"{day.year} Q{(day.month + 2) // 3}"),
    "year": (float("inf"), lambda day: str(day.year)),
}


def without_time(text: str) -> str:
    return _TIME.sub("", text)


def _from_number(number: float) -> date | None:
    """A year, Excel's count of days, or Unix time in seconds or milliseconds."""
    if 1900 <= number <= 2100:
        return date(int(number), 1, 1)
    if 20_000 <= number <= 80_000:
        return _EXCEL_EPOCH + timedelta(int(number))
    seconds = number / 1000 if number > 1e11 else number
    return datetime.fromtimestamp(seconds, UTC).date() if 1e8 <= seconds <= 5e9 else None


def _read_date(text: str, *, day_first: bool, expected: bool) -> date | None:
    """None unless the text is a date in that order. The parser swaps day and month when only that gives a date."""
    for pattern, spelling in _RESPELLINGS if expected else ():
        text = re.sub(pattern, spelling, text)
    has_day = _DATE_SHAPE.fullmatch(text)
    if not has_day and not (expected and _MONTH_SHAPE.fullmatch(text)):
        return _from_number(float(text.replace(",", "."))) if expected and _NUMBER.fullmatch(text) else None
    try:
        found = parse(text, dayfirst=day_first and not _YEAR_FIRST.match(text), ignoretz=True, default=datetime.min)
    except (ValueError, OverflowError):
        return None
    first = has_day and re.match(r"(\d\d?)[-/.]\d", text)
    is_swapped = first and int(first[1]) != (found.day if day_first else found.month)
    return None if is_swapped or found.year < 1000 else found.date()


def read_dates(column: str, texts: Collection[str], order: str | None, *, expected: bool) -> dict[str, date]:
    """The date of each text that is one, without its time; nothing if few are. One order holds for the whole column.

    Args:
        order: "day-first" or "month-first", for dates that can be read both ways.
        expected: The column is known to hold dates, so a month or a bare number is one too.
    """
    texts = set(map(without_time, texts)) - {""}
    readings = {
        name: {t: day for t in texts if (day := _read_date(t, day_first=name == "day-first", expected=expected))}
        for name in ("day-first", "month-first")
    }
    either = {text for reading in readings.values() for text in reading}
    if not either or len(either) < _DATE_SHARE * len(texts):
        return {}
    fitting = [own for name, own in readings.items() if len(own) == len(either) and order in (None, name)]
    if not fitting:
        odd = min(either - readings[order or "day-first"].keys())
        raise ValueError(
            f"The dates in {column!r} are not all {order or 'in one order of day and month'}: see {odd!r}."
        )
    if fitting[0] != fitting[-1]:
        odd = min(text for text in either if fitting[0][text] != fitting[-1][text])
        raise ValueError(
            f"The dates in {column!r}, such as {odd!r}, can be read in two ways. Pass --date-order day-first or "
            "--date-order month-first."
        )
    if order is None and _may_start_with_year(fitting[0]):
        raise ValueError(
            f"The dates in {column!r}, such as {min(either)!r}, may start with the year. Write it with four digits."
        )
    return fitting[0]


def _may_start_with_year(days: dict[str, date]) -> bool:
    """Whether dates such as 26-05-01 would then lie far closer together."""
    matches = [match for text in days if (match := _SHORT_DATE.fullmatch(text))]
    if len(matches) < max(len(days), 3) or any(int(match[3]) > 12 or int(match[4]) > 31 for match in matches):
        return False
    firsts, lasts = ({match[part] for match in matches} for part in (1, 4))
    return len(lasts) >= 3 * len(firsts)


def periods_for(days: Collection[date]) -> tuple[str, Callable[[date], str], list[str]]:
    """The unit, what names a day's period, and the last periods in order. A few stray dates don't stretch the span."""
    ordered = sorted(days)
    strays = max(len(ordered) // 50, len(ordered) >= 10)
    first, last = ordered[strays], ordered[-1 - strays]
    span = (last - first).days
    usable = list(_PERIODS)
    if all(day.day == 1 for day in ordered):  # they name months or years
        usable = usable[usable.index("year" if all(day.month == 1 for day in ordered) else "month") :]
    unit = next(name for name in usable if span <= _PERIODS[name][0])
    period = _PERIODS[unit][1]
    between = (first + timedelta(step) for step in range(span))
    return unit, period, sorted({*map(period, ordered), *map(period, between)})[-_MOST_PERIODS:]
