"""Why a mention was judged as it was: each word is masked in turn, and the tree is left as it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from modeling_tcl.aspect_tree import ASPECT
from modeling_tcl.features import Passage
from modeling_tcl.reviews import Mention, ReviewReader


@dataclass(frozen=True)
class WordEffect:
    word: str
    effect: (
        float  # how much less likely the prediction is with this word masked; negative if the word speaks against it
    )
    relation: str  # its place in the aspect tree
    is_key_phrase: bool


def explain(reader: ReviewReader, text: str, mention: Mention, heading: str = "") -> list[WordEffect]:
    if text[mention.mention_start : mention.mention_end] != mention.mention:
        raise ValueError(f"The mention {mention.mention!r} is not from this text.")
    reader = reader.reader_for(text)
    tokenizer, markers = reader.tokenizer, reader.tokenizer.featurizer().cleaned(text)
    start, end = markers.in_plain(mention.context)
    span = markers.in_plain((mention.mention_start, mention.mention_end))
    passage = Passage(markers.plain[start:end], start, span, [span], heading=reader.heading_as_read(heading))
    ((row,),) = tokenizer.featurizer().rows([passage])

    ids = row["input_ids"]
    mask = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    masked = [
        {**row, "input_ids": ids[:first] + [mask] * (stop - first) + ids[stop:]}
        for first, stop in zip(row["word_starts"], row["word_ends"], strict=True)
    ]
    label = reader.labels.index(mention.prediction)
    whole, *without = (aspects[0][label] for aspects in reader.probabilities([row, *masked]))
    relations = tokenizer.settings["relations"]
    columns = zip(row["words"], without, row["relation_ids"][0], row["key_phrase_mask"], strict=True)
    return [
        WordEffect(passage.text[slice(*word)], whole - probability, relations[relation], bool(is_key))
        for word, probability, relation, is_key in columns
    ]


def strongest(words: Sequence[WordEffect], count: int = 6) -> list[WordEffect]:
    return sorted(words, key=lambda word: -abs(word.effect))[:count]


def tree_branches(words: Sequence[WordEffect]) -> dict[str, list[WordEffect]]:
    """The words under the aspect tree's root by relation, nearest first."""
    branches: dict[str, list[WordEffect]] = {}
    for word in sorted(words, key=lambda word: (not word.relation[0].isalpha(), word.relation)):
        if word.relation != ASPECT:
            branches.setdefault(word.relation, []).append(word)
    return branches
