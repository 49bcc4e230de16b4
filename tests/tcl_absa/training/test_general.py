"""Joined sentences, several datasets at once, and a teacher."""

import json
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.aspect_tree import ASPECT
from modeling_tcl.configuration import DEFAULT_LABELS
from modeling_tcl.objective import teacher_loss
from modeling_tcl.tagging import decode_spans
from preprocessing.feature_files import Features
from tcl_absa.checkpoints.records import read_record
from tcl_absa.evaluation.rows import feature_rows
from tcl_absa.training.data_choice import DataChoice
from tcl_absa.training.devices import make_optimizer
from tcl_absa.training.distillation import TEACHER_FIELD
from tcl_absa.training.joining import Joiner
from tcl_absa.training.preparation import prepare_features
from tcl_absa.training.random_relations import with_random_relations
from tcl_absa.training.recipes import load_recipe, parse_settings
from tcl_absa.training.sampling import TrainingRows
from tests.support import ROOT, make_model, sample_examples, sample_rows, write_csv

HEADER = ["text", "aspect", "label", "start", "end"]


@pytest.fixture(scope="module", params=["shared", "bytes", "pair"])
def joiner(request, tokenizers):
    tokenizer = tokenizers[request.param]
    return Joiner(feature_rows(sample_examples(), tokenizer, DEFAULT_LABELS, "sample"), tokenizer, DEFAULT_LABELS)


@given(st.integers(0, 10_000))
def test_a_joined_row_keeps_its_aspects_and_adds_another_sentiment(joiner, seed):
    random = np.random.default_rng(seed)
    join = next(filter(None, (joiner.draw(int(row), random) for row in random.permutation(len(joiner.rows)))))
    own, partner, row = joiner.rows[join.row], joiner.rows[join.partner], joiner.build(join)
    assert row["labels"] == own["labels"] and not set(own["labels"]) & set(partner["labels"])
    assert partner["text"][1:-1] in row["text"] and own["text"][1:-1] in row["text"]

    def words(each, spans):
        return [each["text"][start:end].lower() for start, end in spans]

    def masked(each, mask):
        return words(each, [word for word, inside in zip(each["words"], mask, strict=True) if inside])

    assert words(row, row["spans"]) == words(own, own["spans"])
    for mask, tree, own_mask in zip(row["aspect_mask"], row["relation_ids"], own["aspect_mask"], strict=True):
        assert masked(row, mask) == masked(own, own_mask)
        assert [each == joiner.featurizer.relation_ids[ASPECT] for each in tree] == list(map(bool, mask))
    assert len(row["key_phrase_mask"]) == len(row["word_starts"]) == len(row["words"])
    tags = [[float(tag == kind) for kind in range(3)] for tag in row["span_tags"]]
    assert decode_spans(row["text"], row["offsets"], tags) == row["all_spans"]


def test_a_text_that_occurs_with_and_without_aspects_is_joined_only_with_them(tokenizers):
    examples = [example for example in sample_examples() if example.labelled]
    rows = feature_rows([replace(examples[0], spans=()), *examples], tokenizers["shared"], DEFAULT_LABELS, "sample")
    joiner, random = Joiner(rows, tokenizers["shared"], DEFAULT_LABELS), np.random.default_rng(0)
    assert [joiner.build(joiner.draw(at, random)) is rows[at] for at in (0, 1)] == [True, False]


def two_sources(features, *settings):
    data = Features.load(features)
    rows = [{**row, "source": ("mams", "lap14")[at % 2]} for at, row in enumerate(data.train)]
    recipe = load_recipe("base").changed(parse_settings(["join_share=0", *settings]))
    return rows, TrainingRows(rows, recipe, data.tokenizer, data.labels)


def test_sampling_weighs_each_dataset_and_draws_anew_each_epoch(features):
    rows, training = two_sources(features, "sampling.mams=0.25", "sampling.lap14=2")
    epochs = [Counter(training.draw_epoch(0, epoch)) for epoch in range(2)]
    assert {epochs[0][at] for at in range(1, len(rows), 2)} == {2} and epochs[0] != epochs[1]
    assert sum(epochs[0][at] for at in range(0, len(rows), 2)) == pytest.approx(len(rows) / 8, abs=1.5)
    with pytest.raises(ValueError, match="no labelled sentence"):
        two_sources(features, "sampling.mams=0", "sampling.lap14=0")


def test_lower_layers_learn_more_slowly(workspace, tokenizers):
    model, recipe = make_model(workspace, tokenizers, "shared"), load_recipe("base").changed({"layer_decay": 0.5})
    groups = make_optimizer(model, recipe, model.device).param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    parts = (model.encoder.embeddings, model.encoder.encoder.layer[0], model.classifier)
    expected = [{recipe.learning_rate / 2}, {recipe.learning_rate}, {recipe.head_learning_rate}]
    assert [{rates[parameter] for parameter in part.parameters()} for part in parts] == expected


