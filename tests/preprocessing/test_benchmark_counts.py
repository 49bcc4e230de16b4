"""The published counts of the real files."""

import pytest

from preprocessing.examples import ReadOptions, count_aspects
from preprocessing.sources.corpora import load_source
from tcl_absa.training.data_choice import DataChoice
from tcl_absa.training.labelled_files import read_labelled


def load(name, split, data_dir):
    return load_source(name, (split,), data_dir=data_dir, options=ReadOptions()).splits[split]


def mentions(corpus):
    return [example.text[span.start : span.end] for example in corpus.examples for span in example.spans]


@pytest.mark.parametrize(
    ("name", "split", "aspects", "conflicts"),
    [
        ("rest14", "train", 3602, 91),
        ("rest14", "test", 1120, 14),
        ("lap14", "train", 2313, 45),
        ("lap14", "test", 638, 16),
        ("mams", "train", 11186, 0),
        ("mams", "dev", 1332, 0),
        ("mams", "test", 1336, 0),
    ],
)
def test_xml(data_dir, name, split, aspects, conflicts):
    from defusedxml import ElementTree

    corpus = load(name, split, data_dir)
    assert count_aspects(corpus.examples) == aspects
    terms = [node.get("term") for node in ElementTree.parse(data_dir / name / corpus.name).iter("aspectTerm")]
    assert len(terms) == aspects + conflicts and sorted(mentions(corpus)) == sorted(terms)


@pytest.mark.parametrize(("split", "records", "repeated"), [("train", 6248, 368), ("test", 692, 38)])
def test_twitter(data_dir, split, records, repeated):
    corpus = load("twitter", split, data_dir)
    terms = (data_dir / "twitter" / corpus.name).read_text(encoding="utf-8").split("\n")[1::3]
    assert len(terms) == records and sorted(mentions(corpus)) == sorted(term.strip() for term in terms)
    assert corpus.counts.total() == repeated
    assert not any(example.complete or "$T$" in example.text for example in corpus.examples)


def test_arts(data_dir):
    import json
    from collections import Counter

    corpus = load("arts-rest", "test", data_dir)
    terms = [record["term"] for record in json.loads((data_dir / "arts" / corpus.name).read_bytes()).values()]
    assert count_aspects(corpus.examples) == 3530
    assert len({span.group for example in corpus.examples for span in example.spans}) == 1120
    assert Counter(terms) - Counter(mentions(corpus)) == {"delivary": 1}


def test_other_formats(data_dir):
    folder = data_dir / "formats"
    assert count_aspects(read_labelled(folder / "Laptops_Test_Gold.xml.seg").examples) == 638
    parsed = read_labelled(folder / "laptops_corenlp_test.json")
    assert count_aspects(parsed.examples) == 632 and mentions(parsed)[0] == "Boot time"
    opinions = read_labelled(folder / "semeval15_restaurants_test.xml")
    nulls = (folder / "semeval15_restaurants_test.xml").read_text(encoding="utf-8").count('target="NULL"')
    assert opinions.counts["NULL targets skipped"] == nulls > 0 and mentions(opinions)[0] == "Al Di La"
    with pytest.raises(ValueError, match="categories but no aspect terms"):
        read_labelled(folder / "mams_categories_val.xml")


def test_a_note_names_its_dataset_when_there_are_several(data_dir, capsys):
    DataChoice(["mabsa-hotel-de", "mabsa-laptop-de"], data_dir=data_dir).load("dev")
    assert "mabsa-hotel-de, dev.txt: NULL targets skipped: 72" in capsys.readouterr().err
