"""The model that a run starts from: a new one, or a checkpoint's with the classifier that the labels need."""

import copy
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from modeling_tcl import TCLConfig, TCLModel, TCLTokenizer
from modeling_tcl.labels import normalise_label
from preprocessing.feature_files import Features

from ..checkpoints.loading import Checkpoint
from ..console import say
from .adapters import add_adapter
from .new_tokenizer import load_encoder_part
from .recipes import MODEL_DEFAULTS, Recipe, load_recipe

# Settings that the weights or the tokenizer have built in.
FEATURE_SETTINGS = ("encoding", "parser", "vectors", "max_length", "pos_size", "distance_size")
_ADAPTED = "-adapted"
_WEIGHT_SETTINGS = (
    "encoder", "hidden_size", "attention_size", "relation_size", "num_biaffine_layers", "relation_role", "residual",
    "scale_biaffine", "baseline", "centre_updates", "relation_values",
)  # fmt: skip


def checkpoint_recipe(start: Checkpoint) -> Recipe:
    """The recipe that made a checkpoint. One that `Trainer` saved has no record, and gets its nearest kin's."""
    config = start.model.config
    if start.record:
        recipe = Recipe.from_dict(start.record["recipe"], f"The run record of {start.name}")
    elif config.encoder_config is None:
        recipe = load_recipe("paper-glove")
    else:
        recipe = load_recipe("small" if config.encoder_config.hidden_size < 512 else "base")
        recipe = recipe.changed({"encoder": config.encoder_config.name_or_path or "", "frozen_layers": 0})
        say(f"{start.name} has no run record, so the training settings are those of the recipe {recipe.name}.")
    own = {name: getattr(config, name) for name in MODEL_DEFAULTS}
    if config.finds_opinions:
        adapting = tomllib.loads(Path(__file__).with_name("adapting.toml").read_text(encoding="utf-8"))
        return replace(
            recipe.changed({**own, **adapting}),
            sampling={},
            subset={},
            name=f"{recipe.name.removesuffix(_ADAPTED)}{_ADAPTED}",
        )
    # The first run's --epochs says nothing about how many steps a new, smaller file needs.
    return for_fine_tuning(recipe).changed({**own, "min_steps": recipe.min_steps or load_recipe("base").min_steps})


def for_fine_tuning(recipe: Recipe) -> Recipe:
    """The factor is spent here, so that it neither scales a rate from --set nor compounds over fine-tunings."""
    rates = {name: getattr(recipe, name) * recipe.fine_tune_factor for name in ("learning_rate", "head_learning_rate")}
    return recipe.changed({**rates, "fine_tune_factor": 1.0})


def check_recipe_fits(recipe: Recipe, made_with: dict[str, Any], *, weights: bool) -> None:
    """Refuse a recipe that differs from the one that made the features or, with `weights`, the checkpoint."""
    fixed = FEATURE_SETTINGS + (_WEIGHT_SETTINGS if weights else ("dev_fraction",))
    new = recipe.to_dict()
    if changed := [
        f"{name} ({made_with[name]!r}, not {new[name]!r})" for name in fixed if new[name] != made_with[name]
    ]:
        what = "checkpoint has" if weights else "features were prepared with"
        raise ValueError(f"The {what} other settings, which can't be changed now: {', '.join(changed)}.")


def build_model(recipe: Recipe, features: Features, start: Checkpoint | None, kind: Any = TCLModel) -> TCLModel:
    settings = {**recipe.model, "id2label": dict(enumerate(features.labels))}
    is_taught = settings["span_weight"] > 0 and any(row["complete"] for row in features.train)
    has_opinions = any(row.get("opinions") for row in features.train)
    if settings["finds_opinions"] and not (has_opinions or (start and start.model.config.finds_opinions)):
        raise ValueError("The recipe has finds_opinions, but the data marks no opinions. Add a set that does.")
    if start is not None:
        check_vocabularies(start.tokenizer, start.name, vocabularies(features.tokenizer))
    had_head = start is not None and start.model.span_head is not None
    if settings["finds_aspects"] and not is_taught:
        settings["finds_aspects"] = had_head
        settings["finds_opinions"] &= had_head
        outcome = "stays frozen while the encoder changes, and may go stale" if had_head else "is left out"
        reason = "the data is only partly labelled" if settings["span_weight"] else "span_weight is 0"
        say(f"Warning: {reason}, so the head that finds aspects {outcome}.")

    model = _continued_model(start.model, settings) if start else _new_model(recipe, features, settings, kind)
    if model.span_head is not None:
        model.span_head.requires_grad_(is_taught)
    _freeze_bottom(model, recipe)
    if recipe.adapter_rank:
        add_adapter(model, recipe.adapter_rank)
    return model


