"""The dev split: by sentence, and the same for every seed and every order of the rows."""

import hashlib
from collections.abc import Iterable, Sequence

from modeling_tcl.examples import Example


def sentence_key(text: str) -> str:
    """Two texts are one sentence if only their letter case, punctuation and spacing differ."""
    return "".join(filter(str.isalnum, text.casefold()))


def _shuffled_place(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def at_most(examples: Sequence[Example], count: int) -> list[Example]:
    """A fixed sample of `count` examples; all of them, if `count` is 0."""
    if not 0 < count < len(examples):
        return list(examples)
    return sorted(examples, key=lambda example: _shuffled_place(example.text))[:count]


def split_off(examples: Sequence[Example], fraction: float) -> tuple[list[Example], list[Example]]:
    """The rest, and `fraction` of the sentences, taken alike from those with and without labelled aspects."""
    labelled = {sentence_key(example.text) for example in examples if example.labelled}
    others = {sentence_key(example.text) for example in examples} - labelled
    held_out = set()
    for keys in (labelled, others):
        shuffled = sorted(keys, key=_shuffled_place)
        held_out.update(shuffled[: round(fraction * len(keys))])
    kept = [example for example in examples if sentence_key(example.text) not in held_out]
    return kept, [example for example in examples if sentence_key(example.text) in held_out]


def without_overlap(train: Iterable[Example], held_out: Iterable[Example]) -> list[Example]:
    """A translation counts as its original too."""

    def keys(example: Example) -> set[str]:
        return {sentence_key(example.text), sentence_key(example.original or example.text)}

    taken = {key for example in held_out for key in keys(example)}
    return [example for example in train if taken.isdisjoint(keys(example))]
