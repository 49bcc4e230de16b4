import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.passages import is_one_item, split_passages
from modeling_tcl.reviews import ReviewReader, Verdict
from modeling_tcl.spans import Markers, find_any_mentions, find_mentions, without_stray_marks
from modeling_tcl.tagging import IGNORED, NUM_TAGS, decode_spans, find_spans, likely_spans, tag_opinions, tag_pieces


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
        ["It came on Monday.", "\nPros:\n- light\n- cheap", "\nCons:\n- battery\n- screen\n- keys", "\n\nI kept one."],
        ["Pros: it is cheap", "\n\nThe battery died.", "The screen cracked."],
        ["Pros: the size. The price is low.", "Cons: the lid. The cord."],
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


@pytest.mark.parametrize("kind", ["shared", "bytes"])
@given(st.lists(st.tuples(st.sampled_from(["bad", "doesn't fit", "far too small"]), st.booleans()), max_size=6))
def test_opinion_tags_decode_to_the_spans_that_made_them(tokenizers, kind, words):
    markers = Markers(" ".join(f"[[{word}]]" if is_opinion else word for word, is_opinion in words))
    offsets = tokenizers[kind].featurizer().pieces(markers.plain).offsets
    targets = tag_opinions(offsets, markers.spans, complete=True)

    def certain(state):
        """The state that is not taught says "outside", so reading the wrong one loses a span."""
        tags = [target % NUM_TAGS if target // NUM_TAGS == state else 0 for target in targets]
        return [[float(tag == each) for each in range(NUM_TAGS)] for tag in tags]

    config = SimpleNamespace(aspect_threshold=0.5, opinion_threshold=0.5, complaint_threshold=0.0)
    found = find_spans(markers.plain, offsets, np.array([certain(0), certain(0), certain(1)]), config)
    assert list(found.opinions) == markers.spans


def test_a_sure_opinion_with_unsure_ends_is_kept_and_an_unsure_one_is_doubtful():
    offsets, out, maybe_on = [(0, 1), (2, 3), (4, 5)], [1.0, 0.0, 0.0], [0.6, 0.0, 0.4]
    for begins, found in ((1.0, ({(0, 1): 0.6}, {})), (0.5, ({}, {(0, 1): 0.5})), (0.25, ({}, {}))):
        assert likely_spans("a b c", offsets, [[1 - begins, begins, 0.0], out, out], [maybe_on] * 3, 0.7, 0.4) == found


@pytest.mark.parametrize(
    ("found", "kept"),
    [
        ('soup"', "soup"),
        ('PS5"', "PS5"),
        ('"soup"', "soup"),
        ("(wifi),", "wifi"),
        ("pizza❤️", "pizza"),
        ("- tea...", "tea"),
    ]
    + [(whole, whole) for whole in ("C++", '4.5"', "$5 fee", "fish (cod)", '"hot" soup', "100%", "cafe\u0301")],
)
def test_a_found_span_loses_only_stray_marks(found, kept):
    assert found[slice(*without_stray_marks(found, (0, len(found))))] == kept


SYMBOLS = st.text(st.characters(categories=["S", "P"]) | st.sampled_from("😡😍❤\ufe0f\u200d“”"), max_size=3)


@pytest.mark.parametrize("kind", ["shared", "pair", "bytes", "words"])
@given(SYMBOLS, SYMBOLS)
def test_no_symbol_hides_the_word_that_it_touches(tokenizers, kind, before, after):
    tokenizer, start = tokenizers[kind], len(before) + 4
    pieces = tokenizer.featurizer().pieces(f"was {before}terrible{after}")
    ids = [each for each, (a, b) in zip(pieces.ids, pieces.offsets, strict=True) if a < start + 8 and start < b]
    assert tokenizer.backend_tokenizer.decode(ids).strip() == "terrible"


def test_thousands_of_emoji_make_no_large_graph(tokenizers):
    for kind in ("shared", "bytes"):
        featurizer = tokenizers[kind].featurizer()
        ((row,),) = featurizer.rows(featurizer.passages("Bad soup " + "😡" * 10_000, [(4, 8)], split=True))
        assert len(row["words"]) <= featurizer.max_length


def count_steps(work):
    """Lines of Python that `work` runs: a cost that doesn't depend on the machine."""
    steps = 0

    def trace(*_):
        nonlocal steps
        steps += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)
    return steps


def test_marks_cost_in_proportion_to_their_number(tokenizers):
    def work(count):
        markers = Markers("The [[soup]] is cold. " * count)
        tokenizers["shared"].featurizer().passages(markers.plain, markers.spans, split=True)
        assert [markers.in_plain(markers.as_given(span)) for span in markers.spans] == markers.spans

    work(1)
    assert count_steps(lambda: work(1000)) < 13 * count_steps(lambda: work(100))


def test_thousands_of_terms_are_compiled_once():
    terms = [f"term{number}" for number in range(4200)]
    find_any_mentions("tea", terms)
    assert count_steps(lambda: find_any_mentions("soup", terms)) < 30 * len(terms)


def test_a_lists_lines_are_apart_and_wrapped_lines_are_not():
    assert not is_one_item("Pros:\n- battery\n- bright", 8, 18) and is_one_item("Pros:\n- bright screen", 8, 15)
    assert is_one_item("The screen is\nbright", 4, 14)


@pytest.mark.parametrize(("blames", "kept"), [([0.4, 0.6], 1), ([0.4, 0.8], 2), ([0.4, 0.6, 0.6], 3), ([0.6], 1)])
def test_a_lone_complaint_amid_praise_must_be_sure(blames, kept):
    reader = SimpleNamespace(labels=["negative", "positive"], model=SimpleNamespace())
    reader.model.config = SimpleNamespace(lone_complaint_threshold=0.7)
    judged = {(at, at + 1): Verdict([blame, 1 - blame], [], False) for at, blame in enumerate(blames)}
    assert ReviewReader._credible(reader, judged) == list(judged)[:kept]
