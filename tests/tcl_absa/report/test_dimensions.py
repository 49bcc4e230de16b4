"""Dates, ratings and groups, as spreadsheets spell them."""

import math
from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcl_absa.report.dimensions import ColumnChoice, find_dimensions, read_ratings
from tcl_absa.tables import open_table
from tcl_absa.tables.dates import periods_for, read_dates
from tests.support import write_csv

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


def dimensions(tmp_path, header, cells, **choice):
    table = open_table(
        write_csv(tmp_path / "in.csv", [["text", header], *(["x", cell] for cell in cells)]), header_names=["text"]
    )
    return find_dimensions(table, (cells for _, cells in table.rows()), ColumnChoice(**choice))


@given(st.sets(st.dates(date(2000, 1, 1), date(2030, 1, 1)), max_size=6), st.sampled_from(SPELLINGS))
def test_every_spelling_gives_the_same_days(days, spelling):
    days = days | {date(2024, 3, 25)}  # which settles the order
    assert set(read_dates("day", [day.strftime(spelling) for day in days], None, expected=True).values()) == days


@pytest.mark.parametrize(
    ("cells", "order", "periods"),
    [
        (["31-Jul-18", "1-Dec-18"], None, ["2018-07", "2018-12"]),
        (["3/1/2023", "4/12/2023"], "day-first", ["2023-01", "2023-12"]),
        (["May 1, 2026", "2026-05-02 09:00:00"], None, ["2026-05-01", "2026-05-02"]),
        (["2015-05-01", "2026-05-01T10:00:00Z"], None, ["2015", "2026"]),
        (["45292", "45500"], None, ["2024-01", "2024-07"]),
        (["13.5.26", "14/5/2026 3 PM"], None, ["2026-05-13", "2026-05-14"]),
        (["2026年5月1日", "Reviewed in Spain on May 2, 2026"], None, ["2026-05-01", "2026-05-02"]),
        (["Jan-24", "Feb-24"], None, ["2024-01", "2024-02"]),
    ],
)
def test_dates_go_by_periods_that_fit_their_span(cells, order, periods):
    days = read_dates("day", cells, order, expected=True).values()
    assert sorted(map(periods_for(days)[1], days)) == periods


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/10/2023", "4/12/2023"], "--date-order"),
        (["25/12/2023", "12/25/2023"], "one order"),
        (["soon"], "no dates"),
        (["26-05-01", "26-05-20", "26-06-13"], "start with the year"),
    ],
)
def test_bad_dates_stop_a_named_column_and_only_warn_of_a_guessed_one(cells, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        dimensions(tmp_path, "Date", cells, date_column="date")
    guessed = dimensions(tmp_path, "Date", cells)
    assert guessed.time is None and message in guessed.remarks[0]


def test_versions_are_groups_and_letter_case_makes_none(tmp_path):
    (split,) = dimensions(tmp_path, "v", ["5.2.10", "5.3.11", "May", "MAY", "May ", ""], by=["v"]).by
    assert split.groups == ["May", "(empty)", "5.2.10", "5.3.11"]


def test_ratings_in_words_and_stars(tmp_path):
    cells = ["4", "4,0", "4/5", "4.0 out of 5 stars", "★★★★☆", "4 Stars"]
    found = dimensions(tmp_path, "Stars", [*cells, "n/a"])
    assert {found.rating(["x", cell]) for cell in cells} == {4} and math.isnan(found.rating(["x", "n/a"]))
    with pytest.raises(ValueError, match="several scales"):
        read_ratings("stars", Counter(["4/5", "8/10"]))


def test_ratings_off_the_scale_are_left_out_and_counted(tmp_path):
    found = dimensions(tmp_path, "Stars", [*"12345" * 10, "1 - Poor", "5 (Excellent)", "99", "4/10", "good"])
    assert found.ratings == {**{each: int(each) for each in "12345"}, "1 - Poor": 1, "5 (Excellent)": 5}
    assert found.remarks == ["3 of the ratings in 'Stars' can't be used: see '4/10'."]
    assert dimensions(tmp_path, "Stars", ["2", "9", "4/10"]).ratings == {"2": 2, "9": 9, "4/10": 4}


def test_an_empty_name_means_no_column(tmp_path):
    assert dimensions(tmp_path, "Stars", ["4"], rating_column="").ratings == {}
    assert dimensions(tmp_path, "Date", ["2026-01-05"], date_column="").time is None
    assert dimensions(tmp_path, "Shop", ["A"], by=[""]).by == []


def test_only_dates_lose_their_time(tmp_path):
    names = ["Monitor 27 16:10", "Monitor 27 16:10 Pro"]
    assert dimensions(tmp_path, "Product", names).by[0].groups == names
    assert dimensions(tmp_path, "Sent", ["2026-01-05 16:10"], by=["Sent"]).time.place(["x", "2026-01-05 16:10"]) == 0


def test_a_mistyped_year_does_not_stretch_the_periods():
    assert periods_for([*(date(2026, 1, day) for day in range(2, 14)), date(2062, 1, 5)])[0] == "day"
