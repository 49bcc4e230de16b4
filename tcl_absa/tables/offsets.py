"""A table's columns of character offsets, however they count."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from modeling_tcl.spans import CharSpan, is_same_term

from .table import SAMPLE_ROWS, Table, cell_text, is_missing, whole_number

# What is taken from the start and the end, and the note for it.
_COUNTINGS = {(0, 0): "", (1, 1): "count from 1", (1, 0): "count from 1 and include their end"}


@dataclass
class Offsets:
    table: Table
    columns: tuple[int, int]
    shift: tuple[int, int] = (0, 0)

    def of(self, number: int, cells: list[Any]) -> CharSpan | None:
        """The row's span, counted from 0 and half-open; None if it gives none."""
        typed = [cell_text(cells[at]).strip() for at in self.columns]
        if all(map(is_missing, typed)):
            return None
        values = list(map(whole_number, typed))
        for at, cell, value in zip(self.columns, typed, values, strict=True):
            if value is None:
                where = f"{self.table.name}, row {number}"
                raise ValueError(
                    f"{where}: {self.table.columns[at]} is {cell!r}; it must be a whole number, 0 or more."
                )
        start, end = (max((value or 0) - shift, 0) for value, shift in zip(values, self.shift, strict=True))
        return start, end


def find_offsets(
    table: Table, text: int, aspect: int | None, start: str | None = None, end: str | None = None
) -> Offsets | None:
    """A `from` that holds dates or addresses is no offset. Offsets count from 1 only if all of a sample do."""

    def find(role: str, chosen: str | None) -> int | None:
        index = table.find(role, chosen)
        if index is None or chosen:
            return index
        typed = (cell_text(cells[index]).strip() for _, cells in table.rows())
        values = list(islice((cell for cell in typed if not is_missing(cell)), SAMPLE_ROWS))
        if not values or any(whole_number(value.removeprefix("-")) is not None for value in values):
            return index
        table.note(f"the column {table.columns[index]!r} holds no offsets, and is not used.")
        return None

    first, last = find("start", start), find("end", end)
    if (first is None) != (last is None):
        raise ValueError(f"{table.name} has only one of the offset columns start and end. Give both or neither.")
    if first is None or last is None:
        return None
    offsets = Offsets(table, (first, last))
    if aspect is not None:
        placed = ((cell_text(cells[text]), offsets.of(n, cells), cell_text(cells[aspect])) for n, cells in table.rows())
        sample = list(islice((each for each in placed if each[1] and each[2].strip()), SAMPLE_ROWS))

        def fits(shift: tuple[int, int]) -> bool:
            cuts = ((own[span[0] - shift[0] : span[1] - shift[1]], term) for own, span, term in sample if span)
            return all(cut == cut.strip() and is_same_term(cut, term) for cut, term in cuts)

        offsets.shift = next(filter(fits, _COUNTINGS), (0, 0))
        if any(offsets.shift):
            table.note(f"the offsets {_COUNTINGS[offsets.shift]}, and were read so.")
    return offsets
