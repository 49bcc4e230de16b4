"""From text and aspect spans to the rows that the model reads. Training and prediction both go through here."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .aspect_tree import UNKNOWN, aspect_distances, aspect_relations
from .batching import Row
from .cleaning import Cleaned
from .key_phrases import key_phrase_mask, pos_ids
from .parsing import Parse, Parser, crop_parse
from .passages import split_passages, tile, window_around
from .spans import CharSpan, touched
from .strategies import ENCODINGS, Pieces

_WORDS_IN_A_PIECE = 4
_HEADING_SHARE = 4  # a heading gets at most one in this many of the window's pieces


@dataclass
class Passage:
    """A stretch of a text that fits the encoder. `core` and `spans` count from the start of the whole text."""

    text: str
    start: int
    core: CharSpan  # the part that this passage answers for, where windows overlap
    spans: list[CharSpan] = field(default_factory=list)
    parse: Parse | None = None
    pieces: Pieces | None = None  # under shared encoding, if it is already known
    heading: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """All that the encoder reads of it."""
        return self.text, self.heading

    def local(self, span: CharSpan) -> CharSpan:
        return span[0] - self.start, span[1] - self.start


class AspectTooLongError(ValueError):
    """An aspect that does not fit the encoder's window even without context."""


def piece_ranges(pieces: Sequence[CharSpan], words: Sequence[CharSpan]) -> list[range]:
    """The pieces that each word shares a character with."""
    visible = [piece for piece, (start, end) in enumerate(pieces) if start < end]
    starts, ends = [pieces[piece][0] for piece in visible], [pieces[piece][1] for piece in visible]
    found = [(bisect_right(ends, start), bisect_left(starts, end)) for start, end in words]
    return [range(visible[first], visible[stop - 1] + 1) if first < stop else range(0) for first, stop in found]


