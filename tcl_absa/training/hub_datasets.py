"""Datasets on the Hub, or saved on disk by `datasets`."""

import hashlib
from pathlib import Path
from typing import Any

from preprocessing.examples import ReadOptions
from preprocessing.readers import with_options
from preprocessing.sources.corpora import Source

from ..tables import Table
from .labelled_table import read_table

_SPLIT_NAMES = {"train": ("train",), "dev": ("validation", "dev", "valid", "val"), "test": ("test",)}


def load_hub_source(name: str, splits: tuple[str, ...], options: ReadOptions, token: str | None) -> Source:
    import datasets

    try:
        if any(Path(name, marker).is_file() for marker in ("dataset_dict.json", "state.json")):
            loaded = datasets.load_from_disk(name)
        else:
            loaded = datasets.load_dataset(name, token=token)
    except Exception as error:  # `datasets` and its HTTP client raise many unrelated kinds
        raise OSError(f"Could not load the dataset {name}: {error}") from error
    if isinstance(loaded, datasets.Dataset):
        loaded = {splits[0]: loaded}

    corpora = {}
    for split in splits:
        found = next((key for key in _SPLIT_NAMES[split] if key in loaded), None)
        if found is None:
            continue
        table = _as_table(f"{name} ({found})", loaded[found])
        label = table.require("label", options.label_column)
        # Sets whose test labels are withheld, as SetFit's are, still serve for training.
        if split != splits[0] and all(row[label] in (None, "") for _, row in table.rows()):
            continue
        corpora[split] = with_options(read_table(table, options), options)
        corpora[split].sha256 = hashlib.sha256(repr(corpora[split].examples).encode()).hexdigest()
    return Source(Path(name).name, corpora) if Path(name).is_dir() else Source(name, corpora, {"hub_id": name})


def _as_table(name: str, dataset: Any) -> Table:
    """`ClassLabel` ids become their names; their -1 means no label."""
    names = [getattr(dataset.features[column], "names", None) for column in dataset.column_names]

    def cells(row: dict[str, Any]) -> list[Any]:
        return [
            value if known is None else known[value] if value is not None and value >= 0 else None
            for value, known in zip(row.values(), names, strict=True)
        ]

    return Table(name, dataset.column_names, lambda: enumerate(map(cells, dataset), 1))
