"""Other people's files: from the user's data folder, or downloaded once."""

import os
from pathlib import Path
from urllib.parse import quote

from modeling_tcl.checksums import file_sha256

from ..cache import cache_folder

DOWNLOAD_ROOT = "https://raw.githubusercontent.com"


def data_folder(data_dir: Path | None) -> Path | None:
    named = data_dir or os.environ.get("TCL_ABSA_DATA")
    return Path(named) if named else None


def published_file(name: str, address: str, place: str, sha256: str, data_dir: Path | None) -> Path:
    """The file at `place` in the data folder if one is named, else a download. Both are checksummed."""
    folder = data_folder(data_dir)
    path = Path(folder or cache_folder("data"), place)
    if path.is_file() and file_sha256(path) == sha256:
        return path
    if folder and path.is_file():
        raise ValueError(
            f"{path} is not the published {name} file: its checksum differs. Use --train or --test for it."
        )
    if folder:
        raise FileNotFoundError(f"The data folder {folder} has no {place}. Name no folder to download it.")
    download(f"{DOWNLOAD_ROOT}/{quote(address)}", path, sha256, place)
    return path


def download(url: str, path: Path, sha256: str, place: str) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, path.name, path.parent)
    except OSError as error:
        raise OSError(
            f"Could not download {url} ({error}). Save it as {place} in a folder, and name that folder with "
            "--data-dir or TCL_ABSA_DATA."
        ) from error
    except ValueError as error:
        raise OSError(f"The download of {url} has the wrong checksum, so it was not kept.") from error
