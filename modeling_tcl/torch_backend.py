"""Batches as tensors, and a `TCLModel` as the back end of reading."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from .batching import CPU_LIMITS, Batch, Row, Shape, batches_by_length, pad_rows

_LIMITS = {"cpu": CPU_LIMITS, "cuda": (16384, 16384)}  # an accelerator pays mostly for each batch
_OTHER_LIMITS = (768, 768)
# Without cuDNN's, which builds a new plan for each shape of batch.
_GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def _tensors(batch: Batch) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(value) for name, value in batch.items()}


def collate(rows: Sequence[Row], *, pad_token_id: int, shape: Shape | None = None) -> dict[str, torch.Tensor]:
    return _tensors(pad_rows(rows, pad_token_id=pad_token_id, shape=shape))


def to_device(batch: dict[str, torch.Tensor], device: torch.device) -> dict[str, torch.Tensor]:
    """From pinned memory, a copy to a GPU doesn't make the host wait."""
    if device.type == "cuda":
        return {name: value.pin_memory().to(device, non_blocking=True) for name, value in batch.items()}
    return {name: value.to(device) for name, value in batch.items()}


def run_in_batches(rows: Sequence[Row], device: torch.device, work: Callable[[list[int]], None]) -> None:
    """Call `work` with the indices of each batch, without gradients. Out of GPU memory, the batches are halved."""
    lengths, is_gpu = {index: len(row["input_ids"]) for index, row in enumerate(rows)}, device.type == "cuda"
    max_pieces, max_padding = _LIMITS.get(device.type, _OTHER_LIMITS)
    waiting = list(batches_by_length(lengths, max_pieces, max_padding))
    with torch.no_grad(), sdpa_kernel(_GPU_ATTENTION) if is_gpu else nullcontext():
        while waiting:
            try:
                work(waiting[0])
            except torch.cuda.OutOfMemoryError:
                if len(waiting[0]) == 1:
                    raise
                left = {index: lengths[index] for batch in waiting for index in batch}
                half = len(waiting[0]) * lengths[waiting[0][-1]] // 2
                waiting = list(batches_by_length(left, half, max_padding))
            else:
                del waiting[0]


def _numpy(values: torch.Tensor) -> np.ndarray:
    return values.float().cpu().numpy()


class TorchBackend:
    parse = None
    chunks_at_once = 1

    def __init__(self, model: Any) -> None:
        self.model, self.config = model, model.config

    def run_in_batches(self, rows: Sequence[Row], work: Callable[[list[int]], None]) -> None:
        if self.model.training:
            self.model.eval()
        run_in_batches(rows, self.model.device, work)

    def encode(self, batch: Batch) -> torch.Tensor:
        """The encoder alone may be in bf16."""
        states: torch.Tensor = self.model.encode(**to_device(_tensors(batch), self.model.device))
        return states.to(self.model.classifier.weight.dtype)

    def tag(self, piece_states: torch.Tensor) -> list[np.ndarray | None]:
        heads = (self.model.span_head, self.model.opinion_head)
        return [None if head is None else _numpy(head(piece_states)) for head in heads]

    def judge(self, piece_states: torch.Tensor, batch: Batch) -> list[np.ndarray]:
        states = self.model.judge(piece_states, **to_device(_tensors(batch), self.model.device))
        outputs = (states.logits, states.link_logits, states.request_logits)
        return [_numpy(each) for each in outputs if each is not None]
