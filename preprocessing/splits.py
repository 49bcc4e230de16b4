"""The dev split: by sentence, and the same for every seed and every order of the rows."""

import hashlib
from collections.abc import Iterable, Sequence

from .examples import Example


def sentence_key(text: str) -> str:
    """Two texts are one sentence if only their letter case, punctuation and spacing differ."""
    return "".join(filter(str.isalnum, text.casefold()))


def split_off(examples: Sequence[Example], fraction: float) -> tuple[list[Example], list[Example]]:
    """The rest, and `fraction` of the sentences, taken alike from those with and without labelled aspects."""
    labelled = {sentence_key(example.text) for example in examples if example.labelled}
    others = {sentence_key(example.text) for example in examples} - labelled
    held_out = set()
    for keys in (labelled, others):
        shuffled = sorted(keys, key=lambda key: hashlib.sha256(key.encode()).digest())
        held_out.update(shuffled[: round(fraction * len(keys))])
    kept = [example for example in examples if sentence_key(example.text) not in held_out]
    return kept, [example for example in examples if sentence_key(example.text) in held_out]


def without_overlap(train: Iterable[Example], held_out: Iterable[Example]) -> list[Example]:
    keys = {sentence_key(example.text) for example in held_out}
    return [example for example in train if sentence_key(example.text) not in keys]
