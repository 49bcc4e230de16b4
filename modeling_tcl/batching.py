"""The model's input fields, and padding feature rows into one batch.

A *row* is one encoder input with all of the aspects that are judged from it: a sentence under shared encoding, one
aspect of a sentence otherwise.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from .tagging import IGNORED

Row = dict[str, Any]

PIECE_FIELDS = ("input_ids", "attention_mask", "token_type_ids", "span_tags", "opinion_tags")  # [sentences, pieces]
WORD_FIELDS = ("word_starts", "word_ends", "key_phrase_mask", "pos_ids")  # [sentences, words]
ASPECT_FIELDS = ("relation_ids", "aspect_mask", "aspect_distances", "link_tags")  # [aspects, words]; a list in a row
TAG_FIELDS = ("span_tags", "opinion_tags", "link_tags")  # the targets of the heads that find things
# What the model's two steps read.
ENCODE_FIELDS = ("input_ids", "attention_mask", "token_type_ids", "pos_ids", "aspect_distances")
JUDGE_FIELDS = ("word_starts", "word_ends", "relation_ids", "aspect_mask", "sentence_index")

# By device: the most word pieces in a padded batch, and the most padding among them. A CPU pays for each piece,
# padding included; an accelerator pays mostly for each batch.
_LIMITS = {"cpu": (768, 32), "cuda": (16384, 16384)}
_OTHER_LIMITS = (768, 768)
# Without cuDNN's, which builds a new plan for each shape of batch.
_GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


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


def collate(rows: Sequence[Row], *, pad_token_id: int, shape: Shape | None = None) -> dict[str, torch.Tensor]:
    """Pad on the right up to `shape`. Filler aspects have no words and the label that losses ignore."""
    shape = shape or shape_of(rows)
    fillers = {"input_ids": pad_token_id, **dict.fromkeys(("labels", *TAG_FIELDS), IGNORED)}

    def pad(name: str, values: Sequence[Sequence[int]], *size: int) -> torch.Tensor:
        array = np.full(size, fillers.get(name, 0), dtype=np.int64)
        for index, value in enumerate(values):
            array[index, : len(value)] = value
        return torch.from_numpy(array)

    batch = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name in PIECE_FIELDS:
            batch[name] = pad(name, values, shape.sentences, shape.pieces)
        elif name in WORD_FIELDS:
            batch[name] = pad(name, values, shape.sentences, shape.words)
        elif name in ASPECT_FIELDS:
            batch[name] = pad(name, [aspect for value in values for aspect in value], shape.aspects, shape.words)
        elif name == "labels":
            batch[name] = pad(name, [[label for value in values for label in value]], 1, shape.aspects)[0]
    # An encoder row with nothing to attend to would give NaN in some attention kernels.
    batch["attention_mask"][:, 0] = 1
    if "relation_ids" in batch:
        owners = [index for index, row in enumerate(rows) for _ in row["relation_ids"]]
        batch["sentence_index"] = pad("sentence_index", [owners], 1, shape.aspects)[0]
    return batch


def pick(batch: Mapping[str, torch.Tensor], fields: Sequence[str]) -> dict[str, torch.Tensor]:
    """Those of `fields` that the batch has."""
    return {name: batch[name] for name in fields if name in batch}


def to_device(batch: dict[str, torch.Tensor], device: torch.device) -> dict[str, torch.Tensor]:
    """From pinned memory, a copy to a GPU doesn't make the host wait."""
    if device.type == "cuda":
        return {name: value.pin_memory().to(device, non_blocking=True) for name, value in batch.items()}
    return {name: value.to(device) for name, value in batch.items()}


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


def run_in_batches(rows: Sequence[Row], device: torch.device, work: Callable[[list[int]], None]) -> None:
    """Call `work` with the indices of each batch, without gradients. Out of GPU memory, the batches are halved."""
    lengths, is_gpu = {index: len(row["input_ids"]) for index, row in enumerate(rows)}, device.type == "cuda"
    max_pieces, max_padding = _LIMITS.get(device.type, _OTHER_LIMITS)
    waiting = list(batches_by_length(lengths, max_pieces, max_padding))
    with torch.no_grad(), sdpa_kernel(_GPU_ATTENTION) if is_gpu else nullcontext():
        while waiting:
            try:
                work(waiting[0])
            except torch.cuda.OutOfMemoryError:
                if len(waiting[0]) == 1:
                    raise
                left = {index: lengths[index] for batch in waiting for index in batch}
                half = len(waiting[0]) * lengths[waiting[0][-1]] // 2
                waiting = list(batches_by_length(left, half, max_padding))
            else:
                del waiting[0]
