"""Whole reviews in, judged mentions out. `Analyzer` and a checkpoint's `handler.py` both run this."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal, NamedTuple

from .batching import Row
from .cleaning import is_empty
from .features import AspectTooLongError, Featurizer, Passage
from .inference import Result, RowResult, Runner
from .learned_parse import parse_from_states
from .spans import MAX_TEXT_CHARS, CharSpan, Markers
from .tagging import Found

Status = Literal["ok", "not_mentioned", "no_aspect", "empty_text", "too_long"]
Topics = Mapping[str, Sequence[str]]  # each aspect, with the words that mention it
Probabilities = list[list[float]]  # [aspects, labels]
_KNOWN_SENTENCES = 50_000
_BLAME, _PRAISE = "negative", "positive"  # a request has the first label too


@dataclass(frozen=True)
class Opinion:
    """The words that praise or blame. `text` is the review's `text[start:end]`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Mention:
    """One judged mention. `mention` is `text[mention_start:mention_end]`, and `context` is the span that was read.

    An `implicit` one is an opinion that names no aspect: its `mention` is the opinion's words, and its `aspect` is "".
    A `request` is a wish or a suggestion. Its `prediction` is negative, since something is lacking.
    """

    aspect: str
    mention: str
    mention_start: int
    mention_end: int
    prediction: str
    confidence: float
    probabilities: dict[str, float]
    context: CharSpan
    opinions: tuple[Opinion, ...] = ()
    implicit: bool = False
    request: bool = False


@dataclass(frozen=True)
class Review:
    """A text's mentions, in order. `status` is "ok" if it has any, and otherwise says why not."""

    text: str
    status: Status
    mentions: tuple[Mention, ...] = ()
    not_mentioned: tuple[str, ...] = ()  # aspects that were asked for and do not occur
    too_long: tuple[str, ...] = ()  # those that are longer than the window, beside others that were judged


@dataclass(frozen=True)
class Request:
    """A text, and the aspects to judge: `topics`, at `span` if given; else those marked `[[so]]`; else all found."""

    text: str
    topics: Topics | None = None
    span: CharSpan | None = None
    heading: str = ""  # or the question that the text answers


class Verdict(NamedTuple):
    probabilities: list[float]
    opinions: list[CharSpan]  # counted in the passage
    request: bool
    implicit: bool = False
    is_doubtful: bool = False  # it rests on doubtful opinions alone


class Known(dict[Any, Any]):
    """What one stream has judged, so that it judges a repeated sentence once. It starts afresh when it is full."""

    def among(self, keys: Iterable[Any]) -> dict[Any, Any]:
        return {key: value for key in keys if (value := self.get(key)) is not None}

    def keep(self, judged: Mapping[Any, Any]) -> None:
        if len(self) > _KNOWN_SENTENCES:
            self.clear()
        self.update(judged)


@dataclass
class _Job:
    """A request under way. Its spans count in the cleaned text."""

    request: Request
    markers: Markers
    named: list[tuple[str | None, CharSpan]] | None  # None: the span head is to find them
    passages: list[Passage]
    too_long: tuple[str, ...] = ()


