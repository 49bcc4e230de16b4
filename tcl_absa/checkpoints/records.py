"""The files of a checkpoint that can be read without its model: its record, and the hash of its weights."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

RECORD_FILE = "run.json"
RECORD_VERSION = 1
WEIGHT_FILES = "model*.safetensors*"
EXPORT_FILE = "export.json"
GRAPH_FILES = "*.onnx*"
UNFINISHED_SUFFIX = ".partial"


def is_export(folder: Path) -> bool:
    return (folder / EXPORT_FILE).is_file()


def model_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob(WEIGHT_FILES), *folder.glob(GRAPH_FILES)])


def weights_sha256(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in model_files(folder):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from error


def write_record(folder: Path, record: dict[str, Any]) -> None:
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any] | None:
    return read_record_file(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else None


def true_record(folder: Path) -> dict[str, Any] | None:
    """The run record. `Trainer.save_model` writes none, and may leave one that describes other weights."""
    if is_export(folder):
        source: dict[str, Any] | None = read_record_file(folder / EXPORT_FILE)["source_record"]
        return source
    record = read_record(folder)
    if record is not None and record["weights_sha256"] != weights_sha256(folder):
        warnings.warn(f"The {RECORD_FILE} in {folder.name} describes other weights, and is ignored.", stacklevel=2)
        return None
    return record


def data_history(record: dict[str, Any] | None) -> list[dict[str, Any]]:
    """The data of every run behind some weights, newest first, so that its credit is passed on."""
    if record is None:
        return []
    earlier = [record["fine_tuned_from"], record["data"].get("teacher")]
    return [record["data"], *(data for each in earlier if each for data in each["data"])]


def read_record_file(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(path)
    if not isinstance(record, dict) or "format_version" not in record:
        raise ValueError(f"{path} is not a run record.")
    if record["format_version"] > RECORD_VERSION:
        raise ValueError(f"{path} has format {record['format_version']}. Upgrade tcl-absa.")
    return record
