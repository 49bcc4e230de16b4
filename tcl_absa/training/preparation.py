"""From the data that a user names to the features that training reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import Row
from modeling_tcl.parsing import Parser
from modeling_tcl.passages import split_passages
from preprocessing.examples import Example, ReadOptions, count_aspects
from preprocessing.feature_files import Features
from preprocessing.labels import label_ids, normalise_label, order_labels
from preprocessing.mixing import for_opinions
from preprocessing.pipeline import featurize
from preprocessing.readers import read_labelled
from preprocessing.sources.corpora import BENCHMARKS, Source, is_for_training, load_source
from preprocessing.sources.spacy_models import load_spacy_model
from preprocessing.sources.vectors import load_vectors
from preprocessing.splits import at_most, sentence_key, split_off, without_overlap

from ..checkpoints.loading import Checkpoint
from ..console import say
from .distillation import Teacher, is_model_labelled
from .recipes import Recipe

_FEW_DEV_ASPECTS = 30
_MAX_LABELS = 50
Parts = dict[str, list[Example]]  # by source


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

    def load(self, *splits: str) -> list[Source]:
        """Each source, with those of `splits` that it has."""
        if self.datasets and all(n in BENCHMARKS and splits[0] not in BENCHMARKS[n]["files"] for n in self.datasets):
            raise ValueError(f"{', '.join(self.datasets)} has no {splits[0]} split: it is for testing only.")
        sources = [
            load_source(name, splits, data_dir=self.data_dir, options=self.options, token=self.token)
            for name in self.datasets
        ]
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
                self.teacher.check_labels(_label_counts(part.examples))
            if self.teacher.unlabelled is not None:
                sources.append(self.teacher.label_reviews())
        if not any(splits[0] in source.splits for source in sources):
            raise ValueError(f"{', '.join(source.name for source in sources)} has no {splits[0]} split.")
        say(*(note for source in sources for part in source.splits.values() for note in part.notes))
        return sources


def feature_rows(
    examples: Sequence[Example], tokenizer: TCLTokenizer, labels: Sequence[str], name: str, *, opinions: bool = False
) -> list[Row]:
    table = featurize(examples, tokenizer, labels, source=name, opinions=opinions)
    rows = [{**row, "source": name} for row in table.to_list()]
    supplied = {label for example in examples if example.parse for label in example.parse["labels"]}
    if unknown := sorted(label for label in supplied if f"{label}:head" not in tokenizer.settings["relations"]):
        say(f"Warning: the parses of {name} have relations that the checkpoint never saw: {', '.join(unknown)}.")
    return rows


def prepare_features(choice: DataChoice, recipe: Recipe, start: Checkpoint | None = None) -> Features:
    """Read, split and featurize. Fine-tuning from `start` keeps its tokenizer."""
    if start is None:
        _check_encoder_named(recipe)
    sources = choice.load("train", "dev", "test")
    tests = {source.name: source.splits["test"].examples for source in sources if "test" in source.splits}
    trains, devs = _train_and_dev(sources, recipe.dev_fraction)
    data: dict[str, Any] = {"sources": [source.provenance() for source in sources]}
    dev = _pooled(devs)
    held_out = [*dev, *_pooled(tests)]
    taught = {source.name for source in sources if is_model_labelled(source)}
    if (cleaned := _without_held_out(trains, held_out, tests, taught)) is not None:
        data["overlap_removed"], trains = len(_pooled(trains)) - len(_pooled(cleaned)), cleaned
        if data["overlap_removed"]:
            say(f"{data['overlap_removed']} training sentences were removed because a dev or test set has them.")
    opinions = recipe.model["finds_opinions"]
    devs = {name: at_most(part, recipe.max_dev_texts) for name, part in devs.items()}
    if opinions:
        trains, devs = for_opinions(trains), for_opinions(devs)
    train, dev = _pooled(trains), _pooled(devs)
    if shared := len(dev) - len(without_overlap(dev, train)):
        data["dev_overlap"] = shared
        say(f"Warning: {shared} of {len(dev)} dev texts are also training texts, which flatters the dev scores.")
    data |= {"train_aspects": count_aspects(train), "dev_aspects": count_aspects(dev)}

    labels = _choose_labels(train, dev, start, choice.teacher.labels if choice.teacher and taught else [])
    for name, examples in tests.items():
        label_ids(_label_counts(examples), labels, source=f"The test set of {name}")
    if any(example.parse for example in train):
        data["supplied_parses"] = True
        say("Training uses the supplied parses. Raw text is parsed by spaCy, whose trees and labels may differ.")
    vectors = None
    if start is not None:
        tokenizer = start.tokenizer
    else:
        tokenizer, vectors = _new_tokenizer(recipe, [*train, *held_out], data)

    def rows(parts: Parts) -> list[Row]:
        made = (feature_rows(part, tokenizer, labels, name, opinions=opinions) for name, part in parts.items() if part)
        return [row for part in made for row in part]

    train_rows = rows(trains)
    if opinions and len(trains) > 1:  # these corpora hold whole reviews, which can share a sentence
        keys = {sentence_key(sentence) for example in _pooled(tests) for sentence in _sentences(example, tokenizer)}
        kept = [row for row in train_rows if sentence_key(row["text"]) not in keys]
        data["overlap_removed"] = data.get("overlap_removed", 0) + len(train_rows) - len(kept)
        train_rows = kept
    if not recipe.scores_tests:
        tests = {}
    if choice.teacher is not None:
        # A whole review passes the check above even if one of its sentences is held out.
        keys = {sentence_key(example.text) for example in held_out}
        train_rows = [row for row in train_rows if row["source"] not in taught or sentence_key(row["text"]) not in keys]
        choice.teacher.add_probabilities(train_rows, labels)
        data |= {"teacher": choice.teacher.about, "train_aspects": sum(len(row["labels"]) for row in train_rows)}
    return Features(
        tokenizer=tokenizer,
        labels=labels,
        train=train_rows,
        dev=rows(devs),
        tests={name: feature_rows(examples, tokenizer, labels, name) for name, examples in tests.items()},
        vectors=vectors,
        recipe=recipe.to_dict(),
        data=data,
    )


def _sentences(example: Example, tokenizer: TCLTokenizer) -> list[str]:
    if not example.is_review:
        return [example.text]
    starts = tokenizer.parser.sentence_starts(example.text)
    bounds = [*pairwise([*starts, len(example.text)]), *split_passages(example.text, starts)]
    return [example.text[start:end] for start, end in bounds]


def _check_encoder_named(recipe: Recipe) -> None:
    if recipe.model["encoding"] != "words":
        if not recipe.encoder:
            raise ValueError(f"The recipe {recipe.name} names no encoder.")
        if recipe.vectors:
            raise ValueError(f"The recipe {recipe.name} uses {recipe.encoder}, so it has no use for --vectors.")
    elif not recipe.vectors:
        raise ValueError(
            f"The recipe {recipe.name} needs word vectors. Pass --vectors with a GloVe text file, or with "
            "spacy:en_core_web_lg for spaCy's vectors as a stand-in."
        )


def _pooled(parts: Parts) -> list[Example]:
    return [example for part in parts.values() for example in part]


def _train_and_dev(sources: Sequence[Source], fraction: float) -> tuple[Parts, Parts]:
    trains: Parts = {}
    devs: Parts = {}
    sources = [source for source in sources if "train" in source.splits]
    for source in sources:
        examples = source.splits["train"].examples
        if "dev" in source.splits:
            trains[source.name], devs[source.name] = examples, source.splits["dev"].examples
        elif is_model_labelled(source) and len(sources) > 1:
            trains[source.name] = examples
        else:
            trains[source.name], devs[source.name] = split_off(examples, fraction)
    if all(map(is_model_labelled, sources)):
        say("Warning: the dev set is model-labelled, so its scores measure agreement with the teacher, not accuracy.")
    train, dev = _pooled(trains), _pooled(devs)
    if not count_aspects(dev) or not count_aspects(train):
        raise ValueError(
            f"{count_aspects(train + dev)} labelled aspects are too few to set {fraction:.0%} of the sentences aside "
            "as a dev split. Add rows, or give a dev file with --dev."
        )
    if count_aspects(dev) < _FEW_DEV_ASPECTS:
        say(
            f"Warning: the dev set has only {count_aspects(dev)} aspects, so its scores and the choice of epoch are "
            "rough. Add rows, give a larger --dev file, or raise dev_fraction with --set."
        )
    return trains, devs


def _without_held_out(trains: Parts, held_out: Sequence[Example], tests: Parts, taught: set[str]) -> Parts | None:
    """The training sets without the sentences of any dev or test set; None if a set is trained and tested alone.

    The only labelled set keeps its overlap with its own test set, as in every published run on it.
    """
    for_transfer = {name: examples for name, examples in tests.items() if name not in trains and is_for_training(name)}
    if len(trains) == 1 and not for_transfer:
        return None
    strict = trains.keys() if len(trains.keys() - taught) > 1 else taught
    return {
        name: without_overlap(examples, held_out if name in strict else _pooled(for_transfer))
        for name, examples in trains.items()
    }


def _label_counts(examples: Sequence[Example]) -> Counter[str]:
    return Counter(span.label for example in examples for span in example.spans if span.label is not None)


def _choose_labels(
    train: Sequence[Example], dev: Sequence[Example], start: Checkpoint | None, taught: Sequence[str]
) -> list[str]:
    counts = _label_counts(train)
    labels = order_labels([*counts, *_label_counts(dev), *taught])
    if len(counts) < 2:
        raise ValueError(f"Every training aspect is labelled {next(iter(counts))!r}. Add rows of another class.")
    if len(labels) > _MAX_LABELS:
        raise ValueError(f"There are {len(labels)} labels, such as {labels[0]!r}. Is --label-column the right one?")
    say("Training labels: " + ", ".join(f"{label} {counts[label]:,}" for label in labels) + ".")
    if rare := [label for label in labels if counts[label] < 3 and label not in taught]:
        say(f"Warning: under 3 training rows have the label {', '.join(rare)}. Correct it if it is a typing slip.")
    own = start.model.config.label_names if start else []
    return own if set(map(normalise_label, own)) == set(labels) else labels


def load_encoder_part(loader: Any, encoder: str, revision: str = "", **options: Any) -> Any:
    """`loader.from_pretrained` of an encoder, with an error that names the setting."""
    try:
        return loader.from_pretrained(encoder, revision=revision or None, **options)
    except Exception as error:  # network, Hub and format errors share no base class
        reason = str(error).strip().splitlines()[0]
        raise OSError(
            f"Could not load the encoder {encoder} ({reason}). `--set encoder=FOLDER` uses a local copy."
        ) from error


def _new_tokenizer(
    recipe: Recipe, examples: Sequence[Example], data: dict[str, Any]
) -> tuple[TCLTokenizer, np.ndarray | None]:
    """The tokenizer and, for word vectors, their matrix. What was used is noted in `data`."""
    parser = Parser.from_spacy(load_spacy_model(recipe.parser))
    data["parser"] = parser.licence.partition("\n")[0]
    supplied = {label for example in examples if example.parse for label in example.parse["labels"]}
    common: dict[str, Any] = {"max_length": recipe.max_length, "labels": supplied}
    if recipe.model["encoding"] != "words":
        pieces = load_encoder_part(AutoTokenizer, recipe.encoder, recipe.encoder_revision)
        return TCLTokenizer.from_encoder(pieces, parser, encoding=recipe.model["encoding"], **common), None

    # The vectors are pretrained, so looking up the dev and test words here tells the model nothing about them.
    words = {
        example.text[start:end].lower()
        for example in examples
        for start, end in (example.parse["offsets"] if example.parse else parser.word_offsets(example.text))
    }
    vectors = load_vectors(recipe.vectors, words)
    data["vectors"] = vectors.provenance
    say(f"{vectors.provenance['coverage']:.0%} of the data's {len(words):,} distinct words have a vector.")
    extras = {"pos_ids": recipe.model["pos_size"] > 0, "aspect_distances": recipe.model["distance_size"] > 0}
    return TCLTokenizer.from_words(vectors.words, parser, **extras, **common), vectors.matrix
