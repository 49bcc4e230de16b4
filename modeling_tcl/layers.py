"""The layers of sections 3.1 to 3.3. Masks are boolean, and True means a real word."""

import math

import torch
from torch import Tensor, nn

from .configuration import TCLConfig


def masked_softmax(scores: Tensor, word_mask: Tensor) -> Tensor:
    """Softmax of [..., batch, words, words] over the real words of [batch, words]."""
    return scores.masked_fill(~word_mask[:, None, :], torch.finfo(scores.dtype).min).softmax(dim=-1)


def attend(attention: Tensor, states: Tensor, word_mask: Tensor, *, centred: bool) -> Tensor:
    """`attention @ states` or, if `centred`, how far that is from the sentence's mean state (not in the paper).

    Broad attention hands every word the same mean. Added to the words by a residual connection, it doubles what they
    share in each layer, and leaves what tells them apart as it was. Centred, broad attention adds nothing.
    """
    if centred:
        uniform = word_mask.to(attention.dtype)[:, None, :]
        attention = attention - uniform / uniform.sum(dim=-1, keepdim=True).clamp(min=1)
    return attention @ states


def per_aspect(by_sentence: Tensor, sentence_index: Tensor | None) -> Tensor:
    """[sentences, ...] to [aspects, ...]. Without an index, row i holds aspect i."""
    return by_sentence if sentence_index is None else by_sentence.index_select(0, sentence_index)


def average_pool(states: Tensor, aspect_mask: Tensor) -> Tensor:
    """Eq 14-15: [batch, words, hidden] to the mean over the aspect's words, [batch, hidden]."""
    weights = aspect_mask.to(states.dtype)[:, :, None]
    return (states * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


class Update(nn.Module):
    """A layer's output: the new states as printed or, with `config.residual`, LayerNorm(old + new)."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.hidden_size) if config.residual else None

    def forward(self, old: Tensor, new: Tensor) -> Tensor:
        return new if self.norm is None else self.norm(old + self.dropout(new))


class RelationalAttention(nn.Module):
    """Eq 1-2, and with masked relations Eq 5-8: attention between the aspect tree's relations and the words."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.relation_projection = nn.Linear(config.relation_size, config.attention_size)  # W_D, b_D
        self.word_projection = nn.Linear(config.hidden_size, config.attention_size)  # W_h, b_h
        self.relations_are_queries = config.relation_role == "query"
        self.centred = config.centre_updates

    def forward(self, words: Tensor, relations: Tensor, word_mask: Tensor) -> Tensor:
        """H is [batch, words, hidden] and H_D is [batch, words, relation]; returns H_syn, shaped like H."""
        queries, keys = self.relation_projection(relations), self.word_projection(words)
        if not self.relations_are_queries:
            queries, keys = keys, queries
        attention = masked_softmax(queries @ keys.mT / math.sqrt(keys.shape[-1]), word_mask)  # Eq 1
        return attend(attention, words, word_mask, centred=self.centred)  # Eq 2


class SemanticGraphConvolution(nn.Module):
    """Eq 10-11: one graph convolution over a self-attention graph."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.hidden_size, config.attention_size, bias=False)  # W^q
        self.key = nn.Linear(config.hidden_size, config.attention_size, bias=False)  # W^k
        self.convolution = nn.Linear(config.hidden_size, config.hidden_size)  # W, b
        self.centred = config.centre_updates
        self.update = Update(config)

    def forward(self, words: Tensor, word_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Returns H_sem, [batch, words, hidden], and A^sem, [batch, words, words]."""
        queries, keys = self.query(words), self.key(words)
        adjacency = masked_softmax(queries @ keys.mT / math.sqrt(keys.shape[-1]), word_mask)  # Eq 10
        neighbours = attend(adjacency, words, word_mask, centred=self.centred)
        return self.update(words, self.convolution(neighbours).relu()), adjacency  # Eq 11


class Biaffine(nn.Module):
    """One direction of the biaffine unit: softmax(own W other^T) other. It is Eq 12 or, swapped, Eq 13."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.bilinear = nn.Linear(config.hidden_size, config.hidden_size, bias=False)  # its weight is W_1 or W_2
        self.scale = config.hidden_size**-0.5 if config.scale_biaffine else 1.0
        self.centred = config.centre_updates
        self.update = Update(config)

    def forward(self, own: Tensor, other: Tensor, word_mask: Tensor) -> Tensor:
        """Both are [views, batch, words, hidden]; one that is the same in all views may come with 1 there."""
        scores = own @ self.bilinear(other).mT  # (own W) other^T = own (other W^T)^T
        attention = masked_softmax(scores * self.scale, word_mask)
        return self.update(own, attend(attention, other, word_mask, centred=self.centred))


class BiaffineUnit(nn.Module):
    """Eq 12-13, stacked. Both updates read the previous layer, and all syntactic views share the weights."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.to_syntactic = nn.ModuleList(Biaffine(config) for _ in range(config.num_biaffine_layers))
        self.to_semantic = nn.ModuleList(Biaffine(config) for _ in range(config.num_biaffine_layers))

    def forward(self, syntactic: Tensor, semantic: Tensor, word_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Returns M_syn of every view and M_sem of the first.

        Args:
            syntactic: [views, batch, words, hidden]: the full view, then the two of Eq 7-8 if Eq 9 is wanted.
            semantic: [batch, words, hidden].
        """
        semantic = semantic[None]
        for depth, (eq_12, eq_13) in enumerate(zip(self.to_syntactic, self.to_semantic, strict=True), 1):
            # Nothing reads the last semantic states of the key-phrase views.
            views = slice(1) if depth == len(self.to_semantic) else slice(None)
            syntactic, semantic = (
                eq_12(syntactic, semantic, word_mask),
                eq_13(semantic[views], syntactic[views], word_mask),
            )
        return syntactic, semantic[0]
