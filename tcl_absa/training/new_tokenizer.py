"""A new run's tokenizer, from its recipe's encoder or word vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from modeling_tcl import TCLTokenizer
from modeling_tcl.examples import Example
from preprocessing.sources.spacy_models import load_parser
from preprocessing.sources.vectors import load_vectors

from ..console import say
from .recipes import Recipe


def check_encoder_named(recipe: Recipe) -> None:
    if not recipe.has_word_vectors:
        if not recipe.encoder:
            raise ValueError(f"The recipe {recipe.name} names no encoder.")
        if recipe.vectors:
            raise ValueError(f"The recipe {recipe.name} uses {recipe.encoder}, so it has no use for --vectors.")
    elif not recipe.vectors:
        raise ValueError(
            f"The recipe {recipe.name} needs word vectors. Pass --vectors with a GloVe text file, or with "
            "spacy:en_core_web_lg for spaCy's vectors as a stand-in."
        )


def load_encoder_part(loader: Any, encoder: str, revision: str = "", /, **options: Any) -> Any:
    """`loader.from_pretrained` of an encoder, with an error that names the setting."""
    try:
        return loader.from_pretrained(encoder, revision=revision or None, **options)
    except Exception as error:  # network, Hub and format errors share no base class
        reason = str(error).strip().splitlines()[0]
        raise OSError(
            f"Could not load the encoder {encoder} ({reason}). `--set encoder=FOLDER` uses a local copy."
        ) from error


def new_tokenizer(
    recipe: Recipe, examples: Sequence[Example], data: dict[str, Any]
) -> tuple[TCLTokenizer, np.ndarray | None]:
    """The tokenizer and, for word vectors, their matrix. What was used is noted in `data`."""
    parser = load_parser(recipe.parser)
    data["parser"] = parser.licence.partition("\n")[0]
    supplied = {label for example in examples if example.parse for label in example.parse["labels"]}
    common: dict[str, Any] = {"max_length": recipe.max_length, "labels": supplied}
    if not recipe.has_word_vectors:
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
