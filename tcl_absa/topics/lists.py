"""The files of `--aspects` and `--topics`: `topic: word, other words` on each line."""

import re
from pathlib import Path

from modeling_tcl.reviews import Topics

from ..tables import check_readable
from ..tables.encoding import read_text

OVERALL, OTHER = "overall", "other"  # every file has these: a verdict on the whole, and what fits no topic
GENERAL = (OVERALL, OTHER)
MAX_TOPICS, MAX_TOPIC_WORDS = 100, 5000
_COLON, _COMMA = re.compile("[:\uff1a]"), re.compile("[,;\u060c\u3001\uff0c]")
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+[.)])\s+")


def parse_topics(text: str, source: str, *, by_meaning: bool = False) -> dict[str, list[str]]:
    """A line without a colon is a topic that is its own only word. Lines that start with # are comments.

    Args:
        by_meaning: For `--topics`, where a name needs no words, and may hold a comma, and has no letter case or bullet.
    """
    topics: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    lines = {at: line for at, line in enumerate(text.split("\n"), 1) if line.strip() and line.lstrip()[0] != "#"}
    for number, line in lines.items():
        name, *listed = (part.strip() for part in _COLON.split(line, maxsplit=1))
        if by_meaning:
            name = _BULLET.sub("", name)
            name = spellings.setdefault(name.casefold(), name)
        words = [word.strip() for word in _COMMA.split(listed[0]) if word.strip()] if listed else [name]
        # On a file's only line, commas are more likely to part several topics.
        is_list = "\t" in name or (_COMMA.search(name) and not (by_meaning and len(lines) > 1))
        if not name or not (words or by_meaning) or (is_list and not listed):
            raise ValueError(
                f"{source}, line {number}: expected one topic, as `topic` or `topic: word, word`, and found "
                f"{line.strip()[:60]!r}."
            )
        topics.setdefault(name, []).extend(words)
    if not topics:
        raise ValueError(f"{source} names no {'topic' if by_meaning else 'aspect'}.")
    if by_meaning and (len(topics) > MAX_TOPICS or sum(map(len, topics.values())) > MAX_TOPIC_WORDS):
        raise ValueError(f"{source} is over the limit of {MAX_TOPICS} topics or {MAX_TOPIC_WORDS:,} words.")
    return topics


def read_topics(path: Path, *, by_meaning: bool = False) -> dict[str, list[str]]:
    check_readable(path)
    return parse_topics(read_text(path), str(path), by_meaning=by_meaning)


def topics_text(topics: Topics) -> str:
    lines = [name if set(words) <= {name} else f"{name}: {', '.join(words)}" for name, words in topics.items()]
    return "\n".join(
        [
            "# One topic a line, with any words that go with it after a colon. `overall` and `other` are always there.",
            "# Words after `other:` name the thing that is reviewed.",
            *lines,
            "",
        ]
    )
