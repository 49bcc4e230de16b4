"""What has changed and who differs: for all complaints, each topic, each issue and the rating."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .changes import LEAST_ODDS, Cause, Contrast, Window, find_windows, fisher, gain
from .dimensions import NOWHERE, Split
from .reviews import COMPLAINT, Reviews, Selection

# The chance of any false finding, for each kind of question. Bonferroni's correction shares it among the tests.
_ALPHA = 0.003
_GROUPS_ALPHA = 0.02  # for a topic within one group, whose many small tests make the correction too strict
_FOR_A_TREND, _FOR_A_GROUPS_TREND = 6, 20  # reviews
_NEW = 0.12  # an issue that was at most this much of what it is now
_SLIGHT = 0.02  # as a share of reviews
_LEAST_RATING_GAP = 0.035  # of the scale
ALL_COMPLAINTS = Selection(COMPLAINT)


@dataclass(frozen=True)
class Finding:
    kind: str  # rise, fall, new, difference, rating_rise or rating_fall
    selection: Selection  # the reviews that show it
    before: float  # the share or the mean of the others
    after: float
    strength: float
    since: str | None = None
    until: str | None = None
    cause: Cause = None
    mixed: str = ""  # the column whose mix is the cause

    @property
    def is_about_ratings(self) -> bool:
        return self.kind.startswith("rating")

    @property
    def is_worse(self) -> bool:
        return self.kind in ("rise", "new", "rating_fall")


class _Series:
    """One measure over time, among the reviews that have it."""

    def __init__(self, reviews: Reviews, time: Split, selection: Selection) -> None:
        self.reviews, self.time, self.selection = reviews, time, selection
        self.counts, self.spread = reviews.is_read & (time.places != NOWHERE), None
        if selection.is_rated:  # rows with stars alone come and go, so they have no say
            self.values = np.nan_to_num(reviews.dimensions.ratings)
            self.counts = self.counts & ~np.isnan(reviews.dimensions.ratings)
            self.spread = float(self.values[self.counts].std()) + 1e-9 if self.counts.any() else 1.0
        else:
            self.values = np.zeros(len(reviews))
            self.values[reviews.select(selection)] = 1

    def _windows(self, members: np.ndarray, alpha: float) -> list[Window]:
        places, length = self.time.places[members], len(self.time.groups)
        sums, sizes = np.bincount(places, self.values[members], length), np.bincount(places, minlength=length)
        return find_windows(sums, sizes, alpha, self.spread)

    def _contrast(self, window: Window) -> Contrast:
        places = self.time.places
        inside = self.counts & (places >= window.first) & (places < window.stop)
        return Contrast(self.values, inside, self.counts & window.others[places])

    def _finding(self, window: Window, split: int | None = None, group: int | None = None) -> Finding:
        reviews, contrast, periods = self.reviews, self._contrast(window), self.time.groups
        if split is not None:
            contrast = contrast.within(reviews.splits[split].places == group)
        kind = "rise" if contrast.after > contrast.before else "fall"
        if self.selection.is_rated:
            kind = f"rating_{kind}"
        elif self.selection.issue is not None and contrast.before <= _NEW * contrast.after:
            earlier = self.values[self.counts & (self.time.places < window.first)]
            kind = "new" if earlier.mean() <= _NEW * contrast.after else kind
        others = [each for at, each in enumerate(reviews.splits) if at != split]
        cause = contrast.cause(others, None if self.selection.is_rated else reviews.lengths, reviews.dimensions.ratings)
        when = {"is_recent": True} if self.time is reviews.since else {"first": window.first, "stop": window.stop}
        selection = self.selection._replace(split=split, group=group, **when)
        until = periods[window.stop - 1] if window.stop < len(periods) else None
        return Finding(
            kind, selection, contrast.before, contrast.after, window.strength, periods[window.first], until, *cause
        )

    def findings(
        self, alpha: float, groups: Sequence[tuple[int, int, np.ndarray]], *, groups_alpha: float
    ) -> Iterator[Finding]:
        """A change of all reviews is given as that of a group, if the others have no part in it."""
        local = [
            (window, self._finding(window, split, group))
            for split, group, members in (groups if groups_alpha else ())
            for window in self._windows(members[self.counts[members]], groups_alpha / len(groups))
        ]
        for window in self._windows(np.flatnonzero(self.counts), alpha):
            whole, contrast = self._finding(window), self._contrast(window)
            alike = [pair for pair in local if pair[0].overlaps(window) and pair[1].is_worse == whole.is_worse]
            suspects = alike or [(window, self._finding(window, *own)) for own in self._most_changed(contrast, groups)]
            alone = [
                (own, finding)
                for own, finding in suspects
                if self._contrast(own).is_only_in(
                    self.reviews.splits[finding.selection.split or 0].places == finding.selection.group
                )
                and finding.is_worse == whole.is_worse
            ]
            local = [pair for pair in local if not any(pair is each for each in alike)]
            local += alike if whole.cause == "mix" else alone[:1] if not alike else alone
            if whole.cause == "mix" or not alone:
                yield whole
        yield from (finding for _, finding in local)

    def _most_changed(self, contrast: Contrast, groups: Sequence[tuple[int, int, np.ndarray]]) -> list[tuple[int, int]]:
        def z_score(members: np.ndarray) -> float:
            gap, variance = Contrast(*(each[members] for each in contrast)).gap()
            return float(gap * (contrast.after - contrast.before) / np.sqrt(variance))

        scores = {(split, group): z_score(members) for split, group, members in groups}
        return [own for own in sorted(scores, key=scores.__getitem__)[-1:] if scores[own] > 0]


def find_changes(reviews: Reviews, topics: Sequence[int], issues: Sequence[int]) -> list[Finding]:
    if (time := reviews.since or reviews.time) is None:
        return []
    groups = [
        (at, group, np.flatnonzero(split.places == group))
        for at, split in enumerate(reviews.splits)
        for group in np.flatnonzero(reviews.counts(Selection(), split) >= _FOR_A_GROUPS_TREND).tolist()
        if len(split.groups) > 1 and not split.unit
    ]
    families = [
        [ALL_COMPLAINTS],
        [Selection(COMPLAINT, topic) for topic in topics],
        [Selection(issue=at) for at in issues],
    ]
    found: list[Finding] = []
    for family, in_groups in zip(families, (_ALPHA, _GROUPS_ALPHA, 0.0), strict=True):
        family = [each for each in family if reviews.count(each) >= _FOR_A_TREND]
        for each in family:
            series = _Series(reviews, time, each)
            found += series.findings(_ALPHA / len(family), groups, groups_alpha=in_groups / len(family))
    if scale := reviews.dimensions.scale:
        rated = _Series(reviews, time, Selection(is_rated=True)).findings(_ALPHA / 2, groups, groups_alpha=_ALPHA / 2)
        found += [each for each in rated if abs(each.after - each.before) >= _LEAST_RATING_GAP * scale.top]
    return sorted(found, key=lambda each: -each.strength)


def find_differences(reviews: Reviews, topics: Sequence[int], changes: Sequence[Finding]) -> list[Finding]:
    """Every group is compared with all other reviews. Of those with fewer complaints, the kind is "fewer"."""
    found, read = [], int(reviews.is_read.sum())
    selections = [ALL_COMPLAINTS, *(Selection(COMPLAINT, topic) for topic in topics)]
    level = 2 * _ALPHA / max(len(selections) * sum(len(split.groups) for split in reviews.splits), 1)
    for at, split in enumerate(reviews.splits):
        sizes = reviews.counts(Selection(), split)
        for selection in selections:
            hits = reviews.counts(selection, split)
            sides = np.array([hits, sizes, reviews.count(selection) - hits, read - sizes])
            gains = gain(*sides)
            for group in np.flatnonzero(gains > -np.log(level) - 4).tolist():
                own = sides[:, group]
                if fisher(*own) < level:
                    after, before = own[0] / own[1], own[2] / own[3]
                    within = selection._replace(split=at, group=group)
                    found.append(
                        Finding("difference" if after > before else "fewer", within, before, after, gains[group])
                    )
    return sorted((each for each in found if not _is_overtaken(each, changes)), key=lambda each: -each.strength)


def _is_overtaken(difference: Finding, changes: Sequence[Finding]) -> bool:
    """Whether a group's lasting change has made it untrue."""
    subject = difference.selection
    for change in (each for each in changes if each.until is None and each.selection[:3] == subject[:3]):
        if change.selection.split != subject.split or change.is_about_ratings:
            continue
        if change.selection.group == subject.group:
            is_level = change.after < LEAST_ODDS * difference.before + _SLIGHT
            if change.is_worse if difference.kind == "fewer" else is_level:
                return True
        elif change.is_worse and change.after > difference.after > difference.before:
            return True
    return False


def with_new_topics(reviews: Reviews, changes: Sequence[Finding]) -> list[Finding]:
    """A new complaint may be too scattered for any one issue to show it. Its largest issue then stands for it."""
    shown = {reviews.issues[each.selection.issue][0] for each in changes if each.selection.issue is not None}
    added = []
    for each in changes:
        if each.kind == "rise" and each.before <= _NEW * each.after and each.selection.topic not in (None, *shown):
            own = [
                each.selection._replace(kind=None, topic=None, issue=at)
                for at, (topic, _) in enumerate(reviews.issues)
                if topic == each.selection.topic
            ]
            if own and reviews.count(largest := max(own, key=reviews.count)) > 1:
                inside, everywhere = (
                    reviews.count(one) for one in (largest, largest._replace(first=None, stop=None, is_recent=None))
                )
                size = reviews.count(largest._replace(issue=None))
                added += (
                    [replace(each, kind="new", selection=largest, before=0.0, after=inside / size)]
                    if inside == everywhere
                    else []
                )
    return [*changes, *added]
