"""Writing the runtime's folder. `python -m tcl_absa.runtime.making.writing CHECKPOINT FOLDER` makes a cached one."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch

from modeling_tcl.atomic import atomic_folder
from modeling_tcl.batching import ENCODE_FIELDS, pick
from modeling_tcl.checksums import file_sha256
from modeling_tcl.features import Passage
from modeling_tcl.torch_backend import collate
from preprocessing.sources.sample import example_reviews

from ...checkpoints.cache import make_once, run_maker
from ...checkpoints.card import make_export_card
from ...checkpoints.loading import Checkpoint, load_checkpoint
from ...checkpoints.parse_head import PARSE_HEAD_FILE, ParseHead
from ...checkpoints.ready import PACKED, READY_MODELS
from ...checkpoints.records import EXPORT_FILE, RECORD_VERSION, read_json, weights_sha256
from ...checkpoints.saving import CARD_FILE, EXPORT_PATTERNS
from ...console import say
from ...outputs import check_output_folder
from ..bert_graph import is_supported, write_bert_graph
from ..folder import CHECKSUMS, open_folder
from ..onnx_model import ENCODER, PARSE_HEAD
from .checks import compare, describe_check, loses_too_much, parses_alike
from .graphs import sample_rows, trace, traced_batch, write_exact_encoder, write_head_graphs
from .ranges import encoder_ranges

_FP32_LIMIT = 1e-3  # beyond it the graph is wrong, not rounded; a usual gap is 1e-5


def _kindred_parse_head(source: Checkpoint) -> ParseHead | None:
    """That of the ready model with the same kind of encoder. A checkpoint carries none."""
    own = source.model.config.encoder_config.to_dict()
    for packed in (PACKED / name for name in READY_MODELS if (PACKED / name / PARSE_HEAD_FILE).is_file()):
        other = read_json(packed / "config.json")["encoder_config"]
        is_kin = all(own[key] == other[key] for key in ("model_type", "hidden_size", "num_hidden_layers"))
        if is_kin and source.model.config.encoding == "shared" and source.tokenizer.parser.language == "en":
            return ParseHead.load(packed / PARSE_HEAD_FILE)
    return None


def _write_int8_encoder(source: Checkpoint, path: Path) -> None:
    model, tokenizer = source.model, source.tokenizer
    rows = sample_rows(tokenizer)[::6]
    if model.config.encoding == "shared":
        texts = example_reviews()[::3]
        rows = tokenizer.featurizer().piece_rows([Passage(text, 0, (0, len(text))) for text in texts])
    rows = [row for row in rows if len(row["input_ids"]) <= tokenizer.model_max_length]
    sample = pick(collate(rows, pad_token_id=tokenizer.pad_token_id), ENCODE_FIELDS)
    weights = {name: value.numpy() for name, value in model.encoder.state_dict().items()}
    ranges = encoder_ranges(model.encoder, sample)
    write_bert_graph(model.encoder.config.to_dict(), weights, ranges, path, token_types="token_type_ids" in sample)


@torch.no_grad()
def _write(source: Checkpoint, folder: Path, *, int8: bool) -> dict[str, Any]:
    """Returns the contents of `export.json`, but for the checksums."""
    exact = source.reader("cpu")
    model, tokenizer, batch = source.model.eval(), source.tokenizer, traced_batch(source.tokenizer)
    if int8:
        _write_int8_encoder(source, folder / ENCODER)
    else:
        write_exact_encoder(model, batch, folder / ENCODER)
    states = write_head_graphs(model, batch, folder)
    model.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for code in folder.glob("*.py"):
        code.unlink()
    labels = None
    if int8 and (head := _kindred_parse_head(source)):
        inputs = states | pick(batch, ("word_starts", "word_ends"))
        trace(head, head, inputs, ["heads", "labels", "tags"], folder / PARSE_HEAD)
        if parses_alike(exact, open_folder(folder, head.labels)):
            labels = head.labels
        (folder / ("parser.msgpack" if labels else PARSE_HEAD)).unlink()
    return {
        "format_version": RECORD_VERSION,
        "precision": "int8" if int8 else "fp32",
        "source": source.name,
        "source_weights_sha256": weights_sha256(source.folder),
        "check": compare(exact, open_folder(folder, labels), sample_rows(tokenizer)),
        "dependency_labels": labels,
        "source_record": source.record,
    }


def _seal(folder: Path, about: dict[str, Any]) -> None:
    about = about | {CHECKSUMS: {file.name: file_sha256(file) for file in sorted(folder.iterdir())}}
    (folder / EXPORT_FILE).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")


def export_checkpoint(source: Checkpoint, output: Path, *, int8: bool, overwrite: bool) -> dict[str, Any]:
    """Returns how far the export is from its source."""
    check_output_folder(output, overwrite=overwrite, own=EXPORT_PATTERNS)
    if (encoder := source.model.config.encoder_config) is None:
        raise ValueError("export needs a Hugging Face encoder; this checkpoint has word vectors and a BiLSTM.")
    if int8 and not is_supported(encoder.to_dict()):
        say(f"Warning: there is no int8 form of this {encoder.model_type} encoder, so the export is in fp32.")
        int8 = False
    with atomic_folder(output) as folder:
        say("Exporting; this takes a minute or two.")
        about = _write(source, folder, int8=int8)
        check, described = about["check"], describe_check(about["check"])
        if not check["largest_logit_gap"] <= (float("inf") if int8 else _FP32_LIMIT):
            raise ArithmeticError(f"The export does not match {source.name}, so it was not kept. {described}")
        if loses_too_much(check):
            say("Warning: many results changed. Compare the two with `tcl-absa evaluate`, or export without --int8.")
        _seal(folder, about)
        make_export_card(output.resolve().name, source.model, source.tokenizer, about, described).save(
            folder / CARD_FILE
        )
    say(f"Saved the export to {output}.")
    return dict(check)


def write_cached(checkpoint: Path, path: Path) -> None:
    """If int8 loses too much, the folder only says so."""
    with atomic_folder(path) as folder:
        about = _write(load_checkpoint(checkpoint), folder, int8=True)
        if loses_too_much(about["check"]):
            about["refused"] = f"int8 changes too many of its results. {describe_check(about['check'])}"
            shutil.rmtree(folder)
            folder.mkdir()
        _seal(folder, about)


if __name__ == "__main__":
    run_maker(lambda checkpoint, path: make_once(path, lambda: write_cached(checkpoint, path)))
