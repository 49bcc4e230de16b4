"""The report's tables as a workbook."""

import io
from typing import Any

from ..tables.writers import Column, write_workbook
from .findings import Comparison, Findings
from .statistics import FEW_REVIEWS

Sheet = tuple[list[Column], list[list[Any]]]


def _topics(findings: Findings) -> Sheet:
    tallies = findings.tallies
    columns = [Column("topic", {str}), Column("reviews", {int}), *(Column(label, {int}) for label in tallies.labels)]
    columns += [Column(name, {float}, number_format="0.00") for name in ("stars lost", "at least", "at most")]
    columns += [Column("beyond chance", {bool}), Column("aspects", {str}), Column("words of complaint", {str})]
    rows = [
        [
            topic.name,
            topic.reviews,
            *map(topic.count, tallies.labels),
            *findings.costs.get(at, [None] * 4),
            ", ".join(topic.aspects.top(8)),
            ", ".join(topic.opinions[tallies.complaint or ""].top(8)),
        ]
        for at, topic in enumerate(findings.topics)
    ]
    return columns, rows


def _comparison(findings: Findings, each: Comparison) -> Sheet:
    columns = [Column(each.split.name, {str}), Column("topic", {str}), Column("reviews", {int})]
    columns += [Column("with a complaint", {int}), Column("share", {float}, number_format="0.0%")]
    columns += [Column("beyond chance", {str}), Column("few reviews", {bool})]
    words, shares = {1: "rise" if each is findings.time else "higher", -1: "lower"}, each.shares.tolist()
    rows = [
        [
            group,
            topic.name,
            size,
            int(each.counts[at, place]),
            shares[at][place] if size else None,
            words.get(each.marks[at, place]),
            size < FEW_REVIEWS,
        ]
        for place, (group, size) in enumerate(zip(each.split.groups, each.totals.tolist(), strict=True))
        for at, topic in enumerate(findings.compared)
    ]
    return columns, rows


def workbook(findings: Findings) -> bytes:
    sheets = {"Topics": _topics(findings)}
    if findings.time:
        sheets["Over time"] = _comparison(findings, findings.time)
    for number, each in enumerate(findings.groups, 1):
        sheets["Groups" if number == 1 else f"Groups {number}"] = _comparison(findings, each)
    write_workbook(file := io.BytesIO(), sheets)
    return file.getvalue()
