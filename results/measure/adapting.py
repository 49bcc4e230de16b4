"""What fine-tuning tcl-small on a user's rows gains and costs: `python results/measure/adapting.py [dev]`.

M-ABSA's lecture comments stand for the user's domain, and DMASTE Grocery for all that the model should keep.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from modeling_tcl.examples import Example
from preprocessing.examples import ReadOptions
from preprocessing.sources.corpora import load_source
from tcl_absa.checkpoints.loading import load_checkpoint
from tcl_absa.evaluation.raw_text import raw_text_scores, read_raw

_OWN, _KEPT = "mabsa-sight-en", "dmaste-grocery"


def _examples(name: str, split: str) -> list[Example]:
    return load_source(name, (split,), data_dir=None, options=ReadOptions()).splits[split].examples


def write_rows(path: Path, count: int) -> None:
    """Whole comments in a seeded order, up to `count` rows: one for each aspect, and one for a comment without any."""
    examples = _examples(_OWN, "train")
    random.Random(0).shuffle(examples)
    rows: list[list[Any]] = []
    for each in examples:
        own = [[each.text, each.text[s.start : s.end], s.label or "conflict", s.start, s.end] for s in each.spans]
        if len(rows) + max(len(own), 1) <= count:
            rows += own or [[each.text, "", "", "", ""]]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text", "aspect", "label", "start", "end"], *rows])


def scores(checkpoint: str | Path, split: str) -> dict[str, Any]:
    reader = load_checkpoint(checkpoint).reader()
    sets = {"own": _examples(_OWN, split), "grocery": _examples(_KEPT, split)}
    return {name: raw_text_scores(read_raw(reader, examples), opinions=True) for name, examples in sets.items()}


def measure(split: str = "test") -> dict[str, Any]:
    runs = [{"rows": 0, "seconds": 0, **scores("tcl-small", split)}]
    for count in (40, 300):
        with tempfile.TemporaryDirectory() as scratch:
            rows, output = Path(scratch, "rows.csv"), Path(scratch, "model")
            write_rows(rows, count)
            command = ["train", "--from", "tcl-small", "--train", str(rows), "--output", str(output)]
            began = time.monotonic()
            subprocess.run([sys.executable, "-m", "tcl_absa", *command], check=True)
            runs.append({"rows": count, "seconds": round(time.monotonic() - began, 1), **scores(output, split)})
            record = json.loads((output / "run.json").read_text(encoding="utf-8"))
    return {"split": split, "runs": runs, **{name: record[name] for name in ("seed", "hardware", "recipe", "versions")}}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
