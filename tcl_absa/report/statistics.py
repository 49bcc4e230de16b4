"""What is larger than chance: costs in stars, rises over time, and differences between groups."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom, spearmanr
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

ALPHA = 0.01  # the chance of any false finding, in each of the three questions
LEAST_RATIO = 1.2  # between two shares; many reviews make smaller gaps certain, but not important
FEW_MENTIONS, FEW_REVIEWS = 10, 30


class Cost(NamedTuple):
    stars: float
    low: float  # of the 95% interval
    high: float
    is_clear: bool


class Rise(NamedTuple):
    first: int  # period
    stop: int
    before: float  # share
    after: float


class NoCosts(ValueError):
    """Its message is for the report's reader."""


def _beyond_chance(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction, over all of them."""
    if not p_values.size:
        return np.zeros(p_values.shape, dtype=bool)
    return np.asarray(multipletests(p_values.ravel(), ALPHA, "holm")[0]).reshape(p_values.shape)


def star_costs(ratings: np.ndarray, complaints: np.ndarray, praise: np.ndarray) -> dict[int, Cost]:
    """By topic: how much lower a review with that complaint is rated, with all other complaints and praise the same.

    It is least squares with robust (HC3) errors.

    Args:
        ratings: [reviews], NaN where there is none.
        complaints, praise: [reviews, topics], boolean.
    """
    rated = ~np.isnan(ratings)
    ratings, marks, topics = ratings[rated], np.hstack([complaints, praise])[rated], complaints.shape[1]
    if len(ratings) < FEW_REVIEWS:
        raise NoCosts(f"Costs in stars need {FEW_REVIEWS} rated reviews.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of constant input, which gives NaN
        agreement = spearmanr(marks[:, topics:].sum(axis=1) - marks[:, :topics].sum(axis=1), ratings)
    if not agreement.pvalue < ALPHA:
        raise NoCosts("The ratings don't follow the text at all, so no costs in stars are given.")
    if agreement.statistic < 0:
        raise NoCosts("Reviews with more complaints have higher ratings, so no costs in stars are given.")

    counts = marks.sum(axis=0)
    usable = np.flatnonzero((counts >= FEW_MENTIONS) & (counts <= len(ratings) - FEW_MENTIONS))
    design = np.column_stack([np.ones(len(ratings)), marks[:, usable]])
    if len(ratings) <= 2 * design.shape[1]:
        raise NoCosts("There are too few rated reviews for so many topics, so no costs in stars are given.")
    products = design.T @ design
    # Topics that always come together can't be told apart.
    is_known = np.isclose(np.diag(np.linalg.pinv(products, 1e-10) @ products), 1)
    shown = [at for at, topic in enumerate(usable, 1) if topic < topics and is_known[at]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of those, and of a perfect fit
        fit = OLS(ratings, design).fit(cov_type="HC3")
        intervals, p_values = fit.conf_int(0.05), np.nan_to_num(fit.pvalues[shown], nan=1.0)
    is_clear = _beyond_chance(p_values) & (fit.params[shown] < -0.005)
    return {
        int(usable[at - 1]): Cost(-fit.params[at], -intervals[at, 1], -intervals[at, 0], bool(clear))
        for at, clear in zip(shown, is_clear, strict=True)
    }


def _more_than(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """The p-value of Fisher's exact test that the first share is the greater."""
    return np.nan_to_num(hypergeom.sf(hits - 1, size + other_size, hits + other_hits, size), nan=1.0)


def rises(counts: np.ndarray, totals: np.ndarray) -> dict[int, Rise]:
    """By topic, the surest rise. Each period alone, and each with all later ones, is compared with all before it.

    Args:
        counts, totals: The reviews with a complaint, [topics, periods], and all reviews, [periods].
    """
    end = len(totals)
    spans = sorted({(first, stop) for first in range(1, end) if totals[first] for stop in (first + 1, end)})
    if not spans or not len(counts):
        return {}
    firsts, stops = np.array(spans).T
    hits, sizes = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))), np.pad(totals.cumsum(), (1, 0))
    later, earlier = (hits[:, stops] - hits[:, firsts], sizes[stops] - sizes[firsts]), (hits[:, firsts], sizes[firsts])
    p_values = _more_than(*later, *earlier)
    after, before = (own / np.maximum(size, 1) for own, size in (later, earlier))
    is_rise = _beyond_chance(p_values) & (after >= LEAST_RATIO * before)
    # Far beyond chance, p-values all round to 0. The z-score still tells the spans apart.
    strength = np.where(is_rise, (after - before) / np.sqrt(1 / later[1] + 1 / np.maximum(earlier[1], 1)), -1)
    return {
        topic: Rise(int(firsts[at]), int(stops[at]), before[topic, at], after[topic, at])
        for topic, at in enumerate(strength.argmax(axis=1))
        if is_rise[topic, at]
    }


def differences(counts: np.ndarray, totals: np.ndarray, all_counts: np.ndarray, all_total: int) -> np.ndarray:
    """[topics, groups]: 1 or -1 where a group's share is above or below that of all other reviews, and else 0."""
    own, rest = (counts, totals), (all_counts[:, None] - counts, all_total - totals)
    is_real = _beyond_chance(2 * np.minimum(_more_than(*own, *rest), _more_than(*rest, *own)).clip(max=0.5))
    share, other = (hits / np.maximum(size, 1) for hits, size in (own, rest))
    return np.asarray(is_real * ((share >= LEAST_RATIO * other).astype(int) - (other >= LEAST_RATIO * share)))
