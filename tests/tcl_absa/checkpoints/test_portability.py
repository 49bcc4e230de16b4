"""A checkpoint on its own: without this project, under an older transformers, and from a released format."""

import json
import re
import shutil
import sys

import pytest
import torch
from huggingface_hub import ModelCard

from modeling_tcl import TCLModel
from modeling_tcl.handler import EndpointHandler
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.training.recipes import Recipe, load_recipe
from tests.support import ROOT, SENTENCE, run_python, without_modules, zero_the_middle

STRANGER = """
import contextlib, io, json, runpy, transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

text, path = sys.argv[1], "checkpoint"
tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
model = AutoModel.from_pretrained(path, trust_remote_code=True)
assert type(AutoModelForSequenceClassification.from_pretrained(path, trust_remote_code=True)) is type(model)
classify = pipeline("text-classification", model=path, trust_remote_code=True)
pairs = [{"text": text, "text_pair": "service"}, {"text": "Bad soup.", "text_pair": "soup"}]
model.save_pretrained("again")
tokenizer.save_pretrained("again")
again = pipeline("text-classification", model="again", trust_remote_code=True)
with contextlib.redirect_stdout(io.StringIO()) as card:
    exec(sys.argv[2])
handler = runpy.run_path("again/handler.py")["EndpointHandler"]("again")
print(json.dumps({
    "version": transformers.__version__,
    "logits": model(**tokenizer(text, "service", return_tensors="pt")).logits.tolist(),
    "service": [
        classify(pairs[0]), classify(pairs, batch_size=2)[0], again(pairs[0]), handler({"inputs": pairs})[0][0]
    ],
    "widget": classify(text.replace("price", "[[price]]"), top_k=None),
    "card": card.getvalue(),
    "found": handler({"inputs": "The bathroom was filthy."}),
}))
"""


@pytest.mark.parametrize("version", ["current", "4.51.3"])
def test_a_copied_checkpoint_works_without_the_project(checkpoint, tmp_path, version):
    python = sys.executable if version == "current" else ROOT / ".venv-endpoint/bin/python"
    if not shutil.which(python):
        pytest.skip("`make test` builds the environment with transformers 4.51.3")
    shutil.copytree(checkpoint, tmp_path / "checkpoint")
    card = ModelCard.load(checkpoint / "README.md")
    code = without_modules("modeling_tcl", "preprocessing", "tcl_absa", "en_core_web_sm") + STRANGER
    usage = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1]
    printed = run_python(
        "-c", code, SENTENCE, usage, python=python, cwd=tmp_path, HF_MODULES_CACHE=tmp_path / "modules"
    )
    result = json.loads(printed.splitlines()[-1])

    own = load_checkpoint(checkpoint)
    logits = own.model(**own.tokenizer(SENTENCE, "service", return_tensors="pt")).logits
    torch.testing.assert_close(torch.tensor(result["logits"]), logits, atol=1e-5, rtol=0)
    best = {"label": own.model.config.id2label[logits.argmax().item()], "score": logits.softmax(-1).max().item()}
    assert result["service"] == [pytest.approx(best, abs=1e-5)] * 4 and best["label"] in result["card"]
    assert card.data["widget"][0]["output"] == [pytest.approx(each, abs=1e-4) for each in result["widget"]]
    assert [(each["aspect"], each["label"]) for each in result["found"]] == [("bathroom", "negative")]
    assert version in ("current", result["version"])


def test_the_handler_takes_each_form_and_names_mistakes(checkpoint):
    handler = EndpointHandler(str(checkpoint))
    pair = {"text": SENTENCE, "text_pair": "service"}
    answer = handler({"inputs": pair})
    assert [set(each) for each in answer] == [{"label", "score"}] * 3 and answer[0]["score"] > answer[-1]["score"]
    assert handler({"inputs": SENTENCE.replace("service", "[[service]]")}) == answer
    assert handler({"inputs": [pair, ""], "parameters": {"top_k": 1}}) == [answer[:1], []]
    for request, message in [
        ({}, "inputs"),
        ({"inputs": pair, "parameters": "x"}, "parameters"),
        ({"inputs": 3}, "string"),
        ({"inputs": {**pair, "text_pair": "ice"}}, "'ice'"),
    ]:
        with pytest.raises(ValueError, match=message):
            handler(request)


