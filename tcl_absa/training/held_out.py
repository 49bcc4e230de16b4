"""Which examples train, which are held out, and keeping the two apart."""

from collections.abc import Sequence
from itertools import pairwise

from modeling_tcl import TCLTokenizer
from modeling_tcl.examples import Example
from modeling_tcl.passages import split_passages
from preprocessing.examples import count_aspects, count_mentions
from preprocessing.sources.corpora import Source, is_for_training
from preprocessing.splits import split_off, without_overlap

from ..console import say
from .distillation import is_model_labelled
from .recipes import Recipe

_FEW_DEV_ASPECTS, _LEAST_DEV_ASPECTS = 30, 20
Parts = dict[str, list[Example]]  # by source


def sentences(example: Example, tokenizer: TCLTokenizer) -> list[str]:
    if not example.is_review:
        return [example.text]
    starts = tokenizer.parser.sentence_starts(example.text)
    bounds = [*pairwise([*starts, len(example.text)]), *split_passages(example.text, starts)]
    return [example.text[start:end] for start, end in bounds]


def pooled(parts: Parts) -> list[Example]:
    return [example for part in parts.values() for example in part]


def train_and_dev(sources: Sequence[Source], recipe: Recipe) -> tuple[Parts, Parts]:
    """With `min_dev_aspects`, data that is too small to spare a dev set is trained on whole, and is given as both."""
    fraction = recipe.dev_fraction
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
    train, dev = pooled(trains), pooled(devs)
    count = count_mentions if recipe.model["finds_opinions"] else count_aspects
    if recipe.min_dev_aspects and count(dev) < _LEAST_DEV_ASPECTS and all("dev" not in s.splits for s in sources):
        whole = {source.name: source.splits["train"].examples for source in sources}
        return whole, whole
    if not count(dev) or not count(train):
        raise ValueError(
            f"{count_aspects(train + dev)} labelled aspects are too few to set {fraction:.0%} of the sentences aside "
            "as a dev split. Add rows, or give a dev file with --dev."
        )
    if count(dev) < _FEW_DEV_ASPECTS and not recipe.min_dev_aspects:
        say(
            f"Warning: the dev set has only {count_aspects(dev)} aspects, so its scores and the choice of epoch are "
            "rough. Add rows, give a larger --dev file, or raise dev_fraction with --set."
        )
    return trains, devs


def without_held_out(trains: Parts, held_out: Sequence[Example], tests: Parts, taught: set[str]) -> Parts | None:
    """The training sets without the sentences of any dev or test set; None if a set is trained and tested alone.

    The only labelled set keeps its overlap with its own test set, as in every published run on it.
    """
    for_transfer = {name: examples for name, examples in tests.items() if name not in trains and is_for_training(name)}
    if len(trains) == 1 and not for_transfer:
        return None
    strict = trains.keys() if len(trains.keys() - taught) > 1 else taught
    return {
        name: without_overlap(examples, held_out if name in strict else pooled(for_transfer))
        for name, examples in trains.items()
    }
