"""Topics by meaning, with the real topic encoder and tcl-small."""

import pytest

from preprocessing.sources.sample import EXAMPLE_REVIEWS
from tcl_absa.project import filing
from tcl_absa.topics import encoder
from tcl_absa.topics.lists import parse_topics, read_topics
from tests.support import read_csv, write_csv, zero_the_middle

pytestmark = pytest.mark.usefixtures("real_cache")
TOPIC_OF = {
    "It arrived two weeks late.": "shipping",
    "The prices are outrageous.": "price",
    "The attendants were rude.": "People",
    "The zorblet is lovely.": "gadgets",
    "The parking was cramped.": "other",
    "Terrible, never again.": "overall",
}


def test_a_name_is_enough_and_nothing_is_forced(cli, tmp_path):
    source = write_csv(tmp_path / "in.csv", [["text"], *([text] for text in TOPIC_OF)])
    (tmp_path / "t.txt").write_text("- shipping\n- price\n\nPeople: how the staff treat guests, crew\ngadgets: zorblet")
    cli("predict", "--input", source, "--topics", tmp_path / "t.txt", "--output", tmp_path / "out.csv")
    assert {row["text"]: row["topic"] for row in read_csv(tmp_path / "out.csv")} == TOPIC_OF


def test_found_topics_depend_on_no_order_and_can_be_passed_back(cli, tmp_path):
    rows = read_csv(EXAMPLE_REVIEWS)
    backwards = write_csv(tmp_path / "backwards.csv", [list(rows[0]), *(row.values() for row in reversed(rows))])
    for name, source in (("a", EXAMPLE_REVIEWS), ("b", backwards)):
        cli("predict", "--input", source, "--topics", "auto", "--output", tmp_path / f"{name}.csv")
    found = tmp_path / "a-topics.txt"
    assert found.read_text() == (tmp_path / "b-topics.txt").read_text()
    assert 5 <= len(read_topics(found, by_meaning=True)) <= 20
    cli("predict", "--input", backwards, "--topics", found, "--output", tmp_path / "c.csv")
    assert read_csv(tmp_path / "c.csv") == read_csv(tmp_path / "b.csv")
    cli("predict", "--input", backwards, "--topics", "auto", "--output", tmp_path / "a.xlsx", fails="a-topics.txt")


@pytest.fixture
def filed(cli, tmp_path):
    """The last row of each text."""

    def run(texts, topics):
        (tmp_path / "t.txt").write_text("\n".join(topics or ()))
        files = [
            "--input",
            write_csv(tmp_path / "in.csv", [["n", "text"], *enumerate(texts)]),
            "--output",
            tmp_path / "o.csv",
        ]
        cli("predict", *files, "--topics", tmp_path / "t.txt" if topics else "auto")
        return list({row["n"]: row for row in read_csv(tmp_path / "o.csv")}.values())

    return run


@pytest.mark.parametrize(
    "names",
    [("cabin crew", "food and drink"), ("Employees", "Catering"), ("how we treat guests", "meals, snacks and drinks")],
)
def test_the_wording_of_a_name_hardly_matters(filed, names):
    rows = filed(["The crew was lovely.", "The food was awful."], [*names, "price", "seats"])
    assert [row["topic"] for row in rows] == list(names)


def test_a_listed_word_counts_in_its_own_clause_only(filed):
    texts = ["With all these zorblets it is so annoying.", "I saw zorblets, and the staff were rude."]
    assert [row["topic"] for row in filed(texts, ["gadgets: zorblets", "staff"])] == ["gadgets", "staff"]


def test_rewordings_join_and_opposites_stay_apart(filed):
    large = ["It runs large.", "This runs much too large.", "Way too big.", "It was too big for me."]
    small = ["It runs small.", "This runs very small.", "Way too small.", "It was too small for me."]
    issues = [row["issue"] for row in filed([*large, *small, "Fits perfectly."], ["sizing", "price"])]
    assert len(set(issues[:4])) == len(set(issues[4:8])) == 1 and issues[0] != issues[4] and not issues[8]
    assert "small" in issues[4]


def test_found_topics_come_from_complaints_too_and_not_from_the_products_name(filed):
    praise = [f"{word} {thing}." for word in ("Great", "Lovely", "Best", "Fantastic") for thing in ("kettle", "colour")]
    topics = [
        row["topic"] for row in filed([*praise * 5, "The parcel came two weeks late.", "Delivery took forever."], None)
    ]
    assert "kettle" not in topics and topics[0] == "overall" and topics[-1] == topics[-2] not in ("other", "overall")


def test_a_damaged_cache_is_made_again(own_cache):
    before = encoder.topic_encoder().names(["delivery"])
    zero_the_middle(next(own_cache.rglob("encoder.onnx")), 65536)
    encoder._open.cache_clear()
    assert (encoder.topic_encoder().names(["delivery"]) == before).all()


def test_without_the_encoder_a_report_ranks_words_but_topics_fail(cli, tmp_path, monkeypatch):
    def offline(_):
        raise OSError("No network.")

    monkeypatch.setattr(filing, "topic_encoder", offline)
    source = write_csv(tmp_path / "in.csv", [["text"], ["The seats were hard."], ["The seat was broken."]])
    assert "literal words" in cli("predict", "--input", source, "--report", tmp_path / "r.html").err
    assert "seat</a> (2 reviews)" in (tmp_path / "r.html").read_text(encoding="utf-8")
    cli("predict", "--input", source, "--topics", "auto", "--output", tmp_path / "o.csv", fails="No network")


@pytest.mark.parametrize(
    ("text", "message"),
    [("# nothing", "no topic"), ("food, price", "line 1"), ("\n".join(f"t{n}" for n in range(101)), "limit")],
)
def test_a_bad_topics_file_says_why(text, message):
    with pytest.raises(ValueError, match=message):
        parse_topics(text, "t.txt", by_meaning=True)
