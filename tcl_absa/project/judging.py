"""Judging the texts that are new, or all of them again with another model, and keeping the corrections."""

import json
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Request, Review, ReviewReader
from modeling_tcl.spans import Markers

from ..checkpoints.finding import fingerprint
from ..console import say
from ..notices import Notice, listing
from ..prediction.analyzer import Analyzer
from ..prediction.languages import LanguageCount
from ..prediction.word_forms import advice, near_misses
from ..tables.roles import heading_of
from .adding import Progress, unwatched
from .cells import dump
from .corrections import replace_verdict
from .mentions import INSERT_MENTION, STRUCK, StoredMention, Verdict, stored_mentions
from .store import Project

_FETCHED_TEXTS, _SAVE_SECONDS, _SAVED_TEXTS = 256, 0.2, 512


def unjudged(project: Project) -> int:
    return int(project.value("SELECT count(*) FROM texts WHERE status IS NULL"))


def model_identity(analyzer: Analyzer) -> dict[str, Any]:
    """The settings that say which model this is."""
    if (origin := analyzer._origin) is None:
        return {"model": None, "revision": None, "precision": "auto", "fingerprint": "in memory"}
    name = None if origin.every_language else origin.name
    return {
        "model": name,
        "revision": origin.revision,
        "precision": origin.precision,
        "fingerprint": fingerprint(origin.source),
    }


def use_model(project: Project, analyzer: Analyzer, *, is_chosen: bool) -> None:
    """A model that the user has chosen, and that is not the project's, will judge everything again."""
    identity, reader, settings = model_identity(analyzer), analyzer._reader, project.settings
    is_other = settings.fingerprint not in ("", identity["fingerprint"])
    has_other_labels = set(map(normalise_label, settings.labels)) != set(map(normalise_label, reader.labels))
    with project.transaction():
        if (is_chosen and is_other) or has_other_labels:
            project.run("UPDATE texts SET status = NULL")
        if is_chosen or not is_other:
            project.remember(**identity)
        project.remember(labels=reader.labels, finds_opinions=reader.finds_opinions or settings.finds_opinions)
        project.remember(finds_requests=reader.finds_requests or settings.finds_requests)


