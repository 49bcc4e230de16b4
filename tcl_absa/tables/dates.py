"""A column of dates, in any spelling and language. `dateparser` reads them, and one order holds for all."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any

from ..notices import Notice

ORDERS = {"day-first": "DMY", "month-first": "MDY", "year-first": "YMD"}
_TIME = re.compile(r"(?<=[\d\u65e5])(?:[ T,]+| [^\W\d]{1,3} )\d\d?(?:[:.h]\d\d(?![./-]\d{4})| ?[AaPp][Mm]\b).*")
_NUMBER, _DIGITS, _NAME = re.compile(r"\d+(?:[.,]\d+)?"), re.compile(r"\d+"), re.compile(r"[^\W\d]{3}")
_LEAD_IN = re.compile(r"^(?:[^\W\d]+ )*(?:on|am|le|el|il|op|em) ")  # as in "Reviewed in Spain on"
_DATE_SHARE, _PROBED, _LONGEST = 0.6, 8, 60
_EXCEL_EPOCH = date(1899, 12, 30)
_CLOSER = 3  # a reading whose dates lie this many times closer together is the likelier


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


@cache
def _parser(order: str, has_words: bool) -> Any:
    from dateparser.date import DateDataParser

    settings = {"DATE_ORDER": order, "PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"]}
    settings |= {"PREFER_DAY_OF_MONTH": "first"}
    return DateDataParser(None if has_words else ["en"], try_previous_locales=has_words, settings=settings)


def _read(text: str, order: str) -> date | None:
    """None unless the text is a date in that order."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"\d\d?\.(?:19|20)\d\d", text):
        return _from_number(float(text.replace(",", ".")))
    numbers, has_name = _DIGITS.findall(text), _NAME.search(text)
    if not 0 < len(numbers) <= 3 or len(text) > _LONGEST:
        return None
    if has_name and len(numbers) == 1 and len(numbers[0]) == 2:  # as Excel shows a month
        text = text.replace(numbers[0], f"20{numbers[0]}")
    if len(numbers[0]) == 4 or (has_name and len(numbers) == 1):
        order = "YMD"
    elif has_name or len(numbers) == 2:
        order = "DMY" if has_name else "MDY"
    found = _parser(order, bool(re.search(r"[^\W\d]", text))).get_date_data(_LEAD_IN.sub("", text)).date_obj
    if found is None or found.year < 1900:
        return None
    parts = {"D": found.day, "M": found.month, "Y": found.year % 100}
    # The parser swaps day and month when only that gives a date.
    is_swapped = len(numbers) == 3 and [int(each) % 100 for each in numbers] != [parts[part] for part in order]
    return None if is_swapped else date(found.year, found.month, found.day)


def _is_plainly_a_date(text: str) -> bool:
    """Unlike "5.2.10", "10-20-30" and "Model 3 2020", to which only a column's name could give that meaning."""
    numbers = _DIGITS.findall(text)
    has_year = any(len(each) == 4 for each in numbers)
    return (len(numbers) == 3 and (has_year or "/" in text)) or (len(numbers) == 2 and bool(_NAME.search(text)))


def _span(days: Iterable[date]) -> int:
    ordered = sorted(days)
    return (ordered[-1] - ordered[0]).days + 1


def read_dates(column: str, texts: Collection[str], order: str | None, *, expected: bool) -> dict[str, date]:
    """The date of each text that is one, without its time; nothing if few are.

    Args:
        order: One of `ORDERS`, for dates that can be read in two ways.
        expected: The column is known to hold dates, so a month or a bare number is one too.
    """
    distinct = sorted(set(map(without_time, texts)) - {""})
    usable = distinct if expected else list(filter(_is_plainly_a_date, distinct))
    probes = usable[:: len(usable) // _PROBED + 1]
    if len(usable) < _DATE_SHARE * len(distinct) or not any(_read(t, o) for t in probes for o in ORDERS.values()):
        return {}
    # Nobody writes a short year first with slashes.
    orders = [name for name in ORDERS if name != "year-first" or order == name or "/" not in "".join(usable)]
    readings = {name: {text: day for text in usable if (day := _read(text, ORDERS[name]))} for name in orders}
    most = max(readings.values(), key=len)
    readable = len({text for own in readings.values() for text in own})
    if readable < _DATE_SHARE * len(distinct) and (readable < 2 or not expected):
        return {}
    _check_years(column, most)
    either = {text for name, own in readings.items() if name != "year-first" or own is most for text in own}
    fitting = {name: own for name, own in readings.items() if either <= own.keys() and order in (None, name)}
    if not fitting:
        odd = min(either - readings[order or "day-first"].keys())
        raise ValueError(
            f"The dates in {column!r} are not all {order or 'in one order of day and month'}: see {odd!r}."
        )
    if "year-first" in fitting and len(fitting) > 1:
        others = min(_span(own.values()) for name, own in fitting.items() if name != "year-first")
        is_future = max(fitting["year-first"].values()).year > date.today().year + 1
        if is_future or "." in "".join(usable) or _span(fitting["year-first"].values()) > _CLOSER * others:
            del fitting["year-first"]
    first, *rest = fitting.values()
    if odd_ones := [text for own in rest for text in either if own[text] != first[text]]:
        raise ValueError(Notice("which_date_order", column=column, example=min(odd_ones), orders=" or ".join(fitting)))
    return first


def _check_years(column: str, days: dict[str, date]) -> None:
    """ "Jan-24" is a month, but "May-01" to "Jun-28" are days of a year that isn't given."""
    short = {text: day for text, day in days.items() if [len(each) for each in _DIGITS.findall(text)] in ([1], [2])}
    years = {day.year for day in short.values()}
    if years and len(short) < 3 * len(years) and (len(years) > 3 or max(years) - min(years) > 3):
        raise ValueError(f"The dates in {column!r}, such as {min(short)!r}, seem to have no year. Add it to them.")
