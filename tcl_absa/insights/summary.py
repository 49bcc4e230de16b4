"""From judged reviews to the figures and quotes of the report, in memory that does not grow with the reviews."""

import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from modeling_tcl.reviews import Mention, Review
from preprocessing.labels import normalise_label
from preprocessing.tables.table import cell_text

from .variants import merge_plurals, spelling_key

_QUOTES_PER_LABEL, _QUOTE_MARGIN, _UNSURE_ROWS = 3, 140, 20
_HEADLINES, _MAX_GROUPS = 4, 40
_ISO_DATE = re.compile(r"(\d{4}-\d{2})-\d{2}(?:[ T].*)?")


@dataclass(frozen=True, order=True)
class Quote:
    rank: float
    before: str
    mention: str
    after: str
    prediction: str
    confidence: float
    row: int = field(compare=False)


def _quote(number: int, text: str, mention: Mention, rank: float) -> Quote:
    start, end = mention.mention_start, mention.mention_end
    before, after = text[min(mention.context[0], start) : start], text[end : max(mention.context[1], end)]
    if len(before) > _QUOTE_MARGIN:
        before = "\u2026" + before[-_QUOTE_MARGIN:].split(" ", 1)[-1]
    if len(after) > _QUOTE_MARGIN:
        after = after[:_QUOTE_MARGIN].rsplit(" ", 1)[0] + "\u2026"
    return Quote(rank, before, mention.mention, after, mention.prediction, mention.confidence, number)


def _keep_lowest(quotes: list[Quote], quote: Quote, count: int) -> None:
    if all((kept.before, kept.mention, kept.after) != (quote.before, quote.mention, quote.after) for kept in quotes):
        insort(quotes, quote)
        del quotes[count:]


@dataclass
class AspectSummary:
    spellings: Counter[str] = field(default_factory=Counter)
    reviews: int = 0
    mentions: Counter[str] = field(default_factory=Counter)  # by label
    reviews_by_label: Counter[str] = field(default_factory=Counter)
    quotes: dict[str, list[Quote]] = field(default_factory=lambda: defaultdict(list))

    @property
    def name(self) -> str:
        return self.spellings.most_common(1)[0][0]


@dataclass
class Section:
    """All reviews, or those of one group."""

    reviews: int = 0
    mentions: Counter[str] = field(default_factory=Counter)
    aspects: dict[str, AspectSummary] = field(default_factory=lambda: defaultdict(AspectSummary))

    def add(self, number: int, review: Review, keys: Sequence[str]) -> None:
        self.reviews += 1
        for key in dict.fromkeys(keys):
            self.aspects[key].reviews += 1
        for key, label in {(key, mention.prediction) for key, mention in zip(keys, review.mentions, strict=True)}:
            self.aspects[key].reviews_by_label[label] += 1
        for key, mention in zip(keys, review.mentions, strict=True):
            aspect = self.aspects[key]
            aspect.spellings[mention.aspect] += 1
            aspect.mentions[mention.prediction] += 1
            self.mentions[mention.prediction] += 1
            quote = _quote(number, review.text, mention, -mention.confidence)
            _keep_lowest(aspect.quotes[mention.prediction], quote, _QUOTES_PER_LABEL)

    def ranked(self) -> list[AspectSummary]:
        return sorted(self.aspects.values(), key=lambda aspect: (-aspect.reviews, aspect.name.casefold()))

    def most(self, label: str) -> list[AspectSummary]:
        """By reviews with this label times their share, so that a much-discussed aspect doesn't win by size alone."""
        having = [aspect for aspect in self.ranked() if aspect.reviews_by_label[label]]
        return sorted(having, key=lambda aspect: -(aspect.reviews_by_label[label] ** 2) / aspect.reviews)[:_HEADLINES]


@dataclass
class Summary:
    labels: Sequence[str]
    overall: Section = field(default_factory=Section)
    groups: dict[str, Section] = field(default_factory=dict)
    groups_left_out: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    unsure: list[Quote] = field(default_factory=list)

    def label_for(self, sentiment: str) -> str | None:
        return next((label for label in self.labels if normalise_label(label) == sentiment), None)


def group_name(cell: Any) -> str:
    """The cell's text; for a date, its month."""
    text = cell_text(cell).strip()
    date = _ISO_DATE.fullmatch(text)
    return date[1] if date else text or "(empty)"


def summarise(passes: Callable[[], Iterable[tuple[int, str | None, Review]]], labels: Sequence[str]) -> Summary:
    """`passes` gives each review's row number, group and result. A first pass learns the spellings and groups."""
    spellings: set[str] = set()
    sizes: Counter[str] = Counter()
    for _, group, review in passes():
        spellings.update(spelling_key(mention.aspect) for mention in review.mentions)
        sizes.update([] if group is None else [group])
    merged = merge_plurals(spellings)
    groups = {name: Section() for name in sorted(name for name, _ in sizes.most_common(_MAX_GROUPS))}
    summary = Summary(labels, groups=groups, groups_left_out=len(sizes) - len(groups))

    for number, group, review in passes():
        keys = [merged[spelling_key(mention.aspect)] for mention in review.mentions]
        summary.statuses[review.status] += 1
        summary.overall.add(number, review, keys)
        if group in groups:
            groups[group].add(number, review, keys)
        for mention in review.mentions:
            _keep_lowest(summary.unsure, _quote(number, review.text, mention, mention.confidence), _UNSURE_ROWS)
    return summary