def test_random_relations_keep_only_the_aspect(features):
    data = Features.load(features)
    scrambled = with_random_relations(data, seed=0)
    aspect = data.tokenizer.settings["relations"].index(ASPECT)
    for splits in ((data.train, scrambled.train), (data.tests["sample"], scrambled.tests["sample"])):
        old, new = (np.concatenate([tree for row in rows for tree in row["relation_ids"]]) for rows in splits)
        assert np.array_equal(old == aspect, new == aspect) and (old == new)[old != aspect].mean() < 0.3


@pytest.fixture
def folders(tmp_path):
    """Two datasets, where the second's training set holds the first's test sentences in capitals."""
    texts = list(dict.fromkeys(row[0] for row in sample_rows() if row[1]))

    def part(first, stop, spelling=str):
        return [[spelling(row[0]), spelling(row[1]), row[2]] for row in sample_rows() if row[0] in texts[first:stop]]

    sets = {"a": (part(0, 60), part(60, 70)), "b": (part(70, 130) + part(60, 70, str.upper), part(130, 150))}
    for name, splits in sets.items():
        (tmp_path / name).mkdir()
        for split, rows in zip(("train", "test"), splits, strict=True):
            write_csv(tmp_path / name / f"{split}.csv", [HEADER[:3], *rows])
    return tmp_path / "a", tmp_path / "b"


def test_noise_does_not_smuggle_a_test_sentence_into_training(recipe, tmp_path):
    (tmp_path / "held").mkdir()
    write_csv(tmp_path / "held/test.csv", [HEADER[:3], ["Our 77 is bad.", "77", "negative"]])
    texts = [f"The soup is cold on day {day}.{' Our 77 is bad.' * (day % 2)}" for day in range(20)]
    mention = {"aspect": [4, 8], "opinion": [12, 16], "label": "negative"}
    (tmp_path / "own.jsonl").write_text("\n".join(json.dumps({"text": each, "mentions": [mention]}) for each in texts))
    choice = DataChoice(["remarks", str(tmp_path / "held")], {"train": tmp_path / "own.jsonl"})
    features = prepare_features(choice, load_recipe(str(recipe)).changed({"finds_opinions": True, "noise_share": 1.0}))
    own = [row["text"] for row in features.train if row["source"] == "own.jsonl"]
    assert len(own) > len(texts) and not any("77" in text for text in own)


def test_several_datasets_lose_their_overlap_and_are_scored_apart(folders, recipe, cli, tmp_path):
    both = ",".join(map(str, folders))
    cli("prepare", "--recipe", recipe, "--dataset", both, "--output", tmp_path / "features")
    data = Features.load(tmp_path / "features")
    held_out = {row["text"].lower() for rows in (data.dev, *data.tests.values()) for row in rows}
    assert data.data["overlap_removed"] > 5 and not held_out & {row["text"].lower() for row in data.train}

    cli("train", "--features", tmp_path / "features", "--output", tmp_path / "model")
    metrics = read_record(tmp_path / "model")["metrics"]
    scores = json.loads(cli("evaluate", tmp_path / "model", "--dataset", both, "--json").out)
    assert list(scores["sets"]) == list(metrics["dev_sets"]) == ["a", "b"]
    assert [own["accuracy"] for own in scores["sets"].values()] == [own["accuracy"] for own in metrics["test"].values()]
    assert scores["n"] == sum(own["n"] for own in scores["sets"].values())

    cli("prepare", "--recipe", recipe, "--dataset", f"{both}:test", "--output", tmp_path / "transfer")
    data = Features.load(tmp_path / "transfer")
    assert {row["source"] for row in data.train + data.dev} == {"a"} and list(data.tests) == ["a", "b"]

    cli("prepare", "--recipe", recipe, "--dataset", f"{folders[1]},{folders[0]}:test", "--output", tmp_path / "back")
    data = Features.load(tmp_path / "back")
    assert not {row["text"].lower() for row in data.tests["a"]} & {row["text"].lower() for row in data.train}


def test_a_teacher_labels_reviews_and_its_student_credits_it(checkpoint, analyzer, recipe, cli, tmp_path):
    texts = [example.text for example in sample_examples()]
    labelled = write_csv(tmp_path / "labelled.csv", [HEADER, *sample_rows()[:80]])
    reviews = write_csv(
        tmp_path / "reviews.csv",
        [["review"], [""], *([f"{a} {b}"] for a, b in zip(texts[:100], texts[100:200], strict=True))],
    )
    taught = ["--recipe", recipe, "--teacher", checkpoint, "--unlabelled", reviews]
    cli("prepare", *taught, "--train", labelled, "--output", tmp_path / "features")
    data = Features.load(tmp_path / "features")
    assert {row["source"] for row in data.dev} == {"labelled.csv"}
    assert not {row["text"] for row in data.dev} & {row["text"] for row in data.train}
    for source in ("labelled.csv", "reviews.csv"):
        row = next(row for row in data.train if row["source"] == source and row["labels"])
        start, end = row["spans"][0]
        (mention,) = analyzer(f"{row['text'][:start]}[[{row['text'][start:end]}]]{row['text'][end:]}").mentions
        assert row[TEACHER_FIELD][0] == pytest.approx(list(mention.probabilities.values()), abs=1e-4)

    warned = cli("train", *taught, "--epochs", 6, "--output", tmp_path / "student").err
    losses = [epoch["losses"]["teacher"] for epoch in read_record(tmp_path / "student")["history"]]
    assert losses[-1] < losses[0] and "agreement with the teacher" in warned
    card = (tmp_path / "student/README.md").read_text()
    assert "model-labelled by checkpoint" in card and "agreement with the teacher" in card and "model-index" not in card


