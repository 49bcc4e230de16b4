"""The ready models' times on the demo's reviews, in turns: `python results/measure/ready_speed.py [REVIEWS]`."""

import json
import sys
import time

import torch

from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer
from tcl_absa.checkpoints.ready import READY_MODELS
from tcl_absa.training.record import processor_name

_ROUNDS = 3


def measure(count: int) -> dict[str, object]:
    analyzers, texts = {name: Analyzer.from_pretrained(name) for name in READY_MODELS}, example_reviews()[:count]
    seconds: dict[str, list[float]] = {name: [] for name in analyzers}
    for _ in range(_ROUNDS):
        for name, analyzer in analyzers.items():
            analyzer("A warm-up is good.")
            analyzer._reader.tokenizer.parser.forget()
            began = time.perf_counter()
            analyzer(texts)
            seconds[name].append(round(time.perf_counter() - began, 3))
    return {
        "reviews": len(texts),
        "seconds": seconds,
        "processor": processor_name(),
        "threads": torch.get_num_threads(),
    }


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]) if sys.argv[1:] else 100)))
