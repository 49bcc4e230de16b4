"""Opening a checkpoint, from a folder or the Hub, with this package's own classes: no downloaded code is run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from modeling_tcl import TCLModel, TCLTokenizer
from modeling_tcl.reviews import ReviewReader

from ..processes import limit_torch_threads
from .bf16 import cpu_gains_from_bf16, keep_more_kernels
from .finding import find_checkpoint, title_of
from .records import RECORD_FILE, is_export, read_json, true_record

_BLOCK, _EMPTY_ROWS = 256, 8
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass
class Checkpoint:
    name: str  # the Hub id, or the folder's name
    folder: Path
    model: TCLModel
    tokenizer: TCLTokenizer

    @cached_property
    def record(self) -> dict[str, Any] | None:
        return true_record(self.folder)

    def reader(self, device: str | None = None, precision: str = "fp32") -> ReviewReader:
        """Ready to predict, on a GPU if there is one and `device` doesn't say otherwise."""
        limit_torch_threads()
        if (place := torch.device(device or best_device())).type != "cpu":
            self.model.to(place, DTYPES.get(precision, torch.float32))
        elif precision == "bf16" or (precision == "auto" and cpu_gains_from_bf16(self.model.config.encoder_config)):
            keep_more_kernels()
            self.model.to(place, torch.float32).encoder.bfloat16()
        else:
            self.model.to(place, torch.float32)
        return ReviewReader(self.model, self.tokenizer)


def load_tokenizer(folder: Path) -> TCLTokenizer:
    for name in ("tokenizer.json", "tokenizer_config.json"):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder} lacks {name}, part of its tokenizer.")
        read_json(folder / name)
    return TCLTokenizer.from_pretrained(folder)


def _check_weights(loaded: Checkpoint) -> None:
    """Older weights hold no checksum. If they fail their record's, `Trainer` saved them anew, or they are damaged.

    Damage leaves zeros. An embedding may have a few empty rows of its own, such as the padding's.
    """
    if (loaded.folder / RECORD_FILE).is_file() and loaded.record is None:
        for name, weights in loaded.model.named_parameters():
            size = _EMPTY_ROWS * weights.shape[-1] if "embedding" in name else _BLOCK
            blocks = weights.flatten()[: weights.numel() // size * size].view(-1, size)
            if weights.dim() > 1 and "words" not in name and not blocks.any(dim=1).all():
                raise ValueError(
                    f"The weights in {loaded.name} are damaged: their hash is not that in {RECORD_FILE}, and {name} "
                    "has a run of zeros. Copy the checkpoint again."
                )


def load_checkpoint(name: str | Path, *, token: str | None = None, revision: str | None = None) -> Checkpoint:
    folder = find_checkpoint(name, token=token, revision=revision)
    if is_export(folder):
        raise ValueError(f"{name} is an ONNX export, which can only predict. Use the checkpoint that it came from.")
    try:
        model, report = TCLModel.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(f"The weights in {name} are damaged or don't fit its config: {error}") from error
    if report["missing_keys"]:
        raise ValueError(
            f"{name} lacks weights that its config calls for: {', '.join(sorted(report['missing_keys']))}."
        )
    _check_weights(loaded := Checkpoint(title_of(name, folder), folder, model, load_tokenizer(folder)))
    return loaded


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
