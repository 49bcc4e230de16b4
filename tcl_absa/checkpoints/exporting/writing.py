"""Writing an export's folder, and checking it against its source."""

import json
from pathlib import Path
from typing import Any

import torch

from modeling_tcl import TCLModel
from modeling_tcl.batching import Row
from modeling_tcl.torch_backend import collate
from preprocessing.atomic import atomic_folder, check_output_folder

from ...console import say
from ..card import make_export_card
from ..loading import Checkpoint
from ..onnx_model import OnnxModel
from ..records import EXPORT_FILE, RECORD_VERSION, weights_sha256
from ..saving import CARD_FILE, EXPORT_PATTERNS
from .graphs import sample_rows, traced_batch, write_graphs
from .smoothing import smoothed

_CHECKED_SIZES = (1, 2, 7, 16, 33)  # none of them the traced one
_FP32_LIMIT = 1e-3  # beyond it the graph is wrong, not rounded; a usual gap is 1e-5
_INT8_AGREEMENT = 0.95


def export_outputs(export: OnnxModel, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Under the names of `TCLOutput`."""
    inputs = {name: value.numpy() for name, value in batch.items()}
    states = export.encode(inputs)
    names, outputs = ("span_logits", "opinion_logits", "logits", "link_logits", "request_logits"), export.tag(states)
    pairs = zip(names, [*outputs, *export.judge(states, inputs)], strict=False)
    return {name: torch.from_numpy(value) for name, value in pairs if value is not None}


@torch.no_grad()
def _compare(source: TCLModel, export: OnnxModel, rows: list[Row], pad_token_id: int) -> dict[str, Any]:
    gaps, agrees, first = [], [], 0
    for size in (*_CHECKED_SIZES, len(rows)):
        batch = collate(rows[first : first + size], pad_token_id=pad_token_id)
        ours, theirs = source(**batch), export_outputs(export, batch)
        for name in theirs:
            gap = (ours[name] - theirs[name]).abs()
            gaps.append((gap[batch["attention_mask"].bool()] if gap.dim() > 2 else gap).max())
        agrees += (ours["logits"].argmax(dim=-1) == theirs["logits"].argmax(dim=-1)).tolist()
        first += size
    return {"aspects": len(agrees), "same_label": sum(agrees), "largest_logit_gap": torch.stack(gaps).max().item()}


def describe_check(check: dict[str, Any]) -> str:
    return (
        f"On the built-in sample, {check['same_label']} of {check['aspects']} labels are the source's, and the logits "
        f"differ by at most {check['largest_logit_gap']:.1e}."
    )


def export_checkpoint(source: Checkpoint, output: Path, *, int8: bool, overwrite: bool) -> dict[str, Any]:
    """Returns how far the export is from its source."""
    check_output_folder(output, overwrite=overwrite, own=EXPORT_PATTERNS)
    model, tokenizer = source.model.float().eval(), source.tokenizer
    rows = sample_rows(tokenizer)
    with atomic_folder(output) as folder:
        say("Exporting; this takes a minute or two.")
        ready = smoothed(model, collate(rows[::6], pad_token_id=tokenizer.pad_token_id)) if int8 else model
        write_graphs(ready, traced_batch(tokenizer), folder, int8=int8)
        model.config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        for code in folder.glob("*.py"):
            code.unlink()
        check = _compare(model, OnnxModel(folder, model.config), rows, tokenizer.pad_token_id)
        if not check["largest_logit_gap"] <= (float("inf") if int8 else _FP32_LIMIT):
            raise ArithmeticError(
                f"The export does not match {source.name}, so it was not kept. {describe_check(check)}"
            )
        if check["same_label"] < _INT8_AGREEMENT * check["aspects"]:
            say("Warning: many labels changed. Compare the two with `tcl-absa evaluate`, or export without --int8.")
        about = {
            "format_version": RECORD_VERSION,
            "precision": "int8" if int8 else "fp32",
            "source": source.name,
            "source_weights_sha256": weights_sha256(source.folder),
            "check": check,
            "source_record": source.record,
        }
        (folder / EXPORT_FILE).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
        make_export_card(output.resolve().name, model, tokenizer, about, describe_check(check)).save(folder / CARD_FILE)
    say(f"Saved the export to {output}.")
    return check
