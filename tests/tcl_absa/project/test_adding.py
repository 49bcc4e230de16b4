"""Which columns are read, which rows are one review, and adding and removing files."""

import json
from datetime import date

import pytest

from tcl_absa.project.names import Names
from tests.projects import CAFE, Desk, row_of, topic_counts
from tests.support import read_csv, write_csv, write_xlsx

HEADER, *REVIEWS = CAFE
LONG = [f"The staff were rude to us on visit number {n}, and we waited an hour for a table." for n in range(6)]


def test_an_overlapping_export_adds_and_judges_only_what_is_new(desk, judged_texts):
    assert desk.add([HEADER, REVIEWS[0]], name="first.csv").out.startswith("1 review, ")
    assert "1 new review, " in desk.add([HEADER, *REVIEWS[:2]]).err
    result = desk.add([HEADER, *REVIEWS[1:]], name="later.csv")
    assert "6 new reviews, 1 that the project had" in result.err and result.out.startswith("8 reviews")
    assert judged_texts == [row[2] for row in REVIEWS]
    assert "0 new reviews" in desk.add([HEADER, *REVIEWS[1:]], name="later.csv").err and len(judged_texts) == 8


def test_the_same_reviews_saved_in_another_way_are_not_new(cafe):
    respelt = [[text + " ", f"{date.fromisoformat(day):%d/%m/%Y}", shop] for day, shop, text in reversed(REVIEWS)]
    rows = [["Export, March"], ["Review", "DATE", "Shop"], *respelt]
    assert "0 new reviews" in cafe.add(rows, name="again.csv", delimiter=";", encoding="utf-16").err
    typed = [[date.fromisoformat(day), shop, text] for day, shop, text in REVIEWS]
    assert "0 new reviews" in cafe.run("--input", write_xlsx(cafe.folder / "again.xlsx", a=[HEADER, *typed])).err


def test_a_count_of_likes_that_has_grown_makes_no_new_review(desk):
    header = ["date", "shop", "likes", "review"]
    desk.add([header, *(["2026-01-05", "York", 0, text] for text in LONG[:4])])
    result = desk.add([header, *(["2026-01-05", "York", 7, text] for text in LONG)], name="later.csv")
    assert result.out.startswith("6 reviews") and "'likes'" in result.err


def test_a_review_whose_text_was_edited_is_judged_again_under_its_id(desk):
    desk.add([["review_id", "review"], ["a7", "The staff were rude."], ["a8", "Great coffee."]])
    desk.add([["review_id", "review"], ["a7", "The staff were lovely."]], name="later.csv")
    assert sorted((row["review_id_tcl"], row["prediction"]) for row in desk.rows()) == [
        ("1", "positive"),
        ("2", "positive"),
    ]
    desk.run("--remove-file", "later.csv")
    assert row_of(desk.rows(), "staff")["prediction"] == "negative"


def test_ids_that_only_number_each_files_rows_join_nothing(desk):
    desk.add([["id", "review"], [1, "The staff were rude."], [2, "Great coffee."]])
    result = desk.add([["id", "review"], [1, "The delivery was slow."], [2, "The coffee was cold."]], name="later.csv")
    assert result.out.startswith("4 reviews")


def test_rows_that_repeat_an_id_stay_in_the_output_and_count_once(desk):
    result = desk.add([["review_id", "review"], *[[1, "Great coffee."], [2, "Great coffee."]] * 3])
    assert result.out.startswith("2 reviews, 2 mentions") and "count once" in result.err and len(desk.rows()) == 6


def test_a_file_is_taken_out_with_the_reviews_that_only_it_has(desk):
    desk.add([HEADER, *REVIEWS[:4]], *desk.topics)
    before = desk.counts()
    desk.add([HEADER, *REVIEWS[3:]], name="later.csv")
    assert desk.run("--remove-file", "later.csv").out.startswith("4 reviews") and desk.counts() == before
    assert b"Tuesday" not in desk.path.read_bytes() and b"waiter was" not in desk.path.read_bytes()
    desk.run("--remove-file", "later.csv", fails="Its files are 'in.csv'")


def test_a_broken_file_adds_nothing(cafe, cli, tmp_path):
    before = cafe.rows()
    cafe.add([HEADER, ["2026-04-01", "York", "Lovely cake."], [1, 2, 3, 4]], name="later.csv", fails="row 3")
    assert cafe.rows() == before
    other = Desk(cli, tmp_path, "other")
    other.add(CAFE, "--text-column", "absent", fails="no column 'absent'")
    assert not other.path.exists()


