import json
from xml.etree import ElementTree

import numpy as np
import pytest

from tcl_absa.research.figures.vectors import alignment, uniformity
from tests.support import SENTENCE, read_csv


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_the_tree_figure_shows_both_trees_and_keeps_text_as_text(checkpoint, cli, tmp_path):
    text = SENTENCE.replace("fair", "fair at $5 or $6 <b>")
    cli("visualize", "tree", checkpoint, "--text", text, "--aspect", "service", "--output", tmp_path / "tree.svg")
    texts = svg_texts(tmp_path / "tree.svg")
    assert texts.count("service") == texts.count("<") == 2 and texts.count("$") == 4
    assert {"nsubj", "nsubj:head", "det:child", "2:con", "key phrase"} <= set(texts)


def test_the_maps_have_a_panel_for_each_checkpoint(checkpoint, cli, tmp_path):
    data = [checkpoint, checkpoint, "--dataset", "sample", "--title", "$a$", "--title", "b"]
    printed = cli("visualize", "spaces", *data, "--output", tmp_path / "spaces.svg").out.splitlines()
    texts = svg_texts(tmp_path / "spaces.svg")
    assert {"$a$", "b", "negative, syntactic", "positive, semantic", printed[0].removeprefix("$a$: ")} <= set(texts)
    cli("visualize", "classes", checkpoint, "--dataset", "sample", "--output", tmp_path / "classes.png")
    assert (tmp_path / "classes.png").read_bytes().startswith(b"\x89PNG")
    cli("visualize", "classes", checkpoint, "--dataset", "sample", "--output", tmp_path / "classes.png", fails="exists")


def test_alignment_and_uniformity_on_known_points():
    east, north = np.array([[2.0, 0.0]]), np.array([[0.0, 5.0]])
    assert [alignment(east, other) for other in (east, north, -east)] == pytest.approx([0, 2, 4])
    assert [uniformity(np.concatenate([east, other])) for other in (east, -east)] == pytest.approx([0, -8])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tree", "--text", SENTENCE, "--output", "a.pdf"], ".png or .svg"),
        (["tree", "--text", SENTENCE, "--output", "a.png"], "Name the aspect"),
        (["tree", "--text", SENTENCE, "--aspect", "soup", "--output", "a.png"], "not in the text"),
        (["tree", "--text", "[[soup]]" + " and" * 70, "--output", "a.png"], "71 words"),
        (["spaces", "--output", "a.png"], "exactly one of --dataset and --test"),
        (["classes", "--dataset", "sample", "--title", "a", "--title", "b", "--output", "a.png"], "2 titles"),
    ],
)
def test_a_bad_figure_names_the_cause(arguments, message, checkpoint, cli, tmp_path):
    cli("visualize", arguments[0], checkpoint, *arguments[1:-1], tmp_path / arguments[-1], fails=message)
    assert not list(tmp_path.iterdir())


def test_evaluate_writes_its_predictions_and_splits_accuracy_by_aspects_per_sentence(checkpoint, cli, tmp_path):
    path = tmp_path / "scored.csv"
    scores = json.loads(cli("evaluate", checkpoint, "--dataset", "sample", "--json", "--predictions", path).out)
    rows = read_csv(path)
    assert len(rows) == scores["n"] and all(r["text"][int(r["start"]) : int(r["end"])] == r["aspect"] for r in rows)
    assert len(scores["by_aspects_per_sentence"]) > 1
    for count, part in scores["by_aspects_per_sentence"].items():
        own = [row for row in rows if [other["text"] for other in rows].count(row["text"]) == int(count)]
        assert {row["aspects_in_sentence"] for row in own} == {count} and part["n"] == len(own)
        assert part["accuracy"] == pytest.approx(sum(row["label"] == row["prediction"] for row in own) / len(own))
    cli("evaluate", checkpoint, "--test", path, "--predictions", path, "--overwrite", fails="never overwritten")
