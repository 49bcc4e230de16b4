"""`Analyzer`: finding and judging aspects from Python."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Mention, Review, ReviewReader

from ..checkpoints.finding import default_checkpoint, find_checkpoint, fingerprint, is_named
from ..checkpoints.ready import MULTILINGUAL_MODEL, is_ready
from ..checkpoints.records import model_files
from ..runtime.opening import open_reader
from .columns import result_columns, result_rows, review_features
from .explanation import WordEffect, explain
from .inputs import Aspects, Headings, as_requests, is_one_text
from .languages import EveryLanguageReader, LanguageWatch

if TYPE_CHECKING:
    import datasets
    import pandas as pd

    from modeling_tcl import TCLModel, TCLTokenizer

_IMPORTING_PROCESS = os.getpid()


class _Origin(NamedTuple):
    name: str  # a ready model's, a Hub id or a full path
    revision: str | None
    source: str  # a ready model's name, or the folder on this machine
    device: str | None
    precision: str
    stamp: str  # it also makes `datasets.map` see that a folder holds a new model
    every_language: bool  # no model was named, so each text gets one that knows its language

    def open(self) -> ReviewReader:
        """A download is taken from this machine's cache if it is there, so a worker needs no token."""
        is_here = self.revision is None or Path(self.source).is_dir()
        source = self.source if is_here else find_checkpoint(self.name, revision=self.revision)
        if self.revision is None and self.stamp != _stamp(source):
            raise ValueError(f"{self.name} no longer holds the checkpoint that this Analyzer was loaded from.")
        opener = partial(open_reader, device=self.device, precision=self.precision)
        reader = opener(source)
        return EveryLanguageReader(reader, partial(opener, MULTILINGUAL_MODEL)) if self.every_language else reader


def _stamp(source: str | Path) -> str:
    if is_ready(source):
        return fingerprint(source)
    files = model_files(Path(source))
    return " ".join(f"{path.name}:{path.stat().st_size}:{int(path.stat().st_mtime)}" for path in files)


@lru_cache(maxsize=1)
def _reopen(origin: _Origin, process: int) -> ReviewReader:
    """Once for each worker process, however many tasks bring the analyzer along."""
    return origin.open()


