"""An ablation: if a model does as well with random relations, it makes no use of the syntax."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeling_tcl.aspect_tree import ASPECT
from modeling_tcl.batching import Row
from preprocessing.feature_files import Features


def with_random_relations(features: Features, seed: int) -> Features:
    """Every split, with each word's relation drawn anew. The aspect's own words keep theirs, which is no syntax."""
    aspect = features.tokenizer.settings["relations"].index(ASPECT)
    seen = np.array([each for row in features.train for tree in row["relation_ids"] for each in tree if each != aspect])
    random = np.random.default_rng(seed)

    def scrambled(rows: Sequence[Row]) -> list[Row]:
        def redrawn(tree: list[int]) -> list[int]:
            return list(np.where(np.equal(tree, aspect), aspect, random.choice(seen, len(tree))).tolist())

        return [{**row, "relation_ids": list(map(redrawn, row["relation_ids"]))} for row in rows]

    train, dev = scrambled(features.train), scrambled(features.dev)
    return replace(features, train=train, dev=dev, tests={name: scrambled(r) for name, r in features.tests.items()})
