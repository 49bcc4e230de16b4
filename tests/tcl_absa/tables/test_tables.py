import zipfile
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from modeling_tcl.examples import Span
from tcl_absa.tables import excel, open_table, records
from tcl_absa.tables.encoding import read_text
from tcl_absa.tables.review_files import InputChoice, ReviewFile
from tcl_absa.tables.table import guard_formula, unguard_formula
from tcl_absa.tables.writers import Column, write_rows
from tcl_absa.training.labelled_files import read_labelled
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
        (b"PK\x03\x04\x14\x00\x08\xa9", "not a text file"),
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
        (
            "a,b,Why come back to us?\nx,Review,Nice pizza\n",
            [["a", "b", "Why come back to us?"], ["x", "Review", "Nice pizza"]],
        ),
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
    assert [number for number, _ in table.rows()] == [
        2,
        4,
    ] and "wholly empty rows that were left out: 1." in table.notes[0]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "table"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    pd.DataFrame({"review": ["a", "b"]}).to_json(tmp_path / "a.json", orient=orient)
    assert [row[-1] for row in rows(tmp_path / "a.json")] == ["review", "a", "b"]


def text_column(path, content):
    path.write_text(content, encoding="utf-8")
    file = ReviewFile(InputChoice(path))
    return [each.text for _, _, own in file for each in own], " ".join(file.table.notes)


@pytest.mark.parametrize(
    ("content", "texts", "note"),
    [
        ("name,type,review\nBob,Comment,Nice pizza\nCy,Comment,Good wine\n", ["Nice pizza", "Good wine"], ""),
        ("name,type,review,Plan 2024\nBob,Comment,Nice pizza,a\nCy,Other,Cold,b\n", ["Nice pizza", "Cold"], ""),
        ("Reviews,Acme Hotel,May 2026\nname,review,stars\nBob Li,Nice pizza here.,5\n", ["Nice pizza here."], "row 2"),
        (",type,review\nx,Feedback,Nice pizza\ny,Other,Cold\n", ["Nice pizza", "Cold"], ""),
        ("verified_reviews,feedback\nGreat soup.,1\n", ["Great soup."], "'verified_reviews'"),
        ("text,comment\n1,Great\n", ["Great"], ""),
        ('Q1,body\nAge,Say more\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n4,Fine\n', ["Fine"], "row 3"),
        ('id,review\n1,ok\n2,"bad food\n3,fine\n4,it is 15"\n', ["ok", "bad food\n3,fine\n4,it is 15"], "row 3 has a"),
    ],
)  # fmt: skip
def test_the_right_cells_are_the_texts(tmp_path, content, texts, note):
    found, notes = text_column(tmp_path / "a.csv", content)
    assert found == texts and note in notes


def test_an_ordinary_review_of_several_lines_gets_no_warning_and_a_wordless_file_asks(tmp_path):
    assert text_column(tmp_path / "a.csv", 'id,review\n1,"Good, hot.\nCheap, too.\nYes, go."\n')[1].startswith(
        "Reading the"
    )
    with pytest.raises(ValueError, match="no column holds words"):
        text_column(tmp_path / "a.csv", "id,feedback\n1,5\n")


def test_other_encodings_are_found_or_named(tmp_path):
    russian = [["review"], ["Очень вкусный суп и вежливый официант"]]
    assert rows(write_csv(tmp_path / "a.csv", russian, "cp1251")) == russian
    western = [["review"], *[["Plain words, many of them."]] * 900, ["The café cost £5"], *[["More."]] * 300]
    assert rows(write_csv(tmp_path / "a.csv", western, "cp1252")) == western
    path = write_csv(tmp_path / "b.csv", [["review"], ["Dobrý oběd"]], "cp1250")
    assert next(open_table(path, header_names=["review"], encoding="cp1250").rows())[1] == ["Dobrý oběd"]
    with pytest.raises(ValueError, match="no text encoding"):
        open_table(path, header_names=["review"], encoding="czech")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff\r"), min_size=1))
