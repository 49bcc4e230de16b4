"""Aspect-level sentiment with Triplet Contrastive Learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .trainer_metrics import compute_metrics

__version__ = "0.1.0"
__all__ = ["compute_metrics"]
_HOMES = {"compute_metrics": "trainer_metrics"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tcl-absa --help` does not wait for PyTorch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
