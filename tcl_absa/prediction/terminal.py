"""One text's results in the terminal."""

from collections.abc import Sequence

from rich.columns import Columns
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from modeling_tcl.reviews import Mention, Review

from .explanation import WordEffect, strongest, tree_branches


def _printable(text: str) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)


def print_mention(review: Review, mention: Mention) -> None:
    verdict = f"{'request' if mention.request else mention.prediction} ({mention.confidence:.2f})"
    if mention.implicit:
        print(_printable(f'"{mention.mention}" (no aspect named): {verdict}'))
        return
    because = "".join(f', "{opinion.text}"' for opinion in mention.opinions)
    needs_place = mention.aspect != mention.mention or sum(m.aspect == mention.aspect for m in review.mentions) > 1
    place = f' ["{mention.mention}" at {mention.mention_start}-{mention.mention_end}]' if needs_place else ""
    print(_printable(f"{mention.aspect}: {verdict}{place}{because}"))


def print_explanation(mention: Mention, words: Sequence[WordEffect]) -> None:
    effects = Table("word", box=None)
    effects.add_column(Text(_printable(f"effect on p({mention.prediction})")))
    for word in strongest(words):
        effects.add_row(Text(_printable(word.word)), f"{word.effect:+.3f}")
    tree = Tree(Text(f"{_printable(mention.mention)}  (aspect tree; * marks key phrases)"))
    for relation, branch in tree_branches(words).items():
        tree.add(Text(_printable(f"{relation}  " + " ".join(word.word + "*" * word.is_key_phrase for word in branch))))
    Console().print(Columns([effects, tree], padding=(0, 4)), "")
