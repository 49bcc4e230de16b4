"""Scores as plain functions, all fractions. They need no `evaluate`, which a GPU host may lack."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

CALIBRATION_BINS = 15


def classification_scores(predictions: Any, references: Any) -> dict[str, float]:
    """Accuracy, and the mean F1 of the classes that occur in the references."""
    return {
        "accuracy": float(np.mean(np.equal(predictions, references))),
        "macro_f1": float(
            f1_score(references, predictions, labels=np.unique(references), average="macro", zero_division=0)
        ),
    }


def class_breakdown(predictions: Any, references: Any, labels: Sequence[str]) -> dict[str, Any]:
    """Scores per class, and the confusion matrix with true labels in rows."""
    ids = list(range(len(labels)))
    scores = precision_recall_fscore_support(references, predictions, labels=ids, zero_division=0)
    per_class = {
        label: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "n": int(count)}
        for label, precision, recall, f1, count in zip(labels, *scores, strict=True)
    }
    return {"per_class": per_class, "confusion": confusion_matrix(references, predictions, labels=ids).tolist()}


def accuracy_by_count(is_right: np.ndarray, counts: Sequence[int], most: int = 4) -> dict[str, dict[str, float]]:
    """Accuracy for each count that occurs, under the keys "1" to "4+"."""
    capped = np.minimum(counts, most)
    return {
        f"{count}{'+' * (count == most)}": {
            "accuracy": float(is_right[capped == count].mean()),
            "n": int((capped == count).sum()),
        }
        for count in np.unique(capped).tolist()
    }


def aspect_robustness(is_right: Iterable[bool], groups: Iterable[str]) -> float:
    """ARS: the share of source aspects that are judged rightly together with all of their variants."""
    all_right: dict[str, bool] = {}
    for right, group in zip(is_right, groups, strict=True):
        all_right[group] = all_right.get(group, True) and bool(right)
    return sum(all_right.values()) / len(all_right)


def calibration_error(probabilities: np.ndarray, references: np.ndarray) -> float:
    """ECE: the mean gap between confidence and accuracy, over equally wide bins of confidence."""
    confidence = probabilities.max(axis=1)
    bins = np.clip(np.ceil(confidence * CALIBRATION_BINS).astype(int) - 1, 0, CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=(probabilities.argmax(axis=1) == references) - confidence)
    return float(np.abs(gaps).sum() / len(references))


def fit_temperature(logits: np.ndarray, references: np.ndarray) -> float:
    """The divisor of the logits that makes the references most likely.

    A handful of mistakes is too little evidence for sharpening: with none, the best divisor would be 0.
    """
    mistakes = int((logits.argmax(axis=1) != references).sum())

    def surprise(temperature: float) -> float:
        return float(-log_softmax(logits / temperature, axis=1)[np.arange(len(references)), references].mean())

    return float(minimize_scalar(surprise, bounds=(0.25 if mistakes >= 10 else 1.0, 20.0), method="bounded").x)


def span_f1(found: Sequence[Collection[Any]], gold: Sequence[Collection[Any]]) -> float:
    """Exact-span F1 over sentences."""
    right = sum(len(set(some) & set(true)) for some, true in zip(found, gold, strict=True))
    return 2 * right / max(sum(map(len, found)) + sum(map(len, gold)), 1)


def bootstrap_intervals(
    predictions: np.ndarray, references: np.ndarray, sentences: Sequence[str], rounds: int = 1000
) -> dict[str, list[float]]:
    """95% intervals of `classification_scores`. Whole sentences are drawn, since their aspects tend to err together."""
    _, sentence_ids = np.unique(sentences, return_inverse=True)
    count, classes = sentence_ids.max() + 1, max(predictions.max(), references.max()) + 1
    tables = np.zeros((count, classes, classes))
    np.add.at(tables, (sentence_ids, references, predictions), 1)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size=rounds)
    confusions = np.tensordot(draws, tables, axes=1)  # [rounds, true, predicted]
    right, seen = confusions.diagonal(axis1=1, axis2=2), confusions.sum(axis=1) + confusions.sum(axis=2)
    samples = {
        "accuracy": right.sum(axis=1) / confusions.sum(axis=(1, 2)),
        "macro_f1": (2 * right / seen.clip(min=1)).sum(axis=1) / (confusions.sum(axis=2) > 0).sum(axis=1),
    }
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in samples.items()}
