"""The ready models, which come with the package and become ordinary checkpoints in the cache on first use."""

import hashlib
import shutil
from pathlib import Path

import modeling_tcl
from modeling_tcl.checksums import is_sealed_and_whole

from ..console import say
from .cache import cache_root, make_apart

DEFAULT_MODEL, MULTILINGUAL_MODEL = "tcl-small", "tcl-multilingual"
_DOWNLOAD_MB = {DEFAULT_MODEL: 90, "tcl-base": 500, MULTILINGUAL_MODEL: 500}
READY_MODELS = tuple(_DOWNLOAD_MB)
PACKED = Path(__file__).with_name("ready_models")


def is_ready(name: str | Path) -> bool:
    """A folder of that name wins."""
    return str(name) in READY_MODELS and not Path(name).is_dir()


def merged_path(name: str) -> Path:
    """It changes with the weights, whose hash is in the record, and with the code that a checkpoint carries."""
    files = [*(PACKED / name).glob("*.json"), *Path(modeling_tcl.__file__).parent.glob("*.py")]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files, key=lambda file: file.name)))
    return cache_root() / "models" / digest.hexdigest()[:12] / name


def _is_whole(folder: Path) -> bool:
    try:
        return is_sealed_and_whole(folder / "model.safetensors")
    except (OSError, ValueError):
        return False


def ready_folder(name: str) -> Path:
    """Merged on first use, and again if its weights are damaged."""
    path = merged_path(name)
    if path.is_dir() and not _is_whole(path):
        shutil.rmtree(path, ignore_errors=True)
    if not path.is_dir():
        purpose = ", for texts that aren't English," if name == MULTILINGUAL_MODEL else ""
        say(f"Setting up {name}{purpose} in {path.parent}. This happens once, and may fetch {_DOWNLOAD_MB[name]} MB.")
        make_apart("tcl_absa.checkpoints.merging", PACKED / name, path)
    return path


def model_path(name: str = DEFAULT_MODEL) -> str:
    """A ready model's folder, which transformers loads."""
    if name not in READY_MODELS:
        raise ValueError(f"{name!r} is no ready model. They are {', '.join(READY_MODELS)}.")
    return str(ready_folder(name))
