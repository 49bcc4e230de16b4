"""Joining a sentence to one of another sentiment, so that its overall tone doesn't give the answer away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeling_tcl import TCLTokenizer
from modeling_tcl.aspect_tree import MAX_HOPS, UNREACHABLE
from modeling_tcl.batching import Row
from modeling_tcl.features import piece_ranges
from modeling_tcl.tagging import IGNORED, tag_opinions, tag_pieces
from preprocessing.feature_files import Features

# Words that link two clauses, by the parser's language. Other languages get the sentences side by side, or a comma.
_CONJUNCTIONS = {"en": ("but", "and")}
_DEV_DRAWS = 2


class Join(NamedTuple):
    """Only the aspects of `row` are judged, so joining leaves the balance of the classes as it is."""

    row: int
    partner: int
    partner_first: bool
    link: str  # "" keeps two sentences; anything else makes one sentence of them
    hops: int  # the partner's distance in the aspect tree, within one sentence


class Joiner:
    def __init__(self, rows: Sequence[Row], tokenizer: TCLTokenizer, labels: Sequence[str]) -> None:
        self.rows, self.featurizer = rows, tokenizer.featurizer()
        self.links = ("", ",", *(f", {word}" for word in _CONJUNCTIONS.get(tokenizer.parser.language, ())))
        # Under pair encoding a row holds one aspect, and the tone is still that of its whole sentence.
        by_text: dict[str, set[int]] = {}
        for row in rows:
            by_text.setdefault(row["text"], set()).update(row["labels"])
        self.kinds = [(row["source"], frozenset(by_text[row["text"]])) for row in rows]
        members: dict[tuple[str, frozenset[int]], list[int]] = {}
        for index, kind in enumerate(self.kinds):
            members.setdefault(kind, []).append(index)
        neutral = {index for index, label in enumerate(labels) if label.lower() == "neutral"}
        self.partners = {
            (source, own): [
                index
                for (other_source, other), indices in members.items()
                if other_source == source and own and other - neutral and not own & other
                for index in indices
            ]
            for source, own in members
        }

    def draw(self, row: int, random: np.random.Generator) -> Join | None:
        """A partner from the same source that shares no label with `row`, if there is one."""
        if not (partners := self.partners[self.kinds[row]]):
            return None
        partner, first, link, nearer = random.integers([len(partners), 2, len(self.links), MAX_HOPS - 2]).tolist()
        return Join(row, partners[partner], bool(first), self.links[link], MAX_HOPS - nearer)

    def build(self, join: Join) -> Row:
        """The joined row, or the row alone if the two don't fit the window."""
        own, partner = self.rows[join.row], self.rows[join.partner]
        # Its text may have its labels in another row, and a heading is not about the other sentence.
        if not own["spans"] or own.get("heading") or partner.get("heading"):
            return own
        first, second = (partner, own) if join.partner_first else (own, partner)
        head, tail = first["text"].rstrip(), second["text"]
        if join.link:
            head = head.rstrip(".!? ")
            if tail[:2].istitle() and tail[1:2].islower() and len(tail[0].lower()) == 1:
                tail = tail[0].lower() + tail[1:]
        text = f"{head}{join.link} {tail}"
        shift = len(text) - len(tail)

        def shifted(spans: Sequence[Sequence[int]], by: int) -> list[tuple[int, int]]:
            return [(start + by, end + by) for start, end in spans]

        kept = [(start, end) for start, end in first["words"] if end <= len(head)]
        links = [(len(head), len(head) + 1), (len(head) + 2, shift - 1)][: len(join.link.split())]
        words = [*kept, *links, *shifted(second["words"], shift)]
        spans = shifted(own["spans"], shift * join.partner_first)
        all_spans = [*shifted(first["all_spans"], 0), *shifted(second["all_spans"], shift)]
        pieces = self.featurizer.pieces(text, spans[0])
        ranges = piece_ranges(pieces.offsets, words)
        cuts_aspect = any(end > len(head) for _, end in [*first["all_spans"], *first["spans"]])
        if len(pieces.ids) > self.featurizer.max_length or not all(ranges) or cuts_aspect:
            return own

        def spliced(values: list[int], filler: int) -> list[int]:
            if join.partner_first:
                return [filler] * (len(words) - len(values)) + values
            return values[: len(kept)] + [filler] * (len(words) - len(kept))

        # Nothing is parsed again, so that saved features can be joined: the partner's words count as far away.
        far = self.featurizer.relation_ids[f"{join.hops}:con" if join.link else UNREACHABLE]
        complete = own["complete"] and partner["complete"]
        opinion_fields = {}
        if "opinions" in own:
            opinions = [*shifted(first["opinions"], 0), *shifted(second["opinions"], shift)]
            flags = {
                "complete": own["complete_opinions"] and partner["complete_opinions"],
                "terse": own["terse_opinions"],
            }
            opinion_fields = {
                "opinions": opinions,
                "complete_opinions": flags["complete"],
                "opinion_tags": tag_opinions(pieces.offsets, opinions, **flags),
                "link_tags": [spliced(tags, IGNORED) for tags in own["link_tags"]],
            }
        return {
            **own,
            **opinion_fields,
            **self.featurizer.piece_fields(pieces),
            "text": text,
            "words": words,
            "word_starts": [each.start for each in ranges],
            "word_ends": [each.stop for each in ranges],
            "key_phrase_mask": first["key_phrase_mask"][: len(kept)] + [0] * len(links) + second["key_phrase_mask"],
            "relation_ids": [spliced(tree, far) for tree in own["relation_ids"]],
            "aspect_mask": [spliced(mask, 0) for mask in own["aspect_mask"]],
            "spans": spans,
            "all_spans": all_spans,
            "complete": complete,
            "span_tags": tag_pieces(pieces.offsets, all_spans, complete=complete),
        }


def joined_dev_rows(features: Features) -> list[Row]:
    """Dev sentences joined to each other, the same ones in every run: a robustness check that needs no test set."""
    if features.tokenizer.strategy.has_word_vectors:
        return []
    joiner, random = Joiner(features.dev, features.tokenizer, features.labels), np.random.default_rng(0)
    joins = (joiner.draw(row, random) for row in range(len(features.dev)) for _ in range(_DEV_DRAWS))
    return [joiner.build(join) for join in joins if join is not None]
