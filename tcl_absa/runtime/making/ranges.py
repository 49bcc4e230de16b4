"""The fixed ranges by which an encoder's inputs are rounded to int8, after SmoothQuant (Xiao et al. 2023).

A layer's input shares one int8 scale, and in RoBERTa a few of its channels are a hundred times the size of the others,
which then round to nothing. Dividing each channel and multiplying its weights leaves the layer's result as it is.
"""

import torch
from torch import Tensor, nn

from ..bert_graph import InputRange

_MARGIN = 1.1
_SHARE = 0.7  # of the imbalance, which moves to the weights
_LEAST_PEAK = 3.0  # a channel that is quiet in the sample may be loud in other text


@torch.no_grad()
def encoder_ranges(encoder: nn.Module, sample: dict[str, Tensor]) -> dict[str, InputRange]:
    """By the name of each linear layer, from its inputs on `sample`."""
    names, ranges = {layer: name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)}, {}

    def note(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        extremes = torch.stack(inputs[0].flatten(0, -2).aminmax(dim=0))  # [2, channels]
        peak = extremes.abs().amax(dim=0).clamp(min=_LEAST_PEAK)
        scale = peak**_SHARE / layer.weight.abs().amax(dim=0).clamp(min=1e-5) ** (1 - _SHARE)
        low, high = (_MARGIN * extremes / scale).aminmax()
        ranges[names[layer]] = InputRange(scale.numpy(), min(low.item(), 0), high.item())

    hooks = [layer.register_forward_pre_hook(note) for layer in names]
    encoder(**sample)
    for hook in hooks:
        hook.remove()
    return ranges
