"""Whole reviews in, judged mentions out. `Analyzer` and a checkpoint's `handler.py` both run this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import torch

from .batching import Row, batches_by_length, collate
from .features import AspectTooLongError, Passage
from .model import TCLModel
from .spans import MAX_TEXT_CHARS, CharSpan, Markers, encodable
from .tagging import decode_spans
from .tokenizer import TCLTokenizer

Status = Literal["ok", "not_mentioned", "no_aspect", "empty_text", "too_long"]
Topics = Mapping[str, Sequence[str]]  # each aspect, with the words that mention it

BATCH_PIECES = 1536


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
        self.finds_aspects = model.span_head is not None

    def check_can_find(self) -> None:
        if self.model.span_head is None:
            raise ValueError(
                "This checkpoint has no head for finding aspects, so name them: with --aspect, --aspects or an aspect "
                "column, with aspects= in Python, or as [[aspect]] in the text."
            )

    @torch.no_grad()
    def read(self, requests: Sequence[Request]) -> list[Review]:
        jobs = [self._start(request) for request in requests]
        live = [job for job in jobs if isinstance(job, _Job)]
        scores: dict[int, list[list[float]]] = {}  # by the passage's identity: one row for each of its spans
        given = [passage for job in live if job.named is not None for passage in job.passages]
        searched = [passage for job in live if job.named is None for passage in job.passages]
        for passage, probabilities in (*self.judge(given), *self._find_and_judge(searched)):
            scores[id(passage)] = probabilities
        return [self._finish(job, scores) if isinstance(job, _Job) else job for job in jobs]

    def _start(self, request: Request) -> _Job | Review:
        """The passages to read, or the result if there is nothing to read."""
        if len(request.text) > MAX_TEXT_CHARS:
            return Review(request.text, "too_long")
        if not request.text.strip():
            return Review(request.text, "empty_text")
        markers = Markers(encodable(request.text))
        named = _named_spans(request, markers)
        if named is None:
            self.check_can_find()
        featurizer = self.tokenizer.featurizer()
        if named:  # a mention of characters that the encoder drops has nothing to judge
            named = [(topic, span) for topic, span in named if featurizer.count(markers.plain[slice(*span)].strip())]
        if named == []:
            return self._finish(_Job(request, markers, named, []), {})
        try:
            spans = [span for _, span in named or ()]
            return _Job(request, markers, named, featurizer.passages(markers.plain, spans, split=True, cover=not spans))
        except AspectTooLongError:
            return Review(request.text, "too_long")

    def _batch(self, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
        batch = collate(rows, pad_token_id=self.tokenizer.pad_token_id)
        return {name: value.to(self.model.device) for name, value in batch.items()}

    def probabilities(self, rows: Sequence[Row]) -> list[list[list[float]]]:
        """For each row, for each of its aspects, the probability of each label."""
        results: list[list[list[float]]] = [[] for _ in rows]
        for indices in batches_by_length([len(row["input_ids"]) for row in rows], BATCH_PIECES):
            chosen = [rows[index] for index in indices]
            for index, part in zip(indices, _by_row(self.model(**self._batch(chosen)).logits, chosen), strict=True):
                results[index] = part
        return results

    @torch.no_grad()
    def judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, list[list[float]]]]:
        """Each passage, with the probabilities of each of its spans."""
        rows = self.tokenizer.featurizer().rows(passages)
        results = iter(self.probabilities([row for own in rows for row in own]))
        for passage, own in zip(passages, rows, strict=True):
            yield passage, [aspect for _ in own for aspect in next(results)]

    def _find_and_judge(self, passages: Sequence[Passage]) -> Iterator[tuple[Passage, list[list[float]]]]:
        """One encoder pass serves both steps, and only passages with an aspect are parsed."""
        if self.model.span_head is None:
            return
        featurizer = self.tokenizer.featurizer()
        encoded = [featurizer.piece_fields(featurizer.pieces(passage.text)) for passage in passages]
        for indices in batches_by_length([len(row["input_ids"]) for row in encoded], BATCH_PIECES):
            piece_states = self.model.encode(**self._batch([encoded[index] for index in indices]))
            tags = self.model.span_head(piece_states).float().softmax(dim=-1).tolist()
            for index, own_tags in zip(indices, tags, strict=True):
                passage = passages[index]
                found = decode_spans(passage.text, encoded[index]["offsets"], own_tags)
                shifted = [(start + passage.start, end + passage.start) for start, end in found]
                passage.spans = [span for span in shifted if passage.core[0] <= span[0] < passage.core[1]]
            kept = [position for position, index in enumerate(indices) if passages[index].spans]
            if not kept:
                continue
            chosen = [passages[indices[position]] for position in kept]
            rows = [row for (row,) in featurizer.rows(chosen)]
            batch = self._batch(rows)
            names = ("word_starts", "word_ends", "relation_ids", "aspect_mask", "sentence_index")
            states = self.model.judge(piece_states[kept], **{name: batch[name] for name in names})
            yield from zip(chosen, _by_row(states.logits, rows), strict=True)

    def _finish(self, job: _Job, scores: dict[int, list[list[float]]]) -> Review:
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


def _by_row(logits: torch.Tensor, rows: Sequence[Row]) -> list[list[list[float]]]:
    parts = logits.float().softmax(dim=-1).cpu().split([len(row["relation_ids"]) for row in rows])
    return [part.tolist() for part in parts]
