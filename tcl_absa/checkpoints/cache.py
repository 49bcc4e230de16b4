"""What is fetched or made on first use. It imports no `preprocessing`, as `Analyzer` needs it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ..processes import own_process

ENCODER_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def cache_root() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("TCL_ABSA_CACHE") or user_cache_path("tcl-absa", appauthor=False)).expanduser()


def make_once(path: Path, make: Callable[[], None]) -> None:
    """One process at a time, and `path` appears whole or not at all. A killed process's lock goes with it."""
    if path.is_dir():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.is_dir():
            for leftover in path.parent.glob(f".{path.name}.*.tmp"):
                shutil.rmtree(leftover)
            make()


def make_apart(module: str, source: Path, path: Path) -> None:
    """In a process of its own, as it imports PyTorch, and `preprocessing`, which may be the name of a user's module."""
    command, environment = own_process(module, source, path)
    quiet = {"TRANSFORMERS_VERBOSITY": "error"} | ({} if sys.stderr.isatty() else {"HF_HUB_DISABLE_PROGRESS_BARS": "1"})
    done = subprocess.run(command, env=quiet | environment, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        raise OSError(
            done.stdout.strip() or f"Setting up {source.name} stopped with code {done.returncode}. Try again."
        )


def run_maker(make: Callable[[Path, Path], None]) -> None:
    """The other end of `make_apart`. It prints nothing but the reason for a failure."""
    source, path = map(Path, sys.argv[1:])
    try:
        make(source, path)
    except (OSError, ValueError) as error:
        print(f"{source.name} could not be set up.\n{error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def find_encoder(name: str, revision: str) -> Path:
    """A copy that the user has put in the cache, or else the Hub's."""
    from huggingface_hub import snapshot_download

    own = cache_root() / "encoders" / name.rpartition("/")[2]
    if all((own / file).is_file() for file in ENCODER_FILES):
        return own
    try:
        folder = Path(snapshot_download(name, revision=revision or None, allow_patterns=list(ENCODER_FILES)))
        for file in ENCODER_FILES:  # offline, the Hub's client hands out an unfinished download
            (folder / file).stat()
    except Exception as error:  # the Hub client's network errors share no base class
        raise OSError(
            f"The encoder {name} could not be downloaded ({type(error).__name__}). Get {', '.join(ENCODER_FILES)} "
            f"from https://huggingface.co/{name}/tree/{revision} and put them in {own}"
        ) from error
    return folder
