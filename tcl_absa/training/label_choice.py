"""Which labels a run learns."""

from collections import Counter
from collections.abc import Sequence

from modeling_tcl.examples import Example
from modeling_tcl.labels import normalise_label, order_labels

from ..checkpoints.loading import Checkpoint
from ..console import say

_MAX_LABELS = 50


def label_counts(examples: Sequence[Example]) -> Counter[str]:
    counts = Counter(span.label for example in examples for span in example.spans if span.label is not None)
    return counts + Counter(each.label for example in examples for each in example.triplets if each.aspect is None)


def choose_labels(
    train: Sequence[Example], dev: Sequence[Example], start: Checkpoint | None, taught: Sequence[str]
) -> list[str]:
    counts = label_counts(train)
    labels = order_labels([*counts, *label_counts(dev), *taught])
    own = start.model.config.label_names if start else []
    if start and start.model.config.finds_opinions and set(labels) <= set(map(normalise_label, own)):
        return own  # a file of corrections need not show every label
    if len(counts) < 2:
        raise ValueError(f"Every training aspect is labelled {next(iter(counts))!r}. Add rows of another class.")
    if len(labels) > _MAX_LABELS:
        raise ValueError(f"There are {len(labels)} labels, such as {labels[0]!r}. Is --label-column the right one?")
    say("Training labels: " + ", ".join(f"{label} {counts[label]:,}" for label in labels) + ".")
    if rare := [label for label in labels if counts[label] < 3 and label not in taught]:
        say(f"Warning: under 3 training rows have the label {', '.join(rare)}. Correct it if it is a typing slip.")
    return own if set(map(normalise_label, own)) == set(labels) else labels
