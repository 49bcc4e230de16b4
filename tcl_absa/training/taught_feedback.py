"""The dataset `feedback-taught`: English feedback that has no labels of its own, as tcl-base reads it."""

import hashlib
import json
from pathlib import Path

from filelock import FileLock

from modeling_tcl.atomic import write_text
from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Mention, Request
from modeling_tcl.spans import CharSpan
from preprocessing.cache import cache_folder
from preprocessing.sources.corpora import Source
from preprocessing.sources.feedback import SOURCES, source_texts, stored_labels, text_key

from ..checkpoints.finding import fingerprint
from ..console import say
from ..prediction.languages import ENGLISH, language_of
from ..runtime.opening import open_reader
from .labelled_files import read_labelled

TAUGHT, TEACHER = "feedback-taught", "tcl-base"
_TEXTS_OF_A_SOURCE, _MOST_WORDS = 280, 90


def unlabelled_texts(data_dir: Path | None) -> list[str]:
    texts = []
    for name, source in SOURCES.items():
        if source["language"] == ENGLISH and not (source.get("never_trained") or source.get("labelled_only")):
            labelled = {record["key"] for record in stored_labels(name)}
            own = {text_key(text): text for text in source_texts(name, data_dir) if len(text.split()) <= _MOST_WORDS}
            texts += [own[key] for key in sorted(own.keys() - labelled)[:_TEXTS_OF_A_SOURCE]]
    return texts


def _labelled(mention: Mention) -> list[dict[str, object]]:
    aspect = None if mention.implicit else (mention.mention_start, mention.mention_end)
    opinions: list[CharSpan | None] = [(each.start, each.end) for each in mention.opinions] or [None]
    return [
        {"aspect": aspect, "opinion": own, "label": mention.prediction, "request": mention.request} for own in opinions
    ]


def taught_feedback(data_dir: Path | None) -> Source:
    """The teacher's labels are cached, so that it reads the texts once for all of its students."""
    texts = unlabelled_texts(data_dir)
    key = hashlib.sha256(json.dumps([fingerprint(TEACHER), texts]).encode()).hexdigest()[:12]
    path = cache_folder("data") / f"{TAUGHT}-{key}.jsonl"
    with FileLock(f"{path}.lock"):
        if not path.is_file():
            reader = open_reader(TEACHER)
            count_pieces = reader.tokenizer.featurizer().count
            texts = [text for text in texts if language_of(text, count_pieces) == ENGLISH]
            say(f"{TEACHER} reads {len(texts):,} texts.")
            lines = (
                json.dumps({"text": review.text, "mentions": [row for m in review.mentions for row in _labelled(m)]})
                for review in read_in_chunks(reader, map(Request, texts))
            )
            write_text(path, "\n".join(lines))
    about = {"title": "unlabelled feedback in English", "labelled_by": TEACHER}
    return Source(TAUGHT, {"train": read_labelled(path)}, about | {"licence": "Most of the texts state no licence"})
