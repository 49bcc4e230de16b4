"""Adding a file's rows to a project, and taking them out again."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from modeling_tcl.checksums import file_sha256
from modeling_tcl.spans import MAX_TEXT_CHARS, encodable

from ..console import say
from ..notices import Notice, listing
from ..tables import Table
from ..tables.review_files import InputChoice, ReviewFile
from ..tables.table import column_key
from ..tables.writers import Column, columns_like
from .cells import dump, dump_columns, stored_files
from .identity import (
    LONG_TEXT,
    CellsKeys,
    Incoming,
    Rows,
    are_ids_reused,
    digest,
    drop_changing_columns,
    identifying,
    nth,
    plain,
)
from .store import Project, Settings

Progress = Callable[[str, int, int], None]  # a stage, and how much of how much is done. It may raise to stop the work
_PROGRESS_ROWS = 2000


def unwatched(stage: str, done: int, total: int) -> None:
    """The progress of work that nobody follows."""


@dataclass(frozen=True)
class Source:
    """A file as the project takes it, from reviews or from an export."""

    name: str
    digest: str
    columns: list[Column]
    rows: Rows
    texts: Sequence[str]
    id_at: int | None = None
    is_id_named: bool = False
    aspect_column: str | None = None
    mention_columns: Collection[int] = ()
    has_whole_reviews: bool = False  # no two rows are one review
    arrow_schema: bytes | None = None


class Adder:
    """Gives each row of one file its review and its texts, which it makes if the project lacks them."""

    def __init__(self, project: Project, source: Source) -> None:
        self.project, self.source, self.counts = project, source, Counter[str]()
        names = [column.name for column in source.columns]
        self._has_earlier = project.value("SELECT 1 FROM reviews") is not None
        own = identifying(names, [source.id_at, *source.mention_columns])
        self._trusts_ids = source.id_at is not None
        if self._has_earlier and source.id_at is not None and not source.is_id_named:
            self._trusts_ids = not are_ids_reused(project, source.rows, source.id_at)
            say(*[] if self._trusts_ids else [Notice("reused_ids")])
        if not self._has_earlier:
            project.remember(identity=own)
        elif not self._trusts_ids:
            drop_changing_columns(project, names, source.rows)
        is_alike = set(map(column_key, source.texts)) <= set(project.settings.identity)
        dated = () if project.settings.job else (row.cells for row in source.rows())
        self._keys = CellsKeys(names, project.settings.identity if is_alike else own, dated)
        self._within = CellsKeys(names, own)
        self._occurrences, self._asked = Counter[int](), Counter[int]()
        self._reviews: dict[int, int] = {}  # by what makes two rows of this file one review
        self._said: dict[int, int] = {}  # for each id, what its first row says
        self.file_id = project.insert(
            "INSERT INTO files (name, digest, added, arrow_schema, texts, aspect_column) VALUES (?, ?, ?, ?, ?, ?)",
            *(encodable(source.name), source.digest, date.today().isoformat(), source.arrow_schema),
            *(dump(source.texts), source.aspect_column),
        )

    def add(self, row: Incoming) -> list[int]:
        """Returns the ids of its texts."""
        typed = "" if self.source.id_at is None else plain(row.cells[self.source.id_at])
        own, id_key = self._own_key(row, typed)
        if own is None or (review := self._reviews.get(own)) is None:
            review, is_new = self._review(row, id_key)
            if own is not None:
                self._reviews[own] = review
        else:
            is_new = False
            self.counts["repeated"] += self.source.aspect_column is None
        texts = [self._text(review, *text, is_new=is_new) for text in row.texts]
        self.project.run(
            "INSERT INTO rows (file_id, number, review_id, cells, text_ids) VALUES (?, ?, ?, ?, ?)",
            (self.file_id, row.number, review, dump(row.cells), str(texts)),
        )
        for column, cell in zip(self.source.columns, row.cells, strict=True):
            column.note(cell)
        return texts

    def _own_key(self, row: Incoming, typed: str) -> tuple[int | None, int | None]:
        """What it shares with this file's other rows of its review, and the key of its id."""
        if typed:
            key = digest(typed)
            if not self.source.is_id_named:  # an id that was only found does not join two texts
                said = digest(*(plain(text) for _, text, _ in row.texts))
                key = key if self._said.setdefault(key, said) == said else digest(typed, said)
            return None if self.source.has_whole_reviews else key, key if self._trusts_ids else None
        if self.source.has_whole_reviews:
            return None, None
        if sum(len(text) for _, text, _ in row.texts) >= LONG_TEXT:
            return self._within(row.cells), None
        if self.source.aspect_column is None:
            return None, None
        key = self._within(row.cells)
        self._asked[asked := digest(key, row.texts)] += 1
        return nth(key, self._asked[asked]), None

    def _review(self, row: Incoming, id_key: int | None) -> tuple[int, bool]:
        project, key = self.project, self._keys(row.cells)
        self._occurrences[key] += 1
        key, known = nth(key, self._occurrences[key]), None
        if self._has_earlier:
            query = "SELECT id, cells_key FROM reviews WHERE file_id != ? AND "
            if id_key is not None:
                known = project.run(query + "id_key = ?", (self.file_id, id_key)).fetchone()
            query += "cells_key = ?" if id_key is None else "cells_key = ? AND id_key IS NULL"
            known = known or project.run(query, (self.file_id, key)).fetchone()
        if known is None:
            self.counts["new"] += 1
            query = "INSERT INTO reviews (file_id, id_key, cells_key) VALUES (?, ?, ?)"
            return project.insert(query, self.file_id, id_key, key), True
        self.counts["known" if id_key is None or self._is_unchanged(known[0], row) else "changed"] += 1
        query = "UPDATE reviews SET file_id = ?, id_key = coalesce(?, id_key), cells_key = ? WHERE id = ?"
        project.run(query, (self.file_id, id_key, key, known[0]))
        return known[0], False

    def _is_unchanged(self, review: int, row: Incoming) -> bool:
        earlier = set(map(plain, self.project.column("SELECT text FROM texts WHERE review_id = ?", review)))
        return all(plain(text) in earlier for _, text, _ in row.texts)

    def _text(self, review: int, heading: str, text: str, asked: str | None, *, is_new: bool) -> int:
        """One that differs only in how it was saved, such as in its line ends, is the same text."""
        query = "SELECT id, heading, text FROM texts WHERE review_id = ? AND asked IS ?"
        for at, own_heading, own in () if is_new else self.project.run(query, (review, asked)).fetchall():
            if column_key(own_heading) == column_key(heading) and (own == text or plain(own) == plain(text)):
                self.project.run("UPDATE texts SET file_id = ?, heading = ? WHERE id = ?", (self.file_id, heading, at))
                return int(at)
        query = "INSERT INTO texts (review_id, file_id, heading, text, asked) VALUES (?, ?, ?, ?, ?)"
        return self.project.insert(query, review, self.file_id, heading, text, asked)

    def finish(self) -> None:
        self.project.run("UPDATE files SET columns = ? WHERE id = ?", (dump_columns(self.source.columns), self.file_id))
        if self.counts["repeated"]:
            say(Notice("repeated_rows", count=self.counts["repeated"]))


