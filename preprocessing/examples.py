"""The schema that every reader produces."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from modeling_tcl.parsing import Parse


@dataclass(frozen=True)
class Span:
    """An aspect, as half-open character offsets. Without a label it is only to be found, not judged."""

    start: int
    end: int
    label: str | None
    group: str = ""  # ARTS: the source aspect that this is a variant of


@dataclass(frozen=True)
class Example:
    """A text with zero or more aspects."""

    text: str
    spans: tuple[Span, ...] = ()
    complete: bool = True  # all of its aspects are marked, so the other words are known not to be aspects
    is_review: bool = False  # may hold several sentences, and is split as `predict` would split it
    parse: Parse | None = None

    @property
    def labelled(self) -> list[Span]:
        return [span for span in self.spans if span.label is not None]


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    aspect_column: str | None = None
    label_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    sheet: str | None = None
    keep_conflict: bool = False
    skip_missing: bool = False
    partly_labelled: bool = False


@dataclass
class Corpus:
    """What was read from one source, and how often something was skipped, moved or assumed."""

    name: str
    examples: list[Example] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    sha256: str | None = None

    @property
    def notes(self) -> list[str]:
        return self.remarks + [f"{self.name}: {count:,} {what}." for what, count in self.counts.items() if count]


def count_aspects(examples: Iterable[Example]) -> int:
    return sum(len(example.labelled) for example in examples)


def merge_by_text(examples: Iterable[Example]) -> list[Example]:
    """Join the one-aspect records of a sentence. Repeated records stay repeated, as benchmark counts expect."""
    merged: dict[str, Example] = {}
    for example in examples:
        first = merged.get(example.text)
        merged[example.text] = example if first is None else replace(first, spans=first.spans + example.spans)
    return list(merged.values())
