import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.cleaning import Cleaned, is_empty
from modeling_tcl.spans import Edited, Markers


def pieces(text):
    return sum(1 if word in ("so", "bad", "good", "god") else 3 for word in text.split())


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("[[VIDEOID:9f8e]] The zip broke.", "The zip broke."),
        ("Unlike [[ASIN:B00X Some Lamp]] it hums", "Unlike it hums"),
        ("doesn&#39;t fit, fish &amp;amp; chips", "doesn't fit, fish & chips"),
        ('Bad.<br />Very <a href="x">bad</a>', "Bad.\nVery bad"),
        ("Too loud https://example.com/a?b=1.", "Too loud."),
        ("cold\u200bsoup, bro\u00adken, isn\u2019t", "cold soup, broken, isn't"),
        ("THE USB PORT I GOT IS DEAD. AVOID", "The usb port I got is dead. Avoid"),
        ("The USB port is AWFUL", "The USB port is awful"),
        ("sooo baaaad, not goooood", "so bad, not good"),
        ("The taste🤢🤢 :(", "The taste nauseated-face frowning-face"),
        ("★★☆☆☆", "2-star"),
        ("2 < 3 and 5 > 4, I <3 AAA cells; R&D", "2 < 3 and 5 > 4, I <3 AAA cells; R&D"),
    ],
)
def test_what_the_model_reads(typed, plain):
    assert Cleaned(typed, pieces).plain == plain


def test_marks_and_terms_are_found_in_the_cleaned_text():
    text = "[[VIDEOID:1]] The [[mac &amp; cheese]] 😀 is a face full"
    cleaned = Cleaned(text, pieces)
    assert [text[slice(*cleaned.as_given(span))] for span in cleaned.aspects] == ["mac &amp; cheese"]
    assert cleaned.mentions("mac & cheese") == cleaned.mentions("mac &amp; cheese") == cleaned.aspects
    assert [text[slice(*cleaned.as_given(span))] for span in cleaned.mentions("face")] == ["face"]
    assert not Markers("[[ASIN:B01]] fine").spans


def test_a_cell_of_na_is_no_text():
    assert all(map(is_empty, ["NA", " n/a ", "#N/A", ""])) and not any(map(is_empty, ["Na ja", "nah"]))


NOISE = [
    "&amp;",
    "<br>",
    "<b>",
    "\u200b",
    "\u00ad",
    "😡",
    " :) ",
    "[[",
    "]]",
    "  ",
    " http://a.b/c ",
    "AAAA",
    "İß",
    "\ud800",
]


@given(st.lists(st.sampled_from(NOISE) | st.text(max_size=3), max_size=8), st.integers(0, 8))
def test_a_word_keeps_its_place_in_any_noise(parts, at):
    text = "".join(parts[:at]) + ". marker ." + "".join(parts[at:])
    cleaned, start = Cleaned(text, pieces), text.index("marker")
    moved = cleaned.in_plain((start, start + 6))
    assert cleaned.plain[slice(*moved)] == "marker" and cleaned.as_given(moved) == (start, start + 6)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 3), st.text("xy", max_size=3))), st.data())
def test_any_span_goes_back_into_the_text(edits, data):
    edited = Edited("abcdefghijkl", [(start, start + size, new) for start, size, new in edits])
    start = data.draw(st.integers(0, len(edited.plain)))
    end = data.draw(st.integers(start, len(edited.plain)))
    left, right = edited.as_given((start, end))
    assert 0 <= left <= right <= 12 and set(edited.plain[start:end]) - {"x", "y"} <= set("abcdefghijkl"[left:right])
