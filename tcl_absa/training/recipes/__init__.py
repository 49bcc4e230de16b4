"""Recipes: small TOML files of training and model settings."""

import difflib
import inspect
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from modeling_tcl import TCLConfig
from modeling_tcl.strategies import ENCODINGS
from preprocessing.sources.corpora import BENCHMARKS

from ...console import say

FORMAT_VERSION = 1
_FOLDER = Path(__file__).parent
# The data decides these, or training does.
_DERIVED = (
    "encoder_config",
    "num_words",
    "vector_size",
    "num_relations",
    "calibration_temperature",
    "provenance",
    "format_version",
)
MODEL_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(TCLConfig.__init__).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY and name not in _DERIVED
}
PATH_SETTINGS = ("encoder", "vectors", "parser")
_CHOICES = {
    "optimizer": ("adamw", "adam"),
    "schedule": ("linear", "constant"),
    "precision": ("auto", "fp32", "bf16", "fp16"),
}


@dataclass(frozen=True)
class Recipe:
    """One run's settings; `docs/training.md` explains each. In a file, those of `model` stand beside the others."""

    name: str = ""
    rival: str = ""
    encoder: str = ""
    encoder_revision: str = ""
    vectors: str = ""
    parser: str = "en_core_web_sm"
    max_length: int = 128
    dev_fraction: float = 0.1
    max_dev_texts: int = 0
    min_dev_aspects: int = 0
    rehearsal: float = 0.0
    fills_in: bool = True
    scores_tests: bool = True
    epochs: int = 8
    min_steps: int = 0
    batch_size: int = 32
    empty_sentence_share: float = 1.0
    join_share: float = 0.0
    sampling: dict[str, float] = field(default_factory=dict)
    subset: dict[str, float] = field(default_factory=dict)
    noise_share: float = 0.0
    random_relations: bool = False
    layer_decay: float = 1.0
    optimizer: str = "adamw"
    learning_rate: float = 2e-5
    head_learning_rate: float = 3e-4
    fine_tune_factor: float = 1.0
    freeze_embeddings: bool = False
    frozen_layers: int = 0
    adapter_rank: int = 0
    encoder_dropout: bool = True
    weight_decay: float = 0.01
    schedule: str = "linear"
    warmup: float = 0.1
    max_grad_norm: float = 1.0
    precision: str = "auto"
    static_shapes: bool = False
    save_seconds: float = 120.0
    model: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, values: dict[str, Any], source: str = "the recipe") -> "Recipe":
        values = _checked(values, source)
        model = {name: values.pop(name, default) for name, default in MODEL_DEFAULTS.items()}
        recipe = cls(**values, model=model)
        TCLConfig(**model)
        for name, choices in _CHOICES.items():
            if getattr(recipe, name) not in choices:
                raise ValueError(f"{name} is {getattr(recipe, name)!r}; it must be one of {', '.join(choices)}.")
        for name, least in (("epochs", 1), ("batch_size", 1), ("max_length", 8)):
            if getattr(recipe, name) < least:
                raise ValueError(f"{name} is {getattr(recipe, name)}; it must be at least {least}.")
        for name in ("warmup", "empty_sentence_share", "join_share", "noise_share"):
            if getattr(recipe, name) > 1:
                raise ValueError(f"{name} is {getattr(recipe, name)}; it is a share, from 0 to 1.")
        if recipe.join_share and recipe.has_word_vectors:
            raise ValueError('join_share needs a Hugging Face encoder, but encoding is "words".')
        if not 0 < recipe.dev_fraction < 1:
            raise ValueError(f"dev_fraction is {recipe.dev_fraction}; it must be between 0 and 1.")
        return recipe

    @property
    def has_word_vectors(self) -> bool:
        return ENCODINGS[self.model["encoding"]].has_word_vectors

    def to_dict(self) -> dict[str, Any]:
        values = asdict(self)
        model = values.pop("model")
        return {"format_version": FORMAT_VERSION, **values, **model}

    def changed(self, changes: dict[str, Any]) -> "Recipe":
        # Whoever names the epochs means that many, however small the data.
        exact = {"min_steps": 0} if "epochs" in changes else {}
        return Recipe.from_dict(_merged(self.to_dict(), exact, _checked(changes, "--set")))


