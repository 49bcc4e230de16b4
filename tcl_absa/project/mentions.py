"""Mentions and texts as the project holds them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from modeling_tcl.reviews import Mention
from modeling_tcl.spans import CharSpan

from .cells import dump
from .store import Project

STRUCK = ""  # as a prediction
COMPLAINT = "negative"  # the label of requests too
# The texts that count: a review's are those of the newest file that has it.
CURRENT_TEXTS = "texts JOIN reviews ON reviews.id = texts.review_id AND reviews.file_id = texts.file_id"


class Verdict(NamedTuple):
    """What a model or a user says of a mention, as its columns hold it."""

    start: int
    stop: int
    aspect: str
    implicit: bool
    prediction: str
    request: bool
    confidence: float
    opinions: str  # their spans, as JSON
    probabilities: str  # the model's, as JSON
    context_start: int
    context_stop: int

    @classmethod
    def of(cls, mention: Mention) -> "Verdict":
        return cls(
            *(mention.mention_start, mention.mention_end, mention.aspect, mention.implicit, mention.prediction),
            *(mention.request, round(mention.confidence, 6)),
            dump([(each.start, each.end) for each in mention.opinions]),
            dump({label: round(share, 6) for label, share in mention.probabilities.items()}),
            *mention.context,
        )

    @property
    def span(self) -> CharSpan:
        return self.start, self.stop

    @property
    def opinion_spans(self) -> list[CharSpan]:
        return [(start, stop) for start, stop in json.loads(self.opinions)]


VERDICT = ", ".join(Verdict._fields)
_MARKS = ", ".join("?" * len(Verdict._fields))
INSERT_MENTION = f"INSERT INTO mentions (text_id, {VERDICT}) VALUES (?, {_MARKS})"
SET_VERDICT = f"UPDATE mentions SET ({VERDICT}) = ({_MARKS}) WHERE id = ?"


class StoredMention(NamedTuple):
    id: int
    text_id: int
    topic_id: int | None
    issue_id: int | None
    judged: str | None  # the model's verdict as JSON, if the user has changed anything
    sets_verdict: bool
    sets_topic: bool
    sets_issue: bool
    verdict: Verdict

    @property
    def is_corrected(self) -> bool:
        return bool(self.sets_verdict or self.sets_topic or self.sets_issue)

    @property
    def models_verdict(self) -> Verdict | None:
        if not self.is_corrected:
            return self.verdict
        return Verdict(*json.loads(self.judged)) if self.judged else None


def stored_mentions(project: Project, where: str, parameters: Sequence[Any] = ()) -> Iterator[StoredMention]:
    """In the order of their texts, and of their places in them."""
    query = f"""SELECT id, text_id, topic_id, issue_id, judged, sets_verdict, sets_topic, sets_issue, {VERDICT}
        FROM mentions LEFT JOIN corrections ON mention_id = id WHERE {where} ORDER BY text_id, start, stop, id"""
    return (StoredMention(*row[:8], Verdict(*row[8:])) for row in project.run(query, parameters))  # type: ignore[call-arg]


def stored_mention(project: Project, mention_id: int) -> StoredMention:
    for mention in list(stored_mentions(project, "id = ?", [mention_id])):
        return mention
    raise ValueError("That mention is no longer in the project.")
