"""Dates and ratings, as spreadsheets spell them."""

from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcl_absa.tables.dates import read_dates
from tcl_absa.tables.ratings import read_ratings

SPELLINGS = [
    "%Y-%m-%d",
    "%Y-%m-%dT10:30:00Z",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y 08:00",
    "%d-%b-%y",
    "%B %d, %Y",
    "%Y%m%d",
]


def days(cells, order=None):
    return sorted(map(str, read_dates("day", cells, order, expected=True).values()))


@given(st.sets(st.dates(date(2000, 1, 1), date(2030, 1, 1)), max_size=6), st.sampled_from(SPELLINGS))
def test_every_spelling_gives_the_same_days(own, spelling):
    own = own | {date(2024, 3, 25)}  # which settles the order
    assert days([day.strftime(spelling) for day in own]) == sorted(map(str, own))


@pytest.mark.parametrize(
    ("cells", "order", "expected"),
    [
        (["3/1/2023", "4/12/2023"], "day-first", ["2023-01-03", "2023-12-04"]),
        (["45292", "45500"], None, ["2024-01-01", "2024-07-27"]),
        (["13.5.26", "14/5/2026 3 PM"], None, ["2026-05-13", "2026-05-14"]),
        (["2026年5月1日", "Reviewed in Spain on May 2, 2026"], None, ["2026-05-01", "2026-05-02"]),
        (["Jan-24", "Feb-24"], None, ["2024-01-01", "2024-02-01"]),
        (["16-02-2015 23.36"], None, ["2015-02-16"]),
        (["am 19. Oktober 2024", "3. Mrz 2024", "2 janvier 2025"], None, ["2024-03-03", "2024-10-19", "2025-01-02"]),
        (["1/1/20", "1/1/21", "1/1/22"], None, ["2020-01-01", "2021-01-01", "2022-01-01"]),
        (["25-01-01", "25-12-01"], "year-first", ["2025-01-01", "2025-12-01"]),
    ],
)
def test_dates(cells, order, expected):
    assert days(cells, order) == expected


def test_a_short_year_that_may_come_first_is_asked_about():
    with pytest.raises(ValueError, match="year-first"):
        days([f"25-{month:02}-01" for month in range(1, 13)])


def test_ratings_in_words_and_stars():
    cells = ["4", "4,0", "4/5", "4.0 out of 5 stars", "★★★★☆", "4 Stars", "4 - Good", "8/10"]
    assert read_ratings("Stars", Counter([*cells, "n/a"])).values == dict.fromkeys(cells, 4)


@pytest.mark.parametrize(
    ("cells", "scale", "count", "remark"),
    [
        (["9", "NA", "NA", "NA", "3"], (10, "points"), 2, ""),
        ([*"0012345"], (5, "stars"), 5, "taken for no rating"),
        (["0", "40", "85", "100"], (100, "points"), 4, ""),
        ([*"12345" * 20, "8", "9"], (10, "points"), 7, ""),
        ([*"12345" * 10, "99", "good"], (5, "stars"), 5, "2 of the ratings"),
    ],
)
def test_the_scale_is_found_and_stated(cells, scale, count, remark):
    found = read_ratings("rating", Counter(cells))
    assert (found.top, found.unit) == scale and len(found.values) == count and remark in "".join(found.remarks)
    assert bool(remark) == bool(found.remarks)
