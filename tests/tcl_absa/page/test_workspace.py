"""The page's messages without a browser: its limits, its words, and workspaces of format 1."""

import base64
import shutil
import time

import pytest

from tcl_absa.page import jobs, transfers
from tcl_absa.page.answers import answer
from tcl_absa.page.workspace import Workspaces
from tcl_absa.project.exporting import Export
from tcl_absa.training.labelled_files import read_labelled
from tests.projects import row_of
from tests.support import ROOT, read_csv

TOKEN = "0" * 32


@pytest.fixture
def workspaces(analyzer, real_cache):
    own = Workspaces(analyzer, None)
    yield own
    own(TOKEN).delete()


def ask(workspaces, action="", **message):
    """The notices, once any job has ended."""
    notices = answer(workspaces, {"token": TOKEN, "action": action, **message})["notices"]
    while workspaces(TOKEN).task.is_running:
        time.sleep(0.02)
    return [each["words"] for each in notices + answer(workspaces, {"token": TOKEN})["notices"]]


def upload(workspaces, content, name="in.csv"):
    return ask(workspaces, "upload", name=name, size=len(content), offset=0, part=base64.b64encode(content).decode())


def test_the_limits_are_stated_and_leave_no_project(workspaces, monkeypatch):
    assert upload(workspaces, b"text\nGreat view.\n", "../../in.csv") == []
    monkeypatch.setattr(transfers, "MAX_UPLOAD_MB", 0)
    monkeypatch.setattr(jobs, "MAX_REVIEWS", 0)
    assert "the limit for the page" in upload(workspaces, b"text\nBad.\n")[0]
    assert "files of 0 reviews" in ask(workspaces, "add", fields={"texts": ["text"]})[0]
    assert workspaces(TOKEN).projects == {}


def test_messages_name_the_pages_fields_and_no_path(workspaces):
    upload(workspaces, b"text,when\nGreat view.,3/4/2026\n")
    error = ask(workspaces, "add", fields={"texts": ["text"], "date": "when"})[0]
    assert error.endswith("can be read in two ways. Choose day-first or month-first with “Date order”.")
    assert ask(workspaces, "add", fields={"texts": ["absent"]})[0].startswith("in.csv has no")


def test_a_workspace_of_format_1_opens_with_its_corrections_and_its_model(workspaces, opinion_checkpoint, tmp_path):
    own = workspaces(TOKEN)
    shutil.copytree(ROOT / "tests/formats/2/workspace", own.folder)
    shutil.copytree(opinion_checkpoint, own.folder / "my-model")
    assert ask(workspaces) == []
    keys = {path.stem: key for key, path in own.projects.items()}
    with own.project(keys["in"]) as project:
        Export(project, topics=True).write(tmp_path / "out.csv")
        assert (
            own.analyzer_for(project)("The box was crushed.").mentions and own.model_key(project.settings) == keys["in"]
        )
    rows = read_csv(tmp_path / "out.csv")
    assert len({row["review_id"] for row in rows}) == 6
    assert [
        (row_of(rows, words)["prediction"], row_of(rows, words)["topic"]) for words in ("price", "box", "delivery")
    ] == [
        ("neutral", "price"),
        ("", ""),
        ("negative", "staff"),
    ]
    (earlier,) = read_labelled(own.path_of(keys["Corrections of earlier files"])).examples
    assert (earlier.text, earlier.spans[0].label) == ("The soup was cold.", "neutral")
