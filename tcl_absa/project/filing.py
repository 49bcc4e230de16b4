"""Giving each new mention its topic and its issue. A topic depends on the mention, the topics and the user's moves."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..console import say
from ..notices import Notice, listing
from ..topics.encoder import ENGLISH, MULTILINGUAL, TopicEncoder, encoder_name, topic_encoder, unit
from ..topics.finding import SAMPLE, Sample, find_topics
from ..topics.issues import CLUSTERED, MANY, ONE_FAULT, Issue, find_issues, nearest_issues
from ..topics.lists import MAX_TOPICS
from ..topics.readings import Reading, in_sentences, whole_reading
from ..topics.sorting import TopicSorter, followed_moves
from .adding import Progress, unwatched
from .cells import dump
from .identity import digest
from .mentions import COMPLAINT
from .migrations import AS_GIVEN, NO_ISSUE, OTHER_ID, OVERALL_ID
from .names import Names, add_topics, listed_topics, meanings
from .store import Project, among

_CHUNK_TEXTS, _CHUNK_READINGS = 1000, 8192
_FOR_A_NEW_TOPIC = 10  # mentions that fit no other
_EARLIER_STRAYS, _FOR_A_CENTRE = 200, 200
_MOVED = "id IN (SELECT mention_id FROM corrections WHERE sets_topic)"
_IS_COMPLAINT = f"lower(prediction) = '{COMPLAINT}'"


class _Read(NamedTuple):
    readings: list[Reading]
    vectors: np.ndarray


def _read(project: Project, ids: Sequence[int]) -> _Read:
    rows = project.run(f"SELECT id, reading, vector FROM readings WHERE id IN {among(set(ids))}")
    found = {at: (json.loads(reading), vector) for at, reading, vector in rows}
    described = (found[at][0] for at in ids)
    readings = [Reading(text, aspect and tuple(aspect), tuple(map(tuple, own))) for text, aspect, own in described]
    vectors = np.frombuffer(b"".join(found[at][1] for at in ids), "<f2")
    return _Read(readings, vectors.reshape(len(ids), len(vectors) // max(len(ids), 1)))


def _distinct(project: Project, where: str, limit: int = -1) -> Counter[int]:
    """The readings of these mentions, each with its count. Any run of them from the start is a fair sample."""
    query = f"SELECT reading_id, count(*) FROM mentions WHERE {where} GROUP BY 1 ORDER BY 1 LIMIT {limit}"
    return Counter(dict(project.run(query)))


def _chunks(ids: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (ids[first : first + size] for first in range(0, len(ids), size))


def open_encoder(project: Project) -> TopicEncoder:
    """The multilingual one, once the project as a whole needs it. All mentions are then read and sorted again."""
    name = project.settings.encoder
    if name != MULTILINGUAL:
        name = encoder_name((text for (text,) in project.run("SELECT text FROM texts")), project.settings.listed_topics)
    encoder = topic_encoder(name)
    with project.transaction():
        if (project.settings.encoder, name) == (ENGLISH, MULTILINGUAL):
            project.run("DELETE FROM readings")
            project.run("UPDATE issues SET centre = NULL")
            project.run("UPDATE mentions SET reading_id = NULL, sorted_id = iif(sorted_id = ?1, ?1, NULL)", [AS_GIVEN])
        project.remember(encoder=name)
    return encoder


def _encode(project: Project, encoder: TopicEncoder, progress: Progress) -> None:
    texts = project.column("SELECT DISTINCT text_id FROM mentions WHERE reading_id IS NULL ORDER BY 1")
    for count, chunk in enumerate(_chunks(texts, _CHUNK_TEXTS)):
        progress("Sorting into topics", count * _CHUNK_TEXTS, len(texts))
        query = f"""SELECT text_id, mentions.id, start, stop, implicit, opinions FROM mentions
            WHERE text_id IN {among(chunk)} AND reading_id IS NULL ORDER BY text_id"""
        keys, readings = {}, {}
        for text_id, rows in groupby(project.run(query).fetchall(), key=lambda row: row[0]):
            text, own = project.value("SELECT text FROM texts WHERE id = ?", text_id), list(rows)
            whole = [whole_reading(text, row[2:4], json.loads(row[5]), row[4]) for row in own]
            for row, reading in zip(own, in_sentences(whole, encoder.count_pieces), strict=True):
                keys[row[1]] = key = digest(reading.text, size=4) << 32 | digest(*reading, size=4) & 0xFFFFFFFF
                readings[key] = reading
        known = set(project.column(f"SELECT id FROM readings WHERE id IN {among(readings)}"))
        new = sorted(readings.keys() - known)
        vectors = encoder([readings[key] for key in new]).astype("<f2")
        with project.transaction():
            rows_to_add = ((key, dump(readings[key]), own.tobytes()) for key, own in zip(new, vectors, strict=True))
            project.run_many("INSERT INTO readings VALUES (?, ?, ?)", rows_to_add)
            project.run_many("UPDATE mentions SET reading_id = ?2 WHERE id = ?1", keys.items())


def _sample(project: Project, where: str) -> Sample:
    query = f"""SELECT reading_id, {_IS_COMPLAINT}, count(*) FROM mentions WHERE prediction != '' AND {where}
        GROUP BY 1, 2 ORDER BY 1, 2 LIMIT {SAMPLE}"""
    rows = project.run(query).fetchall()
    is_complaint, counts = np.array([row[1] for row in rows], bool), np.array([row[2] for row in rows], np.float32)
    return Sample(*_read(project, [row[0] for row in rows]), counts, is_complaint)


def _sort(project: Project, encoder: TopicEncoder) -> int:
    """Returns how many mentions that had a topic now have another."""
    listed, topics = meanings(project), Names(project, "topics")
    sorter = TopicSorter(dict(listed.values()), encoder)
    by_meaning = {meaning: at for at, (meaning, _) in listed.items()}
    ids = np.array([by_meaning[name] for name in sorter.names])

    def sorted_ids(keys: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        readings, vectors = _read(project, keys)
        return ids[sorter(readings, vectors)], vectors

    query = f"SELECT reading_id, topic_id, sorted_id FROM mentions WHERE {_MOVED} ORDER BY reading_id, topic_id"
    moves = project.run(query).fetchall()
    moved_from, moved_vectors = sorted_ids([key for key, _, _ in moves]) if moves else (np.zeros(0), np.zeros(0))
    new_lessons = {int(own) for own, (_, _, known) in zip(moved_from, moves, strict=True) if known is None}
    project.run(f"UPDATE mentions SET sorted_id = NULL WHERE sorted_id IN {among(new_lessons)}")

    pending: dict[int, list[tuple[int, int | None, bool]]] = {}
    query = f"SELECT reading_id, id, topic_id, {_MOVED} FROM mentions WHERE sorted_id IS NULL ORDER BY 1"
    for key, *mention in project.run(query):
        pending.setdefault(key, []).append((mention[0], mention[1], mention[2]))
    went = Counter[tuple[int, int]]()
    for keys in _chunks(list(pending), _CHUNK_READINGS):
        chosen, vectors = sorted_ids(keys)
        followed = followed_moves(vectors, chosen, moved_vectors, moved_from)
        for key, own, move in zip(keys, chosen.tolist(), followed.tolist(), strict=True):
            topic = topics.root(own if move < 0 else moves[move][1]) or OTHER_ID
            for at, before, is_moved in pending[key]:
                if is_moved or before == topic:
                    project.run("UPDATE mentions SET sorted_id = ? WHERE id = ?", (own, at))
                else:
                    query = "UPDATE mentions SET sorted_id = ?, topic_id = ?, issue_id = NULL WHERE id = ?"
                    project.run(query, (own, topic, at))
                    went.update([(before, topic)] if before else [])
    _drop_unlisted(project, topics, went)
    return went.total() if new_lessons else 0


def _drop_unlisted(project: Project, topics: Names, went: Counter[tuple[int, int]]) -> None:
    """What the user moved to a topic that is no longer listed goes where most of that topic went, or else keeps it."""
    listed = {topics.root(at) for at in meanings(project)}
    just_unlisted = project.column("SELECT id FROM topics WHERE just_unlisted")
    for at in [each.id for each in topics.standing if each.id not in listed]:
        heirs = Counter({new: count for (old, new), count in went.items() if old == at})
        if project.value("SELECT 1 FROM mentions WHERE topic_id = ?", at) is None:
            project.run("DELETE FROM issues WHERE topic_id = ?", [at])
            project.run("DELETE FROM topics WHERE ? IN (id, merged_into)", [at])
        elif at in just_unlisted and any(2 * count > heirs.total() for count in heirs.values()):
            topics.merge(at, heirs.most_common(1)[0][0])
    project.run("UPDATE topics SET just_unlisted = 0")


def _find_more_topics(project: Project, encoder: TopicEncoder, first_new: int) -> bool:
    """For new mentions that fit none of the topics that were found earlier."""
    strays = _sample(project, f"topic_id = {OTHER_ID} AND id >= {first_new} AND NOT {_MOVED}")
    if strays.uses.sum() < _FOR_A_NEW_TOPIC:
        return False
    topics = Names(project, "topics")
    names = [name for name in find_topics(strays, encoder).names if topics.find(name) is None]
    sorter = TopicSorter({name: [] for name in names}, encoder)
    sizes = np.bincount(sorter(strays.readings, strays.vectors), strays.uses, len(names))
    names = [name for name, size in zip(names, sizes, strict=False) if size >= _FOR_A_NEW_TOPIC]
    if names := names[: max(MAX_TOPICS - len(meanings(project)), 0)]:
        add_topics(project, names)
        say(Notice("new_topics", topics=listing(names)))
    return bool(names)


def _centres(project: Project, topic: int, encoder: TopicEncoder) -> tuple[list[int], np.ndarray]:
    """Of a topic's issues. One that came as a name gets that of its mentions."""
    for at in project.column("SELECT id FROM issues WHERE topic_id = ? AND centre IS NULL", topic):
        if members := _distinct(project, f"topic_id = {topic} AND issue_id = {at}", _FOR_A_CENTRE):
            centre = unit(encoder.as_issues(_read(project, list(members)).vectors).sum(axis=0))
            project.run("UPDATE issues SET centre = ? WHERE id = ?", (centre.astype("<f4").tobytes(), at))
    query = "SELECT coalesce(merged_into, id), centre FROM issues WHERE topic_id = ? AND centre NOT NULL ORDER BY id"
    rows = project.run(query, [topic]).fetchall()
    return [at for at, _ in rows], np.array([np.frombuffer(centre, "<f4") for _, centre in rows])


