"""Where downloads and computed features are kept, and the checksums that name them."""

import hashlib
import os
from pathlib import Path

import modeling_tcl


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path  # a host that trains from saved features may lack it

    root = os.environ.get("TCL_ABSA_CACHE") or user_cache_path("tcl-absa", appauthor=False)
    folder = Path(root).expanduser() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def model_code_sha256() -> str:
    """A hash of the code that travels with a checkpoint, the same whatever the line ends."""
    files = sorted(Path(modeling_tcl.__file__).parent.glob("[!_]*.py"))
    return hashlib.sha256("".join(file.name + file.read_text(encoding="utf-8") for file in files).encode()).hexdigest()
