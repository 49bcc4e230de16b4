"""Running a model over feature rows, in batches. Prediction, scoring and training's dev checks all go through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from .batching import ENCODE_FIELDS, JUDGE_FIELDS, Row, Shape, collate, pick, run_in_batches, shape_of, to_device
from .model import TCLModel
from .passages import is_one_item
from .spans import CharSpan, touched
from .tagging import find_aspects, find_opinions

Result = TypeVar("Result")


class Found(NamedTuple):
    """The spans in a row's text, with their probabilities. Each is None if the model has no head for it."""

    aspects: dict[CharSpan, float] | None
    opinions: dict[CharSpan, float] | None


@dataclass
class RowResult:
    logits: np.ndarray  # [aspects, labels]
    links: list[list[CharSpan]]  # for each aspect, the opinions that are about it
    found: Found

    @property
    def probabilities(self) -> list[list[float]]:
        shares = np.exp(self.logits - self.logits.max(axis=1, keepdims=True))
        probabilities: list[list[float]] = (shares / shares.sum(axis=1, keepdims=True)).tolist()
        return probabilities


class Runner:
    """The three steps of reading: `encode`, `find` and `judge`. One encoder pass serves the other two.

    Args:
        fixed_shape: Rounds a batch's shape up, for a device that compiles each shape.
    """

    def __init__(self, model: TCLModel, pad_token_id: int, fixed_shape: Callable[[Shape], Shape] | None = None) -> None:
        self.model, self.pad_token_id, self.fixed_shape = model, pad_token_id, fixed_shape

    def read(self, rows: Sequence[Row]) -> list[RowResult]:
        """Judge the aspects that the rows give."""

        def work(chosen: Sequence[Row]) -> list[RowResult]:
            piece_states = self.encode(chosen)
            return self.judge(piece_states, chosen, self.find(piece_states, chosen))

        return self.in_batches(rows, work)

    def in_batches(self, rows: Sequence[Row], work: Callable[[Sequence[Row]], Sequence[Result]]) -> list[Result]:
        """What `work` gives for each row, in the order of `rows`."""
        if self.model.training:
            self.model.eval()
        results: dict[int, Result] = {}

        def run(indices: list[int]) -> None:
            results.update(zip(indices, work([rows[index] for index in indices]), strict=True))

        run_in_batches(rows, self.model.device, run)
        return [results[index] for index in range(len(rows))]

    def _batch(self, rows: Sequence[Row], fields: Sequence[str]) -> dict[str, torch.Tensor]:
        shape = self.fixed_shape(shape_of(rows)) if self.fixed_shape else None
        return to_device(pick(collate(rows, pad_token_id=self.pad_token_id, shape=shape), fields), self.model.device)

    def encode(self, rows: Sequence[Row]) -> torch.Tensor:
        return self.model.encode(**self._batch(rows, ENCODE_FIELDS))

    def find(self, piece_states: torch.Tensor, rows: Sequence[Row]) -> list[Found]:
        def spans(head: Any, decode: Callable[..., dict[CharSpan, float]]) -> Sequence[dict[CharSpan, float] | None]:
            if head is None:
                return [None] * len(rows)
            tags = head(piece_states).float().softmax(dim=-1).cpu().tolist()
            return [decode(row["text"], row["offsets"], tags[at], self.model.config) for at, row in enumerate(rows)]

        return list(
            map(Found, spans(self.model.span_head, find_aspects), spans(self.model.opinion_head, find_opinions))
        )

    def judge(self, piece_states: torch.Tensor, rows: Sequence[Row], found: Sequence[Found]) -> list[RowResult]:
        states = self.model.judge(piece_states, **self._batch(rows, JUDGE_FIELDS))
        logits = states.logits.float().cpu().numpy()
        link_logits = [] if states.link_logits is None else states.link_logits.float().cpu().tolist()
        results, first = [], 0
        for row, own in zip(rows, found, strict=True):
            aspects = range(first, first := first + len(row["relation_ids"]))
            words = {opinion: touched(row["words"], opinion) for opinion in own.opinions or ()}
            links = [
                [
                    opinion
                    for opinion, inside in words.items()
                    if sum(link_logits[aspect][at] for at in inside) > 0
                    and is_one_item(row["text"], row["words"][mask.index(1)][0], opinion[0])
                ]
                for aspect, mask in zip(aspects, row["aspect_mask"], strict=True)
            ]
            results.append(RowResult(logits[aspects.start : aspects.stop], links, own))
        return results
