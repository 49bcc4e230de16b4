"""The `--aspects` file: `topic: word, other words` on each line."""

from pathlib import Path

from preprocessing.tables import check_readable
from preprocessing.tables.encoding import read_text


def parse_topics(text: str, source: str) -> dict[str, list[str]]:
    """A line without a colon is a topic that is its own only word. Lines that start with # are comments."""
    topics: dict[str, list[str]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, colon, listed = (part.strip() for part in line.partition(":"))
        words = [word.strip() for word in listed.replace(";", ",").split(",") if word.strip()] if colon else [name]
        if not name or not words or (not colon and any(separator in name for separator in ",;\t")):
            raise ValueError(f"{source}, line {number}: expected `topic: word, word`, found {line.strip()[:60]!r}.")
        topics.setdefault(name, []).extend(words)
    if not topics:
        raise ValueError(f"{source} names no aspect.")
    return topics


def read_topics(path: Path) -> dict[str, list[str]]:
    check_readable(path)
    return parse_topics(read_text(path), str(path))