_DEFAULTS = {name: value for name, value in (asdict(Recipe()) | MODEL_DEFAULTS).items() if name != "model"}


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later values replace earlier ones; within a table, one dataset at a time."""
    merged: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        merged[name] = {**merged.get(name, {}), **value} if isinstance(value, dict) else value
    return merged


def _checked(values: dict[str, Any], source: str) -> dict[str, Any]:
    values = dict(values)
    version = values.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ValueError(f"{source} has format {version!r}, but this tcl-absa reads format {FORMAT_VERSION}.")
    if any(dict(values.pop("neutral_bias", None) or {}).values()):
        say(f"Warning: {source} sets neutral_bias, which no longer has an effect.")
    for name, value in values.items():
        if name not in _DEFAULTS:
            close = difflib.get_close_matches(name, _DEFAULTS, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(_DEFAULTS)}."
            raise ValueError(f"{source}: there is no setting {name!r}. {hint}")
        kind = type(_DEFAULTS[name])
        if kind is dict:
            weights: Any = value.values() if isinstance(value, dict) else [None]
            if not all(type(weight) in (int, float) and 0 <= weight <= 100 for weight in weights):
                raise ValueError(f"{source}: {name} takes a number from 0 to 100 for each dataset, as {name}.mams=0.5.")
        elif kind is float and type(value) is int:
            values[name] = float(value)
        elif type(value) is not kind:
            wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}[kind]
            raise ValueError(f"{source}: {name} is {value!r}; it must be {wanted}.")
        if kind in (int, float) and not value >= 0:
            raise ValueError(f"{source}: {name} is {value}; it must be 0 or more.")
    return values


def share_of(table: Mapping[str, float], dataset: str) -> float:
    """Its own value, else that of a pattern such as "mabsa-*", else 1."""
    return table.get(dataset, next((value for key, value in table.items() if fnmatchcase(dataset, key)), 1.0))


def parse_settings(assignments: Sequence[str]) -> dict[str, Any]:
    """The values of `--set KEY=VALUE`."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {assignment!r}.")
        value: Any = text
        if not isinstance(_DEFAULTS.get(name), str):
            with suppress(tomllib.TOMLDecodeError):  # the check below names the type that is wanted
                value = tomllib.loads(f"value = {'0' * text.startswith('.')}{text.lower()}")["value"]
        table, _, dataset = name.partition(".")
        settings = _merged(settings, _checked({table: {dataset: value} if dataset else value}, "--set"))
    return settings


def load_recipe(name: str, dataset: str | None = None) -> Recipe:
    """A built-in recipe or a file, with its `[datasets.<dataset>]` values applied."""
    values = _read(name, Path(), dataset, ())
    return Recipe.from_dict({**values, "name": Path(name).stem}, name)


def _read(name: str, folder: Path, dataset: str | None, children: tuple[Path, ...]) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(_FOLDER.rglob("*.toml"))}
    path = built_in.get(name, folder / name).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"There is no recipe {name!r}. Use {', '.join(built_in)}, or a TOML file.")
    if path in children:
        raise ValueError(f"The recipe {name} extends itself.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{name} is not valid UTF-8 TOML: {error}") from error
    parent, by_dataset = values.pop("extends", None), values.pop("datasets", {})
    if not isinstance(by_dataset, dict) or not all(isinstance(table, dict) for table in by_dataset.values()):
        raise ValueError(f"{name}: values for one dataset go under [datasets.NAME].")
    _refuse_slips(path, dataset or "", by_dataset)
    parents = parent if isinstance(parent, list) else filter(None, [parent])
    inherited = [_read(str(each), path.parent, dataset, (*children, path)) for each in parents]
    own = {key: _checked(table, name) for key, table in by_dataset.items()}.get(dataset, {})
    return _merged(*inherited, _checked(values, name), own)


def _refuse_slips(path: Path, dataset: str, tables: Iterable[str]) -> None:
    """A table may be for any folder or Hub id, so only one that is nearly a known name is taken for a slip."""
    known = [*BENCHMARKS, "sample", "remarks", *dataset.split(",")]
    for name in (name for table in tables for name in table.split(",")):
        close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.7)
        if close and name not in known and "/" not in name and not Path(name).is_dir():
            raise ValueError(f"{path.name} has values under [datasets.{name}]. Did you mean {close[0]}?")
