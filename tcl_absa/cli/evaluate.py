"""`evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Context, Option

from . import options as o
from .train import data_choice


def evaluate(
    context: Context,
    checkpoint: o.CheckpointName,
    dataset: o.Datasets = None,
    test: Annotated[Path | None, Option(help="A labelled file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with scores as fractions.")] = False,
    data_dir: o.DataDir = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    label_column: o.LabelColumn = None,
    start_column: o.StartColumn = None,
    end_column: o.EndColumn = None,
    sheet: o.Sheet = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Score a checkpoint on a test set, with per-class scores and a confusion matrix."""
    o.require_one({"--dataset": dataset, "--test": test})
    if dataset and "," in dataset:
        raise ValueError("evaluate takes one dataset at a time.")
    from ..checkpoints import best_device, load_checkpoint
    from ..evaluation import run_rows, score
    from ..preparation import feature_rows

    loaded = load_checkpoint(checkpoint, token=token, revision=revision)
    (source,) = data_choice(context.params, test=test).load("test")
    labels = loaded.model.config.label_names
    rows = feature_rows(source.splits["test"].examples, loaded.tokenizer, labels, source.name)
    loaded.model.to(best_device())
    scores = score(rows, run_rows(loaded.model, rows, pad_token_id=loaded.tokenizer.pad_token_id), labels)
    if as_json:
        print(json.dumps(scores))
    else:
        _print_scores(source.name, scores)


def _print_scores(name: str, scores: dict[str, Any]) -> None:
    from ..evaluation import describe

    print(f"{name}, {scores['n']:,} aspects: {describe(scores, intervals=True)}\n")
    per_class = Table("class", "precision", "recall", "F1", "aspects", box=None)
    confusion = Table("true \\ predicted", box=None)
    for label, row in scores["per_class"].items():
        per_class.add_row(
            Text(label), *(f"{100 * row[key]:.1f}" for key in ("precision", "recall", "f1")), str(row["n"])
        )
        confusion.add_column(Text(label), justify="right")
    for label, counts in zip(scores["per_class"], scores["confusion"], strict=True):
        confusion.add_row(Text(label), *map(str, counts))
    Console().print(per_class, "", confusion)
