import copy
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, DataCollatorWithPadding

from modeling_tcl import TCLTokenizer
from tests.support import KINDS, SENTENCE


def aspect_text(tokenizer, encoded):
    words = [word for word, is_aspect in enumerate(encoded["aspect_mask"]) if is_aspect]
    ids = encoded["input_ids"][encoded["word_starts"][words[0]] : encoded["word_ends"][words[-1]]]
    return tokenizer.decode(ids).strip()


@pytest.fixture
def tokenizer(tokenizers):
    return tokenizers["shared"]


def test_real_parse_gives_the_tree_and_the_key_phrases(tokenizer):
    encoded = tokenizer(SENTENCE, "service")
    relations = [tokenizer.settings["relations"][index] for index in encoded["relation_ids"]]
    assert relations[5:9] == ["det:child", "<aspect>", "nsubj:head", "2:con"]
    assert encoded["key_phrase_mask"] == [0, 1, 0, 1, 0, 0, 1, 0, 1, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_all_ways_to_name_an_aspect_agree(tokenizers, kind):
    tokenizer = tokenizers[kind]
    expected = tokenizer(SENTENCE, "service")
    assert aspect_text(tokenizer, expected) == "service"
    assert tokenizer(SENTENCE.replace("service", "[[service]]")) == expected
    assert tokenizer(SENTENCE, aspect_spans=(26, 33)) == expected
    assert tokenizer([SENTENCE], aspect_spans=[(26, 33)]) == {name: [value] for name, value in expected.items()}


def test_pair_encoding_is_the_encoders_own(tokenizers, workspace):
    own = AutoTokenizer.from_pretrained(workspace / "bert")(SENTENCE, "service")
    assert {name: tokenizers["pair"](SENTENCE, "service")[name] for name in own} == dict(own)


def test_a_repeated_aspect_warns_unless_chosen(tokenizer):
    with pytest.warns(UserWarning, match=r"2 times.*\[\[soup\]\]"):
        assert tokenizer("soup and soup", "soup")["aspect_mask"] == [1, 0, 0]
    assert tokenizer("soup and [[soup]]", "soup")["aspect_mask"] == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("nice service", "ice"), {}, "'ice' is not in the text"),
        (("nice service",), {}, "0 marked aspects"),
        (("[[a]] [[b]]",), {}, "2 marked aspects"),
        (("nice",), {"aspect_spans": (2, 9)}, "covers no word"),
        (("a b", "b"), {"aspect_spans": (0, 1)}, "covers 'a', not"),
        ((["a", "b"], ["a"]), {}, "2 texts but 1"),
        (([None], ["a"]), {}, "must be a string"),
        (("a " * 50_001, "a"), {}, "limit is 100,000"),
        (("a " * 200,), {"aspect_spans": (0, 399)}, "longer than the window"),
        (("a " * 200,), {"sentence_only": True}, "window holds 128"),
        (("a \u200b b",), {"aspect_spans": (2, 3)}, "holds no word"),
        (("a b", "a"), {"parses": {"heads": [0]}}, "supplied parse"),
    ],
)
def test_bad_input_names_its_cause(tokenizer, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        tokenizer(*arguments, **options)


def test_a_span_that_cuts_a_word_takes_the_word(tokenizer):
    assert tokenizer("the service", aspect_spans=(6, 9))["aspect_mask"] == [0, 1]


def test_one_piece_can_serve_two_words(tokenizer):
    encoded = tokenizer("I cannot eat soup", "soup")
    assert encoded["word_starts"][1] == encoded["word_starts"][2]


@pytest.mark.parametrize("kind", ["shared", "bytes"])
def test_special_tokens_in_a_review_are_text(tokenizers, kind):
    tokenizer = tokenizers[kind]
    tokenizer.encode("resets the backend", truncation=True, max_length=3, split_special_tokens=False)
    ids = tokenizer("[SEP] </s> $T$ [PAD] <mask> soup", "soup")["input_ids"]
    assert len(ids) > 10 and not set(ids[1:-1]) & set(tokenizer.all_special_ids)


@pytest.mark.parametrize("kind", KINDS)
@given(st.text(max_size=12), st.text(max_size=12))
def test_any_surrounding_text_keeps_the_alignment(tokenizers, kind, before, after):
    text, start = f"{before} soup {after}", len(before) + 1
    assert aspect_text(tokenizers[kind], tokenizers[kind](text, aspect_spans=(start, start + 4))) == "soup"


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_text_keeps_a_window_around_a_late_aspect(tokenizers, kind):
    tokenizer = tokenizers[kind]
    with pytest.warns(UserWarning, match="only the part around"):
        assert tokenizer("We went there. " * 300 + SENTENCE, "service") == tokenizer(SENTENCE, "service")
    run_on = tokenizer("and then " * 600 + "the service was poor", "service", truncation=True)
    assert 120 < len(run_on["input_ids"]) <= 128 and aspect_text(tokenizer, run_on) == "service"


def test_a_sentence_is_parsed_once_and_only_when_needed(tokenizer, monkeypatch):
    parsed, run = [], tokenizer.parser._run
    monkeypatch.setattr(tokenizer.parser, "_run", lambda texts, tags: parsed.extend(texts) or run(texts, tags))
    text = "New tea, soup and rice."
    tokenizer([text, text], ["tea", "soup"])
    tokenizer(text, "rice")
    assert list(tokenizer("Never parsed.", sentence_only=True)) == ["input_ids", "attention_mask"]
    parse = {"offsets": [(0, 3), (4, 7)], "tags": ["ADJ", "NOUN"], "heads": [1, 1], "labels": ["odd", "ROOT"]}
    supplied = tokenizer("bad tea", "tea", parses=parse)
    assert [tokenizer.settings["relations"][index] for index in supplied["relation_ids"]] == ["<unknown>", "<aspect>"]
    assert parsed == [text]


def test_the_stock_collator_pads_like_a_batch_call(tokenizer):
    texts, aspects = [SENTENCE, "Bad xyzzy."], ["price", "xyzzy"]
    batch = tokenizer(texts, aspects, padding=True, return_tensors="pt")
    rows = [dict(tokenizer(*pair)) for pair in zip(texts, aspects, strict=True)]
    for form in (rows, [{name: torch.tensor(value) for name, value in row.items()} for row in rows]):
        torch.testing.assert_close(dict(DataCollatorWithPadding(tokenizer)(form)), dict(batch))
    fixed = tokenizer(texts, aspects, padding="max_length", max_length=32, return_tensors="np")
    assert {value.shape for value in fixed.values()} == {(2, 32)}


@pytest.mark.parametrize("kind", KINDS)
def test_saving_copying_and_pickling_change_nothing(tokenizers, kind, tmp_path):
    tokenizer = tokenizers[kind]
    tokenizer.save_pretrained(tmp_path)
    loaded = TCLTokenizer.from_pretrained(tmp_path)
    for other in (loaded, pickle.loads(pickle.dumps(copy.deepcopy(loaded)))):
        assert other(SENTENCE + " [SEP]", "price") == tokenizer(SENTENCE + " [SEP]", "price")
    assert "Permission is hereby granted" in (tmp_path / "parser_licence.txt").read_text(encoding="utf-8")
    (tmp_path / "parser.msgpack").unlink()
    with pytest.raises(OSError, match=r"lacks parser\.msgpack"):
        TCLTokenizer.from_pretrained(tmp_path)
