"""The paper's losses. Each returns one value per aspect, [batch]; the model takes the mean, 1/B."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .tagging import IGNORED


def _similarity(anchors: Tensor, candidates: Tensor, temperature: float) -> Tensor:
    """sim(a, c) / τ for all pairs. The paper does not define sim; it is the cosine here."""
    return (normalize(anchors.float(), dim=-1) @ normalize(candidates.float(), dim=-1).mT).float() / temperature


def key_phrase_loss(full: Tensor, positive: Tensor, negative: Tensor, word_mask: Tensor, temperature: float) -> Tensor:
    """Eq 9: a word should match its own key-phrase view, and none of the sentence's other 2N - 1 views.

    Args:
        full, positive, negative: [batch, words, hidden]: M_syn, M_syn_pos and M_syn_neg.
        word_mask: [batch, words].
    """
    scores = _similarity(full, torch.cat([positive, negative], dim=1), temperature)  # [batch, words, 2 * words]
    scores = scores.masked_fill(~word_mask.repeat(1, 2)[:, None, :], torch.finfo(scores.dtype).min)
    per_word = -scores.log_softmax(dim=-1).diagonal(dim1=1, dim2=2)  # [batch, words]
    return per_word.masked_fill(~word_mask, 0.0).sum(dim=1) / word_mask.sum(dim=1).clamp(min=1)


def dual_contrastive_loss(
    anchors: Tensor, labels: Tensor, candidates: Tensor, candidate_labels: Tensor, temperature: float
) -> Tensor:
    """Eq 17 (syntactic anchors) or Eq 18 (semantic anchors): match the other space's vectors of the same label.

    The vectors are the aspect-pooled ones of Eq 14-15, and an example is among its own positives.

    Args:
        anchors: [batch, hidden], with `labels`.
        candidates: [global batch, hidden], with `candidate_labels`. Those labelled `IGNORED` are padding.
    """
    is_real = candidate_labels != IGNORED
    scores = _similarity(anchors, candidates, temperature)  # [batch, global batch]
    log_shares = scores.masked_fill(~is_real, torch.finfo(scores.dtype).min).log_softmax(dim=-1)
    is_positive = (labels[:, None] == candidate_labels) & is_real
    return -log_shares.masked_fill(~is_positive, 0.0).sum(dim=1) / is_positive.sum(dim=1).clamp(min=1)


def orthogonal_loss(adjacency: Tensor, word_mask: Tensor, *, diagonal: bool = True) -> Tensor:
    """Eq 20: ||A A^T - I||_F, which penalises words that attend to the same context.

    Args:
        adjacency: [batch, words, words], the semantic graph of Eq 10.
        diagonal: False leaves out the diagonal, which only one-hot attention can bring to zero.
    """
    adjacency = adjacency.float().masked_fill(~(word_mask[:, :, None] & word_mask[:, None, :]), 0.0)
    # A full identity would charge short sentences for their padding.
    identity = torch.diag_embed(word_mask.float())
    error = (adjacency @ adjacency.mT).float() - identity
    if not diagonal:
        error = error * (1 - identity)
    # The root has no gradient at 0, which is where a one-word sentence is.
    return (error.square().sum(dim=(1, 2)) + 1e-16).sqrt()
