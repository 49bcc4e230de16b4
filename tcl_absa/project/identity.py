"""Which rows are one review: those with one id, or else with the same cells and as many like them above."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple
from unicodedata import normalize

from ..console import say
from ..notices import Notice, listing
from ..tables.dates import read_dates, without_time
from ..tables.roles import usual_column
from ..tables.table import cell_text, column_key
from .cells import load, stored_files
from .store import Project

LONG_TEXT = 60  # characters. Two people hardly ever write the same one
_LEAST_PAIRS, _CHANGING = 3, 0.1
_INDEX = re.compile(r"|unnamed:\d+|index|row|no\.?|#")  # a column that only numbers the rows
_ZEROS = re.compile(r"(-?\d+)[.,]0*")


class Incoming(NamedTuple):
    """A row on its way in. Each of its texts is a column's name, the words, and any aspect that is asked about."""

    number: int
    cells: list[Any]
    texts: list[tuple[str, str, str | None]]


Rows = Callable[[], Iterable[Incoming]]  # starts a pass


def digest(*parts: object, size: int = 8) -> int:
    text = "\x1f".join(map(str, parts))
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=size).digest(), signed=True)


def plain(cell: Any) -> str:
    """The same for a cell however a spreadsheet has saved it."""
    text = " ".join(cell_text(cell).split())
    if not text.isascii():
        return normalize("NFC", text)
    return number[1] if text.endswith("0") and (number := _ZEROS.fullmatch(text)) else text


def identifying(names: Sequence[str], left_out: Iterable[int | None]) -> list[str]:
    keys = (column_key(name) for at, name in enumerate(names) if at not in set(left_out))
    return [key for key in dict.fromkeys(keys) if not _INDEX.fullmatch(key)]


class CellsKeys:
    """The plain cells of a file's rows, in the columns that tell reviews apart.

    Args:
        rows: With these, dates count as the days that they mean, however they are spelt.
    """

    def __init__(self, names: Sequence[str], identity: Sequence[str], rows: Iterable[list[Any]] = ()) -> None:
        keys = list(map(column_key, names))
        self.places = {key: keys.index(key) for key in sorted(identity) if key in keys}
        self._dated, self._days = usual_column(names, "date"), {}
        typed = set() if self._dated is None else {plain(cells[self._dated]) for cells in rows}
        for order in (None, "day-first") if typed else ():
            with suppress(ValueError):  # day and month go by size, so it doesn't matter which is which
                days = read_dates("", typed, order, expected=True)
                self._days = {text: (day.year, *sorted([day.month, day.day])) for text, day in days.items()}
                break

    def cells(self, cells: list[Any]) -> dict[str, str]:
        own = {key: text for key, at in self.places.items() if (text := plain(cells[at]))}
        for key in (key for key in own if self._days and self.places[key] == self._dated):
            own[key] = str(self._days.get(without_time(own[key]), own[key]))
        return own

    def __call__(self, cells: list[Any]) -> int:
        return digest(self.cells(cells))


def _stored_rows(project: Project, file_id: int) -> list[tuple[int, list[Any]]]:
    query = """SELECT review_id, cells, min(rows.id) FROM rows JOIN reviews ON reviews.id = review_id
        WHERE rows.file_id = ?1 AND reviews.file_id = ?1 GROUP BY review_id ORDER BY 3"""
    return [(review, load(cells)) for review, cells, _ in project.run(query, [file_id])]


def are_ids_reused(project: Project, rows: Rows, at: int) -> bool:
    """Whether these ids only count this file's rows, and earlier files have them for other reviews."""
    known, same, are_numbers = 0, 0, True
    for row in rows():
        are_numbers &= (typed := plain(row.cells[at])).isdecimal() or not typed
        query = "SELECT text FROM reviews JOIN texts ON review_id = reviews.id WHERE id_key = ?"
        if earlier := project.column(query, digest(typed)):
            known += 1
            same += bool({plain(text) for text in earlier} & {plain(text) for _, text, _ in row.texts if text.strip()})
            same += not any(text.strip() for text in (*earlier, *(text for _, text, _ in row.texts)))
    return 2 * same < known and (are_numbers or known >= _LEAST_PAIRS)


def drop_changing_columns(project: Project, names: Sequence[str], rows: Rows) -> None:
    """A count of likes differs from one export to the next. Reviews that are surely the same show such columns."""
    long = Counter(text for row in rows() for text in {text for _, text, _ in row.texts if len(text) >= LONG_TEXT})
    earlier: dict[str, list[int]] = {}
    for text, review in project.run("SELECT text, review_id FROM texts WHERE length(text) >= ?", [LONG_TEXT]):
        if long[text] == 1:
            earlier.setdefault(text, []).append(review)
    if len(earlier) < _LEAST_PAIRS:
        return
    identity, files = project.settings.identity, {file.id: file for file in stored_files(project)}
    query = "SELECT file_id, cells FROM rows WHERE review_id = ? ORDER BY id DESC"
    pairs: list[Any] = [
        (row.cells, *project.run(query, own).fetchone())
        for row in rows()
        for own in [next((earlier[text] for _, text, _ in row.texts if text in earlier), [])]
        if len(own) == 1
    ]
    new = CellsKeys(names, identity, (row.cells for row in rows()))
    old = {
        at: CellsKeys(files[at].names, identity, (load(cells) for _, own, cells in pairs if own == at))
        for at in {own for _, own, _ in pairs}
    }
    differing = Counter[str]()
    for cells, at, stored in pairs:
        differing.update({key for key, _ in new.cells(cells).items() ^ old[at].cells(load(stored)).items()})
    changing = {key for key, count in differing.items() if count > _CHANGING * len(pairs)}
    texts = {column_key(name) for file in files.values() for name in file.texts}
    is_dated = usual_column(sorted(changing), "date") is not None
    if (
        len(pairs) < _LEAST_PAIRS
        or is_dated
        or changing & texts
        or not 0 < 2 * len(changing) <= len({*identity} - texts)
    ):
        return
    say(Notice("changing_columns", columns=listing(sorted(changing))))
    project.remember(identity=[key for key in identity if key not in changing])
    for file in files.values():
        own_rows, seen = _stored_rows(project, file.id), Counter[int]()
        keys = CellsKeys(file.names, project.settings.identity, (cells for _, cells in own_rows))
        for review, cells in own_rows:
            seen[key := keys(cells)] += 1
            project.run("UPDATE reviews SET cells_key = ? WHERE id = ?", [nth(key, seen[key]), review])


def nth(key: int, occurrence: int) -> int:
    return key if occurrence == 1 else digest(key, occurrence)