class ReviewReader:
    """Takes a `TCLModel` or another `Backend`, and a `TCLTokenizer` or whatever has its featurizer and token ids."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.runner = Runner(model, tokenizer.pad_token_id)
        self.labels: list[str] = model.config.label_names
        self.finds_aspects: bool = model.config.finds_aspects
        self.finds_opinions: bool = model.config.finds_opinions
        self.finds_requests: bool = model.config.finds_requests

    def reader_for(self, text: str) -> "ReviewReader":
        """A subclass may hand some texts to another model."""
        return self

    def heading_as_read(self, heading: str) -> str:
        """A model that never learnt headings gets none."""
        is_read = heading and self.model.config.reads_headings
        return self.tokenizer.featurizer().cleaned_heading(heading) if is_read else ""

    def check_can_find(self) -> None:
        if not self.finds_aspects:
            raise ValueError(
                "This checkpoint has no head for finding aspects, so name them: with --aspect, --aspects or an aspect "
                "column, with aspects= in Python, or as [[aspect]] in the text."
            )

    def read(self, requests: Sequence[Request], known: Known | None = None) -> list[Review]:
        featurizer, known = self.tokenizer.featurizer(), Known() if known is None else known
        jobs = [self._start(request, featurizer) for request in requests]
        live = [job for job in jobs if isinstance(job, _Job)]
        scores: dict[int, list[Verdict]] = {}  # by the passage's identity
        given = [passage for job in live if job.named is not None for passage in job.passages]
        searched = [passage for job in live if job.named is None for passage in job.passages]
        for passage, verdicts in (*self.judge(given, known), *self._find_and_judge(searched, known)):
            scores[id(passage)] = verdicts
        return [self._finish(job, scores) if isinstance(job, _Job) else job for job in jobs]

    def _start(self, request: Request, featurizer: Featurizer) -> _Job | Review:
        """The passages to read, or the result if there is nothing to read."""
        if len(request.text) > MAX_TEXT_CHARS:
            return Review(request.text, "too_long")
        if is_empty(request.text):
            return Review(request.text, "empty_text")
        markers, heading = featurizer.cleaned(request.text), self.heading_as_read(request.heading)
        named = _named_spans(request, markers)
        if named is None:
            self.check_can_find()
        else:  # a mention of characters that the encoder drops has nothing to judge
            named = [(topic, span) for topic, span in named if featurizer.count(markers.plain[slice(*span)].strip())]
        if named == []:
            return self._finish(_Job(request, markers, named, []), {})
        words = {span: markers.plain[slice(*span)] for _, span in named or ()}
        long = {span for span, own in words.items() if featurizer.count(own) > featurizer.budget([own], heading)}
        if long and len(long) == len(words):
            return Review(request.text, "too_long")
        too_long = tuple(topic or words[span] for topic, span in named or () if span in long)
        named = named and [(topic, span) for topic, span in named if span not in long]
        try:
            spans = list(words.keys() - long)
            passages = featurizer.passages(markers.plain, spans, split=True, cover=not words, heading=heading)
            return _Job(request, markers, named, passages, too_long)
        except AspectTooLongError:
            return Review(request.text, "too_long")

    def probabilities(self, rows: Sequence[Row]) -> list[Probabilities]:
        """For each row, those of its aspects."""
        return [result.probabilities for result in self.runner.read(rows)]

    def judge(self, passages: Sequence[Passage], known: Known | None = None) -> Iterator[tuple[Passage, list[Verdict]]]:
        """Each passage, with the verdicts on its spans. A repeated text is read once, for all of its aspects."""
        known, wanted = Known() if known is None else known, defaultdict(set)
        judged = known.among(asked := [(each.key, each.local(span)) for each in passages for span in each.spans])
        for key, span in asked:
            if (key, span) not in judged:
                wanted[key].add(span)
        distinct = [_alone(*key, sorted(spans)) for key, spans in wanted.items()]
        featurizer = self.tokenizer.featurizer()

        def work(rows: Sequence[Row], own: Sequence[Passage]) -> list[RowResult]:
            piece_states = self.runner.encode(rows)
            return self._judge_encoded(piece_states, own, self.runner.find(piece_states, rows), featurizer)

        if self.runner.backend.parse:
            results = self._in_batches(distinct, featurizer, work)
        else:  # the encoder's input may need the parse or the aspect
            results = self.runner.read([row for own in featurizer.rows(distinct, key_phrases=False) for row in own])
        keys = [(passage.key, span) for passage in distinct for span in passage.spans]
        judged.update(zip(keys, chain.from_iterable(map(self._verdicts, results)), strict=True))
        known.keep(judged)
        for passage in passages:
            yield passage, [judged[passage.key, passage.local(span)] for span in passage.spans]

    def _in_batches(
        self,
        passages: Sequence[Passage],
        featurizer: Featurizer,
        work: Callable[[Sequence[Row], Sequence[Passage]], Sequence[Result]],
    ) -> list[Result]:
        """Under shared encoding: `work` takes a batch's encoder inputs and its passages, which must differ."""
        rows, by_key = featurizer.piece_rows(passages), {passage.key: passage for passage in passages}
        return self.runner.in_batches(
            rows, lambda chosen: work(chosen, [by_key[row["text"], row["heading"]] for row in chosen])
        )

    def _judge_encoded(
        self, piece_states: Any, passages: Sequence[Passage], found: Sequence[Found], featurizer: Featurizer
    ) -> list[RowResult]:
        if self.runner.backend.parse and any(passage.parse is None for passage in passages):
            parse_from_states(self.runner.backend, piece_states, passages)
        rows = [row for (row,) in featurizer.rows(passages, key_phrases=False)]
        return self.runner.judge(piece_states, rows, found)

    def _find_and_judge(self, passages: Sequence[Passage], known: Known) -> Iterator[tuple[Passage, list[Verdict]]]:
        featurizer = self.tokenizer.featurizer()
        found = known.among(passage.key for passage in passages)
        keys = dict.fromkeys(passage.key for passage in passages if passage.key not in found)
        distinct = [_alone(*key, []) for key in keys]
        work = partial(self._find_in_batch, featurizer=featurizer)
        found.update(zip(keys, self._in_batches(distinct, featurizer, work), strict=True))
        known.keep(found)
        for passage in passages:
            own = {(start + passage.start, end + passage.start): v for (start, end), v in found[passage.key].items()}
            passage.spans = [span for span in own if passage.core[0] <= span[0] < passage.core[1]]
            yield passage, [own[span] for span in passage.spans]

    def _find_in_batch(
        self, rows: Sequence[Row], passages: Sequence[Passage], featurizer: Featurizer
    ) -> list[dict[CharSpan, Verdict]]:
        """The aspects are judged first. Each opinion that none of them takes is then judged as a root of its own."""
        piece_states = self.runner.encode(rows)
        found = self.runner.find(piece_states, rows)

        def judge(roots: Sequence[list[CharSpan]]) -> list[dict[CharSpan, Verdict]]:
            """Only texts with a root are parsed."""
            judged: list[dict[CharSpan, Verdict]] = [{} for _ in rows]
            if kept := [at for at, spans in enumerate(roots) if spans]:
                for at in kept:
                    passages[at].spans = roots[at]
                chosen = ([passages[at] for at in kept], [found[at] for at in kept])
                results = self._judge_encoded(piece_states[kept], *chosen, featurizer)
                for at, result in zip(kept, results, strict=True):
                    judged[at] = dict(zip(passages[at].spans, self._verdicts(result), strict=True))
            return judged

        named = judge([list(each.aspects or ()) for each in found])
        for own, each in zip(named, found, strict=True):
            for span, probability in (each.aspects or {}).items():
                if probability < self.model.config.bare_aspect_threshold:
                    if not own[span].opinions:
                        del own[span]
                    elif each.doubtful.keys() >= set(own[span].opinions):
                        own[span] = own[span]._replace(is_doubtful=True)
        taken = [{*own, *(span for verdict in own.values() for span in verdict.opinions)} for own in named]
        alone = judge([sorted({*(f.opinions or ()), *f.doubtful} - used) for f, used in zip(found, taken, strict=True)])
        for own, others, each in zip(named, alone, found, strict=True):
            for span, verdict in others.items():
                if self._counts(span, verdict.probabilities, each):
                    own[span] = verdict._replace(opinions=[span], implicit=True, is_doubtful=span in each.doubtful)
        return named

    def _counts(self, opinion: CharSpan, probabilities: list[float], found: Found) -> bool:
        """A missed complaint costs more than missed praise, so a doubtful opinion counts if it is likely to be one."""
        if opinion not in found.doubtful:
            return True
        blame = probabilities[self.labels.index(_BLAME)] if _BLAME in self.labels else 0.0
        return bool(
            blame == max(probabilities) and blame * found.doubtful[opinion] >= self.model.config.complaint_threshold
        )

    def _verdicts(self, result: RowResult) -> list[Verdict]:
        return [
            Verdict(shares, sorted(each for each in links if self._counts(each, shares, result.found)), is_request)
            for shares, links, is_request in zip(result.probabilities, result.links, result.requests, strict=True)
        ]

    def _credible(self, judged: dict[CharSpan, Verdict]) -> list[CharSpan]:
        """In a review that praises more than it blames, a doubtful complaint is mostly just part of the story.

        And one complaint amid praise is often a misreading, unless the model is fairly sure that it is negative.
        """
        labels = {span: self.labels[own.probabilities.index(max(own.probabilities))] for span, own in judged.items()}
        sure = [span for span, own in judged.items() if not own.is_doubtful]
        tone = Counter(labels[span] for span in sure)
        kept = sure if tone[_PRAISE] > tone[_BLAME] else list(judged)
        blamed = [span for span in kept if labels[span] == _BLAME]
        least = self.model.config.lone_complaint_threshold
        if tone[_PRAISE] and len(blamed) == 1 and max(judged[blamed[0]].probabilities) < least:
            kept.remove(blamed[0])
        return kept

    def _finish(self, job: _Job, scores: dict[int, list[Verdict]]) -> Review:
        text, as_given = job.request.text, job.markers.as_given
        judged = {
            span: (verdict, passage)
            for passage in job.passages
            for span, verdict in zip(passage.spans, scores.get(id(passage), ()), strict=True)
        }
        if (named := job.named) is None:
            named = [(None, span) for span in self._credible({span: own[0] for span, own in judged.items()})]
        mentions = []
        for topic, span in sorted(named, key=lambda pair: pair[1]):
            (start, end), (verdict, passage) = as_given(span), judged[span]
            by_label = dict(zip(self.labels, verdict.probabilities, strict=True))
            best = max(by_label, key=by_label.__getitem__)
            places = [as_given((passage.start + left, passage.start + right)) for left, right in verdict.opinions]
            mention = Mention(
                aspect="" if verdict.implicit else topic or text[start:end],
                mention=text[start:end],
                mention_start=start,
                mention_end=end,
                prediction=best,
                confidence=by_label[best],
                probabilities=by_label,
                context=as_given((passage.start, passage.start + len(passage.text))),
                opinions=tuple(Opinion(text[left:right], left, right) for left, right in places),
                implicit=verdict.implicit,
                request=verdict.request and best == _BLAME,
            )
            mentions.append(mention)
        seen = {*job.too_long, *(name for name, _ in named)}
        absent = tuple(topic for topic in job.request.topics or () if topic not in seen)
        status: Status = "ok" if mentions else "not_mentioned" if absent else "no_aspect"
        return Review(text, status, tuple(mentions), absent, job.too_long)


def _alone(text: str, heading: str, spans: list[CharSpan]) -> Passage:
    return Passage(text, 0, (0, len(text)), spans, heading=heading)


def _named_spans(request: Request, markers: Markers) -> list[tuple[str | None, CharSpan]] | None:
    if request.topics is None:
        return [(None, span) for span in markers.aspects] or None
    if request.span is not None:
        return [(topic, markers.in_plain(request.span)) for topic in request.topics]
    return [(topic, span) for topic, terms in request.topics.items() for span in markers.mentions(*terms)]
