"""A model's graphs in ONNX Runtime, as the back end of reading. It imports neither torch nor transformers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from modeling_tcl.batching import CPU_LIMITS, Batch, Row, batches_by_length

from ..processes import core_count
from .sessions import Graph

ENCODER, SPAN_HEAD, OPINION_HEAD, JUDGE = "encoder.onnx", "span_head.onnx", "opinion_head.onnx", "judge.onnx"
PARSE_HEAD = "parse_head.onnx"


@cache
def _workers(count: int, _process: int) -> ThreadPoolExecutor:
    """For each process anew, since a fork loses its parent's threads."""
    return ThreadPoolExecutor(count)


class OnnxModel:
    def __init__(self, folder: Path, config: Any) -> None:
        self.config, self.threads = config, core_count()
        self._encoder, self._judge = Graph(folder / ENCODER), Graph(folder / JUDGE)
        heads = {SPAN_HEAD: config.finds_aspects, OPINION_HEAD: config.finds_opinions}
        self._heads = [Graph(folder / file) if is_there else None for file, is_there in heads.items()]
        self.parse = Graph(folder / PARSE_HEAD) if config.dependency_labels else None

    @property
    def chunks_at_once(self) -> int:
        return min(self.threads, 2)

    def run_in_batches(self, rows: Sequence[Row], work: Callable[[list[int]], None]) -> None:
        """Each core takes a batch of its own, which is faster than sharing each product."""
        batches = list(batches_by_length({at: len(row["input_ids"]) for at, row in enumerate(rows)}, *CPU_LIMITS))
        is_shared = self.threads > 1 and len(batches) > 1
        list(_workers(self.threads, os.getpid()).map(work, batches) if is_shared else map(work, batches))

    def encode(self, batch: Batch) -> np.ndarray:
        """Texts of one length at a time. Padding would move the sums a little, and int8 makes much of a little."""
        lengths, states = batch["attention_mask"].sum(axis=1), None
        for length in np.unique(lengths):
            rows = lengths == length
            part = self._encoder(**{name: batch[name][rows, :length] for name in self._encoder.names})[0]
            if states is None:
                states = np.zeros((*batch["input_ids"].shape, part.shape[2]), np.float32)
            states[rows, :length] = part
        assert states is not None
        return states

    def tag(self, piece_states: np.ndarray) -> list[np.ndarray | None]:
        return [None if head is None else head(piece_states=piece_states)[0] for head in self._heads]

    def judge(self, piece_states: np.ndarray, batch: Batch) -> list[np.ndarray]:
        return self._judge(piece_states=piece_states, **batch)
