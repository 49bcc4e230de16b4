"""Work that must not be done twice, and `Analyzer` in other processes. Speed itself is left to the benchmark."""

import os
import pickle
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.batching import batches_by_length
from tcl_absa import Analyzer
from tcl_absa.checkpoints.finding import default_checkpoint
from tests.support import SENTENCE, run_python, sample_examples

TEXTS = [example.text for example in sample_examples()]
IN_DATASETS = """
import sys, datasets, torch
from tcl_absa import Analyzer

torch.set_num_threads(2)
analyzer, texts = Analyzer.from_pretrained(sys.argv[1]), sys.argv[2:]

def judge_with(batch, analyzer):
    return {"labels": [[m.prediction for m in review.mentions] for review in analyzer(batch["text"])]}

def judge(batch):
    return judge_with(batch, analyzer)

expected = judge({"text": texts})["labels"]
data = datasets.Dataset.from_dict({"text": texts})
inherited = data.map(judge, batched=True, num_proc=2)
pickled = data.map(judge_with, fn_kwargs={"analyzer": analyzer}, batched=True, num_proc=2)
print(list(inherited["labels"]) == list(pickled["labels"]) == expected, sum(map(len, expected)))
"""


def probabilities(reviews):
    return [share for review in reviews for mention in review.mentions for share in mention.probabilities.values()]


@pytest.mark.parametrize("aspects", [None, [["price"], ["service"], ["price"]]])
def test_a_repeated_text_is_encoded_and_parsed_once(analyzer, aspects, monkeypatch):
    reader, encoded, parsed = analyzer._reader, [], []
    parser = reader.tokenizer.parser
    parser.forget()
    monkeypatch.setattr(parser, "_run", lambda texts, tags, run=parser._run: parsed.extend(texts) or run(texts, tags))
    with reader.model.encoder.register_forward_hook(lambda _, __, output: encoded.append(len(output[0]))):
        together = analyzer([SENTENCE] * 3, aspects)
    assert encoded == [1] and parsed == [SENTENCE]
    apart = [analyzer(SENTENCE, aspects and aspects[at]) for at in range(3)]
    assert probabilities(together) == pytest.approx(probabilities(apart), abs=1e-5)


def test_the_tree_needs_no_tagger(parser):
    for fast, whole in zip(parser.parse(TEXTS, tags=False), parser.parse(TEXTS), strict=True):
        assert {**fast, "tags": whole["tags"]} == whole and not any(fast["tags"]) and all(whole["tags"])


@given(st.lists(st.integers(1, 130), max_size=80), st.integers(1, 400), st.integers(0, 60))
def test_batches_hold_each_row_once_and_keep_to_both_limits(lengths, max_pieces, max_padding):
    batches = list(batches_by_length(dict(enumerate(lengths)), max_pieces, max_padding))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for own in ([lengths[index] for index in batch] for batch in batches):
        assert len(own) == 1 or len(own) * max(own) <= min(max_pieces, sum(own) + max_padding)
    assert len(list(batches_by_length(dict(enumerate(lengths)), 10**6, 10**6))) <= 1


def test_out_of_memory_the_batch_is_halved(analyzer, monkeypatch):
    model, expected, sizes = analyzer._reader.model, analyzer(TEXTS), []

    def encode(input_ids, encode=model.encode, **others):
        sizes.append(input_ids.numel())
        if input_ids.numel() > limit:
            raise torch.cuda.OutOfMemoryError
        return encode(input_ids=input_ids, **others)

    monkeypatch.setattr(model, "encode", encode)
    limit = 200
    assert probabilities(analyzer(TEXTS)) == pytest.approx(probabilities(expected), abs=1e-5)
    assert 1 <= sum(size > limit for size in sizes) <= 3
    limit = 0
    with pytest.raises(torch.cuda.OutOfMemoryError):
        analyzer(TEXTS)


def test_an_analyzer_pickles_as_its_name_and_notices_new_weights(analyzer, checkpoint, tmp_path):
    assert len(pickle.dumps(analyzer)) < 1000
    assert pickle.loads(pickle.dumps(analyzer))(SENTENCE) == analyzer(SENTENCE)
    built = Analyzer(analyzer._reader.model, analyzer._reader.tokenizer)
    assert pickle.loads(pickle.dumps(built))(SENTENCE) == analyzer(SENTENCE)

    shutil.copytree(checkpoint, tmp_path / "copy")
    pickled = pickle.dumps(Analyzer.from_pretrained(tmp_path / "copy"))
    os.utime(tmp_path / "copy/model.safetensors", (0, 0))
    with pytest.raises(ValueError, match="no longer holds"):
        pickle.loads(pickled)(SENTENCE)


@pytest.mark.slow
def test_an_analyzer_works_in_datasets_map_with_several_processes(checkpoint):
    same, mentions = run_python("-c", IN_DATASETS, checkpoint, *TEXTS[:40]).split()
    assert same == "True" and int(mentions) > 20


def test_bf16_is_close_to_fp32(analyzer, checkpoint):
    rough = Analyzer.from_pretrained(checkpoint, device="cpu", precision="bf16")
    ours, theirs = (probabilities([each(SENTENCE, ["price", "service"])]) for each in (analyzer, rough))
    assert ours == pytest.approx(theirs, abs=0.05) and ours != theirs


def test_a_setting_names_the_default_checkpoint(analyzer, checkpoint, cli, monkeypatch):
    monkeypatch.delenv("TCL_ABSA_MODEL", raising=False)
    assert default_checkpoint(None) == "tcl-small"
    monkeypatch.setenv("TCL_ABSA_MODEL", "no-such-model")
    cli("predict", "--text", SENTENCE, fails="TCL_ABSA_MODEL is no-such-model")
    monkeypatch.setenv("TCL_ABSA_MODEL", str(checkpoint))
    assert cli("predict", "--text", SENTENCE).out == cli("predict", checkpoint, "--text", SENTENCE).out
    assert Analyzer()(SENTENCE) == Analyzer.from_pretrained()(SENTENCE) == analyzer(SENTENCE)