def test_valid_utf8_is_always_read_as_it_is(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(f"a{text}".encode())
    assert read_text(tmp_path / "a.txt") == f"a{text}"


def rezipped(path, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in parts.items():
            new.writestr(name, change(data))
    return path


def test_styled_empty_rows_are_not_parsed(tmp_path, monkeypatch):
    styled = b"".join(b'<row r="%d"><c r="A%d" s="0"/></row>' % (n, n) for n in range(4, 100_000))
    path = write_xlsx(tmp_path / "a.xlsx", data=[["review"], ["a"], ["b"]])
    rezipped(path, lambda data: data.replace(b"</sheetData>", styled + b"</sheetData>"))
    seen = []
    monkeypatch.setattr(excel, "_value", lambda cell: seen.append(cell) or cell.value)
    assert rows(path) == [["review"], ["a"], ["b"]] and len(seen) < 5000


def test_a_workbooks_escapes_and_its_read_me_sheet(tmp_path):
    sheets = {"Read me": [["About this export"]], "data": [["review"], ["a_xD83D__xDE00__x000a_b"]]}
    assert rows(write_xlsx(tmp_path / "a.xlsx", **sheets)) == [["review"], ["a😀\nb"]]


def test_an_ods_workbook(tmp_path):
    office = "urn:oasis:names:tc:opendocument:xmlns"
    cell = '<table:table-row><table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"{cell.format(text)}</table:table-row>" for text in ("review", "Café"))
    spaces = " ".join(f'xmlns:{name}="{office}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="a">{body}</table:table></office:spreadsheet>'
        content = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
        book.writestr("content.xml", content)
    assert rows(tmp_path / "a.ods") == [["review"], ["Café"]]


def test_a_damaged_workbook_and_a_plain_zip_are_named(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", data=[["review"], *([f"text {n}"] for n in range(500))])
    data = path.read_bytes()
    at = data.index(b"xl/worksheets/sheet1.xml") + 200
    path.write_bytes(data[:at] + b"\xff" * 50 + data[at + 50 :])
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as other:
        other.writestr("[Content_Types].xml", "<Types/>")
    for name in ("a.xlsx", "b.xlsx"):
        with pytest.raises(ValueError, match=f"{name} is not a readable workbook"):
            rows(tmp_path / name)


def test_json_that_is_nested_odd_or_too_large(tmp_path, monkeypatch):
    path = tmp_path / "a.json"
    path.write_text('[{"review": "a", "dates": {"published": "2026-05-01"}, "\\ud800": 1}]')
    table = open_table(path, header_names=["review"])
    at = table.require("text", "dates.published")
    assert next(table.rows())[1][at] == "2026-05-01" and table.columns[2] == "\ufffd"
    for depth in (150, 1000):
        path.write_text('[{"review": "a", "b": ' + "[" * depth + "]" * depth + "}]")
        with pytest.raises(ValueError, match=r"a\.json.*nested more than 100"):
            rows(path)
    monkeypatch.setattr(records, "MAX_JSON_MB", 0)
    with pytest.raises(ValueError, match="the limit for"):
        rows(path)


@pytest.mark.parametrize("offsets", ["4,8", "5,9", "5,8", "N/A,N/A"])
def test_offsets_may_count_from_one_or_be_absent(tmp_path, offsets):
    (tmp_path / "a.csv").write_text(f"text,term,from,to,sentiment\nThe soup was cold.,soup,{offsets},negative\n")
    corpus = read_labelled(tmp_path / "a.csv")
    assert corpus.examples[0].spans == (Span(4, 8, "negative"),)
    assert any("count from 1" in note for note in corpus.notes) == offsets.startswith("5")


def test_setfits_ordinal_and_a_target_that_is_no_aspect(tmp_path):
    text = "The cheesecake beat the cake which was stale."
    path = write_csv(tmp_path / "a.csv", [["text", "span", "label", "ordinal"], [text, "cake", "negative", 1]])
    ((_, _, (request,)),) = ReviewFile(InputChoice(path))
    assert read_labelled(path).examples[0].spans == (Span(24, 28, "negative"),) and request.span == (24, 28)
    write_csv(path, [["target", "review"], ["Leeds", text]])
    assert ReviewFile(InputChoice(path)).aspect is None
    assert ReviewFile(InputChoice(path, aspect_column="target")).aspect == 0


def test_writers_keep_to_their_formats(tmp_path):
    columns = [Column(name, set()) for name in "abc"]
    with pytest.warns(UserWarning, match="1 cells were cut"):
        write_rows(tmp_path / "a.xlsx", columns, [["😀" * 20_000, Decimal("1.50"), datetime(1850, 1, 2)]])
    assert [cell.value for cell in load_workbook(tmp_path / "a.xlsx").active[2]] == ["😀" * 16_383, 1.5, "1850-01-02"]
    write_rows(tmp_path / "a.jsonl", columns[:1], [[{"x": [float("nan")]}]])
    assert (tmp_path / "a.jsonl").read_text() == '{"a": {"x": [null]}}\n'
    with pytest.raises(ValueError, match="16,384"):
        write_rows(tmp_path / "b.xlsx", columns * 6000, [])


def test_corrections_as_people_make_them(tmp_path):
    text = "The fish soup was good. Service was good."
    header = [
        "remarks",
        "feedback",
        "aspect",
        "mention",
        "mention_start",
        "mention_end",
        "prediction",
        "opinions",
        "implicit",
    ]
    edited = [text, 1, "soup", "fish soup", 9, 13, "positive", "was good", "FALSE"]
    added = [text, 1, "Service", "", "", "", "positive", "was good", ""]
    (example,) = read_labelled(write_csv(tmp_path / "a.csv", [header, edited, added])).examples
    assert [(each.aspect, each.opinion) for each in example.triplets] == [((4, 13), (14, 22)), ((24, 31), (32, 40))]
