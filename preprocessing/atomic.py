"""Writes that leave either the old contents or all of the new ones."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path


def _temporary_sibling(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    temporary = _temporary_sibling(path)
    try:
        yield temporary
        _flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace", newline="\n")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder, which takes the place of `path` if the block succeeds."""
    path = path.resolve()
    temporary, old = _temporary_sibling(path), _temporary_sibling(path)
    temporary.mkdir(parents=True)
    try:
        yield temporary
        for file in temporary.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rename(old)
        temporary.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(temporary, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _check_parent(path: Path) -> None:
    probe = _temporary_sibling(path)
    try:
        probe.touch()
    except OSError as error:
        raise OSError(f"Can't write {path}: {error.strerror}.") from error
    probe.unlink()


def check_output_file(path: Path, *, overwrite: bool) -> None:
    """Say now, before the work, if `path` can't or mustn't be written."""
    if not path.parent.is_dir():
        raise OSError(f"Can't write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise OSError(f"Can't write {path}: it is a folder.")
    if path.exists():
        if not overwrite:
            raise FileExistsError(f"{path} exists. Choose another name, or pass --overwrite.")
        if path.with_name(f"~${path.name}").exists():
            raise OSError(f"Can't write {path}: it is open in Excel. Close it first.")
        try:
            path.open("ab").close()
        except OSError as error:
            raise OSError(f"Can't write {path}: {error.strerror}. Is it open in another program?") from error
    _check_parent(path)


def check_output_folder(path: Path, *, overwrite: bool, own: Sequence[str]) -> None:
    """Say now if `path` can't or mustn't be replaced. It may hold only files that match the patterns `own`."""
    full = path.resolve()
    if full.exists() and not full.is_dir():
        raise FileExistsError(f"{path} is a file; the output is a folder.")
    if Path.cwd().resolve().is_relative_to(full) or os.path.ismount(full):
        raise OSError(f"{path} holds the working folder or is a mount point. Name a new folder inside it.")
    if full.exists() and any(full.iterdir()):
        if others := sorted(file.name for file in full.iterdir() if not any(map(file.match, own))):
            raise FileExistsError(f"{path} holds other files, such as {others[0]}. Name a new or empty folder.")
        if not overwrite:
            raise FileExistsError(f"{path} exists. Choose another folder, or pass --overwrite.")
    full.parent.mkdir(parents=True, exist_ok=True)
    _check_parent(full)


def unused_name(path: Path) -> Path:
    """`path`, or the first of `path-2`, `path-3` and so on that does not exist."""
    return next(name for name in chain([path], (Path(f"{path}-{n}") for n in count(2))) if not name.exists())
