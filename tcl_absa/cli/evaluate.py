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
    checkpoint: o.DefaultCheckpoint = None,
    dataset: o.Datasets = None,
    test: Annotated[Path | None, Option(help="A labelled file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with scores as fractions.")] = False,
    predictions: Annotated[
        Path | None, Option(help="Also write each aspect's label and prediction to this file.")
    ] = None,
    overwrite: o.Overwrite = False,
    precision: o.Precision = "fp32",
    data_dir: o.DataDir = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    label_column: o.LabelColumn = None,
    start_column: o.StartColumn = None,
    end_column: o.EndColumn = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Score a checkpoint on one test set or several, with per-class scores and a confusion matrix."""
    o.require_one({"--dataset": dataset, "--test": test})
    from preprocessing.examples import count_aspects

    from ..checkpoints.finding import default_checkpoint
    from ..evaluation.raw_text import raw_text_scores, read_raw
    from ..evaluation.rows import feature_rows
    from ..evaluation.scored import write_scored
    from ..evaluation.scoring import score
    from ..runtime.opening import open_reader
    from ..tables.writers import check_output_table

    if predictions is not None:
        if test is not None and predictions.exists() and test.exists() and predictions.samefile(test):
            raise ValueError(f"{predictions} is an input, which is never overwritten. Choose another name.")
        check_output_table(predictions, overwrite=overwrite)
    reader = open_reader(default_checkpoint(checkpoint), token=token, revision=revision, precision=precision)
    sets, raw = {}, {}
    for source in data_choice(context.params, test=test).load("test"):
        if "test" not in source.splits:
            raise ValueError(f"{source.name} has no test split.")
        if not count_aspects(source.splits["test"].examples):
            raise ValueError(f"{source.name} holds no labelled aspect to score, only opinions that name none.")
        rows = feature_rows(source.splits["test"].examples, reader.tokenizer, reader.labels, source.name)
        sets[source.name] = rows, reader.runner.read(rows)
        raw[source.name] = read_raw(reader, source.splits["test"].examples)

    def scored(*names: str) -> dict[str, Any]:
        rows = [row for name in names for row in sets[name][0]]
        results = [result for name in names for result in sets[name][1]]
        pairs = [pair for name in names for pair in raw[name]]
        return score(rows, results, reader.labels) | raw_text_scores(pairs, opinions=reader.finds_opinions)

    scores = {name: scored(name) for name in sets}
    if predictions is not None:
        write_scored(predictions, sets, reader.labels)
    if not as_json:
        for name, own in scores.items():
            _print_scores(name, own)
    elif len(scores) == 1:
        print(json.dumps(*scores.values()))
    else:
        print(json.dumps({**scored(*sets), "sets": scores}))


def _print_scores(name: str, scores: dict[str, Any]) -> None:
    from ..evaluation.scoring import describe

    print(
        f"{name if name.isprintable() else ascii(name)}, {scores['n']:,} aspects: {describe(scores, intervals=True)}\n"
    )
    per_class = Table("class", "precision", "recall", "F1", "aspects", box=None)
    confusion = Table("true \\ predicted", box=None)
    for label, row in scores["per_class"].items():
        per_class.add_row(
            Text(label), *(f"{100 * row[key]:.1f}" for key in ("precision", "recall", "f1")), str(row["n"])
        )
        confusion.add_column(Text(label), justify="right")
    for label, counts in zip(scores["per_class"], scores["confusion"], strict=True):
        confusion.add_row(Text(label), *map(str, counts))
    by_count = Table("aspects in the sentence", "accuracy", "aspects", box=None)
    for count, row in scores["by_aspects_per_sentence"].items():
        by_count.add_row(count, f"{100 * row['accuracy']:.1f}", str(row["n"]))
    Console().print(per_class, "", by_count, "", confusion, "")
