"""The served page, in a real browser."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.projects import CAFE, TOPICS, row_of
from tests.support import MARKUP, ROOT, WIDTHS, read_csv, write_csv, write_xlsx

_CONTRAST = """(mark) => {
  const light = (colour) => Math.max(...colour.match(/[\\d.]+/g).slice(0, 3).map(Number));
  return [light(getComputedStyle(mark).color), getComputedStyle(mark).backgroundColor];
}"""


class Server:
    def __init__(self, *options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.command = [sys.executable, "-u", "run_absa.py", "serve", *options, "--port", str(port)]

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        assert any(self.url in line for line in self.process.stdout)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture(scope="module")
def server(multilingual):
    expect.set_options(timeout=60_000)
    (own := Server()).start()
    yield own
    own.stop()


@pytest.fixture
def visit(browser, server):
    """Each call is another visitor."""
    pages = []

    def open_page(width=WIDTHS[0], scheme="light"):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 760}, color_scheme=scheme))
        page.set_default_timeout(60_000)
        page.goto(server.url)
        expect(page.get_by_text("Start a project from a file")).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.close()


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("#tcl [aria-current]", has_text=name)).to_be_visible()


def told(page, level, words):
    """Each notice must be where its reader is looking."""
    expect(page.locator(f".{level}-notice").first).to_contain_text(words)
    for notice in page.locator("#notices .notice").all():
        expect(notice).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)


def judge(page, path, topics=TOPICS):
    upload(page, path)
    page.get_by_label("Topics", exact=True).fill(topics)
    click(page, "Judge the file")


def mention(page, words):
    return page.locator(".mention", has=page.locator(f"b:text-is({words!r})")).first


def downloaded(page, name, folder):
    tab(page, "Files")
    with page.expect_download() as download:
        click(page, name)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def stored(words):
    files = Path(os.environ["TCL_ABSA_CACHE"], "page").rglob("*")
    return any(words.encode() in path.read_bytes() for path in files if path.is_file())


@pytest.mark.parametrize(("width", "scheme"), list(zip(WIDTHS, ("light", "dark"), strict=True)))
def test_two_months_of_work(visit, tmp_path, width, scheme):
    page, secret = visit(width, scheme), f"{width}{scheme}"
    first = [*CAFE[:6], ["2026-02-20", "York", f"I went on Monday, {secret}. {MARKUP}"]]
    judge(page, write_csv(tmp_path / "February.csv", first))
    told(page, "done", "February has 6 reviews")
    expect(page.frame_locator("#report").locator("#counts")).to_contain_text("6 reviews")

    tab(page, "Reviews")
    click(mention(page, "price"), "neutral")
    expect(mention(page, "price")).to_contain_text("Corrected")
    mention(page, "staff").get_by_label("Topic of this mention").select_option(label="other")
    expect(mention(page, "staff")).to_contain_text("Moved")
    ink, paper = page.locator(".review mark").first.evaluate(_CONTRAST)
    assert (ink > 200) == (scheme == "dark") and "0.24" in paper
    page.get_by_label("Search").fill("MONDAY")
    page.get_by_label("Search").press("Enter")
    expect(page.locator("#total")).to_contain_text("1 review")
    page.get_by_text("Add a mention that was missed").click()
    page.get_by_label("Its words").fill("on Sunday")
    click(page, "Add")
    told(page, "error", "Give words of this review")
    page.get_by_label("Its words").fill("on monday")
    click(page, "Add")
    expect(mention(page, "on Monday")).to_contain_text("Added")
    assert page.locator("img[src=x]").count() == 0 and page.title() != "ran"

    tab(page, "Topics")
    page.locator("[data-shown=coffee]").get_by_label("Name of this topic").fill("Drinks")
    click(page.locator("[data-shown=coffee]"), "Rename")
    told(page, "done", "“coffee” is now “Drinks”")
    expect(page.locator("[data-shown=Drinks]")).to_contain_text("1 complain · 2 praise")
    page.locator("[data-shown=price]").get_by_label("Merge this topic into").select_option(label="Drinks")
    click(page.locator("[data-shown=price]"), "Merge")
    click(page, "Yes")
    told(page, "done", "“price” is now part of “Drinks”")

    tab(page, "Files")
    (tmp_path / "Setting up survey.png").write_bytes(b"\x89PNG")
    upload(page, tmp_path / "Setting up survey.png")
    told(page, "error", "Setting up survey.png")
    upload(page, write_csv(tmp_path / "March.csv", [CAFE[0], *CAFE[4:]]))
    click(page, "Add to February")
    told(page, "done", "9 reviews")
    page.get_by_label("Only", exact=True).select_option(label="shop: Leeds")
    expect(page.frame_locator("#report").locator("#counts")).to_contain_text("4 reviews")
    page.get_by_label("Compare since").fill("2026-03-01")
    click(page, "Compare")
    expect(page.frame_locator("#report").locator("#since")).to_be_visible()

    tab(page, "Topics")
    page.locator("[data-shown=delivery]").get_by_role("link", name="Issues").click()
    page.get_by_label("Name of this issue").fill("Takes ages")
    click(page.locator("li.issue"), "Rename")
    told(page, "done", "is now “Takes ages”")
    rows = read_csv(judged := downloaded(page, "Judged, as CSV", tmp_path))
    assert [row_of(rows, "price")[name] for name in ("prediction", "topic")] == ["neutral", "Drinks"]
    assert row_of(rows, "staff")["topic"] == "other" and row_of(rows, "delivery", "very")["issue"] == "Takes ages"
    upload(page, judged)
    click(page, "Apply the file")
    told(page, "done", "9 reviews")

    project = downloaded(page, "The project", tmp_path)
    click(page, "Delete the project")
    click(page, "No")
    assert stored(secret)
    click(page, "Delete the project")
    click(page, "Yes")
    told(page, "done", "deleted")
    assert not stored(secret)
    upload(page, project)
    expect(page.locator("#size")).to_have_text("9 reviews")


def test_choices_survive_a_reload_and_guesses_stop_nothing(visit, tmp_path):
    rows = [["time", "score", "review", "other"], ["10:30", "high", "Great coffee.", "The staff were rude."]]
    page = visit()
    upload(page, write_xlsx(tmp_path / "in.xlsx", Reviews=rows, Notes=[["comments"], ["Exported in May."]]))
    told(page, "error", "Choose one with “Sheet”")
    page.get_by_label("Sheet").select_option("Reviews")
    page.get_by_role("checkbox", name="review").uncheck()
    page.get_by_role("checkbox", name="other").check()
    page.get_by_label("Sheet").focus()
    page.keyboard.press("Tab")
    with page.expect_response(lambda response: "York" in (response.request.post_data or "")):
        page.get_by_label("Project name").fill("York")
        page.get_by_label("Project name").press("Enter")
    page.reload()
    expect(page.get_by_role("checkbox", name="review")).not_to_be_checked()
    click(page, "Judge the file")
    told(page, "done", "York has 1 review")
    tab(page, "Reviews")
    expect(page.locator(".review .text")).to_have_text("The staff were rude.")
    stranger = visit()
    assert "York" not in stranger.locator("body").inner_text()
    tab(page, "Projects")
    click(page, "Delete them all")
    click(page, "Yes")
    expect(page.locator("#projects")).to_have_count(0)


def test_a_long_job_can_be_cancelled_and_outlives_a_restart(visit, server, tmp_path):
    page, rows = visit(WIDTHS[-1]), ([f"I went on day {number}."] for number in range(6000))
    judge(page, write_csv(tmp_path / "many.csv", [["text"], *rows]))
    expect(page.locator("#progress")).to_contain_text("Judging")
    click(page, "Cancel")
    told(page, "note", "")
    expect(page.locator(".unfinished")).to_contain_text("still to be judged")
    click(page, "Go on")
    expect(page.locator("#progress")).to_contain_text("Judging")
    server.stop()
    told(page, "warning", "does not answer")
    server.start()
    told(page, "warning", "stopped when the server did")
    click(page, "Go on")
    told(page, "done", "6,000 reviews")
    tab(page, "Reviews")
    page.get_by_label("Show").select_option("nothing")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#tcl")).to_contain_text("Page 2 of")


@pytest.fixture
def tiny_server(opinion_checkpoint, real_cache, browser, tmp_path):
    (own := Server(opinion_checkpoint, "--project", tmp_path / "served.tcl")).start()
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(own.url)
    yield own, page
    page.close()
    own.stop()


@pytest.mark.slow
def test_fine_tuning_shows_its_progress_and_scores_and_leaves_no_orphan(tiny_server, tmp_path):
    server, page = tiny_server
    upload(page, write_csv(tmp_path / "in.csv", [["text"], ["The box was crushed."], ["Lovely colour."]]))
    click(page, "Add to served")
    told(page, "done", "2 reviews")
    tab(page, "Reviews")
    click(mention(page, "box"), "positive")
    tab(page, "Model")
    click(page, "Fine-tune on my corrections")
    expect(page.locator("#progress")).to_contain_text("step by step", timeout=200_000)
    expect(page.locator("#scores")).to_contain_text("rightly before", timeout=200_000)
    page.get_by_label("Judge with").select_option(label="Fine-tuned on served")
    click(page, "Judge everything again")
    told(page, "done", "2 reviews")

    click(page, "Fine-tune on my corrections")
    while not (children := psutil.Process(server.process.pid).children()):
        time.sleep(0.1)
    server.stop()
    _, alive = psutil.wait_procs(children, timeout=8)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_one_review_is_judged_and_explained_and_markup_stays_text(visit):
    page = visit()

    def one_review(text, aspects=""):
        page.get_by_label("Review", exact=True).fill(text)
        page.get_by_label("Aspects", exact=True).fill(aspects)
        click(page, "Judge")
        return page.locator("#judged")

    tab(page, "One review")
    expect(one_review("The soup was awful.").locator(".lead")).to_contain_text("awful")
    assert not {"“was”", "“The”"} & set(page.locator(".lead").inner_text().replace(".", "").split())
    expect(one_review("The prices are fair.", "price")).to_contain_text("“prices” is not counted as “price”")
    expect(one_review("Das Personal war sehr unfreundlich.")).to_contain_text("negative")
    text = f"{MARKUP} <u>soup</u>"
    expect(one_review(text, "soup, <s>absent</s>").locator(".text")).to_have_text(text)
    assert page.locator("img[src=x], s, #judged .text u").count() == 0 and page.title() != "ran"
