"""What the user has changed in an export, told from what has changed in the project since it was written."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from modeling_tcl.labels import normalise_label
from modeling_tcl.spans import CharSpan, is_same_term

from ..console import say
from ..notices import Notice
from .cells import dump
from .corrections import add_mention, own_verdict, set_issue, set_topic, set_verdict, with_label
from .identity import plain
from .judged_file import JudgedRow, nearest
from .mentions import COMPLAINT, CURRENT_TEXTS, StoredMention, stored_mention, stored_mentions
from .migrations import NO_ISSUE, OTHER_ID, OVERALL_ID
from .names import Names
from .store import Project

_VERDICT_FIELDS = {"words", "label", "request", "opinions"}
_ONLY_ONE_IS_CHECKED = 10  # a row that is marked as checked can't come from a state that wasn't, nor the reverse


class Placed(NamedTuple):
    """A row, and the stored text that it is about."""

    row: JudgedRow
    text_id: int
    text: str

    def span(self, near: CharSpan | None = None) -> CharSpan | None:
        """Of its words. The row may hold only one sentence of the text, or all of it but the end."""
        shift = self.text.find(self.row.text)
        if self.row.span and shift >= 0:
            return self.row.span[0] + shift, self.row.span[1] + shift
        return nearest(self.text, self.row.words, near or self.row.span or (0, 0))


class _State(NamedTuple):
    """A mention as it stood before a version."""

    version: int
    start: int
    stop: int
    prediction: str
    request: bool
    confidence: float
    opinions: str
    topic_id: int | None
    issue_id: int | None


class _Match(NamedTuple):
    placed: Placed
    mention: StoredMention
    states: list[_State]  # the oldest first, and last the one that stands


def missing(file: str, row: JudgedRow) -> ValueError:
    return ValueError(
        f"{file}, row {row.number}: the mention {row.words!r} is not in its text. Correct it, or empty its prediction."
    )


class Edits:
    def __init__(self, project: Project, file: str, *, topics: bool) -> None:
        self.project, self.file, self.has_topics, self.counts = project, file, topics, Counter[str]()
        self.topics, self.issues = Names(project, "topics"), Names(project, "issues")
        self._next = project.value("SELECT version + 1 FROM settings")

    def apply(self, rows: Sequence[Placed]) -> Counter[str]:
        matches, added = self._matches([each for each in rows if each.row.words])
        version = self._version_written(matches)
        bases = [next(state for state in each.states if state.version > version) for each in matches]
        if self.has_topics:
            for field in ("topic", "issue"):
                self._take_new_names(field, matches, bases)
        for match, base in zip(matches, bases, strict=True):
            changed, unlike = (self._differences(match.placed, state) for state in (base, match.states[-1]))
            if "issue" in unlike and self._has_a_leftover_issue(match):
                unlike.remove("issue")
            self.counts["corrected"] += bool(changed & unlike)
            self.counts["older_export"] += bool(unlike - changed) and match.mention.is_corrected
            if changed & unlike:
                self._checked(match.placed, self._correct, match.mention.id, changed & unlike)
        for placed in added:
            self._checked(placed, self._add)
        return self.counts

    def _has_a_leftover_issue(self, match: _Match) -> bool:
        """A row that was moved to another topic still shows the issue that it had there, however often it is read."""
        differences = (self._differences(match.placed, state) for state in match.states if state.prediction)
        return bool(match.placed.row.issue) and any(own & {"topic", "issue"} == {"topic"} for own in differences)

    def _checked(self, placed: Placed, change: Any, *arguments: Any) -> None:
        try:
            change(placed, *arguments)
        except ValueError as error:
            if str(error).startswith(self.file):
                raise
            raise ValueError(f"{self.file}, row {placed.row.number}: {error}") from error

    def _matches(self, rows: Sequence[Placed]) -> tuple[list[_Match], list[Placed]]:
        """A row goes by its id or, without one, by its place. A copy of a row with other words is a new mention."""
        by_text: dict[int, list[Placed]] = defaultdict(list)
        for placed in rows:
            by_text[placed.text_id].append(placed)
        matches, added = [], []
        for text_id, own in by_text.items():
            mentions = {each.id: each for each in stored_mentions(self.project, "text_id = ?", [text_id])}
            states = {at: self._states(each) for at, each in mentions.items()}
            unchanged = [
                each
                for each in own
                if any(
                    "words" not in self._differences(each, state) for state in states.get(each.row.mention_id or 0, ())
                )
            ]
            for placed in own:
                at = placed.row.mention_id if placed.row.mention_id in mentions else None
                is_copy = placed not in unchanged and any(each.row.mention_id == at for each in unchanged)
                if at is None or is_copy:
                    there = [each for each in mentions.values() if each.verdict.span == placed.span()]
                    there.sort(key=lambda each: each.verdict.aspect != placed.row.aspect)
                    at = there[0].id if there else None
                if at is not None:
                    matches.append(_Match(placed, mentions[at], states[at]))
                elif not is_copy and _is_as_judged(placed.row) and not placed.row.is_moved:
                    self.counts["stale_rows"] += 1
                elif placed.row.label:
                    added.append(placed)
        return matches, added

    def _states(self, mention: StoredMention) -> list[_State]:
        query = f"SELECT {', '.join(_State._fields)} FROM history WHERE mention_id = ? ORDER BY version"
        now = (getattr(mention.verdict, name) for name in _State._fields[1:-2])
        last = _State._make([self._next, *now, mention.topic_id, mention.issue_id])
        return [*map(_State._make, self.project.run(query, [mention.id])), last]

    def _differences(self, placed: Placed, state: _State) -> set[str]:
        """The cells of a row that an export of this state would not have."""
        row, text, label = placed.row, placed.text, normalise_label(placed.row.label)
        words, topic = text[state.start : state.stop], self.topics.root(state.topic_id)
        opinions = [plain(text[start:stop]) for start, stop in json.loads(state.opinions)]
        is_elsewhere = row.text == text and row.span != (state.start, state.stop) and not row.is_moved
        differs = {
            "words": not (plain(words) == plain(row.words) or is_same_term(words, row.words)) or is_elsewhere,
            "label": label != normalise_label(state.prediction),
            "request": row.request is not None and row.request != bool(state.request and state.prediction),
            "opinions": row.opinions is not None
            and "".join(row.opinions).replace(" ", "") != "".join(opinions).replace(";", "").replace(" ", ""),
        }
        if self.has_topics and row.topic:
            differs["topic"] = (self.topics.find(row.topic) or 0) != topic
        if self.has_topics and row.issue is not None and state.prediction and (row.issue or not differs.get("topic")):
            differs["issue"] = (self.issues.find(row.issue, topic) or 0 if row.issue else None) != self.issues.root(
                state.issue_id
            )
        return {name for name, is_other in differs.items() if is_other and (label or name == "label")}

    def _version_written(self, matches: Sequence[_Match]) -> int:
        """The version of the project that the file differs from least, and of equals the latest."""
        steps = [0] * (self._next + 1)
        for placed, _, states in (each for each in matches if len(each.states) > 1):
            since = 0
            for state in states:
                cost = len(self._differences(placed, state))
                if placed.row.confidence > 0:  # else the file has none
                    low, high = sorted((placed.row.confidence, state.confidence))
                    cost += _ONLY_ONE_IS_CHECKED * (high == 1 > low + 1e-3)
                steps[since] += cost
                steps[since := state.version] -= cost
        costs = list(accumulate(steps[:-1]))
        return max(range(len(costs)), key=lambda version: (-costs[version], version))

    def _take_new_names(self, field: str, matches: Sequence[_Match], bases: Sequence[_State]) -> None:
        """Where every mention of a topic or an issue has the same other name, it was renamed, or merged into that."""
        names = self.topics if field == "topic" else self.issues
        typed: dict[int, dict[int, str]] = defaultdict(dict)
        for (placed, mention, _), base in zip(matches, bases, strict=True):
            if placed.row.label and (at := names.root(getattr(base, f"{field}_id"))):
                typed[at][mention.id] = " ".join((getattr(placed.row, field) or "").split())
        last = max((each.placed.text_id for each in matches), default=0)
        query = f"""SELECT count(*) FROM {CURRENT_TEXTS} JOIN mentions ON text_id = texts.id
            WHERE {field}_id = ? AND prediction != '' AND text_id <= ?"""
        for at, own in typed.items():
            name, *others = set(own.values())
            if others or not name or names.root(at) != at or (field == "topic" and at in (OVERALL_ID, OTHER_ID)):
                continue
            old, into = names.all[at], names.find(name, names.all[at].topic_id)
            is_respelt = into == at and name != old.name and name.casefold() == old.name.casefold()
            is_stale = name in old.former_names or (into == at and not is_respelt)
            if is_stale or len(own) < max(self.project.value(query, at, last), 2):
                continue
            names.rename(at, name) if into in (None, at) else names.merge(at, into or at)
            say(Notice("renamed", old=old.name, new=name))
        self.issues = Names(self.project, "issues")

    def _correct(self, placed: Placed, mention_id: int, changed: set[str]) -> None:
        row, verdict = placed.row, stored_mention(self.project, mention_id).verdict
        if "words" in changed:
            if (span := placed.span(verdict.span)) is None:
                raise missing(self.file, row)
            aspect = (
                verdict.aspect if verdict.aspect != placed.text[slice(*verdict.span)] else placed.text[slice(*span)]
            )
            opinions = dump([span]) if verdict.implicit else verdict.opinions
            verdict = verdict._replace(start=span[0], stop=span[1], aspect=aspect, opinions=opinions)
        if "opinions" in changed and not verdict.implicit:
            verdict = verdict._replace(opinions=dump(_opinions(placed, verdict.span)))
        if changed & {"label", "request"}:
            is_complaint = normalise_label(row.label) == COMPLAINT
            request = bool(row.request) if "request" in changed else bool(verdict.request) and is_complaint
            verdict = with_label(self.project, verdict, row.label, request=request)
        if changed & _VERDICT_FIELDS:
            set_verdict(self.project, mention_id, verdict)
        self._file(row, mention_id, changed)

    def _file(self, row: JudgedRow, mention_id: int, changed: set[str]) -> None:
        if "topic" in changed and row.topic:
            if not self.project.settings.topics:
                self.project.remember(topics="auto")
            set_topic(self.project, mention_id, self.topics.get(row.topic))
        mention = stored_mention(self.project, mention_id)
        if "issue" in changed and mention.topic_id and mention.verdict.prediction == COMPLAINT:
            set_issue(self.project, mention_id, self.issues.get(row.issue, mention.topic_id) if row.issue else NO_ISSUE)

    def _add(self, placed: Placed) -> None:
        row, project = placed.row, self.project
        if (span := placed.span()) is None:
            raise missing(self.file, row)
        if project.value("SELECT 1 FROM mentions WHERE (text_id, start, stop) = (?, ?, ?)", placed.text_id, *span):
            return  # a repeated row has added it
        verdict = own_verdict(placed.text, span, implicit=row.implicit, opinions=_opinions(placed, span))
        at = add_mention(project, placed.text_id, with_label(project, verdict, row.label, request=bool(row.request)))
        self._file(row, at, {name for name in ("topic", "issue") if self.has_topics and getattr(row, name)})
        self.counts["added"] += 1


def _opinions(placed: Placed, span: CharSpan) -> list[CharSpan]:
    return [place for words in placed.row.opinions or () if (place := nearest(placed.text, words, span))]


def _is_as_judged(row: JudgedRow) -> bool:
    return any(row.shares.values()) and normalise_label(row.label) == max(row.shares, key=row.shares.__getitem__)
