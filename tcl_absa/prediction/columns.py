"""The columns that `predict` adds to its input."""

from collections.abc import Sequence
from typing import Any

from modeling_tcl.reviews import Review


def result_columns(labels: Sequence[str]) -> dict[str, type]:
    return {
        "aspect": str,
        "mention": str,
        "mention_start": int,
        "mention_end": int,
        "prediction": str,
        "confidence": float,
        **{f"p_{label}": float for label in labels},
        "status": str,
    }


def result_rows(review: Review, labels: Sequence[str]) -> list[list[Any]]:
    """A row for each mention and for each absent aspect, and one row if there is neither."""
    blank = [None] * (len(result_columns(labels)) - 2)
    rows: list[list[Any]] = [
        [
            *(mention.aspect, mention.mention, mention.mention_start, mention.mention_end, mention.prediction),
            *(round(value, 6) for value in (mention.confidence, *map(mention.probabilities.__getitem__, labels))),
            "ok",
        ]
        for mention in review.mentions
    ]
    rows += [[aspect, *blank, "not_mentioned"] for aspect in review.not_mentioned]
    return rows or [[None, *blank, review.status]]
