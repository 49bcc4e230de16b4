"""The file that `evaluate --predictions` writes: one row for each labelled aspect."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scipy.special import softmax

from modeling_tcl.batching import Row
from modeling_tcl.inference import RowResult

from ..tables.writers import Column, write_rows
from .scoring import aspect_counts

_COLUMNS = {
    "dataset": str,
    "text": str,
    "aspect": str,
    "start": int,
    "end": int,
    "aspects_in_sentence": int,
    "label": str,
    "prediction": str,
    "confidence": float,
}


def write_scored(path: Path, sets: Mapping[str, tuple[list[Row], list[RowResult]]], labels: Sequence[str]) -> None:
    def lines() -> Iterator[list[Any]]:
        for name, (rows, results) in sets.items():
            counts = iter(aspect_counts(rows))
            for row, result in zip(rows, results, strict=True):
                for (start, end), label, logits in zip(row["spans"], row["labels"], result.logits, strict=True):
                    shares = [round(share, 6) for share in softmax(logits).tolist()]
                    aspect = [name, row["text"], row["text"][start:end], start, end, next(counts)]
                    yield [*aspect, labels[label], labels[logits.argmax()], max(shares), *shares]

    kinds = _COLUMNS | {f"p_{label}": float for label in labels}
    write_rows(path, [Column(name, {kind}) for name, kind in kinds.items()], lines())
