"""Datasets by name: the public corpora, the feedback, and the two built-in sets."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..examples import Corpus, ReadOptions
from ..readers import read_published
from ..readers.opinions import with_originals
from .downloads import published_file
from .feedback import POINT_SETS, credit, point_corpus
from .sample import REMARKS_CREDIT, SAMPLE_CREDIT, read_remarks, read_sample

TEST_ONLY = ":test"  # after a dataset's name


def _listed(file: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))


def _mabsa() -> dict[str, Any]:
    """Its sets differ only in their folders and checksums."""
    shared = _listed("mabsa.toml")
    sets = {}
    for folder, checksums in shared.pop("sha256").items():
        domain, language = folder.split("/")
        sets[f"mabsa-{domain}-{language}"] = {
            **shared,
            "title": "M-ABSA lecture comments" if domain == "sight" else f"M-ABSA {domain}, {language}",
            "source": f"{shared['source']}/{folder}",
            "files": {
                split: {"path": f"m-absa/{folder}/{split}.txt", "sha256": own} for split, own in checksums.items()
            },
            **({} if language == "en" else {"translates": f"mabsa-{domain}-en"}),
        }
    return sets


BENCHMARKS: dict[str, Any] = _listed("corpora.toml") | _mabsa()


@dataclass
class Source:
    """A dataset's splits (`train`, `dev`, `test`; any may be absent), and who is to be credited for it."""

    name: str
    splits: dict[str, Corpus]
    about: dict[str, Any] = field(default_factory=dict)

    def provenance(self) -> dict[str, Any]:
        files = {split: {"file": Path(part.name).name, "sha256": part.sha256} for split, part in self.splits.items()}
        return {"name": self.name, **self.about, "files": files}


def is_named(name: str) -> bool:
    return name.removesuffix(TEST_ONLY) in (*BENCHMARKS, *POINT_SETS, "sample", "remarks")


def is_for_training(name: str) -> bool:
    if name in POINT_SETS:
        return "train" in POINT_SETS[name]
    return not name.endswith(TEST_ONLY) and (name not in BENCHMARKS or "train" in BENCHMARKS[name]["files"])


def load_source(name: str, splits: tuple[str, ...], *, data_dir: Path | None, options: ReadOptions) -> Source:
    """Those of `splits` that the dataset has."""
    if name.endswith(TEST_ONLY):
        name, splits = name.removesuffix(TEST_ONLY), ("test",)
    if name in BENCHMARKS:
        entry = BENCHMARKS[name]
        options = replace(options, partly_labelled=options.partly_labelled or entry.get("partly_labelled", False))
        options = replace(options, skip_missing=options.skip_missing or entry.get("only_with_opinions", False))
        paths = {split: benchmark_file(name, split, data_dir) for split in splits if split in entry["files"]}
        parts = {
            split: replace(read_published(path, options), name=path.name, sha256=entry["files"][split]["sha256"])
            for split, path in paths.items()
        }
        for split, path in paths.items() if "translates" in entry else ():
            parts[split] = with_originals(parts[split], path, benchmark_file(entry["translates"], split, data_dir))
        return Source(name, parts, {key: entry[key] for key in ("title", "credit", "licence")})
    if name in POINT_SETS:
        own = [split for split in splits if split in POINT_SETS[name]]
        return Source(name, {split: point_corpus(name, split, data_dir) for split in own}, credit(name))
    if name == "sample":
        return Source(name, {split: part for split, part in read_sample().items() if split in splits}, SAMPLE_CREDIT)
    if name == "remarks":
        return Source(name, {split: part for split, part in read_remarks().items() if split in splits}, REMARKS_CREDIT)
    raise ValueError(
        f"Unknown dataset {name!r}. Use {', '.join(_listed('corpora.toml'))}, mabsa-DOMAIN-LANGUAGE, sample, remarks, "
        f"{', '.join(POINT_SETS)}, a folder, or owner/name for one on the Hub."
    )


def benchmark_file(name: str, split: str, data_dir: Path | None) -> Path:
    entry = BENCHMARKS[name]["files"][split]
    address = f"{BENCHMARKS[name]['source']}/{Path(entry['path']).name}"
    return published_file(name, address, entry["path"], entry["sha256"], data_dir)
