"""Checksums of files, and the one that a file of weights holds of itself."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import IO, Any

from .atomic import atomic_file

WEIGHT_FILES = "model*.safetensors"
_KEY = "tcl_sha256"  # of the tensors, in the header's metadata. Another tool that rewrites the file drops it


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_header(file: IO[bytes]) -> dict[str, Any]:
    size = int.from_bytes(file.read(8), "little")
    header: dict[str, Any] = json.loads(file.read(min(size, 1 << 26)))
    return header


def seal_weights(path: Path) -> None:
    with atomic_file(path) as temporary, path.open("rb") as old, temporary.open("wb") as new:
        header, start = _read_header(old), old.tell()
        header.setdefault("__metadata__", {})[_KEY] = hashlib.file_digest(old, "sha256").hexdigest()
        encoded = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
        encoded += b" " * (-len(encoded) % 8)
        new.write(len(encoded).to_bytes(8, "little") + encoded)
        old.seek(start)
        shutil.copyfileobj(old, new)


def is_sealed_and_whole(path: Path) -> bool:
    """False for weights that were saved without a checksum. Those that fail theirs are refused."""
    with path.open("rb") as file:
        try:
            sealed = _read_header(file).get("__metadata__", {}).get(_KEY)
        except ValueError as error:
            raise ValueError(f"The weights in {path} are damaged: they have no header. Copy them again.") from error
        if sealed and sealed != hashlib.file_digest(file, "sha256").hexdigest():
            raise ValueError(f"The weights in {path} are damaged: they fail their checksum. Copy them again.")
    return bool(sealed)
