"""Which rows make up each step, and which of them each process takes."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from modeling_tcl.batching import Row, Shape, collate, shape_of

from ..recipes import Recipe

# Sentences are sorted by length within pools of this many batches: little padding, yet new batch-mates each epoch.
_POOL_BATCHES = 60


def plan_epoch(
    rows: Sequence[Row], batch_size: int, seed: int, epoch: int, empty_share: float = 1.0
) -> list[list[int]]:
    """Batches of similar length with about `batch_size` aspects each.

    A fresh `empty_share` of the sentences without aspects is dealt out afterwards, so that runs with and without
    the span head see the same aspects at the same step.
    """
    random = np.random.default_rng([seed, epoch])
    lengths = [len(row["input_ids"]) for row in rows]
    order = random.permutation([index for index, row in enumerate(rows) if row["labels"]]).tolist()
    aspects = sum(len(row["labels"]) for row in rows)
    count = math.ceil(aspects / batch_size)
    ranked = [
        index
        for pool in np.array_split(order, math.ceil(count / _POOL_BATCHES))
        for index in sorted(pool.tolist(), key=lengths.__getitem__)
    ]
    # Cutting at equal shares of the aspects leaves no small last batch.
    shares: list[list[int]] = [[] for _ in range(count)]
    seen = 0
    for index in ranked:
        shares[seen * count // aspects].append(index)
        seen += len(rows[index]["labels"])
    batches = [shares[position] for position in random.permutation(count) if shares[position]]

    # Each goes to the shortest batch that is long enough and has room; any left over wait for another epoch.
    by_length = sorted(((max(lengths[i] for i in batch), batch) for batch in batches), key=lambda pair: pair[0])
    empty = random.permutation([index for index, row in enumerate(rows) if not row["labels"]]).tolist()
    for index in empty[: math.ceil(empty_share * len(empty))]:
        with_room = [pair for pair in by_length if len(pair[1]) < 2 * batch_size]
        if not with_room:
            break
        fitting = [pair for pair in with_room if pair[0] >= lengths[index]] or with_room[-1:]
        min((batch for length, batch in fitting if length <= 1.1 * fitting[0][0]), key=len).append(index)
    return batches


def plan_epochs(rows: Sequence[Row], recipe: Recipe, seed: int) -> list[list[list[int]]]:
    """At least `epochs` epochs, and more if it takes more to reach `min_steps`."""
    plan: list[list[list[int]]] = []
    while len(plan) < recipe.epochs or sum(map(len, plan)) < recipe.min_steps:
        plan.append(plan_epoch(rows, recipe.batch_size, seed, len(plan), recipe.empty_sentence_share))
    return plan


def round_up_shape(shape: Shape) -> Shape:
    """Each side to a power of two, so that XLA compiles few programs."""

    def bucket(size: int) -> int:
        return max(16, 1 << (size - 1).bit_length())

    length = bucket(max(shape.pieces, shape.words))
    return Shape(bucket(shape.sentences), length, bucket(shape.aspects), length)


class Sharder:
    """Turns a step's global batch into this process's tensors.

    With `static`, all processes and steps use one number of sentences and of aspects, and one of a few lengths.
    """

    def __init__(
        self, rows: Sequence[Row], steps: Sequence[list[int]], *, pad_token_id: int, rank: int, size: int, static: bool
    ) -> None:
        self.rows, self.pad_token_id, self.rank, self.size = rows, pad_token_id, rank, size
        self.counts = None
        if static:
            shapes = [shape_of(self._share(batch, each)) for batch in steps for each in range(size)]
            self.counts = {side: max(getattr(shape, side) for shape in shapes) for side in ("sentences", "aspects")}

    def _share(self, batch: Sequence[int], rank: int) -> list[Row]:
        return [self.rows[index] for index in batch[rank :: self.size]]

    def __call__(self, batch: Sequence[int]) -> dict[str, torch.Tensor]:
        # A process with no share still has to take part in the step, so it gets a row of pure padding.
        rows = self._share(batch, self.rank) or [{name: [] for name in self.rows[0]}]
        shape = None
        if self.counts:
            length = round_up_shape(shape_of([self.rows[index] for index in batch])).pieces
            shape = Shape(pieces=length, words=length, **self.counts)
        return collate(rows, pad_token_id=self.pad_token_id, shape=shape)
