"""A project survives kills and a full disk, refuses what it can't open, and opens what earlier releases stored."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tcl_absa.project.store import open_project
from tests.projects import CAFE, Desk, row_of
from tests.support import ROOT, read_csv, run_python, write_csv

FORMATS = ROOT / "tests/formats"


@pytest.mark.parametrize("kills", [8, pytest.param(50, marks=pytest.mark.slow)])
def test_kills_at_random_moments_change_nothing(real_cache, tmp_path, kills):
    out = run_python(Path(__file__).with_name("killed_work.py"), tmp_path, kills, PYTHONPATH=ROOT, timeout=1500)
    hits, is_same = out.split()[-2:]
    assert int(hits) >= kills and is_same == "True"


@pytest.mark.parametrize("pages", [1, 6, 14])
def test_after_a_full_disk_it_resumes(cafe, cli, monkeypatch, pages):
    rows = [CAFE[0], *(["2026-04-01", "York", f"Cake {number} was stale."] for number in range(150))]
    shutil.copy(cafe.path, (whole := Desk(cli, cafe.folder, "whole")).path)
    connect = sqlite3.connect

    def cramped(path, *arguments, **options):
        connection = connect(path, *arguments, **options)
        if path == cafe.path:
            connection.execute(f"PRAGMA max_page_count = {whole.path.stat().st_size // 4096 + pages}")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        cafe.add(rows, name="later.csv", fails="disk is full. What it holds is kept")
    for desk in (cafe, whole):
        desk.add(rows, name="later.csv")
    assert cafe.rows() == whole.rows()


def _newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


def _foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (_newer, "from a newer release"),
        (_foreign, "is no project"),
        (lambda path: path.write_text("date,review\n" * 50), "is damaged, or is no project"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "is damaged"),
        (lambda path: path.write_bytes((own := path.read_bytes())[:20_480] + bytes(8192) + own[28_672:]), "is damaged"),
    ],
)
def test_what_it_cannot_open_is_left_as_it_was(cafe, cli, damage, message):
    damage(cafe.path)
    before = cafe.path.read_bytes()
    cafe.add(CAFE, fails=message)
    cli("report", cafe.path, "--output", cafe.folder / "r.html", fails=message)
    assert cafe.path.read_bytes() == before


def test_a_second_writer_is_refused_and_a_reader_is_not(cafe, cli):
    with open_project(cafe.path, "write"):
        cafe.add(CAFE, fails="Another run is writing")
        assert cli("report", cafe.path, "--output", cafe.folder / "r.json").out.startswith("8 reviews")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_edited_output_of_0_2_opens_whole(desk, cli, suffix, judged_texts):
    judged = FORMATS / f"2/judged.{suffix}"
    assert desk.run("--input", judged).out == "6 reviews, 8 mentions\n" and not judged_texts
    rows = desk.rows()
    assert [(row["id"], row["mention"], row["prediction"], row["topic"]) for row in rows if row["id"] in "1456"] == [
        ("1", "staff", "negative", "staff"),
        ("1", "price", "neutral", "price"),
        ("4", "delivery", "negative", "Couriers"),
        ("4", "box", "", ""),
        ("5", "Tuesday", "neutral", "staff"),
        ("6", "", "", ""),
    ]
    cli("report", judged, "--output", desk.folder / "r.json")
    report = json.loads((desk.folder / "r.json").read_text())
    assert (report["reviews"], report["complaints"], report["rating"]["rated"]) == (6, 2, 6)


def test_a_topics_file_of_0_2_still_sorts(cli, real_cache, tmp_path):
    source = write_csv(tmp_path / "in.csv", [["text"], ["The box was crushed."], ["The bass is weak."]])
    cli("predict", "--input", source, "--topics", FORMATS / "2/topics.txt", "--output", tmp_path / "out.csv")
    assert [row["topic"] for row in read_csv(tmp_path / "out.csv")] == ["packaging", "sound"]


def test_the_first_format_of_a_project_opens_and_goes_on(desk, judged_texts):
    shutil.copy(FORMATS / "project-1.tcl", desk.path)
    assert desk.add(CAFE, name="later.csv").out.startswith("8 reviews") and len(judged_texts) == 3
    rows = desk.rows()
    assert (row_of(rows, "price")["prediction"], row_of(rows, "delivery", "very")["topic"]) == ("neutral", "Shipping")
