"""Training texts as careless people type them. What `Cleaned` can undo needs no teaching."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from modeling_tcl.examples import Example
from modeling_tcl.spans import Edit, Edited

_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_PUNCTUATION = re.compile(r"[.,!?;]+(?=\s|$)|(?<=\w)['\u2019](?=\w)")
_WORDS_TO_A_TYPO = 12


def _with_typos(example: Example, random: Random) -> Example:
    """Two letters swapped, or one left out, doubled or wrong; as often in a marked word as in any other."""
    words = list(_LONG_WORD.finditer(example.text))
    marked = [span for each in example.triplets for span in (each.aspect, each.opinion) if span]
    inside = [word for word in words if any(start <= word.start() < end for start, end in marked)]
    edits: list[Edit] = []
    for _ in range(1 + len(words) // _WORDS_TO_A_TYPO if words else 0):
        word = random.choice(random.choice([inside or words, words]))
        at = random.randrange(word.start() + 1, word.end() - 1)
        one, other = example.text[at], example.text[at + 1]
        wrong = random.choice(random.choice(words)[0]).lower()
        edits.append((at, at + 2, random.choice([other + one, other, one + one + other, wrong + other])))
    return example.edited(Edited(example.text, edits))


def _in_lower_case(example: Example, _: Random) -> Example:
    return replace(example, text="".join(char.lower()[0] for char in example.text))


def _run_on(example: Example, random: Random) -> Example:
    edits = [(*mark.span(), "") for mark in _PUNCTUATION.finditer(example.text)]
    return _in_lower_case(example.edited(Edited(example.text, edits)), random)


_NOISES: dict[Callable[[Example, Random], Example], int] = {_with_typos: 4, _run_on: 5, _in_lower_case: 1}


def noisy_copies(examples: Sequence[Example], share: float) -> list[Example]:
    """Of `share` of the examples. A text gets the same noise in every run."""
    copies = []
    for example in examples:
        random = Random(example.text)
        if random.random() < share and example.parse is None:
            (noise,) = random.choices(list(_NOISES), list(_NOISES.values()))
            copies.append(noise(example, random))
    return copies
