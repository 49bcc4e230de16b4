"""The report's answers: what to fix first, what it costs, what changed, and who differs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..topics.lists import GENERAL
from .dimensions import Split
from .statistics import Cost, NoCosts, Rise, differences, rises, star_costs
from .tallies import Tallies, TopicTally

MOST_LISTED, MOST_COMPARED = 100, 20


@dataclass
class Comparison:
    """Complaints by period or by group."""

    split: Split
    index: int  # among the splits
    counts: np.ndarray  # [compared topics, groups]
    totals: np.ndarray  # [groups]
    marks: np.ndarray  # like `counts`: 1 for a rise or an excess, and -1 for a shortfall

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.counts / np.maximum(self.totals, 1))


class Excess(NamedTuple):
    comparison: Comparison
    topic: int
    group: int
    elsewhere: float  # the share among all other reviews


class Findings:
    def __init__(self, tallies: Tallies) -> None:
        self.tallies, complaint = tallies, tallies.complaint
        ranked = tallies.ranked()
        self.topics = [own for at, own in enumerate(ranked) if at < MOST_LISTED or own.name in GENERAL]
        self.unlisted = len(ranked) - len(self.topics)
        # They lead `topics`, so the two share their indices.
        self.compared = [own for own in ranked if own.count(complaint) and own.name not in GENERAL][:MOST_COMPARED]
        self.costs: dict[int, Cost] = {}
        self.no_costs = ""
        self.rises: dict[int, Rise] = {}
        self.time: Comparison | None = None
        self.groups: list[Comparison] = []
        if self.compared and tallies.dimensions.ratings:
            self._find_costs([*self.compared, *(own for own in ranked[-2:] if own.name in GENERAL)])
        for index, split in enumerate(tallies.splits if self.compared else ()):
            counts, totals = tallies.complaints_by(index, self.compared)
            if split is tallies.dimensions.time:
                self.rises, marks = rises(counts, totals), np.zeros_like(counts)
                for topic, rise in self.rises.items():
                    marks[topic, rise.first : rise.stop] = 1
                self.time = Comparison(split, index, counts, totals, marks)
            else:
                overall = np.array([own.count(complaint) for own in self.compared])
                marks = differences(counts, totals, overall, tallies.reviews)
                self.groups.append(Comparison(split, index, counts, totals, marks))

    def _find_costs(self, topics: list[TopicTally]) -> None:
        tallies = self.tallies
        marks = np.zeros((2, tallies.reviews, len(topics)), dtype=bool)
        for side, label in enumerate((tallies.complaint, tallies.praise)):
            for at, topic in enumerate(topics):
                marks[side, topic.members(label), at] = True
        try:
            costs = star_costs(np.array(tallies.ratings), *marks)
        except NoCosts as reason:
            self.no_costs = str(reason)
        else:
            self.costs = {at: cost for at, cost in costs.items() if at < len(self.compared)}

    def costliest(self) -> int | None:
        """The topic whose complaints take most stars off the mean rating."""
        losses = {
            at: cost.stars * self.compared[at].count(self.tallies.complaint)
            for at, cost in self.costs.items()
            if cost.is_clear
        }
        return max(losses, key=losses.__getitem__, default=None)

    def liked(self) -> list[int]:
        """Topics with twice as much praise as blame, but for the three to fix first."""
        tallies = self.tallies
        liked = [
            at
            for at, own in enumerate(self.topics)
            if at >= min(len(self.compared), 3) and own.name not in GENERAL
            if own.count(tallies.praise) > 2 * own.count(tallies.complaint)
        ]
        return sorted(liked, key=lambda at: -self.topics[at].count(tallies.praise))[:3]

    def excesses(self) -> list[Excess]:
        """The widest gap first."""
        found = []
        for each in self.groups:
            for topic, group in np.argwhere(each.marks > 0).tolist():
                others = self.compared[topic].count(self.tallies.complaint) - each.counts[topic, group]
                found.append(Excess(each, topic, group, others / (self.tallies.reviews - each.totals[group])))
        return sorted(found, key=lambda own: own.elsewhere - own.comparison.shares[own.topic, own.group])
