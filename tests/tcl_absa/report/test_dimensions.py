"""Which columns give the dates, the ratings and the groups."""

from datetime import date
from unicodedata import normalize

import pytest

from tcl_absa.report.periods import periods_for
from tests.judged_files import report
from tests.support import write_csv


@pytest.fixture
def of(cli, tmp_path):
    def run(header, cells, *options, fails=None):
        return report(cli, tmp_path, [header], [([cell], ["battery"]) for cell in cells], *options, fails=fails)

    return run


def names(split):
    return [row["name"] for row in split["rows"]]


def test_a_lone_column_of_dates_is_used_under_any_name(of):
    found = of("at", ["2026-01-05 10:00:00", "2026-03-09 11:30:00"])
    assert names(found["over_time"]) == ["2026-01", "2026-02", "2026-03"] and "taken from 'at'" in found["said"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/10/2023", "4/12/2023"], "--date-order"),
        (["25/12/2023", "12/25/2023"], "one order"),
        (["soon"], "no dates"),
        (["10:30", "11:45"], "no dates"),
        (["May-01", "May-14", "Jun-09", "Jun-28"], "no year"),
    ],
)
def test_bad_dates_stop_a_named_column_and_only_warn_of_a_guessed_one(of, cells, message):
    of("Date", cells, "--date-column", "date", fails=message)
    guessed = of("Date", cells)
    assert (
        guessed["over_time"] is None and message in guessed["said"] and "without dates" in guessed["story"]["left-out"]
    )


@pytest.mark.parametrize(
    "codes", [["5.2.10", "5.3.11"], ["10-20-30", "11-21-30"], ["Monitor 27 16:10", "Monitor 27 16:9"]]
)
def test_codes_are_groups(of, codes):
    found = of("v", codes, "--by", "v")
    assert found["over_time"] is None and names(found["groups"][0]) == codes


def test_letter_case_and_unicode_spelling_make_no_group(of):
    cells = ["Café", "Café ", normalize("NFD", "Café"), "CAFÉ", ""]
    assert names(of("Shop", cells)["groups"][0]) == ["Café", "(empty)"]


def test_many_numbers_go_in_bands_in_order(of):
    assert names(of("Age", [*range(18, 58), 45, 45], "--by", "age")["groups"][0])[:3] == [
        "15 to 19",
        "20 to 24",
        "25 to 29",
    ]


def test_an_empty_name_means_no_column(of):
    assert of("Stars", ["4"], "--rating-column", "")["rating"] is None
    assert of("Date", ["2026-01-05"], "--date-column", "")["over_time"] is None
    assert of("Shop", ["A", "B"], "--by", "")["groups"] == []


def test_two_shops_scales_are_evened_out_or_asked_about(cli, tmp_path):
    reviews = [
        ([shop, own * top], ["+" if own == 1 else "battery"])
        for shop, top in (("A", 5), ("B", 10))
        for own in [1, 1, 0.4] * 20
    ]
    found = report(cli, tmp_path, ["shop", "rating"], reviews)
    assert [row["rating"] for row in found["groups"][0]["rows"]] == [8, 8] and "out of 5" in found["story"]["left-out"]
    dated = [([{"A": "2025-01-05", "B": "2026-01-05"}[shop], own], topics) for (shop, own), topics in reviews]
    assert report(cli, tmp_path, ["date", "rating"], dated)["rating"]["mean"] == 8
    found = report(cli, tmp_path, ["rating"], [(cells[1:], topics) for cells, topics in reviews])
    assert found["rating"] is None and "4/5 and 8/10" in found["said"]


@pytest.mark.parametrize("total", [["Total", "", 17.5], ["", "", 17.5], ["", "Average", 3.5]])
def test_a_row_of_totals_is_left_out(cli, real_cache, tmp_path, total):
    rows = [["shop", "text", "rating"], *(["A", "Great coffee.", own] for own in (5, 4, 3, 3, 2.5)), total]
    said = cli("predict", "--input", write_csv(tmp_path / "in.csv", rows), "--report", tmp_path / "r.json").err
    assert "totals were left out: 1" in said and '"reviews": 5,' in (tmp_path / "r.json").read_text()[:30]


@pytest.mark.parametrize(
    ("days", "unit"),
    [
        ([date(2026, 5, 1), date(2026, 5, 2)], "day"),
        ([date(2024, 1, 1), date(2024, 2, 1)], "month"),
        ([date(2015, 5, 1), date(2026, 5, 3)], "year"),
        ([*(date(2026, 1, day) for day in range(2, 14)), date(2062, 1, 5)], "day"),
    ],
)
def test_periods_fit_the_span_and_a_mistyped_year_does_not_stretch_it(days, unit):
    assert periods_for(days)[0] == unit
