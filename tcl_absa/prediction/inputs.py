"""From the texts, aspects and headings that `Analyzer` is given to requests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import repeat
from typing import Any

from modeling_tcl.reviews import Request, Topics

SharedAspects = str | Sequence[str] | Mapping[str, str | Sequence[str]]
Aspects = SharedAspects | Sequence[Sequence[str]] | None
Headings = str | Iterable[str | None] | None

_TABLE_LIBRARIES = ("pandas", "polars", "numpy", "pyarrow", "datasets")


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


def _is_missing(value: Any) -> bool:
    """A table's empty cell."""
    return value is None or (not isinstance(value, Iterable) and str(value) in ("nan", "<NA>", "NaT"))


def is_one_text(texts: Any) -> bool:
    return isinstance(texts, str) or _is_missing(texts)


def _is_column(values: Any) -> bool:
    return type(values).__module__.partition(".")[0] in _TABLE_LIBRARIES and not isinstance(values, str)


def _cells(values: Any) -> Any:
    return values.to_pylist() if hasattr(values, "to_pylist") else values


def _own_aspects(cell: Any) -> list[Any]:
    """A column's cell holds one aspect, a list of them, or none."""
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        return list(cell)
    return [] if _is_missing(cell) or cell == "" else [cell]


def _as_text(value: Any, position: int) -> str:
    if isinstance(value, str):
        return str(value)
    if _is_missing(value):
        return ""
    raise TypeError(f"Text {position} is a {type(value).__name__}, not a string.")


def as_requests(texts: Any, aspects: Any, heading: Any) -> Iterator[Request]:
    if isinstance(texts, Mapping | bytes) or hasattr(texts, "columns"):
        raise TypeError(f"Pass the texts themselves, such as one column, not a {type(texts).__name__}.")
    texts, heading = [texts] if is_one_text(texts) else _cells(texts), _cells(heading)
    if _is_column(aspects):
        aspects = list(map(_own_aspects, _cells(aspects)))
    if aspects is not None and not isinstance(aspects, str | Mapping):
        aspects = list(aspects)
    per_text = isinstance(aspects, list) and any(isinstance(own, list | tuple) for own in aspects)
    if per_text and isinstance(texts, Sized) and len(texts) != len(aspects):
        raise ValueError(f"There are {len(texts)} texts but {len(aspects)} lists of aspects.")
    topics = map(as_topics, aspects) if per_text else repeat(None if aspects is None else as_topics(aspects))
    is_shared = is_one_text(heading)
    if isinstance(texts, Sized) and isinstance(heading, Sized) and not is_shared and len(texts) != len(heading):
        raise ValueError(f"There are {len(texts)} texts but {len(heading)} headings.")
    headings: Any = repeat(heading) if is_shared else heading
    each = enumerate(zip(zip(texts, topics, strict=per_text), headings, strict=not is_shared))
    return (Request(_as_text(text, at), own, heading=_as_text(title, at)) for at, ((text, own), title) in each)
