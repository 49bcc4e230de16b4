"""One pass over the judged reviews: which of them praise and blame each topic, in which words, and the best quotes."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from modeling_tcl.labels import normalise_label
from modeling_tcl.reviews import Mention, Review

from ..prediction.word_forms import spelling_key
from ..topics.lists import GENERAL, OTHER
from .dimensions import NOWHERE, Dimensions, Split
from .quotes import Best, Quote

QUOTES_PER_TOPIC, QUOTES_PER_CELL, UNSURE_ROWS = 600, 60, 20
_KEPT_PHRASES = 2000


class SortedReview(NamedTuple):
    number: int  # of its row
    cells: Sequence[Any]
    review: Review
    filed: Sequence[tuple[str, str]]  # each mention's topic and issue


class Phrases(Counter[str]):
    def note(self, phrase: str) -> None:
        self[spelling_key(phrase)[:60]] += 1
        if len(self) > _KEPT_PHRASES:  # most occur once, so the rare ones have to go
            for rare, _ in self.most_common()[_KEPT_PHRASES // 2 :]:
                del self[rare]

    def top(self, count: int) -> list[str]:
        """Of equally common ones, the shortest."""
        return sorted(self, key=lambda each: (-self[each], len(each), each))[:count]


@dataclass
class TopicTally:
    name: str
    reviews: int = 0
    by_label: dict[str, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("i")))  # which reviews
    issues: Counter[str] = field(default_factory=Counter)  # the reviews of each
    aspects: Phrases = field(default_factory=Phrases)
    opinions: dict[str, Phrases] = field(default_factory=lambda: defaultdict(Phrases))  # by label

    def count(self, label: str | None) -> int:
        return len(self.by_label.get(label or "", ()))

    def largest_issues(self, most: int) -> list[tuple[str, int]]:
        return sorted(self.issues.items(), key=lambda pair: (-pair[1], pair[0]))[:most]

    def members(self, label: str | None) -> np.ndarray:
        return np.array(self.by_label.get(label or "", ()), dtype=np.int64)


class Tallies:
    """Everything counts reviews, not mentions: one review can both praise and blame a topic, and each at most once."""

    def __init__(self, rows: Iterable[SortedReview], labels: Sequence[str], dimensions: Dimensions) -> None:
        self.labels, self.dimensions = labels, dimensions
        self.complaint, self.praise, self.neutral = map(self._label_for, ("negative", "positive", "neutral"))
        self.splits: list[Split] = [*filter(None, [dimensions.time]), *dimensions.by]
        self.topics: dict[str, TopicTally] = {}
        self.ratings, self.places = array("d"), [array("i") for _ in self.splits]
        self.statuses: Counter[str] = Counter()
        self.mentions = 0
        self.quotes = Best[tuple[str, str]](QUOTES_PER_TOPIC)  # by topic and label
        self.cell_quotes = Best[tuple[str, int, int]](QUOTES_PER_CELL)  # by topic, split and group
        self.unsure = Best[None](UNSURE_ROWS)
        for row in rows:
            self._add(row)

    def _label_for(self, sentiment: str) -> str | None:
        return next((label for label in self.labels if normalise_label(label) == sentiment), None)

    @property
    def reviews(self) -> int:
        return len(self.ratings)

    def ranked(self) -> list[TopicTally]:
        """By complaints, and `overall` and `other` last."""
        return sorted(
            self.topics.values(),
            key=lambda own: (
                own.name in GENERAL,
                own.name == OTHER,
                -own.count(self.complaint),
                -own.reviews,
                own.name,
            ),
        )

    def _add(self, row: SortedReview) -> None:
        review, index, rating = row.review, self.reviews, self.dimensions.rating(row.cells)
        places = tuple(split.place(row.cells) for split in self.splits)
        self.ratings.append(rating)
        for own, place in zip(self.places, places, strict=True):
            own.append(place)
        self.statuses[review.status] += 1
        tone = Counter(mention.prediction for mention in review.mentions)
        clearest: dict[tuple[str, str], Quote] = {}
        for (topic, _), mention in zip(row.filed, review.mentions, strict=True):
            self.mentions += 1
            tally, label = (
                self.topics.get(topic) or self.topics.setdefault(topic, TopicTally(topic)),
                mention.prediction,
            )
            if not mention.implicit:
                tally.aspects.note(mention.mention)
            for opinion in mention.opinions:
                tally.opinions[label].note(opinion.text)
            about = (review.text, mention, row.number, topic, rating, places)
            quote = Quote((_clearness(mention, topic, tone), -self.mentions), *about)
            clearest[topic, label] = max(quote, clearest.get((topic, label), quote))
            self.unsure.offer(None, Quote((-mention.confidence, -self.mentions), *about))
        for topic in {topic for topic, _ in row.filed}:
            self.topics[topic].reviews += 1
        for topic, issue in {
            filed for filed, each in zip(row.filed, review.mentions, strict=True) if each.prediction == self.complaint
        }:
            self.topics[topic].issues.update(filter(None, [issue]))
        for (topic, label), quote in clearest.items():
            self.topics[topic].by_label[label].append(index)
            self.quotes.offer((topic, label), quote)
            for split, place in enumerate(places if label == self.complaint else ()):
                if place != NOWHERE:
                    self.cell_quotes.offer((topic, split, place), quote)

    def complaints_by(self, split: int, topics: Sequence[TopicTally]) -> tuple[np.ndarray, np.ndarray]:
        """The reviews with a complaint, [topics, groups], and all reviews, [groups]."""
        places, size = np.array(self.places[split], dtype=np.int64), len(self.splits[split].groups)

        def counted(own: np.ndarray) -> np.ndarray:
            return np.bincount(own[own != NOWHERE], minlength=size)

        counts = [counted(places[topic.members(self.complaint)]) for topic in topics]
        return np.array(counts, dtype=np.int64).reshape(len(topics), size), counted(places)


def _clearness(mention: Mention, topic: str, tone: Counter[str]) -> float:
    """A clear quote is judged with confidence, has opinion words, names its topic, and agrees with its review."""
    agreement = tone[mention.prediction] / (tone.total() + 1)
    names_topic = topic.casefold() in mention.mention.casefold()
    return mention.confidence + 0.2 * agreement + 0.1 * bool(mention.opinions) + 0.03 * names_topic
