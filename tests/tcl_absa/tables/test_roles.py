"""Which columns are taken for the texts, the id and the aspects."""

import pytest

from tcl_absa.tables.review_files import InputChoice, ReviewFile
from tests.support import write_csv, write_xlsx

TEXTS = ["The lectures were dull.", "Too much homework for me.", "I loved every week of it.", "Spring came late."]
TEXTS += ["The room was always cold.", "Fair marks and quick replies."]


def opened(tmp_path, columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return ReviewFile(InputChoice(write_csv(tmp_path / "in.csv", rows)))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"review": TEXTS, "comments": ["Thank you for your visit."] * 6}, ["review"]),
        ({"title": TEXTS[::-1], "body": TEXTS, "name": ["Ann Lee"] * 6}, ["title", "body"]),
        (
            {"What went well?": TEXTS, "What should change?": TEXTS[::-1], "age": range(6)},
            ["What went well?", "What should change?"],
        ),
        ({"text": TEXTS, "clean_text": [text.lower() for text in TEXTS]}, ["text"]),
        ({"Bewertung": TEXTS, "Ort": ["Bad Homburg"] * 6, "url": ["https://a.example/b c"] * 6}, ["Bewertung"]),
    ],
)
def test_the_writers_prose_is_read(tmp_path, columns, expected):
    file = opened(tmp_path, columns)
    assert [file.table.columns[at] for at in file.texts] == expected


@pytest.mark.parametrize("rows", [[[text] for text in TEXTS], [[at, text, 5] for at, text in enumerate(TEXTS)]])
def test_a_file_with_no_header_is_asked_about(tmp_path, rows):
    with pytest.raises(ValueError, match="may be a review and no header"):
        ReviewFile(InputChoice(write_csv(tmp_path / "in.csv", rows)))


def test_a_school_term_is_no_aspect_and_a_products_id_no_reviews(tmp_path):
    file = opened(tmp_path, {"id": [7, 7, 7, 8, 8, 8], "term": ["Fall", "Spring"] * 3, "comment": TEXTS})
    assert file.aspect is None and file.id is None


def test_two_sheets_that_may_hold_the_reviews_are_asked_about(tmp_path):
    sheets = {"Reviews": [["What did you think?"], *zip(TEXTS)], "Notes": [["comments"], ["Exported in May."]]}
    with pytest.raises(ValueError, match="several sheets"):
        ReviewFile(InputChoice(write_xlsx(tmp_path / "in.xlsx", **sheets)))
