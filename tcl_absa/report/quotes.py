"""Choosing the quotes that prove a figure, in memory that does not grow with the reviews."""

import heapq
import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from modeling_tcl.reviews import Mention
from modeling_tcl.segmenting import SENTENCE_ENDS

_MARGIN, _LONGEST_MENTION = 140, 200
_ENDS = "".join(sorted(SENTENCE_ENDS - set(".!?")))
_SENTENCE_END = re.compile(rf"[.!?]+[\"')\u201d]?(?:\s+|$)|[{_ENDS}]|\n")
Key = TypeVar("Key", bound=Hashable)


@dataclass(order=True)
class Quote:
    rank: tuple[float, int]  # the higher is kept
    text: str = field(compare=False)
    mention: Mention = field(compare=False)
    row: int = field(compare=False)
    topic: str = field(compare=False)
    rating: float = field(compare=False)
    places: tuple[int, ...] = field(compare=False)  # in each split

    @cached_property
    def parts(self) -> tuple[str, str, str]:
        """The mention, between the two sides of the sentences that hold it and its opinions."""
        start, end = self.mention.mention_start, self.mention.mention_end
        first = min([start, *(each.start for each in self.mention.opinions)])
        last = max([end, *(each.end for each in self.mention.opinions)])
        left, right = max(start - _MARGIN, 0), end + _MARGIN
        ends = [match.end() for match in _SENTENCE_END.finditer(self.text, left, first)]
        before = self.text[ends[-1] if ends else left : start]
        closing = _SENTENCE_END.search(self.text, last, right)
        after = self.text[end : closing.end() if closing else right].rstrip()
        if left and not ends:
            before = "\u2026" + before.split(" ", 1)[-1]
        if right < len(self.text) and not closing:
            after = after.rsplit(" ", 1)[0] + "\u2026"
        return before, self.mention.mention[:_LONGEST_MENTION], after


class Best(Generic[Key]):
    """For each key, the `count` highest quotes that it was offered."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.heaps: dict[Key, list[Quote]] = defaultdict(list)

    def offer(self, key: Key, quote: Quote) -> None:
        heap = self.heaps[key]
        (heapq.heappush if len(heap) < self.count else heapq.heappushpop)(heap, quote)

    def of(self, key: Key, count: int | None = None) -> list[Quote]:
        return sorted(self.heaps.get(key, ()), reverse=True)[:count]

    def distinct(self, key: Key, count: int) -> list[Quote]:
        unlike: dict[tuple[str, str, str], Quote] = {}
        for quote in self.of(key):
            unlike.setdefault(quote.parts, quote)
        return list(unlike.values())[:count]
