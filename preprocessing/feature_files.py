"""Everything that training needs of the data, and its form on disk. Loading needs neither spaCy nor `datasets`."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from modeling_tcl import TCLTokenizer
from modeling_tcl.atomic import atomic_folder
from modeling_tcl.batching import Row
from modeling_tcl.examples import Example

FORMAT_VERSION = 1
MANIFEST = "features.json"
FEATURE_FILES = (MANIFEST, "train.jsonl", "dev.jsonl", "test-[0-9]*.jsonl", "tokenizer", "vectors.safetensors")


@dataclass
class Features:
    tokenizer: TCLTokenizer
    labels: list[str]
    train: list[Row]
    dev: list[Row]
    tests: dict[str, list[Row]]  # by dataset
    vectors: np.ndarray | None
    recipe: dict[str, Any]  # the one that these were made for
    data: dict[str, Any]  # for the run record: sources, checksums and the split
    dev_examples: list[Example] = field(default_factory=list)  # for scores from raw text; they are not saved

    @property
    def trained_on(self) -> str:
        """The name under which a recipe holds values for this data."""
        sources = self.data["sources"]
        return ",".join(each["name"] for each in sources if "train" in each["files"] and "labelled_by" not in each)

    def fingerprint(self) -> str:
        rows = json.dumps([self.labels, self.train, self.dev], sort_keys=True).encode()
        return hashlib.sha256(rows + (b"" if self.vectors is None else self.vectors.tobytes())).hexdigest()

    def save(self, path: Path) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "labels": self.labels,
            "tests": list(self.tests),
            "recipe": self.recipe,
            "data": self.data,
        }
        splits = {
            "train": self.train,
            "dev": self.dev,
            **{f"test-{n}": rows for n, rows in enumerate(self.tests.values())},
        }
        manifest["rows"] = {f"{name}.jsonl": len(rows) for name, rows in splits.items()}
        with atomic_folder(path) as folder:
            (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
            for name, rows in splits.items():
                (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
            self.tokenizer.save_pretrained(folder / "tokenizer")
            if self.vectors is not None:
                save_file({"vectors": self.vectors}, folder / "vectors.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Features":
        manifest = read_manifest(folder)

        def read(name: str) -> list[Row]:
            rows = [_parse(line, folder / name) for line in (folder / name).read_text(encoding="utf-8").splitlines()]
            if len(rows) != manifest["rows"][name]:
                raise ValueError(f"{folder / name} is damaged (rows are missing). Copy or prepare it again.")
            return rows

        tokenizer = TCLTokenizer.from_pretrained(folder / "tokenizer")
        has_vectors = tokenizer.strategy.has_word_vectors
        return cls(
            tokenizer=tokenizer,
            labels=manifest["labels"],
            train=read("train.jsonl"),
            dev=read("dev.jsonl"),
            tests={name: read(f"test-{n}.jsonl") for n, name in enumerate(manifest["tests"])},
            vectors=load_file(folder / "vectors.safetensors")["vectors"] if has_vectors else None,
            recipe=manifest["recipe"],
            data=manifest["data"],
        )


def _parse(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is damaged ({error.msg}). Copy or prepare it again.") from error


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} has no {MANIFEST}. --features takes the output of `tcl-absa prepare`.")
    manifest: dict[str, Any] = _parse((folder / MANIFEST).read_text(encoding="utf-8"), folder / MANIFEST)
    if manifest["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{folder} has format {manifest['format_version']}, which is newer. Upgrade tcl-absa.")
    return manifest
