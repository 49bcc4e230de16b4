"""The served page, in a real browser."""

import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tcl_absa.page import workspace as workspaces
from tcl_absa.page.notices import Notice
from tcl_absa.page.tasks import Task
from tcl_absa.page.uploads import Settings
from tests.support import MARKUP, ROOT, WIDTHS, read_csv, write_csv

REVIEWS = [["id", "note"], [1, "The box was crushed."], [2, "Arrived broken."], [3, f"Lovely colour. {MARKUP}"]]


class Server:
    def __init__(self, checkpoint):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.command = [sys.executable, "-u", "run_absa.py", "serve", checkpoint, "--port", str(port)]

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        assert any(self.url in line for line in self.process.stdout)

    def stop(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def server(opinion_checkpoint, real_cache):
    expect.set_options(timeout=30_000)
    own = Server(opinion_checkpoint)
    own.start()
    yield own
    own.stop()


@pytest.fixture
def visit(browser, server):
    """Each call is another visitor."""
    pages = []

    def open_page(width=WIDTHS[0]):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.goto(server.url)
        expect(page.get_by_text("Reviews: CSV")).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def judge(page, path):
    page.locator("input[type=file]").first.set_input_files(path)
    expect(page.locator("#preview")).to_contain_text(path.name)
    button(page, "Judge the file").click()


def one_review(page, text, aspects=""):
    tab(page, "One review")
    page.get_by_label("Review", exact=True).fill(text)
    page.get_by_label("Aspects", exact=True).fill(aspects)
    button(page, "Judge").click()
    return page.locator("#judged")


def mention(page, words):
    return page.locator(".mention", has=page.locator("mark", has_text=words))


def test_from_an_upload_to_a_fine_tuned_model(visit, server, tmp_path):
    page = visit()
    judge(page, write_csv(tmp_path / "in.csv", REVIEWS))
    expect(page.locator(".done-notice")).to_contain_text("3 reviews")
    expect(page.frame_locator("#report").locator("#counts")).to_contain_text("3 reviews")
    tab(page, "Mentions")
    button(mention(page, "box"), "positive").click()
    expect(mention(page, "box")).to_contain_text("Corrected")
    button(mention(page, "Arrived broken"), "Strike out").click()
    expect(mention(page, "Arrived broken")).to_contain_text("Struck out")
    mention(page, "colour").locator("select").select_option("other")
    expect(mention(page, "colour")).to_contain_text("Corrected")
    page.get_by_label("Search").fill("BOX")
    expect(page.locator(".mention mark")).to_have_text(["box"])
    assert page.locator("img[src=x]").count() == 0 and page.title() != "ran"

    stranger = visit()
    assert "in.csv" not in stranger.locator("body").inner_text() and stranger.locator(".mention").count() == 0
    served = one_review(stranger, "The box was crushed.", "box").inner_text()
    stranger.close()

    server.stop()
    server.start()
    page.reload()
    tab(page, "Download")
    with page.expect_download() as download:
        page.locator("a[download='in-judged.csv']").click()
    rows = {row["mention"]: row for row in read_csv(download.value.path())}
    assert (rows["box"]["prediction"], rows["Arrived broken"]["prediction"]) == ("positive", "")
    assert rows["colour"]["topic"] == "other"

    tab(page, "Fine-tune")
    button(page, "Fine-tune on my corrections").click()
    expect(page.locator(".notice", has_text="Your model is ready").or_(page.locator(".error-notice"))).to_be_visible(
        timeout=200_000
    )
    assert page.locator(".error-notice").all_inner_texts() == []
    assert one_review(page, "The box was crushed.", "box").inner_text() != served


def test_thousands_of_reviews_on_a_phone_can_be_cancelled_and_judged(visit, tmp_path):
    page, rows = visit(WIDTHS[-1]), ([f"The box {number} was crushed."] for number in range(4000))
    judge(page, write_csv(tmp_path / "many.csv", [["text"], *rows]))
    expect(page.locator("#progress")).to_be_visible()
    button(page, "Cancel").click()
    expect(page.locator(".notice")).to_contain_text("Cancelled")
    button(page, "Judge the file").click()
    expect(page.locator(".done-notice")).to_contain_text("4,000 reviews", timeout=200_000)
    report = page.frame_locator("#report")
    report.locator(".bar").first.click()
    expect(report.locator("dialog li").first).to_contain_text("crushed")
    tab(page, "Mentions")
    expect(page.locator(".mention")).to_have_count(25)
    button(page, "Next").click()
    expect(page.locator("#mentions")).to_contain_text("Page 2 of")
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTHS[-1]


def test_one_review_is_judged_and_explained_and_markup_stays_text(visit):
    page = visit()
    one_review(page, "Lovely colour, but it faded quickly.")
    expect(page.locator("#judged tr")).to_contain_text(["Aspect", "colour “Lovely”", "none named “faded”"])
    page.get_by_role("radio", name="faded").check()
    expect(page.locator("#why")).to_contain_text("faded")

    text = f"{MARKUP} <u>soup</u>"
    one_review(page, text, "<u>soup</u>, <s>absent</s>")
    expect(page.locator("#judged .review")).to_have_text(text)
    expect(page.locator("#judged")).to_contain_text("Not mentioned: <s>absent</s>")
    assert page.locator("img[src=x], s, #judged u, label u").count() == 0 and page.title() != "ran"


@pytest.fixture
def own(analyzer, tmp_path):
    return workspaces.Workspace(tmp_path / "own", analyzer)


def test_an_upload_is_copied_and_has_limits(own, tmp_path, monkeypatch):
    upload = write_csv(tmp_path / "in.csv", [["text"], ["The bathroom was filthy."]])
    own.take(upload)
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="the limit for the page"):
        patch.setattr(workspaces, "MAX_UPLOAD_MB", 0)
        own.take(upload)
    upload.unlink()
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="The page takes 0 reviews"):
        patch.setattr(workspaces, "MAX_REVIEWS", 0)
        own.judge(Settings(text="text"), Task())
    assert own.judge(Settings(text="text"), Task()) == "1 review, with 1 mention."
    assert own.sort("plumbing: bathroom", Task()) and own.results().entries[0].row.topic == "plumbing"
    own.erase()
    assert not own.folder.exists() and own.results() is None