def test_unlabelled_reviews_have_their_own_column_and_notes(checkpoint, recipe, cli, tmp_path):
    labelled = write_csv(tmp_path / "labelled.csv", [["said", *HEADER[1:]], *sample_rows()[:80]])
    texts = ([f"Café: {example.text}", "5"] for example in sample_examples()[100:140])
    reviews = write_csv(tmp_path / "reviews.csv", [["opinion", "stars"], *texts])
    reviews.write_bytes(reviews.read_text(encoding="utf-8-sig").encode("cp1252"))
    alone = ["prepare", "--recipe", recipe, "--teacher", checkpoint, "--output", tmp_path / "features"]
    both = [*alone, "--train", labelled, "--text-column", "said"]
    cli(*both, "--unlabelled", write_csv(tmp_path / "stars.csv", [["stars"], [5]]), fails="with --unlabelled-column")
    cli(*both, "--unlabelled", reviews, "--unlabelled-sheet", "a", fails="--unlabelled-sheet applies to workbooks")
    cli(*both, "--unlabelled", labelled, fails="have the name labelled.csv. Rename one")
    cli(*both, "--unlabelled-column", "opinion", fails="without --unlabelled")
    cli(*alone, "--unlabelled", reviews, "--text-column", "opinion", fails="there are --unlabelled-column")
    cli(*alone, "--dataset", ",", fails="names no dataset")
    notes = cli(*both, "--unlabelled", reviews, "--unlabelled-column", "opinion").err
    assert "Windows-1252" in notes and "column 'opinion'" in notes
    assert {row["source"] for row in Features.load(tmp_path / "features").train} == {"labelled.csv", "reviews.csv"}


@pytest.mark.skipif(not shutil.which("make"), reason="It needs make.")
def test_a_trial_does_not_pass_for_the_release(tmp_path):
    def make(target, *variables):
        command = ["make", target, "RECIPES=small", f"RELEASE_DIR={tmp_path}", f"CARDS_DIR={tmp_path}", "BIN=absent"]
        return subprocess.run([*command, *variables], cwd=ROOT, capture_output=True, text=True, check=False)

    trial = "TRAIN_OPTIONS=--set 'epochs=1'"
    assert make("same-settings").returncode == make("same-settings", trial).returncode == 0
    (tmp_path / "opinions-small").mkdir()
    assert make("same-settings", trial).returncode == 0
    for variables in ([], [trial, "DATASETS=rest14"], [trial, "OTHER_POINTS="]):
        refused = make("release", *variables)
        assert refused.returncode and f"{trial}. Remove it" in refused.stderr and not refused.stdout.count("absent")


def test_a_student_keeps_a_label_that_its_teacher_gave_to_no_review(checkpoint, recipe, cli, tmp_path):
    polar = [[e.text] for e in sample_examples() if e.spans and all(span.label != "neutral" for span in e.spans)]
    reviews = write_csv(tmp_path / "reviews.csv", [["review"], *polar[:30]])
    taught = ["--recipe", recipe, "--teacher", checkpoint, "--unlabelled", reviews]
    assert "neutral 0," in cli("prepare", *taught, "--output", tmp_path / "features").err
    assert Features.load(tmp_path / "features").labels == list(DEFAULT_LABELS)


def test_the_distillation_loss_is_zero_only_in_agreement():
    logits = torch.tensor([[2.0, 0.0, -1.0], [0.0, 1.0, 0.0]])
    assert teacher_loss(logits, logits.softmax(-1)).tolist() == pytest.approx([0, 0], abs=1e-6)
    assert teacher_loss(logits, logits.softmax(-1).flip(0)).min() > 0.1


def test_a_teacher_must_know_the_labels(checkpoint, recipe, cli, tmp_path):
    stars = write_csv(tmp_path / "stars.csv", [HEADER, *([*r[:2], r[2] and len(r[2]), *r[3:]] for r in sample_rows())])
    train = ["train", "--recipe", recipe, "--train", stars, "--output", tmp_path / "student"]
    cli(*train, "--teacher", checkpoint, fails="but the teacher's are negative")
    cli(*train, "--unlabelled", stars, fails="without --teacher")