def remembered(choice: InputChoice, settings: Settings) -> tuple[InputChoice, Table]:
    """The choice, with the project's own columns where it names none and the file has them; and the file, opened."""
    table = replace(choice, text_columns=choice.text_columns or settings.text_columns).open()

    def has(name: str | None) -> bool:
        return name is not None and (
            not name or table.named(name.partition(".")[0]) is not None or name in table.columns
        )

    changes = {
        "text_columns": choice.text_columns or list(filter(has, settings.text_columns)),
        "id_column": settings.id_column if choice.id_column is None and has(settings.id_column) else choice.id_column,
        "aspect_column": choice.aspect_column or (settings.aspect_column if has(settings.aspect_column) else None),
        "find_aspects": choice.find_aspects or (settings.find_aspects and not choice.aspect_column),
        "terms": choice.terms or (None if choice.find_aspects or choice.aspect_column else settings.terms),
    }
    choice = replace(choice, **changes)  # type: ignore[arg-type]
    return choice, table if choice.text_columns or not settings.text_columns else choice.open()


def _source(file: ReviewFile) -> Source:
    table, choice = file.table, file.choice
    names = [encodable(table.columns[at]) for at in file.texts]
    aspect = None if file.aspect is None else table.columns[file.aspect]

    def rows() -> Iterator[Incoming]:
        for number, cells, requests in file:
            asked = [None if aspect is None else dump([each.topics, each.span]) for each in requests]
            yield Incoming(number, cells, [*zip(names, (each.text for each in requests), asked, strict=True)])

    how = dump([file_sha256(choice.path), choice.sheet, choice.encoding, choice.limit, names, aspect, file.id])
    schema = table.schema and table.schema.serialize().to_pybytes()
    return Source(
        *(choice.path.name, how, columns_like(table), rows, names, file.id, bool(choice.id_column), aspect),
        mention_columns=file.mention_columns,
        arrow_schema=schema,
    )