def _group(project: Project, topic: int, encoder: TopicEncoder) -> None:
    """New complaints join the topic's issues. Those that fit none may, with the latest others, start new ones."""
    pending = f"topic_id = {topic} AND issue_id IS NULL"

    def join() -> None:
        issues, centres = _centres(project, topic, encoder)
        nearest: dict[int, int] = {}
        for keys in _chunks(list(_distinct(project, pending)) if issues else [], _CHUNK_READINGS):
            places = nearest_issues(_read(project, keys).vectors, centres, encoder)
            nearest |= {key: issues[at] for key, at in zip(keys, places.tolist(), strict=True) if at >= 0}
        mentions = project.run(f"SELECT reading_id, id FROM mentions WHERE {pending}").fetchall()
        joining = ((nearest[key], at) for key, at in mentions if key in nearest)
        project.run_many("UPDATE mentions SET issue_id = ? WHERE id = ?", joining)

    def start(is_new: Callable[[Issue], bool]) -> None:
        strays, names, made = _distinct(project, pending, CLUSTERED), Names(project, "issues"), dict[str, int]()
        found = find_issues(*_read(project, list(strays)), np.array([*strays.values()], np.float32), encoder)
        for issue in filter(is_new, found):
            query = "INSERT INTO issues (name, merged_into, topic_id, centre) VALUES (?, ?, ?, ?)"
            same = names.find(issue.name, topic) or made.get(issue.name)
            at = project.insert(query, issue.name, same, topic, issue.centre.astype("<f4").tobytes())
            made.setdefault(issue.name, at)

    known, centres = _centres(project, topic, encoder)
    if known and _distinct(project, pending).total() >= MANY:  # a new fault of a thing lies near its old ones
        start(lambda issue: issue.size >= MANY and (centres @ issue.centre).max() < ONE_FAULT)
    join()
    if project.value(f"SELECT 1 FROM mentions WHERE {pending}") is None:
        return
    project.run(f"""UPDATE mentions SET issue_id = NULL WHERE id IN (SELECT id FROM mentions WHERE topic_id = {topic}
        AND issue_id = {NO_ISSUE} AND {_IS_COMPLAINT} AND sorted_id != {AS_GIVEN}
        AND id NOT IN (SELECT mention_id FROM corrections WHERE sets_issue)
        ORDER BY id DESC LIMIT {_EARLIER_STRAYS})""")
    start(lambda _: True)
    join()
    project.run(f"UPDATE mentions SET issue_id = {NO_ISSUE} WHERE {pending}")


