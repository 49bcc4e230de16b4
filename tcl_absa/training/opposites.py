"""Turning a topic encoder's `to_issue` so that opposite complaints part, while all others lie as they did."""

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, relu

from ..topics.readings import Reading

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_MARKED = re.compile(r"\[(.*?)\]|\{(.*?)\}")
_PAIRS, _KEPT, _STEPS, _BATCH, _RATE = 60, 3000, 400, 256, 3e-3  # pairs for each scale; other mentions
_APART, _TOGETHER, _KEEPING = 0.3, 0.7, 4.0  # cosines; the weight of the other mentions


def _reading(marked: str) -> Reading:
    spans = {
        match[0][0]: (match.start() - 2 * at, match.end() - 2 * at - 2)
        for at, match in enumerate(_MARKED.finditer(marked))
    }
    return Reading(re.sub(r"[\[\]{}]", "", marked), spans.get("["), (spans["{"],))


def _scales(random: Random) -> Iterator[list[Reading]]:
    """For each scale, pairs of sentences that differ only in its end."""
    for things, *ends in ([part.split(", ") for part in scale] for scale in _WORDS["scales"]):
        frames = (random.choice(_WORDS["sentences"]).replace("THING", random.choice(things)) for _ in range(_PAIRS))
        yield [_reading(frame.replace("END", random.choice(end))) for frame in frames for end in ends]
    things = random.choices(_WORDS["amounts"], k=_PAIRS)
    yield [
        _reading(f"There are {{{random.choice(_WORDS[end])}}} [{own}].") for own in things for end in ("much", "little")
    ]


def part_opposites(
    to_issue: np.ndarray, encode: Callable[[Sequence[Reading]], np.ndarray], others: Sequence[Reading], seed: int = 0
) -> np.ndarray:
    """The encoder learns this badly, since "too big" and "too small" are rare beside all that they have in common."""
    random, generator = Random(seed), torch.Generator().manual_seed(seed)
    scales = torch.stack([torch.from_numpy(encode(own)).float() for own in _scales(random)])
    kept = torch.from_numpy(encode(random.sample(others, min(_KEPT, len(others))))).float()
    before = torch.from_numpy(to_issue).float()
    turned = before.clone().requires_grad_()
    optimizer = torch.optim.Adam([turned], _RATE)
    ends = torch.arange(scales.shape[1]) % 2

    def cosines(vectors: Tensor, matrix: Tensor) -> Tensor:
        points = normalize(vectors @ matrix, dim=-1)
        return points @ points.mT

    is_alike, floor = ends[:, None] == ends, cosines(scales, before).clamp(max=_TOGETHER)
    for _ in range(_STEPS):
        batch, own = kept[torch.randperm(len(kept), generator=generator)[:_BATCH]], cosines(scales, turned)
        was = cosines(batch, before)
        moved = (cosines(batch, turned) - was).square() * (1 + 20 * relu(was))
        twins = own[:, ::2, 1::2].diagonal(dim1=1, dim2=2)
        loss = torch.where(is_alike, 2 * relu(floor - own), relu(own - _APART)).square().mean()
        loss = loss + relu(twins - _APART).square().mean() + _KEEPING * moved.mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return turned.detach().numpy()
