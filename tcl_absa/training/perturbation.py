"""Adversarial training (Miyato et al. 2017): a second pass, with the embeddings moved the way that hurts most."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from modeling_tcl import TCLModel


class Perturbation:
    """A hook on the word embeddings. In the first pass it catches their gradient, and after `aim` it moves them."""

    def __init__(self, size: float) -> None:
        self.size = size
        self.shift: Tensor | None = None

    def __call__(self, module: torch.nn.Module, inputs: object, embedded: Tensor) -> Tensor:
        if self.shift is not None:
            return embedded + self.shift
        self.embedded, self.probe = embedded.detach(), torch.zeros_like(embedded, requires_grad=True)
        return embedded + self.probe

    def aim(self, attention_mask: Tensor) -> None:
        """Each sentence moves along its gradient by `size` times its own norm, which suits any encoder's scale."""
        assert self.probe.grad is not None
        mask = attention_mask[:, :, None]
        gradient = self.probe.grad.nan_to_num(0.0, 0.0, 0.0) * mask  # fp16's scaled gradients may overflow
        gradient_norm, own_norm = (each.norm(dim=(1, 2), keepdim=True) for each in (gradient, self.embedded * mask))
        self.shift = self.size * own_norm * gradient / gradient_norm.clamp(min=1e-12)


@contextmanager
def perturbed_embeddings(model: TCLModel, size: float) -> Iterator[Perturbation | None]:
    if not size:
        yield None
        return
    perturbation = Perturbation(size)
    with model.get_input_embeddings().register_forward_hook(perturbation):
        yield perturbation
