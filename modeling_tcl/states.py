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