def test_messages_name_the_pages_fields_and_no_path(own, tmp_path):
    own.take(write_csv(tmp_path / "in.csv", [["text", "when"], ["Great view.", "3/4/2026"]]))
    with own.reporting():
        own.judge(Settings(text="text", date="when"), Task())
    message = "The dates in 'when', such as '3/4/2026', can be read in two ways. Choose under “Date order”."
    assert own.notices[0] == Notice("error", message)
    with own.reporting():
        own.judge(Settings(text="absent"), Task())
    assert own.notices[0].text.startswith("in.csv has no") and "--" not in own.notices[0].text


def test_a_refused_file_and_a_mistyped_topic_lose_nothing(visit, tmp_path):
    page = visit()
    judge(page, write_csv(tmp_path / "in.csv", REVIEWS))
    page.get_by_text("Change the topics").click()
    page.get_by_label("The report's topics").fill("packaging\n: colour")
    button(page, "Use these topics").click()
    expect(page.locator(".error-notice")).to_contain_text("line 2")
    expect(page.get_by_label("The report's topics")).to_have_value("packaging\n: colour")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "photo.png")
    expect(page.locator(".error-notice")).to_contain_text(".png")
    page.reload()
    expect(page.frame_locator("#report").locator("#counts")).to_contain_text("3 reviews")


def test_corrections_that_no_longer_apply(own, tmp_path):
    own.take(write_csv(tmp_path / "in.csv", [["text"], [text := "The bathroom was filthy."]]))
    own.judge(Settings(text="text", topics="plumbing: bathroom\nwifi"), Task())
    (entry,) = own.results().entries
    own.corrections.change(text, entry.row.mention, topic="wifi", prediction="negative")
    assert own.results().corrected(entry.review, entry.row, own.corrections).topic == "wifi"
    own.sort("plumbing: bathroom", Task())
    assert own.results().corrected(entry.review, entry.row, own.corrections).topic == "plumbing"
    with own.reporting():
        own.judge(Settings(text="text", words="filthy"), Task())
    assert "did not find: 1." in own.notices[-1].text
