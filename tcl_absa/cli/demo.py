"""`make demo`: train `small`, judge one sentence and write a report. Run it as `python -m tcl_absa.cli.demo`."""

import csv
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from preprocessing.atomic import atomic_file

from ..console import say
from . import main, quieten_libraries

if TYPE_CHECKING:
    from preprocessing.sources.corpora import Source

SENTENCE = "The price is fair but the service is poor."


def _choose_data() -> "Source":
    from preprocessing.examples import ReadOptions
    from preprocessing.sources.corpora import load_source

    try:
        return load_source("rest14", ("train", "test"), data_dir=None, options=ReadOptions())
    except (OSError, ValueError) as error:
        say(f"Rest14 is not available: {error}")
        say("Using the built-in sample instead. It is small and model-labelled, so its scores are no benchmark.")
        return load_source("sample", ("train", "test"), data_dir=None, options=ReadOptions())


def _run(*arguments: object) -> None:
    say("", f"$ tcl-absa {shlex.join(map(str, arguments))}")
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        if stop.code:
            raise


def demo(folder: Path, train_options: Sequence[str] = ()) -> None:
    quieten_libraries()
    source = _choose_data()
    checkpoint, reviews, report = folder / "demo", folder / "demo-reviews.csv", folder / "demo-report.html"
    data = ["--recipe", "small", "--dataset", source.name]
    _run("train", *data, "--output", checkpoint, "--overwrite", *train_options)
    _run("predict", checkpoint, "--text", SENTENCE, "--aspect", "price", "--aspect", "service")
    with atomic_file(reviews) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([["review"], *([example.text] for example in source.splits["test"].examples)])
    outputs = ["--output", folder / "demo-judged.xlsx", "--report", report, "--overwrite"]
    _run("predict", checkpoint, "--input", reviews, *outputs)
    say("", f"Open {report} in a browser.")


if __name__ == "__main__":
    demo(Path("runs"), sys.argv[1:])
