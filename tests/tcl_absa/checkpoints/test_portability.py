"""A checkpoint on its own: without this project, under an older transformers, and from a released format."""

import json
import re
import shutil
import sys

import pytest
import torch
from huggingface_hub import ModelCard

from tcl_absa.checkpoints.handler import EndpointHandler
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.training.recipes import Recipe, load_recipe
from tests.support import ROOT, SENTENCE, run_python, without_modules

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
handler = runpy.run_path("checkpoint/handler.py")["EndpointHandler"](path)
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


def test_format_1_still_gives_its_stored_logits():
    folder = ROOT / "tests/formats/1"
    stored = json.loads((folder / "expected.json").read_text())
    loaded = load_checkpoint(folder / "checkpoint")
    inputs = loaded.tokenizer(stored["texts"], stored["aspects"], padding=True, return_tensors="pt")
    assert {name: value.tolist() for name, value in inputs.items()} == stored["inputs"]
    output = loaded.model(**inputs)
    for name in ("logits", "span_logits"):
        torch.testing.assert_close(output[name], torch.tensor(stored[name]), atol=1e-5, rtol=0)
    assert Recipe.from_dict(loaded.record["recipe"]).epochs == load_recipe(str(folder / "recipe.toml")).epochs == 20


def test_a_damaged_checkpoint_is_named(checkpoint, cli, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"cut short")
    cli("predict", folder, "--text", SENTENCE, fails="damaged")
    cli("predict", tmp_path, "--text", SENTENCE, fails="not a TCL checkpoint")
    cli("predict", tmp_path / "absent", "--text", SENTENCE, fails="no checkpoint folder")
