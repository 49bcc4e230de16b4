"""Tracing the model's steps to ONNX."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from modeling_tcl import TCLModel, TCLTokenizer
from modeling_tcl.batching import ASPECT_FIELDS, ENCODE_FIELDS, JUDGE_FIELDS, WORD_FIELDS, Row, pick
from modeling_tcl.features import Passage
from modeling_tcl.torch_backend import collate
from preprocessing.sources.sample import read_sample

from ..onnx_model import JUDGE, OPINION_HEAD, SPAN_HEAD
from ..sessions import import_onnx

_TRACED_ROWS = 3


def sample_rows(tokenizer: TCLTokenizer) -> list[Row]:
    examples = [example for part in read_sample().values() for example in part.examples if example.labelled]
    featurizer = tokenizer.featurizer()
    passages: list[Passage] = []
    for example in examples:
        passages += featurizer.passages(example.text, [(s.start, s.end) for s in example.labelled], split=False)
    return [row for rows in featurizer.rows(passages) for row in rows]


def traced_batch(tokenizer: TCLTokenizer) -> dict[str, Tensor]:
    """Only an example: every size stays dynamic."""
    rows = sorted(sample_rows(tokenizer), key=lambda row: -len(row["relation_ids"]))
    return collate(rows[:_TRACED_ROWS], pad_token_id=tokenizer.pad_token_id)


class _Step(nn.Module):
    def __init__(self, model: nn.Module, call: Callable[..., Tensor], names: list[str]) -> None:
        super().__init__()
        self.model, self.call, self.names = model, call, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.call(**dict(zip(self.names, inputs, strict=True)))


def _axes(name: str) -> dict[int, str]:
    if name == "sentence_index":
        return {0: "aspects"}
    if name in ASPECT_FIELDS:
        return {0: "aspects", 1: "words"}
    return {0: "sentences", 1: "words" if name in WORD_FIELDS else "pieces"}


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about its own insides. The check of the result is what counts."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


@_quietly()
def trace(
    model: nn.Module, call: Callable[..., Any], inputs: dict[str, Tensor], outputs: list[str], path: Path
) -> None:
    import_onnx("onnxscript")
    program = torch.onnx.export(
        _Step(model, call, list(inputs)).eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=(tuple(map(_axes, inputs)),),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    program.model.graph.metadata_props.clear()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with local paths
    program.save(path)


@torch.no_grad()
def write_head_graphs(model: TCLModel, batch: dict[str, Tensor], folder: Path) -> dict[str, Tensor]:
    """All that follows the encoder. Returns the encoder's output, as an input of theirs."""
    states = {"piece_states": model.encode(**pick(batch, ENCODE_FIELDS))}
    aspects = {**states, **pick(batch, JUDGE_FIELDS)}
    outputs = {"logits": model.classifier, "link_logits": model.link_head, "request_logits": model.request_head}
    judged = [name for name, head in outputs.items() if head is not None]
    trace(model, lambda **inputs: attrgetter(*judged)(model.judge(**inputs)), aspects, judged, folder / JUDGE)
    heads = [(model.span_head, "span_logits", SPAN_HEAD), (model.opinion_head, "opinion_logits", OPINION_HEAD)]
    for head, output, file in heads:
        if head is not None:
            trace(head, lambda piece_states, head=head: head(piece_states), states, [output], folder / file)
    return states


@torch.no_grad()
def write_exact_encoder(model: TCLModel, batch: dict[str, Tensor], path: Path) -> None:
    model.static_shapes = True  # the encoder's mask is then built without a look at the data
    trace(model, model.encode, pick(batch, ENCODE_FIELDS), ["piece_states"], path)
    model.static_shapes = False
