"""Examples to feature rows, through a cached `datasets.map` that calls the tokenizer's own code."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import ASPECT_FIELDS, Row
from modeling_tcl.features import Featurizer, Passage
from modeling_tcl.tagging import tag_pieces

from .cache import cache_folder, model_code_sha256
from .examples import Example
from .labels import label_ids


def featurize(examples: Sequence[Example], tokenizer: TCLTokenizer, labels: Sequence[str], *, source: str) -> Any:
    """A `datasets.Dataset` of rows (see `modeling_tcl.batching`), with labels as indices into `labels`.

    Beside the model's inputs, a row has its `text`, its `words`, its aspects' `spans` and `groups`, and for scoring
    the span head `all_spans` and `complete`.
    """
    import datasets

    ids = label_ids((span.label or "" for example in examples for span in example.labelled), labels, source=source)
    records = [json.dumps(asdict(example)) for example in examples]
    key = cache_key(records, tokenizer, labels)
    featurizer = tokenizer.featurizer()
    features = _schema(tokenizer)

    def add_features(batch: dict[str, list[str]]) -> dict[str, list[Any]]:
        rows = _rows([json.loads(record) for record in batch["example"]], featurizer, ids)
        return {name: [row[name] for row in rows] for name in features}

    return datasets.Dataset.from_dict({"example": records}).map(
        add_features,
        batched=True,
        batch_size=500,
        remove_columns=["example"],
        features=features,
        cache_file_name=str(cache_folder("features") / f"{key}.arrow"),
        load_from_cache_file=True,
        new_fingerprint=key,
        desc=f"Parsing {source}",
    )


def cache_key(records: Sequence[str], tokenizer: TCLTokenizer, labels: Sequence[str]) -> str:
    """A hash of all that the rows depend on: data, labels, word pieces, settings, parser and code."""
    backend = tokenizer.featurizer().backend.to_str()
    code = [model_code_sha256(), Path(__file__).read_text(encoding="utf-8"), version("spacy"), version("tokenizers")]
    described = json.dumps(
        [records, labels, backend, tokenizer.settings, tokenizer.model_max_length, code], sort_keys=True
    )
    return hashlib.sha256(described.encode() + tokenizer.parser.data).hexdigest()[:48]


def _schema(tokenizer: TCLTokenizer) -> Any:
    from datasets import Features, Value

    numbers = [Value("int32")]
    inputs = {name: [numbers] if name in ASPECT_FIELDS else numbers for name in tokenizer.model_input_names}
    targets = {"labels": numbers, "span_tags": numbers, "groups": [Value("string")], "complete": Value("bool")}
    places = {name: [numbers] for name in ("offsets", "words", "spans", "all_spans")}
    return Features({**inputs, **targets, **places, "text": Value("string")})


def _rows(examples: Sequence[dict[str, Any]], featurizer: Featurizer, ids: dict[str, int]) -> list[Row]:
    passages: list[Passage] = []
    owners = []
    for example in examples:
        labelled = [span for span in example["spans"] if span["label"] is not None]
        if not example["text"].strip():
            continue
        for passage in featurizer.passages(
            example["text"],
            [(span["start"], span["end"]) for span in labelled],
            split=example["is_review"],
            cover=example["complete"] and featurizer.encoding == "shared",
            parse=example["parse"],
        ):
            # The same span may be labelled twice, and then counts twice.
            own = [span for span in labelled if (span["start"], span["end"]) in passage.spans]
            passage.spans = [(span["start"], span["end"]) for span in own]
            passages.append(passage)
            owners.append((example, own))

    rows = []
    for passage, (example, own), made in zip(passages, owners, featurizer.rows(passages), strict=True):
        everywhere = sorted({passage.local((span["start"], span["end"])) for span in example["spans"]})
        inside = [(start, end) for start, end in everywhere if start >= 0 and end <= len(passage.text)]
        for row, spans in zip(made, [own] if featurizer.encoding == "shared" else [[s] for s in own], strict=True):
            row["labels"] = [ids[span["label"]] for span in spans]
            row["groups"] = [span["group"] for span in spans]
            row["spans"] = [passage.local((span["start"], span["end"])) for span in spans]
            row["span_tags"] = tag_pieces(row["offsets"], everywhere, complete=example["complete"])
            rows.append({**row, "text": passage.text, "all_spans": inside, "complete": example["complete"]})
    return rows
