"""The report as JSON, for dashboards and alerts."""

from typing import Any

from .costs import Cost
from .dimensions import Split
from .figures import Figures, Topic
from .findings import ALL_COMPLAINTS, Finding
from .reviews import COMPLAINT, PRAISE, REQUEST, Selection
from .story import plain, story, told

_KINDS = {"complaints": COMPLAINT, "praise": PRAISE, "requests": REQUEST}


def _cost(cost: Cost | None) -> dict[str, Any] | None:
    return cost and {**cost._asdict(), "is_clear": cost.is_clear}


def _topic(figures: Figures, topic: Topic) -> dict[str, Any]:
    return {
        "name": topic.name,
        **{name: topic.counts[kind] for name, kind in _KINDS.items()},
        "other_labels": dict(list(zip(figures.reviews.kinds, topic.counts, strict=True))[len(_KINDS) :]),
        "cost": _cost(figures.costs.get(topic.at)),
        "promoter_cost": _cost(figures.promoter_costs.get(topic.at)),
        "issues": [{key: value for key, value in each._asdict().items() if key != "at"} for each in topic.issues],
    }


def _finding(figures: Figures, finding: Finding) -> dict[str, Any]:
    topic, issue = figures.subject(finding.selection)
    return {
        **{"kind": finding.kind, "topic": topic, "issue": issue, "group": figures.group(finding.selection)},
        **{name: getattr(finding, name) for name in ("since", "until", "cause", "before", "after")},
        "reviews": figures.reviews.count(finding.selection),
        "text": plain(told(figures, finding)),
    }


def _split(figures: Figures, split: Split) -> dict[str, Any]:
    counts = figures.reviews.counts
    columns = {
        "name": split.groups,
        "reviews_read": counts(Selection(), split).tolist(),
        "complaints": counts(ALL_COMPLAINTS, split).tolist(),
        "rated": counts(Selection(is_rated=True), split).tolist(),
        "rating": figures.means(split),
        **({} if figures.promoters is None else {"net_promoter_score": figures.means(split, figures.promoters)}),
    }
    topics = {each.name: counts(Selection(COMPLAINT, each.at), split).tolist() for each in figures.compared}
    rows = [
        {name: own[at] for name, own in columns.items()} | {"topics": {name: own[at] for name, own in topics.items()}}
        for at in range(len(split.groups))
    ]
    return {"column": split.name, "rows": rows} | ({"unit": split.unit} if split.unit else {})


def as_json(figures: Figures) -> dict[str, Any]:
    reviews, scale = figures.reviews, figures.scale
    rating = scale and {
        **{"column": scale.column, "low": scale.low, "top": scale.top, "unit": scale.unit, "mean": figures.mean()},
        "rated": reviews.count(Selection(is_rated=True)),
        "net_promoter_score": None if figures.promoters is None else figures.mean(figures.promoters),
    }
    return {
        "reviews": len(reviews),
        "reviews_read": reviews.count(Selection()),
        "left_out": reviews.left_out,
        "where": list(reviews.choice.where),
        **{name: reviews.count(Selection(kind)) for name, kind in _KINDS.items()},
        "rating": rating,
        "story": {line.key: line.text for line in story(figures)},
        "topics": [_topic(figures, each) for each in figures.topics],
        "findings": [_finding(figures, each) for each in figures.findings],
        "over_time": reviews.time and _split(figures, reviews.time),
        "since": reviews.since and _split(figures, reviews.since),
        "groups": [_split(figures, each) for each in reviews.splits],
    }
