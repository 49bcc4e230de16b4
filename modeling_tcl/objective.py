"""The training objective (Eq 19), assembled from the terms in `losses.py` and those of the heads."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div

from .configuration import TCLConfig
from .global_batch import GlobalBatch
from .losses import dual_contrastive_loss, key_phrase_loss, orthogonal_loss
from .opinion_heads import opinion_loss, yes_no_loss
from .states import AspectStates, Targets
from .tagging import IGNORED

_SOFTENING, _DRIFT_WEIGHT = 2.0, 5.0


def aspect_losses(
    config: TCLConfig, states: AspectStates, targets: Targets, batch: GlobalBatch, *, with_tcl: bool
) -> dict[str, Tensor]:
    """The classifier's loss and, `with_tcl`, each other term of Eq 19 whose weight is not 0."""
    labels, smoothing = targets.labels, config.label_smoothing
    terms = {"cross_entropy": cross_entropy(states.logits.float(), labels, reduction="none", label_smoothing=smoothing)}
    if targets.teacher_probabilities is not None:
        terms["teacher"] = teacher_loss(states.logits, targets.teacher_probabilities)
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


def teacher_loss(logits: Tensor, probabilities: Tensor) -> Tensor:
    """For each aspect, the divergence from a teacher, with both sides softened (Hinton et al. 2015)."""
    teacher = probabilities.clamp(min=1e-9).log()
    return _drift(logits.float() / _SOFTENING, teacher / _SOFTENING, 1) * _SOFTENING**2


def _span_loss(span_logits: Tensor, span_tags: Tensor) -> Tensor:
    return cross_entropy(span_logits.float().flatten(0, 1), span_tags.flatten(), reduction="none")


_HEAD_LOSSES = {"span": _span_loss, "opinion": opinion_loss, "link": yes_no_loss, "request": yes_no_loss}


HEADS = tuple(_HEAD_LOSSES)


def head_losses(states: AspectStates, targets: Targets, batch: GlobalBatch) -> dict[str, Tensor]:
    """For each head, the mean loss over its known tags or, without any, its drift from what it said before."""
    losses = {}
    for name, loss in _HEAD_LOSSES.items():
        logits, tags = getattr(states, f"{name}_logits"), getattr(targets, f"{name}_tags")
        if logits is not None and tags is not None:
            losses[name] = batch.mean(loss(logits, tags), tags.flatten() != IGNORED)
        elif logits is not None and targets.before is not None:
            is_real: Any = {"link": states.word_mask, "request": targets.labels != IGNORED}.get(name)
            is_real = targets.attention_mask if is_real is None else is_real
            drift = _drift(logits.float(), getattr(targets.before, f"{name}_logits").float(), is_real.dim())
            losses[name] = _DRIFT_WEIGHT * batch.mean(drift, is_real.bool())
    return losses


def _drift(logits: Tensor, before: Tensor, places: int) -> Tensor:
    """The divergence at each place, which the first `places` dimensions count."""
    if logits.dim() == places:  # a yes or no
        logits, before = (torch.stack([each, torch.zeros_like(each)], dim=-1) for each in (logits, before))
    gaps = kl_div(logits.log_softmax(dim=-1), before.log_softmax(dim=-1), reduction="none", log_target=True)
    return gaps.flatten(places).sum(dim=-1)


def total_loss(config: TCLConfig, losses: dict[str, Tensor]) -> Tensor:
    """Eq 19. Its last term, the L2 penalty, is the optimiser's."""
    return torch.stack([getattr(config, f"{name}_weight", 1.0) * value for name, value in losses.items()]).sum()
