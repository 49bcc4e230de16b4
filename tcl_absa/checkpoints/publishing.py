"""Pushing a checkpoint to the Hub."""

import shlex
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from ..console import say
from .card import with_repository
from .finding import find_checkpoint
from .loading import load_checkpoint
from .records import EXPORT_FILE, RECORD_FILE, is_export
from .saving import CARD_FILE, CHECKPOINT_FILES, CHECKPOINT_PATTERNS, EXPORT_PATTERNS, save_checkpoint
from .space import space_files


def _reason(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"it refused the token (HTTP {status}); give one with write access in --token or HF_TOKEN"
    if isinstance(error, ValueError) and "README.md" in str(error):
        return f"it refused the card ({' '.join(str(error).split())})"
    detail = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"it answered HTTP {status} ({detail})" if status else f"the connection failed ({detail})"


def check_destination(repository: str, *, public: bool, token: str | None) -> str:
    """Check the name and the token without creating anything. Returns the name with its owner."""
    try:
        validate_repo_id(repository)
    except HFValidationError as error:
        raise ValueError(f"{repository!r} is not a valid repository name. {error}") from error
    if not (token or get_token()):
        raise ValueError("Pushing needs a Hub token. Pass --token, set HF_TOKEN, or run `hf auth login`.")
    api = HfApi(token=token)
    try:
        account = api.whoami()
        repository = repository if "/" in repository else f"{account['name']}/{repository}"
        try:
            is_private = api.model_info(repository).private
        except RepositoryNotFoundError:
            is_private = None
    except Exception as error:  # the Hub client's network errors share no base class
        raise OSError(f"Can't push to the Hub: {_reason(error)}.") from error

    owners = [account["name"], *(organisation["name"] for organisation in account.get("orgs", []))]
    if repository.partition("/")[0].lower() not in map(str.lower, owners):
        raise ValueError(f"This token can push under {', '.join(owners)}, but not to {repository}.")
    if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
        raise ValueError("This Hub token is read-only. Use one with write access.")
    if is_private is False and not public:
        raise ValueError(f"{repository} exists and is public. Pass --public to push there, or choose another name.")
    if is_private and public:
        say(f"Warning: {repository} exists and stays private. Its settings on the Hub can make it public.")
    return repository


def publish(
    checkpoint: str | Path,
    repository: str,
    *,
    public: bool,
    token: str | None,
    revision: str | None = None,
    space: bool = False,
) -> None:
    """Upload in one commit. Only a checkpoint's own files go: never a pickle, nor other files in its folder."""
    folder = find_checkpoint(checkpoint, token=token, revision=revision)
    loaded = None if is_export(folder) else load_checkpoint(folder)
    if space and loaded is None:
        raise ValueError(f"A Space runs the transformers pipeline, and {checkpoint} is an export. Push its source.")
    patterns = EXPORT_PATTERNS if is_export(folder) else CHECKPOINT_PATTERNS
    is_stale = loaded is not None and loaded.record is None and (folder / RECORD_FILE).exists()
    card = folder / CARD_FILE
    with tempfile.TemporaryDirectory() as scratch:
        # It may lack some of today's code, or hold the card and the record of other weights.
        if loaded and (is_stale or not all((folder / name).is_file() for name in CHECKPOINT_FILES)):
            folder = Path(scratch, "checkpoint")
            save_checkpoint(folder, loaded.model, loaded.tokenizer, loaded.record, name=repository.partition("/")[2])
        if is_stale or not card.is_file():
            card = folder / CARD_FILE
        files: dict[str, Path | bytes] = {path.name: path for each in patterns for path in folder.glob(each)}
        files[CARD_FILE] = with_repository(card.read_text(encoding="utf-8"), repository).encode()
        api = HfApi(token=token)
        try:
            api.create_repo(repository, private=not public, exist_ok=True)
            operations: list[Any] = [CommitOperationAdd(name, content) for name, content in sorted(files.items())]
            for name in (RECORD_FILE, EXPORT_FILE):  # left there, they would describe other weights
                if name not in files and api.file_exists(repository, name):
                    operations.append(CommitOperationDelete(name))
            api.create_commit(repository, operations, commit_message="Upload a TCL checkpoint")
            if space:
                _publish_space(api, repository, public=public)
        except Exception as error:
            retry = ["tcl-absa", "push", str(checkpoint), repository, *["--public"] * public]
            retry += ["--revision", revision] if revision else []
            retry += ["--space"] if space else []
            retry += ["--token", "YOUR_TOKEN"] if token else []
            raise OSError(
                f"The upload to the Hub failed: {_reason(error)}. Nothing is lost; retry with:\n  {shlex.join(retry)}"
            ) from error
    say(f"Pushed to {api.endpoint}/{repository}.")
    if space:
        secret = "" if public else " To read a private model, it needs a token as the secret HF_TOKEN in its settings."
        say(f"Its demo is at {api.endpoint}/spaces/{repository}.{secret}")


def _publish_space(api: HfApi, repository: str, *, public: bool) -> None:
    api.create_repo(repository, repo_type="space", space_sdk="gradio", private=not public, exist_ok=True)
    operations = [CommitOperationAdd(name, content) for name, content in space_files(repository).items()]
    api.create_commit(repository, operations, repo_type="space", commit_message="Upload a demo")
