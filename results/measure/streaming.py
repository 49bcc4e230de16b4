"""Does `predict` keep its memory flat and its time linear? Compares 2,000 distinct 1 KB reviews with 20,000.

    python results/measure/streaming.py CHECKPOINT [OUTPUT_SUFFIX]

It needs a Unix, for the child's peak memory.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from preprocessing.sources.sample import read_sample

SIZES = (2_000, 20_000)


def write_reviews(path: Path, count: int) -> None:
    """Every sentence has a number of its own, so that no cache helps and spaCy's vocabulary keeps growing."""
    generator = random.Random(0)
    examples = read_sample()["train"].examples
    opinions, chatter = ([e.text.rstrip(".!") for e in examples if bool(e.spans) == wanted] for wanted in (True, False))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review"])
        for _ in range(count):
            sentences = generator.sample(opinions, 3)
            while sum(map(len, sentences)) < 860:
                sentences.append(", ".join(generator.sample(chatter, 4)))
            writer.writerow([" ".join(f"{each} (order {generator.randrange(10**8)})." for each in sentences)])


def measure(checkpoint: str, reviews: Path, output: Path) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak memory (as the system counts it) of one fresh process."""
    began = time.monotonic()
    command = [sys.executable, "-m", "tcl_absa", "predict", checkpoint, "--input", reviews, "--output", output]
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command))).pid, 0)
    if status:
        sys.exit("predict failed")
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main(checkpoint: str, suffix: str = ".csv") -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            write_reviews(Path(folder, "reviews.csv"), size)
            results.append(measure(checkpoint, Path(folder, "reviews.csv"), Path(folder, f"judged-{size}{suffix}")))
    for name, small, large in zip(("wall time", "processor time", "peak memory"), *results, strict=True):
        print(f"{name}: {small:,.0f} to {large:,.0f}, ratio {large / small:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
