"""Packing and merging on a tiny model, and the real tcl-small."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from modeling_tcl.checksums import file_sha256
from preprocessing.cache import cache_folder
from tcl_absa import Analyzer
from tcl_absa.checkpoints import merging, ready
from tcl_absa.checkpoints.card import with_repository
from tcl_absa.checkpoints.finding import find_checkpoint
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.cli.demo import demo
from tcl_absa.training import release
from tests.support import ROOT, SENTENCE, run_cli, run_python


@pytest.fixture(scope="module")
def trained(workspace, recipe, tmp_path_factory):
    """A model with an adapter, and its packed form beside it."""
    folder = tmp_path_factory.mktemp("ready")
    settings = [part for each in ("finds_opinions=true", "adapter_rank=4") for part in ("--set", each)]
    assert run_cli("train", "--recipe", recipe, "--dataset", "remarks", *settings, "--output", folder / "m") == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(release, "PACKED", folder)
        patch.setattr(merging, "find_encoder", lambda *_: workspace / "bert")
        release.pack_model(str(folder / "m"), "tcl-small")
    record = json.loads((folder / "tcl-small/run.json").read_text())
    record["recipe"]["parser"] = tomllib.loads(recipe.read_text())["parser"]
    (folder / "tcl-small/run.json").write_text(json.dumps(record))
    return folder


def test_without_its_encoder_it_says_what_to_put_where(trained, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path))
    with pytest.raises(OSError, match=r"model\.safetensors.* from https://huggingface.co/bert/.* put them in") as error:
        merging.merge(trained / "tcl-small", tmp_path / "merged")
    shutil.copytree(workspace / "bert", str(error.value).rpartition("put them in ")[2])
    merging.merge(trained / "tcl-small", tmp_path / "merged")

    source, merged = load_checkpoint(trained / "m"), load_checkpoint(tmp_path / "merged")
    inputs = merged.tokenizer(SENTENCE, "service", return_tensors="pt")
    for name, value in source.model(**inputs).items():
        torch.testing.assert_close(merged.model(**inputs)[name], value, atol=2e-2, rtol=0)
    key = "encoder.layer.0.output.dense.weight"
    change = merged.model.state_dict()[f"encoder.{key}"] - load_file(workspace / "bert/model.safetensors")[key]
    assert change.abs().max() > 0 and torch.linalg.matrix_rank(change, rtol=1e-3) <= 4 and merged.record


def test_a_killed_merge_leaves_no_model_and_two_at_once_leave_one(trained, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path))
    shutil.copytree(workspace / "bert", cache_folder("encoders") / "bert")
    target = tmp_path / "out/tcl-small"
    command = [sys.executable, "-m", "tcl_absa.checkpoints.merging", trained / "tcl-small", target]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while process.poll() is None and not list(target.parent.glob(".*.tmp")):
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGKILL)
    assert not target.exists()

    builds, build = [], merging._build
    monkeypatch.setattr(merging, "_build", lambda *arguments: builds.append(1) or build(*arguments))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(merging.merge, [trained / "tcl-small"] * 2, [target] * 2))
    assert builds == [1] and load_checkpoint(target).record and not list(target.parent.glob(".*"))


def test_a_folder_of_that_name_wins(opinion_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(opinion_checkpoint, "tcl-base")
    assert find_checkpoint("tcl-base").resolve() == tmp_path / "tcl-base"
    assert ready.merged_path("tcl-small").is_relative_to(cache_folder("models"))


@pytest.mark.parametrize("name", ready.READY_MODELS)
def test_the_package_holds_only_what_training_changed(name):
    record = json.loads((ready.PACKED / name / "run.json").read_text())
    assert {file: file_sha256(ready.PACKED / name / file) for file in record["packed_sha256"]} == record[
        "packed_sha256"
    ]
    weights = [key for file in record["packed_sha256"] for key in load_file(ready.PACKED / name / file)]
    assert (
        all("lora_" in key for key in weights if "encoder" in key) and len(record["recipe"]["encoder_revision"]) == 40
    )
    trained_on = {source["name"]: source for source in record["data"]["sources"] if "train" in source["files"]}
    assert "points" in trained_on and not {"dmaste-grocery", "mabsa-sight-en"} & trained_on.keys()
    card = (ROOT / "model_cards" / f"{name}.md").read_text(encoding="utf-8")
    assert all(source["licence"] in card for source in trained_on.values())
    assert f"{100 * record['metrics']['test']['dmaste-grocery']['triplet_f1']:.1f}" in card


def test_tcl_small_finds_plain_complaints_and_leaves_facts_alone(real_cache):
    analyzer = Analyzer()
    found = [(m.aspect, m.prediction, m.opinions[0].text) for m in analyzer(SENTENCE).mentions]
    assert found == [("price", "positive", "fair"), ("service", "negative", "poor")]
    for review in analyzer(["Never arrived.", "Keeps crashing", "Broke after a week."]):
        assert [(mention.implicit, mention.prediction) for mention in review.mentions] == [(True, "negative")]
    facts = ["I bought it on Tuesday.", "The lounge is on the third floor.", "It comes with a cable."]
    assert {review.status for review in analyzer(facts)} == {"no_aspect"}


@pytest.mark.slow
def test_a_ready_model_loads_beside_a_users_own_preprocessing_module(real_cache, tmp_path):
    (tmp_path / "preprocessing.py").write_text("raise SystemExit('imported')")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/spacy").symlink_to(cache_folder("spacy"))
    code = "from tcl_absa import Analyzer; print(Analyzer()('The strap is flimsy.').mentions[0].opinions[0].text)"
    assert run_python("-c", code, cwd=tmp_path, TCL_ABSA_CACHE=tmp_path / "cache") == "flimsy\n"


def test_nothing_public_breaks_beside_a_users_own_preprocessing_module(real_cache, tmp_path):
    (tmp_path / "preprocessing.py").write_text("raise SystemExit('imported')")
    code = "import tcl_absa as t; [getattr(t, name) for name in t.__all__]\n"
    code += "t.build_page(t.Analyzer()); print(t.model_path())"
    assert run_python("-c", code, cwd=tmp_path).strip() == str(ready.merged_path("tcl-small"))


def test_path_prints_a_folder_whose_card_says_how_to_get_it(real_cache, cli):
    card = ModelCard.load(Path(cli("path").out.strip(), "README.md"))
    assert 'tcl_absa.model_path("tcl-small")' in card.text and card.data.license == "other"
    assert card.data.base_model == "sentence-transformers/all-MiniLM-L6-v2"
    assert "tcl_absa.model_path" not in with_repository(card.text, "me/tcl")
    cli("path", "tcl-huge", fails="no ready model")


def test_the_demo_trains_nothing_and_writes_a_report(real_cache, tmp_path, capsys):
    page = demo(tmp_path).read_text(encoding="utf-8")
    assert "made up" in capsys.readouterr().err and "420 reviews" in page and "Who differs" in page
