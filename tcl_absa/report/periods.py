"""Periods that fit the span of a file's dates."""

from collections.abc import Callable, Collection
from datetime import date, timedelta

_MOST_PERIODS = 40
# Up to this many days.
_PERIODS: dict[str, tuple[float, Callable[[date], str]]] = {
    "day": (21, date.isoformat),
    "week": (49, lambda day: (day - timedelta(day.weekday())).isoformat()),
    "month": (3 * 366, lambda day: f"{day.year}-{day.month:02}"),
    "quarter": (8 * 366, lambda day: f"{day.year} Q{(day.month + 2) // 3}"),
    "year": (float("inf"), lambda day: str(day.year)),
}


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


def spoken(period: str, *, short: bool = False) -> str:
    """ "2026-05" as "May 2026"."""
    month = "%b" if short else "%B"
    if len(period) == len("2026-05-01"):
        return f"{(day := date.fromisoformat(period)).day} {day:{month} %Y}"
    return f"{date.fromisoformat(period + '-01'):{month} %Y}" if "-" in period else period
