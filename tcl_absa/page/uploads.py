"""An uploaded file: its first rows, and what the visitor has chosen for it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from modeling_tcl.reviews import Topics

from ..report.dimensions import ColumnChoice, usual_column
from ..tables import open_table
from ..tables.review_files import InputChoice, ReviewFile
from ..tables.table import SYNONYMS, cell_text
from ..topics.lists import parse_topics

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 60


def typed_topics(typed: str | None, source: str, *, by_meaning: bool = False) -> Topics | None:
    """Names with commas between them, or lines as in a file."""
    if not typed or not typed.strip(", \n"):
        return None
    lines = (line if ":" in line or line.startswith("#") else line.replace(",", "\n") for line in typed.split("\n"))
    return parse_topics("\n".join(lines), source, by_meaning=by_meaning)


@dataclass(frozen=True)
class Settings:
    """The page's fields, in their order. "" is a field left empty."""

    sheet: str = ""
    encoding: str = ""
    text: str = ""
    date: str = ""
    rating: str = ""
    group: str = ""
    aspect: str = ""
    date_order: str = ""
    words: str = ""
    topics: str = ""

    def input_choice(self, path: Path) -> InputChoice:
        words = typed_topics(self.words, "“Only these words”")
        columns = (self.sheet or None, self.text or None, self.aspect or None)
        return InputChoice(path, *columns, words, find_aspects=not self.aspect, encoding=self.encoding or None)

    def column_choice(self) -> ColumnChoice:
        return ColumnChoice((self.group,), self.date, self.rating, self.date_order or None)

    def listed_topics(self) -> Topics | None:
        return typed_topics(self.topics, "“Topics”", by_meaning=True)


class Preview(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    notes: list[str]
    guessed: Settings


def sheet_names(path: Path) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError):  # no workbook, or a damaged one, which `preview` reports
        return list(CalamineWorkbook.from_path(str(path)).sheet_names)
    return []


def preview(path: Path, settings: Settings) -> Preview:
    sheet, encoding = settings.sheet or None, settings.encoding or None
    table = open_table(path, header_names=SYNONYMS["text"], sheet=sheet, encoding=encoding)
    rows = [list(map(cell_text, cells)) for _, cells in islice(table.rows(), _PREVIEW_ROWS)]
    if not rows:
        raise ValueError(f"{path} has no rows below its header.")
    # A file whose text column has no usual name most likely has it in the wordiest.
    found = {"text": max(range(len(table.columns)), key=lambda at: sum(len(row[at].split()) for row in rows))}
    with suppress(ValueError):
        source = ReviewFile(InputChoice(path, sheet, encoding=encoding), can_find=True)
        found |= {"text": source.text} | ({} if source.aspect is None else {"aspect": source.aspect})
    found |= {role: at for role in ("date", "rating", "group") if (at := usual_column(table, role)) is not None}
    names = dict.fromkeys(("date", "rating", "group", "aspect"), "") | {r: table.columns[at] for r, at in found.items()}
    return Preview(table.columns, [row[:_PREVIEW_COLUMNS] for row in rows], table.notes, replace(settings, **names))
