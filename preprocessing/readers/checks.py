"""Checks that every reader makes of a record."""

from typing import Any

from modeling_tcl.labels import normalise_label
from modeling_tcl.spans import check_length, encodable

from ..examples import Corpus, ReadOptions


def starts_with_record(document: Any, *keys: str) -> bool:
    """Whether a JSON document is a list whose first object has these keys."""
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and all(key in first for key in keys)


def checked_text(value: Any, where: str, corpus: Corpus) -> str | None:
    """The text, or None and a remark if it is over the limit: the other records go on."""
    text = encodable("" if value is None else str(value))
    try:
        check_length(text)
    except ValueError as error:
        corpus.remarks.append(f"Warning: {where} was left out. {error}")
        return None
    return text


def checked_label(value: Any, where: str) -> str:
    label = normalise_label("" if value is None else str(value))
    if not label:
        raise ValueError(f"{where}: the aspect has no label.")
    return label


def settle_missing(corpus: Corpus, missing: list[str], options: ReadOptions) -> None:
    """Refuse aspects that aren't where their records say, unless the user chose to skip them."""
    if missing and not options.skip_missing:
        raise ValueError(
            f"{corpus.name}: {len(missing)} labelled aspects are not in their texts: {'; '.join(missing[:5])}"
            f"{'; ...' * (len(missing) > 5)}. Correct them, or pass --skip-missing."
        )
    corpus.counts["aspects skipped because they are not in their texts"] += len(missing)
