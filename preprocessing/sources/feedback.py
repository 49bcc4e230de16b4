"""The corpus of real feedback. The project holds its labels; the texts are other people's, and are downloaded.

A label finds its text by a hash of the letters and digits. Its spans count the characters that are not white space.
"""

import csv
import hashlib
import io
import json
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from modeling_tcl.points import Point, points_example

from ..examples import Corpus
from ..readers.tokens import untokenize
from .downloads import data_folder, published_file
from .sample import SAMPLE_CREDIT

LABELS = Path(__file__).with_name("points")
SOURCES: dict[str, Any] = tomllib.loads(Path(__file__).with_name("feedback.toml").read_text(encoding="utf-8"))
MADE_UP = "made-up"  # its texts are ours, and stand beside their labels
_TESTED = [name for name, source in SOURCES.items() if source.get("tested")]
NEVER_TRAINED = [name for name, source in SOURCES.items() if source.get("never_trained")]
# Each dataset's splits.
POINT_SETS = {
    "points": ("train", "dev"),
    "points-world": ("train", "dev"),
    f"points-{MADE_UP}": ("train",),
    f"points-{MADE_UP}-world": ("train",),
    **{f"points-{name}": ("test",) for name in _TESTED},
}


class Labelled(NamedTuple):
    source: str
    text: str
    points: list[Point]
    heading: str
    is_english: bool


def text_key(text: str) -> str:
    return hashlib.sha256("".join(filter(str.isalnum, text)).encode()).hexdigest()[:16]


def inked(text: str) -> list[int]:
    """The places of the characters that are not white space."""
    return [at for at, char in enumerate(text) if not char.isspace()]


def _tidied(name: str, cell: str) -> str:
    words = cell.replace("\\n", " ").strip().removesuffix("ANSWERNOTFOUND").split()
    return untokenize(words)[0] if SOURCES[name].get("is_tokenized") else " ".join(words)


def _published_cells(name: str, data_dir: Path | None) -> Iterator[Any]:
    source = SOURCES[name]
    suffix = Path(source["source"]).suffix
    place = source.get("path", f"feedback/{name}{suffix}")
    path = published_file(name, source["source"], place, source["sha256"], data_dir)
    rows: list[list[Any]]
    if suffix == ".xlsx":
        from python_calamine import CalamineWorkbook

        rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    elif suffix == ".txt":
        rows = [line.split(source["separator"]) for line in path.read_text(encoding="utf-8").split("\n")]
    else:
        content = path.read_text(encoding=source.get("encoding", "utf-8-sig"), errors="replace")
        rows = list(csv.reader(io.StringIO(content), delimiter=source.get("separator", ",")))
    for column in source["columns"]:  # a file without a header has numbers
        index, first = (column, 0) if isinstance(column, int) else (rows[0].index(column), 1)
        yield from (row[index] for row in rows[first:] if index < len(row))


@cache
def _quoted_texts(folder: Path) -> list[dict[str, Any]]:
    return [record for file in sorted(folder.glob("points/*.jsonl")) for record in _records(file)]


def source_texts(name: str, data_dir: Path | None) -> list[str]:
    """In place of the published file, a data folder may hold its texts: one a line, or in files of points."""
    cells: list[Any] = []
    if folder := data_folder(data_dir):
        cells += [record["text"] for record in _quoted_texts(folder) if record.get("source") == name]
        for file in sorted([*folder.glob(f"feedback/{name}.txt"), *folder.glob(f"feedback/{name}.*.txt")]):
            cells += [_tidied(name, line) for line in file.read_text(encoding="utf-8").split("\n")]
    cells = cells or [_tidied(name, str(cell)) for cell in _published_cells(name, data_dir)]
    return list(dict.fromkeys(filter(None, cells)))


def _records(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def stored_labels(name: str) -> list[dict[str, Any]]:
    return _records(LABELS / f"{name}.jsonl")


def _in_the_text(span: list[int] | None, places: list[int]) -> tuple[int, int] | None:
    return (places[span[0]], places[span[1] - 1] + 1) if span else None


def labelled_texts(name: str, split: str, data_dir: Path | None) -> list[Labelled]:
    """Those of one source. One whose text can't be found is left out."""
    records = [record for record in stored_labels(name) if record["split"] == split]
    texts = source_texts(name, data_dir) if records and name != MADE_UP else []
    by_key = {(text_key(text), len(inked(text))): text for text in reversed(texts)}
    found = []
    for record in records:
        if text := record.get("text") or by_key.get((record["key"], record["size"])):
            places = inked(text)
            points = [
                Point(_in_the_text(aspect, places), _in_the_text(opinion, places), *rest)
                for aspect, opinion, *rest in record["points"]
            ]
            found.append(Labelled(name, text, points, record.get("heading", ""), "language" not in record))
    return found


def _sources_of(dataset: str) -> list[str]:
    name = dataset.removeprefix("points-").removesuffix("-world")
    return [name] if name in (*_TESTED, MADE_UP) else [*SOURCES]


def point_corpus(dataset: str, split: str, data_dir: Path | None) -> Corpus:
    corpus, digest = Corpus(f"{dataset}-{split}"), hashlib.sha256()
    for name in _sources_of(dataset):
        stored = [record for record in stored_labels(name) if record["split"] == split]
        languages = {"language" not in record for record in stored}
        wanted = languages if split == "test" else languages & {not dataset.endswith("-world")}
        if wanted:
            found = labelled_texts(name, split, data_dir)
            corpus.counts["labelled texts not found in their sources"] += len(stored) - len(found)
            kept = [each for each in found if each.is_english in wanted]
            corpus.examples += [points_example(each.text, each.points, each.heading) for each in kept]
            digest.update(json.dumps(kept).encode())
    corpus.sha256 = digest.hexdigest()
    return corpus


def credit(dataset: str) -> dict[str, str]:
    if MADE_UP in dataset:
        return SAMPLE_CREDIT | {"title": f"the made-up points of tcl-absa ({dataset})"}
    titles = {"points": "feedback in English", "points-world": "feedback in other languages"}
    return {
        "title": f"the points of tcl-absa, {titles.get(dataset, dataset.removeprefix('points-'))}",
        "credit": "a language model (model-labelled), on texts from the public files in feedback.toml",
        "licence": "the labels are under MIT; most of the texts state no licence, and one file is CC BY-NC-SA 4.0",
    }
