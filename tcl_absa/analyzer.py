"""`Analyzer`: finding and judging aspects from Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from modeling_tcl import TCLModel, TCLTokenizer
from modeling_tcl.reviews import Mention, Request, Review, ReviewReader, Topics

from .checkpoints import best_device, load_checkpoint
from .explanation import WordEffect, explain
from .prediction.columns import result_columns, result_rows

if TYPE_CHECKING:
    import pandas as pd

SharedAspects = str | Sequence[str] | Mapping[str, str | Sequence[str]]
Aspects = SharedAspects | Sequence[Sequence[str]] | None

# Enough text at a time to sort into even batches, and little enough that results keep coming.
_CHUNK_TEXTS, _CHUNK_CHARS = 128, 64_000


class Analyzer:
    """Finds the aspects of reviews, or takes them as given, and judges each mention."""

    def __init__(self, model: TCLModel, tokenizer: TCLTokenizer) -> None:
        self._reader = ReviewReader(model, tokenizer)

    @classmethod
    def from_pretrained(
        cls, checkpoint: str | Path, *, token: str | None = None, revision: str | None = None, device: str | None = None
    ) -> "Analyzer":
        """Load a folder or a Hub id, onto a GPU if there is one and `device` doesn't say otherwise."""
        loaded = load_checkpoint(checkpoint, token=token, revision=revision)
        loaded.model.to(device or best_device())
        return cls(loaded.model, loaded.tokenizer)

    @property
    def labels(self) -> list[str]:
        return list(self._reader.labels)

    @overload
    def __call__(self, texts: str, aspects: Aspects = None) -> Review: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Sequence[str], aspects: Aspects = None) -> list[Review]: ...
    @overload
    def __call__(self, texts: Iterator[str], aspects: Aspects = None) -> Iterator[Review]: ...
    def __call__(self, texts: Iterable[str], aspects: Aspects = None) -> Review | list[Review] | Iterator[Review]:
        """One `Review` for a string, a list of them for a list, and a lazy iterator for an iterator.

        Args:
            aspects: None finds them. A name, a list of names or a dict of topics with their words applies to every
                text. A list of lists, or a pandas Series, gives each text its own.
        """
        reviews = read_in_chunks(self._reader, _requests(texts, aspects))
        if isinstance(texts, str):
            return next(reviews)
        return list(reviews) if isinstance(texts, Sized) else reviews

    def to_dataframe(self, texts: Iterable[str], aspects: Aspects = None) -> "pd.DataFrame":
        """The rows that `tcl-absa predict` would write, indexed by each text's position or by a Series' own index."""
        import pandas as pd

        reviews = enumerate(read_in_chunks(self._reader, _requests(texts, aspects)))
        rows = [(at, [review.text, *row]) for at, review in reviews for row in result_rows(review, self.labels)]
        columns = ["text", *result_columns(self.labels)]
        frame = pd.DataFrame([row for _, row in rows], index=[at for at, _ in rows], columns=columns)
        if isinstance(texts, pd.Series):
            frame.index = texts.index.take([at for at, _ in rows])
        return frame.astype({"mention_start": "Int64", "mention_end": "Int64"})

    def explain(self, text: str, mention: Mention) -> list[WordEffect]:
        """For a mention that was found in `text`, each word of its context and how far masking it moves the result."""
        return explain(self._reader, text, mention)


def read_in_chunks(reader: ReviewReader, requests: Iterable[Request]) -> Iterator[Review]:
    chunk: list[Request] = []
    chars = 0
    for request in requests:
        chunk.append(request)
        chars += len(request.text)
        if len(chunk) == _CHUNK_TEXTS or chars >= _CHUNK_CHARS:
            yield from reader.read(chunk)
            chunk, chars = [], 0
    yield from reader.read(chunk)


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


def _requests(texts: Iterable[str], aspects: Any) -> Iterator[Request]:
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
    pairs = enumerate(zip(texts, topics, strict=per_text))
    return (Request(_as_text(text, position), own) for position, (text, own) in pairs)
