"""The first screen: a few plain sentences, filled from the figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..notices import counted
from ..rendering import share
from .figures import Figures, Issue, Topic
from .findings import Finding
from .periods import spoken
from .reviews import COMPLAINT, PRAISE, REQUEST, Selection

_LISTED = 3
_LEFT_OUT = {
    "no_text": "with no text",
    "other_language": "in a language that the model can't read",
    "too_long": "too long to read",
    "not_judged": "not judged yet",
}


class Link(NamedTuple):
    words: str
    selection: Selection


Sentence = list[str | Link]


class Line(NamedTuple):
    key: str
    heading: str
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return " ".join(map(plain, self.sentences))


def plain(sentence: Sentence) -> str:
    return "".join(part if isinstance(part, str) else part.words for part in sentence)


def _listed(items: Iterable[Sequence[str | Link]]) -> Sentence:
    own = list(items)
    joints = [*[", "] * (len(own) - 2), " and ", "."][-len(own) :]
    return [part for item, joint in zip(own, joints, strict=True) for part in (*item, joint)]


def _when(figures: Figures, finding: Finding) -> str:
    assert finding.since is not None and figures.reviews.time is not None
    weeks = figures.reviews.time.unit == "week" and not figures.reviews.since
    since, until = (
        each and ("the week of " if weeks else "") + spoken(each) for each in (finding.since, finding.until)
    )
    if until is None:
        return f"since {since}"
    return f"in {since}, now over" if since == until else f"between {since} and {until}, now over"


def told(figures: Figures, finding: Finding) -> Sentence:
    topic, issue = figures.subject(finding.selection)
    group = "".join((figures.group(finding.selection) or {}).values())
    subject = f"“{issue}” ({topic})" if issue else f"complaints about {topic}" if topic else "complaints"
    before, after = share(finding.before), share(finding.after)
    if finding.kind == "difference":
        return [
            f"{group} has ",
            Link(subject, finding.selection),
            f" in {after} of its reviews, against {before} elsewhere.",
        ]
    verb, place = "rose" if finding.after > finding.before else "fell", f" for {group}" if group else ""
    if finding.is_about_ratings and figures.scale:
        subject = "the rating of written reviews" if figures.reviews.left_out else "the rating"
        change = f" {verb} from {finding.before:.1f} to {finding.after:.1f} {figures.scale.unit}"
    elif finding.kind == "new":
        change = f" came up in {after} of reviews"
    else:
        change = f" {verb} from {before} to {after} of reviews"
    causes = {
        "mix": f" A shift in the mix of “{finding.mixed}” explains it.",
        "length": f" Reviews grew {'longer' if finding.after > finding.before else 'shorter'}, which explains it.",
    }
    link = Link(subject[0].upper() + subject[1:], finding.selection)
    return [link, f"{place}{change} {_when(figures, finding)}.{causes.get(finding.cause or '', '')}"]


def _standing(figures: Figures) -> Iterator[Sentence]:
    reviews, read = figures.reviews, int(figures.reviews.is_read.sum())
    sides = [
        (kind, reviews.count(Selection(kind)), verb) for kind, verb in ((COMPLAINT, "complain"), (PRAISE, "praise"))
    ]
    if read and reviews.has_complaints:
        parts = ([Link(f"{share(count / read)} {verb}", Selection(kind))] for kind, count, verb in sides)
        yield ["Of ", Link(counted(read, "written review"), Selection()), ", ", *_listed(parts)]
    if figures.scale and (mean := figures.mean()) is not None:
        scale, rated = figures.scale, Selection(is_rated=True)
        yield [
            "The mean rating is ",
            Link(f"{mean:.1f} {scale.unit}", rated),
            f" on a scale of {scale.low} to {scale.top}.",
        ]
        if figures.promoters is not None:
            yield ["The net promoter score is ", Link(f"{figures.mean(figures.promoters):+.0f}", rated), "."]


def _overall(figures: Figures) -> Iterator[Sentence]:
    general = [each for each in figures.changes if each.selection[1:3] == (None, None)]
    general.sort(key=lambda each: (each.selection.split is not None, each.until is not None, not each.is_about_ratings))
    yield from (told(figures, each) for each in general[:2])
    if not general and figures.reviews.time and figures.reviews.has_complaints:
        measures = (
            "Neither the rating nor the share of complaints has" if figures.scale else "The share of complaints has not"
        )
        yield [f"{measures} changed by more than chance."]


def _first(findings: Iterable[Finding], figures: Figures) -> list[Sentence]:
    """One for each topic and group. Those that last, and that nothing explains, come first."""
    chosen: dict[str | None, Finding] = {}
    for each in sorted(
        findings, key=lambda own: (own.cause is not None, own.until is not None, own.selection.issue is not None)
    ):
        chosen.setdefault(figures.subject(each.selection)[0], each)
    return [told(figures, each) for each in list(chosen.values())[:_LISTED]]


def _issues(pairs: Sequence[tuple[Topic, Issue]], kind: int) -> list[Sentence]:
    def item(topic: Topic, issue: Issue) -> Sentence:
        count = issue.complaints if kind == COMPLAINT else issue.requests
        return [
            "a fix for " * (kind == REQUEST and issue.is_a_fault),
            Link(f"“{issue.name}”", Selection(kind, issue=issue.at)),
            f" ({topic.name}, {counted(count, 'review')})",
        ]

    return [_listed(item(*pair) for pair in pairs[:_LISTED])] if pairs else []


def _topics(topics: Sequence[Topic], kind: int) -> list[Sentence]:
    items: Iterator[Sentence] = (
        [Link(each.name, Selection(kind, each.at)), f" ({counted(each.counts[kind], 'review')})"]
        for each in topics[:_LISTED]
    )
    return [_listed(items)] if topics else []


def _costliest(figures: Figures) -> list[Sentence]:
    costs = {at: cost for at, cost in (figures.promoter_costs or figures.costs).items() if cost.is_clear}
    if not (costs and figures.scale):
        return []
    at = max(costs, key=lambda own: costs[own].total)
    link = Link(f"Complaints about {figures.reviews.topics[at]}", Selection(COMPLAINT, at))
    if figures.promoter_costs:
        return [[link, f" take {costs[at].total:.0f} points from the net promoter score."]]
    each = f"{costs[at].each:.1f} {figures.scale.unit}"
    return [[link, f" cost {each} each. Together they lower the mean rating by {costs[at].total:.2f}."]]


def left_out(figures: Figures) -> list[str]:
    reviews, dimensions = figures.reviews, figures.reviews.dimensions
    reasons = [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in reviews.left_out.items()]
    lines = [f"Of all {counted(len(reviews), 'review')}, the shares leave out {'; '.join(reasons)}."] if reasons else []
    if reviews.time and (undated := int((reviews.is_read & (reviews.time.places < 0)).sum())):
        first = spoken(reviews.time.groups[0])
        lines.append(f"The trends leave out {counted(undated, 'review')} with no date, or one before {first}.")
    return [*lines, *(each.words("page") for each in dimensions.remarks)]


def story(figures: Figures) -> list[Line]:
    specific = [each for each in figures.changes if each.selection[1:3] != (None, None)]
    asking = sorted((each for each in figures.listed if each.counts[REQUEST]), key=lambda each: -each.counts[REQUEST])
    differences = [each for each in figures.findings if each.kind == "difference"]
    lines = [
        Line("standing", "Overall", [*_standing(figures), *_overall(figures)]),
        Line("topics", "Most complaints", _topics(figures.compared, COMPLAINT)),
        Line("issues", "Largest issues", _issues(figures.largest_issues("complaints"), COMPLAINT)),
        Line("worse", "Got worse", _first((each for each in specific if each.kind == "rise"), figures)),
        Line("new", "New", _first((each for each in specific if each.kind == "new"), figures)),
        Line("better", "Got better", _first((each for each in specific if each.kind == "fall"), figures)),
        Line("differs", "Stands out", _first(differences, figures)[:2]),
        Line("cost", "Costs most", _costliest(figures)),
        Line(
            "requests",
            "People ask for",
            _issues(figures.largest_issues("requests"), REQUEST) or _topics(asking, REQUEST),
        ),
        Line("loved", "People love", _topics(figures.loved(), PRAISE)),
        Line("left-out", "Left out", [[line] for line in left_out(figures)]),
    ]
    return [line for line in lines if line.sentences]
