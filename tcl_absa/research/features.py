"""Each cell's features: saved ones that fit it, or ones that are prepared once for all cells that share them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from preprocessing.feature_files import read_manifest
from preprocessing.sources.corpora import TEST_ONLY, is_for_training

from ..checkpoints.saving import without_local_path
from ..training.data_choice import DataChoice
from ..training.models import FEATURE_SETTINGS
from ..training.preparation import prepare_features
from .grid import Cell
from .variants import Variant

DISTILLED = "distilled"


def _settings(recipe: dict[str, Any]) -> dict[str, Any]:
    values = {name: recipe[name] for name in (*FEATURE_SETTINGS, "encoder", "dev_fraction")}
    return {name: without_local_path(value) if isinstance(value, str) else value for name, value in values.items()}


def _dataset(manifest: dict[str, Any]) -> str:
    return "+".join(
        source["name"] + TEST_ONLY * ("train" not in source["files"] and is_for_training(source["name"]))
        for source in manifest["data"]["sources"]
        if "labelled_by" not in source
    )


def _taught(manifest: dict[str, Any]) -> str | None:
    """Features with a teacher's probabilities make a variant of their own."""
    if "teacher" not in manifest["data"]:
        return None
    return DISTILLED + "-unlabelled" * any("labelled_by" in source for source in manifest["data"]["sources"])


class SavedFeatures:
    def __init__(self, folders: Sequence[Path]) -> None:
        self.manifests = {folder: read_manifest(folder) for folder in folders}
        self.datasets = list(dict.fromkeys(map(_dataset, self.manifests.values())))
        self.recipes = list(dict.fromkeys(manifest["recipe"]["name"] for manifest in self.manifests.values()))
        self.variants = [Variant(name) for name in map(_taught, self.manifests.values()) if name]

    def data(self, cell: Cell) -> dict[str, Any] | None:
        """What the cell's run record must say of its data."""
        return next((self.manifests[folder]["data"] for folder in self._fitting(cell)), None)

    def _fitting(self, cell: Cell) -> list[Path]:
        taught = cell.variant.name if cell.variant in self.variants else None
        wanted = cell.dataset, taught, _settings(cell.recipe.to_dict())
        held = self.manifests.items()
        folders = [path for path, own in held if (_dataset(own), _taught(own), _settings(own["recipe"])) == wanted]
        for other in folders[1:]:
            if self.manifests[other]["data"] != self.manifests[folders[0]]["data"]:
                raise ValueError(f"{folders[0]} and {other} both fit {cell.title}. Give each a benchmark of its own.")
        return folders

    def __call__(self, cell: Cell) -> Path:
        if folders := self._fitting(cell):
            return folders[0]
        settings = ", ".join(f"{name}={value}" for name, value in _settings(cell.recipe.to_dict()).items() if value)
        raise ValueError(f"None of --features holds {cell.dataset} prepared with {settings}.")


class FreshFeatures:
    def __init__(self, choice: DataChoice, scratch: Path) -> None:
        self.choice, self.scratch = choice, scratch
        self.folders: dict[str, Path] = {}

    def __call__(self, cell: Cell) -> Path:
        key = json.dumps([cell.dataset, _settings(cell.recipe.to_dict())])
        if key not in self.folders:
            folder = self.scratch / str(len(self.folders))
            prepare_features(replace(self.choice, datasets=cell.dataset.split("+")), cell.recipe).save(folder)
            self.folders[key] = folder
        return self.folders[key]
