"""`benchmark --speed`. Each contender has a process of its own, and they take turns, so that noise hits all alike."""

import json
import multiprocessing
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import torch

from modeling_tcl.atomic import write_text

from ..checkpoints.loading import best_device
from ..checkpoints.records import RECORD_VERSION
from ..checkpoints.saving import without_local_path
from ..console import say
from ..training.record import peak_memory_gib, processor_name, versions
from .stopwatch import REST, Stopwatch
from .tables import markdown_table
from .timed_paths import OurModel, PairClassifier, Workload
from .workers import start_worker

_PARTS = ("parsing", "tokenizing", "encoder", "TCL layers", "writing", REST)
_SINGLE_REQUESTS = 25
_contender: Any = None  # in a worker


def _load(kind: type, name: str, workload: Workload, precision: str, token: str | None) -> Sequence[str]:
    global _contender
    _contender = kind(name, workload, precision, token)
    _contender.run(_contender.modes[0], slice(1))
    return list(_contender.modes)


def _timed_run(mode: str, ready: bool, split: bool) -> dict[str, Any]:
    _contender.forget()
    with tempfile.TemporaryDirectory() as scratch, Stopwatch() as stopwatch:
        if split:
            _contender.watch(stopwatch)
        results = _contender.run(mode, slice(None))
        with stopwatch.part("writing"):
            if not ready:
                _contender.write(results, Path(scratch, "results.csv"))
    return {"parts": dict(stopwatch.seconds), **_contender.scores(mode, results)}


def _single_requests(mode: str, count: int) -> dict[str, Any]:
    seconds = []
    for at in range(count):
        _contender.forget()
        began = time.perf_counter()
        _contender.run(mode, slice(at, at + 1))
        seconds.append(time.perf_counter() - began)
    return {"latency_seconds": median(seconds), "peak_memory_gib": peak_memory_gib()}


def measure_speed(
    workload: Workload,
    checkpoints: Sequence[str],
    *,
    against: str,
    repeats: int,
    precision: str,
    token: str | None,
    others: Sequence[tuple[type, str]] = (),
) -> dict[str, Any]:
    """A record whose first path is the baseline. The warm-up run gives the split of the time, and is not counted."""
    ready, threads = workload.rows is not None, torch.get_num_threads()
    paths: list[tuple[ProcessPoolExecutor, dict[str, Any]]] = []
    with ExitStack() as stack:
        for kind, name in [*((OurModel, name) for name in checkpoints), *others, (PairClassifier, against)]:
            spawn, began = multiprocessing.get_context("spawn"), time.perf_counter()
            worker = stack.enter_context(ProcessPoolExecutor(1, spawn, start_worker, (threads,)))
            modes = worker.submit(_load, kind, name, workload, precision, token).result()
            about = {"name": without_local_path(name), "is_baseline": kind is PairClassifier}
            about["startup_seconds"] = time.perf_counter() - began
            paths += [(worker, {**about, "mode": mode, "seconds": []}) for mode in modes]
        paths.sort(key=lambda pair: not pair[1]["is_baseline"])
        for turn in range(repeats + 1):
            say(f"Timed run {turn} of {repeats}." if turn else "Warming up.")
            for worker, path in paths:
                run = worker.submit(_timed_run, path["mode"], ready, not turn).result()
                if turn:
                    path["seconds"].append(sum(run.pop("parts").values()))
                path |= run
        for worker, path in paths:
            path |= worker.submit(_single_requests, path["mode"], min(_SINGLE_REQUESTS, len(workload.texts))).result()
    device = best_device()
    return {
        "format_version": RECORD_VERSION,
        "dataset": workload.name,
        "aspects": len(workload.aspects),
        "sentences": len(workload.texts),
        "from_features": ready,
        "paths": [path for _, path in paths],
        "hardware": {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "processor": processor_name(),
            "threads": threads,
            "precision": precision,
        },
        "versions": versions(),
    }


def speed_table(record: dict[str, Any]) -> str:
    baseline, aspects = median(record["paths"][0]["seconds"]), record["aspects"]
    main = [["Model", "Input", "Aspects a second", "Ratio", "Accuracy", "One request", "Start-up", "Memory"]]
    split = [["Model", "Input", *(part[0].upper() + part[1:] for part in _PARTS)]]
    for path in record["paths"]:
        title = [f"{path['name']}, pair classifier" if path["is_baseline"] else path["name"], path["mode"]]
        rates = [aspects / seconds for seconds in path["seconds"]]
        right = f"{100 * path['accuracy']:.1f}" if "accuracy" in path else ""
        main.append([
            *title,
            f"{median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})",
            f"{baseline / median(path['seconds']):.1f}",
            f"finds {100 * path['found']:.1f}%" if "found" in path else right,
            f"{1000 * path['latency_seconds']:.0f} ms",
            f"{path['startup_seconds']:.0f} s",
            f"{path['peak_memory_gib']:.1f} GiB" if path["peak_memory_gib"] else "",
        ])  # fmt: skip
        shares = [path["parts"].get(part, 0) / sum(path["parts"].values()) for part in _PARTS]
        split.append([*title, *(f"{share:.0%}" for share in shares)])
    hardware, source = record["hardware"], "ready features" if record["from_features"] else "raw text"
    method = (
        f"{aspects:,} aspects of {record['dataset']}, from {source}"
        f", on {hardware['device']} ({hardware['processor']}, {hardware['threads']} threads, {hardware['precision']}). "
        f"The median of {len(record['paths'][0]['seconds'])} runs, with the slowest and the fastest."
    )
    return markdown_table(main, method) + "\n" + markdown_table(split, "Shares of the time, in the warm-up run.")


def write_speed(record: dict[str, Any], output: Path) -> None:
    write_text(output / "speed.json", json.dumps(record, indent=2) + "\n")
    write_text(output / "speed.md", speed_table(record))