def vocabularies(tokenizer: TCLTokenizer) -> tuple[Any, ...]:
    """What the ids in features mean."""
    return tokenizer.get_vocab(), tokenizer.settings


def check_vocabularies(tokenizer: TCLTokenizer, name: str, of_features: tuple[Any, ...]) -> None:
    if vocabularies(tokenizer) != of_features:
        raise ValueError(f"The features were prepared with other word pieces or relations than {name} has.")


def _freeze_bottom(model: TCLModel, recipe: Recipe) -> None:
    """With the embeddings and the lowest layers frozen, the backward pass stops above them."""
    if recipe.freeze_embeddings:
        getattr(model.encoder, "embeddings", model.get_input_embeddings()).requires_grad_(False)
    if recipe.frozen_layers:
        layers = next((part for part in model.encoder.modules() if isinstance(part, torch.nn.ModuleList)), None)
        if layers is None or recipe.frozen_layers > len(layers):
            raise ValueError(
                f"frozen_layers is {recipe.frozen_layers}, but the encoder has {len(layers or ())} layers."
            )
        layers[: recipe.frozen_layers].requires_grad_(False)


def _new_model(recipe: Recipe, features: Features, settings: dict[str, Any], kind: type[TCLModel]) -> TCLModel:
    settings = {**settings, "num_relations": len(features.tokenizer.settings["relations"])}
    if features.vectors is not None:
        num_words, vector_size = features.vectors.shape
        model = kind(TCLConfig(num_words=num_words, vector_size=vector_size, **settings))
        # Only after construction, which initialises every embedding at random.
        model.encoder.words.weight.data.copy_(torch.from_numpy(features.vectors))
        return model
    if recipe.encoder != features.recipe["encoder"]:
        vocabulary = load_encoder_part(AutoTokenizer, recipe.encoder, recipe.encoder_revision).get_vocab()
        if vocabulary != features.tokenizer.get_vocab():
            raise ValueError(
                f"The features hold the word pieces of {features.recipe['encoder']}, not {recipe.encoder}."
            )
    encoder = load_encoder_part(
        AutoModel, recipe.encoder, recipe.encoder_revision, dtype=torch.float32, use_kernels=False
    )
    positions = getattr(encoder.config, "max_position_embeddings", None)
    if positions and features.tokenizer.model_max_length > positions:
        raise ValueError(f"max_length is {recipe.max_length}, but {recipe.encoder} has only {positions} positions.")
    return kind(TCLConfig(encoder_config=encoder.config, **settings), encoder)


def _continued_model(old: TCLModel, settings: dict[str, Any]) -> TCLModel:
    kept = {name: getattr(old.config, name) for name in ("num_words", "vector_size", "num_relations", "provenance")}
    model = TCLModel(TCLConfig(encoder_config=copy.deepcopy(old.config.encoder_config), **kept, **settings))
    weights = {name: value for name, value in old.state_dict().items() if not name.startswith("classifier.")}
    model.load_state_dict(weights, strict=False)

    old_labels, labels = old.config.label_names, model.config.label_names
    old_rows = {normalise_label(label): row for row, label in enumerate(old_labels)}
    for row, label in enumerate(map(normalise_label, labels)):
        if label in old_rows:
            model.classifier.weight.data[row] = old.classifier.weight.data[old_rows[label]]
            model.classifier.bias.data[row] = old.classifier.bias.data[old_rows[label]]
    if labels != old_labels:
        say(
            f"The checkpoint's labels are {', '.join(old_labels)}, so it gets a new classifier for "
            f"{', '.join(labels)}. Labels that it already knew start from their old weights."
        )
    return model
