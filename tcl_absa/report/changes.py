"""When a share or a mean was unlike the rest of the time, by more than chance, and what explains that."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, xlogy
from scipy.stats import hypergeom

from .dimensions import NOWHERE, Split

LEAST_ODDS = 1.3  # between two shares; many reviews make smaller gaps certain, but not important
_ENDING_COST = 2.0  # in log-likelihood: a change lasts, unless the reviews show that it has ended
_MOST_CHANGES, _LEAST_RATED = 3, 10
_APART, _UNCHANGED = 2.5, 3.0  # z-scores: of a group's change from the others', and of theirs
_LONGER, _LENGTH_SLACK = 1.3, 1.25
Cause = Literal["mix", "length"] | None


class Window(NamedTuple):
    first: int
    stop: int
    others: np.ndarray  # the periods that it is compared with, as a mask
    strength: float

    def overlaps(self, other: "Window") -> bool:
        return self.first < other.stop and other.first < self.stop


def window_count(periods: int) -> int:
    return max(periods * (periods - 1) // 2, 1)


def fisher(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """The p-value of Fisher's exact test that two shares differ: twice the nearer tail."""
    urn = (size + other_size, hits + other_hits, size)
    return np.asarray(np.nan_to_num(2 * np.minimum(hypergeom.sf(hits - 1, *urn), hypergeom.cdf(hits, *urn)), nan=1.0))


def _log_likelihood(hits: np.ndarray, size: np.ndarray) -> np.ndarray:
    share = hits / np.maximum(size, 1)
    return np.asarray(xlogy(hits, share) + xlogy(size - hits, 1 - share))


def gain(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of two shares over one, or 0 where they are too close to matter."""
    own, other = hits * (other_size - other_hits), other_hits * (size - hits)
    matters = np.maximum(own, other) >= LEAST_ODDS * np.minimum(own, other)
    apart = _log_likelihood(hits, size) + _log_likelihood(other_hits, other_size)
    return np.asarray((apart - _log_likelihood(hits + other_hits, size + other_size)) * matters)


def find_windows(sums: np.ndarray, sizes: np.ndarray, alpha: float, spread: float | None = None) -> list[Window]:
    """Every run of periods is compared with all other periods. The likeliest is tested, and then set aside.

    Args:
        sums, sizes: By period, the reviews with a complaint or the sum of the ratings, and all reviews.
        alpha: The chance of a false finding in this series.
        spread: For a mean, the standard deviation of one value.
    """
    found: list[Window] = []
    is_open = sizes > 0
    while len(found) < _MOST_CHANGES and is_open.sum() > 1:
        usable = np.flatnonzero(is_open)
        firsts, lasts = (usable[1:][each] for each in np.triu_indices(len(usable) - 1))
        total, size = (np.pad((each * is_open).cumsum(), (1, 0)) for each in (sums, sizes))
        inside = total[lasts + 1] - total[firsts], size[lasts + 1] - size[firsts]
        sides = (*inside, total[-1] - inside[0], size[-1] - inside[1])
        if spread is None:
            gains = gain(*sides)
        else:
            gains = (sides[0] / sides[1] - sides[2] / sides[3]) ** 2 / (2 * spread**2 * (1 / sides[1] + 1 / sides[3]))
            gains *= np.minimum(sides[1], sides[3]) >= _LEAST_RATED
        for taken in found:  # one that touches an earlier one is only its slope
            gains = gains * ((lasts + 1 < taken.first) | (firsts > taken.stop))
        has_ended = lasts < np.flatnonzero(sizes)[-1]
        best = int(np.argmax(gains - _ENDING_COST * has_ended))
        level = alpha / window_count(len(sizes))
        if gains[best] < -np.log(level) - 4:  # no p-value is that far under e to the minus gain
            break
        p_value = fisher(*(each[best] for each in sides)) if spread is None else 2 * ndtr(-np.sqrt(2 * gains[best]))
        if p_value >= level:
            break
        first, stop = int(firsts[best]), int(lasts[best]) + 1 if has_ended[best] else len(sizes)
        is_open = is_open & ~np.isin(np.arange(len(sizes)), range(first, stop))
        found.append(Window(first, stop, is_open, float(gains[best])))
    return [each._replace(others=is_open) for each in found]


class Contrast(NamedTuple):
    """Each review's value, and which reviews lie inside a window and which are compared with them."""

    values: np.ndarray
    inside: np.ndarray
    outside: np.ndarray

    @property
    def before(self) -> float:
        return float(self.values[self.outside].mean())

    @property
    def after(self) -> float:
        return float(self.values[self.inside].mean())

    def within(self, mask: np.ndarray) -> "Contrast":
        return Contrast(self.values, self.inside & mask, self.outside & mask)

    def gap(self) -> tuple[float, float]:
        """The difference, and its variance."""
        if not (self.inside.any() and self.outside.any()):
            return 0.0, np.inf
        spread = self.values[self.inside | self.outside].var() + 1e-9
        return self.after - self.before, float(spread * (1 / self.inside.sum() + 1 / self.outside.sum()))

    def is_only_in(self, group: np.ndarray) -> bool:
        """Whether this group has changed, and the other reviews have not."""
        (own, own_variance), (rest, rest_variance) = self.within(group).gap(), self.within(~group).gap()
        sign = np.sign(own)
        return bool(
            sign * (own - rest) > _APART * np.sqrt(own_variance + rest_variance)
            and sign * rest < _UNCHANGED * np.sqrt(rest_variance)
        )

    def is_from_the_mix(self, split: Split) -> bool:
        """Whether under half of the change is left when each group is compared with itself."""
        places, length = split.places - NOWHERE, len(split.groups) + 1
        sizes = np.array([np.bincount(places[side], minlength=length) for side in self[1:]])
        sums = np.array([np.bincount(places[side], self.values[side], length) for side in self[1:]])
        weights = sizes.prod(axis=0) / np.maximum(sizes.sum(axis=0), 1)
        means = sums / np.maximum(sizes, 1)
        left = weights @ (means[0] - means[1]) / max(weights.sum(), 1e-9)
        # In small groups, as where each review has its own, that comparison says nothing.
        return bool(left / (self.after - self.before) < 0.5 and np.median(sizes.sum(axis=0)[places]) >= _LEAST_RATED)

    def is_from_the_length(self, lengths: np.ndarray, ratings: np.ndarray) -> bool:
        """Whether the reviews' length has changed as much as the rate of complaints, and their ratings have not."""
        sign = np.sign(self.after - self.before)
        longer = sign * np.log(lengths[self.inside].mean() / lengths[self.outside].mean())
        rates = [-np.log1p(-np.clip(share, 1e-4, 0.99)) for share in (self.after, self.before)]
        error = np.sqrt(sum(1 / max(self.values[side].sum(), 1) for side in self[1:]))
        rated, variance = Contrast(ratings, self.inside, self.outside).within(~np.isnan(ratings)).gap()
        is_matched = sign * np.log(rates[0] / rates[1]) <= longer + np.log(_LENGTH_SLACK) + 2 * error
        return bool(longer >= np.log(_LONGER) and is_matched and -sign * rated < _UNCHANGED * np.sqrt(variance))

    def cause(self, splits: Sequence[Split], lengths: np.ndarray | None, ratings: np.ndarray) -> tuple[Cause, str]:
        """With the name of the column whose mix it is."""
        if mixed := [split.name for split in splits if self.is_from_the_mix(split)]:
            return "mix", mixed[0]
        return "length" if lengths is not None and self.is_from_the_length(lengths, ratings) else None, ""
