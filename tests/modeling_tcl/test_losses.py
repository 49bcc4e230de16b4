"""Each loss against a plain loop written from the paper."""

import math

import pytest
import torch
from torch.nn.functional import cosine_similarity

from modeling_tcl.losses import dual_contrastive_loss, key_phrase_loss, orthogonal_loss

LENGTHS = [5, 1, 3]
MASK = torch.arange(5) < torch.tensor(LENGTHS)[:, None]


def exp_sim(one, other, temperature):
    return math.exp(cosine_similarity(one, other, dim=0).item() / temperature)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("tau", [1.0, 0.2])
def test_eq_9(tau):
    full, positive, negative = torch.randn(3, 3, 5, 7)
    expected = []
    for j, n in enumerate(LENGTHS):
        total = 0
        for i in range(n):
            below = sum(exp_sim(view[j, t], full[j, i], tau) for t in range(n) for view in (positive, negative))
            total -= math.log(exp_sim(positive[j, i], full[j, i], tau) / below)
        expected.append(total / n)
    assert key_phrase_loss(full, positive, negative, MASK, tau).tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("labels", [[0, 2, 0, 1, 2, 0], [1, 1, 1], [2]])
def test_eq_17_and_18(labels):
    size = len(labels)
    anchors, others = torch.randn(2, size + 1, 7)
    expected = []
    for i in range(size):
        positives = [j for j in range(size) if labels[j] == labels[i]]
        below = sum(exp_sim(anchors[i], others[t], 0.1) for t in range(size))
        expected.append(-sum(math.log(exp_sim(anchors[i], others[j], 0.1) / below) for j in positives) / len(positives))
    padded = torch.tensor([*labels, -100])
    assert dual_contrastive_loss(anchors, padded, others, padded, 0.1).tolist() == pytest.approx(
        [*expected, 0], abs=1e-5
    )


@pytest.mark.parametrize("diagonal", [True, False])
def test_eq_20(diagonal):
    adjacency = torch.rand(3, 5, 5)
    expected = [
        math.sqrt(
            sum(
                (sum(a[i, k] * a[j, k] for k in range(n)) - int(i == j)) ** 2
                for i in range(n)
                for j in range(n)
                if diagonal or i != j
            )
        )
        for a, n in zip(adjacency, LENGTHS, strict=True)
    ]
    assert orthogonal_loss(adjacency, MASK, diagonal=diagonal).tolist() == pytest.approx(expected, abs=1e-5)
