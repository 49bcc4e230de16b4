"""Settling the corpora's conventions, so that they don't teach a model that finds opinions opposite things."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from modeling_tcl.examples import Example
from modeling_tcl.spans import CharSpan

from .sources.corpora import BENCHMARKS

_PRONOUNS = frozenset({
    "it", "its", "they", "them", "their", "this", "that", "these", "those", "he", "him", "his", "she", "her",
    "one", "the",
})  # fmt: skip


def for_opinions(parts: Mapping[str, Sequence[Example]]) -> dict[str, list[Example]]:
    """The examples by source, as such a model is to learn them.

    The opinion corpora mark only aspects that carry an opinion, and the other benchmarks mark every aspect, or one.
    Beside an opinion corpus, those therefore teach sentiment alone.
    """
    marking = {name for name, examples in parts.items() if any(example.triplets for example in examples)}
    settled = {}
    for name, examples in parts.items():
        if name in BENCHMARKS and name in marking:
            examples = list(map(_without_pronouns, examples))
        elif name in BENCHMARKS and marking and not BENCHMARKS[name].get("only_with_opinions"):
            examples = [replace(example, complete=False, teaches_spans=False) for example in examples]
        settled[name] = list(examples)
    return settled


def _without_pronouns(example: Example) -> Example:
    """MEMD takes the "they" of "They run small" for an aspect. It names nothing, so the opinion stands alone."""

    def named(span: CharSpan | None) -> CharSpan | None:
        return None if span is None or example.text[slice(*span)].lower() in _PRONOUNS else span

    return replace(
        example,
        spans=tuple(span for span in example.spans if named((span.start, span.end))),
        triplets=tuple(dict.fromkeys(replace(each, aspect=named(each.aspect)) for each in example.triplets)),
    )
