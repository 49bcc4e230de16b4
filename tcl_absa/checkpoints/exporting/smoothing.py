"""Readying an encoder for int8, after SmoothQuant (Xiao et al. 2023).

A layer's input shares one int8 scale, and in RoBERTa a few of its channels are a hundred times the size of the others,
which then round to nothing. Dividing each channel and multiplying its weights leaves the layer's result as it is.
"""

import copy

import torch
from torch import Tensor, nn

from modeling_tcl import TCLModel
from modeling_tcl.batching import ENCODE_FIELDS, pick

_SHARE = 0.7  # of the imbalance, which moves to the weights
_LEAST_PEAK = 3.0  # a channel that is quiet in the sample may be loud in other text


@torch.no_grad()
def smoothed(model: TCLModel, sample: dict[str, Tensor]) -> TCLModel:
    """A copy that computes the same, with inputs to its encoder's linear layers that were even on `sample`."""
    model = copy.deepcopy(model)
    peaks: dict[nn.Linear, Tensor] = {}

    def note(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        peaks[layer] = inputs[0].abs().flatten(0, -2).amax(dim=0).maximum(peaks.get(layer, torch.tensor(_LEAST_PEAK)))

    hooks = [each.register_forward_pre_hook(note) for each in model.encoder.modules() if isinstance(each, nn.Linear)]
    model.encode(**pick(sample, ENCODE_FIELDS))
    for hook in hooks:
        hook.remove()
    for layer, peak in peaks.items():
        scale = peak**_SHARE / layer.weight.abs().amax(dim=0).clamp(min=1e-5) ** (1 - _SHARE)
        layer.weight.mul_(scale)
        layer.register_buffer("input_scale", 1 / scale)
        layer.register_forward_pre_hook(lambda own, inputs: inputs[0] * own.input_scale)
    return model
