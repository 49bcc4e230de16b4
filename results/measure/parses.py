"""The sources of trees for a ready model, on dev files: `python results/measure/parses.py [NAME]`."""

import json
import sys
import time

from modeling_tcl.parsing import WordOrderParser
from modeling_tcl.reviews import ReviewReader
from preprocessing.splits import at_most
from tcl_absa.evaluation.raw_text import raw_text_scores, read_raw
from tcl_absa.evaluation.rows import feature_rows
from tcl_absa.evaluation.scoring import score
from tcl_absa.runtime.opening import open_reader
from tcl_absa.training.data_choice import DataChoice

_SETS, _TEXTS = ("dmaste-grocery", "memd-restaurant", "memd-laptop", "mams"), 400


def readers(name: str) -> dict[str, ReviewReader]:
    exact, learned, with_spacy, in_order = (open_reader(name, precision=each) for each in ("fp32", *["int8"] * 3))
    for reader, parser in ((with_spacy, exact.tokenizer.parser), (in_order, WordOrderParser())):
        reader.model.parse, reader.tokenizer.parser = None, parser
    return {"fp32, spaCy": exact, "int8, spaCy": with_spacy, "int8, learned": learned, "int8, word order": in_order}


def measure(name: str = "tcl-small") -> dict[str, dict[str, float]]:
    sources = DataChoice(_SETS).load("dev")
    examples = [example for source in sources for example in at_most(source.splits["dev"].examples, _TEXTS)]
    results = {}
    for title, reader in readers(name).items():
        read_raw(reader, examples[:20])
        reader.tokenizer.parser.forget()
        began = time.perf_counter()
        pairs = read_raw(reader, examples)
        seconds, rows = time.perf_counter() - began, feature_rows(examples, reader.tokenizer, reader.labels, "dev")
        accuracy = score(rows, reader.runner.read(rows), reader.labels)["accuracy"]
        scores = {"seconds": seconds, "accuracy": accuracy, **raw_text_scores(pairs, opinions=True)}
        results[title] = {key: round(value, 4) for key, value in scores.items()}
    return results


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=1))
