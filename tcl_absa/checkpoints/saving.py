"""Writing a complete checkpoint folder."""

import shutil
from pathlib import Path
from typing import Any

import modeling_tcl
from modeling_tcl import TCLModel, TCLTokenizer
from modeling_tcl.atomic import atomic_folder
from modeling_tcl.pretrained import IGNORE_FILE
from modeling_tcl.provenance import CARD_FILE

from .card import make_card, provenance_of
from .records import EXPORT_FILE, GRAPH_FILES, RECORD_FILE, WEIGHT_FILES, weights_sha256, write_record

_CODE_FILES = list(Path(modeling_tcl.__file__).parent.glob("[!_]*.py"))
_DESCRIPTION_FILES = (*TCLTokenizer.vocab_files_names.values(), "config.json", "tokenizer_config.json", CARD_FILE)
# All that a checkpoint consists of, apart from its weights and its record.
CHECKPOINT_FILES = (*_DESCRIPTION_FILES, *(file.name for file in _CODE_FILES), "requirements.txt")
CHECKPOINT_PATTERNS = (*CHECKPOINT_FILES, RECORD_FILE, WEIGHT_FILES, "special_tokens_map.json", IGNORE_FILE)
EXPORT_PATTERNS = (*_DESCRIPTION_FILES, EXPORT_FILE, GRAPH_FILES, "special_tokens_map.json")


def without_local_path(name: str) -> str:
    """A Hub id as it is, and of a path only the last part: a checkpoint may be published."""
    if name.startswith("spacy:"):
        return f"spacy:{without_local_path(name.removeprefix('spacy:'))}"
    return Path(name).name if Path(name).exists() or Path(name).is_absolute() else name


def save_checkpoint(
    path: Path, model: TCLModel, tokenizer: TCLTokenizer, record: dict[str, Any] | None, *, name: str | None = None
) -> None:
    encoder = model.config.encoder_config
    if encoder is not None:
        encoder.name_or_path = without_local_path(encoder.name_or_path or "")
    model.config.provenance = provenance_of(model.config, record)
    tokenizer.init_kwargs["label_names"] = model.config.label_names
    with atomic_folder(path) as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        (folder / IGNORE_FILE).unlink()
        make_card(name or path.resolve().name, model, tokenizer, record).save(folder / CARD_FILE)
        if record is not None:
            write_record(folder, {**record, "weights_sha256": weights_sha256(folder)})
        for weights in folder.glob("*.safetensors"):  # safetensors writes them for their owner alone
            shutil.copymode(folder / "config.json", weights)
