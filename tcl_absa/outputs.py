"""Saying before the work starts whether its output can be written."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from modeling_tcl.atomic import temporary_sibling


@contextmanager
def sole_writer(*paths: Path | None) -> Iterator[None]:
    """Refuse at once if another run is writing one of these. The locks are among the temporary files."""
    with ExitStack() as locks:
        for path in filter(None, paths):
            name = hashlib.sha256(os.fsencode(os.path.normcase(f"{Path.home()} {path.resolve()}"))).hexdigest()
            try:
                locks.enter_context(FileLock(Path(tempfile.gettempdir(), f"tcl-absa-{name[:24]}.lock"), timeout=0))
            except Timeout as error:
                raise FileExistsError(f"Another run is writing {path}. Wait for it, or choose another name.") from error
        yield


def _check_parent(path: Path) -> None:
    probe = temporary_sibling(path)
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
