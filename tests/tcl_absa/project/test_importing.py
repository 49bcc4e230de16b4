"""Corrected exports, into their own project, another one, a report and training."""

import json

import pytest
from openpyxl import load_workbook

from tcl_absa.checkpoints.records import read_record
from tcl_absa.project.judged_file import JudgedFile
from tcl_absa.tables import open_table
from tcl_absa.training.labelled_files import read_labelled
from tests.projects import CAFE, Desk, row_of, topic_counts
from tests.support import read_csv, write_csv

SHOWN = ("review_id", "mention", "prediction", "request", "topic")


def shown(rows):
    return [tuple(row[name] for name in SHOWN) for row in rows]


def corrected(rows):
    row_of(rows, "price")["prediction"] = "Neutral"
    row_of(rows, "coffee")["prediction"] = ""
    row_of(rows, "coffee", "cold")["request"] = "TRUE"
    row_of(rows, "waiter")["topic"] = "Manners"
    return [*rows, {"review": "I went on Tuesday.", "mention": "Tuesday", "prediction": "neutral"}]


def test_every_kind_of_edit_is_applied_in_any_order_of_the_rows(cafe, judged_texts):
    result = cafe.apply(corrected(cafe.rows())[::-1][1:] + corrected(cafe.rows())[-1:], delimiter=";")
    assert "4 mentions corrected, 1 added, and 0 reviews new" in result.err and result.out.startswith("8 reviews")
    rows = cafe.rows()
    assert row_of(rows, "price")["prediction"] == "neutral" and row_of(rows, "waiter")["topic"] == "Manners"
    assert [row["prediction"] for row in rows if row["review"] == "Great coffee."] == ["", "positive"]
    assert row_of(rows, "coffee", "cold")["request"] == "True" and row_of(rows, "Tuesday")["topic"]
    assert "0 mentions corrected, 0 added" in cafe.apply(rows).err and cafe.rows() == rows and not judged_texts


@pytest.mark.parametrize("edits", [{"staff": "Manners", "price": None}, {"staff": "price", "waiter": "coffee"}])
def test_reading_a_corrected_file_again_changes_nothing(cafe, edits):
    """Neither the moved row's old issue nor the old topic of a mention that followed it is a new correction."""
    rows = cafe.rows()
    for words, topic in edits.items():
        row_of(rows, words).update({"topic": topic} if topic else {"prediction": "neutral"})
    cafe.apply(rows)
    once = cafe.rows()
    assert "0 mentions corrected" in cafe.apply(rows).err and cafe.rows() == once


def test_an_older_export_does_not_take_back_newer_corrections(cafe):
    older, newer = cafe.rows(), cafe.rows()
    row_of(newer, "price")["prediction"] = "neutral"
    cafe.apply(newer)
    row_of(older, "staff")["prediction"] = "positive"
    assert "newer than this export, and stay: 1" in cafe.apply(older).err
    assert [row["prediction"] for row in cafe.rows()[:2]] == ["positive", "neutral"]
    cafe.apply([row | {"prediction": "negative"} for row in cafe.rows()[:2]])
    assert [row["prediction"] for row in cafe.rows()[:2]] == ["negative", "negative"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [({"prediction": "great"}, "row 3: the prediction is 'great'"), ({"mention": "tea"}, "row 3: the mention 'tea'")],
)
def test_a_wrong_row_is_named_and_nothing_is_applied(cafe, edit, message):
    before, rows = cafe.rows(), cafe.rows()
    rows[0]["prediction"] = "neutral"
    rows[1] |= edit
    cafe.apply(rows, fails=message)
    assert cafe.rows() == before


def test_an_export_starts_another_project_with_its_corrections(cafe, cli, judged_texts):
    cafe.apply(corrected(cafe.rows()))
    other = Desk(cli, cafe.folder, "other")
    assert "3 mentions corrected, 1 added, and 8 reviews new" in other.apply(cafe.rows()).err
    assert shown(other.rows()) == shown(cafe.rows()) and not judged_texts
    assert "0 new reviews" in other.add(CAFE).err


def test_two_reviews_with_one_text_stay_two_when_one_is_corrected(cli, real_cache, tmp_path):
    rows = [["id", "product", "text"], [1, "Kettle", "The lid is bad."], [2, "Flask", "The lid is bad."]]
    cli("predict", "--input", write_csv(tmp_path / "in.csv", rows), "--output", judged := tmp_path / "out.csv")
    first, second = read_csv(judged)
    for kept in (list(first), list(first)[:-2]):  # with and without the ids
        table = [kept, *([row[name] for name in kept] for row in (first | {"prediction": "neutral"}, second))]
        cli("report", write_csv(judged, table), "--output", tmp_path / "r.json", "--overwrite")
        report = json.loads((tmp_path / "r.json").read_text())
        assert {row["name"]: row["complaints"] for row in report["groups"][0]["rows"]} == {"Flask": 1, "Kettle": 0}


def test_an_added_row_with_no_topic_is_sorted(cafe, cli):
    rows = [row for row in cafe.rows() if row["mention"] != "staff"]
    rows.append({"review": CAFE[1][2], "mention": "staff", "prediction": "negative"})
    (other := Desk(cli, cafe.folder, "other")).apply(rows)
    assert row_of(other.rows(), "staff")["topic"] == "staff" and other.run().out.startswith("8 reviews")


