"""Running a model over feature rows, in batches. Prediction, scoring and training's dev checks all go through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from .batching import ENCODE_FIELDS, JUDGE_FIELDS, Batch, Row, Shape, pad_rows, shape_of
from .passages import is_one_item
from .spans import CharSpan, touched
from .tagging import Found, find_spans

Result = TypeVar("Result")


class Backend(Protocol):
    """What runs the model: PyTorch or ONNX Runtime. Arrays go in and come out, but its piece states are its own."""

    config: Any
    chunks_at_once: int  # that may be read side by side

    @property
    def parse(self) -> Callable[..., Any] | None:
        """If it can read trees off the piece states; see `parse_from_states`."""

    def run_in_batches(self, rows: Sequence[Row], work: Callable[[list[int]], None]) -> None: ...

    def encode(self, batch: Batch) -> Any: ...

    def tag(self, piece_states: Any) -> list[np.ndarray | None]:
        """The logits of the span head and of the opinion head."""

    def judge(self, piece_states: Any, batch: Batch) -> list[np.ndarray]:
        """The logits, and then those of the link head and of the request head, if it has them."""


def _softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


@dataclass
class RowResult:
    logits: np.ndarray  # [aspects, labels]
    links: list[list[CharSpan]]  # for each aspect, the opinions that are about it
    found: Found
    requests: list[bool]  # for each aspect

    @property
    def probabilities(self) -> list[list[float]]:
        probabilities: list[list[float]] = _softmax(self.logits).tolist()
        return probabilities


class Runner:
    """The three steps of reading: `encode`, `find` and `judge`. One encoder pass serves the other two.

    Args:
        model: A `Backend`, or a `TCLModel`.
        fixed_shape: Rounds a batch's shape up, for a device that compiles each shape.
    """

    def __init__(self, model: Any, pad_token_id: int, fixed_shape: Callable[[Shape], Shape] | None = None) -> None:
        if not hasattr(model, "run_in_batches"):
            from .torch_backend import TorchBackend

            model = TorchBackend(model)
        self.backend: Backend = model
        self.pad_token_id, self.fixed_shape = pad_token_id, fixed_shape

    def read(self, rows: Sequence[Row]) -> list[RowResult]:
        """Judge the aspects that the rows give."""

        def work(chosen: Sequence[Row]) -> list[RowResult]:
            piece_states = self.encode(chosen)
            return self.judge(piece_states, chosen, self.find(piece_states, chosen))

        return self.in_batches(rows, work)

    def in_batches(self, rows: Sequence[Row], work: Callable[[Sequence[Row]], Sequence[Result]]) -> list[Result]:
        """What `work` gives for each row, in the order of `rows`."""
        results: dict[int, Result] = {}

        def run(indices: list[int]) -> None:
            results.update(zip(indices, work([rows[index] for index in indices]), strict=True))

        self.backend.run_in_batches(rows, run)
        return [results[index] for index in range(len(rows))]

    def _batch(self, rows: Sequence[Row], fields: Sequence[str]) -> Batch:
        shape = self.fixed_shape(shape_of(rows)) if self.fixed_shape else None
        return pad_rows(rows, fields, pad_token_id=self.pad_token_id, shape=shape)

    def encode(self, rows: Sequence[Row]) -> Any:
        return self.backend.encode(self._batch(rows, ENCODE_FIELDS))

    def find(self, piece_states: Any, rows: Sequence[Row]) -> list[Found]:
        aspects, opinions = self.backend.tag(piece_states)
        if aspects is None:
            return [Found()] * len(rows)
        # Only the first two of the opinion head's states are read.
        heads = [aspects] if opinions is None else [aspects, opinions[:, :, 0], opinions[:, :, 1]]
        tags = _softmax(np.stack(heads, axis=1))
        return [
            find_spans(row["text"], row["offsets"], own, self.backend.config)
            for row, own in zip(rows, tags, strict=False)
        ]

    def judge(self, piece_states: Any, rows: Sequence[Row], found: Sequence[Found]) -> list[RowResult]:
        logits, *others = self.backend.judge(piece_states, self._batch(rows, JUDGE_FIELDS))
        link_logits, requests = others[0].tolist() if others else [], [False] * len(logits)
        if len(others) > 1:
            requests = (np.exp(-np.logaddexp(0, -others[1])) > self.backend.config.request_threshold).tolist()
        results, first = [], 0
        for row, own in zip(rows, found, strict=True):
            aspects = range(first, first := first + len(row["relation_ids"]))
            words = {opinion: touched(row["words"], opinion) for opinion in (*(own.opinions or ()), *own.doubtful)}
            links = [
                [
                    opinion
                    for opinion, inside in words.items()
                    if sum(link_logits[aspect][at] for at in inside) > 0
                    and is_one_item(row["text"], row["words"][mask.index(1)][0], opinion[0])
                ]
                for aspect, mask in zip(aspects, row["aspect_mask"], strict=True)
            ]
            part = slice(aspects.start, aspects.stop)
            results.append(RowResult(logits[part], links, own, requests[part]))
        return results
