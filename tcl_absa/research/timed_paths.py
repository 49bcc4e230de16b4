"""What the speed benchmark times: the usual sentence-pair classifier, and a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_tcl import reviews
from modeling_tcl.batching import Row
from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Request
from modeling_tcl.spans import CharSpan
from preprocessing.feature_files import Features

from ..checkpoints.loading import DTYPES, best_device
from ..prediction.columns import result_columns, result_rows
from ..runtime.opening import open_reader
from ..tables.writers import Column, write_rows
from ..training.data_choice import DataChoice
from ..training.models import check_vocabularies, vocabularies
from ..training.new_tokenizer import load_encoder_part
from .stopwatch import Stopwatch

_BATCH_SIZE = 32


@dataclass(frozen=True)
class Workload:
    name: str
    texts: list[str]  # every sentence, with aspects or without
    aspects: list[tuple[str, CharSpan, str]]  # text, span and label
    rows: list[Row] | None = None  # ready features, which leave only the model to be timed
    vocabularies: tuple[Any, ...] = ()  # of those rows

    @classmethod
    def from_dataset(cls, choice: DataChoice) -> "Workload":
        (source,) = choice.load("test")
        examples = source.splits["test"].examples
        aspects = [(each.text, (s.start, s.end), str(s.label)) for each in examples for s in each.labelled]
        return cls(source.name, [example.text for example in examples], aspects)

    @classmethod
    def from_features(cls, folder: Path) -> "Workload":
        features = Features.load(folder)
        name, rows = next(iter(features.tests.items()), ("dev", features.dev))
        rows = [row for row in rows if row["labels"]]
        aspects = [
            (row["text"], (start, end), features.labels[label])
            for row in rows
            for (start, end), label in zip(row["spans"], row["labels"], strict=True)
        ]
        return cls(name, [row["text"] for row in rows], aspects, rows, vocabularies(features.tokenizer))


def _forget_pieces(tokenizer: Any) -> None:
    getattr(tokenizer.backend_tokenizer.model, "_clear_cache", lambda: None)()


class PairClassifier:
    """The stock pipeline, with batches of 32. Its classifier is untrained, which changes nothing about its speed."""

    modes: Sequence[str] = ("as given", "sorted by length")

    def __init__(self, encoder: str, workload: Workload, precision: str, token: str | None) -> None:
        self.tokenizer = load_encoder_part(AutoTokenizer, encoder, token=token)
        options = {"num_labels": 3, "dtype": DTYPES.get(precision, torch.float32), "token": token, "use_kernels": False}
        model = load_encoder_part(AutoModelForSequenceClassification, encoder, **options)
        self.classify = pipeline("text-classification", model=model, tokenizer=self.tokenizer, device=best_device())
        self.pairs = [{"text": text, "text_pair": text[slice(*span)]} for text, span, _ in workload.aspects]
        self.ready = workload.rows and [self.tokenizer(**pair, truncation=True) for pair in self.pairs]

    def forget(self) -> None:
        _forget_pieces(self.tokenizer)

    def watch(self, stopwatch: Stopwatch) -> None:
        stopwatch.time(self.classify, "preprocess", "tokenizing")
        stopwatch.time(self.classify.model, "forward", "encoder")

    @torch.no_grad()
    def run(self, mode: str, chosen: slice) -> list[Any]:
        inputs = (self.ready or self.pairs)[chosen]
        if mode != self.modes[0]:
            inputs.sort(key=lambda each: len((each if self.ready else self.tokenizer(**each))["input_ids"]))
        if not self.ready:
            return list(self.classify(inputs, batch_size=_BATCH_SIZE, truncation=True))
        starts, model = range(0, len(inputs), _BATCH_SIZE), self.classify.model
        batches = (self.tokenizer.pad(inputs[at : at + _BATCH_SIZE], return_tensors="pt") for at in starts)
        return [each for batch in batches for each in model(**batch.to(model.device)).logits.softmax(-1).tolist()]

    def write(self, results: list[Any], path: Path) -> None:
        write_rows(path, [Column("label", {str}), Column("score", {float})], ([*each.values()] for each in results))

    def scores(self, mode: str, results: list[Any]) -> dict[str, float]:
        return {}


class OurModel:
    """A checkpoint or an export, read as `predict` reads a file: one row for each aspect, or for each text."""

    def __init__(self, name: str, workload: Workload, precision: str, token: str | None) -> None:
        self.reader, self.workload = open_reader(name, token=token, precision=precision), workload
        if workload.rows is not None:
            check_vocabularies(self.reader.tokenizer, name, workload.vocabularies)
        can_find = self.reader.finds_aspects and workload.rows is None
        self.modes: Sequence[str] = ("aspects given", *["finding the aspects"] * can_find)

    def forget(self) -> None:
        _forget_pieces(self.reader.tokenizer)
        if self.workload.rows is None:
            self.reader.tokenizer.parser.forget()

    def watch(self, stopwatch: Stopwatch) -> None:
        model, featurizer = self.reader.runner.backend, type(self.reader.tokenizer.featurizer())
        stopwatch.replace(model, "threads", 1)  # the parts must not overlap
        stopwatch.time(reviews, "parse_from_states", "parsing")
        for method in ("parse", "sentence_starts"):
            stopwatch.time(self.reader.tokenizer.parser, method, "parsing")
        for method in ("passages", "pieces", "rows", "count"):
            stopwatch.time(featurizer, method, "tokenizing")
        stopwatch.time(model, "encode", "encoder")
        for method in ("tag", "judge"):
            stopwatch.time(model, method, "TCL layers")

    def run(self, mode: str, chosen: slice) -> list[Any]:
        if self.workload.rows is not None:
            return [aspect for row in self.reader.probabilities(self.workload.rows[chosen]) for aspect in row]
        if mode == self.modes[0]:
            terms = ((text, text[slice(*span)], span) for text, span, _ in self.workload.aspects[chosen])
            requests = [Request(text, {term: [term]}, span) for text, term, span in terms]
        else:
            requests = list(map(Request, self.workload.texts[chosen]))
        return list(read_in_chunks(self.reader, requests))

    def write(self, results: list[Any], path: Path) -> None:
        columns = [Column(name, {kind}) for name, kind in result_columns(self.reader).items()]
        write_rows(path, columns, (row for review in results for row in result_rows(review, self.reader)))

    def scores(self, mode: str, results: list[Any]) -> dict[str, float]:
        """Accuracy over the gold aspects; when it finds them itself, the share of them that it finds exactly."""
        gold = self.workload.aspects
        if self.workload.rows is not None:
            said = [self.reader.labels[each.index(max(each))] for each in results]
        elif mode == self.modes[0]:
            said = [review.mentions[0].prediction if review.mentions else "" for review in results]
        else:
            found = {(review.text, (m.mention_start, m.mention_end)) for review in results for m in review.mentions}
            return {"found": sum((text, span) in found for text, span, _ in gold) / len(gold)}
        return {"accuracy": sum(one == label for one, (_, _, label) in zip(said, gold, strict=True)) / len(gold)}
