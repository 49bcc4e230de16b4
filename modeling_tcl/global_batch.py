"""Makes the losses see one batch when Accelerate (and so `Trainer`) spreads it over several processes."""

from typing import Any

import torch
from torch import Tensor


class _SumOverProcesses(torch.autograd.Function):
    """An all-reduce whose gradient is the all-reduce of the gradients."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, reduce: Any) -> Tensor:
        context.reduce = reduce
        total: Tensor = reduce(tensor, "sum")
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.reduce(gradient.contiguous(), "sum"), None


class GlobalBatch:
    """Means and gathers over all processes; with one process, or outside training, over the local batch.

    Args:
        equal_sizes: All processes hold tensors of one shape, so the sizes need not be read on the host.
    """

    def __init__(self, *, training: bool, equal_sizes: bool) -> None:
        self.size, self.rank, self.equal_sizes = 1, 0, equal_sizes
        if not training:
            return
        try:
            from accelerate import state, utils
        except ImportError:
            return
        if state.PartialState._shared_state:
            self.size, self.rank = state.PartialState().num_processes, state.PartialState().process_index
            self._reduce = utils.reduce

    def mean(self, values: Tensor, keep: Tensor) -> Tensor:
        """This process's share of the mean of the kept values: averaged over processes, it is the global mean."""
        count = keep.sum().float()
        if self.size > 1:
            count = self._reduce(count, "sum")
        return values.masked_fill(~keep, 0.0).sum() * self.size / count.clamp(min=1)

    def gather(self, tensor: Tensor, filler: int = 0) -> Tensor:
        """All processes' rows, with gradients. A process that has fewer is padded with `filler`."""
        if self.size == 1:
            return tensor
        rows = longest = tensor.shape[0]
        if not self.equal_sizes:
            sizes = torch.zeros(self.size, device=tensor.device)
            sizes[self.rank] = rows
            longest = int(self._reduce(sizes, "sum").max())
        # Each process fills its own slot and leaves zeros elsewhere, so the sum is the concatenation.
        before = tensor.new_zeros(self.rank * longest, *tensor.shape[1:])
        padding = tensor.new_full((longest - rows, *tensor.shape[1:]), filler)
        after = tensor.new_zeros((self.size - self.rank - 1) * longest, *tensor.shape[1:])
        gathered: Tensor = _SumOverProcesses.apply(torch.cat([before, tensor, padding, after]), self._reduce)
        return gathered
