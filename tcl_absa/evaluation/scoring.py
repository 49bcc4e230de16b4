"""Running a model over feature rows, and scoring what it says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from modeling_tcl import TCLModel
from modeling_tcl.batching import Row, Shape, collate, run_in_batches, shape_of, to_device
from modeling_tcl.spans import CharSpan
from modeling_tcl.tagging import find_aspects, find_opinions

from ..checkpoints.score_titles import SCORE_TITLES, format_score
from . import metrics


@dataclass
class RowResult:
    logits: np.ndarray  # [aspects, labels]
    found: list[CharSpan] | None  # by the span head, if there is one
    opinions: list[CharSpan] | None = None


def run_rows(
    model: TCLModel, rows: Sequence[Row], *, pad_token_id: int, fixed_shape: Callable[[Shape], Shape] | None = None
) -> list[RowResult]:
    """One result for each row, in order."""
    model.eval()
    results: dict[int, RowResult] = {}

    def run(indices: list[int]) -> None:
        chosen = [rows[index] for index in indices]
        shape = fixed_shape(shape_of(chosen)) if fixed_shape else None
        batch = collate(chosen, pad_token_id=pad_token_id, shape=shape)
        del batch["labels"]
        output = model(**to_device(batch, model.device))
        logits = np.split(output.logits.float().cpu().numpy(), np.cumsum([len(row["labels"]) for row in chosen]))
        tags, opinion_tags = (
            None if each is None else each.float().softmax(dim=-1).cpu().tolist()
            for each in (output.span_logits, output.opinion_logits)
        )
        for position, (index, row) in enumerate(zip(indices, chosen, strict=True)):
            results[index] = result = RowResult(logits[position], None)
            if tags is not None:
                result.found = find_aspects(row["text"], row["offsets"], tags[position], model.config)
            if opinion_tags is not None:
                result.opinions = find_opinions(row["text"], row["offsets"], opinion_tags[position], model.config)

    run_in_batches(rows, model.device, run)
    return [results[index] for index in range(len(rows))]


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
    tagged = [(row, result.found) for row, result in pairs if row["complete"] and result.found is not None]
    if tagged:
        gold = [[tuple(span) for span in row["all_spans"]] for row, _ in tagged]
        scores["extraction_f1"] = metrics.span_f1([found for _, found in tagged], gold)
    pairs = zip(rows, results, strict=True)
    # Only whole phrases are predicted, so a corpus that marks head words would measure the difference of convention.
    if phrases := [
        (r, result.opinions) for r, result in pairs if r.get("complete_opinions") and not r["terse_opinions"]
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