def test_the_card_reports_the_run(checkpoint):
    card, record = ModelCard.load(checkpoint / "README.md"), load_checkpoint(checkpoint).record
    results = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert results == pytest.approx({name: record["metrics"]["dev"][name] for name in results}, abs=1e-4)
    assert len(results) == 4 and "sample.csv" in card.text and str(checkpoint.parent) not in card.content


@pytest.mark.parametrize(("version", "epochs"), [(1, 20), (2, 70)])
def test_each_format_still_gives_its_stored_logits(version, epochs):
    folder = ROOT / f"tests/formats/{version}"
    stored = json.loads((folder / "expected.json").read_text())
    loaded = load_checkpoint(folder / "checkpoint")
    inputs = loaded.tokenizer(stored["texts"], stored["aspects"], padding=True, return_tensors="pt")
    assert {name: value.tolist() for name, value in inputs.items()} == stored["inputs"]
    output = loaded.model(**inputs)
    for name in (name for name in stored if name.endswith("logits")):
        torch.testing.assert_close(output[name], torch.tensor(stored[name]), atol=1e-5, rtol=0)
    assert Recipe.from_dict(loaded.record["recipe"]).epochs == load_recipe(str(folder / "recipe.toml")).epochs == epochs


def test_a_damaged_checkpoint_is_named(checkpoint, cli, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"cut short")
    cli("predict", folder, "--text", SENTENCE, fails="damaged")
    cli("predict", tmp_path, "--text", SENTENCE, fails="not a TCL checkpoint")
    cli("predict", tmp_path / "absent", "--text", SENTENCE, fails="no checkpoint folder")


@pytest.mark.parametrize("name", ["parser.msgpack", "tokenizer.json", "tokenizer_config.json"])
def test_a_cut_or_missing_file_is_named(name, cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/1/checkpoint", tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    cli("predict", folder, "--text", SENTENCE, "--aspect", "price", fails=name)
    (folder / name).unlink()
    cli("predict", folder, "--text", SENTENCE, "--aspect", "price", fails=name)


def test_saved_weights_hold_a_checksum_that_every_loader_tests(checkpoint, cli, tmp_path):
    loaded = load_checkpoint(checkpoint)
    loaded.model.resize_token_embeddings(len(loaded.tokenizer) + 3)
    for part in (loaded.model, loaded.tokenizer):
        part.save_pretrained(tmp_path)
    assert len(load_checkpoint(tmp_path).model.get_input_embeddings().weight) == len(loaded.tokenizer) + 3
    zero_the_middle(tmp_path / "model.safetensors", 64)
    cli("predict", tmp_path, "--text", SENTENCE, fails="fail their checksum")
    with pytest.raises(ValueError, match="fail their checksum"):
        TCLModel.from_pretrained(tmp_path)


def test_weights_with_a_zeroed_end_are_refused(cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/1/checkpoint", tmp_path / "copy")
    data = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(data[: len(data) * 9 // 10].ljust(len(data), b"\0"))
    cli("predict", folder, "--text", SENTENCE, fails="are damaged")


def test_the_handler_keeps_a_batchs_good_items_and_a_texts_good_marks(checkpoint):
    handler, overlong = EndpointHandler(str(checkpoint)), "[[" + "soup " * 200 + "soup]]"
    good, bad, marks = handler({"inputs": ["The [[service]] is poor.", 3, f"Bad [[tea]]. {overlong}"]})
    assert len(good) == 3 and bad["index"] == 1 and "string" in bad["error"]
    assert marks[0]["aspect"] == "tea" and "longer than" in marks[1]["error"]


def test_two_default_labels_survive_saving_and_an_old_save_opens(checkpoint, tmp_path):
    TCLModel.from_pretrained(checkpoint, num_labels=2, ignore_mismatched_sizes=True).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    assert len(config.pop("id2label")) == len(config.pop("label2id")) == 2
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert TCLModel.from_pretrained(tmp_path).classifier.out_features == 2


def test_a_program_that_uses_each_public_name_runs(tmp_path):
    assert run_python(ROOT / "tests/formats/1/program.py", ROOT / "tests/formats/1/checkpoint", tmp_path) == "done\n"
