"""The corpus of points: its stored labels, its downloads, and the noise that training adds."""

import csv
import hashlib
import io
import json
from http.server import BaseHTTPRequestHandler

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.points import Point, opinion_example, points_example
from preprocessing.examples import ReadOptions
from preprocessing.headings import with_headings
from preprocessing.noise import noisy_copies
from preprocessing.sources import downloads, feedback
from preprocessing.sources.corpora import load_source
from tcl_absa.training.labelled_files import read_labelled
from tests.support import loopback_server


def test_the_project_holds_labels_alone_and_trains_on_no_test_domain():
    records = {name: feedback.stored_labels(name) for name in feedback.SOURCES}
    texts = {(name, each["key"]): each for name, own in records.items() for each in own}
    assert len(texts) >= 10_000 and sum("language" in each for each in texts.values()) >= 2000
    assert not any("text" in each for each in texts.values())
    assert all(each["split"] != "train" for name in ("dresses", "energy", "software") for each in records[name])


def test_every_label_finds_its_text(data_dir):
    for name in feedback.POINT_SETS:
        source = load_source(name, ("train", "dev", "test"), data_dir=data_dir, options=ReadOptions())
        assert all(part.examples and not part.notes for part in source.splits.values()), name


def test_a_download_gets_its_labels_whatever_its_white_space(tmp_path, monkeypatch):
    content = io.StringIO()
    csv.writer(content).writerows([["id", "body"], [1, "The  strap\\n broke\nat once. ANSWERNOTFOUND"], [2, "Other"]])
    data, asked = content.getvalue().encode(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(data)

    label = {"key": feedback.text_key("The strap broke at once."), "size": 20, "split": "train"}
    (tmp_path / "shop.jsonl").write_text(json.dumps(label | {"points": [[[3, 8], [8, 19], "negative", "a", "b"]]}))
    source = {"source": "a/b/c/my reviews.csv", "sha256": hashlib.sha256(data).hexdigest(), "columns": ["body"]}
    monkeypatch.setitem(feedback.SOURCES, "shop", source)
    monkeypatch.setattr(feedback, "LABELS", tmp_path)
    monkeypatch.delenv("TCL_ABSA_DATA")
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path))
    with loopback_server(Handler) as url:
        monkeypatch.setattr(downloads, "DOWNLOAD_ROOT", url)
        ((_, text, (point,), *_),) = feedback.labelled_texts("shop", "train", None)
    assert (text[slice(*point.aspect)], text[slice(*point.opinion)]) == ("strap", "broke at once")
    assert asked == ["/a/b/c/my%20reviews.csv"]


def test_an_entry_with_neither_aspect_nor_opinion_is_an_event():
    text = "Nice keys, but it refuses to boot."
    example = opinion_example(text, [((5, 9), (0, 4), "positive"), (None, None, "negative")], terse=True)
    event = example.triplets[-1]
    assert (event.aspect, text[slice(*event.opinion)], event.label) == (None, "but it refuses to boot", "negative")


def test_an_opinion_of_another_kind_than_its_aspects_stands_alone():
    example = points_example(
        "soup tasty but cold", [Point((0, 4), (15, 19), "negative"), Point((0, 4), (5, 10), "positive")]
    )
    assert [(each.aspect, each.label) for each in example.triplets] == [((0, 4), "positive"), (None, "negative")]


@given(st.text("abc ,.'", max_size=20), st.text("abc ,.'", max_size=20))
def test_noise_keeps_each_span_on_its_words(before, after):
    text, at = f"{before} XY 123 {after}", len(before) + 1
    (noisy,) = noisy_copies([points_example(text, [Point((at, at + 2), (at + 3, at + 6), "request")])], 1.0)
    (triplet,) = noisy.triplets
    assert (noisy.text[slice(*triplet.aspect)].upper(), noisy.text[slice(*triplet.opinion)]) == ("XY", "123")
    assert noisy.requests == (triplet.aspect,)


def test_one_thing_is_listed_under_every_kind_of_heading():
    examples = [points_example("The tea is hot", [Point((4, 7), (11, 14), "positive")])] * 400
    lists = with_headings(examples, "en")[400:]
    assert {each.text[slice(*own.opinion)].lower() for each in lists for own in each.triplets} == {"tea"}
    kinds = {(each.triplets[0].label, bool(each.requests)) for each in lists}
    assert kinds == {("positive", False), ("negative", False), ("negative", True)}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"text": "ab", "mentions": [{"aspect": [0, 9], "label": "pos"}]}, r"line 2: the aspect is \[0, 9\]"),
        ({"text": "ab", "mentions": [{"aspect": [0, 2]}]}, "line 2: a mention needs a label"),
        ({"text": "ab"}, "line 2: expected"),
    ],
)
def test_a_bad_file_of_mentions_names_its_line(tmp_path, second, message):
    first = {"text": "Add tea", "mentions": [{"aspect": [4, 7], "opinion": [0, 3], "request": True}]}
    (tmp_path / "a.jsonl").write_text(json.dumps(first))
    assert read_labelled(tmp_path / "a.jsonl").examples[0].requests == ((4, 7),)
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(first)}\n{json.dumps(second)}")
    with pytest.raises(ValueError, match=message):
        read_labelled(tmp_path / "a.jsonl")
