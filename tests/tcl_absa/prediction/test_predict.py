import json
import os
import subprocess
import sys
import time
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.records import read_record
from tcl_absa.outputs import sole_writer
from tcl_absa.project.store import open_project
from tcl_absa.tables import open_table, writers
from tcl_absa.tables.table import cell_text, unguard_formula
from tcl_absa.training.data_choice import DataChoice
from tcl_absa.training.labelled_files import read_labelled
from tcl_absa.training.models import checkpoint_recipe
from tcl_absa.training.preparation import prepare_features
from tests.support import ROOT, SENTENCE, read_csv, sample_examples, write_csv, write_xlsx

TWO, FILTHY = "Great view, terrible service.", "The bathroom was filthy."
ADDED = "aspect mention mention_start mention_end prediction confidence p_negative p_neutral p_positive status".split()  # noqa: SIM905
IDS = ["review_id", "mention_id"]
FORMATS = ["csv", "tsv", "txt", "xlsx", "jsonl", "parquet"]


@pytest.fixture
def predict(cli, checkpoint, tmp_path):
    def run(rows, *options, output="out.csv", fails=None):
        source = write_csv(tmp_path / "avis d’été.csv", rows) if isinstance(rows, list) else rows
        result = cli("predict", checkpoint, "--input", source, "--output", tmp_path / output, *options, fails=fails)
        result.rows = read_csv(tmp_path / output) if output.endswith(".csv") and not fails else None
        return result

    return run


def test_every_row_appears_in_order_and_the_last_line_counts(predict, tmp_path):
    texts = [TWO, "", "Never again.", FILTHY, FILTHY, "x" * 100_001]
    result = predict([["id", "Review", "Status"], *([f"00{n}", text, "=new"] for n, text in enumerate(texts))])
    assert list(result.rows[0]) == ["id", "Review", "Status", *ADDED[:-1], "status_tcl", *IDS]
    statuses = [(0, "ok"), (0, "ok"), (1, "empty_text"), (2, "no_aspect"), (3, "ok"), (4, "ok"), (5, "too_long")]
    assert [(r["id"], r["Review"], r["status_tcl"]) for r in result.rows] == [
        (f"00{n}", texts[n], s) for n, s in statuses
    ]
    assert (
        result.out
        == "6 reviews, 4 mentions; rows by status: ok 4, not_mentioned 0, no_aspect 1, empty_text 1, too_long 1\n"
    )
    assert "row 7 has 100,001 characters and the limit is 100,000" in result.err
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf") and len(list(tmp_path.iterdir())) == 2


def test_an_aspect_column_with_and_without_offsets(predict):
    rows = [
        ["text", "aspect", "start", "end"],
        ["tea, tea", "tea", "", ""],
        ["tea, tea", "tea", 5, 8],
        ["nice", "ice", "", ""],
    ]
    result = predict([*rows, [FILTHY, "", "", ""]]).rows
    assert list(result[0]) == [*rows[0], *ADDED[1:], *IDS]
    assert [(r["mention_start"], r["status"]) for r in result] == [
        ("0", "ok"),
        ("5", "ok"),
        ("5", "ok"),
        ("", "not_mentioned"),
        ("4", "ok"),
    ]
    assert (
        predict([rows[0], [FILTHY, "tea", "", ""]], "--find-aspects", "--overwrite").rows[0]["aspect_tcl"] == "bathroom"
    )
    predict([rows[0], ["tea, tea", "tea", 2, 5]], "--overwrite", fails="row 2: the text has 'a, ' at 2-5")


def test_topics_limit_and_sheet(predict, tmp_path):
    (tmp_path / "topics.txt").write_text("# ours\nroom: view, Bathroom\n\nprice\n", encoding="utf-16")
    book = write_xlsx(tmp_path / "in.xlsx", old=[["note"], ["x"]], new=[["note"], [TWO], [FILTHY]])
    options = ["--aspects", tmp_path / "topics.txt", "--sheet", "new", "--text-column", "note", "--limit", 1]
    rows = predict(book, *options, "--aspect", "service").rows
    assert [(r["aspect"], r["mention"]) for r in rows] == [("room", "view"), ("service", "service"), ("price", "")]
    (tmp_path / "topics.txt").write_text("room: view\nprice:\n")
    predict(book, *options, fails="topics.txt, line 2")