def test_several_text_columns_are_each_read_under_their_name(desk):
    rows = [["review_text", "pros", "cons"], ["", "Free parking", "The parking"], ["", "Friendly people", ""]]
    result = desk.add(rows)
    assert "columns 'pros', 'cons'" in result.err and result.out.startswith("2 reviews")
    found = [row for row in desk.rows() if row["mention"]]
    assert [(row["text_column"], row["prediction"]) for row in found] == [
        ("pros", "positive"),
        ("cons", "negative"),
        ("pros", "positive"),
    ]
    assert all(
        row[row["text_column"]][int(row["mention_start"]) : int(row["mention_end"])] == row["mention"] for row in found
    )


def test_named_columns_are_all_read_and_remembered(desk):
    rows = [["a", "b", "c"], ["Great coffee.", "The staff were rude.", "The delivery was slow."]]
    desk.add(rows, "--text-column", "a", "--text-column", "b")
    desk.add([rows[0], ["The coffee was cold.", "", "The price is too high."]], name="later.csv")
    assert [row["mention"] for row in desk.rows()] == ["coffee", "staff", "coffee"]


@pytest.mark.parametrize("options", [["--sentences"], ["--aspect-column", "thing"]])
def test_predict_and_report_count_the_same_reviews(cli, real_cache, tmp_path, options):
    rows = [["text", "thing"], *([REVIEWS[0][2], thing] for thing in ("staff", "price")), ["Great coffee.", "coffee"]]
    source, judged = write_csv(tmp_path / "in.csv", rows), tmp_path / "out.csv"
    cli("predict", "--input", source, "--output", judged, "--report", tmp_path / "a.json", *options)
    cli("report", judged, "--output", tmp_path / "b.json")
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "b.json"))
    assert first["reviews"] == second["reviews"] == (3 if "--sentences" in options else 2)


@pytest.mark.slow
def test_three_overlapping_exports_equal_one_import(cli, real_cache, data_dir, judged_texts, tmp_path):
    reviews = read_csv(data_dir / "raw/employers.csv")
    header, rows = list(reviews[0]), [list(row.values()) for row in reviews]
    monthly, once = Desk(cli, tmp_path, "monthly"), Desk(cli, tmp_path, "once")
    (tmp_path / "topics.txt").write_text("pay\nmanagement\ncolleagues\nworking hours\ncareer\nbenefits")
    edits = {}

    def key(row):
        return *(row[name] for name in header), row["text_column"], row["mention_start"], row["mention_end"]

    def correct(desk):
        desk.apply([row | edits.get(key(row), {}) for row in desk.rows()])

    def rename(desk, old, new):
        with desk.open() as project:
            (topics := Names(project, "topics")).rename(topics.find(old), new)

    renames = [("pay", "Salaries"), ("colleagues", "People")]
    for month, (first, stop) in enumerate([(0, 700), (500, 1200), (1000, 1500)]):
        monthly.add([header, *rows[first:stop]], *monthly.topics[: 0 if month else 2], name=f"{month}.csv")
        if month < 2:
            changes = [{"prediction": "neutral", "request": "False"}, {"prediction": ""}, {"topic": "benefits"}]
            found = [row for row in monthly.rows() if row["prediction"]][-300::10]
            edits |= {key(row): changes[at % 3] for at, row in enumerate(found)}
            correct(monthly)
            rename(monthly, *renames[month])
    assert len(judged_texts) == 3 * 1500
    result = monthly.rows()
    assert len({row["review_id"] for row in result}) == 1500
    assert sum(row | edits[key(row)] == row for row in result if key(row) in edits) == len(edits) == 60

    once.add([header, *rows], *once.topics)
    correct(once)
    for names in renames:
        rename(once, *names)
    assert topic_counts(result) == once.counts()


def test_each_files_own_r1_r2_and_r3_are_other_reviews(desk):
    for name, part in (("a.csv", REVIEWS[:3]), ("b.csv", REVIEWS[3:6])):
        result = desk.add([["id", "review"], *([f"R{at}", row[2]] for at, row in enumerate(part))], name=name)
    assert result.out.startswith("6 reviews")


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_can_be_read_in_two_ways_make_no_new_review(cafe, spelling):
    rows = [[date.fromisoformat(day).strftime(spelling), *others] for day, *others in REVIEWS[:4]]
    assert "0 new reviews" in cafe.add([HEADER, *rows], name="again.csv").err
