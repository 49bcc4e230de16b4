"""The model's input fields, and padding feature rows into one batch.

A *row* is one encoder input with all of the aspects that are judged from it: a sentence under shared encoding, one
aspect of a sentence otherwise.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .tagging import IGNORED

Row = dict[str, Any]
Batch = dict[str, np.ndarray]
Array = TypeVar("Array")

PIECE_FIELDS = ("input_ids", "attention_mask", "token_type_ids", "span_tags", "opinion_tags")  # [sentences, pieces]
WORD_FIELDS = ("word_starts", "word_ends", "key_phrase_mask", "pos_ids")  # [sentences, words]
ASPECT_FIELDS = ("relation_ids", "aspect_mask", "aspect_distances", "link_tags")  # [aspects, words]; a list in a row
LABEL_FIELDS = ("labels", "request_tags")  # [aspects]
TAG_FIELDS = ("span_tags", "opinion_tags", "link_tags", "request_tags")  # the targets of the heads that find things
# What the model's two steps read.
ENCODE_FIELDS = ("input_ids", "attention_mask", "token_type_ids", "pos_ids", "aspect_distances")
JUDGE_FIELDS = ("word_starts", "word_ends", "relation_ids", "aspect_mask", "sentence_index")

# The most word pieces in a padded batch, and the most padding among them. A CPU pays for each piece, padding included.
CPU_LIMITS = (768, 32)


class Shape(NamedTuple):
    sentences: int
    pieces: int
    aspects: int
    words: int


def shape_of(rows: Sequence[Row]) -> Shape:
    """The smallest shape that holds `rows`. No side is 0, so a batch without aspects still runs every layer."""
    return Shape(
        sentences=max(len(rows), 1),
        pieces=max([1, *(len(row["input_ids"]) for row in rows)]),
        aspects=max(sum(len(row.get("relation_ids", ())) for row in rows), 1),
        words=max([1, *(len(row.get("word_starts", ())) for row in rows)]),
    )


def pad_rows(
    rows: Sequence[Row], fields: Sequence[str] | None = None, *, pad_token_id: int, shape: Shape | None = None
) -> Batch:
    """Pad on the right up to `shape`. Filler aspects have no words and the label that losses ignore."""
    shape = shape or shape_of(rows)
    fillers = {"input_ids": pad_token_id, **dict.fromkeys(("labels", *TAG_FIELDS), IGNORED)}

    def pad(name: str, values: Sequence[Sequence[int]], *size: int) -> np.ndarray:
        array = np.full(size, fillers.get(name, 0), dtype=np.int64)
        for index, value in enumerate(values):
            array[index, : len(value)] = value
        return array

    batch = {}
    for name in pick(rows[0], fields or [*rows[0]]):
        values = [row[name] for row in rows]
        if name in PIECE_FIELDS:
            batch[name] = pad(name, values, shape.sentences, shape.pieces)
        elif name in WORD_FIELDS:
            batch[name] = pad(name, values, shape.sentences, shape.words)
        elif name in ASPECT_FIELDS:
            batch[name] = pad(name, [aspect for value in values for aspect in value], shape.aspects, shape.words)
        elif name in LABEL_FIELDS:
            batch[name] = pad(name, [[label for value in values for label in value]], 1, shape.aspects)[0]
    if "attention_mask" in batch:  # a row with nothing to attend to would give NaN in some attention kernels
        batch["attention_mask"][:, 0] = 1
    if "relation_ids" in batch:
        owners = [index for index, row in enumerate(rows) for _ in row["relation_ids"]]
        batch["sentence_index"] = pad("sentence_index", [owners], 1, shape.aspects)[0]
    return batch


def pick(batch: Mapping[str, Array], fields: Sequence[str]) -> dict[str, Array]:
    """Those of `fields` that the batch has."""
    return {name: batch[name] for name in fields if name in batch}


def batches_by_length(lengths: Mapping[int, int], max_pieces: int, max_padding: int) -> Iterator[list[int]]:
    """The keys of `lengths`, grouped by similar length. Only a single row may exceed `max_pieces`."""
    batch: list[int] = []
    pieces = 0
    for index, length in sorted(lengths.items(), key=lambda item: item[1]):
        if batch and ((len(batch) + 1) * length > max_pieces or len(batch) * length - pieces > max_padding):
            yield batch
            batch, pieces = [], 0
        batch.append(index)
        pieces += length
    if batch:
        yield batch
