"""The report in a real browser, and `tcl-absa report`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from playwright.sync_api import expect
from tcl_absa.report.jobs import InsightJob
from tcl_absa.report.judged_file import JudgedFile

from results.measure import planted
from tests.support import MARKUP, WIDTHS, read_csv, write_csv

pytestmark = pytest.mark.usefixtures("real_cache")
ROWS = [
    ["shop", "text"],
    ["A", "The staff were rude."],
    ["A", "The staff were rude."],
    ["B", "The crew was unhelpful. The price is too high."],
    ["B", "I bought it on Tuesday."],
    [MARKUP, f"The [[<i>waiter</i>]] was rude {MARKUP} </script>"],
]


@pytest.fixture(scope="module")
def planted_report(real_cache, tmp_path_factory):
    return planted.report(tmp_path_factory.mktemp("planted"), 1500, 0, planted=True)


def answers(path):
    return re.search(r'<div class="answers">.*</main>', path.read_text(encoding="utf-8"), re.DOTALL)[0]


def test_it_finds_what_was_planted_and_nothing_else(planted_report):
    assert planted.findings(planted_report) == {
        "costs": {"battery": pytest.approx(planted.PLANTED_COST, abs=0.15)},
        "rises": {"shipping": "2025-09"},
        "groups": {},
    }


@pytest.mark.parametrize("width", WIDTHS)
def test_a_click_shows_the_reviews_behind_a_figure(browser, planted_report, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 760}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(planted_report.as_uri())
    expect(page.locator("#cost")).to_contain_text("battery")
    expect(page.locator("#worse")).to_contain_text(re.compile(r"shipping.*since 2025-09", re.DOTALL))
    assert page.evaluate("document.documentElement.scrollWidth") <= width and len(requests) == 1
    for figure in (".bar", ".chart .up", ".groups button"):
        button = page.locator(figure).first
        button.click()
        while page.locator("dialog .more").is_visible():
            page.locator("dialog .more").click()
        quotes = page.locator("dialog li div").all_inner_texts()
        assert len(quotes) == int(button.get_attribute("data-count")) > 0
        assert set(quotes) <= set(planted.SENTENCES["shipping"][0])
        page.get_by_role("button", name="Close").click()
    expect(page.locator(".chart .up").first).to_have_text("▲")
    with page.expect_download() as download:
        page.get_by_text("Download the tables").click()
    with download.value.path().open("rb") as file:
        assert load_workbook(file).sheetnames == ["Topics", "Over time", "Groups"]
    page.close()


def test_markup_stays_text_and_small_counts_are_marked(browser, cli, tmp_path):
    cli("predict", "--input", write_csv(tmp_path / "in.csv", ROWS), "--report", tmp_path / "r.html")
    page = browser.new_page()
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("#first p").first).to_have_text("staff in 4 reviews (few)")
    expect(page.locator(".groups th[scope=row]")).to_have_text(["A", "B", MARKUP])
    page.locator(".bar").first.click()
    expect(page.locator("dialog")).to_contain_text(f"{MARKUP} </script>")
    assert page.locator("img, mark i").count() == 0 and page.title() != "ran"
    page.close()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_an_output_gives_the_same_report_again(cli, tmp_path, suffix):
    judged, source = tmp_path / f"judged{suffix}", write_csv(tmp_path / "in.csv", ROWS[:-1])
    cli("predict", "--input", source, "--output", judged, "--report", tmp_path / "a.html", "--topics", "auto")
    assert cli("report", judged, "--output", tmp_path / "b.html").out == "4 reviews, 4 mentions\n"
    first, second = (re.sub(r"row&nbsp;\d+", "", answers(tmp_path / name)) for name in ("a.html", "b.html"))
    assert first == second


def test_corrections_reach_the_report(cli, tmp_path):
    source, judged, page = write_csv(tmp_path / "in.csv", ROWS[:-1]), tmp_path / "judged.csv", tmp_path / "r.html"
    cli("predict", "--input", source, "--output", judged, "--topics", "auto")
    rows = read_csv(judged)
    rows[0]["prediction"], rows[1]["prediction"], rows[3]["topic"] = "Positive", "", "Money"
    write_csv(judged, [list(rows[0]), *(row.values() for row in reversed(rows))], delimiter=";")
    assert cli("report", judged, "--output", page).out == "4 reviews, 3 mentions\n"
    assert all(part in answers(page) for part in ("staff</button> in 1 review", "Money</button> in 1 review"))
    cli("report", judged, "--output", page, fails="--overwrite")
    cli("report", source, "--output", page, "--overwrite", fails="no output of predict")
    rows[0]["prediction"] = "great"
    write_csv(judged, [list(rows[0]), *(row.values() for row in rows)])
    cli("report", judged, "--output", page, "--overwrite", fails="row 2: the prediction is 'great'")


_CELLS = (
    ["", "unknown", "1999-01-01", "2026-01-05", "2026-01-06", "2026-03-30"],
    ["", "n/a", "1", "5"],
    ["", "A", "a", "B"],
    ["", "negative", "neutral", "positive"],
    ["", "staff", "price"],
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.tuples(*map(st.sampled_from, _CELLS)), st.sampled_from([1, 40])), min_size=1, max_size=6))
def test_any_gaps_in_the_columns_still_give_a_report_of_every_review(tmp_path_factory, kinds):
    header = ["date", "rating", "shop", "text", "aspect", "mention", "prediction", "topic", "status"]
    cells = [kind for kind, copies in kinds for _ in range(copies)]
    rows = [[*own[:3], f"Box {at}", "Box", "Box", *own[3:], "ok"] for at, own in enumerate(cells)]
    path = write_csv(tmp_path_factory.mktemp("gaps") / "judged.csv", [header, *rows, ["Total", *[""] * 8]])
    (page,) = InsightJob(report=path.with_suffix(".html")).rebuild(JudgedFile(path), "it").values()
    assert re.search(rf"it: {len(rows)} reviews?, with {sum(bool(own[3]) for own in cells)} mention", page)


def test_edits_to_some_rows_of_a_review_do_not_split_it(tmp_path):
    text, header = (
        "Bad tea, bad tea, good cake.",
        ["checked", "id", "shop", "text", "mention", "prediction", "p_negative"],
    )
    rows = [
        ["x", 1, "A", text, "tea", "negative", 0.9],
        ["", 2, "B", text, "tea", "negative", 0.8],
        ["", 1, "A", text, "tea", "negative", 0.8],
        ["", 2, "B", text, "tea", "negative", 0.9],
        ["", 3, "", "Fine but cold.", "cold", "negative", ""],
        ["", 4, "C", "Fine but cold.", "Fine", "negative", 0.6],
    ]
    judged = JudgedFile(write_csv(tmp_path / "judged.csv", [header, *rows]))
    assert [(each.cells[2], len(each.rows)) for each in judged.reviews] == [("A", 2), ("B", 2), ("C", 2)]
    assert judged.remarks == ["The rows of some reviews differ in 'id'. A review's first row counts."]


def test_listed_aspects_stay_the_topics(cli, tmp_path):
    (tmp_path / "aspects.txt").write_text("value: price")
    source, judged = write_csv(tmp_path / "in.csv", [["text"], ["The price is too high."]]), tmp_path / "judged.csv"
    cli("predict", "--input", source, "--aspects", tmp_path / "aspects.txt", "--output", judged)
    cli("report", judged, "--output", tmp_path / "r.html")
    assert "value</button> in 1 review" in answers(tmp_path / "r.html")


def test_a_topic_column_may_be_moved_to_the_front(tmp_path):
    rows = [[topic, "Bad tea, bad cup.", word, "negative"] for topic, word in (("drinks", "tea"), ("china", "cup"))]
    judged = JudgedFile(write_csv(tmp_path / "judged.csv", [["topic", "text", "mention", "prediction"], *rows]))
    assert [each.sorted().topics for each in judged.reviews] == [["drinks", "china"]] and not judged.remarks
