import json

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.labels import order_labels
from preprocessing.examples import ReadOptions
from tcl_absa.training.hub_datasets import load_hub_source
from tcl_absa.training.labelled_files import read_labelled
from tests.support import write_csv, write_xlsx


def found(corpus):
    return [(e.text[s.start : s.end], s.start, s.label) for e in corpus.examples for s in e.spans]


@pytest.fixture
def read(tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return read_labelled(tmp_path / name, ReadOptions(**options))

    return run


def xml(body, text="tea and tea"):
    return f'<sentences><sentence id="s1"><text>{text}</text>{body}</sentence></sentences>'


def opinion(target, polarity, start, end):
    return f'<Opinion target="{target}" category="C" polarity="{polarity}" from="{start}" to="{end}"/>'


def test_xml_uses_the_given_offsets(read):
    assert found(read("a.xml", xml('<aspectTerm term="tea" polarity="neutral" from="8" to="11"/>'))) == [
        ("tea", 8, "neutral")
    ]


def test_opinions_are_merged_and_conflicts_dropped_unless_kept(read):
    spans = [
        ("NULL", "positive", 0, 0),
        *[("tea", "positive", 0, 3)] * 2,
        ("tea", "positive", 8, 11),
        ("tea", "negative", 8, 11),
    ]
    document = xml("".join(opinion(*span) for span in spans))
    corpus = read("a.xml", document)
    assert found(corpus) == [("tea", 0, "positive"), ("tea", 8, None)]
    assert "NULL targets skipped: 1" in corpus.notes[0]
    assert "conflict aspects dropped (--keep-conflict makes them a class): 1." in corpus.notes[1]
    assert found(read("a.xml", document, keep_conflict=True))[1] == ("tea", 8, "conflict")


def test_three_lines(read):
    corpus = read("a.raw", "-LRB- $T$ -RRB- and $T$s\ntea\n-1\nmy$T$\r\nnan\r\nPositive\r\n\n")
    assert [example.text for example in corpus.examples] == ["( tea ) and teas", "mynan"]
    assert found(corpus) == [("tea", 2, "negative"), ("nan", 2, "positive")]


PARSED = {"token": ["very", "good", "tea"], "pos": ["RB", "JJ", "NN"], "deprel": ["advmod", "amod", "ROOT"]}


@pytest.mark.parametrize("heads", [[2, 3, 0], [0, 0, 0], [1, 2, 3], [2, 3, 1]])
def test_preparsed_json_brings_its_own_tree(read, tokenizers, heads):
    corpus = read("a.json", [{**PARSED, "head": heads, "aspects": [{"from": 2, "to": 3, "polarity": "positive"}]}])
    (example,) = corpus.examples
    assert found(corpus) == [("tea", 10, "positive")] and example.parse["tags"] == ["ADV", "ADJ", "NOUN"]
    tokenizer = tokenizers["shared"]
    second = tokenizer.settings["relations"][tokenizer(example.text, "tea", parses=example.parse)["relation_ids"][1]]
    assert second == ("amod:child" if heads[1] == 3 else "<unreachable>")


def test_arts_offsets_move_or_stay_and_are_counted(read):
    record = {"sentence": "tea, soup and tea", "polarity": "positive"}
    corpus = read(
        "a.json",
        {"k": {**record, "term": "tea", "from": 12, "to": 15}, "k_adv1": {**record, "term": "sop", "from": 5, "to": 9}},
    )
    assert found(corpus) == [("tea", 14, "positive"), ("soup", 5, "positive")]
    assert [span.group for span in corpus.examples[0].spans] == ["k", "k"] and len(corpus.notes) == 2


HEADER = "text,aspect,label\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", xml('<aspectCategory category="food" polarity="positive"/>'), "categories but no aspect terms"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "tea">]>' + xml("", "&e;"), "declares a DTD"),
        ("a.xml", '<!DOCTYPE a SYSTEM "absent.dtd">' + xml(""), "declares a DTD"),
        ("a.xml", "<sentences>\n<sentence>", "not valid XML.*line 2"),
        ("a.xml", xml(opinion("tea", "positive", 1, 4)), r"sentence s1 \('tea' at 1-4\)"),
        ("a.xml", xml(opinion("tea", "positive", "x", 4)), "sentence s1: from is 'x'"),
        ("a.raw", "$T$ ok\ntea\n1\nno mark\ntea\n1\n", "line 4: expected a text"),
        ("a.raw", "$T$ ok\ntea\n$T$ bad\ntea\n1\n", "line 3: expected the label"),
        ("a.raw", "$T$ ok\ntea\n7\n", "line 3: the label is '7'"),
        ("a.raw", "$T$ ok\ntea\n1\n$T$ ok\n1\nsoup\n", "line 6: the label is 'soup'"),
        ("a.csv", "text,label\n[[a]] [[b]],pos\n", "row 2: the text has 2 marked"),
        ("a.json", [{"text": {"a": 1}, "aspect": "a", "label": "b"}], "row 1: the text must be a string"),
        ("a.raw", "$T$ ok\ntea\n", "line 2: the last record"),
        ("a.json", [{**PARSED, "head": [0], "aspects": []}], "record 1.*differ in length"),
        ("a.json", '[{"text": 1,]', "line 1: not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{oops\n', "line 2: not valid JSON"),
        ("a.jsonl", "[1]\n", "row 1: expected an object"),
        ("a.csv", HEADER + "nice service,ice,pos\ntea,tea,pos\ntea,x,neg\n", r"2 labelled.*row 2 \('ice'\); row 4"),
        ("a.csv", HEADER + "tea,tea,\n", "row 2: the aspect has no label"),
        ("a.csv", "text,label\ntea,pos\n", "no aspect column.*'text', 'label'.*--aspect-column"),
        ("a.csv", "review,sentence,aspect,label\na b,a c,a,pos\n", "could be in 'sentence' or 'review'"),
        ("a.csv", "text,aspect,label,start,end\na,a,x,n/a,1\nb,b,x,0,1\n", "row 2: start is 'n/a'"),
        ("a.csv", HEADER, "holds no labelled aspect"),
        ("a.csv", "", "is empty"),
        ("a.docx", "x", "can't read .docx"),
        ("a.xlsx", "x", "not a readable workbook"),
        ("a.parquet", "x", "not a readable Parquet"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, content)


ROWS = [["The nan and null", "nan", "Positive"], ["The nan and null", "null", " positive "], ["007 é", "007", "POS"]]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "xlsx", "json", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "header", [["text", "aspect", "label"], ["Sentence", "TARGET", "Polarity"], ["review", "span", "sentiment"]]
)
def test_every_table_format_gives_the_same_examples(tmp_path, suffix, header):
    path, records = tmp_path / f"a.{suffix}", [dict(zip(header, row, strict=True)) for row in ROWS]
    if suffix == "xlsx":
        write_xlsx(path, data=[header, *ROWS])
    elif suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif "json" in suffix:
        path.write_text(json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records)))
    else:
        write_csv(path, [header, *ROWS], delimiter="," if suffix == "csv" else "\t")
    corpus = read_labelled(path)
    assert found(corpus) == [("nan", 4, "positive"), ("null", 12, "positive"), ("007", 0, "positive")]
    assert len(corpus.examples) == 2


