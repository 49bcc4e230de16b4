"""Running cells in worker processes, so that a crash or a full GPU costs one cell and not the benchmark."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path

import torch

from preprocessing.atomic import write_text
from preprocessing.feature_files import Features

from ..checkpoints.loading import load_checkpoint
from ..console import say
from ..training.models import check_recipe_fits, checkpoint_recipe
from ..training.record import as_recorded
from ..training.run import Run, train
from .grid import Cell


def start_worker(threads: int) -> None:
    """A worker ends with its benchmark, however that ends."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    torch.set_num_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _run_cell(cell: Cell, features: Path, output: Path, overwrite: bool) -> str:
    log, path = cell.path(output, "logs", ".log"), cell.record_path(output)
    for folder in (log.parent, path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with log.open("a", buffering=1, encoding="utf-8") as file, redirect_stderr(file):
        try:
            data = Features.load(features)
            start = load_checkpoint(cell.start) if cell.start else None
            if start:
                check_recipe_fits(as_recorded(cell.recipe), checkpoint_recipe(start).to_dict(), weights=True)
            run = Run(
                cell.recipe,
                replace(data, tests={}) if cell.dev_only else data,
                cell.path(output, "checkpoints"),
                cell.seed,
                start,
                resume=not overwrite,
                overwrite=True,
                watches_tests=cell.best_of_test and not cell.dev_only,
                saves_checkpoint=cell.keeps_checkpoint,
            )
            record = train(run)
        except Exception:
            traceback.print_exc()
            raise
    gc.collect()  # leave the GPU's memory to the other workers
    torch.cuda.empty_cache()
    assert record is not None
    write_text(path, cell.stamped(record))
    return f"dev accuracy {100 * record['metrics']['dev']['accuracy']:.1f}, {record['seconds']:.0f} s"


def run_cells(
    cells: Sequence[Cell], features: Callable[[Cell], Path], output: Path, *, jobs: int, overwrite: bool
) -> dict[str, str]:
    """Run the cells in order, `jobs` at a time. Returns the reason for each that failed, by its title."""
    waiting, failures = deque(cells), {}
    running: dict[Future[str], tuple[Cell, ProcessPoolExecutor]] = {}
    # Workers are kept, as starting one can take longer than a cell. Accelerate fixes a process's precision.
    idle: dict[str, list[ProcessPoolExecutor]] = {cell.recipe.precision: [] for cell in cells}
    threads = max(torch.get_num_threads() // jobs, 1)

    def report(cell: Cell, outcome: str) -> None:
        say(f"[{len(cells) - len(waiting) - len(running)}/{len(cells)}] {cell.title}: {outcome}")

    def fail(cell: Cell, error: BaseException) -> None:
        died = isinstance(error, BrokenProcessPool)
        failures[cell.title] = "its process died, perhaps for lack of memory" if died else str(error) or repr(error)
        report(cell, f"failed: {failures[cell.title]}")

    while waiting or running:
        while waiting and len(running) < jobs:
            cell = waiting.popleft()
            try:
                folder = features(cell)
            except (ValueError, OSError) as error:
                fail(cell, error)
                continue
            spare, spawn = idle[cell.recipe.precision], multiprocessing.get_context("spawn")
            worker = spare.pop() if spare else ProcessPoolExecutor(1, spawn, start_worker, (threads,))
            running[worker.submit(_run_cell, cell, folder, output, overwrite)] = cell, worker
        try:
            finished = wait(running, return_when=FIRST_COMPLETED).done
        except KeyboardInterrupt:
            say(f"Stopped. Repeat the command{', without --overwrite,' * overwrite} to go on.")
            for child in multiprocessing.active_children():
                child.terminate()
            raise
        for future in finished:
            cell, worker = running.pop(future)
            if (problem := future.exception()) is None:
                report(cell, future.result())
                idle[cell.recipe.precision].append(worker)
            else:
                fail(cell, problem)
                worker.shutdown()  # a CUDA error spoils the process
    for worker in (worker for spare in idle.values() for worker in spare):
        worker.shutdown()
    return failures
