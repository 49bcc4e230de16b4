"""Topics and issues by their ids and names, and what a user does to them. No count changes but by a merge."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from modeling_tcl.reviews import Topics
from modeling_tcl.spans import encodable

from ..topics.lists import GENERAL, MAX_TOPICS
from .cells import dump
from .migrations import AS_GIVEN, OTHER_ID, OVERALL_ID
from .store import Project, among

_LONGEST_NAME = 200


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


@dataclass
class Named:
    id: int
    name: str
    former_names: list[str]
    merged_into: int | None
    topic_id: int | None  # of an issue


class Names:
    """The project's topics, or its issues. A former name, and the id of one that was merged, still lead to it."""

    def __init__(self, project: Project, table: Literal["topics", "issues"]) -> None:
        self.project, self.table = project, table
        self._load()

    def _load(self) -> None:
        topic = "NULL" if self.table == "topics" else "topic_id"
        rows = self.project.run(f"SELECT id, name, former_names, merged_into, {topic} FROM {self.table} ORDER BY id")
        self.all = {row[0]: Named(row[0], row[1], json.loads(row[2]), *row[3:]) for row in rows}
        self.standing = [each for each in self.all.values() if each.merged_into is None]
        self._ids = {
            (each.topic_id, _key(name)): each.merged_into or each.id
            for each in self.all.values()
            for name in (*each.former_names, each.name)
        }
        self._ids |= {(each.topic_id, _key(each.name)): each.id for each in self.standing}

    def root(self, at: int | None) -> int | None:
        return (self.all[at].merged_into or at) if at in self.all else None

    def name(self, at: int | None) -> str | None:
        return self.all[root].name if (root := self.root(at)) else None

    def find(self, name: str, topic_id: int | None = None) -> int | None:
        return self._ids.get((topic_id, _key(name)))

    def get(self, name: str, topic_id: int | None = None, *, by_meaning: bool = False) -> int:
        """It is made if need be. A new topic takes only what is moved to it, unless it is to sort `by_meaning`."""
        if (at := self.find(name, topic_id)) is None:
            name = _checked(name)
            column, value = ("topic_id", topic_id) if topic_id else ("meaning", name if by_meaning else None)
            at = self.project.insert(f"INSERT INTO {self.table} (name, {column}) VALUES (?, ?)", name, value)
            self.standing.append(self.all.setdefault(at, Named(at, name, [], None, topic_id)))
            self._ids[topic_id, _key(name)] = at
        return at

    def _own(self, at: int) -> Named:
        if self.root(at) != at:
            raise ValueError(f"That is no longer one of the project's {self.table}.")
        if self.table == "topics" and at in (OVERALL_ID, OTHER_ID):
            raise ValueError(f"Every project has {' and '.join(GENERAL)}, so they can't be renamed or merged away.")
        return self.all[at]

    def rename(self, at: int, name: str) -> None:
        own, name = self._own(at), _checked(name)
        if any((each.topic_id, _key(each.name)) == (own.topic_id, _key(name)) for each in self.standing if each != own):
            raise ValueError(f"The name {name!r} is taken. To join the two, merge them.")
        query = f"UPDATE {self.table} SET name = ?, former_names = ? WHERE id = ?"
        self.project.run(query, (name, dump([*own.former_names, own.name]), at))
        self._load()

    def merge(self, at: int, into: int) -> None:
        own, project = self._own(at), self.project
        if at == into or self.root(into) != into or self.all[into].topic_id != own.topic_id:
            raise ValueError(f"Choose another of the {self.table} to merge {own.name!r} into.")
        with project.transaction():
            project.run(f"UPDATE {self.table} SET merged_into = ?1 WHERE ?2 IN (id, merged_into)", (into, at))
            column = f"{self.table[:-1]}_id"
            project.run(f"UPDATE mentions SET {column} = ? WHERE {column} = ?", (into, at))
            if self.table == "topics":
                _move_issues(project, at, into)
        self._load()


def _checked(name: str) -> str:
    name = encodable(" ".join(name.split()))
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError(f"A name must have 1 to {_LONGEST_NAME} characters.")
    return name


