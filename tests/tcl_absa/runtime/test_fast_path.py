"""The default path of a ready model: int8 graphs, and a parse from the encoder's states."""

import json
import pickle
import shutil

import pytest
from tcl_absa.checkpoints.fast_path import open_fast

from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer
from tcl_absa.checkpoints import bf16, ready
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.training.parse_teaching import teach_parse_head
from tests.support import ROOT, SENTENCE, run_python, sample_examples, without_modules, write_csv

TEXTS = example_reviews()[1::3]  # the ranges of int8 come from another third


@pytest.fixture(scope="module")
def fast(real_cache):
    return Analyzer()


def said(reviews):
    return {(at, m.mention_start, m.mention_end, m.prediction) for at, r in enumerate(reviews) for m in r.mentions}


def test_it_needs_no_torch_transformers_or_spacy(real_cache, tmp_path):
    code = without_modules("torch", "transformers", "spacy", "datasets") + "from tcl_absa.cli import main; main()"
    assert "service: negative" in run_python("-c", code, "predict", "--text", SENTENCE, "--explain")
    files = ["--input", write_csv(tmp_path / "in.csv", [["text"], [SENTENCE]]), "--output", tmp_path / "out.csv"]
    assert "2 mentions" in run_python("-c", code, "predict", *files, "--topics", "auto")


def test_it_says_nearly_what_fp32_says_with_spacys_parse(fast):
    exact = Analyzer.from_pretrained("tcl-small", precision="fp32")
    ours, theirs = said(fast(TEXTS)), said(exact(TEXTS))
    assert len(ours & theirs) > 0.9 * max(len(ours), len(theirs), 100)
    parses = [each._reader.tokenizer.parser.parse([SENTENCE])[0] for each in (fast, exact)]
    assert parses[0]["heads"][:4] == parses[1]["heads"][:4] and parses[0]["tags"] == parses[1]["tags"]


def test_a_result_depends_on_neither_its_batch_nor_the_threads(fast, monkeypatch):
    alone = said([fast(text) for text in TEXTS])
    monkeypatch.setattr("modeling_tcl.chunks._CHUNK_TEXTS", 16)
    monkeypatch.setattr(fast._reader.model, "threads", 2)
    assert len(said(fast(TEXTS)) ^ alone) <= 1  # sums in another order can still tip a tie
    assert pickle.loads(pickle.dumps(fast))(SENTENCE) == fast(SENTENCE)


def test_a_sentence_is_encoded_once_in_a_stream(fast, monkeypatch):
    model, sizes = fast._reader.model, []
    monkeypatch.setattr("modeling_tcl.chunks._CHUNK_TEXTS", 4)
    monkeypatch.setattr(
        model, "encode", lambda batch, own=model.encode: sizes.append(len(batch["input_ids"])) or own(batch)
    )
    reviews = fast([f"The zip is flimsy. My order number is {number}." for number in range(12)])
    assert sum(sizes) == 13 and {review.mentions[0].mention for review in reviews} == {"zip"}


def test_evaluate_scores_it_only_when_asked(real_cache, cli):
    exact, rough = (
        json.loads(cli("evaluate", "--dataset", "sample", "--json", *own).out) for own in ([], ["--precision", "int8"])
    )
    assert rough["accuracy"] == pytest.approx(exact["accuracy"], abs=0.04) and rough["ece"] != exact["ece"]


def test_a_damaged_cache_and_int8_elsewhere_say_what_to_do(real_cache, opinion_checkpoint, cli, tmp_path):
    shutil.copytree(ready.fast_folder("tcl-small"), tmp_path / "cut", ignore=shutil.ignore_patterns("encoder.*"))
    with pytest.raises(ValueError, match="Remove its folder"):
        open_fast(tmp_path / "cut")
    cli("predict", opinion_checkpoint, "--text", SENTENCE, "--precision", "int8", fails="export --int8")


def test_auto_means_bf16_where_it_gains_but_not_for_format_1(monkeypatch):
    monkeypatch.setattr(bf16, "_LEAST_WIDTH", 1)
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True)
    readers = (load_checkpoint(ROOT / f"tests/formats/{n}/checkpoint").reader("cpu", "auto") for n in (1, 2))
    assert [str(reader.model.encoder.dtype) for reader in readers] == ["torch.float32", "torch.bfloat16"]


def test_a_parse_head_learns_from_spacy(opinion_checkpoint):
    reader = load_checkpoint(opinion_checkpoint).reader("cpu")
    _, scores = teach_parse_head(reader, [example.text for example in sample_examples()] + example_reviews())
    assert scores["heads"] > 0.3 and scores["tags"] > 0.4
