"""Whole reviews in, judged mentions out. `Analyzer` and a checkpoint's `handler.py` both run this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Literal, NamedTuple

import torch

from .batching import ENCODE_FIELDS, JUDGE_FIELDS, Row, collate, pick, run_in_batches, to_device
from .features import AspectTooLongError, Featurizer, Passage
from .model import TCLModel
from .spans import MAX_TEXT_CHARS, CharSpan, Markers, encodable, touched
from .tagging import find_aspects, find_opinions
from .tokenizer import TCLTokenizer

Status = Literal["ok", "not_mentioned", "no_aspect", "empty_text", "too_long"]
Topics = Mapping[str, Sequence[str]]  # each aspect, with the words that mention it
Probabilities = list[list[float]]  # [aspects, labels]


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


@dataclass(frozen=True)
class Review:
    """A text's mentions, in order. `status` is "ok" if it has any, and otherwise says why not."""

    text: str
    status: Status
    mentions: tuple[Mention, ...] = ()
    not_mentioned: tuple[str, ...] = ()  # aspects that were asked for and do not occur


@dataclass(frozen=True)
class Request:
    """A text, and the aspects to judge: `topics`, at `span` if given; else those marked `[[so]]`; else all found."""

    text: str
    topics: Topics | None = None
    span: CharSpan | None = None


class Verdict(NamedTuple):
    probabilities: list[float]
    opinions: list[CharSpan]  # counted in the passage
    implicit: bool = False


@dataclass
class _Job:
    """A request under way. Its spans count in the text without markers."""

    request: Request
    markers: Markers
    named: list[tuple[str | None, CharSpan]] | None  # None: the span head is to find them
    passages: list[Passage]