AWKWARD = ["=1+1 soup", "+soup", "-soup", "@soup", "'=soup", "<b>é</b>\r\n\tsoup 😀", "#N/A soup \x01_x0001_"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_stays_text_and_an_output_reads_back_as_labelled_data(predict, tmp_path, suffix):
    rows = [["=id", "text"], *(["-5", text] for text in [*AWKWARD, "none"])]
    predict(rows, "--aspect", "soup", output=f"out.{suffix}")
    path = tmp_path / f"out.{suffix}"
    table = open_table(path, header_names=["text"])
    cells = [[cell_text(cell) for cell in row] for _, row in table.rows()]
    is_guarded = suffix in ("csv", "tsv", "txt")
    assert [row[1].startswith("'") for row in cells[:4]] == [is_guarded] * 4 and cells[0][0] == "-5"
    texts = [unguard_formula(row[1]) if is_guarded else row[1] for row in cells[:-1]]
    assert texts == AWKWARD and {text[int(row[4]) : int(row[5])] for text, row in zip(texts, cells, strict=False)} == {
        "soup"
    }
    if suffix == "xlsx":
        assert {cell.data_type for column in load_workbook(path).active["A:B"] for cell in column} == {"s"}

    corpus = read_labelled(path)
    assert [(e.text, e.spans[0].start, e.spans[0].label) for e in corpus.examples] == [
        (text, text.index("soup"), row[6]) for text, row in zip(AWKWARD, cells, strict=False)
    ]
    assert "rows skipped because they have no mention: 1" in corpus.notes[-1]


@pytest.mark.parametrize("source", ["xlsx", "parquet"])
@pytest.mark.parametrize("target", ["xlsx", "parquet"])
def test_typed_cells_keep_their_types(predict, tmp_path, source, target):
    record = {"id": "00123", "day": datetime(2026, 5, 1, 9), "stars": 4, "price": 1.5, "paid": True, "text": FILTHY}
    write_xlsx(tmp_path / "in.xlsx", data=[list(record), list(record.values())])
    pq.write_table(pa.Table.from_pylist([record]), tmp_path / "in.parquet")
    predict(tmp_path / f"in.{source}", output=f"out.{target}")
    ((_, cells),) = open_table(tmp_path / f"out.{target}", header_names=["text"]).rows()
    assert [(type(cell), cell) for cell in cells[:6]] == [(type(value), value) for value in record.values()]


def test_a_workbooks_formats_are_kept_and_unmatched_aspects_named(predict, tmp_path):
    book = load_workbook(
        write_xlsx(tmp_path / "in.xlsx", a=[["day", "off", "text"], [datetime(2026, 5, 1), 0.25, TWO]])
    )
    book.active["A2"].number_format, book.active["B2"].number_format = "dd/mm/yyyy", "0%"
    book.save(tmp_path / "in.xlsx")
    assert "No review mentions 'a, b'" in predict(tmp_path / "in.xlsx", "--aspect", "a, b", output="out.xlsx").err
    assert [cell.number_format for cell in load_workbook(tmp_path / "out.xlsx").active[2][:2]] == ["dd/mm/yyyy", "0%"]


def test_excels_limits_are_not_met_in_silence(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "EXCEL_ROWS", 3)
    log = predict([["text", "note"], [FILTHY, "x" * 40_000], [TWO, ""]], output="out.xlsx").err
    assert "1 cells were cut" in log and [s.max_row for s in load_workbook(tmp_path / "out.xlsx")] == [3, 2]


def test_a_corrected_output_trains_as_it_is(predict, checkpoint, cli, tmp_path):
    rows = predict([["text", "prediction"], *([example.text, "old"] for example in sample_examples()[:70])]).rows
    for row in rows:
        row["prediction_tcl"] = {"positive": "Good", "": ""}.get(row["prediction_tcl"], "bad")
    corrected = write_csv(
        tmp_path / "fixed.csv", [rows[0], *(row.values() for row in rows)], "utf-8-sig", delimiter=";"
    )
    cli("train", "--from", checkpoint, "--train", corrected, "--epochs", 1, "--output", tmp_path / "m")
    assert read_record(tmp_path / "m")["labels"] == ["bad", "good"]


def test_outputs_are_checked_before_the_work(predict, tmp_path, monkeypatch):
    source = write_csv(tmp_path / "in.csv", [["text"], [FILTHY]])
    monkeypatch.setattr("modeling_tcl.reviews.ReviewReader.read", lambda *_: pytest.fail("the work started"))
    for name in ("old.xlsx", "~$old.xlsx"):
        (tmp_path / name).write_text("old")
    os.link(source, tmp_path / "link.csv")
    predict(source, output="old.xlsx", fails="--overwrite")
    predict(source, "--overwrite", output="old.xlsx", fails="open in Excel")
    predict(source, "--overwrite", output="in.csv", fails="never overwritten")
    predict(source, "--overwrite", output="link.csv", fails="never overwritten")
    predict(source, "--report", source, "--overwrite", fails="never overwritten")
    predict(source, "--report", tmp_path / "r.csv", fails="must end in .html")
    predict(
        source, "--aspects", write_csv(tmp_path / "t.txt", [["a"]]), "--overwrite", output="t.txt", fails="an input"
    )
    predict(source, output="absent/out.csv", fails="does not exist")
    predict(source, output="out.docx", fails="must end in")
    predict(source, "--report", tmp_path / "r.html", "--report-by", "month", fails="no column 'month'")
    predict([["text", "id"], [FILTHY, 1], [FILTHY, 2, 3]], fails="row 3")

    def denied(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", denied)  # the tests may run as root, whom nothing is denied
    predict(source, fails="Permission denied")
    assert (tmp_path / "old.xlsx").read_text() == "old" and not list(tmp_path.glob("*.partial"))


def judged_in(path):
    with open_project(path, checked=False) as project:
        return project.value("SELECT count(status) FROM texts")


def test_a_killed_job_resumes_to_the_same_rows(predict, checkpoint, tmp_path):
    """The first run is on a cp1252 console, which can't show the file's name."""
    rows = [["text"], *([f"{example.text} Visit {n}."] for n in range(4) for example in sample_examples())]
    source, journal = write_csv(tmp_path / "评论.csv", [["title"], *rows]), tmp_path / "out.csv.partial"
    command = [
        sys.executable,
        "run_absa.py",
        "predict",
        checkpoint,
        "--input",
        source,
        "--output",
        tmp_path / "out.csv",
    ]
    with subprocess.Popen(
        command, cwd=ROOT, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not (journal.exists() and judged_in(journal)):
            time.sleep(0.01)
        process.kill()
        assert rb"\u8bc4" in process.stderr.read()
    assert not (tmp_path / "out.csv").exists()
    predict(source, fails="--resume")
    predict(source, "--resume", "--aspect", "soup", fails="these differ: terms")
    resumed, unbroken = predict(source, "--resume"), predict(source, output="whole.csv")
    assert "Resuming after" in resumed.err and resumed.out == unbroken.out and not journal.exists()

    def numbers(row):
        return {name: float(cell) if cell and name.startswith(("p_", "conf")) else cell for name, cell in row.items()}

    assert list(map(numbers, resumed.rows)) == [pytest.approx(numbers(row), abs=1e-4) for row in unbroken.rows]


def test_one_text(cli, checkpoint):
    assert [line.split(" (")[0] for line in cli("predict", checkpoint, "--text", TWO).out.splitlines()] == [
        "view: positive",
        "service: negative",
    ]
    cli("predict", checkpoint, "--text", SENTENCE, "--aspect", "ice", fails="does not mention 'ice'")
    cli("predict", checkpoint, "--text", " ", fails="empty")
    cli("predict", checkpoint, "--text", SENTENCE, "--output", "a.csv", fails="--output can't be used with --text")


def test_the_tokenizer_works_in_spawned_workers(analyzer):
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    tokenizer = analyzer._reader.tokenizer
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert json.dumps(dict(pool.submit(tokenizer, SENTENCE, "price").result())) == json.dumps(
            dict(tokenizer(SENTENCE, "price"))
        )


def test_a_near_miss_is_named(predict, cli, checkpoint):
    text = "Great pizzas at fair prices!"
    cli("predict", checkpoint, "--text", text, "--aspect", "price", fails="add --aspect 'prices'")
    assert "`price: price, prices`" in predict([["text"], [text], ["Fair price."]], "--aspect", "price").err


def test_a_second_run_on_one_output_is_refused(predict, cli, features, tmp_path):
    with sole_writer(tmp_path / "out.csv", tmp_path / "model"):
        predict([["text"], [FILTHY]], fails="Another run is writing")
        cli("train", "--features", features, "--output", tmp_path / "model", fails="Another run is writing")
    assert predict([["text"], [FILTHY]]).rows


def test_a_long_review_can_be_written_by_sentence(predict, monkeypatch):
    monkeypatch.setattr("tcl_absa.project.exporting._WORDY_CHARS", 100)
    rows = [["text"], [""], [f"{TWO} {FILTHY}"]]
    assert "--sentences" in predict(rows).err
    empty, *found = predict(rows, "--sentences", "--overwrite").rows
    assert [row["text"] for row in found] == [TWO, TWO, FILTHY] and empty["status"] == "empty_text"
    assert all(row["text"][int(row["mention_start"]) : int(row["mention_end"])] == row["mention"] for row in found)


def test_a_full_disk_names_the_file_and_how_to_go_on(predict, monkeypatch):
    from lxml.etree import SerialisationError

    def full(*_):
        raise SerialisationError("IO_ENOSPC")

    with monkeypatch.context() as patch:
        patch.setitem(writers.WRITERS, ".xlsx", full)
        assert "--resume" in predict([["text"], [FILTHY]], output="out.xlsx", fails="out.xlsx: no space").err
    assert "Resuming after 1" in predict([["text"], [FILTHY]], "--resume", output="out.xlsx").err


def test_control_codes_reach_neither_the_terminal_nor_the_report(predict, tmp_path):
    source = write_csv(tmp_path / "a\x1b[2J.csv", [["title"], ["id", "text"], [1, f"\x1b[2J\x07{FILTHY}"]])
    log = predict(source, "--report", tmp_path / "r.html").err
    assert r"a\x1b[2J.csv" in log and not {"\x1b", "\x07"} & set(log + (tmp_path / "r.html").read_text())


def test_a_struck_mention_teaches_an_older_checkpoint_without_unteaching_the_other_words(predict, checkpoint, tmp_path):
    rows = predict([["text"], *([example.text] for example in sample_examples()[:70])]).rows
    next(row for row in rows if row["mention"])["prediction"] = ""
    corrected = write_csv(tmp_path / "fixed.csv", [rows[0], *(row.values() for row in rows)])
    start = load_checkpoint(checkpoint)
    train = prepare_features(DataChoice(files={"train": corrected}), checkpoint_recipe(start), start).train
    assert all(row["complete"] and min(row["span_tags"][1:-1]) == 0 for row in train)
