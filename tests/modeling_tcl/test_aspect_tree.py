import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from modeling_tcl.aspect_tree import MAX_DISTANCE, aspect_distances, aspect_relations, relation_vocabulary
from modeling_tcl.key_phrases import key_phrase_mask

# The price is reasonable although the service is poor
HEADS = [1, 2, 2, 2, 7, 6, 7, 2, 7]
LABELS = ["det", "nsubj", "ROOT", "acomp", "mark", "det", "nsubj", "advcl", "acomp"]


def test_the_papers_sentence_from_each_aspect():
    price = "det:child <aspect> nsubj:head 2:con 3:con 4:con 3:con 2:con 3:con"
    service = "4:con 3:con 2:con 3:con 2:con det:child <aspect> nsubj:head 2:con"
    assert aspect_relations(HEADS, LABELS, [1]) == price.split()
    assert aspect_relations(HEADS, LABELS, [6]) == service.split()


def test_a_multi_word_aspect_is_one_root():
    # the very long battery life impressed me
    labels = ["det", "advmod", "amod", "compound", "nsubj", "ROOT", "dobj"]
    expected = "det:child 2:con amod:child <aspect> <aspect> nsubj:head 2:con"
    assert aspect_relations([4, 2, 3, 4, 5, 5, 5], labels, [3, 4]) == expected.split()


def test_far_words_are_capped_and_other_trees_unreachable():
    expected = "<aspect> x:child 2:con 3:con 4:con 5:con 5:con <unreachable>"
    assert aspect_relations([0, 0, 1, 2, 3, 4, 5, 7], ["x"] * 8, [0]) == expected.split()


@given(st.lists(st.integers(-1, 12), min_size=1, max_size=12), st.data())
def test_any_heads_give_shortest_paths(heads, data):
    size = len(heads)
    aspect = data.draw(st.sets(st.integers(0, size - 1), min_size=1))
    graph = np.array([[head == other for other in range(size)] for head in heads], dtype=float)
    hops = shortest_path(graph, directed=False, indices=sorted(aspect)).min(axis=0)
    relations = aspect_relations(heads, ["x"] * size, aspect)
    assert set(relations) <= set(relation_vocabulary(["x"]))
    for relation, distance in zip(relations, hops, strict=True):
        assert relation.startswith(
            {0: "<aspect>", 1: "x:", np.inf: "<unr"}.get(distance, f"{min(distance, 5):.0f}:con")
        )


def test_distances_are_signed():
    assert [d - MAX_DISTANCE - 1 for d in aspect_distances(6, [2, 3])] == [-2, -1, 0, 0, 1, 2]


def test_key_phrases_take_only_adverbs_of_degree():
    words = ["We", "really", "ate", "oddly", "cold", "soup", "there"]
    tags = ["PRON", "ADV", "VERB", "ADV", "ADJ", "NOUN", "ADV"]
    assert key_phrase_mask(words, tags, [2, 2, 2, 4, 5, 2, 2]) == [False, True, True, True, True, True, False]
