"""The columns that `predict` adds to its input."""

from collections.abc import Sequence
from typing import Any

from modeling_tcl.reviews import Mention, Review, ReviewReader
from modeling_tcl.spans import OPINION_SEPARATOR


def result_columns(reader: ReviewReader, *, topics: bool = False) -> dict[str, type]:
    return {
        "aspect": str,
        "mention": str,
        "mention_start": int,
        "mention_end": int,
        "prediction": str,
        "confidence": float,
        **{f"p_{label}": float for label in reader.labels},
        "status": str,
        **({"opinions": str, "implicit": bool} if reader.finds_opinions else {}),
        **({"topic": str} if topics else {}),
        **({"request": bool} if reader.finds_requests else {}),
        **({"issue": str} if topics else {}),
    }


def _cells(mention: Mention) -> dict[str, Any]:
    return {
        **vars(mention),
        "aspect": mention.aspect or None,
        "confidence": round(mention.confidence, 6),
        **{f"p_{label}": round(share, 6) for label, share in mention.probabilities.items()},
        "status": "ok",
        "opinions": OPINION_SEPARATOR.join(opinion.text for opinion in mention.opinions) or None,
    }


def result_records(review: Review) -> list[dict[str, Any]]:
    """One for each mention and for each absent aspect, and one if there is neither."""
    absent = [{"aspect": aspect, "status": "not_mentioned"} for aspect in review.not_mentioned]
    absent += [{"aspect": aspect, "status": "too_long"} for aspect in review.too_long]
    return [*map(_cells, review.mentions), *absent] or [{"status": review.status}]


def result_rows(
    review: Review, reader: ReviewReader, filed: Sequence[tuple[str, str]] | None = None
) -> list[list[Any]]:
    """`filed` has each mention's topic and issue."""
    names, records = result_columns(reader, topics=filed is not None), result_records(review)
    for record, (topic, issue) in zip(records, filed or (), strict=False):
        record |= {"topic": topic, "issue": issue or None}
    return [list(map(record.get, names)) for record in records]


def review_features(labels: Sequence[str]) -> Any:
    from datasets import Features, Value

    text, number, share, flag = map(Value, ("string", "int64", "float64", "bool"))
    mention = {"aspect": text, "mention": text, "mention_start": number, "mention_end": number, "prediction": text}
    mention |= {"confidence": share, "probabilities": dict.fromkeys(labels, share), "context": [number]}
    mention |= {"opinions": [{"text": text, "start": number, "end": number}], "implicit": flag, "request": flag}
    return Features({"status": text, "mentions": [mention]})
