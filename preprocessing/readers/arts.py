"""ARTS JSON: each source aspect with its adversarial variants."""

from pathlib import Path
from typing import Any

from modeling_tcl.examples import Example, Span
from modeling_tcl.labels import checked_number
from modeling_tcl.spans import find_mentions

from ..examples import Corpus, merge_by_text
from .checks import checked_label, checked_text

_KEYS = ("sentence", "term", "polarity", "from", "to")


def is_arts(document: Any) -> bool:
    first = next(iter(document.values()), None) if isinstance(document, dict) else None
    return isinstance(first, dict) and "sentence" in first


def read_arts(path: Path, document: dict[str, Any]) -> Corpus:
    corpus = Corpus(str(path))
    for key, record in document.items():
        where = f"{path}, record {key}"
        if not isinstance(record, dict) or any(name not in record for name in _KEYS):
            raise ValueError(f"{where}: it needs {', '.join(_KEYS)}.")
        if (text := checked_text(record["sentence"], where, corpus)) is None:
            continue
        term = str(record["term"])
        start, end = (checked_number(record[name], name, where) for name in ("from", "to"))
        if text[start:end] != term:
            if distances := {span: abs(span[0] - start) for span in find_mentions(text, term)}:
                start, end = min(distances, key=distances.__getitem__)
                corpus.counts["offsets moved to the term's nearest occurrence"] += 1
            elif end <= len(text) and text[start:end].strip():
                corpus.counts["terms that are not in their texts, and keep their offsets"] += 1
            else:
                raise ValueError(f"{where}: {term!r} is not in the text, and {start}-{end} covers no word of it.")
        span = Span(start, end, checked_label(record["polarity"], where), group=key.partition("_adv")[0])
        corpus.examples.append(Example(text, (span,), complete=False))
    corpus.examples = merge_by_text(corpus.examples)
    return corpus
