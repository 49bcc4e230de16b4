"""The corpus of points, and what the ready models hear of it.

python results/measure/points.py write FOLDER    # the test sets, with their texts, for a scoring script
python results/measure/points.py agreement > results/measurements/agreement.json
python results/measure/points.py noise > results/measurements/noise.json
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from modeling_tcl.points import Point
from modeling_tcl.reviews import Review
from preprocessing.sources.feedback import SOURCES, labelled_texts
from tcl_absa import Analyzer

_TWICE = ("energy", "software")


def write(folder: str) -> None:
    for name in (name for name, source in SOURCES.items() if source.get("tested")):
        texts = labelled_texts(name, "test", None)
        lines = (json.dumps({"text": each.text, "points": [p._asdict() for p in each.points]}) for each in texts)
        Path(folder, f"{name}.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _overlap(one: Point, other: Point) -> bool:
    spans, others = ([*filter(None, point[:2])] for point in (one, other))
    return any(a < end and start < b for a, b in spans for start, end in others)


def agreement() -> dict[str, Any]:
    """Over the points of both readings: the share that the other reading has too."""
    first = {each.text: each.points for name in _TWICE for each in labelled_texts(name, "test", None)}
    pairs = [(first[each.text], each.points) for name in _TWICE for each in labelled_texts(name, "second", None)]
    points = [(point, others) for pair in pairs for own, others in (pair, pair[::-1]) for point in own]

    def share(kind: str, same: Callable[[Point, Point], bool]) -> float:
        found = [any(o.kind == kind and same(p, o) for o in others) for p, others in points if p.kind == kind]
        return round(sum(found) / len(found), 4)

    kinds = {kind: share(kind, _overlap) for kind in ("negative", "positive", "request")}
    return {"texts": len(pairs), **kinds, "exact": share("negative", lambda one, other: one.opinion == other.opinion)}


def _with_a_typo(text: str) -> str:
    random = Random(text)
    word = random.choice([*re.finditer(r"[a-z]{5,}", text)] or [*re.finditer(r"\w\w\w", text)])
    at = random.randrange(word.start() + 1, word.end() - 1)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def _lost(clean: list[Review], noisy: list[Review]) -> float:
    """The share of mentions that no mention with the same label overlaps. The noise moves no character."""

    def as_points(review: Review) -> list[Point]:
        return [
            Point(
                (m.mention_start, m.mention_end),
                (m.opinions and (m.opinions[0].start, m.opinions[0].end)) or None,
                m.prediction,
            )
            for m in review.mentions
        ]

    pairs = zip(map(as_points, clean), map(as_points, noisy), strict=True)
    lost = [not any(o.kind == p.kind and _overlap(p, o) for o in others) for own, others in pairs for p in own]
    return round(sum(lost) / len(lost), 4)


def noise() -> dict[str, Any]:
    """On the first three sentences of 100 test texts on dresses; for a typo, on each of those sentences alone."""
    sentences = [re.split(r"(?<=[.!?]) ", each.text)[:3] for each in labelled_texts("dresses", "test", None)[:100]]
    texts, alone = list(map(" ".join, sentences)), [each for own in sentences for each in own if len(each) > 15]
    results = {}
    for name in ("tcl-small", "tcl-base"):
        analyzer = Analyzer.from_pretrained(name)
        clean = analyzer(texts)
        results[name] = {
            "capitals": _lost(clean, analyzer([text.upper() for text in texts])),
            "run_on": _lost(clean, analyzer([re.sub(r"[.,!?]", " ", text.lower()) for text in texts])),
            "typo": _lost(analyzer(alone), analyzer(list(map(_with_a_typo, alone)))),
        }
    return results


if __name__ == "__main__":
    steps: dict[str, Any] = {"write": write, "agreement": agreement, "noise": noise}
    if result := steps[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(result, indent=1))
