import itertools
import json
from importlib import import_module

import pandas as pd
import pytest

from tests.support import SENTENCE, run_python

FILTHY = "The bathroom was filthy."


def judged(review):
    return [(mention.aspect, mention.mention, mention.prediction) for mention in review.mentions]


def test_found_aspects_are_judged_as_named_ones_in_one_encoder_pass(analyzer):
    text, passes = "Great view, terrible service.", []
    hook = analyzer._reader.model.encoder.register_forward_hook(lambda _, __, output: passes.append(len(output[0])))
    found = analyzer(text)
    hook.remove()
    assert judged(found) == [("view", "view", "positive"), ("service", "service", "negative")] and passes == [1]
    for one, other in zip(found.mentions, analyzer(text, ["view", "service"]).mentions, strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-5)


def test_topics_lists_and_marks(analyzer):
    text = "The battery life is amazing. The charger gets worryingly hot."
    review = analyzer(text, {"power": ["battery", "battery life", "charger"], "screen": "display"})
    assert judged(review) == [("power", "battery life", "positive"), ("power", "charger", "negative")]
    assert review.not_mentioned == ("screen",)
    assert [r.status for r in analyzer([FILTHY, FILTHY], [["bathroom"], ["bath"]])] == ["ok", "not_mentioned"]
    assert [m.mention_start for m in analyzer("soup, soup", "soup").mentions] == [0, 6]
    for aspects in ("soup", None):
        assert [m.mention_start for m in analyzer("soup, [[soup]]", aspects).mentions] == [8]


def test_each_status(analyzer):
    texts = [FILTHY, "Never again.", " \n", None, float("nan"), "x" * 100_001]
    assert [r.status for r in analyzer(texts)] == ["ok", "no_aspect", *["empty_text"] * 3, "too_long"]
    assert analyzer("a " * 300, "a " * 200).status == "too_long"


@pytest.mark.parametrize(
    "before", ["😀\u00a0Déjà\tvu.\r\n", "[SEP] </s> $T$. ", "这里的服务很差。\n", "\ud83d \0 \u200b.\n"]
)
def test_offsets_count_in_the_text_as_given(analyzer, before):
    for aspects in (None, "bathroom"):
        last = analyzer(before + FILTHY, aspects).mentions[-1]
        assert (last.mention, last.mention_start) == ("bathroom", len(before) + 4)


def test_the_last_sentence_of_a_very_long_review_is_judged_like_a_short_one(analyzer):
    text = "We were in town for a wedding. " * 150 + FILTHY
    assert len(analyzer._reader.tokenizer.tokenize(text)) > 1100
    (mention,) = analyzer(text).mentions
    assert (mention.mention, mention.prediction) == ("bathroom", "negative")
    assert mention.probabilities == pytest.approx(analyzer(FILTHY).mentions[0].probabilities, abs=1e-5)


def test_a_sentence_longer_than_the_window_has_each_mention_judged_once(analyzer):
    text = "the bathroom was filthy and " * 100
    starts = [4 + 28 * n for n in range(100)]
    assert [m.mention_start for m in analyzer(text, "bathroom").mentions] == starts
    found = [m.mention_start for m in analyzer(text).mentions]
    assert len(set(found)) == len(found) and max(found) > 0.9 * len(text)


def test_results_come_before_the_input_ends(analyzer):
    source = (f"{FILTHY} {number}" for number in range(10_000))
    assert [review.status for review in itertools.islice(analyzer(source), 3)] == ["ok"] * 3
    assert len(list(source)) > 9_000


def test_a_dataframe_on_request(analyzer):
    frame = analyzer.to_dataframe(pd.Series(["Great view, terrible service.", None], index=[7, 8]))
    assert list(frame.index) == [7, 7, 8] and list(frame.status) == ["ok", "ok", "empty_text"]
    assert list(frame.mention_start[:2]) == [6, 21] and list(frame.columns[-4:-1]) == [
        f"p_{x}" for x in analyzer.labels
    ]


def test_a_column_of_aspects_gives_each_text_its_own(analyzer):
    frame = analyzer.to_dataframe([FILTHY, SENTENCE, FILTHY], pd.Series(["bathroom", "price", None]))
    assert list(frame.status) == ["ok", "ok", "no_aspect"]


