"""From a checkpoint's name to its folder."""

import hashlib
import os
import re
from functools import partial
from pathlib import Path

from .adapters import ADAPTER_CONFIG, merged_adapter
from .ready import DEFAULT_MODEL, READY_MODELS, is_ready, merged_path, ready_folder
from .records import RECORD_FILE, UNFINISHED_SUFFIX, read_json, weights_sha256


def _is_tcl(folder: Path) -> bool:
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else None
    return isinstance(config, dict) and config.get("model_type") == "tcl"


def find_checkpoint(name: str | Path, *, token: str | None = None, revision: str | None = None) -> Path:
    """The checkpoint's folder, downloaded first if `name` is a Hub id, and merged first if need be."""
    if is_ready(name):
        if revision is not None:
            raise ValueError(f"{name} comes with the package, so it has no revision {revision}.")
        return ready_folder(str(name))
    folder = Path(name).expanduser()
    if folder.exists() and revision is not None:
        raise ValueError(f"{name} is a folder here, so it has no revision {revision}.")
    if not folder.exists():
        from huggingface_hub import snapshot_download
        from huggingface_hub.errors import HFValidationError
        from huggingface_hub.utils import validate_repo_id

        if Path(f"{folder}{UNFINISHED_SUFFIX}").is_dir():
            raise FileNotFoundError(f"The run that writes {name} has not finished. Go on with `train --resume`.")
        try:
            validate_repo_id(str(name))
            is_hub_id = "/" in str(name)
        except HFValidationError:
            is_hub_id = False
        if not is_hub_id:
            raise FileNotFoundError(
                f"There is no checkpoint folder {name}. The ready models are {', '.join(READY_MODELS)}, and a Hub "
                "id has the form owner/name."
            )
        try:
            download = partial(snapshot_download, str(name), token=token, revision=revision)
            folder = Path(download(allow_patterns=["config.json", ADAPTER_CONFIG]))
            if _is_tcl(folder) or (folder / ADAPTER_CONFIG).is_file():  # another model is not worth its download
                folder = Path(download())
        except Exception as error:  # the Hub client's network errors share no base class
            raise OSError(
                f"{name} is not a folder, and could not be loaded from the Hub. Check the name, the revision and, "
                f"for a private repository, the token. ({str(error).strip().splitlines()[0]})"
            ) from error
    if (folder / ADAPTER_CONFIG).is_file() and not any(folder.glob("model*.safetensors")):
        return merged_adapter(folder, lambda base, commit: find_checkpoint(base, token=token, revision=commit))
    if not _is_tcl(folder):
        if list(folder.glob("*")) == [folder / RECORD_FILE]:
            raise ValueError(f"{name} holds only a run's record. A rival keeps no weights; train a TCL recipe.")
        raise ValueError(f"{name} is not a TCL checkpoint: it has no config.json with the model type tcl.")
    return folder


def title_of(name: str | Path, folder: Path) -> str:
    """The Hub id, or the folder's name."""
    return folder.resolve().name if Path(name).expanduser().exists() else str(name)


def fingerprint(source: str | Path) -> str:
    """A hash of all that the results depend on, for a ready model's name or a checkpoint's folder."""
    if is_ready(source):
        return merged_path(str(source)).parent.name
    files = (file for pattern in ("config.json", "tokenizer*.json", "parser*") for file in Path(source).glob(pattern))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files)))
    return hashlib.sha256(digest.digest() + weights_sha256(Path(source)).encode()).hexdigest()


def is_named(name: str | Path | None) -> bool:
    """Whether the user chose a model, here or by TCL_ABSA_MODEL."""
    return name is not None or bool(os.environ.get("TCL_ABSA_MODEL"))


def default_checkpoint(name: str | Path | None) -> str | Path:
    if name is not None:
        if not str(name):
            raise ValueError("The checkpoint's name is empty.")
        return name
    if not (chosen := os.environ.get("TCL_ABSA_MODEL")):
        return DEFAULT_MODEL
    if not (is_ready(chosen) or Path(chosen).expanduser().exists() or re.fullmatch(r"\w[\w.-]*/[\w.-]+", chosen)):
        raise FileNotFoundError(f"TCL_ABSA_MODEL is {chosen}, which is no ready model, folder or Hub id.")
    return chosen