def _move_issues(project: Project, topic: int, into: int) -> None:
    """Two of one name become one."""
    before = Names(project, "issues")
    twins = {each.id: before.find(each.name, into) for each in before.standing if each.topic_id == topic}
    project.run("UPDATE issues SET topic_id = ? WHERE topic_id = ?", (into, topic))
    issues = Names(project, "issues")
    for at, twin in twins.items():
        if twin is not None:
            issues.merge(at, twin)


def meanings(project: Project) -> dict[int, tuple[str, list[str]]]:
    rows = project.run("SELECT id, meaning, words FROM topics WHERE meaning NOT NULL ORDER BY id")
    return {at: (meaning, json.loads(words)) for at, meaning, words in rows}


def listed_topics(project: Project) -> dict[str, list[str]]:
    """As a topics file would give them. What a topic was called, or was merged with, is among its words."""
    topics, listed = Names(project, "topics"), dict[str, list[str]]()
    for at, (meaning, words) in meanings(project).items():
        name = topics.name(at) or meaning
        listed.setdefault(name, []).extend(word for word in dict.fromkeys([meaning, *words]) if word != name)
    return {name: words for name, words in listed.items() if words or name not in GENERAL}


def add_topics(project: Project, names: Iterable[str]) -> None:
    """All mentions are then sorted again, but for those whose topic was given."""
    with project.transaction():
        topics = Names(project, "topics")
        for name in names:
            if (known := topics.find(name)) in meanings(project):
                raise ValueError(f"The project has that topic already, as {topics.name(known)!r}.")
            project.run("UPDATE topics SET meaning = name WHERE id = ?", [topics.get(name)])
        if len(meanings(project)) > MAX_TOPICS + len(GENERAL):
            raise ValueError(f"A project sorts into at most {MAX_TOPICS} topics.")
        project.run(f"UPDATE mentions SET sorted_id = NULL WHERE sorted_id != {AS_GIVEN}")
        project.remember(topics="auto" if project.settings.topics == "auto" else "listed")


def set_topics(project: Project, given: Topics | Literal["auto"]) -> None:
    """These from now on. With "auto", a project that has topics keeps them. One that is still listed keeps its id."""
    listed = {} if isinstance(given, str) else {name: list(words) for name, words in given.items()}
    settings, now = project.settings, listed_topics(project)
    is_unchanged = listed in (settings.listed_topics, now) or listed == {n: own or [n] for n, own in now.items()}
    with project.transaction():
        if not listed and settings.topics in ("auto", "listed") and now:
            return
        if not (listed and is_unchanged and settings.topics == "listed"):
            topics = Names(project, "topics")
            kept = {OVERALL_ID, OTHER_ID}
            project.run(f"UPDATE topics SET words = '[]' WHERE id IN {among(kept)}")
            for name, words in listed.items():
                kept |= _list_topic(project, topics, name, words, now)
            unlisted = f"meaning NOT NULL AND id NOT IN {among(kept)}"
            project.run(f"UPDATE topics SET meaning = NULL, just_unlisted = 1 WHERE {unlisted}")
            project.run("UPDATE mentions SET sorted_id = NULL")
        project.remember(topics="listed" if listed else "auto", listed_topics=listed)


def _list_topic(project: Project, topics: Names, name: str, words: list[str], now: dict[str, list[str]]) -> set[int]:
    """Returns the ids that this line stands for: all that were merged, if it is as the project would write it."""
    at = topics.get(name)
    if name in now and {*words} - {name} == {*now[name]}:
        own = {each for each in meanings(project) if topics.root(each) == at}
        if at not in (OVERALL_ID, OTHER_ID):
            return own
    at = next((each.id for each in topics.all.values() if _key(each.name) == _key(name)), at)
    meaning = topics.all[at].name if at in (OVERALL_ID, OTHER_ID) else name
    project.run("UPDATE topics SET meaning = ?, words = ? WHERE id = ?", (meaning, dump(words), at))
    return {at}
