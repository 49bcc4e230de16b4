"""What a complaint on each topic costs, in the rating's own unit and in the net promoter score."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr
from statsmodels.regression.linear_model import OLS

FEW_MENTIONS, FEW_REVIEWS = 10, 30
_ALPHA = 0.05  # that any of the intervals misses


class Cost(NamedTuple):
    each: float  # how much lower a review with the complaint is rated
    low: float
    high: float
    total: float  # what the complaints take from the mean of all rated reviews

    @property
    def is_clear(self) -> bool:
        return round(self.low, 1) > 0


class NoCosts(ValueError):
    """Its message is for the report's reader."""


def promoter_scores(ratings: np.ndarray) -> np.ndarray:
    """Their mean is the net promoter score."""
    return np.where(np.isnan(ratings), np.nan, 100.0 * (ratings >= 9) - 100.0 * (ratings < 7))


def find_costs(ratings: np.ndarray, complaints: np.ndarray, praise: np.ndarray, all_rated: int) -> dict[int, Cost]:
    """By topic, with all other complaints and praise the same. It is least squares with robust (HC3) errors.

    Args:
        ratings: [reviews], NaN where there is none.
        complaints, praise: [reviews, topics], boolean.
    """
    rated = ~np.isnan(ratings)
    ratings, marks, topics = ratings[rated], np.hstack([complaints, praise])[rated], complaints.shape[1]
    if len(ratings) < FEW_REVIEWS:
        raise NoCosts(f"Costs need {FEW_REVIEWS} reviews with a text and a rating.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of constant input, which gives NaN
        agreement = spearmanr(marks[:, topics:].sum(axis=1) - marks[:, :topics].sum(axis=1), ratings)
    if not agreement.pvalue < 0.01:
        raise NoCosts("The ratings don't follow the text at all, so no costs are given.")
    if agreement.statistic < 0:
        raise NoCosts("Reviews with more complaints have higher ratings, so no costs are given.")

    counts = marks.sum(axis=0)
    usable = np.flatnonzero((counts >= FEW_MENTIONS) & (counts <= len(ratings) - FEW_MENTIONS))
    design = np.column_stack([np.ones(len(ratings)), marks[:, usable]])
    if len(ratings) <= 2 * design.shape[1]:
        raise NoCosts("There are too few rated reviews for so many topics, so no costs are given.")
    products = design.T @ design
    # Topics that always come together can't be told apart.
    is_known = np.isclose(np.diag(np.linalg.pinv(products, 1e-10) @ products), 1)
    shown = {int(topic): at for at, topic in enumerate(usable, 1) if topic < topics and is_known[at]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of those, and of a perfect fit
        fit = OLS(ratings, design).fit(cov_type="HC3")
        costs, intervals = -fit.params, -fit.conf_int(_ALPHA / max(len(shown), 1))
    return {
        topic: Cost(*map(float, (costs[at], intervals[at, 1], intervals[at, 0], costs[at] * counts[topic] / all_rated)))
        for topic, at in shown.items()
        if np.isfinite(intervals[at]).all()
    }
