"""Choosing the device, the precision and the optimizer's kernel."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers
from accelerate.utils import is_torch_xla_available
from transformers import AutoConfig, get_scheduler

from modeling_tcl import TCLModel

from ..checkpoints.bf16 import cpu_gains_from_bf16, keep_more_kernels
from ..checkpoints.loading import Checkpoint
from ..processes import limit_torch_threads
from .new_tokenizer import load_encoder_part
from .recipes import Recipe


def _encoder_config(recipe: Recipe, start: Checkpoint | None) -> Any:
    if start is not None:
        return start.model.config.encoder_config
    with suppress(OSError):  # building the model reports it, after any mistake in the data
        return load_encoder_part(AutoConfig, recipe.encoder, recipe.encoder_revision) if recipe.encoder else None
    return None


def make_accelerator(recipe: Recipe, start: Checkpoint | None, log_with: list[str], log_folder: Path) -> Accelerator:
    precision = recipe.precision
    limit_torch_threads()
    for name in log_with:
        if name not in LOGGER_TYPE_TO_CLASS:
            raise ValueError(f"--log-with takes {', '.join(LOGGER_TYPE_TO_CLASS)}; not {name!r}.")
        if name not in map(str, get_available_trackers()):
            raise ValueError(f"--log-with {name} needs that package. Run: pip install {name}")
    has_device = torch.accelerator.is_available() or is_torch_xla_available()
    if precision == "auto":
        precision = "fp32"  # on a TPU too: there, Accelerate's bf16 casts the weights, and small updates round away
        if torch.cuda.is_available():
            precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        elif not has_device and cpu_gains_from_bf16(_encoder_config(recipe, start)):
            precision = "bf16"
    if precision == "bf16":
        keep_more_kernels()
    # On a CPU, the fused attention in bf16 takes a third of a step, and the plain one works in fp32.
    torch.backends.cuda.enable_flash_sdp(has_device or precision != "bf16")
    if precision == "fp16" and not torch.cuda.is_available():
        raise ValueError("precision=fp16 needs a CUDA GPU. Use fp32 or bf16.")
    torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a new plan for each shape of batch
    accelerator = Accelerator(
        cpu=not has_device,  # only then does Accelerate join CPU processes, through gloo
        mixed_precision="no" if precision == "fp32" else precision,
        log_with=[*log_with] or None,
        project_dir=log_folder if log_with else None,
    )
    launched = int(os.environ.get("WORLD_SIZE", accelerator.num_processes))
    if launched != accelerator.num_processes:
        raise RuntimeError(f"{launched} processes were launched, but Accelerate joined {accelerator.num_processes}.")
    return accelerator


@contextmanager
def subnormals_as_zero() -> Iterator[None]:
    """The paper's L2 penalty and its sharp attention breed subnormal floats, on which a CPU is many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _peak_rate(name: str, model: TCLModel, recipe: Recipe) -> float:
    """Each layer of the encoder, down to its embeddings, learns at `layer_decay` times the rate of the one above."""
    if not name.startswith("encoder."):
        return recipe.head_learning_rate
    layers: int = getattr(model.config.encoder_config, "num_hidden_layers", 0)
    depth = next((int(part) + 1 for part in name.split(".") if part.isdecimal()), 0 if "embed" in name else layers)
    return recipe.learning_rate * recipe.layer_decay ** (layers - depth)


def make_optimizer(model: TCLModel, recipe: Recipe, device: torch.device) -> torch.optim.Optimizer:
    """Adam's weight decay is the L2 term of Eq 19, on every parameter; AdamW's spares biases and norms."""
    groups: dict[tuple[float, float], list[Any]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            decay = recipe.weight_decay if recipe.optimizer == "adam" or parameter.dim() > 1 else 0.0
            groups.setdefault((_peak_rate(name, model, recipe), decay), []).append(parameter)
    kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    return kind(
        [
            {"params": members, "lr": rate, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), members in groups.items()
        ],
        fused=device.type in ("cpu", "cuda"),
    )


def set_rates(optimizer: torch.optim.Optimizer, factor: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * factor


def rate_schedule(optimizer: torch.optim.Optimizer, recipe: Recipe, total: int) -> Callable[[int], float]:
    """The share of the peak learning rate at each step. It depends on nothing else, so it needs no saved state."""
    name = "constant_with_warmup" if recipe.schedule == "constant" else recipe.schedule
    (share, *_) = get_scheduler(name, optimizer, int(recipe.warmup * total), total + 1).lr_lambdas
    return lambda step: share(step + 1)  # so that neither the first step nor the last is at 0


def end_xla_step() -> None:
    import torch_xla

    torch_xla.sync()


def seed_step(seed: int, device: torch.device) -> None:
    torch.manual_seed(seed)
    if device.type == "xla":
        import torch_xla

        torch_xla.manual_seed(seed)
