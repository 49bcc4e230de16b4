"""The groups that `--report-by` makes of a column: its values or, for dates, periods that fit their span."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any

from dateutil.parser import parse

from preprocessing.tables.table import cell_text

EMPTY = "(empty)"
_YEAR_FIRST = re.compile(r"\d{4}\b")
# A day, a month and a year. Left alone, the parser takes "5", "May" and "5.2.10" for dates too.
_DATE_SHAPE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    r"|(?=.*[a-z]{3})(?=\D*\d+\D+\d\d)[\w ,./-]{6,30})"
    r"(?:[ T,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_DATE_SHARE = 0.6  # of a column's distinct values
_PERIODS = ((21, "%Y-%m-%d"), (3 * 366, "%Y-%m"))  # up to this many days; beyond, years


def _read_date(text: str, *, day_first: bool) -> date | None:
    """None unless the text is a date in that order. The parser swaps day and month when only that gives a date."""
    if not _DATE_SHAPE.fullmatch(text):
        return None
    try:
        found = parse(text, dayfirst=day_first and not _YEAR_FIRST.match(text), ignoretz=True, default=datetime.min)
    except (ValueError, OverflowError):
        return None
    first = re.match(r"(\d\d?)[-/.]\d", text)
    is_swapped = first is not None and int(first[1]) != (found.day if day_first else found.month)
    return None if is_swapped or found.year == 1 else found.date()


def grouper(column: str, cells: Iterable[Any], order: str | None = None) -> Callable[[Any], str]:
    """What gives each cell's group. One order of day and month holds for the whole column.

    Args:
        order: "day-first" or "month-first", for dates that can be read both ways.
    """
    texts = {cell_text(cell).strip() for cell in cells} - {""}
    readings = {
        name: {text: day for text in texts if (day := _read_date(text, day_first=name == "day-first"))}
        for name in ("day-first", "month-first")
    }
    either = {text for reading in readings.values() for text in reading}
    if not either or len(either) < _DATE_SHARE * len(texts):
        return lambda cell: cell_text(cell).strip() or EMPTY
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
    days = fitting[0]
    span = (max(days.values()) - min(days.values())).days
    period = next((form for most, form in _PERIODS if span <= most), "%Y")

    def group(cell: Any) -> str:
        text = cell_text(cell).strip()
        return days[text].strftime(period) if text in days else text or EMPTY

    return group