def test_a_footnote_is_no_mark_and_a_run_of_symbols_is_read_in_pieces(analyzer, parser):
    assert "bathroom" in [mention.mention for mention in analyzer(f"See [[1]].\n{FILTHY}").mentions]
    text = "😀" * 20_000 + " " + FILTHY
    assert analyzer(text, "bathroom").mentions[0].mention_start == 20_005
    assert parser.word_offsets("a " + "x" * 110) == [(0, 1), (2, 42), (42, 82), (82, 112)]


def test_mistakes_are_named(analyzer):
    for arguments, message in [
        (([3],), "Text 0 is a int"),
        ((pd.DataFrame({"text": ["a"]}),), "one column"),
        ((["a"], [" "]), "a word in it"),
        ((["a"], [["a"], ["b"]]), "1 texts but 2"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            analyzer(*arguments)


def test_an_effect_is_what_masking_that_word_does(analyzer, cli, checkpoint):
    text = "We went. " + FILTHY
    (mention,) = analyzer(text, "bathroom").mentions
    words = analyzer.explain(text, mention)
    assert [(w.word, w.relation, w.is_key_phrase) for w in words[2:4]] == [
        ("was", "nsubj:head", False),
        ("filthy", "2:con", True),
    ]
    model, tokenizer = analyzer._reader.model, analyzer._reader.tokenizer
    inputs = tokenizer(FILTHY, "bathroom", return_tensors="pt")
    inputs["input_ids"][0, 4] = tokenizer.mask_token_id
    masked = model(**inputs).logits.softmax(-1)[0, analyzer.labels.index(mention.prediction)].item()
    assert words[3].effect == pytest.approx(mention.confidence - masked, abs=1e-5) and words[3].effect != 0
    shown = cli("predict", checkpoint, "--text", text, "--aspect", "bathroom", "--explain").out
    assert f"{words[3].effect:+.3f}" in shown and "filthy*" in shown


def test_it_works_beside_a_users_own_preprocessing_module(checkpoint, tmp_path):
    from tests.support import ROOT

    (tmp_path / "preprocessing.py").write_text("raise SystemExit('imported')")
    code = "import sys, json, tcl_absa; r = tcl_absa.Analyzer.from_pretrained(sys.argv[1])(sys.argv[2], 'price')"
    printed = run_python(
        "-c", f"{code}; print(json.dumps(r.status))", checkpoint, SENTENCE, cwd=tmp_path, PYTHONPATH=ROOT
    )
    assert json.loads(printed) == "ok"


def test_a_frame_without_mentions_has_the_same_types(analyzer):
    empty, full = analyzer.to_dataframe([""]), analyzer.to_dataframe([SENTENCE])
    assert empty.dtypes.to_dict() == full.dtypes.to_dict() and empty["prediction"].isna().all()


@pytest.mark.parametrize("kind", ["numpy", "polars", "pyarrow", "datasets", "pandas"])
def test_any_librarys_column_pairs_its_aspects_with_the_texts(analyzer, kind):
    make = {
        "numpy": lambda cells: import_module("numpy").array(cells, dtype=object),
        "polars": lambda cells: import_module("polars").Series(cells),
        "pyarrow": lambda cells: import_module("pyarrow").array(cells),
        "datasets": lambda cells: import_module("datasets").Dataset.from_dict({"a": cells})["a"],
        "pandas": lambda cells: import_module("pandas").Series(cells),
    }[kind]
    for aspects, expected in ((["price", None], [1, 0]), ([["price", "service"], ["price"]], [2, 1])):
        assert [len(review.mentions) for review in analyzer(make([SENTENCE] * 2), make(aspects))] == expected


def test_apply_takes_an_empty_cell(analyzer):
    column = import_module("pandas").Series(["The bathroom was filthy.", float("nan")])
    assert [review.status for review in column.apply(analyzer)] == ["ok", "empty_text"]


def test_map_takes_a_first_batch_without_mentions(analyzer):
    datasets = import_module("datasets")
    data = datasets.Dataset.from_dict({"text": ["", "The bathroom was filthy."]})
    features = datasets.Features(data.features | analyzer.features)
    judged = data.map(lambda batch: analyzer.to_columns(batch["text"]), batched=True, batch_size=1, features=features)
    assert judged[0]["mentions"] == [] and judged[1]["mentions"][0]["aspect"] == "bathroom"