def test_opinions_keep_their_places_in_a_project_and_in_training(desk, cli):
    desk.add([["review"], ["The food was good. The service was good."]])
    (other := Desk(cli, desk.folder, "other")).apply(desk.rows())
    with other.open() as project:
        assert project.column("SELECT opinions FROM mentions ORDER BY id") == ["[[13,17]]", "[[35,39]]"]
    (example,) = read_labelled(desk.folder / "out.csv").examples
    assert [each.opinion for each in example.triplets] == [(13, 17), (35, 39)]


def test_a_workbook_with_a_cell_that_was_cut_opens(desk, cli):
    desk.add([["review"], ["It was a Tuesday. " * 1900 + "The staff were rude."]], "--output", desk.folder / "o.xlsx")
    assert len(load_workbook(desk.folder / "o.xlsx").active["A2"].value) < 33_000
    assert cli("report", desk.folder / "o.xlsx", "--output", desk.folder / "r.json").out == desk.run().out
    assert "0 mentions corrected, 0 added, and 0 reviews new" in desk.run("--input", desk.folder / "o.xlsx").err


def test_another_model_keeps_the_corrections_and_says_which_no_longer_apply(cafe, checkpoint):
    cafe.apply(corrected(cafe.rows()))
    said = cafe.run(checkpoint).err
    rows = cafe.rows()
    assert row_of(rows, "price")["prediction"] == row_of(rows, "Tuesday")["prediction"] == "neutral"
    assert row_of(rows, "coffee")["prediction"] == "" and row_of(rows, "waiter")["topic"] == "Manners"
    assert "no longer apply" not in said
    assert (
        "no longer apply, since this model has no such mention"
        in cafe.run("--input", cafe.folder / "in.csv", "--aspect", "price").err
    )


def test_a_project_trains_on_its_corrections_with_their_requests(cafe, cli, opinion_checkpoint):
    options = ["train", "--from", opinion_checkpoint, "--train", cafe.path, "--output", cafe.folder / "m"]
    cli(*options, fails="has no corrections")
    cafe.apply(corrected(cafe.rows()))
    examples = {each.text: each for each in read_labelled(cafe.path).examples}
    assert [span.label for span in examples[CAFE[1][2]].spans] == ["negative", "neutral"]
    assert examples["The coffee was cold."].requests == ((4, 10),) and examples["Great coffee."].struck == ((6, 12),)
    cli(*options, "--epochs", 1, "--set", "min_steps=0")
    assert read_record(cafe.folder / "m")["data"]["train_aspects"] >= 5


def judged_file(folder, rows):
    return JudgedFile(open_table(write_csv(folder / "judged.csv", rows), header_names=["prediction"]))


def test_without_ids_edits_to_some_rows_of_a_review_do_not_split_it(tmp_path):
    text = "Bad tea, bad tea, good cake."
    rows = [
        ["checked", "id", "shop", "text", "mention", "prediction", "p_negative"],
        ["x", 1, "A", text, "tea", "negative", 0.9],
        ["", 2, "B", text, "tea", "negative", 0.8],
        ["", 1, "A", text, "tea", "negative", 0.8],
        ["", 2, "B", text, "tea", "negative", 0.9],
        ["", 3, "", "Fine but cold.", "cold", "negative", ""],
        ["", 4, "C", "Fine but cold.", "Fine", "negative", 0.6],
    ]
    judged = judged_file(tmp_path, rows)
    assert [(each.cells[2], len(each.rows)) for each in judged.reviews] == [("A", 2), ("B", 2), ("C", 2)]
    assert judged.notices == ["Warning: The rows of some reviews differ in 'id'. A review's first row counts."]


def test_a_topic_column_may_be_moved_to_the_front(tmp_path):
    rows = [[topic, "Bad tea, bad cup.", word, "negative"] for topic, word in (("drinks", "tea"), ("china", "cup"))]
    judged = judged_file(tmp_path, [["topic", "text", "mention", "prediction"], *rows])
    assert [[row.topic for row in each.rows] for each in judged.reviews] == [["drinks", "china"]] and not judged.notices


def test_a_topic_that_is_renamed_in_every_row_is_renamed_in_the_project(cafe):
    before = cafe.counts()
    rows = [row | {"topic": "Shipping"} if row["topic"] == "delivery" else row for row in cafe.rows()]
    assert "'delivery' is now 'Shipping'" in cafe.apply(rows).err and cafe.counts() == topic_counts(rows) != before
    cafe.add([CAFE[0], ["2026-04-01", "York", "The parcel arrived late."]], name="later.csv")
    assert cafe.rows()[-1]["topic"] == "Shipping"


def test_a_text_that_was_changed_in_an_export_replaces_nothing(cafe):
    older, newer = cafe.rows(), cafe.rows()
    row_of(newer, "price")["prediction"] = "neutral"
    cafe.apply(newer)
    older[0]["prediction"] = "positive"
    assert (
        "keeps its own texts"
        in cafe.apply([row | {"review": row["review"].replace("high", "steep")} for row in older]).err
    )
    assert [(row["review"], row["prediction"]) for row in cafe.rows()[:2]] == [
        (CAFE[1][2], "positive"),
        (CAFE[1][2], "neutral"),
    ]
