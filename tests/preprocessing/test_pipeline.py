import copy
from dataclasses import replace

import pytest

from modeling_tcl.batching import ASPECT_FIELDS
from modeling_tcl.examples import Example, Span
from modeling_tcl.parsing import Parser
from preprocessing import pipeline
from preprocessing.splits import sentence_key, split_off
from tests.support import KINDS, SENTENCE, sample_examples

LABELS = ["negative", "positive"]
EXAMPLE = Example(SENTENCE, (Span(4, 9, "positive"), Span(26, 33, "negative")))


def rows(examples, tokenizer, labels=LABELS):
    return pipeline.featurize(examples, tokenizer, labels, source="set").to_list()


@pytest.mark.parametrize("kind", KINDS)
def test_training_features_are_the_tokenizers(tokenizers, kind):
    made = rows([EXAMPLE], tokenizers[kind])
    assert [row["labels"] for row in made] == ([[1, 0]] if kind in ("shared", "bytes") else [[1], [0]])
    for name, value in tokenizers[kind](SENTENCE, "service").items():
        assert (made[-1][name][-1] if name in ASPECT_FIELDS else made[-1][name]) == value


def test_the_span_head_learns_from_conflicts_and_empty_sentences_but_not_from_partial_ones(tokenizers):
    examples = [Example("The soup", (Span(4, 8, None),)), Example("Never again"), replace(EXAMPLE, complete=False)]
    conflict, empty, partial = (row["span_tags"][1:-1] for row in rows(examples, tokenizers["shared"]))
    assert (conflict, empty) == ([0, 1], [0, 0]) and set(partial) == {1, -100}


def test_reviews_are_split_as_predict_splits_them(tokenizers):
    review = Example("We went. Bad soup.", (Span(13, 17, "negative"),), is_review=True)
    made = rows([review], tokenizers["shared"])
    assert [(row["text"], row["spans"]) for row in made] == [("We went.", []), ("Bad soup.", [[4, 8]])]


def test_the_cache_is_used_until_something_changes(tokenizers, parser, tmp_path, monkeypatch):
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path))
    calls, compute = [], pipeline.example_rows
    monkeypatch.setattr(pipeline, "example_rows", lambda *arguments: calls.append(1) or compute(*arguments))
    tokenizer = tokenizers["shared"]
    assert rows([EXAMPLE], tokenizer) == rows([EXAMPLE], tokenizer) and len(calls) == 1

    shorter, other_parser = copy.copy(tokenizer), copy.copy(tokenizer)
    shorter.model_max_length = 64
    nlp = Parser(parser.data, "").nlp
    nlp.remove_pipe("attribute_ruler")
    other_parser.parser = Parser.from_spacy(nlp)
    for changed in (shorter, other_parser, tokenizers["bytes"], tokenizers["pair"]):
        rows([EXAMPLE], changed)
    rows([EXAMPLE], tokenizer, LABELS[::-1])
    rows([replace(EXAMPLE, complete=False)], tokenizer)
    assert len(calls) == 7


def test_the_dev_split_is_by_sentence_and_ignores_order():
    examples = sample_examples()
    examples += [replace(example, text=example.text.upper() + "!") for example in examples]
    train, dev = ({sentence_key(example.text) for example in part} for part in split_off(examples, 0.1))
    assert not train & dev and len(dev) / len(train | dev) == pytest.approx(0.1, abs=0.005)
    assert {sentence_key(example.text) for example in split_off(examples[::-1], 0.1)[1]} == dev
