"""The columns and cells of an output of `predict`, as it comes back with corrections."""

from dataclasses import replace
from typing import Any, NamedTuple

from modeling_tcl.spans import CharSpan, find_mentions

from . import DELIMITED_SUFFIXES
from .offsets import Offsets
from .table import Table, unguard_formula

_SUFFIX = "_tcl"
# A spreadsheet saves them in its own language.
_TRUTH = dict.fromkeys(("true", "yes", "1", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("", "false", "no", "0", "falsch", "faux", "falso"), False)


def _predicted_column(table: Table, name: str) -> int | None:
    """`predict` adds a suffix to a name that its input already had, so the longest form is its own."""
    found = None
    while (index := table.named(name)) is not None:
        found, name = index, name + _SUFFIX
    return found


class PredictedColumns(NamedTuple):
    text: int
    own: dict[str, int]  # those that `predict` added, by their plain names
    offsets: Offsets | None


def predicted_columns(table: Table, text_column: str | None) -> PredictedColumns | None:
    """None unless the table is an output of `predict`."""
    names = (
        "aspect",
        "mention",
        "mention_start",
        "mention_end",
        "prediction",
        "status",
        "opinions",
        "implicit",
        "topic",
        "request",
        "issue",
    )
    own = {name: at for name in names if (at := _predicted_column(table, name)) is not None}
    if not {"mention", "prediction"} <= own.keys():
        return None
    hidden = {own.get(name) for name in ("aspect", "mention", "opinions")}
    given = replace(table, columns=["" if at in hidden else name for at, name in enumerate(table.columns)])
    text = table.require("text", text_column) if text_column else given.require("text")
    # These may be columns of the user's own.
    foreign = set() if {"opinions", "implicit"} <= own.keys() else {"opinions", "implicit"}
    foreign |= {name for name in ("status", "topic", "request", "issue") if own.get(name, 0) < own["mention"]}
    has_offsets = {"mention_start", "mention_end"} <= own.keys()
    offsets = Offsets(table, (own["mention_start"], own["mention_end"])) if has_offsets else None
    return PredictedColumns(text, {name: at for name, at in own.items() if name not in foreign}, offsets)


def plain_cells(table: Table, cells: list[Any]) -> list[Any]:
    """A row of an output, without the apostrophes that keep a text file's cells from running as formulas."""
    if not table.name.lower().endswith((*DELIMITED_SUFFIXES, ".txt")):
        return cells
    return [unguard_formula(cell) if isinstance(cell, str) else cell for cell in cells]


def nearest(text: str, words: str, span: CharSpan) -> CharSpan | None:
    """The occurrence of `words` with the fewest sentence ends, and then characters, between it and `span`."""

    def distance(place: CharSpan) -> tuple[int, int]:
        between = text[min(place[1], span[1]) : max(place[0], span[0])]
        return sum(map(between.count, ".!?\n")), len(between)

    return min(find_mentions(text, words), key=distance, default=None)


def is_true(cell: str, where: str, column: str) -> bool:
    if cell.lower() not in _TRUTH:
        raise ValueError(f"{where}: {column} is {cell!r}; it must be true, false or empty.")
    return _TRUTH[cell.lower()]
