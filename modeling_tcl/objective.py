"""The training objective (Eq 19), assembled from the terms in `losses.py` and those of the heads."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from .configuration import TCLConfig
from .global_batch import GlobalBatch
from .losses import dual_contrastive_loss, key_phrase_loss, orthogonal_loss
from .opinion_heads import opinion_loss, yes_no_loss
from .states import AspectStates
from .tagging import IGNORED


def aspect_losses(
    config: TCLConfig, states: AspectStates, labels: Tensor, batch: GlobalBatch, *, with_tcl: bool
) -> dict[str, Tensor]:
    """The classifier's loss and, `with_tcl`, each other term of Eq 19 whose weight is not 0."""
    smoothing = config.label_smoothing
    terms = {"cross_entropy": cross_entropy(states.logits.float(), labels, reduction="none", label_smoothing=smoothing)}
    if with_tcl:
        terms |= _tcl_terms(config, states, labels, batch)
    return {name: batch.mean(values, labels != IGNORED) for name, values in terms.items()}


def _tcl_terms(config: TCLConfig, states: AspectStates, labels: Tensor, batch: GlobalBatch) -> dict[str, Tensor]:
    terms = {}
    if config.orthogonal_weight:  # Eq 20
        terms["orthogonal"] = orthogonal_loss(
            states.semantic_adjacency, states.word_mask, diagonal=config.orthogonal_diagonal
        )
    if config.syn_sem_weight or config.sem_syn_weight:
        syntactic, semantic = states.syntactic_vector, states.semantic_vector
        all_syntactic, all_semantic = batch.gather(torch.stack([syntactic, semantic], dim=1).float()).unbind(1)
        all_labels = batch.gather(labels, IGNORED)
        if config.syn_sem_weight:  # Eq 17
            terms["syn_sem"] = dual_contrastive_loss(
                syntactic, labels, all_semantic, all_labels, config.syn_sem_temperature
            )
        if config.sem_syn_weight:  # Eq 18
            terms["sem_syn"] = dual_contrastive_loss(
                semantic, labels, all_syntactic, all_labels, config.sem_syn_temperature
            )
    if config.key_phrase_weight:  # Eq 9
        full, positive, negative = states.syntactic_views
        terms["key_phrase"] = key_phrase_loss(full, positive, negative, states.word_mask, config.key_phrase_temperature)
    return terms


def _span_loss(span_logits: Tensor, span_tags: Tensor) -> Tensor:
    return cross_entropy(span_logits.float().flatten(0, 1), span_tags.flatten(), reduction="none")


_HEAD_LOSSES = {"span": _span_loss, "opinion": opinion_loss, "link": yes_no_loss, "request": yes_no_loss}


def head_losses(batch: GlobalBatch, **heads: tuple[Tensor | None, Tensor | None]) -> dict[str, Tensor]:
    """For each head that has both logits and tags, the mean loss over its known tags."""
    return {
        name: batch.mean(_HEAD_LOSSES[name](logits, tags), tags.flatten() != IGNORED)
        for name, (logits, tags) in heads.items()
        if logits is not None and tags is not None
    }


def total_loss(config: TCLConfig, losses: dict[str, Tensor]) -> Tensor:
    """Eq 19. Its last term, the L2 penalty, is the optimiser's."""
    return torch.stack([getattr(config, f"{name}_weight", 1.0) * value for name, value in losses.items()]).sum()
