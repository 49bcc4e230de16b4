"""Choosing how a checkpoint predicts. On a CPU that is the cached int8 runtime, wherever there can be one."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from modeling_tcl.reviews import ReviewReader

from ..checkpoints.cache import cache_root, make_apart
from ..checkpoints.finding import find_checkpoint, fingerprint
from ..checkpoints.ready import is_ready, merged_path
from ..checkpoints.records import EXPORT_FILE, is_export, read_json, read_record_file
from ..console import say
from .bert_graph import SUPPORTED_ENCODERS, is_supported
from .folder import CHECKSUMS, check_export, damaged_file, open_folder

PRECISIONS = ("auto", "int8", "fp32", "bf16")
_LEAST_WIDTH = 128  # a narrower encoder is a toy, with no time to save


def _has_gpu() -> bool:
    """PyTorch is asked only where a driver's tools are installed."""
    if not any(map(shutil.which, ("nvidia-smi", "rocm-smi", "xpu-smi"))):
        return False
    import torch

    return torch.accelerator.is_available()


def _has_runtime(source: str | Path, least_width: int) -> bool:
    if is_ready(source):
        return True
    config = read_json(Path(source, "config.json"))
    encoder = config["encoder_config"] if config.get("encoding") == "shared" else None
    return bool(encoder and is_supported(encoder) and encoder["hidden_size"] >= least_width)


def runtime_path(source: str | Path) -> Path:
    """It changes with the checkpoint, and with the code that makes it."""
    home = Path(__file__).parent
    code = b"".join(file.read_bytes() for file in [home / "bert_graph.py", *sorted(home.glob("making/*.py"))])
    key = hashlib.sha256(code + fingerprint(source).encode()).hexdigest()[:12]
    return (merged_path(str(source)).parent if is_ready(source) else cache_root() / "models") / f"int8-{key}"


def _whole_record(path: Path) -> dict[str, Any] | None:
    try:
        about = read_record_file(path / EXPORT_FILE)
        return None if damaged_file(path, about[CHECKSUMS]) else about
    except (OSError, ValueError, KeyError):
        return None


def _cached_runtime(source: str | Path) -> ReviewReader | str:
    """Or why there is none. One that is damaged is made again."""
    path = runtime_path(source)
    was_there = path.is_dir()
    if (about := _whole_record(path)) is None:
        if was_there:
            shutil.rmtree(path, ignore_errors=True)
        folder = find_checkpoint(source)
        say(f"Setting up the fast path of {Path(source).name} in {path}. This happens once, and takes under a minute.")
        make_apart("tcl_absa.runtime.making.writing", folder, path)
        about = read_record_file(path / EXPORT_FILE)
        say(*filter(None, [about.get("refused") and f"It stays with PyTorch: {about['refused']}"]))
    return about.get("refused") or open_folder(path, about["dependency_labels"])


def open_reader(
    name: str | Path,
    *,
    token: str | None = None,
    revision: str | None = None,
    device: str | None = None,
    precision: str = "auto",
) -> ReviewReader:
    if precision not in PRECISIONS:
        raise ValueError(f"The precision is {precision!r}; it must be one of {', '.join(PRECISIONS)}.")
    source = name if is_ready(name) and revision is None else find_checkpoint(name, token=token, revision=revision)
    is_cpu = str(device or "cpu") == "cpu"
    if not is_ready(source) and is_export(folder := Path(source)):
        if not is_cpu or precision == "bf16":
            raise ValueError(f"{name} is an export, which runs on the CPU in the precision it was exported with.")
        check_export(folder)
        return open_folder(folder, read_record_file(folder / EXPORT_FILE).get("dependency_labels"))
    if precision == "int8" or (precision == "auto" and is_cpu and (device is not None or not _has_gpu())):
        reason = f"It takes a CPU, shared encoding and an encoder of the type {', '.join(SUPPORTED_ENCODERS)}."
        can = is_cpu and _has_runtime(source, _LEAST_WIDTH if precision == "auto" else 0)
        fast = _cached_runtime(source) if can else reason
        if isinstance(fast, ReviewReader):
            return fast
        if precision == "int8":
            raise ValueError(f"{name} can't run in int8. {fast}")
    from ..checkpoints.loading import load_checkpoint

    return load_checkpoint(source).reader(device, precision)
