"""Opinions, from the model to each output and back into training. The tiny model knows these sentences by heart."""

import json
import shutil

import pytest
from openpyxl import load_workbook
from openpyxl.styles import Font

from modeling_tcl.examples import Example, Span, Triplet
from modeling_tcl.handler import EndpointHandler
from tcl_absa import Analyzer, Opinion
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.checkpoints.records import read_record
from tcl_absa.training.adapting import filled_in
from tcl_absa.training.labelled_files import read_labelled
from tcl_absa.training.loop import Loop
from tests.support import read_csv, write_csv

MIXED, TWO = "Lovely colour, but it faded quickly.", "Shipping was slow and the packaging was torn."
TEXTS = [MIXED, TWO, "I bought two.", "The box was crushed.", "Keeps freezing."]


@pytest.fixture(scope="module")
def finder(opinion_checkpoint):
    return Analyzer.from_pretrained(opinion_checkpoint)


@pytest.fixture
def judge(opinion_checkpoint, cli, tmp_path):
    def run(name):
        source = write_csv(tmp_path / "in.csv", [["review"], *([text] for text in TEXTS)])
        cli("predict", opinion_checkpoint, "--input", source, "--output", tmp_path / name)
        return tmp_path / name

    return run


def test_each_opinion_goes_to_its_aspect_or_stands_alone(finder):
    passes = []
    hook = finder._reader.model.encoder.register_forward_hook(lambda *_: passes.append(1))
    colour, faded = finder(MIXED).mentions
    hook.remove()
    assert (colour.aspect, colour.opinions, colour.implicit) == ("colour", (Opinion("Lovely", 0, 6),), False)
    assert (faded.aspect, faded.mention, faded.prediction, faded.implicit) == ("", "faded", "negative", True)
    assert passes == [1] and finder.explain(MIXED, faded)[0].word == "Lovely"
    text = f"I bought two. {TWO}"
    assert [[text[o.start : o.end] for o in m.opinions] for m in finder(text).mentions] == [["slow"], ["torn"]]


def test_named_aspects_get_their_opinions_and_nothing_else_is_added(finder):
    (mention,) = finder(TWO, "packaging").mentions
    assert [opinion.text for opinion in mention.opinions] == ["torn"] and len(finder(MIXED, "colour").mentions) == 1


def test_files_the_terminal_and_the_handler(judge, opinion_checkpoint, cli, tmp_path):
    rows = read_csv(judge("out.csv"))
    assert list(rows[0])[-5:-2] == ["status", "opinions", "implicit"]
    cells = [[row[name] for name in ("aspect", "mention", "opinions", "implicit")] for row in rows]
    assert cells[:2] == [["colour", "colour", "Lovely", "False"], ["", "faded", "faded", "True"]]
    assert cells[4] == [""] * 4
    assert '"faded" (no aspect named): negative' in cli("predict", opinion_checkpoint, "--text", MIXED).out
    load_checkpoint(opinion_checkpoint).model.save_pretrained(shutil.copytree(opinion_checkpoint, tmp_path / "m"))
    _, faded = EndpointHandler(str(tmp_path / "m"))({"inputs": MIXED})
    assert faded["implicit"] and faded["opinions"] == [{"text": "faded", "start": 22, "end": 27}]


def test_scores_count_exact_matches_from_raw_text(opinion_checkpoint, cli, tmp_path):
    """The model says Shipping-slow and packaging-torn, both negative, and the implicit "Keeps freezing"."""
    (tmp_path / "gold.txt").write_text(
        "Shipping was slow and the packaging was torn .####[([0], [2], 'NEG'), ([5], [7], 'POS')]\n"
        "Keeps freezing .####[([-1], [1], 'NEG')]\n"
    )
    scores = json.loads(cli("evaluate", opinion_checkpoint, "--test", tmp_path / "gold.txt", "--json").out)
    found = [scores[name] for name in ("n", "end_to_end_f1", "opinion_f1", "triplet_f1")]
    assert found == pytest.approx([2, 1 / 2, 2 / 3, 1 / 3])


def test_a_corrected_output_reads_back_with_its_opinions_and_struck_mentions(judge):
    book = load_workbook(path := judge("out.xlsx"))
    book.active["F4"].value, book.active["C7"].font = None, Font(strike=True)
    book.save(path)
    mixed, two, box, _ = read_labelled(path).examples
    assert mixed.triplets == (Triplet((7, 13), (0, 6), "positive"), Triplet(None, (22, 27), "negative"))
    assert (two.struck, two.spans, box.struck) == (((0, 8),), (Span(26, 35, "negative"),), ((4, 7),))


def test_the_models_own_findings_fill_in_only_what_the_user_left_open():
    spans = (Span(0, 8, "negative"), Span(26, 35, "negative"))
    found = Example(
        TWO, spans, triplets=(Triplet((0, 8), (13, 17), "negative"), Triplet((26, 35), (40, 44), "negative"))
    )
    filled = filled_in(Example(TWO, complete=False, struck=((0, 8),)), found)
    assert filled.spans == spans[1:] and [each.aspect for each in filled.triplets] == [None, (26, 35)]
    assert filled_in(Example(TWO, (Span(22, 35, "positive"),)), found).triplets[1].aspect == (22, 35)


def test_fine_tuning_learns_a_struck_mention_and_a_changed_label(judge, opinion_checkpoint, cli, tmp_path):
    rows = read_csv(judge("out.csv"))
    for row in rows:
        row["prediction"] = {"Shipping": "", "box": "positive"}.get(row["mention"], row["prediction"])
    corrected = write_csv(tmp_path / "fixed.csv", [rows[0], *(row.values() for row in rows)])
    rates = ["--set", "learning_rate=1e-2", "--set", "head_learning_rate=5e-3", "--epochs", 25]  # for so tiny a model
    log = cli("train", "--from", opinion_checkpoint, "--train", corrected, *rates, "--output", tmp_path / "m").err
    tuned = Analyzer.from_pretrained(tmp_path / "m")
    assert [mention.aspect for mention in tuned(TWO).mentions if mention.aspect] == ["packaging"]
    assert tuned(TEXTS[3]).mentions[0].prediction == "positive" and tuned.labels == ["negative", "neutral", "positive"]
    assert "On the training rows before" in log and "On the training rows after epoch 25, the last" in log


def test_a_stopped_fine_tuning_leaves_a_model_and_can_go_on(judge, opinion_checkpoint, cli, tmp_path, monkeypatch):
    import signal

    from tests.support import run_cli

    command = [
        "train",
        "--from",
        opinion_checkpoint,
        "--train",
        judge("out.csv"),
        "--epochs",
        2,
        "--output",
        tmp_path / "m",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Loop, "step", lambda loop, step=Loop.step: step(loop) or signal.raise_signal(signal.SIGINT))
        assert run_cli(*command)
    assert read_record(tmp_path / "m-stopped")["steps"] == 1 and Analyzer.from_pretrained(tmp_path / "m-stopped")(TWO)
    assert "Resuming after step 1" in cli(*command, "--resume").err and len(read_record(tmp_path / "m")["history"]) == 2
