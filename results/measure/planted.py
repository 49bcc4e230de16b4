"""Generated reviews with a known change, or with none: `python results/measure/planted.py [SEEDS [NULL_FILES]]`.

Each file has 3,600 reviews, over 12 months and three shops. `tcl-small` judges it, and its topics are given by name.
"""

import csv
import json
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import cache, partial
from io import StringIO
from pathlib import Path
from random import Random
from typing import Any

from tcl_absa import Analyzer
from tcl_absa.cli.files import Outputs, predict_file
from tcl_absa.tables.review_files import InputChoice

# Complaints, and praise.
SENTENCES = {
    "shipping": (["The delivery was very slow.", "It arrived two weeks late."], ["Shipping was fast."]),
    "price": (["The price is too high.", "Far too expensive."], ["Great prices."]),
    "battery": (["The battery is weak.", "Terrible battery life."], ["The battery is excellent."]),
    "staff": (["The staff were rude.", "The attendant was unhelpful."], ["The crew was friendly."]),
}
_NEW, _VERDICT, _FACT = "The battery overheats.", "Terrible. Do not buy.", "I ordered it on Monday."
# What the report must find: its kind, its topic and its shop.
CHANGES = {
    "rise in one group": ("rise", "shipping", "B"),
    "finished rise": ("rise", "shipping", None),
    "finished fall": ("fall", "shipping", None),
    "new issue": ("new", "battery", None),
    "general decline": ("rise", None, None),
}
NUISANCES = ("repeated ids", "stars alone", "growing volume", "short last month")
CAUSES = ("mix", "length")
_FIRST_SEED = 1000  # the tests' levels were chosen on lower ones
_model = cache(partial(Analyzer.from_pretrained, "tcl-small"))


def first_month(seed: int, change: str) -> int:
    """Of the three. A change that is not called finished may last to the end."""
    return 3 + seed % (6 if change.startswith("finished") else 8)


def _complaint_share(topic: str, shop: str, is_inside: bool, features: Collection[str]) -> float:
    if topic == "shipping" and "finished fall" in features:
        return 0.1 if is_inside else 0.2
    if topic == "shipping" and is_inside and "finished rise" in features:
        return 0.2
    if topic == "shipping" and is_inside and shop == "B" and "rise in one group" in features:
        return 0.25
    return 0.3 if "mix" in features and shop == "C" else 0.1


def reviews(seed: int, features: Collection[str], count: int = 3600) -> Iterator[list[Any]]:
    """`features` are among the changes, the nuisances and the causes. A complaint on the battery costs 1.5 stars."""
    draw, first = Random(seed), first_month(seed, next(iter(features), ""))
    weights = [month if "growing volume" in features else 1.0 for month in range(1, 13)]
    weights[-1] *= 0.1 if "short last month" in features else 1
    yield ["review_id", "date", "shop", "rating", "text"]
    for number, month in enumerate(sorted(draw.choices(range(1, 13), weights, k=count))):
        is_inside, is_late = first <= month < first + 3, month > 6
        (shop,) = draw.choices("ABC", [1, 1, (6 if is_late else 0.3) if "mix" in features else 1])
        stars, text, days = draw.gauss(4, 0.6), [], 3 if month == 12 and "short last month" in features else 28
        for turn in range(draw.choice([2, 3]) if "length" in features and is_late else 1):
            text.append(_FACT)
            for topic, (complaints, praise) in SENTENCES.items():
                if draw.random() < _complaint_share(topic, shop, is_inside, features):
                    text.append(draw.choice(complaints))
                    stars -= (1.5 if topic == "battery" else 0.5) * (not turn)
                elif draw.random() < 0.3:
                    text.append(draw.choice(praise))
        if is_inside and "new issue" in features and draw.random() < 0.04:
            text.append(_NEW)
        if is_inside and "general decline" in features and draw.random() < 0.25:
            text, stars = [_VERDICT], 1
        draw.shuffle(text)
        day = f"2025-{month:02}-{draw.randint(1, days):02}"
        for _ in range(draw.choice([1, 3]) if "repeated ids" in features else 1):
            yield [f"r{number}", day, shop, min(max(round(stars), 1), 5), " ".join(text)]
        if "stars alone" in features and is_inside:
            yield [f"s{number}", day, shop, 5, ""]


def write(folder: Path, seed: int, features: Collection[str], count: int = 3600) -> tuple[Path, Path]:
    """The reviews and their topics."""
    with (folder / "reviews.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(reviews(seed, features, count))
    (folder / "topics.txt").write_text("\n".join(SENTENCES), encoding="utf-8")
    return folder / "reviews.csv", folder / "topics.txt"


def findings(analyzer: Analyzer, seed: int, features: Collection[str]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(StringIO()):
        source, topics = write(Path(folder), seed, features)
        outputs = Outputs(report=(report := Path(folder, "report.json")), topics_option=str(topics))
        predict_file(analyzer, InputChoice(source), outputs, resume=False)
        return list(json.loads(report.read_text(encoding="utf-8"))["findings"])


def is_found(found: list[dict[str, Any]], seed: int, change: str) -> bool:
    """With the right topic and group, and its months to within one."""
    (kind, topic, shop), first = CHANGES[change], first_month(seed, change)
    return any(
        (each["kind"], each["topic"], each["group"]) == (kind, topic, shop and {"shop": shop})
        and abs(int(each["since"][-2:]) - first) <= 1
        and abs(int((each["until"] or "12")[-2:]) - first - 2) <= 1
        for each in found
    )


def is_explained(found: list[dict[str, Any]], cause: str) -> bool:
    return all(each["cause"] == cause for each in found if each["kind"] == "rise")


def _is_met(features: Sequence[str], seed: int) -> bool:
    found = findings(_model(), seed, features)
    if features and features[0] in CHANGES:
        return is_found(found, seed, features[0])
    return is_explained(found, features[0]) if features and features[0] in CAUSES else bool(found)


def measure(seeds: int = 20, null_files: int = 100) -> dict[str, Any]:
    with ProcessPoolExecutor() as pool:

        def count(features: Sequence[str], files: int) -> int:
            return sum(pool.map(partial(_is_met, features), range(_FIRST_SEED, _FIRST_SEED + files)))

        return {
            "seeds": seeds,
            "found": {own: count([own], seeds) for own in CHANGES},
            "explained": {own: count([own], seeds) for own in CAUSES},
            "null_files": null_files,
            "false_alarms": {"plain": count((), null_files), "with nuisances": count(NUISANCES, null_files)},
        }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=1))