class _Judging:
    def __init__(self, project: Project, reader: ReviewReader) -> None:
        self.project, self.reader, self.languages = project, reader, LanguageCount(reader)
        self.waiting: deque[tuple[int, bool]] = deque()  # the ids of the texts under way, and whether each is read
        self.kept: list[str] = []
        self.lapsed: list[str] = []
        self.unmentioned = dict.fromkeys(project.settings.terms or ())
        self.misses: set[tuple[str, str]] = set()
        self._last_old = project.value("SELECT coalesce(max(text_id), 0) FROM mentions")

    def requests(self) -> Iterator[Request]:
        query = "SELECT id, heading, text, asked FROM texts WHERE status IS NULL AND id > ? ORDER BY id LIMIT ?"
        last, can_find, headings = 0, self.reader.finds_aspects, dict[str, str]()
        while texts := self.project.run(query, (last, _FETCHED_TEXTS)).fetchall():
            for last, column, text, asked in texts:
                terms, span = json.loads(asked) if asked else (self.project.settings.terms, None)
                if terms is None and not can_find and asked:
                    terms = {}
                elif terms is None and not can_find and text.strip() and not Markers(text).aspects:
                    raise ValueError(Notice("cannot_find"))
                self.waiting.append((last, self.languages.note(text)))
                heading = headings[column] if column in headings else headings.setdefault(column, heading_of(column))
                yield Request(text, terms, span and (span[0], span[1]), heading)

    def save(self, reviews: Sequence[Review]) -> None:
        project, terms = self.project, self.project.settings.terms
        with project.transaction():
            for review in reviews:
                text_id, is_read = self.waiting.popleft()
                absent = (
                    dump([review.not_mentioned, review.too_long]) if review.not_mentioned or review.too_long else None
                )
                query = "UPDATE texts SET status = ?, absent = ?, is_read = ? WHERE id = ?"
                project.run(query, (review.status, absent, is_read, text_id))
                found = list(map(Verdict.of, review.mentions))
                if text_id <= self._last_old:
                    found = self._in_place_of_the_old(text_id, review.text, found)
                project.run_many(INSERT_MENTION, ((text_id, *verdict) for verdict in found))
                for mention in review.mentions if terms else ():
                    self.unmentioned.pop(mention.aspect, None)
                if terms and (absent_terms := [name for name in review.not_mentioned if name in terms]):
                    self.misses |= near_misses(review.text, terms, absent_terms)

    def _in_place_of_the_old(self, text_id: int, text: str, found: list[Verdict]) -> list[Verdict]:
        """A mention that is found again keeps its id. Returns those that are new."""
        earlier, again = list(stored_mentions(self.project, "text_id = ?", [text_id])), dict[int, Verdict]()
        for is_same in (_is_same_place, _overlaps):
            for old in (each for each in earlier if each.id not in again):
                if new := next((each for each in found if is_same(old, each)), None):
                    found.remove(again.setdefault(old.id, new))
        for old in earlier:
            if old.is_corrected:
                self._carry_over(old, again.get(old.id), text[slice(*old.verdict.span)])
            elif old.id in again:
                replace_verdict(self.project, old, again[old.id])
            else:
                self.project.run("DELETE FROM mentions WHERE id = ?", [old.id])
        return found

    def _carry_over(self, old: StoredMention, new: Verdict | None, words: str) -> None:
        own = old.verdict
        stands = bool(old.sets_verdict) and own.prediction in (STRUCK, *self.reader.labels)
        was_found = old.judged is not None
        query = "UPDATE corrections SET judged = ?, sets_verdict = ? WHERE mention_id = ?"
        self.project.run(query, (new and dump(new), stands, old.id))
        if stands:
            verdict = own._replace(probabilities=new.probabilities if new else "{}")
        else:
            verdict = new or own._replace(prediction=STRUCK, probabilities="{}")
        replace_verdict(self.project, old, verdict)
        if (old.sets_verdict and not stands) or (was_found and new is None and verdict.prediction == STRUCK):
            self.lapsed.append(words)
        elif was_found and new is None:
            self.kept.append(words)


def _is_same_place(old: StoredMention, new: Verdict) -> bool:
    return new.span in (old.verdict.span, (old.models_verdict or old.verdict).span)


def _overlaps(old: StoredMention, new: Verdict) -> bool:
    """A correction also holds for a mention whose ends the new model draws elsewhere."""
    spans, others = ([each.span, *each.opinion_spans] for each in (old.verdict, new))
    if not (old.verdict.implicit or new.implicit):  # two aspects may share an opinion
        spans, others = spans[:1], others[:1]
    return old.is_corrected and any(a < stop and start < b for a, b in spans for start, stop in others)


def judge(project: Project, reader: ReviewReader, progress: Progress = unwatched) -> None:
    """Results are saved as they come, so a stop loses only the texts under way."""
    total, done, work = unjudged(project), 0, _Judging(project, reader)
    is_whole = total == project.value("SELECT count(*) FROM texts")
    reviews: list[Review] = []
    saved = time.monotonic()
    progress("Judging", 0, total)
    try:
        for done, review in enumerate(read_in_chunks(reader, work.requests()), 1):
            reviews.append(review)
            # Results come a chunk at a time, so a slow model's are saved at once, and a fast one's in bulk.
            if done == total or len(reviews) == _SAVED_TEXTS or time.monotonic() - saved > _SAVE_SECONDS:
                work.save(reviews)
                reviews, saved = [], time.monotonic()
                progress("Judging", done, total)
    finally:
        for kind, words in (("kept_corrections", work.kept), ("lapsed_corrections", work.lapsed)):
            say(*[Notice(kind, count=len(words), examples=listing(words, 10))] if words else [])
    say(*filter(None, [work.languages.remark()]))
    if work.unmentioned and is_whole and total:
        say(Notice("unmentioned", aspects=listing(work.unmentioned)))
    say(*advice(work.misses, project.settings.terms or {}))
