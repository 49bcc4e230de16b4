"""Comparing the graphs with their source, on the built-in sample and reviews."""

from typing import Any

import torch

from modeling_tcl.batching import Row
from modeling_tcl.reviews import Request, ReviewReader
from modeling_tcl.torch_backend import collate
from preprocessing.sources.sample import example_reviews

from ..onnx_model import OnnxModel

_CHECKED_SIZES = (1, 2, 7, 16, 33)  # none of them the traced one
_LEAST_SAME_LABELS, _LEAST_SAME_MENTIONS, _LEAST_SAME_HEADS = 0.94, 0.85, 0.7


def checked_reviews() -> list[str]:
    return example_reviews()[1::3]  # the ranges of int8 come from another third


def graph_outputs(graphs: OnnxModel, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Under the names of `TCLOutput`."""
    inputs = {name: value.numpy() for name, value in batch.items()}
    states = graphs.encode(inputs)
    names = ("span_logits", "opinion_logits", "logits", "link_logits", "request_logits")
    pairs = zip(names, [*graphs.tag(states), *graphs.judge(states, inputs)], strict=False)
    return {name: torch.from_numpy(value) for name, value in pairs if value is not None}


@torch.no_grad()
def compare(source: ReviewReader, made: ReviewReader, rows: list[Row]) -> dict[str, Any]:
    gaps, agrees, first = [], [], 0
    for size in (*_CHECKED_SIZES, len(rows)):
        batch = collate(rows[first : first + size], pad_token_id=source.tokenizer.pad_token_id)
        ours, theirs = source.model(**batch), graph_outputs(made.model, batch)
        for name in theirs:
            gap = (ours[name] - theirs[name]).abs()
            gaps.append((gap[batch["attention_mask"].bool()] if gap.dim() > 2 else gap).max())
        agrees += (ours["logits"].argmax(dim=-1) == theirs["logits"].argmax(dim=-1)).tolist()
        first += size
    check = {"aspects": len(agrees), "same_label": sum(agrees), "largest_logit_gap": torch.stack(gaps).max().item()}
    if source.finds_aspects:
        exact, rough = map(_mentions, (source, made))
        check |= {"mentions": max(len(exact), len(rough)), "same_mentions": len(exact & rough)}
    return check


def _mentions(reader: ReviewReader) -> set[tuple[Any, ...]]:
    reviews = enumerate(reader.read(list(map(Request, checked_reviews()))))
    return {(at, each.mention_start, each.prediction) for at, review in reviews for each in review.mentions}


def parses_alike(source: ReviewReader, made: ReviewReader) -> bool:
    """Whether a parse head that was taught on a ready model still fits this checkpoint's encoder."""
    exact, learnt = (each.tokenizer.parser.parse(checked_reviews()) for each in (source, made))
    pairs = [(one, other) for one, other in zip(exact, learnt, strict=True) if one["offsets"] == other["offsets"]]
    same = [a == b for one, other in pairs for a, b in zip(one["heads"], other["heads"], strict=True)]
    return sum(same) >= _LEAST_SAME_HEADS * max(len(same), 1)


def loses_too_much(check: dict[str, Any]) -> bool:
    return bool(
        check["same_label"] < _LEAST_SAME_LABELS * check["aspects"]
        or check.get("same_mentions", 0) < _LEAST_SAME_MENTIONS * check.get("mentions", 0)
    )


def describe_check(check: dict[str, Any]) -> str:
    found = f", and {check['same_mentions']} of {check['mentions']} mentions" if "mentions" in check else ""
    return (
        f"On the built-in sample, {check['same_label']} of {check['aspects']} labels{found} are the source's, and the "
        f"logits differ by at most {check['largest_logit_gap']:.1e}."
    )
