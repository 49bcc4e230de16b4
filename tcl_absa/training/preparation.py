"""From the data that a user names to the features that training reads."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import Row
from modeling_tcl.examples import Example
from modeling_tcl.labels import label_ids
from preprocessing.examples import count_aspects
from preprocessing.feature_files import Features
from preprocessing.headings import with_headings
from preprocessing.mixing import for_opinions
from preprocessing.noise import noisy_copies
from preprocessing.sources.corpora import Source
from preprocessing.splits import at_most, sentence_key, without_overlap

from ..checkpoints.loading import Checkpoint
from ..console import say
from ..evaluation.rows import feature_rows
from .adapting import adapting_parts
from .data_choice import DataChoice
from .distillation import is_model_labelled
from .held_out import Parts, pooled, sentences, train_and_dev, without_held_out
from .label_choice import choose_labels, label_counts
from .new_tokenizer import check_encoder_named, new_tokenizer
from .recipes import Recipe, share_of


def prepare_features(choice: DataChoice, recipe: Recipe, start: Checkpoint | None = None) -> Features:
    """Read, split and featurize. Fine-tuning from `start` keeps its tokenizer."""
    if start is None:
        check_encoder_named(recipe)
    sources = choice.load("train", "dev", "test")
    tests = {source.name: source.splits["test"].examples for source in sources if "test" in source.splits}
    taught = {source.name for source in sources if is_model_labelled(source)}
    data: dict[str, Any] = {"sources": [source.provenance() for source in sources]}
    if all(part.is_judged for source in sources for part in source.splits.values()):
        data["has_own_labels"] = True
    trains, devs = _split(sources, tests, taught, recipe, data)
    train, dev = pooled(trains), pooled(devs)
    held_out = [*dev, *pooled(tests)]
    labels = choose_labels(train, dev, start, choice.teacher.labels if choice.teacher and taught else [])
    for name, examples in tests.items():
        label_ids(label_counts(examples), labels, source=f"The test set of {name}")
    if any(example.parse for example in train):
        data["supplied_parses"] = True
        say("Training uses the supplied parses. Raw text is parsed by spaCy, whose trees and labels may differ.")
    tokenizer, vectors = (start.tokenizer, None) if start else new_tokenizer(recipe, [*train, *held_out], data)
    opinions = recipe.model["finds_opinions"]
    can_fill_in = recipe.fills_in and (opinions or any(each.struck for each in train))
    if start is not None and start.model.config.finds_aspects and can_fill_in:
        trains = adapting_parts(trains, held_out, start, labels, recipe.rehearsal)
        if not choice.options.partly_labelled:  # for the scores before and after, a corrected output is the truth
            dev = [replace(each, complete=True) for each in dev]

    def rows(parts: Parts) -> list[Row]:
        made = (feature_rows(part, tokenizer, labels, name, opinions=opinions) for name, part in parts.items() if part)
        return [row for part in made for row in part]

    tested: set[str] = set()
    if opinions and len(trains) > 1:  # these corpora hold whole reviews, which can share a sentence
        tested = {key for example in pooled(tests) for key in _sentence_keys(example, tokenizer)}
    if recipe.noise_share:
        trains = {name: _as_people_type(part, recipe, tokenizer, tested) for name, part in trains.items()}
    train_rows = rows(trains)
    if tested:
        kept = [row for row in train_rows if sentence_key(row["text"]) not in tested]
        data["overlap_removed"] = data.get("overlap_removed", 0) + len(train_rows) - len(kept)
        train_rows = kept
    if choice.teacher is not None:
        # A whole review is not removed as overlap even if one of its sentences is held out.
        keys = {sentence_key(example.text) for example in held_out}
        train_rows = [row for row in train_rows if row["source"] not in taught or sentence_key(row["text"]) not in keys]
        choice.teacher.add_probabilities(train_rows, labels)
        data |= {"teacher": choice.teacher.about, "train_aspects": sum(len(row["labels"]) for row in train_rows)}
    scored = tests if recipe.scores_tests else {}
    return Features(
        tokenizer=tokenizer,
        labels=labels,
        train=train_rows,
        dev=rows(devs),
        tests={name: feature_rows(examples, tokenizer, labels, name) for name, examples in scored.items()},
        vectors=vectors,
        recipe=recipe.to_dict(),
        data=data,
        dev_examples=dev,
    )


def _sentence_keys(example: Example, tokenizer: TCLTokenizer) -> set[str]:
    return set(map(sentence_key, sentences(example, tokenizer)))


def _as_people_type(
    examples: list[Example], recipe: Recipe, tokenizer: TCLTokenizer, tested: set[str]
) -> list[Example]:
    """With noisy copies and headings. A text with a `tested` sentence gets no copy, since noise would disguise that."""
    safe = [each for each in examples if not tested or tested.isdisjoint(_sentence_keys(each, tokenizer))]
    examples = [*examples, *noisy_copies(safe, recipe.noise_share)]
    return with_headings(examples, tokenizer.parser.language) if recipe.model["reads_headings"] else examples


def _split(
    sources: Sequence[Source], tests: Parts, taught: set[str], recipe: Recipe, data: dict[str, Any]
) -> tuple[Parts, Parts]:
    """The training and the dev examples. What was done to them is noted in `data`."""
    trains, devs = train_and_dev(sources, recipe)
    if devs is trains:
        data["dev_is_train"] = True
    if (
        cleaned := without_held_out(trains, [*pooled({} if devs is trains else devs), *pooled(tests)], tests, taught)
    ) is not None:
        data["overlap_removed"], trains = len(pooled(trains)) - len(pooled(cleaned)), cleaned
        if data["overlap_removed"]:
            say(f"{data['overlap_removed']} training sentences were removed because a dev or test set has them.")
    trains = {name: at_most(own, math.ceil(share_of(recipe.subset, name) * len(own))) for name, own in trains.items()}
    devs = {name: at_most(part, recipe.max_dev_texts) for name, part in devs.items()}
    if recipe.model["finds_opinions"]:
        trains, devs = for_opinions(trains), for_opinions(devs)
    train, dev = pooled(trains), pooled(devs)
    if "dev_is_train" not in data and (shared := len(dev) - len(without_overlap(dev, train))):
        data["dev_overlap"] = shared
        say(f"Warning: {shared} of {len(dev)} dev texts are also training texts, which flatters the dev scores.")
    data |= {"train_aspects": count_aspects(train), "dev_aspects": count_aspects(dev)}
    return trains, devs
