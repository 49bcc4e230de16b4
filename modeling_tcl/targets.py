"""Labelled examples as rows with every target. `tcl-absa train` and the tokenizer both go through here."""

from collections.abc import Iterable, Sequence

from .aspect_tree import UNKNOWN
from .batching import Row
from .examples import Example, Span
from .features import Featurizer, Passage
from .parsing import Parse
from .spans import CharSpan, touched
from .tagging import IGNORED, tag_opinions, tag_pieces


def example_rows(
    examples: Sequence[Example], featurizer: Featurizer, ids: dict[str, int], opinions: bool
) -> list[list[Row]]:
    """Each example's rows. With `opinions`, they have the targets of the opinion, link and request heads too."""
    passages: list[Passage] = []
    owners = []
    for index, example in enumerate(examples):
        if opinions and example.parse is None:  # the benchmarks of the paper are read as they were published
            example = example.edited(featurizer.cleaned(example.text))
        if not example.text.strip():
            continue
        labelled = example.labelled + (implicit_mentions(example) if opinions else [])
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
            owners.append((index, example, own))

    rows: list[list[Row]] = [[] for _ in examples]
    for passage, (index, example, own), made in zip(passages, owners, featurizer.rows(passages), strict=True):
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
            rows[index].append(row | _opinion_fields(row, passage, example) if opinions else row)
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


def implicit_mentions(example: Example) -> list[Span]:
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
