"""Whole training steps as CUDA graphs. A step is some 2,000 small kernels, and launching them is most of its time."""

from collections.abc import Callable

import torch
from accelerate import Accelerator

from modeling_tcl import TCLModel
from modeling_tcl.encoders import PLAIN_MASK_ENCODERS

Tensors = dict[str, torch.Tensor]


def can_use_graphs(model: TCLModel, accelerator: Accelerator) -> bool:
    """Fixed shapes on one GPU, with nothing that reads on the host: fp16's scaler does, and other encoders' masks."""
    is_plain = getattr(model.config.encoder_config, "model_type", None) in PLAIN_MASK_ENCODERS
    is_one_gpu = accelerator.device.type == "cuda" and accelerator.num_processes == 1
    return model.static_shapes and is_plain and is_one_gpu and accelerator.scaler is None


class GraphedSteps:
    """Runs `step` as it is for a shape's first batch, records it at the second, and replays it from then on."""

    def __init__(self, step: Callable[[Tensors], Tensors]) -> None:
        self.step = step
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.seen: set[tuple[torch.Size, ...]] = set()
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, Tensors, Tensors]] = {}

    def __call__(self, batch: Tensors) -> Tensors:
        shapes = tuple(value.shape for value in batch.values())
        if shapes not in self.seen:
            self.seen.add(shapes)
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):  # the libraries set up their workspaces for each stream
                losses = self.step(batch)
            torch.cuda.synchronize()
            return losses
        if shapes not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
                self.graphs[shapes] = graph, batch, self.step(batch)
        graph, inputs, losses = self.graphs[shapes]
        for name, value in batch.items():
            inputs[name].copy_(value)
        graph.replay()
        # The graphs share their memory, so the next replay may write over these.
        return dict(zip(losses, torch.stack(list(losses.values())), strict=True))