def add_file(project: Project, file: ReviewFile, progress: Progress = unwatched) -> None:
    """All of its rows or, if one is broken, none. Nothing is judged yet."""
    source, choice, table = _source(file), file.choice, file.table
    terms = choice.terms and {name: list(words) for name, words in choice.terms.items()}
    with project.transaction():
        if terms != project.settings.terms:
            project.run("UPDATE texts SET status = NULL WHERE asked IS NULL")
        project.remember(text_columns=source.texts, id_column=choice.id_column, aspect_column=source.aspect_column)
        project.remember(find_aspects=choice.find_aspects, terms=terms or None)
        if earlier := project.value("SELECT id FROM files WHERE digest = ?", source.digest):
            count = project.value("SELECT count(DISTINCT review_id) FROM rows WHERE file_id = ?", earlier)
            say(*[] if project.settings.job else [Notice("added", file=source.name, new=0, known=count, changed=0)])
            return
        adder, has_words = Adder(project, source), False
        for count, row in enumerate(source.rows()):
            if not count % _PROGRESS_ROWS:
                progress("Reading the file", count, 0)
            adder.add(row)
            for _, text, _ in row.texts:
                has_words = has_words or any(map(str.isalpha, text))
                if len(text) > MAX_TEXT_CHARS:
                    say(Notice("too_long", file=table.name, row=row.number, size=len(text), limit=MAX_TEXT_CHARS))
        say(*table.notes, *[] if has_words else [Notice("no_words")])
        adder.finish()
    if not project.settings.job:
        say(*[] if file.id is None else [Notice("id_column", column=table.columns[file.id])])
        say(Notice("added", file=source.name, **{name: adder.counts[name] for name in ("new", "known", "changed")}))


def file_named(project: Project, name: str) -> int:
    """The newest file of that name, or the one with that number."""
    files = stored_files(project)
    found = [file.id for file in files if file.name == Path(name).name] or [f.id for f in files if str(f.id) == name]
    if not found:
        raise ValueError(f"{project.path} has no file {name!r}. Its files are {listing(file.name for file in files)}.")
    return found[-1]


def remove_file(project: Project, file_id: int) -> int:
    """Its reviews go, with their corrections, unless another file has them too. Returns how many went."""
    with project.transaction():
        for statement in (
            "DELETE FROM files WHERE id = :file",
            "DELETE FROM rows WHERE file_id = :file",
            """UPDATE texts SET file_id = coalesce((SELECT max(file_id) FROM rows, json_each(text_ids) AS own
                WHERE rows.review_id = texts.review_id AND own.value = texts.id), :file) WHERE file_id = :file""",
            "DELETE FROM mentions WHERE text_id IN (SELECT id FROM texts WHERE file_id = :file)",
            "DELETE FROM texts WHERE file_id = :file",
            "DELETE FROM readings WHERE id NOT IN (SELECT reading_id FROM mentions WHERE reading_id NOT NULL)",
            """DELETE FROM issues WHERE coalesce(merged_into, id)
                NOT IN (SELECT issue_id FROM mentions WHERE issue_id NOT NULL)""",
            """UPDATE reviews
                SET file_id = coalesce((SELECT max(file_id) FROM rows WHERE review_id = reviews.id), :file)
                WHERE file_id = :file""",
        ):
            project.run(statement, {"file": file_id})
        return project.run("DELETE FROM reviews WHERE file_id = ?", [file_id]).rowcount
