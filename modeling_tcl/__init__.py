"""The TCL model and its tokenizer: everything that travels inside a checkpoint.

`transformers` copies these files next to the weights, so they stay flat, import each other only as
`from .x import y`, and import optional packages only inside `try`. They run on transformers 4.51 and 5.
"""

from .configuration import TCLConfig
from .model import TCLModel, TCLOutput
from .tokenizer import TCLTokenizer

__all__ = ["TCLConfig", "TCLModel", "TCLOutput", "TCLTokenizer"]
