"""What lets a rival go through TCL's training loop and scoring. It has no checkpoint format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from modeling_tcl import TCLConfig
from modeling_tcl.batching import ENCODE_FIELDS, Batch, Row, pick
from modeling_tcl.encoders import build_encoder, pool_pieces, run_encoder
from modeling_tcl.global_batch import GlobalBatch
from modeling_tcl.layers import per_aspect
from modeling_tcl.objective import teacher_loss, total_loss
from modeling_tcl.states import TCLOutput
from modeling_tcl.tagging import IGNORED
from modeling_tcl.torch_backend import run_in_batches
from preprocessing.feature_files import Features

from .graphs import Tree, pack_tree


@dataclass
class Inputs:
    """One batch. A rival adds its own loss terms, one value for each aspect, to `penalties`."""

    fields: dict[str, Tensor]
    word_mask: Tensor  # [aspects, words]
    aspect_mask: Tensor  # [aspects, words]
    penalties: dict[str, Tensor] = field(default_factory=dict)

    def by_word(self, piece_states: Tensor) -> Tensor:
        """[sentences, pieces, width] to [aspects, words, width]."""
        words = pool_pieces(piece_states, self.fields["word_starts"], self.fields["word_ends"])
        return per_aspect(words, self.fields["sentence_index"])


class Rival(nn.Module):
    """A subclass builds its layers, and gives each aspect the vector that `classifier` reads."""

    encodings: tuple[str, ...]
    reads_whole_tree = True  # in place of the aspect tree
    span_head = None
    static_shapes = False

    def __init__(self, config: TCLConfig, encoder: Any = None) -> None:
        super().__init__()
        self.config = config
        self.encoder, _, self.encoder_size = build_encoder(config, encoder)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(self.build_layers(), len(config.label_names))
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear) and not name.startswith("encoder."):
                nn.init.xavier_uniform_(module.weight)
        if config.strategy.has_word_vectors:
            self.encoder.words.requires_grad_(not config.freeze_vectors)

    def build_layers(self) -> int:
        """Returns the width of `aspect_vectors`."""
        raise NotImplementedError

    def aspect_vectors(self, inputs: Inputs) -> Tensor:
        raise NotImplementedError

    def get_input_embeddings(self) -> Any:
        return self.encoder.get_input_embeddings()

    def adopt(self, features: Features) -> Features:
        """The features as this rival reads them."""
        if not self.reads_whole_tree:
            return features
        if "heads" not in features.train[0]:
            raise ValueError("These features lack the dependency tree that a rival reads. Prepare them again.")

        def packed(rows: list[Row]) -> list[Row]:
            return [{**row, "relation_ids": [pack_tree(row, self.config.num_relations)]} for row in rows]

        tests = {name: packed(rows) for name, rows in features.tests.items()}
        return replace(features, train=packed(features.train), dev=packed(features.dev), tests=tests)

    def tree(self, inputs: Inputs) -> Tree:
        return Tree.unpack(inputs.fields["relation_ids"], inputs.word_mask, self.config.num_relations)

    def piece_states(self, inputs: Inputs, encoder: nn.Module | None = None) -> Tensor:
        fields: dict[str, Any] = pick(inputs.fields, ENCODE_FIELDS)
        states: Tensor = run_encoder(encoder or self.encoder, **fields).last_hidden_state
        return states

    def with_first_piece(self, vectors: Tensor, piece_states: Tensor, inputs: Inputs) -> Tensor:
        """The vectors, and beside them BERT's `[CLS]` if the encoder is not the BiLSTM."""
        if self.config.strategy.has_word_vectors:
            return vectors
        return torch.cat([vectors, per_aspect(piece_states[:, 0], inputs.fields["sentence_index"])], dim=-1)

    def forward(self, labels: Tensor | None = None, **fields: Tensor) -> TCLOutput:
        word_mask = per_aspect(fields["word_ends"] > fields["word_starts"], fields["sentence_index"])
        inputs = Inputs(fields, word_mask, fields["aspect_mask"].bool())
        logits = self.classifier(self.dropout(self.aspect_vectors(inputs))).float()
        if labels is None:
            return TCLOutput(logits=logits / self.config.calibration_temperature)
        batch = GlobalBatch(training=self.training, equal_sizes=self.static_shapes)
        errors = cross_entropy(logits, labels, reduction="none", label_smoothing=self.config.label_smoothing)
        terms = {"cross_entropy": errors, **inputs.penalties}
        if "teacher_probabilities" in fields:
            terms["teacher"] = teacher_loss(logits, fields["teacher_probabilities"])
        losses = {name: batch.mean(values, labels != IGNORED) for name, values in terms.items()}
        return TCLOutput(loss=total_loss(self.config, losses), logits=logits, losses=losses)

    # The `Backend` that scoring reads through. A rival works in one step, so `encode` only hands its inputs on.

    def run_in_batches(self, rows: Sequence[Row], work: Callable[[list[int]], None]) -> None:
        self.eval()
        run_in_batches(rows, self.classifier.weight.device, work)

    def encode(self, batch: Batch) -> Batch:
        return batch

    def tag(self, encoded: Batch) -> list[None]:
        return [None, None]

    def judge(self, encoded: Batch, batch: Batch) -> list[np.ndarray]:
        device = self.classifier.weight.device
        fields = {name: torch.from_numpy(value).to(device) for name, value in (encoded | batch).items()}
        return [self(**fields).logits.cpu().numpy()]
