"""The classification scores as an `evaluate.Metric`. It is a class of ours because `evaluate.load` needs a network."""

import uuid
from typing import Any

import datasets
import evaluate

from .metrics import classification_scores


class AspectSentiment(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy and macro-F1 of aspect-level sentiment.",
            citation="",
            features=datasets.Features({name: datasets.Value("int64") for name in ("predictions", "references")}),
        )

    def _compute(self, predictions: list[int], references: list[int]) -> dict[str, float]:
        return classification_scores(predictions, references)


def evaluated_scores(predictions: Any, references: Any) -> dict[str, float]:
    metric = AspectSentiment(keep_in_memory=True, experiment_id=uuid.uuid4().hex, seed=0)
    return dict(metric.compute(predictions=predictions, references=references))


def compute_metrics(prediction: Any) -> dict[str, float]:
    """Accuracy and macro-F1, for `Trainer(compute_metrics=...)`."""
    return evaluated_scores(prediction.predictions.argmax(axis=-1), prediction.label_ids)
