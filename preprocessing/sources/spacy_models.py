"""Getting a spaCy model, which pip can't install by name. Run as a module, it fetches the one that is named."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from modeling_tcl.atomic import atomic_folder
from modeling_tcl.parsing import WORD_ORDER, Parser, WordOrderParser

from ..cache import cache_folder

DEFAULT_MODEL = "en_core_web_sm"
_CONDA_CLIENTS = ("micromamba", "mamba", "conda")


def load_spacy_model(name: str = DEFAULT_MODEL) -> Any:
    """Load an installed model or a folder. A missing model comes from spaCy's own download, else from conda-forge."""
    import spacy

    if spacy.util.is_package(name) or Path(name).is_dir():
        return spacy.load(name)
    if not name.isidentifier():
        raise ValueError(f"{name!r} is neither a folder nor the name of a spaCy model.")
    version = spacy.util.get_minor_version(spacy.about.__version__)
    folder = cache_folder("spacy") / f"{name}-{version}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            print(f"Fetching the spaCy model {name}; this happens once.", file=sys.stderr)
        if not (folder.is_dir() or _fetch_with_spacy(name, folder) or _fetch_with_conda(name, f"{version}", folder)):
            raise OSError(
                f"The spaCy model {name} is missing and could not be fetched. Install it with one of:\n"
                f"  python -m spacy download {name}\n"
                f"  conda install -c conda-forge spacy-model-{name}\n"
                f"Without a network, get {name}-{version}.0.tar.gz from "
                "https://github.com/explosion/spacy-models/releases "
                f"and unpack its folder that holds config.cfg as {folder}"
            )
    return spacy.load(folder)


def load_parser(name: str) -> Parser:
    """A recipe's `parser`."""
    return WordOrderParser() if name == WORD_ORDER else Parser.from_spacy(load_spacy_model(name))


def _fetch_with_spacy(name: str, folder: Path) -> bool:
    return _install([sys.executable, "-m", "spacy", "download", name, "--target"], name, folder)


def _fetch_with_conda(name: str, version: str, folder: Path) -> bool:
    options = ["create", "--yes", "--no-deps", "--override-channels", "-c", "conda-forge"]
    return any(
        _install([client, *options, f"spacy-model-{name}={version}", "--prefix"], name, folder)
        for client in filter(None, map(shutil.which, _CONDA_CLIENTS))
    )


def _install(command: list[str], name: str, folder: Path) -> bool:
    """Run an installer whose last argument is a scratch folder, and keep the model that it put there."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            result = subprocess.run([*command, os.path.join(scratch, "model")], capture_output=True, timeout=1800)
        except subprocess.TimeoutExpired:
            return False
        config = next(Path(scratch).rglob(f"{name}-*/config.cfg"), None)
        if result.returncode or config is None:
            return False
        with atomic_folder(folder) as temporary:
            shutil.copytree(config.parent, temporary, dirs_exist_ok=True)
    return True


if __name__ == "__main__":
    try:
        load_spacy_model(*sys.argv[1:2])
    except (OSError, ValueError) as error:
        sys.exit(str(error))
