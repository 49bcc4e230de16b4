"""What the topic encoder learns from: mentions with their topics and issues, a business at a time."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from modeling_tcl.cleaning import CountPieces
from modeling_tcl.points import REQUEST
from preprocessing.readers.tokens import untokenize
from preprocessing.sources.corpora import benchmark_file
from preprocessing.sources.feedback import MADE_UP, NEVER_TRAINED, SOURCES, labelled_texts

from ..topics.lists import OVERALL
from ..topics.readings import Reading, in_sentences

_NAMES: dict[str, Any] = tomllib.loads(Path(__file__).with_name("topic_names.toml").read_text(encoding="utf-8"))
# Texts that stand together were labelled together, so that one thing has one name among them.
_GROUP_TEXTS = 130
_MEMD_SENTENCES = {"memd-restaurant": 700, "memd-hotel": 400, "memd-clothing": 350, "memd-books": 250}
_LEAST_TOPIC_USES, _LEAST_ISSUE_USES = 8, 2
_REWORDED, _BROADER, _JOINED, _HIDDEN = 0.5, 0.25, 0.15, 0.2
_SOLE_OPINION, _SOLE_ASPECT = 0.15, 0.05  # a model may find only one of the two


class Lesson(NamedTuple):
    reading: Reading
    topic: str
    issue: str = ""
    is_complaint: bool = False  # or a request


def _point_groups(count_pieces: CountPieces, *, english_only: bool) -> Iterator[list[Lesson]]:
    for source in (name for name in [*SOURCES, MADE_UP] if name not in NEVER_TRAINED):
        texts = [each for each in labelled_texts(source, "train", None) if each.is_english or not english_only]
        texts = [each for each in texts if all(point.topic for point in each.points)]
        groups = max(round(len(texts) / _GROUP_TEXTS), 1)
        for _, members in groupby(enumerate(texts), key=lambda pair: pair[0] * groups // len(texts)):
            lessons = []
            for _, each in members:
                whole = [
                    Reading(each.text, point.aspect, tuple(filter(None, [point.opinion]))) for point in each.points
                ]
                readings = zip(in_sentences(whole, count_pieces), each.points, strict=True)
                lessons += [
                    Lesson(reading, point.topic, point.issue, point.kind in ("negative", REQUEST))
                    for reading, point in readings
                ]
            yield lessons


def _memd_group(name: str, count_pieces: CountPieces) -> list[Lesson]:
    """Its categories are under their names in `topic_names.toml`. A category with none is left out."""
    records = json.loads(benchmark_file(name, "train", None).read_text(encoding="utf-8"))
    lessons = []
    for record in Random(0).sample(records, _MEMD_SENTENCES[name]):
        text, offsets = untokenize(record["raw_words"].split())
        for entry in record["quadruples"]:
            aspect, opinion = (
                (offsets[end["from"]][0], offsets[end["to"] - 1][1]) if end["from"] >= 0 else None
                for end in (entry["aspect"], entry["opinion"])
            )
            (reading,) = in_sentences([Reading(text, aspect, (opinion,) if opinion else ())], count_pieces)
            topics = (topic for part, topic in _NAMES["memd"][name].items() if part in entry["category"].lower())
            lessons += [Lesson(reading, topic) for topic in filter(None, [next(topics, "")])]
    return lessons


def lesson_groups(count_pieces: CountPieces, *, english_only: bool) -> list[list[Lesson]]:
    groups = [*_point_groups(count_pieces, english_only=english_only)]
    return [*filter(None, groups), *(_memd_group(name, count_pieces) for name in _MEMD_SENTENCES)]


def common_names(lessons: list[Lesson]) -> dict[str, Any]:
    """Those that found topics and issues may take: the topics', each with its count, and the issues'."""
    specific = [each for each in lessons if each.topic != OVERALL]
    topics = Counter(each.topic for each in specific)
    issues = Counter(each.issue.lower() for each in specific if each.is_complaint)
    return {
        "headings": {name: count for name, count in topics.most_common() if count >= _LEAST_TOPIC_USES},
        "issues": [name for name, count in issues.most_common() if count >= _LEAST_ISSUE_USES],
    }


def headings(topics: list[str], random: Random) -> dict[str, str | None]:
    """Each topic as some user might head it: reworded, under a broader name, joined to another, or not at all."""
    is_broad = random.random() < _BROADER
    chosen: dict[str, str] = {}
    for topic in topics:
        broader, *wordings = _NAMES["topics"].get(topic, [topic])
        is_reworded = wordings and random.random() < _REWORDED
        chosen[topic] = broader if is_broad else random.choice(wordings) if is_reworded else topic
    names = sorted(set(chosen.values()) - {chosen.get(OVERALL)})
    random.shuffle(names)
    renamed: dict[str, str | None] = {name: None for name in names if random.random() < _HIDDEN}
    for one, other in zip(names[::2], names[1::2], strict=False):
        if random.random() < _JOINED:
            renamed[one] = renamed[other] = random.choice([" and ", " and ", " & ", " / ", ", "]).join([one, other])
    return {topic: renamed.get(name, name) for topic, name in chosen.items()} | {OVERALL: OVERALL}


def as_found(reading: Reading, random: Random) -> Reading:
    chance = random.random()
    if not (reading.aspect and reading.opinions) or chance > _SOLE_OPINION + _SOLE_ASPECT:
        return reading
    return reading._replace(aspect=None) if chance < _SOLE_OPINION else reading._replace(opinions=())
