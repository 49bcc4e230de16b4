"""Phrases as vectors of their meaning: a sentence encoder from the Hub, run in int8 by ONNX Runtime."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from modeling_tcl.atomic import atomic_file, atomic_folder
from modeling_tcl.spans import encodable

from ..console import say
from . import bert_graph
from .cache import cache_root, find_encoder
from .runtime import Graph, core_count

# Those of tcl-small and tcl-multilingual, so that neither needs a second download.
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_MAX_PIECES, _BATCH_PIECES = 48, 384


class SentenceEncoder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.graph = folder, Graph(folder / "encoder.onnx")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MAX_PIECES)

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        """[phrases, width], each of length 1. A batch holds phrases of one length, so none is padded."""
        ids = [self.tokenizer.encode(encodable(phrase)).ids for phrase in phrases]
        by_length: dict[int, list[int]] = {}
        for at, own in enumerate(ids):
            by_length.setdefault(len(own), []).append(at)
        batches = [
            members[first : first + _BATCH_PIECES // length]
            for length, members in by_length.items()
            for first in range(0, len(members), _BATCH_PIECES // length)
        ]

        def encode(batch: list[int]) -> np.ndarray:
            pieces = np.array([ids[at] for at in batch], dtype=np.int64)
            return np.asarray(self.graph(input_ids=pieces, attention_mask=np.ones_like(pieces))[0].mean(axis=1))

        with ThreadPoolExecutor(core_count()) as pool:
            vectors = np.concatenate(list(pool.map(encode, batches)))[np.argsort(np.concatenate(batches))]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def cached(self, phrases: Sequence[str]) -> np.ndarray:
        """For a list that every run needs."""
        path = self.folder / f"{hashlib.sha256(json.dumps(phrases).encode()).hexdigest()[:12]}.npy"
        if not path.is_file():
            with atomic_file(path) as temporary, temporary.open("wb") as file:
                np.save(file, self(phrases))
        return np.asarray(np.load(path))


def sentence_encoder(name: str = ENGLISH) -> SentenceEncoder:
    version = hashlib.sha256(_REVISIONS[name].encode() + Path(bert_graph.__file__).read_bytes()).hexdigest()[:12]
    return _open(name, cache_root() / "models" / version / name.rpartition("/")[2])


@cache
def _open(name: str, folder: Path) -> SentenceEncoder:
    if not folder.is_dir():
        say(f"Setting up the encoder for topics, {name}. This happens once.")
        source = find_encoder(name, _REVISIONS[name])
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _convert(source, folder)
    return SentenceEncoder(folder)


def _convert(source: Path, folder: Path) -> None:
    try:
        config = json.loads((source / "config.json").read_text(encoding="utf-8"))
        weights = load_file(source / "model.safetensors")
    except Exception as error:  # JSON and safetensors errors share no base class
        raise ValueError(f"The encoder in {source} is damaged ({error}). Remove it, and try again.") from error
    with atomic_folder(folder) as temporary:
        bert_graph.write_bert_graph(config, weights, temporary / "encoder.onnx")
        shutil.copyfile(source / "tokenizer.json", temporary / "tokenizer.json")