def test_options_name_columns_and_skip_missing_aspects(read):
    options = {"text_column": "a", "aspect_column": "b", "label_column": "c", "skip_missing": True}
    corpus = read("a.csv", "a,b,c\ntea,tea,neg\ntea,soup,neg\n", **options)
    assert (
        found(corpus) == [("tea", 0, "negative")]
        and "aspects skipped because they are not in their texts: 1." in corpus.notes[0]
    )
    assert not corpus.examples[0].complete


def test_a_text_over_the_limit_is_refused_and_the_others_go_on(read):
    long = "tea " * 25_001
    for name, content in (("a.csv", f"{HEADER}{long},tea,pos\nok,ok,pos"), ("a.raw", f"$T$ {long}\nx\n1\n$T$\nok\n1")):
        corpus = read(name, content)
        assert found(corpus) == [("ok", 0, "positive")] and "the limit is 100,000" in corpus.notes[0]


def test_numbers_stay_the_users_own_labels(read):
    labels = [label for *_, label in found(read("a.csv", HEADER + "a,a,10\nb,b,0\nc,c,2.0\nd,d,-1\n"))]
    assert order_labels(labels) == ["-1", "0", "2", "10"]


def test_a_repeated_aspect_is_chosen_by_offsets_or_marks_or_is_the_first(read):
    corpus = read("a.csv", "text,aspect,label,start,end\nx x,x,a,2,3\ny [[y]],y,a,,\nz z,z,a,,\n")
    assert found(corpus) == [("x", 2, "a"), ("y", 2, "a"), ("z", 0, "a")]
    assert "aspects that occur more than once" in corpus.notes[0] and corpus.notes[0].endswith(": 1.")


def test_a_dataset_with_class_labels_and_setfit_columns(tmp_path, monkeypatch):
    columns = {"text": ["tea, tea"] * 2, "span": ["tea"] * 2, "label": [1, 0], "ordinal": [1, 0]}
    train = datasets.Dataset.from_dict(columns).cast_column("label", datasets.ClassLabel(names=["Neg", "Pos"]))
    saved = datasets.DatasetDict(train=train, test=train.map(lambda _: {"label": -1}))
    saved.save_to_disk(tmp_path / "set")
    monkeypatch.setattr(datasets, "load_dataset", lambda name, token: {("me/set", "secret"): saved}[name, token])
    for name in (str(tmp_path / "set"), "me/set"):
        source = load_hub_source(name, ("train", "dev", "test"), ReadOptions(), "secret")
        assert list(source.splits) == ["train"]
        assert found(source.splits["train"]) == [("tea", 5, "positive"), ("tea", 0, "negative")]


@given(st.text(st.characters(codec="utf-8", exclude_characters="[\0"), max_size=20), st.sampled_from(",;\t"))
def test_any_text_survives_with_its_offsets(tmp_path, before, separator):
    text, start = f"{before} tea", len(before) + 1
    rows = [["text", "aspect", "label", "start", "end"], [text, "tea", "pos", start, start + 3]]
    corpus = read_labelled(write_csv(tmp_path / "a.csv", rows, delimiter=separator))
    assert corpus.examples[0].text == text and found(corpus) == [("tea", start, "positive")]


def test_offset_columns_can_be_named_and_lookalikes_are_ignored(read):
    content = "text,aspect,label,from,to,a,b\nx x,x,pos,me@here,you@there,2,3\n"
    assert found(read("a.csv", content)) == [("x", 0, "positive")]
    assert found(read("a.csv", content, start_column="a", end_column="b")) == [("x", 2, "positive")]


def test_contradictory_labels_are_reported(read):
    corpus = read("a.csv", HEADER + "x x,x,pos\nx x,x,neg\n")
    assert "different labels" in corpus.notes[-1] and not corpus.examples[0].complete


def test_a_prediction_beats_the_inputs_own_sentiment_column(read):
    corpus = read("a.csv", "text,sentiment,aspect,mention,prediction\ntea soup,pos,a,tea,neg\ntea soup,pos,a,soup,\n")
    assert found(corpus) == [("tea", 0, "negative")]
