"""The run record, `run.json`: all that it takes to trace a checkpoint's scores and to repeat its run."""

import platform
import re
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import torch

from preprocessing.cache import model_code_sha256

from .. import __version__
from ..checkpoints.loading import Checkpoint
from ..checkpoints.records import RECORD_VERSION, data_history
from ..checkpoints.saving import without_local_path
from .loop import Loop
from .recipes import PATH_SETTINGS, Recipe

_PACKAGES = ("torch", "transformers", "tokenizers", "accelerate", "spacy", "datasets", "onnxruntime")


def processor_name() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def peak_memory_gib() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20), 2)


def versions() -> dict[str, str]:
    found = {"tcl-absa": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def as_recorded(recipe: Recipe) -> Recipe:
    """A record may be published, so it holds no local path."""
    return recipe.changed({name: without_local_path(getattr(recipe, name)) for name in PATH_SETTINGS})


def make_record(loop: Loop, start: Checkpoint | None, metrics: dict[str, Any], seconds: float) -> dict[str, Any]:
    accelerator, device = loop.accelerator, loop.accelerator.device
    return {
        "format_version": RECORD_VERSION,
        "recipe": as_recorded(loop.recipe).to_dict(),
        "seed": loop.seed,
        "fine_tuned_from": start and {"name": start.name, "data": data_history(start.record)},
        "data": loop.features.data,
        "labels": loop.features.labels,
        "steps": loop.progress.step,
        "best_epoch": loop.progress.best_epoch,
        "epoch_chosen_on_dev": loop.chooses_epoch,
        "history": loop.progress.history,
        "calibration_temperature": loop.model.config.calibration_temperature,
        "metrics": metrics,
        "model_code_sha256": model_code_sha256(),
        "versions": versions(),
        "hardware": {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "processor": processor_name(),
            "threads": torch.get_num_threads(),
            "processes": accelerator.num_processes,
            "precision": "fp32" if accelerator.mixed_precision == "no" else str(accelerator.mixed_precision),
        },
        "seconds": round(seconds, 1),
        "peak_memory_gib": peak_memory_gib(),
    }
