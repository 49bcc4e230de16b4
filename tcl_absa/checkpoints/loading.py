"""Opening a checkpoint, from a folder or the Hub, with this package's own classes: no downloaded code is run."""

import hashlib
import json
import os
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch
from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from safetensors import SafetensorError

from modeling_tcl import TCLModel, TCLTokenizer
from modeling_tcl.reviews import ReviewReader

from .onnx_model import OnnxModel
from .ready import DEFAULT_MODEL, READY_MODELS, is_ready, ready_folder

RECORD_FILE = "run.json"
RECORD_VERSION = 1
WEIGHT_FILES = "model*.safetensors*"
EXPORT_FILE = "export.json"
GRAPH_FILES = "*.onnx*"
UNFINISHED_SUFFIX = ".partial"
_BLOCK = 256
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass
class Checkpoint:
    name: str  # the Hub id, or the folder's name
    folder: Path
    model: TCLModel
    tokenizer: TCLTokenizer

    @cached_property
    def record(self) -> dict[str, Any] | None:
        """The run record. `Trainer.save_model` writes none, and may leave one that describes other weights."""
        if is_export(self.folder):
            source: dict[str, Any] | None = read_record_file(self.folder / EXPORT_FILE)["source_record"]
            return source
        record = read_record(self.folder)
        if record is not None and record["weights_sha256"] != weights_sha256(self.folder):
            warnings.warn(f"The {RECORD_FILE} in {self.name} describes other weights, and is ignored.", stacklevel=2)
            return None
        return record

    @property
    def data_history(self) -> list[dict[str, Any]]:
        """The data of every run behind these weights, newest first, so that its credit is passed on."""
        if self.record is None:
            return []
        earlier = [self.record["fine_tuned_from"], self.record["data"].get("teacher")]
        return [self.record["data"], *(data for each in earlier if each for data in each["data"])]

    def reader(self, device: str | None = None, precision: str = "fp32") -> ReviewReader:
        """Ready to predict, on a GPU if there is one and `device` doesn't say otherwise."""
        if precision not in DTYPES:
            raise ValueError(f"The precision is {precision!r}; it must be one of {', '.join(DTYPES)}.")
        if not is_export(self.folder):
            self.model.to(device or best_device(), DTYPES[precision])
        elif device not in (None, "cpu") or precision != "fp32":
            raise ValueError(f"{self.name} is an export, which runs on the CPU in the precision it was exported with.")
        return ReviewReader(self.model, self.tokenizer)


def is_export(folder: Path) -> bool:
    return (folder / EXPORT_FILE).is_file()


def model_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob(WEIGHT_FILES), *folder.glob(GRAPH_FILES)])


