"""The reviews that a report covers, as arrays. Every figure, and every list behind one, is a `Selection` of them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from modeling_tcl.labels import normalise_label

from ..prediction.word_forms import singular, spelling_key
from ..project.mentions import CURRENT_TEXTS
from ..project.names import Names
from ..project.store import Project
from ..topics.lists import OTHER
from .dimensions import NOWHERE, Dimensions, ReportChoice, Split, find_dimensions

COMPLAINT, PRAISE, REQUEST = range(3)  # the kinds of mention. Any other labels follow
_FOREIGN_SHARE = 0.05  # fewer texts that pass for another language are mostly odd English
_PRAISING, _FOR_A_SCALE = 10, 20  # reviews


class Selection(NamedTuple):
    """The reviews that were read and, of those that are given here, have such a mention, period and group."""

    kind: int | None = None
    topic: int | None = None
    issue: int | None = None
    first: int | None = None
    stop: int | None = None
    split: int | None = None
    group: int | None = None
    is_recent: bool | None = None  # with `--since`
    is_rated: bool | None = None  # True takes those that weren't read too

    @property
    def has_mention(self) -> bool:
        return (self.kind, self.topic, self.issue) != (None, None, None)


class Mentions(NamedTuple):
    """A column for each field."""

    id: np.ndarray
    review: np.ndarray
    kind: np.ndarray
    topic: np.ndarray
    issue: np.ndarray  # NOWHERE for none
    confidence: np.ndarray


class Reviews:
    def __init__(self, project: Project, choice: ReportChoice) -> None:
        self.project, self.choice = project, choice
        self.dimensions: Dimensions = find_dimensions(project, choice)
        self.ids, self.time, self.splits = self.dimensions.ids, self.dimensions.time, self.dimensions.by
        self._read_texts()
        self._read_mentions()
        self._even_out_scales()
        self._members: dict[tuple[int | None, ...], np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def _places(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these reviews are covered, and the places of those."""
        is_covered = np.isin(ids, self.ids)
        return is_covered, np.searchsorted(self.ids, ids[is_covered])

    def _read_texts(self) -> None:
        query = f"""SELECT review_id, sum(length(text) * (status != 'empty_text')), max(status IS NULL),
            max(status IN ('ok', 'no_aspect', 'not_mentioned')), max(status = 'too_long'), min(is_read)
            FROM {CURRENT_TEXTS} GROUP BY review_id"""
        rows = np.nan_to_num(np.array(self.project.run(query).fetchall(), dtype=float)).astype(np.int64)
        is_covered, places = self._places(rows[:, 0])
        columns = np.zeros((5, len(self)), np.int64)
        columns[:, places] = rows[is_covered, 1:].T
        self.lengths = columns[0]
        is_waiting, is_judged, is_long, is_known = columns[1:] > 0
        is_foreign = is_judged & ~is_known & ((is_judged & ~is_known).sum() >= _FOREIGN_SHARE * is_judged.sum())
        self.is_read = is_judged & ~is_foreign
        reasons = {
            "no_text": ~(is_judged | is_waiting | is_long),
            "other_language": is_foreign,
            "too_long": is_long & ~is_judged,
            "not_judged": is_waiting & ~(is_judged | is_long),
        }
        self.left_out = {reason: int(own.sum()) for reason, own in reasons.items() if own.any()}

    def _read_mentions(self) -> None:
        labels = list(map(normalise_label, self.project.settings.labels))
        self.kinds = [
            "negative",
            "positive",
            "request",
            *(own for own in labels if own not in ("negative", "positive")),
        ]
        self.has_complaints = "negative" in labels
        topics, issues = Names(self.project, "topics"), Names(self.project, "issues")
        kinds: dict[str, int] = {}
        topic_places: dict[str, int] = {}
        issue_places: dict[tuple[int, str], int] = {}
        query = f"""SELECT mentions.id, review_id, prediction, request, topic_id, issue_id, confidence, aspect
            FROM {CURRENT_TEXTS} JOIN mentions ON text_id = texts.id WHERE prediction != '' ORDER BY review_id"""
        read, rows = set(self.ids[self.is_read].tolist()), []
        for at, review, label, request, topic_id, issue_id, confidence, aspect in self.project.run(query):
            if label not in kinds:
                self.kinds += [normalise_label(label)] if normalise_label(label) not in self.kinds else []
                kinds[label] = self.kinds.index(normalise_label(label))
            if review in read:
                name = topics.name(topic_id) or singular(spelling_key(aspect)) or OTHER
                topic, issue = topic_places.setdefault(name, len(topic_places)), issues.name(issue_id)
                place = issue_places.setdefault((topic, issue), len(issue_places)) if issue else NOWHERE
                rows.append((at, review, REQUEST if request else kinds[label], topic, place, round(1000 * confidence)))
        self.topics, self.issues = list(topic_places), list(issue_places)
        found = Mentions(*np.array(rows, dtype=np.int64).reshape(-1, len(Mentions._fields)).T.copy())
        self.mentions = found._replace(review=self._places(found.review)[1])

    def _even_out_scales(self) -> None:
        """On a scale of 10, reviews that only praise seldom have a 4 or a 5. Where many do, theirs is a scale of 5."""
        dimensions, ratings = self.dimensions, self.dimensions.ratings
        if dimensions.scale is None or dimensions.scale.top != 10:
            return
        praising = np.setdiff1d(*(self.mentions.review[self.mentions.kind == kind] for kind in (PRAISE, COMPLAINT)))
        glad = ratings[praising][~np.isnan(ratings[praising])]
        low, middle = (int(((glad >= start) & (glad < start + 2)).sum()) for start in (4, 6))
        if low < max(_PRAISING, 0.2 * len(glad), 3 * middle):
            return
        name = dimensions.scale.column
        days = np.array([day.toordinal() if day else np.nan for day in dimensions.days], dtype=float)
        first_of_ten = np.nan_to_num(days[ratings > 5], nan=np.inf).min(initial=np.inf)  # a site may change its scale
        is_later = ~(days < first_of_ten)
        for places in (dimensions.files, is_later, *(split.places for split in self.splits)):
            groups = (places == place for place in np.unique(places[ratings <= 5]))
            of_five = [
                own for own in groups if (ratings[own] <= 5).sum() >= _FOR_A_SCALE and not (ratings[own] > 5).any()
            ]
            if of_five and 2 * np.any(of_five, axis=0)[praising][~np.isnan(ratings[praising])][glad < 6].sum() > low:
                ratings[is_of_five := np.any(of_five, axis=0)] *= 2
                dimensions.remark(
                    f"{is_of_five.sum():,} ratings in {name!r} are out of 5, and were put on the scale of 10."
                )
                return
        dimensions.remark(
            f"{name!r} seems to mix ratings out of 5 and out of 10. Write them as 4/5 and 8/10. "
            "The report does without ratings."
        )
        dimensions.scale, ratings[:] = None, np.nan

    @cached_property
    def since(self) -> Split | None:
        """With `--since`, the two periods that are compared."""
        if (first := self.choice.since) is None or self.time is None:
            return None
        places = np.array([NOWHERE if day is None else int(day >= first) for day in self.dimensions.days])
        return Split(self.time.name, ["before", f"{first:%Y-%m}" if first.day == 1 else str(first)], places)

    def mentions_of(self, selection: Selection) -> np.ndarray:
        """The places of the mentions that it asks for."""
        key = selection[:3]
        if key not in self._members:
            if selection.issue is not None:
                own = self.mentions_of(Selection(topic=self.issues[selection.issue][0]))
                own = own[self.mentions.issue[own] == selection.issue]
            elif selection.topic is not None:
                own = self._by_topic[selection.topic]
            else:
                own = np.arange(len(self.mentions.id))
            self._members[key] = own if selection.kind is None else own[self.mentions.kind[own] == selection.kind]
        return self._members[key]

    @cached_property
    def _by_topic(self) -> list[np.ndarray]:
        order = np.argsort(self.mentions.topic, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.mentions.topic, minlength=len(self.topics)))[:-1])

    def select(self, selection: Selection) -> np.ndarray:
        """The places of its reviews, ascending."""
        if selection.has_mention:
            own = self.mentions.review[self.mentions_of(selection)]
            own = own[np.diff(own, prepend=-1) > 0]
        else:
            own = np.flatnonzero(~np.isnan(self.dimensions.ratings) if selection.is_rated else self.is_read)
        if selection.first is not None and selection.stop is not None and self.time:
            own = own[(self.time.places[own] >= selection.first) & (self.time.places[own] < selection.stop)]
        if selection.split is not None:
            own = own[self.splits[selection.split].places[own] == selection.group]
        if selection.is_recent is not None and self.since:
            own = own[self.since.places[own] == selection.is_recent]
        return own

    def count(self, selection: Selection) -> int:
        return len(self.select(selection))

    def counts(self, selection: Selection, split: Split) -> np.ndarray:
        """By the split's groups."""
        places = split.places[self.select(selection)]
        return np.bincount(places[places != NOWHERE], minlength=len(split.groups))