class ReviewReader:
    def __init__(self, model: TCLModel, tokenizer: TCLTokenizer) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self.labels = model.config.label_names
        self.pad_token_id = tokenizer.pad_token_id
        self.finds_aspects = model.span_head is not None
        self.finds_opinions = model.opinion_head is not None

    def check_can_find(self) -> None:
        if not self.finds_aspects:
            raise ValueError(
                "This checkpoint has no head for finding aspects, so name them: with --aspect, --aspects or an aspect "
                "column, with aspects= in Python, or as [[aspect]] in the text."
            )

    def read(self, requests: Sequence[Request]) -> list[Review]:
        featurizer = self.tokenizer.featurizer()
        jobs = [self._start(request, featurizer) for request in requests]
        live = [job for job in jobs if isinstance(job, _Job)]
        scores: dict[int, list[Verdict]] = {}  # by the passage's identity
        given = [passage for job in live if job.named is not None for passage in job.passages]
        searched = [passage for job in live if job.named is None for passage in job.passages]
        for passage, verdicts in (*self.judge(given), *self._find_and_judge(searched)):
            scores[id(passage)] = verdicts
        return [self._finish(job, scores) if isinstance(job, _Job) else job for job in jobs]

    def _start(self, request: Request, featurizer: Featurizer) -> _Job | Review:
        """The passages to read, or the result if there is nothing to read."""
        if len(request.text) > MAX_TEXT_CHARS:
            return Review(request.text, "too_long")
        if not request.text.strip():
            return Review(request.text, "empty_text")
        markers = Markers(encodable(request.text))
        named = _named_spans(request, markers)
        if named is None:
            self.check_can_find()
        else:  # a mention of characters that the encoder drops has nothing to judge
            named = [(topic, span) for topic, span in named if featurizer.count(markers.plain[slice(*span)].strip())]
        if named == []:
            return self._finish(_Job(request, markers, named, []), {})
        try:
            spans = [span for _, span in named or ()]
            return _Job(request, markers, named, featurizer.passages(markers.plain, spans, split=True, cover=not spans))
        except AspectTooLongError:
            return Review(request.text, "too_long")

    def _batch(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        return to_device(collate(rows, pad_token_id=self.pad_token_id), self.model.device)

    def _encode(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.model.encode(**pick(batch, ENCODE_FIELDS))

    def _judge_rows(
        self, piece_states: torch.Tensor, rows: Sequence[Row], opinions: Sequence[Sequence[CharSpan]]
    ) -> list[list[Verdict]]:
        """For each row's aspects, their probabilities, and those of the row's `opinions` that are about them."""
        states = self.model.judge(piece_states, **pick(self._batch(rows), JUDGE_FIELDS))
        probabilities = iter(states.logits.float().softmax(dim=-1).tolist())
        links = repeat([]) if states.link_logits is None else iter(states.link_logits.float().tolist())
        verdicts = []
        for row, own in zip(rows, opinions, strict=True):
            words = {opinion: touched(row["words"], opinion) for opinion in own}
            verdicts.append([Verdict(next(probabilities), _linked(next(links), words)) for _ in row["relation_ids"]])
        return verdicts

    def _tags(self, head: Any, piece_states: torch.Tensor) -> list[Any]:
        return [None] * len(piece_states) if head is None else head(piece_states).float().softmax(dim=-1).tolist()

    def _verdicts(self, rows: Sequence[Row], texts: Sequence[str] = ()) -> list[list[Verdict]]:
        """For each row, those of its aspects. Given the rows' `texts`, they come with their opinions."""
        results: list[list[Verdict]] = [[] for _ in rows]

        def run(indices: list[int]) -> None:
            chosen = [rows[index] for index in indices]
            piece_states = self._encode(self._batch(chosen))
            tags = self._tags(self.model.opinion_head if texts else None, piece_states)
            opinions = [
                find_opinions(texts[index], rows[index]["offsets"], own, self.model.config) if own else []
                for index, own in zip(indices, tags, strict=True)
            ]
            for index, verdicts in zip(indices, self._judge_rows(piece_states, chosen, opinions), strict=True):
                results[index] = verdicts

        run_in_batches(rows, self.model.device, run)
        return results

    def probabilities(self, rows: Sequence[Row]) -> list[Probabilities]:
        """For each row, those of its aspects."""
        return [[verdict.probabilities for verdict in own] for own in self._verdicts(rows)]

    def judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, list[Verdict]]]:
        """Each passage, with the verdicts on its spans. A repeated text is read once, for all of its aspects."""
        wanted: dict[str, set[CharSpan]] = {}
        for passage in passages:
            wanted.setdefault(passage.text, set()).update(map(passage.local, passage.spans))
        distinct = [Passage(text, 0, (0, len(text)), sorted(spans)) for text, spans in wanted.items()]
        rows = [row for own in self.tokenizer.featurizer().rows(distinct, key_phrases=False) for row in own]
        keys = [(passage.text, span) for passage in distinct for span in passage.spans]
        verdicts = self._verdicts(rows, list(wanted) if self.finds_opinions else ())
        judged = dict(zip(keys, chain.from_iterable(verdicts), strict=True))
        for passage in passages:
            yield passage, [judged[passage.text, passage.local(span)] for span in passage.spans]

    def _find_and_judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, list[Verdict]]]:
        """One encoder pass serves every step, and only texts with a mention are parsed."""
        featurizer = self.tokenizer.featurizer()
        distinct = [
            Passage(text, 0, (0, len(text)), pieces=featurizer.pieces(text))
            for text in dict.fromkeys(passage.text for passage in passages)
        ]
        encoded = [featurizer.piece_fields(passage.pieces) for passage in distinct if passage.pieces]
        found: dict[str, dict[CharSpan, Verdict]] = {}

        def run(indices: list[int]) -> None:
            chosen, rows = [distinct[index] for index in indices], [encoded[index] for index in indices]
            found.update(self._find_in_batch(chosen, rows, featurizer))

        run_in_batches(encoded, self.model.device, run)
        for passage in passages:
            own = {(start + passage.start, end + passage.start): v for (start, end), v in found[passage.text].items()}
            passage.spans = [span for span in own if passage.core[0] <= span[0] < passage.core[1]]
            yield passage, [own[span] for span in passage.spans]

    def _find_in_batch(
        self, passages: Sequence[Passage], rows: Sequence[Row], featurizer: Featurizer
    ) -> dict[str, dict[CharSpan, Verdict]]:
        """The aspects are judged first. Each opinion that none of them takes is then judged as a root of its own."""
        piece_states, config = self._encode(self._batch(rows)), self.model.config
        tags, opinion_tags = (
            self._tags(head, piece_states) for head in (self.model.span_head, self.model.opinion_head)
        )
        aspects, opinions = [], []
        for passage, row, own, own_opinions in zip(passages, rows, tags, opinion_tags, strict=True):
            aspects.append(find_aspects(passage.text, row["offsets"], own, config))
            spans = find_opinions(passage.text, row["offsets"], own_opinions, config) if own_opinions else []
            opinions.append([span for span in spans if span not in aspects[-1]])
        found: list[dict[CharSpan, Verdict]] = [{} for _ in passages]

        def judge(roots: Sequence[list[CharSpan]], *, implicit: bool) -> None:
            if not (kept := [position for position, spans in enumerate(roots) if spans]):
                return
            for position in kept:
                passages[position].spans = roots[position]
            made = [row for (row,) in featurizer.rows([passages[position] for position in kept], key_phrases=False)]
            judged = self._judge_rows(piece_states[kept], made, [() if implicit else opinions[at] for at in kept])
            for position, verdicts in zip(kept, judged, strict=True):
                for span, verdict in zip(roots[position], verdicts, strict=True):
                    found[position][span] = Verdict(verdict.probabilities, [span], True) if implicit else verdict

        judge(aspects, implicit=False)
        taken = [{span for verdict in own.values() for span in verdict.opinions} for own in found]
        judge([sorted(set(own) - used) for own, used in zip(opinions, taken, strict=True)], implicit=True)
        return {passage.text: own for passage, own in zip(passages, found, strict=True)}

    def _finish(self, job: _Job, scores: dict[int, list[Verdict]]) -> Review:
        text, as_given = job.request.text, job.markers.as_given
        judged = {
            span: (verdict, passage)
            for passage in job.passages
            for span, verdict in zip(passage.spans, scores.get(id(passage), ()), strict=True)
        }
        named = job.named if job.named is not None else [(None, span) for span in judged]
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
            )
            mentions.append(mention)
        absent = tuple(topic for topic in job.request.topics or () if all(topic != name for name, _ in named))
        return Review(text, "ok" if mentions else "not_mentioned" if absent else "no_aspect", tuple(mentions), absent)


def _linked(link_logits: Sequence[float], opinion_words: Mapping[CharSpan, range]) -> list[CharSpan]:
    return [opinion for opinion, words in opinion_words.items() if sum(link_logits[word] for word in words) > 0]


def _named_spans(request: Request, markers: Markers) -> list[tuple[str | None, CharSpan]] | None:
    if request.topics is None:
        return [(None, span) for span in markers.aspects] or None
    if request.span is not None:
        return [(topic, markers.in_plain(request.span)) for topic in request.topics]
    return [(topic, span) for topic, terms in request.topics.items() for span in markers.mentions(*terms)]
