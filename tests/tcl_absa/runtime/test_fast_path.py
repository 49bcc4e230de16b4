"""The default path of a ready model: int8 graphs, and a parse from the encoder's states."""

import json
import pickle
import shutil

import pytest

from modeling_tcl import TCLModel
from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer, processes
from tcl_absa.checkpoints import bf16
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.saving import save_checkpoint
from tcl_absa.runtime import opening
from tcl_absa.runtime.making import writing
from tcl_absa.runtime.opening import open_reader
from tcl_absa.training.parse_teaching import teach_parse_head
from tests.support import ROOT, SENTENCE, run_python, sample_examples, without_modules, write_csv, zero_the_middle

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
    assert said(fast(TEXTS)) == alone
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


def test_a_checkpoint_of_ones_own_gets_it_once_and_again_if_it_is_damaged(real_cache, tmp_path, request, cli):
    model = load_checkpoint("tcl-small")
    model.model.classifier.bias.data += 0.01
    save_checkpoint(tmp_path / "mine", model.model, model.tokenizer, None)
    request.getfixturevalue("own_cache")
    first, second = (cli("predict", tmp_path / "mine", "--text", SENTENCE) for _ in range(2))
    assert "Setting up" in first.err and not second.err and "service: negative" in second.out
    assert open_reader(tmp_path / "mine").model.parse, "it reads trees off its own states, as the ready model does"

    def remake(_, __, path):
        shutil.copytree(tmp_path / "whole", path)

    path = opening.runtime_path(tmp_path / "mine")
    shutil.copytree(path, tmp_path / "whole")
    zero_the_middle(path / "encoder.onnx")
    request.getfixturevalue("monkeypatch").setattr(opening, "make_apart", remake)
    again = cli("predict", tmp_path / "mine", "--text", SENTENCE)
    assert "Setting up" in again.err and again.out == second.out


def test_a_checkpoint_that_loses_too_much_stays_with_pytorch(opinion_checkpoint, own_cache, cli, monkeypatch):
    monkeypatch.setattr(opening, "_LEAST_WIDTH", 0)
    monkeypatch.setattr(opening, "make_apart", lambda _, *paths: writing.write_cached(*paths))
    check = {"aspects": 100, "same_label": 80, "largest_logit_gap": 3.0}
    monkeypatch.setattr(writing, "_write", lambda *_, **__: {"format_version": 1, "check": check})
    assert "80 of 100" in cli("predict", opinion_checkpoint, "--text", SENTENCE).err
    assert isinstance(open_reader(opinion_checkpoint).model, TCLModel)
    cli("predict", opinion_checkpoint, "--text", SENTENCE, "--precision", "int8", fails="too many of its results")


def test_in_pytorch_auto_means_bf16_where_it_gains(monkeypatch):
    monkeypatch.setattr(bf16, "_LEAST_WIDTH", 1)
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True)
    reader = load_checkpoint(ROOT / "tests/formats/1/checkpoint").reader("cpu", "auto")
    assert str(reader.model.encoder.dtype) == "torch.bfloat16"


def test_threads_keep_within_a_containers_quota(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    monkeypatch.setattr(processes, "_allowed_cores", processes._allowed_cores.__wrapped__)
    assert processes.core_count() == 1


def test_a_parse_head_learns_from_spacy(opinion_checkpoint):
    reader = load_checkpoint(opinion_checkpoint).reader("cpu")
    _, scores = teach_parse_head(reader, [example.text for example in sample_examples()] + example_reviews())
    assert scores["heads"] > 0.3 and scores["tags"] > 0.4
