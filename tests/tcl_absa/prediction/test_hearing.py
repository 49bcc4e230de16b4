"""What the real tcl-small hears, however it is typed. None of these texts is among those that it learnt from."""

import pytest

from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer
from tests.support import read_csv, write_csv


@pytest.fixture(scope="module")
def small(real_cache):
    return Analyzer()


def kinds(review):
    return ["request" if mention.request else mention.prediction for mention in review.mentions]


@pytest.mark.parametrize(
    "text",
    [
        "They charged my card twice.",
        "Still waiting for the engineer after a month.",
        "[[VIDEOID:a1b2c3]] The battery is bad.",
        "The food was sooooo baaaad",
        "The delivery 😡😡",
        "One Star",
        "The battery dies fast.",
        "far from good",
        "used to be great",
        "much better at the place next door",
        "The coffee is far better across the road",
    ],
)
def test_complaints(small, text):
    assert set(kinds(small(text))) == {"negative"}


@pytest.mark.parametrize("text", ["Is the pizza good?", "Nothing to add", "None", "Can't come up with any cons", "N/A"])
def test_no_complaint(small, text):
    assert set(kinds(small(text))) <= (set() if "?" in text else {"positive"})
    assert (small(text).status == "empty_text") == (text == "N/A")


def test_requests_reach_the_file(real_cache, cli, tmp_path):
    texts = ["Please add a dark mode.", "Kindly improve your delivery times.", "I wish it had a strap", "It is ugly."]
    source = write_csv(tmp_path / "in.csv", [["text"], *([text] for text in texts)])
    cli("predict", "--input", source, "--output", tmp_path / "out.csv")
    rows = [(row["text"], row["prediction"], row["request"].lower()) for row in read_csv(tmp_path / "out.csv")]
    assert rows == [(text, "negative", str(text != texts[-1]).lower()) for text in texts]


def test_a_heading_says_what_a_bare_answer_means(small):
    assert kinds(small("Cons:\n- battery\n- screen\n- price")) == ["negative"] * 3
    reviews = small(["The parking"] * 3, heading=["Cons", "what_did_you_like", "What could we do better?"])
    assert list(map(kinds, reviews)) == [["negative"], ["positive"], ["request"]]
    with pytest.raises(ValueError, match="2 texts but 1 headings"):
        small(["a", "b"], heading=["Cons"])


def test_a_span_never_ends_inside_a_hyphenated_word(small):
    (mention,) = small("Too many pop-up ads").mentions
    assert mention.aspect in ("pop-up ads", "ads")


@pytest.mark.parametrize(
    "typed",
    [
        lambda text: text.replace("'", "&#39;").replace(". ", ".<br />") + " https://example.com/r/1",
        lambda text: text.replace(" ", "\u200b").replace("'", "\u2019").replace("er", "e\u00adr"),
        str.upper,
    ],
)
def test_markup_and_capitals_lose_nothing(small, typed):
    texts = example_reviews()[:60]
    clean, noisy = small(texts), small(list(map(typed, texts)))
    assert sum(kinds(one) == kinds(other) for one, other in zip(clean, noisy, strict=True)) >= 58
    assert all(r.text[m.mention_start : m.mention_end] == m.mention for r in noisy for m in r.mentions)
