"""Making the folder that `open_fast` opens."""

import json
from pathlib import Path

import torch

from modeling_tcl.batching import pick
from modeling_tcl.features import Passage
from modeling_tcl.torch_backend import collate
from preprocessing.atomic import atomic_folder
from preprocessing.sources.sample import example_reviews

from ..bert_graph import write_bert_graph
from ..fast_path import SETTINGS_FILE
from ..loading import Checkpoint
from ..onnx_model import ENCODER, PARSE_HEAD
from ..parse_head import ParseHead
from .graphs import trace, traced_batch, write_head_graphs
from .smoothing import input_ranges

_CONFIG = ("label_names", "finds_aspects", "finds_opinions", "finds_requests", "reads_headings")
_THRESHOLDS = ("aspect_threshold", "opinion_threshold", "bare_aspect_threshold", "request_threshold")
_TOKENIZER = ("settings", "model_input_names", "model_max_length", "pad_token_id", "unk_token_id", "mask_token_id")


@torch.no_grad()
def write_fast_folder(source: Checkpoint, parse_head: ParseHead | None, path: Path) -> None:
    """Without a `parse_head`, the checkpoint must go by word order."""
    model, tokenizer = source.model.eval(), source.tokenizer
    rows = tokenizer.featurizer().piece_rows([Passage(text, 0, (0, len(text))) for text in example_reviews()[::3]])
    ranges = input_ranges(model, collate(rows, pad_token_id=tokenizer.pad_token_id))
    weights = {name: value.numpy() for name, value in model.encoder.state_dict().items()}
    config = {name: getattr(model.config, name) for name in (*_CONFIG, *_THRESHOLDS)}
    batch = traced_batch(tokenizer)
    with atomic_folder(path) as folder:
        write_bert_graph(model.encoder.config.to_dict(), weights, folder / ENCODER, ranges)
        states = write_head_graphs(model, batch, folder)
        if parse_head is not None:
            inputs = states | pick(batch, ("word_starts", "word_ends"))
            trace(parse_head, parse_head, inputs, ["heads", "labels", "tags"], folder / PARSE_HEAD)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        saved = {
            "config": config | {"dependency_labels": parse_head and parse_head.labels},
            "tokenizer": {name: getattr(tokenizer, name) for name in _TOKENIZER},
            "parser_title": tokenizer.parser.licence.partition("\n")[0],
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(saved), encoding="utf-8")
