"""Examples to feature rows, through a cached `datasets.map` that calls the tokenizer's own code."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import ASPECT_FIELDS
from modeling_tcl.examples import Example
from modeling_tcl.features import Featurizer
from modeling_tcl.labels import label_ids
from modeling_tcl.targets import example_rows, implicit_mentions

from .cache import cache_folder, model_code_sha256


def featurize(
    examples: Sequence[Example], tokenizer: TCLTokenizer, labels: Sequence[str], *, source: str, opinions: bool = False
) -> Any:
    """A `datasets.Dataset` of rows (see `modeling_tcl.batching`), with labels as indices into `labels`.

    Beside the model's inputs, a row has its `text`, its `words`, its aspects' `spans` and `groups`, and for scoring
    the span head `all_spans` and `complete`. With `opinions`, it has the targets of the opinion and link heads too.
    Where a row is one aspect's, it has the whole dependency tree as well, for the paper's rivals: `heads` and `edges`.
    """
    import datasets

    judged = (span for each in examples for span in each.labelled + (implicit_mentions(each) if opinions else []))
    ids = label_ids((span.label or "" for span in judged), labels, source=source)
    records = [json.dumps(asdict(example)) for example in examples]
    key = cache_key([*records, f"opinions={opinions}"], tokenizer, labels)
    featurizer = tokenizer.featurizer()
    features = _schema(tokenizer.model_input_names, featurizer, opinions)

    def add_features(batch: dict[str, list[int]]) -> dict[str, list[Any]]:
        made = example_rows([examples[index] for index in batch["example"]], featurizer, ids, opinions)
        return {name: [row[name] for rows in made for row in rows] for name in features}

    return datasets.Dataset.from_dict({"example": range(len(examples))}).map(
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


def _schema(input_names: Sequence[str], featurizer: Featurizer, opinions: bool) -> Any:
    from datasets import Features, Value

    numbers = [Value("int32")]
    inputs = {name: [numbers] if name in ASPECT_FIELDS else numbers for name in input_names}
    targets = {"labels": numbers, "span_tags": numbers, "groups": [Value("string")], "complete": Value("bool")}
    places = {name: [numbers] for name in ("offsets", "words", "spans", "all_spans")}
    if not featurizer.encoding.shares_sentences:
        inputs |= dict.fromkeys(("heads", "edges"), numbers)
    if opinions:
        targets |= {"opinion_tags": numbers, "link_tags": [numbers], "opinions": [numbers]}
        targets |= {"request_tags": numbers, "heading": Value("string")}
        targets |= dict.fromkeys(("complete_opinions", "terse_opinions"), Value("bool"))
    return Features({**inputs, **targets, **places, "text": Value("string")})
