"""What `--resume` goes on from: one safetensors file, replaced atomically."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from modeling_tcl.atomic import atomic_file

STATE_FILE = "state.safetensors"
Weights = dict[str, torch.Tensor]


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    loss_sums: dict[str, float] = field(default_factory=dict)  # of the epoch under way
    scaler: dict[str, Any] = field(default_factory=dict)  # fp16's loss scale


def cpu_weights(model: torch.nn.Module) -> Weights:
    """Without the frozen ones, which a run gets from its seed and its start."""
    frozen = {name for name, parameter in model.named_parameters() if not parameter.requires_grad}
    weights = model.state_dict().items()
    return {name: value.detach().to("cpu", copy=True) for name, value in weights if name not in frozen}


def save_state(
    folder: Path, identity: dict[str, Any], progress: Progress, model: torch.nn.Module, optimizer: Any, best: Weights
) -> None:
    tensors = {f"model/{name}": value for name, value in cpu_weights(model).items()}
    tensors |= {f"best/{name}": value for name, value in best.items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    metadata = {"identity": json.dumps(identity), "progress": json.dumps(vars(progress))}
    folder.mkdir(exist_ok=True)
    for leftover in folder.glob(".*tmp*"):  # from a kill in the middle of a save
        leftover.unlink()
    with atomic_file(folder / STATE_FILE) as temporary:
        save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, temporary, metadata)


def load_state(
    folder: Path, identity: dict[str, Any], model: torch.nn.Module, optimizer: Any
) -> tuple[Progress, Weights]:
    """Restore the model and the optimizer, if the saved run is the one that `identity` describes."""
    groups: dict[str, Weights] = {"model": {}, "best": {}, "optimizer": {}}
    try:
        with safe_open(folder / STATE_FILE, "pt") as file:
            metadata = file.metadata()
            for key in list(file.keys()):
                group, _, name = key.partition("/")
                groups[group][name] = file.get_tensor(key).clone()
    except SafetensorError as error:
        raise ValueError(f"{folder / STATE_FILE} is damaged ({error}). Start again with --overwrite.") from error
    saved = json.loads(metadata["identity"])
    if changed := [name for name, value in identity.items() if saved.get(name) != value]:
        raise ValueError(
            f"--resume needs the settings of the unfinished run, but these differ: {', '.join(changed)}. "
            "Repeat its command, or start again with --overwrite."
        )
    model.load_state_dict(groups["model"], strict=False)
    moments: dict[int, Weights] = {}
    for key, value in groups["optimizer"].items():
        index, _, name = key.partition("/")
        moments.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return Progress(**json.loads(metadata["progress"])), groups["best"]
