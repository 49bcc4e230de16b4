"""From judged reviews to the figures and quotes of the report, in memory that does not grow with the reviews."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from modeling_tcl.reviews import Mention, Review
from preprocessing.labels import normalise_label

from .variants import merge_plurals, spelling_key

_QUOTES_PER_LABEL, _QUOTE_MARGIN, _UNSURE_ROWS = 3, 140, 20
_HEADLINES, _MAX_GROUPS = 4, 40
_OPINION_WORDS, _KEPT_OPINIONS, _UNNAMED_QUOTES = 4, 2000, 40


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
    opinions: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by label
    mentions: Counter[str] = field(default_factory=Counter)  # by label
    reviews_by_label: Counter[str] = field(default_factory=Counter)
    quotes: dict[str, list[Quote]] = field(default_factory=lambda: defaultdict(list))

    @property
    def name(self) -> str:
        return self.spellings.most_common(1)[0][0]

    def said(self, label: str) -> list[str]:
        """The commonest opinion words, and of equally common ones the shortest."""
        words = self.opinions[label]
        return sorted(words, key=lambda each: (-words[each], len(each), each))[:_OPINION_WORDS]


@dataclass
class Section:
    """All reviews, or those of one group."""

    reviews: int = 0
    mentions: Counter[str] = field(default_factory=Counter)
    aspects: dict[str, AspectSummary] = field(default_factory=lambda: defaultdict(AspectSummary))
    unnamed: AspectSummary = field(default_factory=AspectSummary)  # all opinions that name no aspect

    def add(self, number: int, review: Review, keys: Sequence[str]) -> None:
        self.reviews += 1
        for key in dict.fromkeys(keys):
            self._summary(key).reviews += 1
        for key, label in {(key, mention.prediction) for key, mention in zip(keys, review.mentions, strict=True)}:
            self._summary(key).reviews_by_label[label] += 1
        for key, mention in zip(keys, review.mentions, strict=True):
            aspect = self._summary(key)
            words = aspect.opinions[mention.prediction]
            words.update(spelling_key(opinion.text) for opinion in mention.opinions)
            if len(words) > _KEPT_OPINIONS:  # most phrases occur once, so the rare ones have to go
                aspect.opinions[mention.prediction] = Counter(dict(words.most_common(_KEPT_OPINIONS // 2)))
            aspect.spellings[mention.aspect] += 1
            aspect.mentions[mention.prediction] += 1
            self.mentions[mention.prediction] += 1
            quote = _quote(number, review.text, mention, -mention.confidence)
            _keep_lowest(aspect.quotes[mention.prediction], quote, _QUOTES_PER_LABEL if key else _UNNAMED_QUOTES)

    def _summary(self, key: str) -> AspectSummary:
        return self.aspects[key] if key else self.unnamed

    def ranked(self) -> list[AspectSummary]:
        return sorted(self.aspects.values(), key=lambda aspect: (-aspect.reviews, aspect.name.casefold()))

    def most(self, label: str) -> list[AspectSummary]:
        """By reviews with this label times their share, so that a much-discussed aspect doesn't win by size alone."""
        having = [aspect for aspect in self.ranked() if aspect.reviews_by_label[label]]
        return sorted(having, key=lambda aspect: -(aspect.reviews_by_label[label] ** 2) / aspect.reviews)[:_HEADLINES]


@dataclass
class Split:
    groups: dict[str, Section]
    left_out: int


@dataclass
class Summary:
    labels: Sequence[str]
    overall: Section = field(default_factory=Section)
    splits: dict[str, Split] = field(default_factory=dict)  # by column
    statuses: Counter[str] = field(default_factory=Counter)
    unsure: list[Quote] = field(default_factory=list)

    def label_for(self, sentiment: str) -> str | None:
        return next((label for label in self.labels if normalise_label(label) == sentiment), None)


def summarise(passes: Callable[[], Iterable[tuple[int, Mapping[str, str], Review]]], labels: Sequence[str]) -> Summary:
    """`passes` gives each review's row number, groups by column, and result. It is called twice."""
    spellings: set[str] = set()
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for _, groups, review in passes():
        spellings.update(spelling_key(mention.aspect) for mention in review.mentions)
        for column, group in groups.items():
            sizes[column][group] += 1
    merged = merge_plurals(spellings)
    summary = Summary(labels)
    for column, counts in sizes.items():
        shown = {name: Section() for name in sorted(name for name, _ in counts.most_common(_MAX_GROUPS))}
        summary.splits[column] = Split(shown, len(counts) - len(shown))

    for number, groups, review in passes():
        keys = [merged[spelling_key(mention.aspect)] for mention in review.mentions]
        summary.statuses[review.status] += 1
        summary.overall.add(number, review, keys)
        for column, group in groups.items():
            if section := summary.splits[column].groups.get(group):
                section.add(number, review, keys)
        for mention in review.mentions:
            _keep_lowest(summary.unsure, _quote(number, review.text, mention, mention.confidence), _UNSURE_ROWS)
    return summary
