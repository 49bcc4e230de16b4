"""Examples to feature rows, through a cached `datasets.map` that calls the tokenizer's own code."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from modeling_tcl import TCLTokenizer
from modeling_tcl.aspect_tree import UNKNOWN
from modeling_tcl.batching import ASPECT_FIELDS, Row
from modeling_tcl.features import Featurizer, Passage
from modeling_tcl.parsing import Parse
from modeling_tcl.spans import CharSpan, touched
from modeling_tcl.tagging import IGNORED, tag_opinions, tag_pieces

from .cache import cache_folder, model_code_sha256
from .examples import Example, Span
from .labels import label_ids


def featurize(
    examples: Sequence[Example], tokenizer: TCLTokenizer, labels: Sequence[str], *, source: str, opinions: bool = False
) -> Any:
    """A `datasets.Dataset` of rows (see `modeling_tcl.batching`), with labels as indices into `labels`.

    Beside the model's inputs, a row has its `text`, its `words`, its aspects' `spans` and `groups`, and for scoring
    the span head `all_spans` and `complete`. With `opinions`, it has the targets of the opinion and link heads too.
    Where a row is one aspect's, it has the whole dependency tree as well, for the paper's rivals: `heads` and `edges`.
    """
    import datasets

    judged = (span for each in examples for span in each.labelled + (_implicit_mentions(each) if opinions else []))
    ids = label_ids((span.label or "" for span in judged), labels, source=source)
    records = [json.dumps(asdict(example)) for example in examples]
    key = cache_key([*records, f"opinions={opinions}"], tokenizer, labels)
    featurizer = tokenizer.featurizer()
    features = _schema(tokenizer.model_input_names, featurizer, opinions)

    def add_features(batch: dict[str, list[int]]) -> dict[str, list[Any]]:
        rows = _rows([examples[index] for index in batch["example"]], featurizer, ids, opinions)
        return {name: [row[name] for row in rows] for name in features}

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


def _rows(examples: Sequence[Example], featurizer: Featurizer, ids: dict[str, int], opinions: bool) -> list[Row]:
    passages: list[Passage] = []
    owners = []
    for example in examples:
        if opinions and example.parse is None:  # the benchmarks of the paper are read as they were published
            example = example.edited(featurizer.cleaned(example.text))
        if not example.text.strip():
            continue
        labelled = example.labelled + (_implicit_mentions(example) if opinions else [])
        is_covered = example.complete or bool(example.struck)
        for passage in featurizer.passages(
            example.text,
            [(span.start, span.end) for span in labelled],
            split=example.is_review,
            cover=is_covered and featurizer.encoding.shares_sentences,
            parse=example.parse,
            heading=featurizer.cleaned_heading(example.heading) if opinions else "",
        ):
            # The same span may be labelled twice, and then counts twice.
            own = [span for span in labelled if (span.start, span.end) in passage.spans]
            passage.spans = [(span.start, span.end) for span in own]
            passages.append(passage)
            owners.append((example, own))

    rows = []
    for passage, (example, own), made in zip(passages, owners, featurizer.rows(passages), strict=True):
        everywhere = sorted({passage.local((span.start, span.end)) for span in example.spans if example.teaches_spans})
        struck = list(map(passage.local, example.struck))
        for row, spans in zip(made, featurizer.encoding.by_row(own), strict=True):
            row["labels"] = [ids[span.label or ""] for span in spans]
            row["groups"] = [span.group for span in spans]
            row["spans"] = [passage.local((span.start, span.end)) for span in spans]
            row["span_tags"] = tag_pieces(row["offsets"], everywhere, complete=example.complete, struck=struck)
            row |= {"text": passage.text, "all_spans": _inside(passage, everywhere), "complete": example.complete}
            if passage.parse and not featurizer.encoding.shares_sentences:
                row |= _tree_fields(row, passage.parse, featurizer.relation_ids)
            rows.append(row | _opinion_fields(row, passage, example) if opinions else row)
    return rows


def _tree_fields(row: Row, parse: Parse, relation_ids: dict[str, int]) -> Row:
    """Each word's head and the relation id of its edge to it. A word whose head the encoder dropped is a root."""
    parsed = {tuple(span): word for word, span in enumerate(parse["offsets"])}
    nodes = {parsed[tuple(span)]: node for node, span in enumerate(row["words"])}
    return {
        "heads": [nodes.get(parse["heads"][word], node) for word, node in nodes.items()],
        "edges": [relation_ids.get(f"{parse['labels'][word]}:child", relation_ids[UNKNOWN]) for word in nodes],
    }


def _inside(passage: Passage, local_spans: Iterable[CharSpan]) -> list[CharSpan]:
    return [(start, end) for start, end in local_spans if start >= 0 and end <= len(passage.text)]


def _implicit_mentions(example: Example) -> list[Span]:
    """An opinion that names no aspect is judged as an aspect is, with its own words as the root of the tree."""
    return [
        Span(*triplet.opinion, triplet.label) for triplet in example.triplets if not triplet.aspect and triplet.label
    ]


def _opinion_fields(row: Row, passage: Passage, example: Example) -> Row:
    opinions = sorted({passage.local(triplet.opinion) for triplet in example.triplets})
    inside = _inside(passage, opinions)
    links = {(passage.local(each.aspect), passage.local(each.opinion)) for each in example.triplets if each.aspect}

    def link_tags(aspect: CharSpan) -> list[int]:
        tags = [IGNORED] * len(row["words"])
        for opinion in inside if aspect in row["all_spans"] else ():
            for word in touched(row["words"], opinion):
                tags[word] = int((aspect, opinion) in links)
        return tags

    complete, terse, struck = example.complete_opinions, example.terse_opinions, map(passage.local, example.struck)
    requests = set(map(passage.local, example.requests or ()))
    return {
        "request_tags": [IGNORED if example.requests is None else int(span in requests) for span in row["spans"]],
        "heading": passage.heading,
        "opinion_tags": tag_opinions(row["offsets"], opinions, complete=complete, struck=struck, terse=terse),
        "link_tags": list(map(link_tags, row["spans"])),
        "opinions": inside,
        "complete_opinions": complete,
        "terse_opinions": terse,
    }
