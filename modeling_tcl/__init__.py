"""The TCL model and its tokenizer: everything that travels inside a checkpoint.

`transformers` copies these files next to the weights, so they stay flat, import each other only as
`from .x import y`, and import optional packages only inside `try`. They run on transformers 4.51 and 5.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .configuration import TCLConfig
    from .model import TCLModel
    from .states import TCLOutput
    from .tokenizer import TCLTokenizer

__all__ = ["TCLConfig", "TCLModel", "TCLOutput", "TCLTokenizer"]
_HOMES = {"TCLConfig": "configuration", "TCLModel": "model", "TCLOutput": "states", "TCLTokenizer": "tokenizer"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the modules that only handle text don't wait for PyTorch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
