"""Teaching a model to read a text in the light of its heading, however that is worded."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from modeling_tcl.examples import Example
from modeling_tcl.points import REQUEST, Point, points_example

_WORDINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PLAIN = "plain"  # the headings that say nothing, such as "Review"
_LEFT_OUT, _GIVEN_A_PLAIN_ONE, _IN_THE_TEXT = 0.3, 0.1, 0.45
_EXAMPLES_TO_A_LIST = 20
_LISTS = (("", ", "), ("", "\n"), ("- ", "\n"), ("- ", "\n"), ("* ", "\n"), ("\u2022 ", "\n"), ("", ". "), ("", "; "))


def with_headings(examples: Sequence[Example], language: str) -> list[Example]:
    """The examples under reworded headings, and lists of their aspects whose kind only a heading gives.

    Only data that marks requests gets such lists.

    Args:
        language: The model's. One that isn't English also learns the headings of other languages.
    """
    wordings = {kind: own["en"] + ([] if language == "en" else own["other"]) for kind, own in _WORDINGS.items()}
    marked = [example for example in examples if example.requests is not None]
    things = [each.text[span.start : span.end] for each in marked for span in each.spans]
    random = Random(0)
    lists = [_bare_list(things, wordings, random) for _ in range(len(marked) // _EXAMPLES_TO_A_LIST if things else 0)]
    return [*(_reworded(example, wordings, random) for example in examples), *lists]


def _reworded(example: Example, wordings: dict[str, list[str]], random: Random) -> Example:
    if not example.heading:
        is_given = random.random() < _GIVEN_A_PLAIN_ONE
        return replace(example, heading=_typed(wordings[_PLAIN], random)) if is_given else example
    kin = next((own for own in wordings.values() if example.heading in own), [example.heading])
    is_clear_alone = len(example.text.split()) > 6
    is_left_out = is_clear_alone and random.random() < _LEFT_OUT
    return replace(example, heading="" if is_left_out else _typed(kin, random))


_CASES: list[Callable[[str], str]] = [str, str.lower, str.capitalize]


def _typed(wordings: Sequence[str], random: Random) -> str:
    heading = random.choice(wordings)
    return random.choice([heading, heading, heading.lower().rstrip("?")])


def _bare_list(things: Sequence[str], wordings: dict[str, list[str]], random: Random) -> Example:
    kind = random.choice(["negative", "negative", "positive", "positive", REQUEST])
    heading, (bullet, separator) = _typed(wordings[kind][: random.choice([2, None])], random), random.choice(_LISTS)
    text, points = "", []
    if random.random() < _IN_THE_TEXT:
        text, heading = heading + ("" if heading.endswith("?") else ":") + ("\n" if separator == "\n" else " "), ""
    case = random.choice(_CASES)
    for thing in map(case, random.choices(things, k=random.choice([1, 1, 2, 3, 3, 4]))):
        text += bullet
        points.append(Point(None, (len(text), len(text) + len(thing)), kind))
        text += thing + separator
    return points_example(text.removesuffix(separator), points, heading)
