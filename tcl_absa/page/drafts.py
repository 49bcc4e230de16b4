"""An uploaded file that is not yet in a project: its first rows, and what the visitor has chosen for it."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from modeling_tcl.atomic import write_text
from modeling_tcl.reviews import Topics

from ..checkpoints.records import read_json
from ..notices import Notice, notice_of
from ..project.adding import remembered
from ..project.judged_file import is_judged
from ..project.store import Settings
from ..report.dimensions import ReportChoice
from ..tables.excel import sheet_heights
from ..tables.review_files import InputChoice, ReviewFile
from ..tables.table import cell_text
from ..topics.lists import parse_topics
from .workspace import SERVED, Workspace

FOUND = "*"  # as a column: the one that is found
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 60


def one_a_line(typed: str) -> str:
    """Commas part the names, but for a comment and a name with its words."""
    return "\n".join(line if ":" in line or line[:1] == "#" else line.replace(",", "\n") for line in typed.split("\n"))


def typed_topics(typed: str | None, source: str, *, by_meaning: bool = False) -> Topics | None:
    """Lines as in a file, or one line of names with commas between them."""
    if not typed or not typed.strip(", \n"):
        return None
    is_list = not by_meaning or len(typed.strip().splitlines()) == 1
    return parse_topics(one_a_line(typed) if is_list else typed, source, by_meaning=by_meaning)


def column_or_found(value: str) -> str | None:
    return None if value == FOUND else value


@dataclass(frozen=True)
class Draft:
    """The page's fields."""

    project: str = ""  # the key of the one that it is to join
    name: str = ""
    sheet: str = ""
    encoding: str = ""
    texts: list[str] = field(default_factory=list)
    id: str = FOUND
    aspect: str = FOUND
    date: str = FOUND
    rating: str = FOUND
    group: str = FOUND
    date_order: str = ""
    words: str = ""
    topics: str = ""
    model: str = SERVED

    def changed(self, typed: dict[str, Any]) -> "Draft":
        names = {each.name for each in fields(self)} - {"project", "texts"}
        texts = typed.get("texts", self.texts)
        return replace(self, **{name: str(typed[name]) for name in names & typed.keys()}, texts=list(map(str, texts)))

    def input_choice(self, path: Path) -> InputChoice:
        words, aspect = typed_topics(self.words, "“Only these words”"), column_or_found(self.aspect)
        return InputChoice(
            *(path, self.sheet or None, self.texts, aspect or None, words, aspect == ""),
            encoding=self.encoding.strip() or None,
            id_column=column_or_found(self.id),
        )

    def report_choice(self) -> ReportChoice:
        by = () if self.group == FOUND else (self.group,)
        return ReportChoice(by, column_or_found(self.date), column_or_found(self.rating), self.date_order or None)


class Preview(NamedTuple):
    sheets: list[str]
    columns: list[str]
    rows: list[list[str]]
    texts: list[str]
    is_judged: bool = False
    problem: Notice | None = None


def upload_of(workspace: Workspace) -> Path | None:
    return next((workspace.folder / "upload").glob("*"), None)


def load_draft(workspace: Workspace) -> Draft:
    path = workspace.folder / "draft.json"
    return Draft(**read_json(path)) if path.is_file() else Draft()


def save_draft(workspace: Workspace, draft: Draft) -> None:
    write_text(workspace.folder / "draft.json", json.dumps(asdict(draft)))


def discard_draft(workspace: Workspace) -> None:
    shutil.rmtree(workspace.folder / "upload", ignore_errors=True)
    (workspace.folder / "draft.json").unlink(missing_ok=True)


def start_draft(workspace: Workspace, path: Path, draft: Draft) -> None:
    """A file that can't be read leaves an earlier upload as it is."""
    if (problem := preview(path, draft, Settings()).problem) and problem.kind == "failure":
        raise ValueError(problem)
    discard_draft(workspace)
    shutil.move(path, workspace.made("upload") / path.name)
    save_draft(workspace, draft)


def preview(path: Path, draft: Draft, settings: Settings) -> Preview:
    """The visitor's text columns stay chosen for as long as the file has them."""
    sheets: list[str] = []
    with suppress(ValueError):  # no workbook
        sheets = list(sheet_heights(path))
    try:
        choice, table = remembered(replace(draft, words="", texts=[]).input_choice(path), settings)
        rows = [list(map(cell_text, cells))[:_PREVIEW_COLUMNS] for _, cells in islice(table.rows(), _PREVIEW_ROWS)]
        if not rows:
            raise ValueError(f"{path} has no rows below its header.")
    except ValueError as error:
        return Preview(sheets, [], [], [], problem=notice_of(error))
    shown = Preview(
        sheets, table.columns, rows, [name for name in draft.texts if name in table.columns], is_judged(table)
    )
    if shown.texts or shown.is_judged:
        return shown
    try:
        return shown._replace(
            texts=[table.columns[at] for at in ReviewFile(replace(choice, find_aspects=True), table).texts]
        )
    except ValueError as error:
        return shown._replace(problem=notice_of(error))