class Analyzer:
    """Finds the aspects of reviews, or takes them as given, and judges each mention."""

    def __init__(self, model: "TCLModel | None" = None, tokenizer: "TCLTokenizer | None" = None) -> None:
        """Without arguments, it loads the checkpoint that TCL_ABSA_MODEL names, or else the ready models."""
        self._origin: _Origin | None = None
        self._loaded: ReviewReader | None = None
        self._process, self._languages = os.getpid(), LanguageWatch()
        if model is None and tokenizer is None:
            vars(self).update(vars(self.from_pretrained()))
        elif model is None or tokenizer is None:
            raise TypeError("Give a model and its tokenizer, or load both with Analyzer.from_pretrained(checkpoint).")
        else:
            self._loaded = ReviewReader(model, tokenizer)

    @classmethod
    def from_pretrained(
        cls,
        checkpoint: str | Path | None = None,
        *,
        token: str | None = None,
        revision: str | None = None,
        device: str | None = None,
        precision: str = "auto",
    ) -> "Analyzer":
        """Load a ready model, a folder, an adapter, an export or a Hub id; onto a GPU, unless `device` is given."""
        name = source = str(default_checkpoint(checkpoint))
        commit = None
        if not is_ready(name) or revision is not None:
            folder = find_checkpoint(name, token=token, revision=revision).resolve()
            source = str(folder)
            if folder.parent.name == "snapshots" and not Path(name).expanduser().exists():
                commit = folder.name  # a download's folder is named after it
            else:
                name = source
        origin = _Origin(name, commit, source, device, precision, _stamp(source), not is_named(checkpoint))
        reader = origin.open()
        analyzer = cls(reader.model, reader.tokenizer)
        analyzer._origin, analyzer._loaded = origin, reader
        return analyzer

    def __getstate__(self) -> dict[str, Any]:
        """A loaded checkpoint travels as its name, so that sending it to a worker costs next to nothing."""
        return vars(self) | {
            "_loaded": None if self._origin else self._loaded,
            "_process": 0,
            "_languages": LanguageWatch(),
        }

    @property
    def _reader(self) -> ReviewReader:
        if self._process != (process := os.getpid()):
            # A fork would hang in its parent's thread pools, which it has lost.
            if process != _IMPORTING_PROCESS and "torch" in sys.modules:
                sys.modules["torch"].set_num_threads(1)
            if self._origin is not None:
                self._loaded = _reopen(self._origin, process)
            self._process = process
        assert self._loaded is not None
        return self._loaded

    def _read(self, texts: Iterable[str], aspects: Aspects, heading: Headings) -> Iterator[Review]:
        requests = as_requests(texts, aspects, heading)
        return read_in_chunks(self._reader, self._languages.watched(requests, self._reader))

    @property
    def labels(self) -> list[str]:
        return list(self._reader.labels)

    @overload
    def __call__(self, texts: str, aspects: Aspects = None, *, heading: Headings = None) -> Review: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Sequence[str], aspects: Aspects = None, *, heading: Headings = None) -> list[Review]: ...
    @overload
    def __call__(
        self, texts: Iterator[str], aspects: Aspects = None, *, heading: Headings = None
    ) -> Iterator[Review]: ...
    def __call__(
        self, texts: Iterable[str], aspects: Aspects = None, *, heading: Headings = None
    ) -> Review | list[Review] | Iterator[Review]:
        """One `Review` for a string, a list of them for a list, and a lazy iterator for an iterator.

        Args:
            aspects: None finds them. A name, a list of names or a dict of topics with their words applies to every
                text. A list of lists, or a table's column, gives each text its own.
            heading: Such as "Cons", or the question that was asked: one for all texts, or one for each.
        """
        reviews = self._read(texts, aspects, heading)
        if is_one_text(texts):
            return next(reviews)
        return list(reviews) if isinstance(texts, Sized) else reviews

    def to_dataframe(
        self, texts: Iterable[str], aspects: Aspects = None, *, heading: Headings = None
    ) -> "pd.DataFrame":
        """The rows that `tcl-absa predict` would write, indexed by each text's position or by a Series' own index."""
        import pandas as pd

        reviews = enumerate(self._read(texts, aspects, heading))
        rows = [(at, [review.text, *row]) for at, review in reviews for row in result_rows(review, self._reader)]
        columns = ["text", *result_columns(self._reader)]
        frame = pd.DataFrame([row for _, row in rows], index=[at for at, _ in rows], columns=columns)
        if isinstance(texts, pd.Series):
            frame.index = texts.index.take([at for at, _ in rows])
        # The same types whether or not anything was found, so that the frames of several batches go together.
        kinds = {int: "Int64", float: "float64", bool: "boolean", str: pd.Series([""]).dtype}
        return frame.astype({name: kinds[kind] for name, kind in result_columns(self._reader).items()})

    @property
    def features(self) -> "datasets.Features":
        """The types of `to_columns`, for `Dataset.map`, which can't tell them from a batch without mentions."""
        return review_features(self.labels)

    def to_columns(self, texts: Iterable[str], aspects: Aspects = None, *, heading: Headings = None) -> dict[str, Any]:
        """Each text's `status` and its `mentions` as dicts: what a batched `Dataset.map` takes."""
        reviews = list(self._read(texts, aspects, heading))
        mentions = [list(map(asdict, review.mentions)) for review in reviews]
        return {"status": [review.status for review in reviews], "mentions": mentions}

    def explain(self, text: str, mention: Mention, *, heading: str = "") -> list[WordEffect]:
        """For a mention that was found in `text`, each word of its context and how far masking it moves the result."""
        return explain(self._reader, text, mention, heading)
