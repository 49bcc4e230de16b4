import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from modeling_tcl import TCLModel
from preprocessing.feature_files import Features
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.records import read_record
from tcl_absa.training.batches import plan_epochs
from tcl_absa.training.loop import Loop
from tcl_absa.training.recipes import Recipe
from tcl_absa.training.sampling import TrainingRows
from tests.support import ROOT, SENTENCE, sample_examples, sample_rows, without_modules, write_csv

HEADER = ["text", "aspect", "label", "start", "end"]


def weights(folder):
    return load_file(folder / "model.safetensors")


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def unbroken(features, tmp_path_factory):
    from tests.support import run_cli

    output = tmp_path_factory.mktemp("unbroken") / "model"
    assert run_cli("train", "--features", features, "--epochs", 6, "--output", output) == 0
    return output


@pytest.fixture
def small_file(tmp_path):
    return write_csv(tmp_path / "rows.csv", [HEADER, *sample_rows()[:60]])


def test_the_record_and_the_checkpoint_are_of_the_best_dev_epoch(unbroken, cli):
    record = read_record(unbroken)
    best = max(reversed(record["history"]), key=lambda epoch: sum(epoch["dev"].values()))
    assert record["best_epoch"] == best["epoch"]
    assert {name: record["metrics"]["dev"][name] for name in best["dev"]} == best["dev"]
    assert len(record["model_code_sha256"]) == len(record["data"]["sources"][0]["files"]["train"]["sha256"]) == 64
    assert "workspace" not in (unbroken / "config.json").read_text()
    assert record["recipe"]["encoder"] == "bert" and record["calibration_temperature"] != 1

    scores = json.loads(cli("evaluate", unbroken, "--dataset", "sample", "--json").out)
    for name in ("n", "accuracy", "macro_f1", "ece", "extraction_f1"):
        assert scores[name] == pytest.approx(record["metrics"]["test"]["sample"][name], abs=1e-5)
    table = cli("evaluate", unbroken, "--dataset", "sample").out
    assert "precision" in table and table.split()[-3:] == list(map(str, scores["confusion"][-1]))


def test_no_file_of_a_checkpoint_is_a_pickle(unbroken):
    assert {path.suffix for path in unbroken.iterdir()} == {".json", ".safetensors", ".py", ".md", ".txt", ".msgpack"}
    assert [path.name for path in unbroken.parent.iterdir()] == ["model"]


def test_seeds_repeat_and_features_change_nothing(unbroken, recipe, cli, tmp_path):
    for seed in (0, 1):
        cli(
            "train",
            "--recipe",
            recipe,
            "--dataset",
            "sample",
            "--epochs",
            6,
            "--seed",
            seed,
            "--output",
            tmp_path / f"{seed}",
        )
    assert same(weights(tmp_path / "0"), weights(unbroken)) and not same(weights(tmp_path / "1"), weights(unbroken))


