"""Whole reviews in, judged mentions out. `Analyzer` and a checkpoint's `handler.py` both run this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import torch

from .batching import ENCODE_FIELDS, JUDGE_FIELDS, Row, collate, pick, run_in_batches, to_device
from .features import AspectTooLongError, Featurizer, Passage
from .model import TCLModel
from .spans import MAX_TEXT_CHARS, CharSpan, Markers, encodable
from .tagging import decode_spans
from .tokenizer import TCLTokenizer

Status = Literal["ok", "not_mentioned", "no_aspect", "empty_text", "too_long"]
Topics = Mapping[str, Sequence[str]]  # each aspect, with the words that mention it
Probabilities = list[list[float]]  # [aspects, labels]


@dataclass(frozen=True)
class Mention:
    """One judged mention. `mention` is `text[mention_start:mention_end]`, and `context` is the span that was read."""

    aspect: str
    mention: str
    mention_start: int
    mention_end: int
    prediction: str
    confidence: float
    probabilities: dict[str, float]
    context: CharSpan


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
        scores: dict[int, Probabilities] = {}  # by the passage's identity
        given = [passage for job in live if job.named is not None for passage in job.passages]
        searched = [passage for job in live if job.named is None for passage in job.passages]
        for passage, probabilities in (*self.judge(given), *self._find_and_judge(searched)):
            scores[id(passage)] = probabilities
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

    def _judge_rows(self, piece_states: torch.Tensor, batch: dict[str, torch.Tensor]) -> Iterator[list[float]]:
        states = self.model.judge(piece_states, **pick(batch, JUDGE_FIELDS))
        return iter(states.logits.float().softmax(dim=-1).tolist())

    def probabilities(self, rows: Sequence[Row]) -> list[Probabilities]:
        """For each row, those of its aspects."""
        results: list[Probabilities] = [[] for _ in rows]

        def run(indices: list[int]) -> None:
            batch = self._batch([rows[index] for index in indices])
            judged = self._judge_rows(self._encode(batch), batch)
            for index in indices:
                results[index] = [next(judged) for _ in rows[index]["relation_ids"]]

        run_in_batches(rows, self.model.device, run)
        return results

    def judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, Probabilities]]:
        """Each passage, with the probabilities of its spans. A repeated text is read once, for all of its aspects."""
        wanted: dict[str, set[CharSpan]] = {}
        for passage in passages:
            wanted.setdefault(passage.text, set()).update(map(passage.local, passage.spans))
        distinct = [Passage(text, 0, (0, len(text)), sorted(spans)) for text, spans in wanted.items()]
        rows = [row for own in self.tokenizer.featurizer().rows(distinct, key_phrases=False) for row in own]
        keys = [(passage.text, span) for passage in distinct for span in passage.spans]
        judged = dict(zip(keys, chain.from_iterable(self.probabilities(rows)), strict=True))
        for passage in passages:
            yield passage, [judged[passage.text, passage.local(span)] for span in passage.spans]

    def _find_and_judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, Probabilities]]:
        """One encoder pass serves both steps, and only texts with an aspect are parsed."""
        if not passages or (span_head := self.model.span_head) is None:
            return
        featurizer = self.tokenizer.featurizer()
        texts = list(dict.fromkeys(passage.text for passage in passages))
        pieces = [featurizer.pieces(text) for text in texts]
        encoded = list(map(featurizer.piece_fields, pieces))
        found: dict[str, dict[CharSpan, list[float]]] = {}

        def run(indices: list[int]) -> None:
            piece_states = self._encode(self._batch([encoded[index] for index in indices]))
            tags = span_head(piece_states).float().softmax(dim=-1).tolist()
            kept = {
                position: Passage(texts[index], 0, (0, len(texts[index])), spans, pieces=pieces[index])
                for position, index in enumerate(indices)
                if (spans := decode_spans(texts[index], pieces[index].offsets, tags[position]))
            }
            if kept:
                rows = [row for (row,) in featurizer.rows(list(kept.values()), key_phrases=False)]
                judged = self._judge_rows(piece_states[list(kept)], self._batch(rows))
                found.update({each.text: {span: next(judged) for span in each.spans} for each in kept.values()})

        run_in_batches(encoded, self.model.device, run)
        for passage in passages:
            own = {
                (start + passage.start, end + passage.start): p
                for (start, end), p in found.get(passage.text, {}).items()
            }
            passage.spans = [span for span in own if passage.core[0] <= span[0] < passage.core[1]]
            yield passage, [own[span] for span in passage.spans]

    def _finish(self, job: _Job, scores: dict[int, Probabilities]) -> Review:
        text, as_given = job.request.text, job.markers.as_given
        judged = {
            span: (probabilities, as_given((passage.start, passage.start + len(passage.text))))
            for passage in job.passages
            for span, probabilities in zip(passage.spans, scores.get(id(passage), ()), strict=True)
        }
        named = job.named if job.named is not None else [(None, span) for span in judged]
        mentions = []
        for topic, span in sorted(named, key=lambda pair: pair[1]):
            (start, end), (probabilities, context) = as_given(span), judged[span]
            by_label = dict(zip(self.labels, probabilities, strict=True))
            best = max(by_label, key=by_label.__getitem__)
            words = text[start:end]
            mentions.append(Mention(topic or words, words, start, end, best, by_label[best], by_label, context))
        absent = tuple(topic for topic in job.request.topics or () if all(topic != name for name, _ in named))
        return Review(text, "ok" if mentions else "not_mentioned" if absent else "no_aspect", tuple(mentions), absent)


def _named_spans(request: Request, markers: Markers) -> list[tuple[str | None, CharSpan]] | None:
    if request.topics is None:
        return [(None, span) for span in markers.aspects] or None
    if request.span is not None:
        return [(topic, markers.in_plain(request.span)) for topic in request.topics]
    return [(topic, span) for topic, terms in request.topics.items() for span in markers.mentions(*terms)]
