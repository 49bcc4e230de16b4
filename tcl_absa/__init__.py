"""Aspect-level sentiment with Triplet Contrastive Learning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_tcl.reviews import Mention, Opinion, Review

    from .checkpoints.ready import model_path
    from .evaluation.trainer_metrics import compute_metrics
    from .page.app import build_page
    from .prediction.analyzer import Analyzer
    from .training.fine_tuning import fine_tune

__version__ = "0.3.0"
__all__ = ["Analyzer", "Mention", "Opinion", "Review", "build_page", "compute_metrics", "fine_tune", "model_path"]
_HOMES = {
    "Analyzer": "tcl_absa.prediction.analyzer",
    "Mention": "modeling_tcl.reviews",
    "Opinion": "modeling_tcl.reviews",
    "Review": "modeling_tcl.reviews",
    "build_page": "tcl_absa.page.app",
    "compute_metrics": "tcl_absa.evaluation.trainer_metrics",
    "fine_tune": "tcl_absa.training.fine_tuning",
    "model_path": "tcl_absa.checkpoints.ready",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tcl-absa --help` does not wait for PyTorch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