def test_a_killed_run_on_a_bare_host_resumes_to_the_same_weights(unbroken, features, cli, tmp_path):
    """The host has no spaCy, `datasets` or `evaluate`."""
    output = tmp_path / "model"
    arguments = ["train", "--features", features, "--epochs", "6", "--set", "save_seconds=0", "--output", output]
    command = [
        sys.executable,
        "-c",
        without_modules("spacy", "datasets", "evaluate") + "import tcl_absa.cli as c; c.main()",
    ]
    with subprocess.Popen([*command, *arguments], cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        seen = ""
        while "Epoch 2/" not in seen and (line := process.stderr.readline()):
            seen += line
        time.sleep(0.1)
        process.kill()
    assert "Epoch 2/" in seen and not output.exists(), seen
    cli(*arguments, fails="--resume")
    cli(*arguments, "--resume", "--seed", 1, fails="these differ: seed")
    cli("predict", output, "--text", SENTENCE, fails="has not finished")
    done = subprocess.run([*command, *arguments, "--resume"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "Resuming after step" in done.stderr, done.stderr
    assert same(weights(output), weights(unbroken))
    assert read_record(output)["history"] == read_record(unbroken)["history"]
    # Without spaCy, the card's examples come from a stored parse, which must be the parser's own.
    assert (output / "README.md").read_text().split("model-index")[0] == (unbroken / "README.md").read_text().split(
        "model-index"
    )[0]


def test_ctrl_c_saves_in_the_middle_of_an_epoch(unbroken, features, cli, tmp_path, monkeypatch):
    from tests.support import run_cli

    step = Loop.step

    def interrupted(loop):
        if loop.progress.step == 12:
            os.kill(os.getpid(), signal.SIGINT)
        step(loop)

    arguments = ["train", "--features", features, "--epochs", 6, "--output", tmp_path / "model"]
    monkeypatch.setattr(Loop, "step", interrupted)
    assert run_cli(*arguments) == 130
    cli(*arguments, "--resume", "--set", "opinion_weight=7", fails="these differ: opinion_weight")
    assert "Resuming after step 13" in cli(*arguments, "--resume").err
    assert same(weights(tmp_path / "model"), weights(unbroken))


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(features, cli, tmp_path, monkeypatch):
    compute, calls = TCLModel.compute_losses, []

    def poisoned(*arguments):
        losses = compute(*arguments)
        calls.append(1)
        return {**losses, "sem_syn": losses["sem_syn"] * (float("nan") if len(calls) == 13 else 1)}

    monkeypatch.setattr(TCLModel, "compute_losses", poisoned)
    (tmp_path / "model-last-good").mkdir()  # from an earlier run
    cli("train", "--features", features, "--output", tmp_path / "model", fails="At step 13, the loss sem_syn is nan.")
    kept = load_checkpoint(tmp_path / "model-last-good-2")
    assert kept.record["best_epoch"] == 1 and all(value.isfinite().all() for value in kept.model.parameters())
    assert not (tmp_path / "model").exists()


def test_one_option_logs_to_tensorboard(features, cli, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    cli(
        "train",
        "--features",
        features,
        "--log-with",
        "tensorboard",
        "--set",
        "precision=bf16",
        "--epochs",
        1,
        "--output",
        tmp_path / "m",
    )
    events = EventAccumulator(str(tmp_path / "m-logs" / "tcl-absa")).Reload()
    assert len(events.Scalars("loss/key_phrase")) == read_record(tmp_path / "m")["steps"]
    assert len(events.Scalars("dev/accuracy")) == 1 and read_record(tmp_path / "m")["hardware"]["precision"] == "bf16"


def test_batches_hold_each_aspect_once_with_or_without_the_span_head(features):
    data = Features.load(features)
    labelled = [row for row in data.train if row["labels"]]

    def epochs(rows, **settings):
        recipe = Recipe.from_dict(data.recipe).changed(settings)
        training = TrainingRows(rows, recipe, data.tokenizer, data.labels)
        return [[[training[at] for at in batch] for batch in epoch] for epoch in plan_epochs(training, recipe, seed=0)]

    first, second = epochs(data.train, join_share=0)
    assert sorted(row["text"] for batch in first for row in batch) == sorted(row["text"] for row in data.train)
    assert first != second and len(labelled) < len(data.train)
    halved, _ = epochs(data.train, empty_sentence_share=0.5)
    assert sum(map(len, halved)) == (len(data.train) + len(labelled) + 1) // 2
    assert [[row for row in batch if row["labels"]] for batch in halved] == epochs(labelled)[0]
    assert sum(row not in data.train for batch in halved for row in batch) > len(labelled) / 4  # the joined ones


@pytest.mark.parametrize("name", ["paper-glove", "paper-bert", "small"])
def test_recipes_train_save_and_predict(name, workspace, recipe, small_file, cli, tmp_path):
    import tomllib

    words = sorted({word for example in sample_examples() for word in example.text.lower().split()})
    (tmp_path / "v.txt").write_text("".join(f"{word} {n % 7} {n % 3}\n" for n, word in enumerate(words)))
    source = (
        ["--vectors", tmp_path / "v.txt"] if name == "paper-glove" else ["--set", f"encoder={workspace / 'roberta'}"]
    )
    settings = [
        "--set",
        f"parser={tomllib.loads(recipe.read_text())['parser']}",
        "--set",
        f"frozen_layers={int(name == 'small')}",
    ]
    cli("prepare", "--recipe", name, "--train", small_file, *source, *settings, "--output", tmp_path / "f")
    cli("train", "--features", tmp_path / "f", "--epochs", 1, "--output", tmp_path / "m")
    lines = cli(
        "predict", tmp_path / "m", "--text", SENTENCE, "--aspect", "price", "--aspect", "service", "--explain"
    ).out
    assert lines.startswith("price: ") and "\nservice: " in lines
    trained = weights(tmp_path / "m")
    if name == "paper-glove":
        assert trained["encoder.words.weight"][2:5].tolist() == [[0, 0], [1, 1], [2, 2]]
    else:
        key = "encoder.layer.0.output.dense.weight"
        assert torch.equal(trained[f"encoder.{key}"], weights(workspace / "roberta")[key]) == (name == "small")
    if name != "small":
        cli("predict", tmp_path / "m", "--text", SENTENCE, fails="no head for finding aspects")


def test_fine_tuning_matches_labels_by_name_and_reports_before_and_after(checkpoint, cli, tmp_path):
    rows = [[text, aspect, label.upper()[:3], *span] for text, aspect, label, *span in sample_rows()[:120]]
    data = write_csv(tmp_path / "rows.csv", [HEADER, *rows])
    log = cli("train", "--from", checkpoint, "--train", data, "--set", "min_steps=20", "--output", tmp_path / "m").err
    record = read_record(tmp_path / "m")
    assert record["labels"] == ["negative", "neutral", "positive"] and record["metrics"]["dev_before"]["accuracy"] > 0.9
    assert "Dev before: accuracy" in log and log.count("(95%:") == 4 and "new classifier" not in log
    assert "model-labelled" not in log and "sample.csv" in (tmp_path / "m" / "README.md").read_text()


def test_a_small_file_with_new_labels_gets_a_new_classifier_and_enough_steps(checkpoint, cli, tmp_path):
    stars = {"negative": 1, "positive": 5}
    rows = [[text, aspect, stars[label], *span] for text, aspect, label, *span in sample_rows() if label in stars]
    data = write_csv(tmp_path / "rows.csv", [HEADER, *rows[:64]])
    arguments = ["--train", data, "--dev", data, "--partly-labelled", "--output", tmp_path / "m"]
    log = cli("train", "--from", checkpoint, *arguments).err
    record = read_record(tmp_path / "m")
    assert record["labels"] == ["1", "5"] and record["steps"] >= 150 and record["metrics"]["dev"]["accuracy"] > 0.95
    assert "new classifier" in log and "may go stale" in log
    assert "dev_before" not in record["metrics"] and "also training texts" in log
    assert torch.equal(weights(tmp_path / "m")["span_head.0.weight"], weights(checkpoint)["span_head.0.weight"])
    cli("evaluate", tmp_path / "m", "--dataset", "sample", fails="negative, neutral, positive; the model's are 1, 5")


@pytest.mark.parametrize("option", [["--partly-labelled"], ["--set", "span_weight=0"]])
def test_a_span_head_that_nothing_would_train_is_left_out(recipe, small_file, cli, tmp_path, option):
    log = cli("train", "--recipe", recipe, "--train", small_file, *option, "--output", tmp_path / "m").err
    assert "is left out" in log and load_checkpoint(tmp_path / "m").model.span_head is None


def test_mistakes_are_named_before_training(recipe, features, checkpoint, small_file, cli, tmp_path):
    def fails(message, *arguments, output=tmp_path / "m"):
        cli("train", *arguments, "--output", output, fails=message)

    positive = [row for row in sample_rows() if row[2] == "positive"]
    fails("another class", "--recipe", recipe, "--train", write_csv(tmp_path / "a.csv", [HEADER, *positive]))
    fails("too few", "--recipe", recipe, "--train", write_csv(tmp_path / "b.csv", [HEADER, *sample_rows()[:3]]))
    fails("exactly one", "--dataset", "sample", "--train", small_file)
    fails("Unknown dataset", "--dataset", "rest41")
    fails("no train split", "--dataset", "arts-rest")
    fails("needs word vectors", "--recipe", "paper-glove", "--dataset", "sample")
    fails("max_length (128, not 64)", "--features", features, "--set", "max_length=64")
    fails("hidden_size (32, not 8)", "--from", checkpoint, "--train", small_file, "--set", "hidden_size=8")
    fails("--log-with takes", "--features", features, "--log-with", "paper")
    fails("--overwrite", "--features", features, output=checkpoint)
    fails("holds other files", "--features", features, "--overwrite", output=tmp_path)
    notes = shutil.copytree(checkpoint, tmp_path / "noted") / "notes.txt"
    notes.write_text("mine")
    fails("such as notes.txt", "--features", features, "--overwrite", output=notes.parent)
    fails("a share", "--features", features, "--set", "warmup=100")
    (shutil.copytree(features, tmp_path / "cut") / "dev.jsonl").write_text("")
    fails("rows are missing", "--features", tmp_path / "cut")
    assert not (tmp_path / "m").exists()
