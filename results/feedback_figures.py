"""The figures on the corpus of points, and on what the ready models hear and file."""

from collections import Counter
from collections.abc import Iterable
from statistics import mean
from typing import Any

from preprocessing.sources.feedback import SOURCES, stored_labels
from results.formatting import measured, points, table

_ENGLISH = ("tcl-small", "tcl-base")
_TESTED = ("dresses", "energy", "software")
_TITLES = {
    "complaints": "Complaints heard / right",
    "requests": "Requests heard / right",
    "false_alarms": "False alarms, %",
    "median_opinion_words": "Words in an opinion, median",
}


def _heard(scores: dict[str, Any], name: str) -> str:
    return f"{scores[name]:g}" if name in scores else f"{scores[f'{name}_heard']:.1f} / {scores[f'{name}_right']:.1f}"


def _by_model(rows: list[list[str]]) -> str:
    return table(["", *(f"`{name}`" for name in _ENGLISH)], rows)


class FeedbackFigures:
    def corpus(self) -> str:
        records = [each for name in SOURCES for each in stored_labels(name) if each["split"] != "second"]
        kinds = Counter(point[2] for each in records for point in each["points"])
        return (
            f"It has {len(records):,} texts from {len(SOURCES)} files. Of those, "
            f"{sum('language' in each for each in records):,} are not in English, and "
            f"{sum(not each['points'] for each in records):,} make no point. They hold {kinds['negative']:,} "
            f"complaints, {kinds['positive']:,} points of praise and {kinds['request']:,} requests."
        )

    def agreement(self) -> str:
        own = measured("measurements/agreement")
        return (
            f"{own['texts']} test texts on energy and software were labelled twice. Of one reading's points, the other "
            f"has an overlapping one of the same kind for {own['negative']:.0%} of the complaints, "
            f"{own['positive']:.0%} of the praise and {own['request']:.0%} of the requests. For {own['exact']:.0%} of "
            "the complaints, it has exactly the same opinion words."
        )

    def headline_heard(self) -> str:
        return self.heard(["complaints", "requests"])

    def heard(self, names: Iterable[str] = _TITLES) -> str:
        scores = measured("measurements/points")
        return _by_model([[_TITLES[name], *(_heard(scores[m]["together"], name) for m in _ENGLISH)] for name in names])

    def heard_by_language(self) -> str:
        scores = measured("measurements/points")["tcl-multilingual"]
        sets = {"German hospitals": "hospitals-de", "A French shop": "shop-fr", "Spanish banks": "banks-es"}
        rows = (
            [title, *(_heard(scores[name], each) for each in ("complaints", "requests"))]
            for title, name in sets.items()
        )
        return table(["", _TITLES["complaints"], _TITLES["requests"]], rows)

    def noise(self) -> str:
        lost = measured("measurements/noise")
        titles = {
            "capitals": "All in capitals",
            "run_on": "Lower case with no punctuation",
            "typo": "A slip in each sentence",
        }
        return _by_model(
            [[f"{title}, %", *(points(lost[own], name) for own in _ENGLISH)] for name, title in titles.items()]
        )

    def filed(self) -> str:
        named, found = measured("measurements/named-topics"), measured("measurements/points")
        rows = []
        for name in ("flights", "teachers"):
            wordings = [list(named[own][name].values()) for own in _ENGLISH]
            firsts = (f"{own[0]['f1']:.1f} / {own[0]['complaints_filed']:.1f}" for own in wordings)
            rows.append([f"{name.title()}: F1 / complaints under their topic", *firsts])
            others = (" and ".join(f"{each['f1']:.1f}" for each in own[1:]) for own in wordings)
            rows.append(["F1 with two other wordings of the names", *others])
        issues = (mean(found[own][name]["issue_f1"] for name in _TESTED) for own in _ENGLISH)
        rows.append(["Issue F1: the mean of dresses, energy and software", *(f"{each:.1f}" for each in issues)])
        for key, title in (("complaints_in_other", "other"), ("complaints_in_overall", "overall")):
            shares = (", ".join(f"{found[own][name][key]:.0f}" for name in _TESTED) for own in _ENGLISH)
            rows.append([f"Complaints in `{title}` in each of those, %", *shares])
        return _by_model(rows)

    def beside_last_release(self) -> str:
        record = measured("speed/last-release")
        speed = {name: record["seconds"]["released"] / own for name, own in record["seconds"].items()}
        return (
            f"Finding aspects in {record['reviews']} reviews, `tcl-small` is {speed['today']:.2f} times as fast as in "
            f"version 0.2.0. With that version's weights, today's code is {speed['same_weights']:.2f} times as fast, "
            f"and a fine-tuned `tcl-small` has {speed['fine_tuned'] / speed['today']:.2f} of the ready one's speed "
            f"(`python results/measure/last_release.py CHECKOUT FINE_TUNED`; {record['processor']}, one thread, the "
            "best of three runs in turns)."
        )
