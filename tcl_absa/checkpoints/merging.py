"""A ready model's two forms: packed, which holds only what training changed, and merged, an ordinary checkpoint.

`python -m tcl_absa.checkpoints.merging PACKED FOLDER` merges.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from modeling_tcl import TCLConfig, TCLModel, TCLTokenizer
from modeling_tcl.atomic import atomic_folder
from modeling_tcl.checksums import file_sha256
from modeling_tcl.parsing import Parser
from preprocessing.sources.spacy_models import load_parser

from .adapters import ADAPTER, ADAPTER_CONFIG
from .cache import find_encoder, make_once, run_maker
from .loading import Checkpoint
from .records import RECORD_FILE, read_record_file
from .saving import save_checkpoint

HEADS = "heads.safetensors"
_ROUNDING = 1e-5  # a singular value below this is left over from adding the adapters to the weights


def _low_rank(change: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """LoRA's two matrices, B and A, whose product is nearest to `change`."""
    left, sizes, right = torch.linalg.svd(change, full_matrices=False)
    roots = sizes[:rank].sqrt()
    return left[:, :rank] * roots, roots[:, None] * right[:rank]


def pack(source: Checkpoint, record: dict[str, Any], path: Path) -> None:
    """What all stages of training changed in the encoder, as one adapter, and all that is not the encoder, in fp16."""
    heads = {name: value for name, value in source.model.state_dict().items() if not name.startswith("encoder.")}
    recipe = record["recipe"]
    before = AutoModel.from_pretrained(find_encoder(recipe["encoder"], recipe["encoder_revision"])).float().state_dict()
    changes = {}
    for name, weight in source.model.encoder.state_dict().items():
        if not torch.equal(weight, before[name]):
            changes[layer := name.removesuffix(".weight")] = weight - before[name]
            if not isinstance(source.model.encoder.get_submodule(layer), torch.nn.Linear):
                raise ValueError(f"{name} has changed, and an adapter holds only linear layers. Set adapter_rank.")
    rank = max(int(torch.linalg.matrix_rank(change, atol=_ROUNDING)) for change in changes.values())
    adapter = {
        f"base_model.model.{layer}.lora_{part}.weight": matrix.contiguous()
        for layer, change in changes.items()
        for part, matrix in zip("BA", _low_rank(change, rank), strict=True)
    }
    lora = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": sorted(changes)}
    with atomic_folder(path) as folder:
        source.model.config.to_json_file(folder / "config.json")
        (folder / ADAPTER_CONFIG).write_text(json.dumps(lora, indent=2) + "\n", encoding="utf-8")
        for name, weights in ((ADAPTER, adapter), (HEADS, heads)):
            save_file({key: value.half() for key, value in weights.items()}, folder / name)
            shutil.copymode(folder / "config.json", folder / name)
        packed = {name: file_sha256(folder / name) for name in (ADAPTER, HEADS)}
        record = {**record, "packed_sha256": packed, "relations": source.tokenizer.settings["relations"]}
        del record["weights_sha256"]
        (folder / RECORD_FILE).write_text(json.dumps(record, separators=(",", ":")) + "\n", encoding="utf-8")


def _gather(recipe: dict[str, Any]) -> tuple[Path, Parser]:
    """Both are tried, so that one message names all that is missing."""
    problems = []
    try:
        encoder = find_encoder(recipe["encoder"], recipe["encoder_revision"])
    except OSError as error:
        problems.append(str(error))
    try:
        parser = load_parser(recipe["parser"])
    except OSError as error:
        problems.append(str(error))
    if problems:
        raise OSError("\n".join(problems))
    return encoder, parser


def _build(packed: Path, path: Path) -> None:
    from peft import PeftModel

    record = read_record_file(packed / RECORD_FILE)
    for name, sha256 in record["packed_sha256"].items():
        if file_sha256(packed / name) != sha256:
            raise ValueError(f"{packed / name} is damaged. Install tcl-absa again.")
    recipe, config = record["recipe"], TCLConfig.from_pretrained(packed)
    folder, parser = _gather(recipe)
    try:
        pieces = AutoTokenizer.from_pretrained(folder)
        encoder = AutoModel.from_pretrained(folder).float()
    except Exception as error:  # JSON, safetensors and tokenizers errors share no base class
        raise ValueError(f"The encoder in {folder} is damaged ({error}). Remove it, and try again.") from error
    tokenizer = TCLTokenizer.from_encoder(pieces, parser, encoding=config.encoding, max_length=recipe["max_length"])
    if tokenizer.settings["relations"] != record.pop("relations"):
        raise ValueError(f"{packed.name} needs the {record['data']['parser']}, and this one has other relations.")
    model = TCLModel(config, encoder)
    model.encoder = PeftModel.from_pretrained(model.encoder, packed, torch_device="cpu").merge_and_unload()
    model.load_state_dict(model.state_dict() | load_file(packed / HEADS))
    save_checkpoint(path, model, tokenizer, record)


@torch.no_grad()
def merge(packed: Path, path: Path) -> None:
    make_once(path, lambda: _build(packed, path))


if __name__ == "__main__":
    run_maker(merge)
