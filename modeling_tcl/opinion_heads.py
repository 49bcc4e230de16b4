"""The heads that find opinions and link them to aspects. Neither is in the paper."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, gelu

from .configuration import TCLConfig
from .tagging import IGNORED, NUM_OPINION_STATES, NUM_TAGS

_LINK_SIZE = 96
_MAX_LINK_DISTANCE = 20


def opinion_head(config: TCLConfig) -> nn.Module:
    """[sentences, pieces, encoder width] to [sentences, pieces, states, tags]."""
    return nn.Sequential(
        nn.Linear(config.encoder_config.hidden_size, config.hidden_size),
        nn.GELU(),
        nn.Linear(config.hidden_size, NUM_OPINION_STATES * NUM_TAGS),
        nn.Unflatten(-1, (NUM_OPINION_STATES, NUM_TAGS)),
    )


class LinkHead(nn.Module):
    """If a word is part of an opinion, is that opinion about this aspect? It reads the states of the aspect's tree."""

    def __init__(self, config: TCLConfig) -> None:
        super().__init__()
        self.aspect = nn.Linear(config.hidden_size, _LINK_SIZE)
        self.word = nn.Linear(config.hidden_size, _LINK_SIZE)
        self.relation = nn.Linear(config.relation_size, _LINK_SIZE)
        self.distance = nn.Embedding(2 * _MAX_LINK_DISTANCE + 1, _LINK_SIZE)
        self.score = nn.Linear(_LINK_SIZE, 1)

    def forward(self, aspect_vector: Tensor, words: Tensor, relations: Tensor, aspect_mask: Tensor) -> Tensor:
        """`words` is M_syn, [aspects, words, hidden], and `aspect_vector` is Eq 15. Returns [aspects, words]."""
        inside = aspect_mask.long()
        seen = inside.cumsum(dim=1)
        is_before, is_after = (seen == 0).long(), (seen > 0).long() * (1 - inside)
        distances = is_after.cumsum(dim=1) - is_before * (is_before.sum(dim=1, keepdim=True) - is_before.cumsum(1) + 1)
        place = self.distance(distances.clamp(-_MAX_LINK_DISTANCE, _MAX_LINK_DISTANCE) + _MAX_LINK_DISTANCE)
        aspect, word = self.aspect(aspect_vector)[:, None], self.word(words)
        logits: Tensor = self.score(gelu(aspect + word + aspect * word / 4 + place + self.relation(relations)))
        return logits[:, :, 0]


def opinion_loss(opinion_logits: Tensor, opinion_tags: Tensor) -> Tensor:
    """For each piece, the cross-entropy of the one distribution that its target names; see `tag_opinions`."""
    targets = opinion_tags.clamp(min=0).flatten()
    logits = opinion_logits.float().flatten(0, 1)  # [sentences * pieces, states, tags]
    taught = logits.gather(1, (targets // NUM_TAGS)[:, None, None].expand(-1, 1, NUM_TAGS))[:, 0]
    return cross_entropy(taught, targets % NUM_TAGS, reduction="none")


def yes_no_loss(logits: Tensor, tags: Tensor) -> Tensor:
    """For each link or request, flattened."""
    targets = torch.where(tags == IGNORED, 0, tags).float()
    return binary_cross_entropy_with_logits(logits.float(), targets, reduction="none").flatten()
