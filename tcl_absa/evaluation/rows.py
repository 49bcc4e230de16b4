"""Examples as the feature rows that training and scoring read."""

from collections.abc import Sequence

from modeling_tcl import TCLTokenizer
from modeling_tcl.batching import Row
from modeling_tcl.examples import Example
from preprocessing.pipeline import featurize

from ..console import say


def feature_rows(
    examples: Sequence[Example], tokenizer: TCLTokenizer, labels: Sequence[str], name: str, *, opinions: bool = False
) -> list[Row]:
    table = featurize(examples, tokenizer, labels, source=name, opinions=opinions)
    rows = [{**row, "source": name} for row in table.to_list()]
    supplied = {label for example in examples if example.parse for label in example.parse["labels"]}
    if unknown := sorted(label for label in supplied if f"{label}:head" not in tokenizer.settings["relations"]):
        say(f"Warning: the parses of {name} have relations that the checkpoint never saw: {', '.join(unknown)}.")
    return rows
