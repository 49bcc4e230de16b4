"""Running cells in worker processes, so that a crash or a full GPU costs one cell and not the benchmark."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed
from contextlib import redirect_stderr
from dataclasses import replace
from itertools import count
from pathlib import Path

import torch
from pebble import ProcessExpired, ProcessPool

from modeling_tcl.atomic import write_text
from preprocessing.feature_files import Features

from ..checkpoints.loading import load_checkpoint
from ..console import say
from ..training.models import check_recipe_fits, checkpoint_recipe
from ..training.record import as_recorded
from ..training.run import Run, train
from .grid import Cell
from .rivals import with_its_model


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
            record = train(with_its_model(run))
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
    failures: dict[str, str] = {}
    running: dict[Future[str], Cell] = {}
    finished = count(1)

    def report(cell: Cell, outcome: Callable[[], str]) -> None:
        try:
            said = outcome()
        except Exception as error:  # whatever a cell raised
            died = isinstance(error, ProcessExpired)
            failures[cell.title] = "its process died, perhaps for lack of memory" if died else str(error) or repr(error)
            said = f"failed: {failures[cell.title]}"
        say(f"[{next(finished)}/{len(cells)}] {cell.title}: {said}")

    # Starting a worker can take longer than a cell. But a CUDA error spoils it, and Accelerate fixes its precision.
    is_reused = not torch.cuda.is_available() and len({cell.recipe.precision for cell in cells}) == 1
    threads, spawn = max(torch.get_num_threads() // jobs, 1), multiprocessing.get_context("spawn")
    pool = ProcessPool(jobs, int(not is_reused), start_worker, [threads], spawn)
    try:
        for cell in cells:
            try:
                running[pool.schedule(_run_cell, [cell, features(cell), output, overwrite])] = cell
            except (ValueError, OSError) as error:
                running[failed := Future[str]()] = cell
                failed.set_exception(error)
        for future in as_completed(running):
            report(running[future], future.result)
    except KeyboardInterrupt:
        say(f"Stopped. Repeat the command{', without --overwrite,' * overwrite} to go on.")
        raise
    finally:
        pool.stop()
        pool.join()
    return failures
