import json
import os
import pickle
import shutil

import pytest
import torch

from modeling_tcl.features import Passage
from modeling_tcl.torch_backend import collate
from tcl_absa import Analyzer
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.saving import save_checkpoint
from tcl_absa.runtime import sessions
from tcl_absa.runtime.making import writing
from tcl_absa.runtime.making.checks import graph_outputs
from tcl_absa.runtime.making.ranges import encoder_ranges
from tcl_absa.runtime.opening import open_reader
from tests.support import ROOT, SENTENCE, make_model, run_cli, sample_examples

TEXTS = [example.text for example in sample_examples()]


@pytest.fixture(scope="module")
def export(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "fp32"
    assert run_cli("export", checkpoint, "--output", folder) == 0
    return folder


def summary(reviews):
    return [[(m.mention_start, m.mention_end, m.prediction) for m in review.mentions] for review in reviews]


@pytest.mark.parametrize(("sentences", "repeats"), [(1, 0), (1, 9), (5, 2), (40, 1)])
def test_fp32_matches_pytorch_at_other_sizes_and_lengths(export, checkpoint, sentences, repeats):
    source, exported = load_checkpoint(checkpoint), open_reader(export)
    texts = [" ".join(["soup", *[text] * repeats]) for text in TEXTS[:sentences]]
    passages = [Passage(text, 0, (0, len(text)), [(0, 4)] * (1 + at % 3)) for at, text in enumerate(texts)]
    batch = collate([row for (row,) in source.tokenizer.featurizer().rows(passages)], pad_token_id=0)
    ours, theirs = source.model(**batch), graph_outputs(exported.model, batch)
    assert (ours.logits - theirs["logits"]).abs().max() < 1e-4
    assert (ours.span_logits - theirs["span_logits"])[batch["attention_mask"].bool()].abs().max() < 1e-4


def test_commands_and_analyzer_take_an_export(export, checkpoint, analyzer, cli, monkeypatch):
    exported = Analyzer.from_pretrained(export)
    monkeypatch.setattr("modeling_tcl.chunks._CHUNK_TEXTS", 16)
    exported._reader.model.threads = 2
    assert summary(exported(TEXTS)) == summary(analyzer(TEXTS))
    assert summary(pickle.loads(pickle.dumps(exported))(TEXTS[:3])) == summary(analyzer(TEXTS[:3]))
    ours, theirs = (
        json.loads(cli("evaluate", each, "--dataset", "sample", "--json").out) for each in (checkpoint, export)
    )
    assert all(theirs[name] == pytest.approx(ours[name], abs=1e-4) for name in ("accuracy", "extraction_f1", "ece"))
    arguments = ["--text", SENTENCE, "--aspect", "service", "--explain"]
    assert cli("predict", export, *arguments).out.split()[:3] == cli("predict", checkpoint, *arguments).out.split()[:3]


def test_an_export_holds_no_path_and_refuses_what_it_cannot_do(export, cli, tmp_path):
    assert not any(str(ROOT).encode() in path.read_bytes() for path in export.glob("*.onnx"))
    cli("train", "--from", export, "--dataset", "sample", "--output", tmp_path / "m", fails="can only predict")
    cli("predict", export, "--text", SENTENCE, "--precision", "bf16", fails="is an export")
    shutil.copytree(export, tmp_path / "cut")
    (tmp_path / "cut/judge.onnx").write_bytes(b"cut off")
    cli("predict", tmp_path / "cut", "--text", SENTENCE, fails="judge.onnx is missing or damaged")


def test_int8_is_quantized_and_says_how_far_it_is(workspace, tokenizers, cli, tmp_path):
    import onnx

    save_checkpoint(tmp_path / "pair", make_model(workspace, tokenizers, "pair"), tokenizers["pair"], None)
    printed = cli("export", tmp_path / "pair", "--output", tmp_path / "int8", "--int8").out
    check = json.loads((tmp_path / "int8/export.json").read_text())["check"]
    assert 1e-6 < check["largest_logit_gap"] < 0.5 and f"{check['same_label']} of {check['aspects']}" in printed
    assert "MatMulIntegerToFloat" in {node.op_type for node in onnx.load(tmp_path / "int8/encoder.onnx").graph.node}
    assert "service" in cli("predict", tmp_path / "int8", "--text", SENTENCE, "--aspect", "service").out


@torch.no_grad()
def test_the_ranges_tame_a_loud_channel(workspace, tokenizers):
    encoder = make_model(workspace, tokenizers, "bytes").encoder
    encoder.encoder.layer[0].intermediate.dense.bias[0] = 1000
    sample = tokenizers["bytes"](SENTENCE, sentence_only=True, return_tensors="pt")
    scale = encoder_ranges(encoder, dict(sample))["encoder.layer.0.output.dense"].scale
    assert scale[0] > 20 * scale[1:].max()


def test_an_export_that_differs_from_its_source_is_not_kept(export, checkpoint, cli, monkeypatch, tmp_path):
    def stale_graphs(model, batch, folder):
        model.classifier.bias.data[0] += 0.01
        for graph in export.glob("*.onnx"):
            shutil.copy(graph, folder)

    monkeypatch.setattr(writing, "write_exact_encoder", lambda *_: None)
    monkeypatch.setattr(writing, "write_head_graphs", stale_graphs)
    cli("export", checkpoint, "--output", tmp_path / "wrong", fails="does not match")
    assert not list(tmp_path.iterdir())


def test_an_export_of_the_last_release_still_opens():
    folder = ROOT / "tests/formats/2"
    exported, source = (Analyzer.from_pretrained(folder / name) for name in ("export", "checkpoint"))
    texts = ["Lovely colour, but it faded quickly.", "Shipping was slow and the packaging was torn.", "I bought two."]
    assert summary(exported(texts)) == summary(source(texts)) and exported(texts[0]).mentions


@pytest.mark.slow
def test_an_export_finds_the_same_opinions(opinion_checkpoint, cli, tmp_path):
    cli("export", opinion_checkpoint, "--output", tmp_path / "onnx")
    texts = ["Lovely colour, but it faded quickly.", "Shipping was slow and the packaging was torn.", "I bought two."]
    ours, theirs = (
        Analyzer.from_pretrained(each).to_dataframe(texts) for each in (opinion_checkpoint, tmp_path / "onnx")
    )
    columns = ["mention", "prediction", "opinions", "implicit"]
    assert ours[columns].equals(theirs[columns]) and ours["implicit"].sum() == 1


def test_onnx_runtime_is_imported_without_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr(sessions, "import_module", lambda _: os.environ.get("ORT_DISABLE_TELEMETRY"))
    assert sessions.import_onnx("onnxruntime") == "1"
