"""The columns that `predict` adds to its input."""

from collections.abc import Sequence
from typing import Any, Protocol

from modeling_tcl.reviews import Mention, Review, ReviewReader
from modeling_tcl.spans import OPINION_SEPARATOR


class Judge(Protocol):
    """A model, or what a project remembers of one."""

    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def finds_opinions(self) -> bool: ...
    @property
    def finds_requests(self) -> bool: ...


def result_columns(reader: Judge, *, topics: bool = False) -> dict[str, type]:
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


def result_rows(review: Review, reader: ReviewReader) -> list[list[Any]]:
    names = result_columns(reader)
    return [list(map(record.get, names)) for record in result_records(review)]


def review_features(labels: Sequence[str]) -> Any:
    from datasets import Features, Value

    text, number, share, flag = map(Value, ("string", "int64", "float64", "bool"))
    mention = {"aspect": text, "mention": text, "mention_start": number, "mention_end": number, "prediction": text}
    mention |= {"confidence": share, "probabilities": dict.fromkeys(labels, share), "context": [number]}
    mention |= {"opinions": [{"text": text, "start": number, "end": number}], "implicit": flag, "request": flag}
    return Features({"status": text, "mentions": [mention]})
