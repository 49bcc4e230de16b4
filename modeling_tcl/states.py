"""What the model hands from step to step, and to its caller."""

from dataclasses import dataclass

from torch import Tensor
from transformers.utils import ModelOutput


@dataclass
class TCLOutput(ModelOutput):
    """
    Args:
        loss: The weighted total (Eq 19), when there are labels.
        logits: [aspects, labels], before the softmax of Eq 16.
        losses: Each term of `loss` by name, before its weight.
        span_logits: [sentences, pieces, 3] (outside, begin, inside), if the model finds aspects.
        syntactic_vector, semantic_vector: [aspects, hidden], Eq 15 and Eq 14. A baseline gives its one vector as both.
        opinion_logits, link_logits: [sentences, pieces, states, 3] and [aspects, words], if the model finds opinions.
        request_logits: [aspects], if the model finds requests.
        hidden_states, attentions: The encoder's, if they were asked for.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    losses: dict[str, Tensor] | None = None
    span_logits: Tensor | None = None
    syntactic_vector: Tensor | None = None
    semantic_vector: Tensor | None = None
    opinion_logits: Tensor | None = None
    link_logits: Tensor | None = None
    request_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class AspectStates:
    """What `TCLModel.judge` works out for each aspect, and `TCLModel.compute_losses` reads."""

    logits: Tensor  # [aspects, labels]
    syntactic_vector: Tensor  # [aspects, hidden]
    semantic_vector: Tensor  # [aspects, hidden]
    syntactic_views: Tensor  # [views, aspects, words, hidden]: M_syn, then M_syn_pos and M_syn_neg if asked for
    semantic_adjacency: Tensor  # [aspects, words, words]
    word_mask: Tensor  # [aspects, words]
    link_logits: Tensor | None = None  # [aspects, words]
    request_logits: Tensor | None = None  # [aspects]
    span_logits: Tensor | None = None  # [sentences, pieces, tags]
    opinion_logits: Tensor | None = None  # [sentences, pieces, states, tags]


@dataclass
class Targets:
    """What `TCLModel.compute_losses` compares the states with. `TCLModel.forward` describes the first six."""

    labels: Tensor
    span_tags: Tensor | None = None
    opinion_tags: Tensor | None = None
    link_tags: Tensor | None = None
    request_tags: Tensor | None = None
    teacher_probabilities: Tensor | None = None
    before: AspectStates | None = None  # from the model as it was before training, for the heads that have no tags
    attention_mask: Tensor | None = None
