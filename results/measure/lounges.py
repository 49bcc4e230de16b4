"""Do complaints on a topic go with low ratings of it? `python results/measure/lounges.py lounge.csv`

It takes Skytrax's lounge reviews, and also gives the topics found in them and the time that topics add.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

from tcl_absa.topics.lists import GENERAL, read_topics

_RATINGS = {
    "catering": "catering_rating",
    "staff": "staff_service_rating",
    "cleanliness": "cleanliness_rating",
    "wifi": "wifi_connectivity_rating",
    "washrooms": "washrooms_rating",
}
_ROUNDS = 1


def _predict(reviews: str, output: Path, *options: object) -> float:
    """Seconds of processor time."""
    began = sum(os.times()[2:4])
    command = ["predict", "--input", reviews, "--text-column", "content", "--output", output, "--overwrite", *options]
    subprocess.run([sys.executable, "-m", "tcl_absa", *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - began


def _gap(judged: pd.DataFrame, topic: str) -> dict[str, float]:
    """A review that both praises and blames the topic counts on both sides."""
    rated = judged[(judged["topic"] == topic) & (judged[_RATINGS[topic]] > 0)]
    sides = {
        label: rated[rated["prediction"] == label].drop_duplicates("content")[_RATINGS[topic]]
        for label in ("negative", "positive")
    }
    return {label: round(own.mean(), 2) for label, own in sides.items()} | {
        f"{label}_reviews": len(own) for label, own in sides.items()
    }


def measure(reviews: str, folder: Path) -> dict[str, object]:
    (names := folder / "names.txt").write_text("\n".join(_RATINGS), encoding="utf-8")
    runs: dict[str, list[object]] = {"none": [], "file": ["--topics", names], "auto": ["--topics", "auto"]}
    _predict(reviews, folder / "warm.csv", "--limit", 10, "--topics", names)
    rounds = [[_predict(reviews, folder / f"{name}.csv", *own) for name, own in runs.items()] for _ in range(_ROUNDS)]
    judged = pd.read_csv(folder / "file.csv")
    return {
        "ratings": {topic: _gap(judged, topic) for topic in _RATINGS},
        "found": [name for name in read_topics(folder / "auto-topics.txt", by_meaning=True) if name not in GENERAL],
        "seconds": {name: round(median(own), 2) for name, own in zip(runs, zip(*rounds, strict=True), strict=True)},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(sys.argv[1], Path(scratch)), indent=1))
