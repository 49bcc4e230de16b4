import numpy as np
import pytest
from tcl_absa.report.statistics import NoCosts, differences, rises, star_costs


def marks(random, share=0.2):
    return random.random((1000, 4)) < share


def test_a_cost_holds_the_other_topics_equal():
    random = np.random.default_rng(0)
    complaints = marks(random)
    complaints[:, 1] |= complaints[:, 0] & (random.random(1000) < 0.7)  # it goes with the costly one
    costs = star_costs(4 - 1.5 * complaints[:, 0] + random.normal(0, 0.5, 1000), complaints, marks(random))
    assert costs[0].low < 1.5 < costs[0].high < 1.7
    assert [at for at, cost in costs.items() if cost.is_clear] == [0]


@pytest.mark.parametrize(("effect", "noise", "message"), [(0, 1, "don't follow"), (0, 0, "don't"), (1, 1, "higher")])
def test_ratings_that_do_not_follow_the_text_give_no_costs(effect, noise, message):
    random = np.random.default_rng(0)
    complaints = marks(random)
    with pytest.raises(NoCosts, match=message):
        star_costs(3 + effect * complaints.sum(axis=1) + random.normal(0, noise, 1000), complaints, marks(random))


def test_more_reviews_are_no_rise_and_a_fall_is_none():
    totals = np.array([100, 100, 1000, 1000])
    found = rises(np.array([[10, 10, 100, 100], [40, 40, 100, 100], [10, 10, 100, 300], [5, 5, 250, 250]]), totals)
    assert {topic: rise[:2] for topic, rise in found.items()} == {2: (3, 4), 3: (2, 4)}


def test_a_small_group_does_not_differ_by_luck():
    counts, totals = np.array([[2, 60, 20]]), np.array([3, 200, 200])
    assert differences(counts, totals, counts.sum(axis=1), totals.sum()).tolist() == [[0, 1, -1]]


def test_chance_alone_seldom_raises_an_alarm():
    random, totals, alarms = np.random.default_rng(0), np.full(12, 80), 0
    for _ in range(20):
        counts = random.binomial(totals, 0.15, (4, 12))
        alarms += len(rises(counts, totals)) + abs(differences(counts, totals, counts.sum(axis=1), totals.sum())).sum()
    assert alarms <= 2
