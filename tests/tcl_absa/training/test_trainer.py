"""The stock `Trainer`, with no subclass and no special collator."""

import runpy

import pytest
import torch
from accelerate.state import AcceleratorState
from datasets import Dataset
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments

from tcl_absa import Analyzer, compute_metrics
from tcl_absa.checkpoints.loading import load_checkpoint
from tests.support import ROOT, SENTENCE, read_csv, sample_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*pin_memory")

_FIELDS = TrainingArguments.__dataclass_fields__  # transformers 5 renamed these two
BY_LENGTH = (
    {"group_by_length": True} if "group_by_length" in _FIELDS else {"train_sampling_strategy": "group_by_length"}
)
CHECKPOINTING = {
    "activation_checkpointing" if "activation_checkpointing" in _FIELDS else "gradient_checkpointing": True
}


@pytest.fixture(autouse=True)
def fresh_accelerate():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def trainer(checkpoint, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    rows = [row for row in sample_rows() if row[2]][:32]
    labels = [["negative", "neutral", "positive"].index(row[2]) for row in rows]
    data = Dataset.from_dict(
        {**tokenizer([row[0] for row in rows], aspect_spans=[row[3:] for row in rows]), "label": labels}
    )

    def make(config=None, dropout=True, **arguments):
        model = AutoModel.from_pretrained(checkpoint, trust_remote_code=True, **(config or {}))
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout) and not dropout:
                module.p = 0.0
        defaults = {"max_steps": 4, "per_device_train_batch_size": 8, "use_cpu": True, "learning_rate": 1e-3}
        args = TrainingArguments(tmp_path, **{**defaults, **arguments})
        return Trainer(
            model,
            args,
            train_dataset=data,
            eval_dataset=data,
            processing_class=tokenizer,
            compute_metrics=compute_metrics,
        )

    return make


def test_training_keeps_the_losses_on_and_saves(trainer, checkpoint, tmp_path):
    run = trainer({"calibration_temperature": 2.0}, **BY_LENGTH, weight_decay=0.1)
    seen = []
    run.model.register_forward_hook(lambda module, inputs, output: seen.append(set(output.losses or ())))
    run.train()
    assert seen == [{"cross_entropy", "orthogonal", "syn_sem", "sem_syn", "key_phrase", "span"}] * 4
    assert run.evaluate()["eval_accuracy"] > 0.9
    run.save_model(tmp_path / "saved")
    saved, old = load_checkpoint(tmp_path / "saved"), load_checkpoint(checkpoint)
    inputs = saved.tokenizer(SENTENCE, "price", return_tensors="pt")
    torch.testing.assert_close(saved.model(**inputs).logits, run.model.eval()(**inputs).logits)
    assert not torch.equal(saved.model.classifier.weight, old.model.classifier.weight)


def test_accumulation_and_activation_checkpointing_leave_the_step_as_it_is(trainer):
    # The dual losses depend on the batch, so only without them do two halves equal the whole.
    config = {"syn_sem_weight": 0.0, "sem_syn_weight": 0.0}
    common = {
        "config": config,
        "dropout": False,
        "max_steps": 1,
        "optim": "sgd",
        "max_grad_norm": 0,
        "learning_rate": 1,
    }
    whole = trainer(**common)
    whole.model.keeps_untaught_heads = False
    whole.train()
    halves = trainer(**common, per_device_train_batch_size=4, gradient_accumulation_steps=2, **CHECKPOINTING)
    calls = []
    halves.model.encoder.encoder.layer[0].attention.register_forward_hook(lambda *_: calls.append(1))
    halves.model.keeps_untaught_heads = False
    halves.train()
    assert len(calls) == 4  # each half is computed again for its backward pass
    torch.testing.assert_close(halves.model.state_dict(), whole.model.state_dict(), atol=1e-5, rtol=0)


def test_resuming_gives_the_same_weights(trainer, tmp_path):
    unbroken = trainer({"span_weight": 0.0}, save_steps=2)
    unbroken.train()
    resumed = trainer({"span_weight": 0.0}, save_steps=2)
    resumed.train(resume_from_checkpoint=str(tmp_path / "checkpoint-2"))
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), atol=1e-6, rtol=0)


def test_an_argument_that_turns_the_losses_off_warns(trainer):
    with pytest.warns(UserWarning, match="contrastive losses are off.*label_smoothing_factor"):
        trainer(label_smoothing_factor=0.1, max_steps=1).train()


def test_the_example_script_learns_a_new_label_set(checkpoint, cli, tmp_path):
    data = ROOT / "examples/own_labels.csv"
    runpy.run_path(ROOT / "examples/finetune_with_trainer.py")["main"](str(checkpoint), str(data), str(tmp_path / "m"))
    analyzer = Analyzer.from_pretrained(tmp_path / "m")
    assert analyzer.labels == ["complaint", "praise"]
    assert load_checkpoint(tmp_path / "m").model.config.label2id == {"complaint": 0, "praise": 1}
    rows = read_csv(data)
    reviews = analyzer([row["text"] for row in rows], [[row["aspect"]] for row in rows])
    assert sum(review.mentions[0].prediction == row["label"] for review, row in zip(reviews, rows, strict=True)) >= 32
    # It has no run record, and can still be fine-tuned from the command line.
    log = cli("train", "--from", tmp_path / "m", "--train", data, "--epochs", 1, "--output", tmp_path / "n").err
    assert "those of the recipe small" in log
    recipe = load_checkpoint(tmp_path / "n").record["recipe"]
    assert (recipe["learning_rate"], recipe["head_learning_rate"], recipe["fine_tune_factor"]) == (5e-5, 2.5e-4, 1)
