"""A file's mentions under topics and issues."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from modeling_tcl.reviews import Mention, Review, Topics

from ..prediction.languages import ENGLISH as ENGLISH_CODE
from ..prediction.languages import language_of
from .encoder import ENGLISH, MULTILINGUAL, TopicEncoder, topic_encoder
from .finding import find_topics
from .issues import Issue, find_issues, nearest_issues
from .lists import OVERALL
from .mentions import Mentions
from .sorting import TopicSorter

_SAMPLED_TEXTS, _OTHER_LANGUAGES = 300, 0.05


class Filed(NamedTuple):
    topic: str
    issue: str = ""


@dataclass(frozen=True)
class Headings:
    """All that was found, as plain data. With the same encoder, it files any later mention in the same way."""

    encoder: str
    topics: Topics
    issues: dict[str, list[Issue]] = field(default_factory=dict)  # by topic


def encoder_name(texts: Iterable[str], topics: Topics | None = None) -> str:
    """The multilingual one, if a twentieth of the texts or the topics' names are not in English."""
    count_pieces = topic_encoder(ENGLISH).count_pieces

    def share(sample: list[str]) -> float:
        return sum(language_of(text, count_pieces) != ENGLISH_CODE for text in sample) / max(len(sample), 1)

    written = (text for text in texts if text.strip())
    sample = nsmallest(_SAMPLED_TEXTS, written, key=lambda text: zlib.crc32(text.encode(errors="replace")))
    is_mixed = share(sample) >= _OTHER_LANGUAGES or share([", ".join(topics or ())]) > 0
    return MULTILINGUAL if is_mixed else ENGLISH


class Filing:
    """Gives each mention of these reviews its topic and its issue.

    Args:
        reviews: Starts a pass over them.
        given: Topics, or all that an earlier filing found. Without them, topics are found.
    """

    def __init__(self, reviews: Callable[[], Iterable[Review]], given: Topics | Headings | None = None) -> None:
        topics = given.topics if isinstance(given, Headings) else given
        name = given.encoder if isinstance(given, Headings) else encoder_name((r.text for r in reviews()), topics)
        encoder = topic_encoder(name)
        self._mentions = mentions = Mentions(reviews(), encoder)
        if topics is None:
            topics = {topic: [] for topic in find_topics(mentions, encoder)}
        self.headings = Headings(name, topics, dict(given.issues) if isinstance(given, Headings) else {})
        sorter = TopicSorter(topics, encoder)
        chosen = sorter(mentions.readings, mentions.vectors)
        self._filed = [Filed(sorter.names[at]) for at in chosen]
        for at, topic in enumerate(sorter.names):
            if topic != OVERALL:
                self._group(topic, np.flatnonzero((chosen == at) & mentions.is_complaint), encoder)

    def _group(self, topic: str, places: np.ndarray, encoder: TopicEncoder) -> None:
        mentions, issues = self._mentions, self.headings.issues
        vectors = mentions.vectors[places]
        if topic not in issues and len(places):
            readings = [mentions.readings[at] for at in places]
            issues[topic] = find_issues(readings, vectors, mentions.counts[places], encoder)
        for at, issue in zip(places, nearest_issues(vectors, issues.get(topic, []), encoder), strict=True):
            self._filed[at] = Filed(topic, issue)

    def __call__(self, text: str, mention: Mention) -> Filed:
        return self._filed[self._mentions.index(text, mention)]
