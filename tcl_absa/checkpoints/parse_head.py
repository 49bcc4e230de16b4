"""The head that stands in for spaCy on the fast path. It is not in the paper, and no checkpoint carries it."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from modeling_tcl.atomic import atomic_file
from modeling_tcl.encoders import pool_pieces
from modeling_tcl.key_phrases import POS_TAGS

PARSE_HEAD_FILE = "parse_head.safetensors"
_WIDTH, _ARC_WIDTH, _MAX_DISTANCE = 128, 64, 12


class ParseHead(nn.Module):
    """Scores each pair of words as dependant and head, and then labels the chosen arcs. A root is its own head."""

    def __init__(self, encoder_width: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.labels = list(labels)
        self.project = nn.Linear(encoder_width, _WIDTH)
        self.neighbours = nn.Linear(3 * _WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.sides = nn.Linear(_WIDTH, 2 * _ARC_WIDTH)
        self.distances = nn.Linear(_WIDTH, 2 * _MAX_DISTANCE + 1)  # how far off a word expects its head
        self.label = nn.Sequential(nn.Linear(2 * _WIDTH, _ARC_WIDTH), nn.ReLU(), nn.Linear(_ARC_WIDTH, len(labels)))
        self.tag = nn.Linear(_WIDTH, len(POS_TAGS))

    def arcs(self, words: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
        """From [sentences, words, encoder width]: the words' own states, and [sentences, dependants, heads]."""
        states = self.project(words).relu() * is_word[:, :, None]
        padded = nn.functional.pad(states, (0, 0, 1, 1))
        states = self.norm(states + self.neighbours(torch.cat([padded[:, :-2], states, padded[:, 2:]], dim=-1)).relu())
        sides, places = self.sides(states), torch.arange(words.shape[1])
        offsets = (places - places[:, None]).clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE
        scores = sides[:, :, :_ARC_WIDTH] @ sides[:, :, _ARC_WIDTH:].mT / _ARC_WIDTH**0.5
        scores = scores + self.distances(states).gather(2, offsets.expand_as(scores))
        return states, scores.masked_fill(~is_word[:, None, :], -1e9)

    def label_logits(self, states: Tensor, heads: Tensor) -> Tensor:
        logits: Tensor = self.label(torch.cat([states, states.gather(1, heads[:, :, None].expand_as(states))], dim=-1))
        return logits

    def forward(self, piece_states: Tensor, word_starts: Tensor, word_ends: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each word's head, label and part of speech."""
        states, scores = self.arcs(pool_pieces(piece_states, word_starts, word_ends), word_ends > word_starts)
        heads = scores.argmax(dim=-1)
        return heads, self.label_logits(states, heads).argmax(dim=-1), self.tag(states).argmax(dim=-1)

    def save(self, path: Path) -> None:
        with atomic_file(path) as temporary:
            weights = {name: value.half() for name, value in self.state_dict().items()}
            save_file(weights, temporary, {"labels": json.dumps(self.labels)})
            temporary.chmod(0o644)

    @classmethod
    def load(cls, path: Path) -> "ParseHead":
        with safe_open(path, "pt") as file:
            labels, weights = json.loads(file.metadata()["labels"]), load_file(path)
        head = cls(weights["project.weight"].shape[1], labels)
        head.load_state_dict(weights)
        return head.eval()
