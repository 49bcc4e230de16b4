"""Where downloads and computed features are kept, and the checksums that name them."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

import modeling_tcl


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path  # a host that trains from saved features may lack it

    root = os.environ.get("TCL_ABSA_CACHE") or user_cache_path("tcl-absa", appauthor=False)
    folder = Path(root).expanduser() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_code_sha256() -> str:
    """A hash of the code that travels with a checkpoint, the same whatever the line ends."""
    files = sorted(Path(modeling_tcl.__file__).parent.glob("[!_]*.py"))
    return hashlib.sha256("".join(file.name + file.read_text(encoding="utf-8") for file in files).encode()).hexdigest()
