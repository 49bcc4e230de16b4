"""Figure 2: a sentence's dependency tree, and the aspect tree that Algorithm 1 makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from modeling_tcl import TCLTokenizer
from modeling_tcl.aspect_tree import ASPECT, aspect_relations
from modeling_tcl.key_phrases import key_phrase_mask
from modeling_tcl.spans import Markers, check_length, encodable, touched
from modeling_tcl.tokenizer import locate_aspect

from . import COLOURS, new_figure

_MAX_WORDS = 60
_ASPECT_COLOUR, _KEY_COLOUR, _NEAR, _FAR = "#9fd3f2", "#fde3a7", COLOURS[0], "#888888"
_INCHES_A_LETTER = 0.095


@dataclass(frozen=True)
class Trees:
    words: list[str]
    heads: list[int]
    labels: list[str]
    relations: list[str]
    is_key: list[bool]


def trees_of(tokenizer: TCLTokenizer, text: str, aspect: str | None) -> Trees:
    """Of the passage that `predict` would judge the aspect in."""
    check_length(text)
    if aspect is None and len(Markers(text).spans) != 1:
        raise ValueError("Name the aspect with --aspect, or mark one in the text as [[aspect]].")
    plain, span = locate_aspect(encodable(text), aspect, None)
    (passage,) = tokenizer.featurizer().passages(plain, [span], split=True)
    (parse,) = tokenizer.parser.parse([passage.text])
    words = [passage.text[start:end] for start, end in parse["offsets"]]
    if len(words) > _MAX_WORDS:
        raise ValueError(f"The aspect's sentence has {len(words)} words, and a figure has room for {_MAX_WORDS}.")
    relations = aspect_relations(parse["heads"], parse["labels"], touched(parse["offsets"], passage.local(span)))
    return Trees(
        words, parse["heads"], parse["labels"], relations, key_phrase_mask(words, parse["tags"], parse["heads"])
    )


def _levels(arcs: Sequence[tuple[int, int, str]]) -> list[int]:
    """Each arc is drawn one level above the highest that it spans or crosses."""
    ends = [sorted(arc[:2]) for arc in arcs]
    levels = [0] * len(arcs)
    for at in sorted(range(len(arcs)), key=lambda at: ends[at][1] - ends[at][0]):
        below = (
            levels[other] for other, (left, right) in enumerate(ends) if left < ends[at][1] and ends[at][0] < right
        )
        levels[at] = max(below) + 1
    return levels


def _draw(axes: Any, trees: Trees, arcs: Sequence[tuple[int, int, str]], places: Sequence[float], title: str) -> None:
    for place, word, relation, is_key in zip(places, trees.words, trees.relations, trees.is_key, strict=True):
        colour = _ASPECT_COLOUR if relation == ASPECT else _KEY_COLOUR if is_key else "white"
        axes.text(place, -0.15, word, ha="center", va="top", size=11, bbox={"fc": colour, "ec": "none", "pad": 3})
    for (head, child, label), level in zip(arcs, _levels(arcs), strict=True):
        colour = _FAR if label.endswith((":con", ">")) else _NEAR
        start, end = places[head] + (0.06 if child > head else -0.06), places[child]
        axes.plot([start, start, end, end], [0, level, level, 0.15], color=colour, linewidth=1)
        axes.plot(end, 0.15, marker="v", markersize=4, color=colour)
        side, shift = ("right", -0.03) if child > head else ("left", 0.03)
        axes.text(end + shift, level + 0.05, label, ha=side, va="bottom", size=8, color=colour)
    axes.set_title(title, loc="left")
    axes.set_axis_off()


def draw_trees(trees: Trees) -> Any:
    from matplotlib.patches import Patch

    aspect = [word for word, relation in enumerate(trees.relations) if relation == ASPECT]
    parse = [(head, child, trees.labels[child]) for child, head in enumerate(trees.heads) if head != child]
    reshaped = [
        (min(aspect, key=lambda own: abs(own - word)), word, relation)
        for word, relation in enumerate(trees.relations)
        if relation != ASPECT
    ]
    widths = [max(len(word) + 2, 9) * _INCHES_A_LETTER for word in trees.words]
    places = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    heights = [max(_levels(arcs), default=0) + 2 for arcs in (parse, reshaped)]
    figure = new_figure(max(sum(widths), 4) + 0.4, 0.25 * sum(heights) + 1.2)
    panels = zip(figure.subplots(2, height_ratios=heights), (parse, reshaped), heights, strict=True)
    for (axes, arcs, height), title in zip(panels, ("Dependency tree", "Aspect tree"), strict=True):
        _draw(axes, trees, arcs, places, title)
        axes.set(xlim=(0, max(sum(widths), 4)), ylim=(-1.2, height - 1.2))
    keys = [Patch(color=_ASPECT_COLOUR, label="aspect"), Patch(color=_KEY_COLOUR, label="key phrase")]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure
