"""Mentions and names as vectors: a sentence encoder with our adapter, which becomes an int8 graph on first use."""

import hashlib
import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from heapq import nsmallest
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from modeling_tcl.atomic import atomic_folder
from modeling_tcl.checksums import file_sha256

from ..checkpoints.cache import cache_root, find_encoder, make_once
from ..checkpoints.records import read_json
from ..console import say
from ..prediction import languages
from ..processes import core_count
from ..runtime import bert_graph
from ..runtime.folder import damaged_file
from ..runtime.onnx_model import ENCODER
from ..runtime.sessions import Graph
from .readings import MAX_PIECES, Reading, piece_weights

ENGLISH, MULTILINGUAL = "topics-english", "topics-multilingual"
PACKED = Path(__file__).with_name("encoders")
ABOUT_FILE, WEIGHTS_FILE, _CHECKSUMS_FILE = "about.json", "weights.safetensors", "checksums.json"
_NAMES_FILE = "names.safetensors"
_CHUNK_READINGS, _BATCH_PIECES = 8192, 768
_SAMPLED_TEXTS, _OTHER_LANGUAGES = 300, 0.05


def open_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_PIECES)
    return tokenizer


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


class TopicEncoder:
    def __init__(self, packed: Path, folder: Path) -> None:
        self._graph, self._tokenizer = Graph(folder / ENCODER), open_tokenizer(folder)
        self._to_issue = load_file(packed / WEIGHTS_FILE)["to_issue"].astype(np.float32)
        # The names that it was taught: of topics, each with how often, and of issues. What is found may take them.
        about = read_json(packed / ABOUT_FILE)
        self.headings: dict[str, int] = about["headings"]
        self.issue_names: list[str] = about["issues"]
        self._names_file = folder / _NAMES_FILE

    @cached_property
    def heading_vectors(self) -> np.ndarray:
        return load_file(self._names_file)["headings"].astype(np.float32)

    @cached_property
    def issue_vectors(self) -> np.ndarray:
        return self.as_issues(load_file(self._names_file)["issues"])

    @cached_property
    def _usual_issue(self) -> np.ndarray:
        return np.asarray(load_file(self._names_file)["issues"].astype(np.float32).mean(axis=0))

    def vagueness(self, names: np.ndarray) -> np.ndarray:
        """How much nearer than the usual heading each of these lies to anything at all that people say."""
        return np.asarray((names - self.heading_vectors.mean(axis=0)) @ self._usual_issue)

    def count_pieces(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def __call__(self, readings: Sequence[Reading]) -> np.ndarray:
        """[readings, width] in fp16, each of length 1. No vector depends on the other readings."""
        vectors = np.zeros((len(readings), len(self._to_issue)), np.float16)

        def encode(batch: list[tuple[Any, list[int]]]) -> None:
            states = self._graph(input_ids=np.array([encoding.ids for encoding, _ in batch], dtype=np.int64))[0]
            for own, (encoding, places) in zip(states, batch, strict=True):
                offsets = np.array(encoding.offsets)
                for at in places:
                    vectors[at] = unit(piece_weights(readings[at], offsets) @ own)

        with ThreadPoolExecutor(core_count()) as pool:
            for first in range(0, len(readings), _CHUNK_READINGS):
                chunk = range(first, min(first + _CHUNK_READINGS, len(readings)))
                list(pool.map(encode, self._batches(readings, chunk)))
        return vectors

    def _batches(self, readings: Sequence[Reading], chunk: range) -> list[list[tuple[Any, list[int]]]]:
        """Each distinct text once, with the places of its readings. A batch holds texts of one length."""
        places, by_length = defaultdict(list), defaultdict(list)
        for at in chunk:
            places[readings[at].text].append(at)
        for text, own in places.items():
            encoding = self._tokenizer.encode(text)
            by_length[len(encoding)].append((encoding, own))
        return [
            members[first : first + _BATCH_PIECES // length]
            for length, members in by_length.items()
            for first in range(0, len(members), _BATCH_PIECES // length)
        ]

    def names(self, phrases: Sequence[str]) -> np.ndarray:
        return self([Reading(phrase) for phrase in phrases]).astype(np.float32)

    def as_issues(self, vectors: np.ndarray) -> np.ndarray:
        """The same vectors, turned so that what tells issues apart counts most."""
        return unit(vectors.astype(np.float32) @ self._to_issue)


def topic_encoder(name: str = ENGLISH) -> TopicEncoder:
    made_from = (PACKED / name / ABOUT_FILE).read_bytes() + Path(bert_graph.__file__).read_bytes()
    return _open(PACKED / name, cache_root() / "models" / hashlib.sha256(made_from).hexdigest()[:12] / name)


def encoder_name(texts: Iterable[str], topics: Iterable[str] = ()) -> str:
    """The multilingual one, if a twentieth of the texts or the topics' names are not in English."""
    count_pieces = topic_encoder(ENGLISH).count_pieces

    def share(sample: list[str]) -> float:
        others = sum(languages.language_of(text, count_pieces) != languages.ENGLISH for text in sample)
        return others / max(len(sample), 1)

    written = (text for text in texts if text.strip())
    sample = nsmallest(_SAMPLED_TEXTS, written, key=lambda text: zlib.crc32(text.encode(errors="replace")))
    return MULTILINGUAL if share(sample) >= _OTHER_LANGUAGES or share([", ".join(topics)]) > 0 else ENGLISH


def _is_whole(folder: Path) -> bool:
    try:
        return damaged_file(folder, read_json(folder / _CHECKSUMS_FILE)) is None
    except (OSError, ValueError):
        return False


@cache
def _open(packed: Path, folder: Path) -> TopicEncoder:
    if folder.is_dir() and not _is_whole(folder):
        shutil.rmtree(folder, ignore_errors=True)
    make_once(folder, lambda: _make(packed, folder))
    return TopicEncoder(packed, folder)


def _make(packed: Path, folder: Path) -> None:
    about = read_json(packed / ABOUT_FILE)
    if file_sha256(packed / WEIGHTS_FILE) != about["weights_sha256"]:
        raise ValueError(f"{packed / WEIGHTS_FILE} is damaged. Install tcl-absa again.")
    say(f"Setting up the encoder for topics, {packed.name}. This happens once.")
    source, own = find_encoder(about["encoder"], about["revision"]), load_file(packed / WEIGHTS_FILE)
    try:
        config, weights = read_json(source / "config.json"), load_file(source / "model.safetensors")
    except Exception as error:  # JSON and safetensors errors share no base class
        raise ValueError(f"The encoder in {source} is damaged ({error}). Remove it, and try again.") from error
    ranges = {}
    for layer in (name.removesuffix(".range") for name in own if name.endswith(".range")):
        ranges[layer] = bert_graph.InputRange(own[f"{layer}.range"][2:], *own[f"{layer}.range"][:2].tolist())
        if f"{layer}.up" in own:
            change = own[f"{layer}.up"].astype(np.float32) @ own[f"{layer}.down"].astype(np.float32)
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"] + change
    with atomic_folder(folder) as temporary:
        bert_graph.write_bert_graph(config, weights, ranges, temporary / ENCODER, token_types=False)
        shutil.copyfile(source / "tokenizer.json", temporary / "tokenizer.json")
        made = TopicEncoder(packed, temporary)
        names = {key: made([Reading(name) for name in about[key]]) for key in ("headings", "issues")}
        save_file(names, temporary / _NAMES_FILE)
        checksums = {file.name: file_sha256(file) for file in temporary.iterdir()}
        (temporary / _CHECKSUMS_FILE).write_text(json.dumps(checksums), encoding="utf-8")
