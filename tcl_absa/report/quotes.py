"""The quotes that prove a figure, and the reviews that travel inside the HTML file."""

import base64
import gzip
import json
import math
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from modeling_tcl.segmenting import SENTENCE_ENDS
from modeling_tcl.spans import CharSpan

from ..project.mentions import CURRENT_TEXTS, stored_mention
from ..project.store import among
from ..topics.readings import stems
from .reviews import Reviews, Selection

_MARGIN, _LONGEST_MENTION, _CANDIDATES, _GOOD_LENGTH = 140, 200, 25, 90
_ENDS = "".join(sorted(SENTENCE_ENDS - set(".!?")))
_SENTENCE_END = re.compile(rf"[.!?]+[\"')\u201d]?(?:\s+|$)|[{_ENDS}]|\n")
_PACKED_BYTES, _UNPACKED_BYTES, _CHUNK = 7_000_000, 30_000_000, 1000


class Quote(NamedTuple):
    review: int  # its place
    before: str
    words: str
    after: str


def in_its_sentence(text: str, span: CharSpan) -> tuple[str, str, str]:
    start, end = span
    left, right = max(start - _MARGIN, 0), end + _MARGIN
    ends = [match.end() for match in _SENTENCE_END.finditer(text, left, start)]
    before, closing = text[ends[-1] if ends else left : start], _SENTENCE_END.search(text, end, right)
    after = text[end : closing.end() if closing else right].rstrip()
    if left and not ends:
        before = "\u2026" + before.split(" ", 1)[-1]
    if right < len(text) and not closing:
        after = after.rsplit(" ", 1)[0] + "\u2026"
    return before, text[start:end][:_LONGEST_MENTION], after


class Quotes:
    def __init__(self, reviews: Reviews) -> None:
        self.reviews, self.shown = reviews, set[int]()

    def _quote(self, at: int) -> Quote:
        project, mentions = self.reviews.project, self.reviews.mentions
        mention = stored_mention(project, int(mentions.id[at]))
        near = [own for own in mention.verdict.opinion_spans if abs(own[0] - mention.verdict.start) < _GOOD_LENGTH]
        starts, stops = zip(mention.verdict.span, *near, strict=True)
        text = project.value("SELECT text FROM texts WHERE id = ?", mention.text_id)
        return Quote(int(mentions.review[at]), *in_its_sentence(text, (min(starts), max(stops))))

    def best(self, selection: Selection, count: int, name: str = "") -> list[Quote]:
        """Of the surest mentions, those that use the name's words and are neither a fragment nor a paragraph."""
        own = self.reviews.mentions_of(selection)
        surest = own[np.argsort(-self.reviews.mentions.confidence[own], kind="stable")[:_CANDIDATES]]
        wanted = stems(name)

        def merit(quote: Quote) -> float:
            length = len("".join(quote[1:])) + 1
            return len(wanted & stems(quote.words)) / max(len(wanted), 1) - 0.4 * abs(math.log(length / _GOOD_LENGTH))

        chosen: list[Quote] = []
        for quote in sorted(map(self._quote, surest.tolist()), key=merit, reverse=True):
            if len(chosen) < count and not any(each.review == quote.review or each[1:] == quote[1:] for each in chosen):
                chosen.append(quote)
        self.shown.update(each.review for each in chosen)
        return chosen

    def about(self, at: int) -> str:
        """A review's date, groups and rating, and the id by which the export and the search find it."""
        dimensions = self.reviews.dimensions
        groups = (split.groups[split.places[at]] for split in dimensions.by if split.places[at] >= 0)
        rating = (
            f"{dimensions.ratings[at]:g} of {dimensions.scale.top}"
            if dimensions.scale and dimensions.ratings[at] >= 0
            else ""
        )
        return " · ".join(
            filter(None, [str(dimensions.days[at] or ""), *groups, rating, f"review {dimensions.ids[at]}"])
        )

    def _entries(self, places: Collection[int]) -> Iterator[list[Any]]:
        reviews, mentions, ids = self.reviews, self.reviews.mentions, among(self.reviews.ids[list(places)].tolist())
        texts: dict[int, dict[int, list[Any]]] = {}
        query = (
            f"SELECT review_id, texts.id, heading, text FROM {CURRENT_TEXTS} WHERE review_id IN {ids} AND text != ''"
        )
        for review, text_id, heading, text in reviews.project.run(query):
            texts.setdefault(review, {})[text_id] = [heading, text, []]
        query = f"""SELECT mentions.id, text_id, start, stop, opinions FROM texts
            JOIN mentions ON text_id = texts.id WHERE review_id IN {ids}"""
        spans = {at: rest for at, *rest in reviews.project.run(query)}
        for at in places:
            own = texts.get(int(reviews.ids[at]), {})
            for row in range(*np.searchsorted(mentions.review, [at, at + 1])):
                text_id, start, stop, opinions = spans[int(mentions.id[row])]
                filed = (int(each[row]) for each in (mentions.kind, mentions.topic, mentions.issue))
                own[text_id][2].append([*filed, start, stop, *(end for span in json.loads(opinions) for end in span)])
            periods = (-1 if each is None else int(each.places[at]) for each in (reviews.time, reviews.since))
            flags = int(reviews.is_read[at]), int(reviews.dimensions.ratings[at] >= 0)
            yield [
                at,
                self.about(at),
                *flags,
                *periods,
                [int(each.places[at]) for each in reviews.splits],
                [*own.values()],
            ]

    def packed(self) -> tuple[list[str], int]:
        """The quoted reviews, and a random sample of as many others as fit: JSON in gzip in base64; and their count."""
        others = np.random.default_rng(0).permutation(len(self.reviews)).tolist()
        order, parts, sizes, count = [*self.shown, *(at for at in others if at not in self.shown)], [], np.zeros(2), 0
        while count < len(order) and (count < len(self.shown) or (sizes < (_PACKED_BYTES, _UNPACKED_BYTES)).all()):
            chunk = order[count : count + _CHUNK]
            chunk = chunk[: max(int(np.searchsorted(self.reviews.lengths[chunk].cumsum(), _PACKED_BYTES // 4)), 1)]
            data = json.dumps(list(self._entries(chunk)), ensure_ascii=False, separators=(",", ":")).encode(
                errors="replace"
            )
            parts.append(base64.b64encode(packed := gzip.compress(data, 6, mtime=0)).decode())
            sizes, count = sizes + np.array([len(packed), len(data)]), count + len(chunk)
        return parts, count
