"""Key phrases (section 3.1.2): nouns, verbs, adjectives and adverbs of degree."""

from collections.abc import Sequence

# Universal part-of-speech tags, in the order of their ids. Id 0 is padding.
POS_TAGS = (
    "<pad>", "X", "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ",
    "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB",
)  # fmt: skip

_CONTENT_TAGS = frozenset({"NOUN", "PROPN", "VERB", "ADJ"})
_DEGREE_ADVERBS = frozenset({
    "absolutely", "almost", "barely", "completely", "enough", "entirely", "extremely", "fairly", "hardly", "highly",
    "incredibly", "least", "less", "more", "most", "much", "pretty", "quite", "rather", "really", "scarcely",
    "slightly", "so", "somewhat", "terribly", "too", "totally", "utterly", "very",
})  # fmt: skip


def key_phrase_mask(words: Sequence[str], tags: Sequence[str], heads: Sequence[int]) -> list[bool]:
    """M_pos of Eq 3; M_neg of Eq 4 is its complement.

    The paper does not define adverbs of degree. Here they modify an adjective or adverb, or are on a short list.
    """

    def is_degree_adverb(word: int) -> bool:
        head = heads[word]
        grades = head != word and 0 <= head < len(tags) and tags[head] in ("ADJ", "ADV")
        return tags[word] == "ADV" and (grades or words[word].lower() in _DEGREE_ADVERBS)

    return [tag in _CONTENT_TAGS or is_degree_adverb(word) for word, tag in enumerate(tags)]


def pos_ids(tags: Sequence[str]) -> list[int]:
    return [POS_TAGS.index(tag if tag in POS_TAGS else "X") for tag in tags]
