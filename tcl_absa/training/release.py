"""The steps of `make release` that no command does.

python -m tcl_absa.training.release pack CHECKPOINT NAME    # a trained checkpoint, into the package
python -m tcl_absa.training.release parse NAME DATASETS     # its parse head, from these training texts
python -m tcl_absa.training.release score NAME SCORES CARD  # `evaluate --json` of that, into its record and card
"""

import json
import sys
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from modeling_tcl.checksums import file_sha256
from modeling_tcl.parsing import WordOrderParser
from preprocessing.splits import at_most

from ..checkpoints.loading import load_checkpoint
from ..checkpoints.merging import pack
from ..checkpoints.parse_head import PARSE_HEAD_FILE
from ..checkpoints.ready import PACKED, ready_folder
from ..checkpoints.records import RECORD_FILE, read_record_file
from ..checkpoints.saving import CARD_FILE
from .adapters import ADAPTER_SUFFIX
from .data_choice import DataChoice
from .parse_teaching import teach_parse_head
from .recipes import load_recipe

_DECODING = ("aspect_threshold", "opinion_threshold", "bare_aspect_threshold")
_PARSED_TEXTS = {"tcl-small": 1500, "tcl-base": 600}  # of each dataset, for a few minutes of one core


def pack_model(checkpoint: str, name: str) -> None:
    """The thresholds are the recipe's of today: they only decode, so choosing them anew takes no training."""
    source = load_checkpoint(checkpoint)
    if source.record is None:
        raise ValueError(f"{checkpoint} has no run record.")
    recipe = load_recipe(name.replace("tcl-", "ready-"))
    for setting in _DECODING:
        setattr(source.model.config, setting, recipe.model[setting])
        source.record["recipe"][setting] = recipe.model[setting]
    pack(source, Path(f"{source.folder.resolve()}{ADAPTER_SUFFIX}"), source.record, PACKED / name)


def add_parse_head(name: str, datasets: str) -> None:
    """A model that goes by word order needs none."""
    reader = load_checkpoint(name).reader(precision="auto")
    if isinstance(reader.tokenizer.parser, WordOrderParser):
        return
    sources = DataChoice(datasets.split(",")).load("train")
    parts = [at_most(each.splits["train"].examples, _PARSED_TEXTS[name]) for each in sources if "train" in each.splits]
    head, scores = teach_parse_head(reader, [example.text for part in parts for example in part])
    head.save(PACKED / name / PARSE_HEAD_FILE)
    record = read_record_file(PACKED / name / RECORD_FILE)
    record["packed_sha256"][PARSE_HEAD_FILE] = file_sha256(PACKED / name / PARSE_HEAD_FILE)
    _write_record(name, record | {"parse_head": {"datasets": datasets.split(","), **scores}})


def _write_record(name: str, record: dict[str, Any]) -> None:
    write_text(PACKED / name / RECORD_FILE, json.dumps(record, separators=(",", ":")) + "\n")


def add_scores(name: str, scores: str, card: str) -> None:
    record = read_record_file(PACKED / name / RECORD_FILE)
    record["metrics"]["test"] = json.loads(Path(scores).read_text(encoding="utf-8"))["sets"]
    _write_record(name, record)
    write_text(Path(card), (ready_folder(name) / CARD_FILE).read_text(encoding="utf-8"))


if __name__ == "__main__":
    steps: dict[str, Any] = {"pack": pack_model, "parse": add_parse_head, "score": add_scores}
    steps[sys.argv[1]](*sys.argv[2:])
