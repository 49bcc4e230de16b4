"""The three encodings: how each turns a text into the encoder's input. `config.encoding` names one."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

CharSpan = tuple[int, int]  # not imported: transformers 4 would not copy `spans.py` along with the config
Aspect = TypeVar("Aspect")
_EDGE_SYMBOLS = re.compile(r"^[\W_]+|[\W_]+$")


class Pieces(NamedTuple):
    """An encoder input. Offsets are empty for special tokens and for the second text of a pair."""

    ids: list[int]
    type_ids: list[int]
    offsets: list[CharSpan]


class SharedEncoding:
    """`[CLS] X [SEP]`: one pass of a Hugging Face encoder serves all of a sentence's aspects.

    A text's heading follows it as a second text.
    """

    has_word_vectors = False  # in place of a Hugging Face encoder
    reads_aspect = False  # as a second text
    shares_sentences = True  # so a sentence without aspects has a row too, in which to find them

    def __init__(self, backend: Any, parser: Any) -> None:
        self.backend, self.parser = backend, parser

    def pieces(self, text: str, aspect: CharSpan | None, words: Sequence[CharSpan] | None, heading: str) -> Pieces:
        encoded = self.backend.encode(text, text[slice(*aspect)] if aspect and self.reads_aspect else heading or None)
        sides = zip(encoded.offsets, encoded.sequence_ids, strict=True)
        return Pieces(encoded.ids, encoded.type_ids, [offset if side == 0 else (0, 0) for offset, side in sides])

    def offsets(self, text: str) -> list[CharSpan]:
        """Of the text's own pieces."""
        offsets: list[CharSpan] = self.backend.encode(text, add_special_tokens=False).offsets
        return offsets

    def reserved(self, aspects: Sequence[str], heading: str) -> int:
        """How many of the window's pieces are not the text's, for any of these aspects."""
        seconds = aspects if self.reads_aspect else filter(None, [heading])
        longest = max((len(self.offsets(second)) for second in seconds), default=0)
        return int(self.backend.num_special_tokens_to_add(self.reads_aspect or bool(heading))) + longest

    def by_row(self, aspects: Sequence[Aspect]) -> list[Sequence[Aspect]]:
        return [aspects] if self.shares_sentences else [[aspect] for aspect in aspects]


class PairEncoding(SharedEncoding):
    """`[CLS] X [SEP] A [SEP]`, as in the paper: one pass for each aspect."""

    reads_aspect, shares_sentences = True, False


class WordEncoding(SharedEncoding):
    """Word vectors and a BiLSTM, as in the paper. The pieces are the parser's words."""

    has_word_vectors, shares_sentences = True, False

    def pieces(self, text: str, aspect: CharSpan | None, words: Sequence[CharSpan] | None, heading: str) -> Pieces:
        offsets = [(start, end) for start, end in (self.offsets(text) if words is None else words)]
        find, unknown = self.backend.token_to_id, self.backend.token_to_id(self.backend.model.unk_token)
        spellings = (text[start:end].lower() for start, end in offsets)
        ids = [find(word) or find(_EDGE_SYMBOLS.sub("", word)) or unknown for word in spellings]
        return Pieces(ids, [0] * len(ids), offsets)

    def offsets(self, text: str) -> list[CharSpan]:
        offsets: list[CharSpan] = self.parser.word_offsets(text)
        return offsets


ENCODINGS: dict[str, type[SharedEncoding]] = {"words": WordEncoding, "pair": PairEncoding, "shared": SharedEncoding}
