from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from preprocessing.tables import open_table
from preprocessing.tables.table import guard_formula, unguard_formula
from tests.support import write_csv, write_xlsx

CLEAN = [["id", "review"], ["00123", 'Café’s tea; "hot",\nand good'], ["2", ""], ["2", ""]]


def rows(path, sheet=None):
    table = open_table(path, header_names=["review", "reviews"], sheet=sheet)
    return [table.columns, *(cells for _, cells in table.rows())]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_every_spelling_gives_the_same_rows(tmp_path, encoding, separator):
    for line_end in ("\n", "\r\n", "\r"):
        for top in ([], [["Reviews"], [], ["", ""]], [["Export, May", "by branch", "page 1"]]):
            options = {"delimiter": separator, "lineterminator": line_end}
            assert rows(write_csv(tmp_path / "é.csv", [*top, *CLEAN, []], encoding, **options)) == CLEAN


def test_one_column_keeps_unquoted_commas_and_empty_texts(tmp_path):
    (tmp_path / "a.csv").write_text('review\ngood, cheap; fast\n\n"a, b"\n\n')
    assert rows(tmp_path / "a.csv") == [["review"], ["good, cheap; fast"], [None], ["a, b"]]


def test_plain_tsv_has_no_quoting(tmp_path):
    (tmp_path / "a.tsv").write_text('id\treview\n1\t"Good" tea\n2\t"open\n')
    assert rows(tmp_path / "a.tsv")[1:] == [["1", '"Good" tea'], ["2", '"open']]


def test_plain_lines(tmp_path):
    (tmp_path / "a.txt").write_bytes(b'"a", review\r\n\r\nb\n \n\n')
    assert rows(tmp_path / "a.txt") == [["text"], ['"a", review'], [""], ["b"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,review\n1,good, cheap\n", "row 2: it has a value beyond"),
        (b'id,review\n1,ok\n2,"never closed\n3,lost\n', "row 3: a quoted cell"),
        (b"id,review\n1,caf\xc3\xa9\n2,caf\xe9\n", "line 3: these bytes are not UTF-8"),
        (b"PK\x03\x04", "not a text file"),
    ],
)
def test_a_broken_csv_names_the_row(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.csv.*{message}"):
        rows(tmp_path / "a.csv")


def test_workbook_cells_are_read_as_shown(tmp_path):
    day = datetime(2026, 5, 1)
    path = write_xlsx(
        tmp_path / "a.xlsx", blank=[], data=[["Title"], [], ["id", "day", "review"], [123, day, "=great tea"]]
    )
    book = load_workbook(path)
    book["data"]["A4"].number_format = "00000"
    book.save(path)
    assert rows(path) == [["id", "day", "review"], ["00123", day, "=great tea"]]


def test_several_sheets_need_a_choice(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", May=[["review"], ["a"]], June=[["review"], ["b"]])
    assert rows(path, "June") == [["review"], ["b"]]
    for sheet in (None, "July"):
        with pytest.raises(ValueError, match="May, June"):
            rows(path, sheet)


@given(st.text("'=+-@ \t1.a", max_size=5))
def test_the_formula_guard_is_reversible(text):
    assert unguard_formula(guard_formula(text)) == text
    assert not guard_formula(text).startswith(("=", "@", "\t", "+a", "-a"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Reviews,May 2026\n\nid,review\n1,a\n", [["id", "review"], ["1", "a"]]),
        ("Report:,Reviews\nid,review,stars\n1,a,5\n", [["id", "review", "stars"], ["1", "a", "5"]]),
        ("Reviews, May 2026\nid;review\n1;a, b\n", [["id", "review"], ["1", "a, b"]]),
        ('id, review\n1, "a, b"\n', [["id", "review"], ["1", "a, b"]]),
        ("Reviews\nid,note\n1,a\n", [["id", "note"], ["1", "a"]]),
        ("Reviews\n\nreview\na\n", [["review"], ["a"]]),
        ("id,type,note\n1,x,a\n2,Review,b\n", [["id", "type", "note"], ["1", "x", "a"], ["2", "Review", "b"]]),
        ('id\treview\n1\t"Best\n2\tIt is 15"\n', [["id", "review"], ["1", '"Best'], ["2", 'It is 15"']]),
    ],
)
def test_titles_and_data_are_not_taken_for_the_header(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content)
    assert rows(tmp_path / "a.csv") == expected


def test_empty_rows_are_counted_and_a_txt_with_a_header_is_a_table(tmp_path):
    (tmp_path / "a.txt").write_text("id,review\n1,a\n,\n2,b\n")
    table = open_table(tmp_path / "a.txt", header_names=["review"])
    assert [number for number, _ in table.rows()] == [2, 4] and "1 wholly empty rows" in table.notes[0]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "table"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    pd.DataFrame({"review": ["a", "b"]}).to_json(tmp_path / "a.json", orient=orient)
    assert [row[-1] for row in rows(tmp_path / "a.json")] == ["review", "a", "b"]