def _file_by_aspect(project: Project) -> None:
    topics = Names(project, "topics")
    query = f"SELECT id, aspect, {_MOVED} FROM mentions WHERE sorted_id IS NULL"
    for at, aspect, is_moved in project.run(query).fetchall():
        topic = None if is_moved else topics.get(aspect) if aspect.strip() else OTHER_ID
        query = f"UPDATE mentions SET sorted_id = {AS_GIVEN}, topic_id = coalesce(?, topic_id) WHERE id = ?"
        project.run(query, (topic, at))
    project.run(f"UPDATE mentions SET issue_id = {NO_ISSUE} WHERE issue_id IS NULL")


def is_filed(project: Project) -> bool:
    is_pending = project.value("SELECT 1 FROM mentions WHERE sorted_id IS NULL OR issue_id IS NULL")
    return not (project.settings.topics and is_pending)


def file_mentions(project: Project, progress: Progress = unwatched) -> None:
    """The encoder is opened only if some mention needs it."""
    if is_filed(project):
        return
    no_issue = f"""UPDATE mentions SET issue_id = {NO_ISSUE}
        WHERE issue_id IS NULL AND sorted_id NOT NULL AND (topic_id = {OVERALL_ID} OR NOT {_IS_COMPLAINT})"""
    with project.transaction():
        project.run(no_issue)
        if project.settings.topics == "aspects":
            _file_by_aspect(project)
    if is_filed(project):
        return
    _encode(project, encoder := open_encoder(project), progress)
    progress("Sorting into topics", 0, 0)
    with project.transaction():
        first_new = project.value("SELECT min(id) FROM mentions WHERE topic_id IS NULL")
        is_auto, had_topics = project.settings.topics == "auto", bool(listed_topics(project))
        if is_auto and not had_topics:
            found = find_topics(_sample(project, "1"), encoder)
            add_topics(project, found.names)
            project.run(
                f"UPDATE topics SET words = ? WHERE id = {OTHER_ID}", [dump(found.subjects * bool(found.names))]
            )
        if followed := _sort(project, encoder):
            say(Notice("followed", count=followed))
        if is_auto and had_topics and first_new and _find_more_topics(project, encoder, first_new):
            _sort(project, encoder)
        project.run(no_issue)
        for topic in project.column("SELECT DISTINCT topic_id FROM mentions WHERE issue_id IS NULL ORDER BY 1"):
            progress("Grouping the issues", 0, 0)
            _group(project, topic, encoder)


def needs_filing(project: Project) -> bool:
    """For a report."""
    return not (project.settings.topics and is_filed(project))


def file_for_a_report(project: Project, progress: Progress = unwatched) -> None:
    """A project without topics gets its terms, or else finds some. The report can do without the encoder."""
    if not project.settings.topics:
        project.remember(topics="aspects" if project.settings.terms else "auto")
    try:
        file_mentions(project, progress)
    except OSError as error:
        say(Notice("no_topic_encoder", reason=error))
