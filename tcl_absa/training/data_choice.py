"""The data that a user names, and reading it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from preprocessing.examples import ReadOptions
from preprocessing.sources.corpora import BENCHMARKS, TEST_ONLY, Source, is_for_training, is_named, load_source

from ..console import say
from .distillation import Teacher
from .hub_datasets import load_hub_source
from .label_choice import label_counts
from .labelled_files import read_labelled
from .taught_feedback import TAUGHT, taught_feedback


@dataclass(frozen=True)
class DataChoice:
    """Named datasets, or files by split."""

    datasets: Sequence[str] = ()
    files: dict[str, Path] = field(default_factory=dict)
    data_dir: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    token: str | None = None
    teacher: Teacher | None = None

    @property
    def trained_on(self) -> str:
        """The name under which a recipe holds values for this data."""
        return ",".join(filter(is_for_training, self.datasets))

    def _source(self, name: str, splits: tuple[str, ...]) -> Source:
        if name == TAUGHT:
            return taught_feedback(self.data_dir)
        place = name.removesuffix(TEST_ONLY)
        if not is_named(name) and Path(place).is_file():
            raise ValueError(f"{place} is a file. Pass it with --train or --test, not --dataset.")
        if not is_named(name) and ("/" in place or Path(place).is_dir()):
            return load_hub_source(place, splits if place == name else ("test",), self.options, self.token)
        return load_source(name, splits, data_dir=self.data_dir, options=self.options)

    def load(self, *splits: str) -> list[Source]:
        """Each source, with those of `splits` that it has."""
        if self.datasets and all(n in BENCHMARKS and splits[0] not in BENCHMARKS[n]["files"] for n in self.datasets):
            raise ValueError(f"{', '.join(self.datasets)} has no {splits[0]} split: it is for testing only.")
        sources = [self._source(name, splits) for name in self.datasets]
        if self.files:
            parts = {split: read_labelled(path, self.options) for split, path in self.files.items()}
            sources.append(Source(self.files[splits[0]].name, parts))
        names = [source.name for source in sources]
        if self.teacher is not None and self.teacher.unlabelled is not None:
            names.append(self.teacher.unlabelled.path.name)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"Two of the sources have the name {repeated[0]}. Rename one.")
        if self.teacher is not None:
            for part in (part for source in sources for part in source.splits.values()):
                self.teacher.check_labels(label_counts(part.examples))
            if self.teacher.unlabelled is not None:
                sources.append(self.teacher.label_reviews())
        if not any(splits[0] in source.splits for source in sources):
            raise ValueError(f"{', '.join(source.name for source in sources)} has no {splits[0]} split.")
        for source in sources:  # the files of many datasets have the same names
            whose = f"{source.name}, " if len(self.datasets) > 1 and source.name in self.datasets else ""
            say(*(whose + note for part in source.splits.values() for note in part.notes))
        return sources
