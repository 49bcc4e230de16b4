"""Scoring what a model says of feature rows, whose aspects are given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from modeling_tcl.batching import Row
from modeling_tcl.inference import RowResult
from modeling_tcl.spans import CharSpan

from ..checkpoints.score_titles import SCORE_TITLES, format_score
from . import metrics


def logits_and_references(rows: Sequence[Row], results: Sequence[RowResult]) -> tuple[np.ndarray, np.ndarray]:
    references = np.array([label for row in rows for label in row["labels"]])
    return np.concatenate([result.logits for result in results]), references


def aspect_counts(rows: Sequence[Row]) -> list[int]:
    """For each aspect, the number of labelled aspects in its sentence."""
    spans: dict[str, set[CharSpan]] = {}
    for row in rows:
        spans.setdefault(row["text"], set()).update(map(tuple, row["spans"]))
    return [len(spans[row["text"]]) for row in rows for _ in row["labels"]]


def _classification_scores(predictions: np.ndarray, references: np.ndarray) -> dict[str, float]:
    try:
        from .trainer_metrics import evaluated_scores
    except ImportError:  # a host without `evaluate` or `datasets` calls the same function directly
        return metrics.classification_scores(predictions, references)
    return evaluated_scores(predictions, references)


def brief_scores(rows: Sequence[Row], results: Sequence[RowResult]) -> dict[str, Any]:
    """Accuracy, macro-F1 and, where it applies, extraction F1: what an epoch is chosen by."""
    logits, references = logits_and_references(rows, results)
    scores = _classification_scores(logits.argmax(axis=1), references)
    pairs = zip(rows, results, strict=True)
    tagged = [
        (row, result.found.aspects) for row, result in pairs if row["complete"] and result.found.aspects is not None
    ]
    if tagged:
        gold = [[tuple(span) for span in row["all_spans"]] for row, _ in tagged]
        scores["extraction_f1"] = metrics.span_f1([found for _, found in tagged], gold)
    pairs = zip(rows, results, strict=True)
    # Only whole phrases are predicted, so a corpus that marks head words would measure the difference of convention.
    if phrases := [
        (r, result.found.opinions) for r, result in pairs if r.get("complete_opinions") and not r["terse_opinions"]
    ]:
        gold = [[tuple(span) for span in row["opinions"]] for row, _ in phrases]
        scores["opinion_f1"] = metrics.span_f1([found or () for _, found in phrases], gold)
    return scores


def score(rows: Sequence[Row], results: Sequence[RowResult], labels: Sequence[str]) -> dict[str, Any]:
    """All scores that apply to these rows, as `evaluate --json` prints them."""
    logits, references = logits_and_references(rows, results)
    predictions = logits.argmax(axis=1)
    scores: dict[str, Any] = {"n": len(references), **brief_scores(rows, results)}
    groups = [group for row in rows for group in row["groups"]]
    if all(groups):
        scores["ars"] = metrics.aspect_robustness(predictions == references, groups)
    scores["ece"] = metrics.calibration_error(softmax(logits, axis=1), references)
    if "extraction_f1" in scores:
        gold = [row["all_spans"] for row in rows if row["complete"]]
        scores["extraction_n"] = {"sentences": len(gold), "spans": sum(map(len, gold))}
    sentences = [row["text"] for row in rows for _ in row["labels"]]
    scores["by_aspects_per_sentence"] = metrics.accuracy_by_count(predictions == references, aspect_counts(rows))
    scores["intervals"] = metrics.bootstrap_intervals(predictions, references, sentences)
    return scores | metrics.class_breakdown(predictions, references, labels)


def describe(scores: dict[str, Any], *, intervals: bool = False) -> str:
    """The scores on one line."""
    parts = []
    for name, title in SCORE_TITLES.items():
        if name in scores:
            parts.append(f"{title} {format_score(name, scores[name])}")
            if intervals and name in scores["intervals"]:
                parts[-1] += " (95%: {} to {})".format(*(format_score(name, end) for end in scores["intervals"][name]))
    return ", ".join(parts)
