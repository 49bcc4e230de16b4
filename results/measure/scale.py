"""Start-up and large files, each in a fresh process: `python results/measure/scale.py start|million|month|report`.

It needs a Unix, for a child's peak memory, and `report` needs Chromium. `million` takes a checkout of version 0.2.0.
"""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from modeling_tcl.segmenting import sentence_starts
from preprocessing.sources.feedback import source_texts
from preprocessing.sources.sample import example_reviews

_COMMAND = ("-m", "tcl_absa")
_COMPARED = 30_000


def _run(*arguments: object, checkout: str | None = None) -> tuple[float, float]:
    """Seconds of processor time, and peak gigabytes."""
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, cwd=checkout)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return round(usage.ru_utime + usage.ru_stime, 3), round(usage.ru_maxrss * 1024 / 1e9, 2)


def _rows(count: int, length: int) -> Iterator[list[object]]:
    """The built-in reviews' sentences in new orders. Every fifth review has one that occurs nowhere else."""
    draw, cuts = random.Random(0), ((text, [*sentence_starts(text), len(text)]) for text in example_reviews())
    sentences = [text[start:end].strip() for text, own in cuts for start, end in pairwise(own)]
    yield ["date", "product", "rating", "text"]
    for number in range(count):
        text = draw.sample(sentences, length) + [f"Order {number} was late."] * (number % 5 == 0)
        day = date(2024, 1, 1) + timedelta(draw.randrange(730))
        yield [day, f"Product {draw.randrange(40)}", draw.randint(1, 5), " ".join(text)]


def _write(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def _predict(folder: Path, count: int, length: int, *options: object, checkout: str | None = None) -> dict[str, float]:
    source = _write(folder / "in.csv", _rows(count, length))
    seconds, memory = _run(*_COMMAND, "predict", "--input", source, "--overwrite", *options, checkout=checkout)
    return {"reviews": count, "seconds": seconds, "peak_gb": memory}


def start(_: Path) -> dict[str, float]:
    commands = {
        "import": ("-c", "import torch; from transformers import AutoModel"),
        "predict": (*_COMMAND, "predict", "--text", "The price is fair but the service is poor."),
        "help": (*_COMMAND, "--help"),
    }
    rounds = [[_run(*command)[0] for command in commands.values()] for _ in range(6)][1:]
    return dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))


def million(folder: Path, checkout: str) -> dict[str, float]:
    def seconds(count: int, place: str | None) -> float:
        return _predict(folder, count, 1, "--output", folder / "out.csv", checkout=place)["seconds"]

    _, _, then, now = (seconds(count, place) for count in (10, _COMPARED) for place in (checkout, None))
    run = _predict(folder, 1_000_000, 1, "--output", folder / "out.csv")
    return run | {"compared": _COMPARED, "to_last_release": round(now / then, 3)}


def month(folder: Path) -> dict[str, float]:
    """The new reviews are real ones, of which the model has no sentence in memory."""
    project = ["--project", folder / "p.tcl"]
    first = _predict(folder, 100_000, 1, *project, "--topics", "auto")
    (header, *rows), texts = _rows(1000, 1), source_texts("shop", None)
    new = _write(folder / "new.csv", [header, *([*row[:-1], text] for row, text in zip(rows, texts, strict=False))])
    judging, adding = (
        _run(*_COMMAND, "predict", "--input", new, *own)[0] for own in (["--output", folder / "o.csv"], project)
    )
    return {"reviews": first["reviews"], "added": len(rows), "judging": judging, "adding": adding}


def report(folder: Path) -> dict[str, float]:
    from playwright.sync_api import sync_playwright

    tenth, run = (_predict(folder, count, 3, "--report", folder / "report.html") for count in (10_000, 100_000))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto((folder / "report.html").as_uri())
        opened = time.perf_counter()
        page.locator(".bar").first.click()
        page.locator("dialog li").first.wait_for()
        return run | {
            "to_a_tenth": round(run["seconds"] / tenth["seconds"], 2),
            "report_mb": round((folder / "report.html").stat().st_size / 1e6, 1),
            "opening": round(opened - began, 2),
            "listing": round(time.perf_counter() - opened, 2),
        }


if __name__ == "__main__":
    steps: dict[str, Any] = {"start": start, "million": million, "month": month, "report": report}
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(steps[sys.argv[1]](Path(scratch), *sys.argv[2:])))
