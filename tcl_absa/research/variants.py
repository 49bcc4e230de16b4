"""The ways in which a run can differ from its recipe."""

import re
from dataclasses import dataclass, field
from typing import Any

from ..training.recipes import parse_settings

FULL = "full"
_DUAL = {"syn_sem_weight": 0.0, "sem_syn_weight": 0.0}
# The first four are the rows of the paper's Table 3.
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-syn-sem": {"syn_sem_weight": 0.0},
    "no-sem-syn": {"sem_syn_weight": 0.0},
    "no-dual": _DUAL,
    "no-key-phrase": {"key_phrase_weight": 0.0},
    "no-contrastive": {**_DUAL, "key_phrase_weight": 0.0},
    "relations-as-keys": {"relation_role": "key"},
    "relations-as-queries": {"relation_role": "query"},
    "random-relations": {"random_relations": True},
}
BASELINES: dict[str, dict[str, Any]] = {
    "pooling": {"baseline": "pooling"},
    "spc": {"baseline": "spc", "encoding": "pair", "finds_aspects": False},
}


@dataclass(frozen=True)
class Variant:
    name: str
    changes: dict[str, Any] = field(default_factory=dict)
    start: str | None = None  # a checkpoint to fine-tune, in which {seed} stands for the seed


def named_variant(name: str, known: dict[str, dict[str, Any]], option: str) -> Variant:
    if name not in known:
        raise ValueError(f"{option} takes {', '.join(known)}; not {name!r}.")
    return Variant(name, known[name])


def changed_variant(assignments: str) -> Variant:
    """The variant of `--set KEY=VALUE[,KEY=VALUE]`."""
    parts = [part.strip() for part in re.split(r",(?=\s*[\w.-]+\s*=)", assignments)]
    return Variant(",".join(parts), parse_settings(parts))
