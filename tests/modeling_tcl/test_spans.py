import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.passages import split_passages
from modeling_tcl.spans import Markers, find_any_mentions, find_mentions
from modeling_tcl.tagging import IGNORED, decode_spans, tag_pieces


@pytest.mark.parametrize(
    ("text", "term", "found"),
    [
        ("nice service", "ice", []),
        ("ICE, ice.", "Ice", ["ICE", "ice"]),
        ("the battery \u00a0\n life", "battery life", ["battery \u00a0\n life"]),
        ("the chef’s menu", "chef's menu", ["chef’s menu"]),
        ("I like C++, not C", "C++", ["C++"]),
        ('a 4.5" screen or 4x5" screen', '4.5" screen', ['4.5" screen']),
        ("net(wifi) and wifi", "(wifi)", ["(wifi)"]),
        ("agent 007 and 7", "007", ["007"]),
        ("cafe\u0301 or cafe", "café", ["cafe\u0301"]),
        ("İİ 😀 soup", "soup", ["soup"]),
        ("这里的服务很差", "服务", ["服务"]),
        ("anything", " ", []),
    ],
)
def test_whole_words_match_as_plain_text(text, term, found):
    assert [text[start:end] for start, end in find_mentions(text, term)] == found


def test_the_longer_of_two_overlapping_terms_wins():
    assert find_any_mentions("battery life and battery", ["battery", "life", "battery life"]) == [(0, 12), (17, 24)]


@given(st.text(), st.text(min_size=1).map(str.strip).filter(bool))
def test_a_term_is_found_where_it_was_put(after, term):
    assert find_mentions(f"{term} {after}", term)[0] == (0, len(term))


PLAIN = st.text(st.characters(exclude_characters="[]"), max_size=6)


@given(st.lists(st.tuples(PLAIN, PLAIN.filter(str.strip)), max_size=4))
def test_marked_spans_map_both_ways(parts):
    text = "".join(f"{before}[[{aspect}]]" for before, aspect in parts)
    markers = Markers(text)
    assert [markers.plain[slice(*span)] for span in markers.spans] == [aspect for _, aspect in parts]
    for span, (_, aspect) in zip(markers.spans, parts, strict=True):
        assert text[slice(*markers.as_given(span))] == aspect
        assert markers.in_plain(markers.as_given(span)) == span


@pytest.mark.parametrize(
    "passages",
    [
        ["Mr. Li's soup is good.", "The tea is bad!"],
        ["We had the soup. It was cold.", "It rained."],
        ["I ordered the steak. Terrible.", "I had tea. This was bad."],
        ["The service was\nREALLY bad.", "The tea was good."],
        ["battery", "\nscreen"],
        ["The soup? Cold.", '"Bad tea," I said.'],
        ["Good soup", "\nBad tea, as hard-wrapped\ntext goes on."],
    ],
)
def test_sentences_keep_the_context_that_they_need(parser, passages):
    text = " ".join(passages)
    found = split_passages(text, parser.sentence_starts(text))
    assert [text[slice(*span)] for span in found] == [passage.strip() for passage in passages]


@given(st.lists(st.sampled_from(["Soup", "it", " ", ". ", "?", "\n", "😀", "x" * 9, "-"]), max_size=120).map("".join))
def test_every_character_is_in_the_core_of_one_window_that_fits(tokenizers, text):
    for kind in ("shared", "bytes"):
        featurizer = tokenizers[kind].featurizer(16)
        passages = featurizer.passages(text, split=True, cover=True)
        assert "".join("".join(text[slice(*p.core)].split()) for p in passages) == "".join(text.split())
        assert all(len(featurizer.pieces(p.text).ids) <= 16 for p in passages)


@pytest.mark.parametrize("kind", ["shared", "bytes"])
@given(st.lists(st.tuples(st.sampled_from(["soup", "wi-fi", "crème brûlée", "xyzzy"]), st.booleans()), max_size=6))
def test_tags_decode_to_the_spans_that_made_them(tokenizers, kind, words):
    markers = Markers(" ".join(f"[[{word}]]" if is_aspect else word for word, is_aspect in words))
    offsets = tokenizers[kind].featurizer().pieces(markers.plain).offsets
    tags = tag_pieces(offsets, markers.spans, complete=True)
    certain = [[float(max(tag, 0) == each) for each in range(3)] for tag in tags]
    assert decode_spans(markers.plain, offsets, certain) == markers.spans


def test_partial_labels_say_nothing_about_other_words():
    offsets = [(0, 0), (0, 3), (4, 7), (7, 9)]
    assert tag_pieces(offsets, [(4, 9)], complete=False) == [IGNORED, IGNORED, 1, 2]
    assert tag_pieces(offsets, [(4, 9)], complete=True) == [IGNORED, 0, 1, 2]
