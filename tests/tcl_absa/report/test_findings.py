"""What the report says has changed, and what it costs."""

from random import Random

import numpy as np
import pytest

from results.measure import planted
from tcl_absa import Analyzer
from tcl_absa.report.costs import NoCosts, find_costs
from tests.judged_files import report


def months(counts, *cells, topic="battery"):
    """For each month, how many reviews complain of how many."""
    return [
        ([f"2026-{month:02}-15", *cells], [topic] if at < complaining else ["+price"])
        for month, (complaining, size) in enumerate(counts, 1)
        for at in range(size)
    ]


def brief(found, *keys):
    keys = keys or ("kind", "since", "until", "cause")
    return [tuple(each[key] for key in keys) for each in found["findings"] if each["topic"] == "battery"]


@pytest.fixture(scope="module")
def small(real_cache):
    return Analyzer.from_pretrained("tcl-small")


@pytest.mark.parametrize("change", planted.CHANGES)
def test_a_planted_change_is_found(small, change):
    assert planted.is_found(planted.findings(small, 1, [change]), 1, change)


def test_repeats_stars_alone_growth_and_a_short_month_are_no_change(small):
    assert planted.findings(small, 0, planted.NUISANCES) == []


def test_longer_reviews_are_named_as_the_cause(small):
    rises = [each for each in planted.findings(small, 0, ["length"]) if each["kind"] == "rise"]
    assert {each["cause"] for each in rises} == {"length"} and "grew longer" in rises[0]["text"]


def test_shares_are_of_reviews_with_text(cli, tmp_path):
    stars_alone = [([f"2026-{month:02}-15", "A"], None) for month in range(1, 7) for _ in range(100)]
    reviews = [*months([(15, 50)] * 12, "A"), *months([(15, 50)] * 12, "B"), *stars_alone]
    found = report(cli, tmp_path, ["date", "shop"], reviews)
    assert found["findings"] == [] and "600 with no text" in found["story"]["left-out"]


def test_the_overall_trend_comes_first(cli, tmp_path):
    reviews = months([(0, 50)] * 3 + [(30, 50)] * 3, topic="overall")
    found = report(cli, tmp_path, ["date", "rating"], [([*own, 5 - 4 * ("overall" in on)], on) for own, on in reviews])
    assert (
        "The rating fell from 5.0 to 2.6 stars since April 2026. Complaints rose from 0% to 60%"
        in found["story"]["standing"]
    )


def test_a_rise_that_is_over_says_so(cli, tmp_path):
    found = report(cli, tmp_path, ["date"], months([(20, 200)] * 6 + [(44, 200)] * 4 + [(20, 200)] * 2))
    assert brief(found) == [("rise", "2026-07", "2026-10", None)] and "now over" in found["story"]["worse"]


def test_a_shift_to_the_worse_product_is_named_as_the_cause(cli, tmp_path):
    good, bad = months([(18, 180)] * 3 + [(1, 20)] * 3, "A"), months([(12, 20)] * 3 + [(90, 180)] * 3, "B")
    found = report(cli, tmp_path, ["date", "product"], good + bad)
    assert ("rise", "2026-04", None, "mix") in brief(found) and "mix of “product”" in found["story"]["worse"]


def test_a_rise_is_given_to_the_group_that_has_it(cli, tmp_path):
    reviews = months([(1, 40)] * 5 + [(34, 40)], "headphones") + months([(20, 40)] * 6, "speaker")
    found = report(cli, tmp_path, ["date", "product"], reviews)
    assert brief(found, "kind", "group", "since", "reviews") == [("rise", {"product": "headphones"}, "2026-06", 34)]


def test_every_group_is_tested(cli, tmp_path):
    reviews = [
        ([f"Shop {n}"], ["battery"] * (at < 3 or n == 44)) for n in range(45) for at in range(30 - 10 * (n == 44))
    ]
    assert brief(report(cli, tmp_path, ["shop"], reviews), "kind", "group") == [("difference", {"shop": "Shop 44"})]


def test_since_compares_and_where_narrows(cli, tmp_path):
    reviews = months([(5, 50)] * 4 + [(25, 50)] * 2, "A") + months([(5, 50)] * 6, "B")
    found = report(cli, tmp_path, ["date", "shop"], reviews, "--since", "2026-05", "--where", "Shop=a")
    assert found["reviews"] == 300 and brief(found) == [("rise", "2026-05", None, None)]
    assert "covers 300 of all 600 reviews" in found["said"]
    assert [row["complaints"] for row in found["since"]["rows"]] == [20, 50]
    for options, message in [
        (["--where", "shop=C"], "It has 'A', 'B'"),
        (["--since", "2027-01"], "No review is dated"),
    ]:
        report(cli, tmp_path, ["date", "shop"], reviews, *options, fails=message)


def test_a_question_on_recommending_gives_the_net_promoter_score(cli, tmp_path):
    draw = Random(0)
    reviews = [
        ([draw.choice([0, 3, 6] if at < 40 else [8, 9, 10, 10])], ["battery" if at < 40 else "+"]) for at in range(200)
    ]
    found = report(cli, tmp_path, ["How likely are you to recommend us?"], reviews)
    scores = [100 * (own >= 9) - 100 * (own < 7) for (own,), _ in reviews]
    assert (
        found["rating"]["net_promoter_score"] == pytest.approx(np.mean(scores)) and found["rating"]["unit"] == "points"
    )
    assert found["topics"][0]["promoter_cost"]["total"] == pytest.approx(np.mean(scores[40:]) - np.mean(scores))


def marks(random, share=0.2):
    return random.random((1000, 4)) < share


def test_a_cost_holds_the_other_topics_equal_and_its_words_follow_its_interval():
    random = np.random.default_rng(0)
    complaints = marks(random)
    complaints[:, 1] |= complaints[:, 0] & (random.random(1000) < 0.7)  # it goes with the costly one
    costs = find_costs(4 - 1.5 * complaints[:, 0] + random.normal(0, 0.5, 1000), complaints, marks(random), 1000)
    assert costs[0].low < 1.5 < costs[0].high < 1.7
    assert [at for at, cost in costs.items() if cost.is_clear] == [0] and costs[1]._replace(low=0.2).is_clear


@pytest.mark.parametrize(("effect", "noise", "message"), [(0, 1, "don't follow"), (0, 0, "don't"), (1, 1, "higher")])
def test_ratings_that_do_not_follow_the_text_give_no_costs(effect, noise, message):
    random = np.random.default_rng(0)
    complaints = marks(random)
    ratings = 3 + effect * complaints.sum(axis=1) + random.normal(0, noise, 1000)
    with pytest.raises(NoCosts, match=message):
        find_costs(ratings, complaints, marks(random), 1000)