def weights_sha256(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in model_files(folder):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from error


def read_record(folder: Path) -> dict[str, Any] | None:
    return read_record_file(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else None


def read_record_file(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = _read_json(path)
    if not isinstance(record, dict) or "format_version" not in record:
        raise ValueError(f"{path} is not a run record.")
    if record["format_version"] > RECORD_VERSION:
        raise ValueError(f"{path} has format {record['format_version']}. Upgrade tcl-absa.")
    return record


def _is_tcl(folder: Path) -> bool:
    config = _read_json(folder / "config.json") if (folder / "config.json").is_file() else None
    return isinstance(config, dict) and config.get("model_type") == "tcl"


def _load_tokenizer(folder: Path) -> TCLTokenizer:
    for name in ("tokenizer.json", "tokenizer_config.json"):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder} lacks {name}, part of its tokenizer.")
        _read_json(folder / name)
    return TCLTokenizer.from_pretrained(folder)


def _check_weights(loaded: Checkpoint) -> None:
    """Weights that differ from their record's hash were saved anew by `Trainer`, or damaged. Damage leaves zeros."""
    if (loaded.folder / RECORD_FILE).is_file() and loaded.record is None:
        for name, weights in loaded.model.named_parameters():
            blocks = weights.flatten()[: weights.numel() // _BLOCK * _BLOCK].view(-1, _BLOCK)
            if weights.dim() > 1 and "embedding" not in name and "words" not in name and not blocks.any(dim=1).all():
                raise ValueError(
                    f"The weights in {loaded.name} are damaged: their hash is not that in {RECORD_FILE}, and {name} "
                    "has a run of zeros. Copy the checkpoint again."
                )


def find_checkpoint(name: str | Path, *, token: str | None = None, revision: str | None = None) -> Path:
    """The checkpoint's folder, downloaded first if `name` is a Hub id, and merged first if it is a ready model."""
    if is_ready(name):
        if revision is not None:
            raise ValueError(f"{name} comes with the package, so it has no revision {revision}.")
        return ready_folder(str(name))
    folder = Path(name).expanduser()
    if folder.exists() and revision is not None:
        raise ValueError(f"{name} is a folder here, so it has no revision {revision}.")
    if not folder.exists():
        if Path(f"{folder}{UNFINISHED_SUFFIX}").is_dir():
            raise FileNotFoundError(f"The run that writes {name} has not finished. Go on with `train --resume`.")
        try:
            validate_repo_id(str(name))
            is_hub_id = "/" in str(name)
        except HFValidationError:
            is_hub_id = False
        if not is_hub_id:
            raise FileNotFoundError(
                f"There is no checkpoint folder {name}. The ready models are {' and '.join(READY_MODELS)}, and a Hub "
                "id has the form owner/name."
            )
        try:
            folder = Path(hf_hub_download(str(name), "config.json", token=token, revision=revision)).parent
            if _is_tcl(folder):  # another model is not worth its download
                folder = Path(snapshot_download(str(name), token=token, revision=revision))
        except Exception as error:  # the Hub client's network errors share no base class
            raise OSError(
                f"{name} is not a folder, and could not be loaded from the Hub. Check the name, the revision and, "
                f"for a private repository, the token. ({str(error).strip().splitlines()[0]})"
            ) from error
    if not _is_tcl(folder):
        raise ValueError(f"{name} is not a TCL checkpoint: it has no config.json with the model type tcl.")
    return folder


def default_checkpoint(name: str | Path | None) -> str | Path:
    if name is not None:
        if not str(name):
            raise ValueError("The checkpoint's name is empty.")
        return name
    if not (chosen := os.environ.get("TCL_ABSA_MODEL")):
        return DEFAULT_MODEL
    if not (is_ready(chosen) or Path(chosen).expanduser().exists() or re.fullmatch(r"\w[\w.-]*/[\w.-]+", chosen)):
        raise FileNotFoundError(f"TCL_ABSA_MODEL is {chosen}, which is no ready model, folder or Hub id.")
    return chosen


def load_checkpoint(
    name: str | Path, *, token: str | None = None, revision: str | None = None, exports: bool = False
) -> Checkpoint:
    """With `exports`, an ONNX export is taken too. Its model only predicts."""
    folder = find_checkpoint(name, token=token, revision=revision)
    title = folder.resolve().name if Path(name).expanduser().exists() else str(name)
    if is_export(folder):
        if not exports:
            raise ValueError(f"{name} is an ONNX export, which can only predict. Use the checkpoint that it came from.")
        read_record_file(folder / EXPORT_FILE)
        return Checkpoint(title, folder, cast(TCLModel, OnnxModel(folder)), _load_tokenizer(folder))
    try:
        model, report = TCLModel.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(f"The weights in {name} are damaged or don't fit its config: {error}") from error
    if report["missing_keys"]:
        raise ValueError(
            f"{name} lacks weights that its config calls for: {', '.join(sorted(report['missing_keys']))}."
        )
    _check_weights(loaded := Checkpoint(title, folder, model, _load_tokenizer(folder)))
    return loaded


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
