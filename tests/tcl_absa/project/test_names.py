"""Renaming, merging and moving, and what next month's reviews do."""

import pytest

from tcl_absa.project import corrections
from tcl_absa.project.names import Names
from tests.projects import CAFE, row_of


def later(desk, *texts):
    desk.add([CAFE[0], *(["2026-04-01", "York", text] for text in texts)], name="later.csv")
    return desk.rows()[-len(texts) :]


def test_a_rename_changes_no_count_and_a_merge_is_the_union(cafe):
    before = cafe.counts()
    with cafe.open() as project:
        (topics := Names(project, "topics")).rename(topics.find("coffee"), "Zorblets")
        topics.merge(topics.find("price"), topics.find("staff"))
    after = cafe.counts()
    assert after["Zorblets", "positive"] == before["coffee", "positive"] == 2 and after.total() == before.total()
    assert after["staff", "negative"] == before["staff", "negative"] + before["price", "negative"] == 3
    assert [row["topic"] for row in later(cafe, "Lovely espresso.", "Far too expensive.")] == ["Zorblets", "staff"]
    assert cafe.rows(*cafe.topics)[2]["topic"] == "Zorblets"


def test_new_complaints_join_an_issue_under_its_new_name_or_start_one(cafe):
    with cafe.open() as project:
        issues = Names(project, "issues")
        issues.rename(next(each.id for each in issues.standing if "slow" in each.name), "Takes ages")
    rows = later(cafe, "Very slow delivery.", "The coffee was too bitter.", "The coffee tastes bitter.")
    assert rows[0]["issue"] == "Takes ages" and "bitter" in rows[1]["issue"] == rows[2]["issue"]


def test_a_moved_mention_stays_and_teaches_its_topic_until_that_is_undone(cafe, checkpoint):
    mention = int(row_of(cafe.rows(), "waiter")["mention_id"])
    with cafe.open() as project:
        corrections.set_topic(project, mention, (topics := Names(project, "topics")).find("price"))
        topics.rename(topics.find("price"), "Money")
    rows = later(cafe, "Our waiter was very rude.", "The barista was so friendly.")
    assert [row["topic"] for row in rows] == ["Money", "staff"]
    with cafe.open() as project:
        corrections.undo(project, mention)
    assert {row["topic"] for row in cafe.rows() if row["mention"] == "waiter"} == {"staff"}


def test_found_topics_stay_and_new_matters_start_new_ones(desk):
    desk.add(CAFE, "--topics", "auto")
    before = [row["topic"] for row in desk.rows()]
    texts = [
        f"The {thing} was {word}."
        for thing in ("wifi", "wi-fi")
        for word in ("down", "slow", "awful", "weak", "useless", "poor")
    ]
    assert {row["topic"] for row in later(desk, *texts)}.isdisjoint({*before, "other"})
    assert [row["topic"] for row in desk.rows()][: len(before)] == before


@pytest.mark.parametrize(
    ("old", "new", "message"), [("price", "STAFF", "merge"), ("other", "x", "Every"), ("price", " ", "1 to")]
)
def test_a_name_that_cannot_be_is_refused(cafe, old, new, message):
    with cafe.open() as project, pytest.raises(ValueError, match=message):
        (topics := Names(project, "topics")).rename(topics.find(old), new)


def test_a_new_fault_of_the_same_thing_starts_an_issue_once_many_tell_of_it(desk):
    desk.add([CAFE[0], *[["2026-01-01", "York", "The battery is weak."]] * 15], "--topics", "auto")
    assert {row["issue"] for row in later(desk, *["The battery overheats."] * 15)} == {"battery overheats"}


def test_a_month_in_another_language_is_sorted_with_the_rest(multilingual, cafe):
    assert later(cafe, "Die Lieferung war leider sehr langsam.")[0]["topic"] == "delivery"
    assert row_of(cafe.rows(), "price")["topic"] == "price"
