"""The steps of `make release` that no command does.

python -m tcl_absa.training.release pack CHECKPOINT NAME    # a trained checkpoint, into the package
python -m tcl_absa.training.release parse NAME DATASETS     # its parse head, from these training texts
python -m tcl_absa.training.release score NAME SCORES CARD  # `evaluate --json` of that, into its record and card
python -m tcl_absa.training.release topics NAME             # a topic encoder, taught and packed
"""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from modeling_tcl.atomic import atomic_file, write_text
from modeling_tcl.checksums import file_sha256
from modeling_tcl.parsing import WordOrderParser
from modeling_tcl.provenance import CARD_FILE
from preprocessing.splits import at_most

from ..checkpoints.loading import load_checkpoint
from ..checkpoints.merging import pack
from ..checkpoints.parse_head import PARSE_HEAD_FILE
from ..checkpoints.ready import PACKED, ready_folder
from ..checkpoints.records import RECORD_FILE, read_json, read_record_file
from ..topics import encoder as topic_encoders
from ..topics.encoder import ABOUT_FILE, WEIGHTS_FILE
from .data_choice import DataChoice
from .devices import subnormals_as_zero
from .opposites import part_opposites
from .parse_teaching import teach_parse_head
from .recipes import load_recipe
from .topic_lessons import lesson_groups
from .topic_teaching import teach_topic_encoder

_PARSED_TEXTS = {"tcl-small": 1500, "tcl-base": 600}  # of each dataset, for a few minutes of one core


def _stages(folder: Path) -> list[dict[str, Any]]:
    """What each run took that led to this checkpoint. They lie beside it, back to the first or to a ready model."""
    record = read_record_file(folder / RECORD_FILE)
    start, own = record["fine_tuned_from"], {key: record[key] for key in ("seconds", "steps", "hardware")}
    return record.get("stages") or [*(_stages(folder.with_name(start["name"])) if start else ()), own]


def pack_model(checkpoint: str, name: str) -> None:
    """The thresholds are the recipe's of today: they only decode, so choosing them anew takes no training."""
    source, recipe = load_checkpoint(checkpoint), load_recipe(name.replace("tcl-", "ready-"))
    record = read_record_file(Path(checkpoint, RECORD_FILE))
    record["stages"] = _stages(Path(checkpoint))
    for setting in (each for each in recipe.model if each.endswith("_threshold")):
        setattr(source.model.config, setting, recipe.model[setting])
        record["recipe"][setting] = recipe.model[setting]
    pack(source, record, PACKED / name)


def add_topic_encoder(name: str) -> None:
    recipes = tomllib.loads(topic_encoders.PACKED.with_suffix(".toml").read_text(encoding="utf-8"))
    with subnormals_as_zero():
        teach_topic_encoder(recipes[name], topic_encoders.PACKED / name)
    add_opposites(name)


def add_opposites(name: str) -> None:
    """It reads with the finished int8 graph, which is the fastest."""
    encoder, folder = topic_encoders.topic_encoder(name), topic_encoders.PACKED / name
    weights, about = load_file(folder / WEIGHTS_FILE), read_json(folder / ABOUT_FILE)
    groups = lesson_groups(encoder.count_pieces, english_only=about["english_only"])
    complaints = [each.reading for group in groups for each in group if each.is_complaint]
    weights["to_issue"] = part_opposites(weights["to_issue"], encoder, complaints).astype(weights["to_issue"].dtype)
    with atomic_file(folder / WEIGHTS_FILE) as temporary:
        temporary.write_bytes(save(weights))
    write_text(folder / ABOUT_FILE, json.dumps(about | {"weights_sha256": file_sha256(folder / WEIGHTS_FILE)}) + "\n")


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
    steps: dict[str, Any] = {
        "pack": pack_model,
        "parse": add_parse_head,
        "score": add_scores,
        "topics": add_topic_encoder,
    }
    steps[sys.argv[1]](*sys.argv[2:])
