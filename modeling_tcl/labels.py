"""Label spellings and label sets."""

import re
from collections.abc import Iterable, Sequence

from .spans import DEFAULT_LABELS

CONFLICT = "conflict"
_SHORT_FORMS = {"neg": "negative", "neu": "neutral", "neut": "neutral", "pos": "positive"}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(?:[.,]0*)?")


def normalise_label(label: str) -> str:
    """One spelling for `Positive`, ` positive ` and `POS`, and for `1` and `1.0`. Numbers are never given a meaning."""
    label = " ".join(label.split()).lower().replace("\u2212", "-")
    number = _WHOLE_NUMBER.fullmatch(label)
    return str(int(number[1])) if number else _SHORT_FORMS.get(label, label)


def order_labels(labels: Iterable[str]) -> list[str]:
    """The default labels in their usual order, then numbers by value, then other names."""

    def rank(label: str) -> tuple[int, int, str]:
        if label in DEFAULT_LABELS:
            return 0, DEFAULT_LABELS.index(label), ""
        return (1, int(label), "") if _WHOLE_NUMBER.fullmatch(label) else (2, 0, label)

    return sorted(set(labels), key=rank)


def label_ids(found: Iterable[str], known: Sequence[str], *, source: str) -> dict[str, int]:
    """Match the data's labels to a model's by name."""
    ids = {normalise_label(label): index for index, label in enumerate(known)}
    found = order_labels(found)
    if unknown := [label for label in found if label not in ids]:
        raise ValueError(
            f"{source} has labels that the model lacks: {', '.join(unknown)}. "
            f"The data's labels are {', '.join(found)}; the model's are {', '.join(known)}."
        )
    return ids


def checked_number(value: object, name: str, where: str) -> int:
    number = normalise_label(str(value))
    if not number.isdecimal():
        raise ValueError(f"{where}: {name} is {value!r}; it must be a whole number, 0 or more.")
    return int(number)
