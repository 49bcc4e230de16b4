"""Word vectors from a GloVe text file or a spaCy model."""

import gzip
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from modeling_tcl.checksums import file_sha256

from .spacy_models import load_spacy_model

SPACY_PREFIX = "spacy:"
# Beyond the data's own words, the commonest ones are kept, so that the checkpoint can read new text.
COMMON_WORDS = 20_000


@dataclass
class WordVectors:
    words: list[str]  # in lower case
    matrix: np.ndarray  # [2 + words, width]: zeros for padding and for unknown words come first
    provenance: dict[str, Any]


def load_vectors(source: str, needed: Collection[str]) -> WordVectors:
    """Load the vectors of `needed` and of common words from a file, or from `spacy:NAME`."""
    provenance: dict[str, Any]
    if source.startswith(SPACY_PREFIX):
        found = _from_spacy(source.removeprefix(SPACY_PREFIX), needed)
        provenance = {"name": SPACY_PREFIX + Path(source.removeprefix(SPACY_PREFIX)).name}
    elif Path(source).is_file():
        found = _from_text(Path(source), needed)
        provenance = {"name": Path(source).name, "sha256": file_sha256(Path(source))}
    else:
        raise FileNotFoundError(f"{source} does not exist. --vectors takes a GloVe text file or {SPACY_PREFIX}NAME.")
    covered = sum(word in found for word in needed)
    if not covered:
        raise ValueError(f"{source} has no vector for any word of the data.")
    matrix = np.stack(list(found.values())).astype(np.float32)
    provenance["coverage"] = covered / len(needed)
    return WordVectors(list(found), np.pad(matrix, ((2, 0), (0, 0))), provenance)


def _from_spacy(name: str, needed: Collection[str]) -> dict[str, np.ndarray]:
    vocab = load_spacy_model(name).vocab
    common = [vocab.strings[key] for key, row in vocab.vectors.key2row.items() if row < COMMON_WORDS]
    words = dict.fromkeys([*(word for word in common if word == word.lower()), *sorted(needed)])
    return {word: vocab.get_vector(word) for word in words if vocab.has_vector(word)}


def _from_text(path: Path, needed: Collection[str]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    width = 0
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            line = line.rstrip()
            if not line or (number == 1 and line.count(" ") == 1 and line.replace(" ", "").isdecimal()):
                continue  # word2vec's text format starts with the count and the width
            width = width or line.count(" ")
            word = line.partition(" ")[0]
            if word in found or not (word in needed or (number <= COMMON_WORDS and word == word.lower())):
                continue
            whole_word, *numbers = line.rsplit(" ", width)  # a few of GloVe's words hold spaces
            try:
                vector = np.array(numbers, dtype=np.float32)
            except ValueError:
                vector = np.empty(0, dtype=np.float32)
            if not width or len(vector) != width or not np.isfinite(vector).all():
                raise ValueError(f"{path}, line {number}: expected a word and {width or 'some'} numbers.")
            if whole_word == word:
                found[word] = vector
    return found
