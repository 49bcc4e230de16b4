"""What every reader takes and gives."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from modeling_tcl.examples import Example


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    aspect_column: str | None = None
    label_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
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
    is_judged: bool = False  # its labels are a model's, but for a user's corrections

    @property
    def notes(self) -> list[str]:
        return self.remarks + [f"{self.name}: {what}: {count:,}." for what, count in self.counts.items() if count]


def count_aspects(examples: Iterable[Example]) -> int:
    return sum(len(example.labelled) for example in examples)


def count_mentions(examples: Iterable[Example]) -> int:
    """Labelled aspects, and opinions that name none."""
    return sum(len(each.labelled) + sum(triplet.aspect is None for triplet in each.triplets) for each in examples)


def merge_by_text(examples: Iterable[Example]) -> list[Example]:
    """Join the one-aspect records of a sentence. Repeated records stay repeated, as benchmark counts expect."""
    merged: dict[tuple[str, str], Example] = {}
    for example in examples:
        first = merged.get((example.heading, example.text))
        if first is not None:
            joined = {name: getattr(first, name) + getattr(example, name) for name in ("spans", "triplets", "struck")}
            if (first.requests, example.requests) != (None, None):
                joined["requests"] = (first.requests or ()) + (example.requests or ())
            example = replace(first, **joined)
        merged[example.heading, example.text] = example
    return list(merged.values())
