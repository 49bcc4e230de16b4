"""The two ways to the contextual features H (section 3): a Hugging Face encoder, or word vectors and a BiLSTM."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers import __version__ as transformers_version
from transformers.modeling_outputs import BaseModelOutput

from .aspect_tree import NUM_DISTANCES
from .configuration import TCLConfig
from .key_phrases import POS_TAGS

# Encoders whose attention mask holds nothing but the padding.
PLAIN_MASK_ENCODERS = ("bert", "roberta", "xlm-roberta")


def without_pooler(encoder: PreTrainedModel) -> PreTrainedModel:
    """Drop the `[CLS]` pooler: TCL never reads it, and an unused parameter stalls distributed training."""
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


def static_attention_mask(encoder: PreTrainedModel, attention_mask: Tensor) -> Tensor:
    """The additive mask, [batch, 1, pieces, pieces]. The encoder's own way to build it reads on the host."""
    if encoder.config.model_type not in PLAIN_MASK_ENCODERS:
        return attention_mask
    if transformers_version.startswith("4."):  # there, these encoders take [batch, pieces, pieces] and make it additive
        return attention_mask[:, None, :].expand(-1, attention_mask.shape[1], -1)
    dtype = encoder.get_input_embeddings().weight.dtype  # `encoder.dtype` fails in a DataParallel replica
    additive = (1 - attention_mask.to(dtype)) * torch.finfo(dtype).min
    return additive[:, None, None, :].expand(-1, 1, attention_mask.shape[1], -1)


class BiLSTMEncoder(nn.Module):
    """Word vectors, with optional part-of-speech and aspect-distance embeddings, through a BiLSTM."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.num_words, config.vector_size)
        self.tags = nn.Embedding(len(POS_TAGS), config.pos_size) if config.pos_size else None
        self.distances = nn.Embedding(NUM_DISTANCES, config.distance_size) if config.distance_size else None
        self.dropout = nn.Dropout(config.input_dropout)
        # Two one-way LSTMs instead of a packed two-way one: packing reads the lengths on the host.
        input_size = config.vector_size + config.pos_size + config.distance_size
        self.rightwards = nn.LSTM(input_size, config.hidden_size // 2, batch_first=True)
        self.leftwards = nn.LSTM(input_size, config.hidden_size // 2, batch_first=True)

    def get_input_embeddings(self) -> nn.Module:
        return self.words

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.words = value

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, pos_ids: Tensor | None, aspect_distances: Tensor | None
    ) -> Tensor:
        """All inputs are [batch, words]; returns [batch, words, hidden]."""
        parts = [self.words(input_ids)]
        if self.tags is not None:
            parts.append(self.tags(pos_ids))
        if self.distances is not None:
            parts.append(self.distances(aspect_distances))
        embedded = self.dropout(torch.cat(parts, dim=-1))

        # Mirror each sentence within its own length, so that the padding stays behind it in both directions.
        positions = torch.arange(input_ids.shape[1], device=input_ids.device)
        lengths = attention_mask.sum(dim=1, keepdim=True)
        mirrored = torch.where(positions < lengths, lengths - 1 - positions, positions)[:, :, None]

        def mirror(states: Tensor) -> Tensor:
            return states.gather(1, mirrored.expand_as(states))

        return torch.cat([self.rightwards(embedded)[0], mirror(self.leftwards(mirror(embedded))[0])], dim=-1)


def build_encoder(config: TCLConfig, pretrained: PreTrainedModel | None) -> tuple[Any, nn.Module, int]:
    """The encoder, the projection from its states to H, and their width."""
    if config.strategy.has_word_vectors:
        return BiLSTMEncoder(config), nn.Identity(), config.hidden_size
    if config.encoder_config is None:
        raise ValueError(f"{config.encoding} encoding needs an encoder_config.")
    encoder, size = pretrained or AutoModel.from_config(config.encoder_config), config.encoder_config.hidden_size
    return without_pooler(encoder), nn.Linear(size, config.hidden_size), size


def run_encoder(encoder: Any, *, attention_mask: Tensor, is_static: bool = False, **inputs: Any) -> Any:
    """An output with `last_hidden_state`. Inputs that are None are left out."""
    inputs = {name: value for name, value in inputs.items() if value is not None}
    if isinstance(encoder, BiLSTMEncoder):
        states = encoder(inputs["input_ids"], attention_mask, inputs.get("pos_ids"), inputs.get("aspect_distances"))
        return BaseModelOutput(states, hidden_states=(states,) if inputs.get("output_hidden_states") else None)
    mask = static_attention_mask(encoder, attention_mask) if is_static else attention_mask
    if not inputs.get("output_attentions"):
        return encoder(attention_mask=mask, return_dict=True, **inputs)
    fused, encoder.config._attn_implementation = encoder.config._attn_implementation, "eager"  # the others keep none
    try:
        return encoder(attention_mask=attention_mask, return_dict=True, **inputs)
    finally:
        encoder.config._attn_implementation = fused


def pool_pieces(piece_states: Tensor, word_starts: Tensor, word_ends: Tensor) -> Tensor:
    """A word is the mean of its pieces: [batch, pieces, hidden] to [batch, words, hidden]."""
    pieces = torch.arange(piece_states.shape[1], device=piece_states.device)
    inside = (pieces >= word_starts[:, :, None]) & (pieces < word_ends[:, :, None])  # [batch, words, pieces]
    weights = inside.to(piece_states.dtype)
    return (weights / weights.sum(dim=-1, keepdim=True).clamp(min=1)) @ piece_states
