"""What can stand in place of the TCL layers, to measure what they add. `config.baseline` names one."""

from typing import Any

from torch import Tensor, nn

from .layers import average_pool, per_aspect
from .states import AspectStates


class Baseline:
    """Mixed into `TCLModel`, it classifies one vector for each aspect, and has none of the paper's other losses."""

    is_baseline = True

    def aspect_vectors(self: Any, piece_states: Tensor, inputs: dict[str, Any]) -> Tensor:
        raise NotImplementedError

    def _build_layers(self: Any) -> None:
        self.classifier = nn.Linear(self.config.hidden_size, self.config.num_labels)

    def _key_phrase_views(self) -> list[nn.Module]:
        return []

    def judge(self: Any, piece_states: Tensor, **inputs: Any) -> AspectStates:
        vectors = self.aspect_vectors(piece_states, inputs)
        word_mask = per_aspect(inputs["word_ends"] > inputs["word_starts"], inputs.get("sentence_index"))
        absent = vectors.new_empty(0)
        return AspectStates(self._classify(vectors), vectors, vectors, absent, absent, word_mask)


class AspectPooling(Baseline):
    """The mean of the aspect's words."""

    def aspect_vectors(self: Any, piece_states: Tensor, inputs: dict[str, Any]) -> Tensor:
        words = self._words(piece_states, inputs["word_starts"], inputs["word_ends"])
        return average_pool(per_aspect(words, inputs.get("sentence_index")), inputs["aspect_mask"])


class SentencePair(Baseline):
    """The first piece of `[CLS] X [SEP] A [SEP]`, as in BERT-SPC."""

    def aspect_vectors(self: Any, piece_states: Tensor, inputs: dict[str, Any]) -> Tensor:
        return per_aspect(self.projection(piece_states[:, 0]).tanh(), inputs.get("sentence_index"))
