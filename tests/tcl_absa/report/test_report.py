"""The report in a real browser, and `tcl-absa report`."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from playwright.sync_api import expect

from results.measure import planted
from tests.judged_files import judged
from tests.support import MARKUP, WIDTHS, read_csv, run_cli, write_csv

pytestmark = pytest.mark.usefixtures("real_cache")
ROWS = [
    ["shop", "text"],
    ["A", "The staff were rude."],
    ["A", "The staff were rude."],
    ["B", "The crew was unhelpful. The price is too high."],
    ["B", "I bought it on Tuesday."],
    [MARKUP, f"The [[<i>waiter</i>]] was rude {MARKUP} </script>"],
]
_LISTS = """async () => {
  const [dialog, wrong] = [document.querySelector("dialog"), []];
  for (const figure of document.querySelectorAll("[data-select]")) {
    figure.click();
    while (!dialog.open) await new Promise((resolve) => setTimeout(resolve));
    const listed = dialog.querySelectorAll("li").length + waiting.length;
    if (listed !== +figure.dataset.count) wrong.push([figure.dataset.title, listed]);
    dialog.close();
  }
  return [document.querySelectorAll("[data-select]").length, wrong];
}"""


@pytest.fixture(scope="module")
def made(real_cache, tmp_path_factory):
    """A project with a finished rise, as HTML, as JSON and as an export."""
    source, topics = planted.write(folder := tmp_path_factory.mktemp("planted"), 0, ["finished rise", "stars alone"])
    files = ["--project", folder / "p.tcl", "--output", folder / "out.csv", "--report", folder / "r.html"]
    assert run_cli("predict", "--input", source, "--topics", topics, *files) == 0
    assert run_cli("report", folder / "p.tcl", "--output", folder / "r.json") == 0
    return folder


@pytest.fixture
def show(browser):
    pages = []

    def open_page(path, width=WIDTHS[0]):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 760}))
        page.fetched = []
        page.on("request", lambda request: page.fetched.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_the_json_equals_a_recount_of_the_export(made):
    report, rows = read_json(made / "r.json"), read_csv(made / "out.csv")

    def count(**cells):
        return len({row["review_id"] for row in rows if all(row[key].startswith(own) for key, own in cells.items())})

    blame = {"prediction": "negative", "request": "False"}
    assert (report["reviews"], report["complaints"]) == (count(), count(**blame))
    for topic in report["topics"]:
        kinds = (blame, {"prediction": "positive"}, {"request": "True"})
        assert [topic[key] for key in ("complaints", "praise", "requests")] == [
            count(topic=topic["name"], **own) for own in kinds
        ]
        assert all(own["reviews"] == count(topic=topic["name"], issue=own["name"]) for own in topic["issues"])
    for split in (report["over_time"], *report["groups"]):
        for row in split["rows"]:
            within = {split["column"]: row["name"]}
            assert row["topics"] == {name: count(topic=name, **within, **blame) for name in row["topics"]} != {}
    battery = next(each for each in report["topics"] if each["name"] == "battery")
    assert battery["cost"]["each"] == pytest.approx(1.5, abs=0.15)


def test_the_html_equals_the_json_and_every_click_lists_that_many(made, show):
    report, page = read_json(made / "r.json"), show(made / "r.html")
    assert {key: page.locator(f"#{key} dd").inner_text().strip() for key in report["story"]} == report["story"]
    for topic, section in zip(report["topics"], page.locator(".topic").all(), strict=True):
        counts = [topic["complaints"], topic["praise"], topic["requests"], *topic["other_labels"].values()]
        assert section.locator(".bar b").all_inner_texts() == [f"{own:,}" for own in counts if own]
        sizes = [f"{own['reviews']:,} reviews" for own in topic["issues"] if own["complaints"]]
        assert section.locator(".issue .quiet").all_text_contents() == sizes
    shares = [row["complaints"] / row["reviews_read"] for row in report["over_time"]["rows"]]
    bars = (
        page.locator(".wide figure").first.locator("i").evaluate_all("all => all.map(i => parseFloat(i.style.height))")
    )
    assert max(bars) <= 100 and bars == pytest.approx([own * max(bars) / max(shares) for own in shares], abs=0.2)
    figures, wrong = page.evaluate(_LISTS)
    assert figures > 100 and wrong == []


@pytest.mark.parametrize("width", WIDTHS)
def test_the_story_leads_to_its_reviews(made, show, width):
    page = show(made / "r.html", width)
    expect(page.locator("#cost")).to_contain_text("battery")
    expect(page.locator("#worse")).to_contain_text(re.compile("shipping.*between March 2025 and May 2025, now over"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width and len(page.fetched) == 1
    page.locator("#worse a").first.click()
    expect(page.locator("dialog li small").first).to_contain_text("2025-05")
    assert all(
        any(own in text for own in planted.SENTENCES["shipping"][0])
        for text in page.locator("dialog li p").all_inner_texts()
    )
    page.get_by_role("button", name="Close").click()

    quote = page.locator("blockquote").first
    day, shop, _, number = quote.locator(".about").inner_text().split(" · ")
    row = next(row for row in read_csv(made / "out.csv") if f"review {row['review_id_tcl']}" == number)
    assert (row["date"], row["shop"]) == (day, shop) and quote.locator("mark").inner_text() in row["text"]
    quote.locator(".about").click()
    expect(page.locator("dialog li p")).to_have_text(row["text"])
    page.get_by_role("button", name="Close").click()
    page.get_by_label("Search the reviews").fill("WEEKS LATE")
    page.get_by_role("button", name="Search").click()
    found = {row["review_id"] for row in read_csv(made / "out.csv") if "weeks late" in row["text"]}
    expect(page.locator("dialog [role=status]")).to_contain_text(f"{len(found)} reviews")
    page.get_by_role("button", name="Close").click()
    with page.expect_download() as download:
        page.get_by_text("Download the tables").click()
    with download.value.path().open("rb") as file:
        assert load_workbook(file).sheetnames == ["Topics", "Issues", "Findings", "Over time", "Groups"]


def test_a_file_that_holds_only_a_sample_says_so(made, show, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tcl_absa.report.quotes._UNPACKED_BYTES", 1)
    cli("report", made / "p.tcl", "--output", tmp_path / "r.html", "--since", "2025-06")
    page = show(tmp_path / "r.html")
    expect(page.locator("#sample")).to_contain_text("only a sample")
    page.locator("#since button").first.click()
    expect(page.locator("dialog [role=status]")).to_contain_text("A sample")


def test_markup_stays_text(show, cli, tmp_path):
    cli("predict", "--input", write_csv(tmp_path / "in.csv", ROWS), "--report", tmp_path / "r.html")
    page = show(tmp_path / "r.html")
    expect(page.locator(".groups th[scope=row]")).to_have_text(["A", "B", MARKUP])
    page.locator("#standing a").first.click()
    expect(page.locator("dialog")).to_contain_text(f"{MARKUP} </script>")
    assert page.locator("img, mark i").count() == 0 and page.title() != "ran"


def test_what_an_english_model_cannot_read_is_left_out_and_said(cli, tmp_path):
    rows = [*ROWS[:-1], *[["DE", "Das Personal war leider sehr unfreundlich zu uns."]] * 3]
    files = ["--output", tmp_path / "out.csv", "--report", tmp_path / "r.json"]
    cli("predict", "tcl-small", "--input", write_csv(tmp_path / "in.csv", rows), *files)
    report = read_json(tmp_path / "r.json")
    assert report["reviews_read"] == 4 and "3 in a language that the model can't read" in report["story"]["left-out"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_an_output_gives_the_same_report_again(cli, tmp_path, suffix):
    output, source = tmp_path / f"judged{suffix}", write_csv(tmp_path / "in.csv", ROWS[:-1])
    cli("predict", "--input", source, "--output", output, "--report", tmp_path / "a.json", "--topics", "auto")
    assert cli("report", output, "--output", tmp_path / "b.json").out == "4 reviews, 4 mentions\n"
    assert read_json(tmp_path / "a.json") == read_json(tmp_path / "b.json")
    cli("report", output, "--output", tmp_path / "b.json", fails="--overwrite")
    cli("report", source, "--output", tmp_path / "c.html", fails="no output of predict")


_CELLS = (
    ["", "unknown", "1999-01-01", "2026-01-05", "2026-01-06", "2026-03-30"],
    ["", "n/a", "1", "5"],
    ["", "A", "a", "B"],
)
_KINDS = st.tuples(
    st.tuples(*map(st.sampled_from, _CELLS)), st.sampled_from([None, [], ["staff"], ["+staff", "price"]])
)


@settings(max_examples=30)
@given(st.lists(st.tuples(_KINDS, st.sampled_from([1, 40])), min_size=1, max_size=6))
def test_any_gaps_in_the_columns_still_give_a_report_of_every_review(tmp_path_factory, kinds):
    reviews = [kind for kind, copies in kinds for _ in range(copies)]
    path = judged(tmp_path_factory.mktemp("gaps"), ["date", "rating", "shop"], reviews)
    assert run_cli("report", path, "--output", path.with_suffix(".html")) == 0
    assert re.search(rf"judged.csv</bdi>: {len(reviews)} review", path.with_suffix(".html").read_text(encoding="utf-8"))


def test_listed_aspects_stay_the_topics(cli, tmp_path):
    (tmp_path / "aspects.txt").write_text("value: price")
    source, output = write_csv(tmp_path / "in.csv", [["text"], ["The price is too high."]]), tmp_path / "judged.csv"
    cli("predict", "--input", source, "--aspects", tmp_path / "aspects.txt", "--output", output)
    cli("report", output, "--output", tmp_path / "r.json")
    assert [each["name"] for each in read_json(tmp_path / "r.json")["topics"]] == ["value"]
