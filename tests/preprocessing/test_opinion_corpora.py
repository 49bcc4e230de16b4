import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_tcl.examples import Example, Span, Triplet
from preprocessing.examples import ReadOptions
from preprocessing.mixing import for_opinions
from preprocessing.readers.tokens import untokenize
from preprocessing.sources.corpora import BENCHMARKS, load_source
from tcl_absa.training.labelled_files import read_labelled


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("It does n't fit , and it 's not cheap !", "It doesn't fit, and it's not cheap!"),
        ("I don 't like the well -made (red ) one .", "I don't like the well-made (red) one."),
        ("i ' m sure it did n ' t cost $ 3 . 50", "i'm sure it didn't cost $3.50"),
        ("a `` free '' 15 \" screen -LRB- 10 % -RRB-", 'a "free" 15" screen (10%)'),
    ],
)
def test_tokens_become_ordinary_text(tokens, text):
    assert untokenize(tokens.split())[0] == text


@given(st.lists(st.text("ab1.,'\"($-nt", min_size=1, max_size=3).filter(lambda token: token != "''")))
def test_each_token_is_at_its_offsets(tokens):
    text, offsets = untokenize(tokens)
    assert [text[start:end] for start, end in offsets] == tokens and text.replace(" ", "") == "".join(tokens)


TOKENS = "The strap is flimsy and it does n't fit ."
MEMD = [
    {"aspect": {"from": a, "to": b}, "opinion": {"from": c, "to": d}, "sentiment": "NEG"}
    for a, b, c, d in ((1, 2, 3, 4), (-1, -1, 7, 9))
]
FORMS = {
    "dmaste.txt": f"{TOKENS}####[([1], [3], 'NEG'), ([-1], [7, 8], 'NEG')]####Sports\r\n\r\n",
    "oats.txt": f"{TOKENS}####[['strap', 'a', 'negative', 'Flimsy'], ['NULL', 'b', 'negative', \"does n't fit\"]]",
    "memd.json": json.dumps([{"raw_words": TOKENS, "quadruples": MEMD}]),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_example(tmp_path, name):
    (tmp_path / name).write_text(FORMS[name])
    (example,) = read_labelled(tmp_path / name).examples
    assert example.text == "The strap is flimsy and it doesn't fit." and example.spans == (Span(4, 9, "negative"),)
    assert example.triplets == (Triplet((4, 9), (13, 19), "negative"), Triplet(None, (27, 38), "negative"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Bad .####[__import__('os')]", "expected a text"),
        ("Bad .", "expected a text"),
        ("Bad .####[([5], [0], 'NEG')]", "not among its 2 tokens"),
        ("Bad .####[['NULL', 'a', 'negative', 'Bad']]", "another form"),
    ],
)
def test_a_broken_line_is_named(tmp_path, line, message):
    (tmp_path / "a.txt").write_text(FORMS["dmaste.txt"] + line)
    with pytest.raises(ValueError, match=f"line 3: .*{message}"):
        read_labelled(tmp_path / "a.txt")


def test_beside_an_opinion_corpus_the_others_teach_sentiment_alone():
    plain = Example("The soup.", (Span(4, 8, "neutral"),))
    pronoun = Example("They leak.", (Span(0, 4, "negative"),), triplets=(Triplet((0, 4), (5, 9), "negative"),))
    mixed = for_opinions({"rest14": [plain], "memd-clothing": [pronoun], "own.csv": [plain]})
    assert not mixed["rest14"][0].teaches_spans and mixed["own.csv"] == [plain]
    assert mixed["memd-clothing"] == [Example("They leak.", triplets=(Triplet(None, (5, 9), "negative"),))]


@pytest.mark.parametrize(
    ("name", "split", "texts"),
    [("dmaste-grocery", "test", 353), ("memd-laptop", "dev", 405), ("oats-hotels", "dev", 979)],
)
def test_the_named_corpora_have_their_published_sizes(data_dir, name, split, texts):
    examples = load_source(name, (split,), data_dir=data_dir, options=ReadOptions()).splits[split].examples
    assert len(examples) == texts
    assert name != "dmaste-grocery" or sum(len(example.triplets) for example in examples) == 1281


def test_every_pinned_checksum_is_the_published_one(data_dir):
    published = dict(reversed(line.split()) for line in (data_dir / "SHA256SUMS").read_text().splitlines())
    pinned = {file["path"]: file["sha256"] for entry in BENCHMARKS.values() for file in entry["files"].values()}
    assert pinned.items() <= published.items()
