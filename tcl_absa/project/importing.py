"""The one importer of exports. Reviews that the project has take the file's edits, and others come in as judged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from modeling_tcl.checksums import file_sha256
from modeling_tcl.labels import normalise_label
from modeling_tcl.spans import DEFAULT_LABELS, encodable

from ..console import say
from ..notices import Notice
from ..prediction.languages import unread_texts
from ..tables.roles import id_column
from ..tables.table import SAMPLE_ROWS, cell_text, column_key
from ..tables.writers import EXCEL_CELL_CHARS, columns_like
from .adding import Adder, Source
from .cells import dump
from .corrections import add_mention, own_verdict, set_verdict, with_label
from .edits import Edits, Placed, missing
from .identity import Incoming, plain
from .judged_file import JudgedFile, JudgedReview, JudgedRow, nearest
from .mentions import COMPLAINT, INSERT_MENTION, Verdict
from .migrations import AS_GIVEN, NO_ISSUE
from .names import Names
from .store import Project

_STATUSES = ("ok", "too_long", "not_mentioned", "empty_text")


class _Text(NamedTuple):
    column: str
    text: str


def _is_cut(text: str) -> bool:
    return len(text.encode("utf-16-le")) >= 2 * EXCEL_CELL_CHARS - 2


def _placed(project: Project, review: JudgedReview, texts: Sequence[tuple[int, str, str]]) -> list[Placed] | None:
    """Each row in the stored text that holds its own, whole or as one sentence. None if some text is another."""
    placed = []
    for row in review.rows:
        own = [each for each in texts if column_key(each[1]) == column_key(row.column)] or texts
        holder = project.value("SELECT text_id FROM mentions WHERE id = ?", row.mention_id)
        own = sorted(own, key=lambda each: (each[0] != holder, each[2] != row.text))
        found = next((each for each in own if row.text in each[2] or plain(row.text) in plain(each[2])), None)
        if found is None or (not row.text.strip() and found[2].strip()):
            return None
        placed.append(Placed(row, found[0], found[2]))
    return placed


def _by_their_ids(project: Project, review: JudgedReview) -> list[Placed] | None:
    """For a review whose text was changed in the export, as by "Replace all". The project keeps its own."""
    texts = _current_texts(project, review.id)
    holders = [project.value("SELECT text_id FROM mentions WHERE id = ?", row.mention_id) for row in review.rows]
    if not texts or not {*holders} <= {None, *(each[0] for each in texts)}:
        return None
    placed = []
    for row, holder in zip(review.rows, holders, strict=True):
        at, _, text = min(texts, key=lambda own: (own[0] != holder, column_key(own[1]) != column_key(row.column)))
        placed.append(
            Placed(row._replace(span=nearest(text, row.words, row.span or (0, 0)), text=text, is_moved=True), at, text)
        )
    return placed


def _checked_mentions(project: Project) -> Counter[str]:
    return Counter(
        dict(project.run("SELECT iif(judged IS NULL, 'added', 'corrected'), count(*) FROM corrections GROUP BY 1"))
    )


def _current_texts(project: Project, review_id: int | None) -> list[tuple[int, str, str]]:
    query = "SELECT id, heading, text FROM texts WHERE review_id = ? ORDER BY file_id DESC, id"
    return project.run(query, [review_id]).fetchall()


def import_judged(project: Project, judged: JudgedFile, *, topics: bool = True) -> None:
    """All of the file or, if a row is wrong, none of it.

    Args:
        topics: False passes over its topics and issues.
    """
    with project.transaction():
        is_empty = project.value("SELECT 1 FROM reviews") is None
        if is_empty:
            _take_settings(project, judged)
        found = [
            None if is_empty else _placed(project, each, _current_texts(project, each.id)) for each in judged.reviews
        ]
        # Ids that fit only now and then, as on "Good", are those of another project.
        has_own_ids = 2 * sum(each is not None for each in found) > len(found)
        retyped = [at for at, own in enumerate(found) if has_own_ids and own is None]
        for at in retyped:
            found[at] = _by_their_ids(project, judged.reviews[at])
        if count := sum(found[at] is not None for at in retyped):
            say(Notice("retyped_texts", count=count))
        known = [row for each in found if each and has_own_ids for row in each]
        others = [review for review, own in zip(judged.reviews, found, strict=True) if not (own and has_own_ids)]
        adopter, before = _Adopter(project, judged, others, topics=topics), _checked_mentions(project)
        known += [each._replace(row=each.row._replace(mention_id=None)) for each in adopter.add()]
        counts = _checked_mentions(project) - before
        counts += Edits(project, judged.table.name, topics=topics).apply(known)
    say(*judged.table.notes, *judged.notices)
    if not project.settings.job:
        name = Path(judged.table.name).name
        say(Notice("edits", file=name, corrected=counts["corrected"], added=counts["added"], reviews=adopter.new))
        say(*(Notice(kind, count=counts[kind]) for kind in ("stale_rows", "older_export") if counts[kind]))


def _take_settings(project: Project, judged: JudgedFile) -> None:
    rows = [row for review in judged.reviews for row in review.rows]
    named = [row for row in rows if row.label and row.aspect]
    # A found aspect is its own mention, but for the few that the user has corrected.
    has_terms = 2 * sum(row.aspect.casefold() != row.words.casefold() for row in named) > len(named)
    has_terms = has_terms or ("aspect" in judged.own and any(row.status == "not_mentioned" for row in rows))
    labels = list(DEFAULT_LABELS if set(judged.shares) in (set(), set(DEFAULT_LABELS)) else judged.shares)
    project.remember(labels=labels, finds_opinions="opinions" in judged.own, finds_requests="request" in judged.own)
    project.remember(text_columns=[judged.table.columns[at] for at in judged.texts])
    if has_terms and "topic" not in judged.own and not project.settings.topics:
        project.remember(topics="aspects")


class _Adopter:
    """Adds an export's reviews as they were judged, with what the user has changed in it as corrections."""

    def __init__(self, project: Project, judged: JudgedFile, reviews: list[JudgedReview], *, topics: bool) -> None:
        self.project, self.judged, self.reviews, self.new = project, judged, reviews, 0
        self.has_topics = topics and "topic" in judged.own
        self.topics, self.issues = Names(project, "topics"), Names(project, "issues")

    def _incoming(self, review: JudgedReview) -> Incoming:
        names = [encodable(self.judged.table.columns[at]) for at in self.judged.inputs]
        texts = dict.fromkeys(_Text(row.column, row.text) for row in review.rows)
        shown = {column for column, _ in texts}
        for at in (self.judged.inputs.index(at) for at in self.judged.texts):
            if names[at] not in shown:
                texts[_Text(names[at], encodable(cell_text(review.cells[at])))] = None
        ordered = sorted(texts, key=lambda each: names.index(each.column))
        return Incoming(review.rows[0].number, review.cells, [(*each, None) for each in ordered])

    def add(self) -> list[Placed]:
        """Returns the rows of those reviews that the project turns out to have, by their cells."""
        if not self.reviews:
            return []
        judged, project, table = self.judged, self.project, self.judged.table
        columns = [column for at, column in enumerate(columns_like(table)) if at in judged.inputs]
        sample = [[cell_text(cell).strip() for cell in each.cells] for each in self.reviews[:SAMPLE_ROWS]]
        id_at = id_column([column.name for column in columns], sample, [*map(judged.inputs.index, judged.texts)])
        rows = list(map(self._incoming, self.reviews))
        names = [encodable(table.columns[at]) for at in judged.texts]
        path = Path(table.name)
        source = Source(path.name, file_sha256(path), columns, lambda: rows, names, id_at, has_whole_reviews=True)
        if self.has_topics and not project.settings.topics:
            project.remember(topics="listed")
        adder, known, adopted = Adder(project, source), [], {}
        for review, incoming in zip(self.reviews, rows, strict=True):
            for text_id, (column, text, _) in zip(adder.add(incoming), incoming.texts, strict=True):
                own = [row for row in review.rows if (row.column, row.text) == (column, text)]
                status, stored = project.run("SELECT status, text FROM texts WHERE id = ?", [text_id]).fetchone()
                if status is None and project.value("SELECT 1 FROM mentions WHERE text_id = ?", text_id) is None:
                    self._adopt(text_id, text, own)
                    adopted[text_id] = text, any(row.label for row in own)
                else:
                    known += [Placed(row, text_id, stored) for row in own]
        adder.finish()
        self.new = adder.counts["new"]
        project.run_many("UPDATE texts SET is_read = 0 WHERE id = ?", ([at] for at in unread_texts(adopted)))
        return known

    def _adopt(self, text_id: int, text: str, rows: list[JudgedRow]) -> None:
        statuses = {"ok" if row.label else row.status for row in rows}
        status = next((each for each in _STATUSES if each in statuses), "no_aspect" if text.strip() else "empty_text")
        absent = [[row.aspect for row in rows if row.status == own and row.aspect] for own in _STATUSES[2:0:-1]]
        mentions = list(self._mentions(text, rows))
        if beyond := [row for row in mentions if row.span is None]:  # the end of the text was cut off in a workbook
            for row in beyond:
                text += f" … {row.words}"
                mentions[mentions.index(row)] = row._replace(span=(len(text) - len(row.words), len(text)))
        query = "UPDATE texts SET text = ?, status = ?, absent = ? WHERE id = ?"
        self.project.run(query, (text, status, dump(absent) if any(absent) else None, text_id))
        for row in mentions:
            try:
                self._adopt_mention(text_id, text, row)
            except ValueError as error:
                raise ValueError(f"{self.judged.table.name}, row {row.number}: {error}") from error

    def _mentions(self, text: str, rows: list[JudgedRow]) -> Iterator[JudgedRow]:
        """A repeated input row repeats its mentions. Of those, one that was corrected counts."""
        distinct: dict[object, JudgedRow] = {}
        for row in sorted(rows, key=lambda row: normalise_label(row.label) == _likeliest(row)):
            if row.span or (row.label and row.words and _is_cut(text)):
                key = row.span or row.number, row.aspect.casefold(), row.mention_id or (*row.shares.values(),)
                distinct.setdefault(key, row)
            elif row.label:
                raise missing(self.judged.table.name, row)
        return iter(sorted(distinct.values(), key=lambda row: (row.span or (len(text), 0), row.number)))

    def _adopt_mention(self, text_id: int, text: str, row: JudgedRow) -> None:
        assert row.span is not None
        project, label = self.project, normalise_label(row.label)
        blank = own_verdict(text, row.span, implicit=row.implicit, opinions=row.opinion_spans())
        blank = blank._replace(aspect=row.aspect or blank.aspect, probabilities=dump(row.shares))
        verdict: Verdict = with_label(project, blank, label, request=_is_request(row))
        if likeliest := _likeliest(row):
            model = with_label(project, blank, likeliest, request=likeliest == label == COMPLAINT and bool(row.request))
            at = project.insert(INSERT_MENTION, text_id, *model._replace(confidence=row.shares[likeliest]))
            if model != verdict or (row.confidence == 1 > row.shares[likeliest]):
                set_verdict(project, at, verdict)
        else:
            at = add_mention(project, text_id, verdict)
        if self.has_topics and row.topic:
            topic = self.topics.get(row.topic, by_meaning=True)
            issue = None if row.issue is None or not row.shares else NO_ISSUE
            if row.issue and verdict.prediction == COMPLAINT:
                issue = self.issues.get(row.issue, topic)
            query = f"UPDATE mentions SET sorted_id = {AS_GIVEN}, topic_id = ?, issue_id = ? WHERE id = ?"
            project.run(query, (topic, issue, at))


def _likeliest(row: JudgedRow) -> str:
    return max(row.shares, key=row.shares.__getitem__) if any(row.shares.values()) else ""


def _is_request(row: JudgedRow) -> bool:
    """Of a row that says request but not negative, the cell that the user changed holds."""
    return bool(row.request and row.label) and normalise_label(row.label) in (COMPLAINT, _likeliest(row))
