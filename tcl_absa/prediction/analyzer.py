"""`Analyzer`: finding and judging aspects from Python."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import lru_cache, partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Mention, Request, Review, ReviewReader, Topics

from ..checkpoints.finding import default_checkpoint, find_checkpoint, is_named
from ..checkpoints.opening import open_reader, takes_fast_path
from ..checkpoints.ready import MULTILINGUAL_MODEL, is_ready
from ..checkpoints.records import model_files
from .columns import result_columns, result_rows
from .explanation import WordEffect, explain
from .languages import EveryLanguageReader, LanguageWatch

if TYPE_CHECKING:
    import pandas as pd

    from modeling_tcl import TCLModel, TCLTokenizer

SharedAspects = str | Sequence[str] | Mapping[str, str | Sequence[str]]
Aspects = SharedAspects | Sequence[Sequence[str]] | None
Headings = str | Iterable[str | None] | None

_IMPORTING_PROCESS = os.getpid()


class _Origin(NamedTuple):
    name: str
    revision: str | None
    device: str | None
    precision: str
    stamp: str  # it also makes `datasets.map` see that a folder holds a new model
    every_language: bool = False  # no model was named, so each text gets one that knows its language

    def widened(self, reader: ReviewReader) -> ReviewReader:
        open_other = partial(open_reader, MULTILINGUAL_MODEL, device=self.device, precision=self.precision)
        return EveryLanguageReader(reader, open_other) if self.every_language else reader


def _stamp(folder: Path) -> str:
    return " ".join(f"{path.name}:{path.stat().st_size}:{int(path.stat().st_mtime)}" for path in model_files(folder))


@lru_cache(maxsize=1)
def _reopen(origin: _Origin, process: int) -> ReviewReader:
    """Once for each worker process, however many tasks bring the analyzer along."""
    if origin.stamp and origin.stamp != _stamp(find_checkpoint(origin.name)):
        raise ValueError(f"{origin.name} no longer holds the checkpoint that this Analyzer was loaded from.")
    reader = open_reader(origin.name, revision=origin.revision, device=origin.device, precision=origin.precision)
    return origin.widened(reader)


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
        """Load a ready model, a folder, an export or a Hub id; onto a GPU if there is one, unless `device` is given."""
        name = default_checkpoint(checkpoint)
        if takes_fast_path(name, device, precision) and revision is None:
            reader = open_reader(name, precision="int8")
            origin = _Origin(str(name), None, None, "int8", _stamp(find_checkpoint(name)))
        else:
            folder = find_checkpoint(name, token=token, revision=revision)
            is_local = Path(name).expanduser().exists() or is_ready(name)
            # A download's folder is named after its commit.
            place, commit = (str(folder.resolve()), None) if is_local else (str(name), folder.name)
            reader = open_reader(name if is_local else folder, device=device, precision=precision)
            origin = _Origin(place, commit, device, precision, _stamp(folder) if is_local else "")
        analyzer = cls(reader.model, reader.tokenizer)
        analyzer._origin = origin._replace(every_language=not is_named(checkpoint))
        analyzer._loaded = analyzer._origin.widened(reader)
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
        requests = _requests(texts, aspects, heading)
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
                text. A list of lists, or a pandas Series, gives each text its own.
            heading: Such as "Cons", or the question that was asked: one for all texts, or one for each.
        """
        reviews = self._read(texts, aspects, heading)
        if isinstance(texts, str):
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

    def explain(self, text: str, mention: Mention, *, heading: str = "") -> list[WordEffect]:
        """For a mention that was found in `text`, each word of its context and how far masking it moves the result."""
        return explain(self._reader, text, mention, heading)


def as_topics(aspects: SharedAspects) -> Topics:
    if not isinstance(aspects, Mapping):
        aspects = {name: name for name in ([aspects] if isinstance(aspects, str) else aspects)}
    topics = {
        name: list(words) if isinstance(words, list | tuple | set) else [words] for name, words in aspects.items()
    }
    for word in (*topics, *(word for words in topics.values() for word in words)):
        if not isinstance(word, str) or not word.strip():
            raise ValueError(f"An aspect must be a string with a word in it, not {word!r}.")
    return topics  # type: ignore[return-value]


def _as_text(value: Any, position: int) -> str:
    if isinstance(value, str):
        return value
    if value is None or str(value) in ("nan", "<NA>"):  # a DataFrame's empty cell
        return ""
    raise TypeError(f"Text {position} is a {type(value).__name__}, not a string.")


def _requests(texts: Iterable[str], aspects: Any, heading: Headings) -> Iterator[Request]:
    if isinstance(texts, Mapping | bytes) or hasattr(texts, "columns"):
        raise TypeError(f"Pass the texts themselves, such as one column, not a {type(texts).__name__}.")
    texts = [texts] if isinstance(texts, str) else texts
    if hasattr(aspects, "iloc"):  # a DataFrame's column
        aspects = [own if isinstance(own, list) else [own] * bool(_as_text(own, at)) for at, own in enumerate(aspects)]
    if aspects is not None and not isinstance(aspects, str | Mapping):
        aspects = list(aspects)
    per_text = isinstance(aspects, list) and any(isinstance(own, list | tuple) for own in aspects)
    if per_text and isinstance(texts, Sized) and len(texts) != len(aspects):
        raise ValueError(f"There are {len(texts)} texts but {len(aspects)} lists of aspects.")
    topics = map(as_topics, aspects) if per_text else repeat(None if aspects is None else as_topics(aspects))
    is_shared = heading is None or isinstance(heading, str)
    if isinstance(texts, Sized) and isinstance(heading, Sized) and not is_shared and len(texts) != len(heading):
        raise ValueError(f"There are {len(texts)} texts but {len(heading)} headings.")
    headings: Any = repeat(heading) if is_shared else heading
    each = enumerate(zip(zip(texts, topics, strict=per_text), headings, strict=not is_shared))
    return (Request(_as_text(text, at), own, heading=_as_text(title, at)) for at, ((text, own), title) in each)
