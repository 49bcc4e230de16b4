"""Topics from their names alone, as micro-F1 over each sentence's categories.

    python results/measure/topics.py [test|train] > results/measurements/topics.json
    python results/measure/topics.py dev de zh ...    # M-ABSA's restaurants, with tcl-multilingual

A sentence has `other` only if it has no other topic, and `overall` counts as `other`.
"""

import ast
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from defusedxml import ElementTree

from modeling_tcl.reviews import Review
from preprocessing.sources.corpora import benchmark_file
from tcl_absa import Analyzer
from tcl_absa.checkpoints.ready import DEFAULT_MODEL, MULTILINGUAL_MODEL
from tcl_absa.topics.encoder import encoder_name, topic_encoder
from tcl_absa.topics.lists import GENERAL, OTHER
from tcl_absa.topics.readings import in_sentences, whole_reading
from tcl_absa.topics.sorting import TopicSorter

# Each topic's name, with the parts of the corpus's categories that it stands for. The first that fits counts.
_RESTAURANT = {"price": ["price"], "food": ["food", "drinks"], "service": ["service"], "ambience": ["ambience"]}
_MEMD = {
    "memd-hotel": {
        "price": ["#prices"],
        "cleanliness": ["#cleanliness"],
        "comfort": ["#comfort"],
        "service": ["service#"],
        "location": ["location#"],
        "food": ["food_drinks#"],
        "rooms": ["rooms#"],
        "facilities": ["facilities#", "room_amenities#"],
    },
    "memd-clothing": {
        "service": ["service#"],
        "price": ["#prices"],
        "quality": ["#quality"],
        "size": ["#size"],
        "looks": ["#looking"],
    },
}
Names = dict[str, list[str]]


class Sentence(NamedTuple):
    text: str
    terms: list[str]
    categories: list[str]


def _rest14(split: str) -> Iterator[Sentence]:
    for each in ElementTree.parse(benchmark_file("rest14", split, None)).iter("sentence"):
        terms = [term.get("term") for term in each.iter("aspectTerm")]
        yield Sentence(each.findtext("text"), terms, [own.get("category") for own in each.iter("aspectCategory")])


def _memd(name: str, split: str) -> Iterator[Sentence]:
    for each in json.loads(benchmark_file(name, split, None).read_text(encoding="utf-8")):
        quads = each["quadruples"]
        terms = [" ".join(quad["aspect"]["term"]) for quad in quads if quad["aspect"]["from"] >= 0]
        yield Sentence(each["raw_words"], terms, [quad["category"] for quad in quads])


def _mabsa(language: str, split: str) -> Iterator[Sentence]:
    for line in benchmark_file(f"mabsa-restaurant-{language}", split, None).read_text(encoding="utf-8").splitlines():
        text, _, labels = line.partition("####")
        try:
            triples = ast.literal_eval(labels)
        except (SyntaxError, ValueError):
            continue
        yield Sentence(text, [own[0] for own in triples if own[0] != "NULL"], [own[1] for own in triples])


def _topic(category: str, names: Names) -> str:
    return next((name for name, parts in names.items() if any(part in category.lower() for part in parts)), OTHER)


def _f1(reviews: Sequence[Review], sentences: Sequence[Sentence], names: Names) -> float:
    encoder = topic_encoder(encoder_name(each.text for each in reviews))
    sorter, found = TopicSorter({name: [] for name in names}, encoder), []
    for review in reviews:
        whole = [
            whole_reading(
                review.text, (m.mention_start, m.mention_end), [(o.start, o.end) for o in m.opinions], m.implicit
            )
            for m in review.mentions
        ]
        readings = in_sentences(whole, encoder.count_pieces)
        found.append({sorter.names[at] for at in sorter(readings, encoder(readings))} - {*GENERAL} or {OTHER})
    gold = [{_topic(category, names) for category in each.categories} for each in sentences]
    right = sum(len(one & other) for one, other in zip(found, gold, strict=True))
    return round(2 * right / sum(map(len, found + gold)), 4)


def measure(analyzer: Analyzer, source: Iterable[Sentence], names: Names) -> dict[str, object]:
    sentences = [each for each in source if each.categories]
    texts = [each.text for each in sentences]
    given = analyzer(texts, [each.terms for each in sentences])
    return {
        "names": list(names),
        "sentences": len(sentences),
        "given_terms": _f1(given, sentences, names),
        "raw_text": _f1(analyzer(texts), sentences, names),
    }


def main(split: str = "test", *languages: str) -> None:
    analyzer = Analyzer.from_pretrained(MULTILINGUAL_MODEL if languages else DEFAULT_MODEL)
    sets = {language: (_mabsa(language, split), _RESTAURANT) for language in languages} or {
        "rest14": (_rest14(split), _RESTAURANT),
        **{name: (_memd(name, split), names) for name, names in _MEMD.items()},
    }
    print(json.dumps({name: measure(analyzer, *own) for name, own in sets.items()}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
