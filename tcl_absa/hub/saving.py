"""Writing a complete checkpoint folder."""

import json
from pathlib import Path
from typing import Any

from modeling_tcl import TCLModel, TCLTokenizer
from preprocessing.atomic import atomic_folder

from ..checkpoints import RECORD_FILE


def save_checkpoint(path: Path, model: TCLModel, tokenizer: TCLTokenizer, record: dict[str, Any] | None) -> None:
    with atomic_folder(path) as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if record is not None:
            (folder / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
