"""The real tcl-multilingual, and the English models' warning."""

import pickle

import pytest
from playwright.sync_api import expect

from modeling_tcl.reviews import Request
from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer
from tcl_absa.prediction.languages import EveryLanguageReader, LanguageCount, language_of
from tcl_absa.runtime.opening import open_reader
from tests.support import WIDTHS, read_csv, write_csv

# Each with the words for the staff, whom it blames.
MIXED = {
    "Das Hotel liegt gut, aber das Personal war sehr unfreundlich.": "Personal",
    "房间很干净。但是服务员的态度很差。": "服务员",
    "الغرفة نظيفة، لكن الخدمة سيئة للغاية.": "الخدمة",
    "The breakfast was great 😀 but the staff were rude.": "staff",
}


@pytest.fixture
def mixed(tmp_path):
    return write_csv(tmp_path / "in.csv", [["text"], *([text] for text in MIXED)])


def test_a_mixed_file_gives_offsets_and_one_report(multilingual, mixed, browser, cli, tmp_path):
    (tmp_path / "topics.txt").write_text("staff and service\nrooms\nfood")
    files = ["--topics", tmp_path / "topics.txt", "--output", tmp_path / "out.csv", "--report", tmp_path / "r.html"]
    assert "Warning" not in cli("predict", multilingual, "--input", mixed, *files).err
    rows = read_csv(tmp_path / "out.csv")
    assert all(row["text"][int(row["mention_start"]) : int(row["mention_end"])] == row["mention"] for row in rows)
    blamed = {
        row["text"]: row for row in rows if (row["topic"], row["prediction"]) == ("staff and service", "negative")
    }
    assert all(words in blamed[text]["mention"] for text, words in MIXED.items())

    page = browser.new_page(viewport={"width": WIDTHS[-1], "height": 760})
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("#topics")).to_contain_text("service (4 reviews)")
    page.locator(".bar").first.click()
    expect(page.locator("dialog li")).to_have_count(4)
    directions = page.locator("dialog li p").evaluate_all("all => all.map(each => getComputedStyle(each).direction)")
    assert sorted(directions) == ["ltr", "ltr", "ltr", "rtl"]
    expect(page.locator("dialog mark", has_text="服务员")).not_to_contain_text("房间")
    page.close()


def test_named_aspects_in_any_script(multilingual):
    reviews = Analyzer.from_pretrained(multilingual)(list(MIXED), [[words] for words in MIXED.values()])
    assert [(m.mention, m.prediction) for each in reviews for m in each.mentions] == [
        (words, "negative") for words in MIXED.values()
    ]


def test_an_english_model_says_so_once(opinion_checkpoint, mixed, cli, tmp_path):
    said = cli("predict", opinion_checkpoint, "--input", mixed, "--output", tmp_path / "out.csv").err
    assert said.count("tcl-multilingual") == 1 and all(code in said for code in ("de", "zh", "ar"))
    analyzer = Analyzer.from_pretrained(opinion_checkpoint)
    with pytest.warns(UserWarning, match="tcl-multilingual") as caught:
        for text in [*MIXED, *MIXED]:
            analyzer(text)
    assert len(caught) == 1


def test_with_no_model_named_each_text_gets_one_that_knows_its_language(multilingual, mixed, cli, tmp_path):
    said = cli("predict", "--input", mixed, "--output", tmp_path / "out.csv").err
    assert "3 of 4. tcl-multilingual reads them" in said and "Warning" not in said
    assert {row["text"] for row in read_csv(tmp_path / "out.csv") if row["prediction"] == "negative"} == set(MIXED)
    *others, english = MIXED
    expected = [*Analyzer.from_pretrained(multilingual)(others), Analyzer.from_pretrained("tcl-small")(english)]
    analyzer = pickle.loads(pickle.dumps(Analyzer()))
    assert analyzer(list(MIXED)) == expected
    words = analyzer.explain(others[0], expected[0].mentions[-1])
    assert max(words, key=lambda each: each.effect).word == "unfreundlich"


def test_articles_are_no_aspects(multilingual):
    review = Analyzer.from_pretrained(multilingual)("Das Essen war lecker, aber der Service war langsam.")
    assert [(m.aspect, m.prediction) for m in review.mentions] == [("Essen", "positive"), ("Service", "negative")]


def test_without_the_second_model_it_says_what_is_lost(real_cache):
    def offline():
        raise OSError("No network.")

    reader = EveryLanguageReader(open_reader("tcl-small"), offline)
    assert len(reader.read(list(map(Request, MIXED)))) == len(MIXED)
    assert LanguageCount(reader, MIXED).remark().startswith("Warning: ") and reader.problem == "No network."


def test_odd_english_is_english(real_cache):
    count = open_reader("tcl-small").tokenizer.featurizer().count
    english = [*example_reviews(), "Super sushi", "5/5 👍", "", "gr8 srvc", "See https://example.de/bewertung/schlecht"]
    assert {language_of(text, count) for text in english} == {"en"}
    assert language_of("Das Zimmer war leider nicht sauber.", count) == "de"
