"""Results so far, one JSON line for each input row. `--resume` goes on from here, whatever the output's format."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from modeling_tcl.reviews import Mention, Opinion, Review


class Journal:
    """Its first line describes the job, so that results of another file or model are never mixed in."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path, self.identity = path, json.loads(json.dumps(identity))

    def start(self) -> None:
        write_text(self.path, json.dumps(self.identity) + "\n")

    def resume(self) -> int:
        """Cut off a line that a kill left unfinished, and return the number of finished rows."""
        with self.path.open("rb+") as file:
            saved = _parse(file.readline()) or {}
            if changed := [name for name, value in self.identity.items() if saved.get(name) != value]:
                raise ValueError(
                    f"--resume needs the same job as {self.path}, but these differ: {', '.join(changed)}. "
                    "Repeat its command, or start again with --overwrite."
                )
            done, end = 0, file.tell()
            while _parse(file.readline()) is not None:
                done, end = done + 1, file.tell()
            file.truncate(end)
        return done

    def append(self, reviews: Iterable[Review]) -> None:
        with self.path.open("ab", buffering=0) as file:
            for review in reviews:
                entry = [review.status, review.mentions, review.not_mentioned, review.too_long]
                file.write(json.dumps(entry, default=vars).encode() + b"\n")

    def reviews(self, texts: Iterable[str]) -> Iterator[Review]:
        with self.path.open("rb") as file:
            file.readline()
            for text, line in zip(texts, file, strict=True):
                status, mentions, *others = json.loads(line)
                yield Review(text, status, tuple(map(_mention, mentions)), *map(tuple, others))


def _mention(fields: dict[str, Any]) -> Mention:
    opinions = tuple(Opinion(**each) for each in fields.pop("opinions", ()))
    return Mention(**fields, opinions=opinions)


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line) if line.endswith(b"\n") else None
    except ValueError:
        return None
