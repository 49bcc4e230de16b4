"""A project as a spreadsheet: each input row once for each of its mentions."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

from modeling_tcl.reviews import Status
from modeling_tcl.spans import OPINION_SEPARATOR, encodable

from ..console import say
from ..notices import Notice, counted
from ..prediction.columns import result_columns
from ..tables.table import cell_text, column_key
from ..tables.writers import Column, check_width, write_rows
from .cells import StoredFile, load, stored_files
from .mentions import CURRENT_TEXTS, VERDICT, Verdict
from .names import Names
from .store import Project

_WORDY_CHARS = 1_000_000  # of one review's text, over all of its rows
_BY_RANK: tuple[Status, ...] = ("too_long", "not_mentioned", "no_aspect", "ok", "empty_text")
_ROWS = f"""SELECT rows.id, rows.file_id, number, rows.review_id, cells, texts.id, heading, text, status, absent,
        mentions.id, topic_id, issue_id, {VERDICT}
    FROM rows CROSS JOIN reviews ON reviews.id = rows.review_id AND reviews.file_id = rows.file_id
    CROSS JOIN json_each(text_ids) AS own CROSS JOIN texts ON texts.id = own.value
    LEFT JOIN mentions ON text_id = texts.id ORDER BY rows.id"""


def joined_columns(files: Sequence[StoredFile]) -> tuple[list[Column], dict[int, list[int]]]:
    """The columns of all files, each once, and for each file the places of its own among them."""
    columns: dict[tuple[str, int], Column] = {}
    places = {}
    for file in files:
        seen, keys = Counter[str](), []
        for column in file.columns:
            seen[name := column_key(column.name)] += 1
            keys.append(key := (name, seen[name]))
            own = columns.setdefault(key, replace(column, kinds=set()))
            own.kinds |= column.kinds
            own.arrow_type = own.arrow_type if own.arrow_type == column.arrow_type else None
        order = {key: at for at, key in enumerate(columns)}
        places[file.id] = [order[key] for key in keys]
    return list(columns.values()), places


def spread(cells: list[Any], places: Sequence[int], width: int) -> list[Any]:
    row: list[Any] = [None] * width
    for at, cell in zip(places, cells, strict=True):
        row[at] = cell
    return row


def added_columns(taken: Sequence[str], kinds: Iterable[tuple[str, type]]) -> list[Column]:
    keys = set(map(column_key, taken))
    added = []
    for name, kind in kinds:
        while column_key(name) in keys:
            name += "_tcl"
        added.append(Column(name, {kind}))
    return added


class Export:
    """
    Args:
        sentences: Each mention's sentence stands in place of its text, and its offsets count from there.
    """

    def __init__(self, project: Project, *, topics: bool, sentences: bool = False) -> None:
        self.project, self.sentences, self.statuses = project, sentences, Counter[str]()
        self._files = {file.id: file for file in stored_files(project)}
        self._inputs, self._places = joined_columns(list(self._files.values()))
        self._topics, self._issues = Names(project, "topics"), Names(project, "issues")
        kinds = result_columns(project.settings, topics=topics)
        if self._files and all(column_key(file.aspect_column or "") == "aspect" for file in self._files.values()):
            del kinds["aspect"]  # the input's own stands in for it
        if len({column_key(name) for file in self._files.values() for name in file.texts}) > 1:
            kinds["text_column"] = str
        self._names = [*kinds, "review_id", "mention_id"]
        added = added_columns(
            [each.name for each in self._inputs], [*kinds.items(), ("review_id", int), ("mention_id", int)]
        )
        self.columns = self._inputs + added
        self._wordy: int | None = None

    def write(self, path: Path) -> None:
        check_width(path, len(self.columns))
        write_rows(path, self.columns, self._rows())
        if self._wordy:
            say(Notice("wordy_output", row=self._wordy))

    def _rows(self) -> Iterator[list[Any]]:
        width, names = len(self._inputs), self._names
        text_places = {
            (file.id, encodable(name)): self._places[file.id][at]
            for file in self._files.values()
            for at, name in reversed(list(enumerate(file.names)))
        }
        for _, group in groupby(self.project.run(_ROWS), key=lambda row: row[0]):
            found = list(group)
            _, file_id, number, review_id, stored = found[0][:5]
            cells = spread(load(stored), self._places[file_id], width)
            if len(found) * len(found[0][7]) > _WORDY_CHARS and not self.sentences:
                self._wordy = self._wordy or number
            for record in self._records(found):
                own, record["review_id"] = cells, review_id
                at = text_places[file_id, record["text_column"]]
                if (
                    "text" in record
                    and record["text"] != cells[at]
                    and record["text"] != encodable(cell_text(cells[at]))
                ):
                    own = [*cells[:at], record["text"], *cells[at + 1 :]]
                self.statuses[record["status"]] += 1
                yield [*own, *map(record.get, names)]

    def _records(self, found: list[Any]) -> list[dict[str, Any]]:
        """One for each mention and for each absent aspect, and one if there is neither."""
        texts = {row[5]: row for row in found}
        order = {at: place for place, at in enumerate(texts)}
        mentions = sorted((row for row in found if row[10]), key=lambda row: (order[row[5]], *row[13:15], row[10]))
        records = list(map(self._mention, mentions))
        mentioned = {record["aspect"] for record in records}
        for row in texts.values():
            for status, aspects in zip(("not_mentioned", "too_long"), json.loads(row[9] or "[]"), strict=False):
                new = [aspect for aspect in aspects if status == "too_long" or aspect not in mentioned]
                records += [{"aspect": aspect, "status": status, "text_column": row[6]} for aspect in new]
                mentioned.update(new)
            if row[8] == "too_long" and len(texts) > 1:
                records.append({"status": row[8], "text_column": row[6]})
        if not records:
            row = min(texts.values(), key=lambda row: _BY_RANK.index(row[8] or "ok"))
            records.append({"status": "no_aspect" if row[8] == "ok" else row[8], "text_column": row[6]})
        return records

    def _mention(self, row: Any) -> dict[str, Any]:
        text, verdict, shift = row[7], Verdict(*row[13:]), 0
        record = {
            "aspect": verdict.aspect or None,
            "mention": text[verdict.start : verdict.stop],
            "prediction": verdict.prediction or None,
            "confidence": verdict.confidence,
            **{f"p_{label}": share for label, share in json.loads(verdict.probabilities).items()},
            "status": "ok",
            "opinions": OPINION_SEPARATOR.join(text[start:stop] for start, stop in verdict.opinion_spans) or None,
            "implicit": bool(verdict.implicit),
            "request": bool(verdict.request and verdict.prediction),
            "topic": self._topics.name(row[11]) if verdict.prediction else None,
            "issue": self._issues.name(row[12]) if verdict.prediction else None,
            "text_column": row[6],
            "mention_id": row[10],
        }
        if self.sentences:
            shift, stop = min(verdict.context_start, verdict.start), max(verdict.context_stop, verdict.stop)
            shift, stop = shift - 2 * text.endswith("[[", 0, shift), stop + 2 * text.startswith("]]", stop)
            text = text[shift:stop]
        return record | {"text": text, "mention_start": verdict.start - shift, "mention_end": verdict.stop - shift}


def totals(project: Project) -> tuple[int, int]:
    """The reviews, and the mentions that count."""
    query = f"SELECT count(*) FROM {CURRENT_TEXTS} JOIN mentions ON text_id = texts.id WHERE prediction != ''"
    return project.value("SELECT count(*) FROM reviews"), project.value(query)


def closing_line(project: Project, statuses: Counter[str] | None = None) -> str:
    line = ", ".join(map(counted, totals(project), ("review", "mention")))
    if statuses is None:
        return line
    return f"{line}; rows by status: {', '.join(f'{status} {statuses[status]:,}' for status in get_args(Status))}"
