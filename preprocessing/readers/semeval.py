"""SemEval-2014 and MAMS XML (`aspectTerm`), and SemEval-2015/2016 XML (`Opinion`)."""

from pathlib import Path
from typing import Any

from modeling_tcl.examples import Example, Span
from modeling_tcl.labels import CONFLICT, checked_number
from modeling_tcl.spans import CharSpan, is_same_term

from ..examples import Corpus, ReadOptions
from .checks import checked_label, checked_text, settle_missing


def _parse(path: Path, content: str) -> Any:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        # From text, not bytes: an editor that changes the encoding leaves the declaration as it was.
        return ElementTree.fromstring(content.lstrip(), forbid_dtd=True)
    except DefusedXmlException as error:
        raise ValueError(f"{path} declares a DTD or entities, which are not read. Remove the DOCTYPE.") from error
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not valid XML: {error}.") from error


def read_semeval(path: Path, content: str, options: ReadOptions) -> Corpus:
    root = _parse(path, content)
    corpus, missing = Corpus(str(path)), []
    for number, sentence in enumerate(root.iter("sentence"), 1):
        name = f"sentence {sentence.get('id', number)}"
        where = f"{path}, {name}"
        if sentence.find("text") is None:
            raise ValueError(f"{where}: it has no <text>.")
        if (text := checked_text(sentence.findtext("text"), where, corpus)) is None:
            continue
        labels: dict[CharSpan, list[str]] = {}
        complete = sentence.get("OutOfScope", "").upper() != "TRUE"
        for node in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
            term = node.get("term", node.get("target"))
            if term is None or (node.tag == "Opinion" and term == "NULL"):
                corpus.counts["NULL targets skipped"] += 1
                continue
            start, end = (checked_number(node.get(key), key, where) for key in ("from", "to"))
            if end > len(text) or not is_same_term(text[start:end], term):
                missing.append(f"{name} ({term!r} at {start}-{end})")
                complete = False
                continue
            label, seen = checked_label(node.get("polarity"), where), labels.setdefault((start, end), [])
            if node.tag == "Opinion" and seen:  # one span, repeated for another category
                seen[0] = label if label == seen[0] else CONFLICT
            else:
                seen.append(label)
        spans = tuple(Span(*span, label) for span, found in labels.items() for label in found)
        corpus.examples.append(Example(text, spans, complete))
    settle_missing(corpus, missing, options)
    has_categories = any(node.get("category") for node in root.iter())
    if has_categories and not any(example.spans for example in corpus.examples):
        raise ValueError(f"{path} has aspect categories but no aspect terms. TCL judges terms that occur in the text.")
    return corpus
