"""Which sentences an epoch holds: each dataset's by its weight, and some of them joined to another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import Row
from preprocessing.sources.corpora import is_named

from ..console import say
from .joining import Join, Joiner
from .recipes import Recipe, share_of


class Size(NamedTuple):
    pieces: int
    aspects: int


class TrainingRows:
    """The training rows by index. Indices past them are joined rows, which are built only when a step asks."""

    def __init__(self, rows: Sequence[Row], recipe: Recipe, tokenizer: TCLTokenizer, labels: Sequence[str]) -> None:
        self.rows, self.join_share = rows, recipe.join_share
        self.joiner, self.joins = Joiner(rows, tokenizer, labels), list[Join]()
        sources = {row["source"] for row in rows}
        if unknown := sorted(name for name in recipe.sampling.keys() - sources if not (is_named(name) or "*" in name)):
            say(f"Warning: the recipe weighs {', '.join(unknown)}, but the data is {', '.join(sorted(sources))}.")
        weights = recipe.sampling if len(sources) > 1 else {}
        self.num_labels = len(labels)
        # Sentences without aspects are drawn apart, so that the others are the same with and without the span head.
        self.groups: dict[tuple[bool, str], list[int]] = {}
        for index, row in enumerate(rows):
            self.groups.setdefault((not row["labels"], row["source"]), []).append(index)
        self.counts = {key: round(share_of(weights, key[1]) * len(members)) for key, members in self.groups.items()}
        if not any(count for (is_empty, _), count in self.counts.items() if not is_empty):
            raise ValueError("The weights in sampling leave no labelled sentence to train on.")

    def __getitem__(self, index: int) -> Row:
        return self.rows[index] if index < len(self.rows) else self.joiner.build(self.joins[index - len(self.rows)])

    def size(self, index: int) -> Size:
        parts = [index] if index < len(self.rows) else self.joins[index - len(self.rows)][:2]
        pieces = sum(len(self.rows[part]["input_ids"]) - 1 for part in parts) + 1
        return Size(pieces, len(self.rows[parts[0]]["labels"]))

    def draw_epoch(self, seed: int, epoch: int) -> list[int]:
        """A weight of 2.5 takes every sentence twice, and a fresh half of them once more."""
        random = np.random.default_rng([seed, epoch, 1])
        drawn: list[int] = []
        for key, members in sorted(self.groups.items()):
            rounds, rest = divmod(self.counts[key], len(members))
            chosen = members * rounds + random.choice(members, rest, replace=False).tolist()
            drawn += [self._maybe_joined(index, random) for index in chosen]
        return drawn

    def _maybe_joined(self, index: int, random: np.random.Generator) -> int:
        if random.random() >= self.join_share or (join := self.joiner.draw(index, random)) is None:
            return index
        self.joins.append(join)
        return len(self.rows) + len(self.joins) - 1