class Featurizer:
    """The work behind `TCLTokenizer`.

    Args:
        backend: The encoder's `tokenizers.Tokenizer`, or a word-level one.
        settings: The `tcl` entry of `tokenizer_config.json`.
    """

    def __init__(self, backend: Any, parser: Parser, settings: dict[str, Any], max_length: int) -> None:
        self.backend = backend
        self.parser = parser
        self.settings = settings
        self.max_length = max_length
        self.encoding = ENCODINGS[settings["encoding"]](backend, parser)
        self.relation_ids = {relation: index for index, relation in enumerate(settings["relations"])}
        # `tokenizer.encode` and its kin leave their own choices on the backend.
        if backend.truncation or backend.padding or not backend.encode_special_tokens:
            backend.no_truncation()
            backend.no_padding()
            backend.encode_special_tokens = True  # a literal "[SEP]" is text

    def cleaned(self, text: str) -> Cleaned:
        return Cleaned(text, self.count)

    def cleaned_heading(self, heading: str) -> str:
        """A column's name as words, cut to its share of the window."""
        words = " ".join(self.cleaned(heading[:1000]).plain.replace("_", " ").split()).rstrip(": ")
        kept = self.encoding.offsets(words)[: self.max_length // _HEADING_SHARE]
        return words[: kept[-1][1]] if kept else ""

    def pieces(
        self, text: str, aspect: CharSpan | None = None, parse: Parse | None = None, heading: str = ""
    ) -> Pieces:
        return self.encoding.pieces(text, aspect, parse["offsets"] if parse else None, heading)

    def count(self, text: str) -> int:
        return len(self.encoding.offsets(text))

    def budget(self, aspects: Sequence[str] = (), heading: str = "") -> int:
        """How many pieces of text fit the window beside any of these aspects."""
        return self.max_length - self.encoding.reserved(aspects, heading)

    def passages(
        self,
        text: str,
        spans: Sequence[CharSpan] = (),
        *,
        split: bool,
        cover: bool = False,
        parse: Parse | None = None,
        heading: str = "",
    ) -> list[Passage]:
        """Passages that hold each of `spans` once.

        Args:
            split: Go by sentences even if the whole text would fit.
            cover: Also return the parts of the text that have no span.
        """
        budget = self.budget([text[start:end] for start, end in spans], heading)
        bounds = [(0, len(text))]
        if split or self.count(text) > budget:
            bounds = split_passages(text, self.parser.sentence_starts(text), spans)

        passages = []
        ordered, first = sorted(set(spans)), 0
        for number, (start, end) in enumerate(bounds, 1):
            stop = len(ordered) if number == len(bounds) else bisect_left(ordered, (end, 0))
            inside, first = ordered[first:stop], stop
            if inside or cover:
                start, end = min([start, *(s for s, _ in inside)]), max([end, *(e for _, e in inside)])
                passages += self._fit(Passage(text[start:end], start, (start, end), inside, heading=heading), budget)
        for passage in passages:
            passage.heading = heading
            if parse is not None:
                passage.parse = crop_parse(parse, passage.start, passage.start + len(passage.text))
        return passages

    def _fit(self, sentence: Passage, budget: int) -> list[Passage]:
        """The sentence itself if it fits; else a window around each span or, without spans, windows over all of it."""
        text, shift = sentence.text, sentence.start
        if text.isascii() and len(text) < budget:  # no such character makes more than one piece
            return [sentence]
        offsets = self.encoding.offsets(text)
        if len(offsets) <= budget:
            return [sentence]
        if not sentence.spans:
            return [
                Passage(text[start:end], shift + start, (shift + core[0], shift + core[1]))
                for (start, end), core in tile(text, offsets, budget, self.count)
            ]
        windows = []
        for span in sentence.spans:
            aspect = text[slice(*sentence.local(span))]
            room = self.budget([aspect], sentence.heading)
            window = window_around(text, offsets, sentence.local(span), room, self.count)
            if window is None:
                raise AspectTooLongError(
                    f"The aspect {aspect[:40]!r}... is longer than the window of {self.max_length} word pieces."
                )
            windows.append(Passage(text[slice(*window)], shift + window[0], span, [span]))
        return windows

    def rows(self, passages: Sequence[Passage], *, key_phrases: bool = True) -> list[list[Row]]:
        """Each passage's rows. Only passages with spans are parsed, and only training needs the key phrases."""
        unparsed = [passage for passage in passages if passage.spans and passage.parse is None]
        parses = self.parser.parse([each.text for each in unparsed], tags=key_phrases or self.settings["pos_ids"])
        for passage, parse in zip(unparsed, parses, strict=True):
            passage.parse = parse
        return [[self._row(passage, spans) for spans in self.encoding.by_row(passage.spans)] for passage in passages]

    def piece_fields(self, pieces: Pieces) -> Row:
        """The encoder's inputs, and `offsets`, which the model doesn't read."""
        row: Row = {"input_ids": pieces.ids, "attention_mask": [1] * len(pieces.ids), "offsets": pieces.offsets}
        if self.settings["token_type_ids"]:
            row["token_type_ids"] = pieces.type_ids
        return row

    def piece_rows(self, passages: Sequence[Passage]) -> list[Row]:
        """Under shared encoding: each passage's `piece_fields` and its text. The passage keeps its pieces."""
        rows = []
        for passage in passages:
            passage.pieces = self.pieces(passage.text, heading=passage.heading)
            rows.append({**self.piece_fields(passage.pieces), "text": passage.text, "heading": passage.heading})
        return rows

    def _row(self, passage: Passage, spans: Sequence[CharSpan]) -> Row:
        text = passage.text
        spans = [passage.local(span) for span in spans]
        pieces = passage.pieces or self.pieces(text, spans[0] if spans else None, passage.parse, passage.heading)
        parse = passage.parse if passage.parse and spans else Parse(offsets=[], tags=[], heads=[], labels=[])

        # One piece can serve several words ("cannot") and one word several pieces. A word that the encoder drops
        # whole, such as a zero-width space, stays in the tree but is no node of the graph.
        ranges = piece_ranges(pieces.offsets, parse["offsets"])
        aspects = [touched(parse["offsets"], span) for span in spans]
        nodes = [word for word, inside in enumerate(ranges) if inside]
        # Some encoders make one unknown piece of thousands of emoji, and the graph's cost is the square of its nodes.
        crowded = {
            word
            for word, earlier in zip(nodes[_WORDS_IN_A_PIECE:], nodes, strict=False)
            if ranges[word] == ranges[earlier]
        }
        crowded -= {word for aspect in aspects for word in aspect[:_WORDS_IN_A_PIECE]}
        nodes = [word for word in nodes if word not in crowded]

        words = [text[start:end] for start, end in parse["offsets"]]
        is_key = key_phrase_mask(words, parse["tags"], parse["heads"])
        row = self.piece_fields(pieces)
        row["text"] = text
        row["words"] = [parse["offsets"][word] for word in nodes]
        row["word_starts"] = [ranges[word].start for word in nodes]
        row["word_ends"] = [ranges[word].stop for word in nodes]
        row["key_phrase_mask"] = [int(is_key[word]) for word in nodes]
        if self.settings["pos_ids"]:
            row["pos_ids"] = pos_ids([parse["tags"][word] for word in nodes])

        for span, aspect in zip(spans, aspects, strict=True):
            if not any(ranges[word] for word in aspect):
                raise ValueError(f"The aspect {text[slice(*span)]!r} at {span} holds no word.")
        trees = [aspect_relations(parse["heads"], parse["labels"], aspect) for aspect in aspects]
        unknown = self.relation_ids[UNKNOWN]
        row["relation_ids"] = [[self.relation_ids.get(tree[word], unknown) for word in nodes] for tree in trees]
        row["aspect_mask"] = [[int(word in aspect) for word in nodes] for aspect in aspects]
        if self.settings["aspect_distances"]:
            row["aspect_distances"] = [aspect_distances(len(nodes), aspect) for aspect in aspects]
        return row
