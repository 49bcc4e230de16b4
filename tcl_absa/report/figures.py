"""All that a report says. Its HTML, its JSON and its workbook only lay this out."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..project.cells import stored_files
from ..project.store import Project
from ..topics.lists import GENERAL, OTHER
from .costs import Cost, NoCosts, find_costs, promoter_scores
from .dimensions import NOWHERE, ReportChoice, Split
from .findings import Finding, find_changes, find_differences, with_new_topics
from .reviews import COMPLAINT, PRAISE, REQUEST, Reviews, Selection

MOST_LISTED, MOST_COMPARED, MOST_GROUPS = 100, 20, 40


class Issue(NamedTuple):
    at: int
    name: str
    reviews: int
    complaints: int
    requests: int

    @property
    def is_a_fault(self) -> bool:
        """Its name is then that of a complaint, and not of what is asked for."""
        return self.complaints > self.requests


class Topic(NamedTuple):
    at: int
    name: str
    counts: list[int]  # of reviews, by kind of mention
    issues: list[Issue]  # the largest first

    @property
    def is_general(self) -> bool:
        return self.name in GENERAL


class Figures:
    def __init__(self, project: Project, choice: ReportChoice) -> None:
        self.reviews = reviews = Reviews(project, choice)
        files, self.scale = stored_files(project), reviews.dimensions.scale
        self.title = ", ".join(each.name for each in files) if project.settings.job else project.path.stem
        self.topics = self._ranked()
        specific = [each for each in self.topics[:MOST_LISTED] if each.counts[COMPLAINT] and not each.is_general]
        self.compared, tested = specific[:MOST_COMPARED], [each.at for each in specific]
        issues = [issue.at for topic in self.topics for issue in topic.issues]
        self.changes = with_new_topics(reviews, find_changes(reviews, tested, issues))
        self.marks = find_differences(reviews, tested, self.changes)
        self.findings = [*self.changes, *(each for each in self.marks if each.kind == "difference")]
        self.no_costs = ""
        self.costs = self._costs(reviews.dimensions.ratings) if self.scale else {}
        self.promoters = (
            promoter_scores(reviews.dimensions.ratings) if self.scale and self.scale.asks_for_recommending else None
        )
        self.promoter_costs = self._costs(self.promoters) if self.promoters is not None and self.costs else {}

    def _ranked(self) -> list[Topic]:
        """By complaints, and `overall` and `other` last."""
        reviews, issues = self.reviews, defaultdict(list)
        for at, (topic, name) in enumerate(reviews.issues):
            counts = (reviews.count(Selection(kind, issue=at)) for kind in (None, COMPLAINT, REQUEST))
            issues[topic].append(Issue(at, name, *counts))
        topics = [
            Topic(
                *(at, name, [reviews.count(Selection(kind, at)) for kind in range(len(reviews.kinds))]),
                issues=sorted(issues[at], key=lambda each: (-each.reviews, each.name)),
            )
            for at, name in enumerate(reviews.topics)
        ]
        return sorted(
            topics,
            key=lambda own: (own.is_general, own.name == OTHER, -own.counts[COMPLAINT], -sum(own.counts), own.name),
        )

    def _costs(self, ratings: np.ndarray) -> dict[int, Cost]:
        """A general verdict is no cause of a rating but the same thing in words, so it is not held equal."""
        reviews, topics = self.reviews, [*self.compared, *(each for each in self.topics if each.name == OTHER)]
        marks = np.zeros((2, len(reviews), len(topics)), dtype=bool)
        for side in (COMPLAINT, PRAISE):
            for at, topic in enumerate(topics):
                marks[side, reviews.select(Selection(side, topic.at)), at] = True
        try:
            complaints, praise = marks[:, reviews.is_read]
            costs = find_costs(ratings[reviews.is_read], complaints, praise, int((~np.isnan(ratings)).sum()))
        except NoCosts as reason:
            self.no_costs = self.no_costs or str(reason)
            return {}
        return {topics[at].at: cost for at, cost in costs.items() if not topics[at].is_general}

    @cached_property
    def listed(self) -> list[Topic]:
        return [each for at, each in enumerate(self.topics) if at < MOST_LISTED or each.is_general]

    def mean(self, values: np.ndarray | None = None) -> float | None:
        """Of the ratings, or of these."""
        values = self.reviews.dimensions.ratings if values is None else values
        return None if np.isnan(values).all() else float(np.nanmean(values))

    def means(self, split: Split, values: np.ndarray | None = None) -> list[float | None]:
        values = self.reviews.dimensions.ratings if values is None else values
        counts = ~np.isnan(values) & (split.places != NOWHERE)
        sizes, sums = (np.bincount(split.places[counts], own, len(split.groups)) for own in (None, values[counts]))
        return [float(total / size) if size else None for total, size in zip(sums, sizes, strict=True)]

    def shares(self, selection: Selection, split: Split) -> list[float | None]:
        counts, sizes = (self.reviews.counts(each, split).tolist() for each in (selection, Selection()))
        return [count / size if size else None for count, size in zip(counts, sizes, strict=True)]

    def shown_groups(self, at: int) -> list[int]:
        """The largest, and any that stand out."""
        sizes = self.reviews.counts(Selection(), self.reviews.splits[at])
        largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist()
        marked = [each.selection.group for each in self.findings if each.selection.split == at][:MOST_GROUPS]
        return sorted({*largest, *filter(None, marked)})

    def about(self, selection: Selection) -> list[Finding]:
        """The changes of this topic or issue."""
        return [each for each in self.changes if each.selection[:3] == selection[:3] and not each.is_about_ratings]

    def largest_issues(self, field: str) -> list[tuple[Topic, Issue]]:
        """By their "complaints" or their "requests"."""
        pairs = ((topic, issue) for topic in self.listed for issue in topic.issues if getattr(issue, field) > 1)
        return sorted(pairs, key=lambda pair: (-getattr(pair[1], field), pair[1].name))

    def loved(self) -> list[Topic]:
        """Topics with more praise than blame."""
        loved = (each for each in self.listed if each.counts[PRAISE] > each.counts[COMPLAINT] and not each.is_general)
        return sorted(loved, key=lambda each: -each.counts[PRAISE])

    def subject(self, selection: Selection) -> tuple[str | None, str | None]:
        """The names of its topic and its issue."""
        topic, issue = (selection.topic, None) if selection.issue is None else self.reviews.issues[selection.issue]
        return None if topic is None else self.reviews.topics[topic], issue

    def group(self, selection: Selection) -> dict[str, str] | None:
        if selection.split is None or selection.group is None:
            return None
        split = self.reviews.splits[selection.split]
        return {split.name: split.groups[selection.group]}
