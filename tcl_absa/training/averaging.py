"""A moving average of the weights, which is scored and kept in their place."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class WeightAverage:
    """Averages over about the last `steps` steps; 0 is off."""

    def __init__(self, model: torch.nn.Module, steps: float) -> None:
        self.weights = [each.data for each in model.parameters() if each.requires_grad] if steps else []
        self.means = [each.clone() for each in self.weights]
        self.steps, self.seen = steps, 0

    def update(self) -> None:
        self.seen += 1
        if self.weights:
            torch._foreach_lerp_(self.means, self.weights, 1 / max(min(self.seen, self.steps), 1))

    @contextmanager
    def applied(self) -> Iterator[None]:
        own = [each.clone() for each in self.weights]
        for weight, mean in zip(self.weights, self.means, strict=True):
            weight.copy_(mean)
        yield
        for weight, kept in zip(self.weights, own, strict=True):
            weight.copy_(kept)
