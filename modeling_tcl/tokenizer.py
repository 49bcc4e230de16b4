"""The tokenizer that travels with a checkpoint: word pieces, the parse, the aspect tree and the key phrases."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BatchEncoding, PreTrainedTokenizerFast

from .aspect_tree import relation_vocabulary
from .batching import ASPECT_FIELDS, TAG_FIELDS, WORD_FIELDS, Row, pad_rows, shape_of
from .features import Featurizer
from .labels import label_ids
from .parsing import Parse, Parser, check_parse, open_parser
from .points import REQUEST, checked_point, points_example
from .spans import DEFAULT_LABELS, CharSpan, Markers, check_length, encodable, is_same_term
from .strategies import ENCODINGS, SharedEncoding
from .tagging import IGNORED
from .targets import example_rows

if TYPE_CHECKING:  # transformers 4 copies only the files that this one names. An adapter gets its handler from here
    from .cleaning import Cleaned  # noqa: F401
    from .examples import Example  # noqa: F401
    from .handler import EndpointHandler  # noqa: F401
    from .key_phrases import POS_TAGS  # noqa: F401
    from .passages import split_passages  # noqa: F401
    from .segmenting import word_offsets  # noqa: F401

PAD_WORD, UNKNOWN_WORD = "[PAD]", "[UNK]"
_TARGETS = ("labels", *TAG_FIELDS)
# What the stock pipelines and collators may pass, and this tokenizer can honour only at these values.
_FIXED_OPTIONS = {"add_special_tokens": True, "padding_side": "right", "return_attention_mask": True}


class TCLTokenizer(PreTrainedTokenizerFast):
    """Turns a text and an aspect into the inputs of `TCLModel`.

    It has no `__init__` on purpose: with one, transformers 5 rebuilds the backend wrongly on loading.
    """

    vocab_files_names = {
        "tokenizer_file": "tokenizer.json",
        "parser_file": "parser.msgpack",
        "parser_licence_file": "parser_licence.txt",
    }
    parser: Parser

    @classmethod
    def from_encoder(
        cls, encoder_tokenizer: Any, parser: Parser, *, encoding: str, max_length: int, labels: Iterable[str] = ()
    ) -> "TCLTokenizer":
        """Wrap a Hugging Face encoder's fast tokenizer. `labels` are dependency labels beyond the parser's own."""
        names = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token", "bos_token", "eos_token")
        special = {name: str(token) for name in names if (token := getattr(encoder_tokenizer, name))}
        settings = {
            "encoding": encoding,
            "token_type_ids": ENCODINGS[encoding].reads_aspect
            and "token_type_ids" in encoder_tokenizer.model_input_names,
            "pos_ids": False,
            "aspect_distances": False,
        }
        backend = copy.deepcopy(encoder_tokenizer.backend_tokenizer)
        max_length = min(max_length, encoder_tokenizer.model_max_length)
        return cls._build(backend, parser, settings, labels, model_max_length=max_length, **special)

    @classmethod
    def from_words(
        cls,
        words: Sequence[str],
        parser: Parser,
        *,
        pos_ids: bool,
        aspect_distances: bool,
        max_length: int,
        labels: Iterable[str] = (),
    ) -> "TCLTokenizer":
        """A tokenizer for word vectors. The lower-case `words` get ids from 2, after padding and the unknown word."""
        vocabulary = {word: index for index, word in enumerate([PAD_WORD, UNKNOWN_WORD, *words])}
        backend = Tokenizer(models.WordLevel(vocabulary, unk_token=UNKNOWN_WORD))
        backend.normalizer = normalizers.Lowercase()
        backend.pre_tokenizer = pre_tokenizers.Whitespace()
        backend.post_processor = processors.TemplateProcessing(single="$A", pair="$A $B")
        settings = {
            "encoding": "words",
            "token_type_ids": False,
            "pos_ids": pos_ids,
            "aspect_distances": aspect_distances,
        }
        special = {"pad_token": PAD_WORD, "unk_token": UNKNOWN_WORD}
        return cls._build(backend, parser, settings, labels, model_max_length=max_length, **special)

    @classmethod
    def _build(
        cls, backend: Any, parser: Parser, settings: dict[str, Any], labels: Iterable[str], **kwargs: Any
    ) -> "TCLTokenizer":
        backend.no_truncation()
        backend.no_padding()
        optional = [name for name in ("token_type_ids", "pos_ids", "aspect_distances") if settings[name]]
        always = ["word_starts", "word_ends", "key_phrase_mask", "relation_ids", "aspect_mask"]
        tokenizer = cls(
            tokenizer_object=backend,
            tcl={**settings, "relations": relation_vocabulary([*parser.dependency_labels, *labels])},
            model_input_names=["input_ids", "attention_mask", *optional, *always],
            padding_side="right",
            split_special_tokens=True,
            **kwargs,
        )
        tokenizer.parser = parser
        _part_symbols(tokenizer.backend_tokenizer)
        return tokenizer

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> "TCLTokenizer":
        tokenizer: TCLTokenizer = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        contents = []
        for key in ("parser_file", "parser_licence_file"):
            path = tokenizer.init_kwargs.pop(key, None)
            if not path or not Path(path).is_file():
                raise OSError(
                    f"{pretrained_model_name_or_path} lacks {cls.vocab_files_names[key]}, part of its parser."
                )
            contents.append(Path(path).read_bytes())
        tokenizer.parser = open_parser(contents[0], contents[1].decode())
        _part_symbols(tokenizer.backend_tokenizer)
        return tokenizer

    def _save_pretrained(
        self, save_directory: Any, file_names: Any, legacy_format: Any = None, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        saved = list(super()._save_pretrained(save_directory, file_names, legacy_format, filename_prefix))
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        for key, data in (("parser_file", self.parser.data), ("parser_licence_file", self.parser.licence.encode())):
            path = Path(save_directory, prefix + self.vocab_files_names[key])
            path.write_bytes(data)
            saved.append(str(path))
        return tuple(saved)

    @property
    def settings(self) -> dict[str, Any]:
        """The encoding, the optional fields and the relation vocabulary."""
        return dict(self.init_kwargs["tcl"])

    @property
    def strategy(self) -> type[SharedEncoding]:
        return ENCODINGS[self.settings["encoding"]]

    def featurizer(self, max_length: int | None = None) -> Featurizer:
        return Featurizer(self.backend_tokenizer, self.parser, self.settings, max_length or self.model_max_length)

    def __call__(
        self,
        text: str | Sequence[str],
        text_pair: str | Sequence[str] | None = None,
        *,
        mentions: Sequence[Any] | None = None,
        heading: str | Sequence[str | None] | None = None,
        label_names: Sequence[str] | None = None,
        aspect_spans: CharSpan | Sequence[CharSpan] | None = None,
        parses: Parse | Sequence[Parse] | None = None,
        sentence_only: bool = False,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str | None = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Encode one text or a list of them, each with one aspect, or with all of its labelled `mentions`.

        The aspect is `text_pair`, or `aspect_spans` (character offsets), or marked in the text as `[[aspect]]`.

        Args:
            mentions: For each text, its dicts of `aspect`, `opinion`, `label` and `request`. A text then gives every
                target, and each of its fields has an entry for each sentence, which `pad` lays out as a batch.
            heading: With `mentions`, the heading of all texts or of each.
            label_names: With `mentions`, the model's labels in order, if they aren't this checkpoint's.
            parses: Used in place of spaCy's; see `Parse`.
            sentence_only: Return only the encoder's inputs, which need neither an aspect nor a parse.
            truncation: A text over `max_length` is always narrowed to the aspect's sentence or a window around
                it. That comes with a warning unless this is set.
        """
        for name, value in kwargs.items():
            if value is not None and _FIXED_OPTIONS.get(name) != value:
                hint = " The aspect goes in text_pair." if name.startswith("aspect") else ""
                raise TypeError(f"TCLTokenizer does not take {name}={value!r}.{hint}")
        is_single = isinstance(text, str)
        texts = _one_per_text(text, "text", None, is_single)
        terms = _one_per_text(text_pair, "text_pair", len(texts), isinstance(text_pair, str))
        is_one_span = aspect_spans is not None and len(aspect_spans) > 0 and not hasattr(aspect_spans[0], "__len__")
        spans = _one_per_text(aspect_spans, "aspect_spans", len(texts), is_one_span)
        given = _one_per_text(parses, "parses", len(texts), isinstance(parses, Mapping))
        for item in texts:
            if not isinstance(item, str):
                raise ValueError(f"Each text must be a string, not {item!r}.")
            check_length(item)
        texts = [encodable(item) for item in texts]

        featurizer = self.featurizer(max_length)
        if mentions is not None:
            if sentence_only or any(each is not None for each in (text_pair, aspect_spans, parses)):
                raise ValueError("mentions can't go with text_pair, aspect_spans, parses or sentence_only.")
            lists = _one_per_text(mentions, "mentions", len(texts), is_single)
            headings = _one_per_text(heading, "heading", len(texts), isinstance(heading, str))
            names = label_names or self.init_kwargs.get("label_names", DEFAULT_LABELS)
            rows = self._taught_rows(featurizer, texts, lists, headings, names)
        elif heading is not None or label_names is not None:
            raise ValueError("heading and label_names go with mentions.")
        elif sentence_only:
            rows = [_sentence_row(featurizer, item) for item in texts]
        else:
            located = [locate_aspect(*arguments) for arguments in zip(texts, terms, spans, strict=True)]
            rows = _aspect_rows(featurizer, located, given, warn=not truncation)
        wanted = [*self.model_input_names, *(() if mentions is None else _TARGETS)]
        fields = {name: [row[name] for row in rows] for name in wanted if not rows or name in rows[0]}
        if is_single and return_tensors is None and (mentions is None or not padding):
            fields = {name: values[0] for name, values in fields.items()}
        return self.pad(
            fields,
            padding=padding,
            max_length=featurizer.max_length if padding == "max_length" else None,
            pad_to_multiple_of=pad_to_multiple_of,
            return_tensors=return_tensors,
        )

    def _taught_rows(
        self,
        featurizer: Featurizer,
        texts: Sequence[str],
        mentions: Sequence[Any],
        headings: Sequence[str | None],
        label_names: Sequence[str],
    ) -> list[Row]:
        examples, kinds = [], set[str]()
        for at, (text, own, heading) in enumerate(zip(texts, mentions, headings, strict=True)):
            points = [checked_point(each, text, f"Text {at}", label_names) for each in ([] if own is None else own)]
            kinds.update("negative" if point.kind == REQUEST else point.kind for point in points)
            examples.append(points_example(text, points, heading or ""))
        ids = label_ids(kinds, label_names, source="The data")
        made = example_rows(examples, featurizer, ids, opinions=True)
        return [{name: [row[name] for row in own] for name in (*self.model_input_names, *_TARGETS)} for own in made]

    def _laid_out(self, fields: Mapping[str, Any], length: int | None, multiple: int, tensors: Any) -> BatchEncoding:
        """Texts that came with their mentions, as one batch of sentences."""
        names = [name for name in (*self.model_input_names, *_TARGETS) if name in fields]
        values = ([_as_list(sentence) for text in fields[name] for sentence in text] for name in names)
        rows = [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)] or [dict.fromkeys(names, ())]
        shape = shape_of(rows)
        pieces, words = (max(size, length or 0) for size in (shape.pieces, shape.words))
        shape = shape._replace(pieces=pieces + -pieces % multiple, words=words + -words % multiple)
        batch = pad_rows(rows, pad_token_id=self.pad_token_id, shape=shape)
        return BatchEncoding({name: value.tolist() for name, value in batch.items()}, tensor_type=tensors)

    def pad(
        self,
        encoded_inputs: Any,
        padding: Any = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: Any = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Pad as any tokenizer does, and pad the fields that count words, not pieces, to a length of their own."""
        if (kwargs.get("padding_side") or self.padding_side) != "right":
            raise ValueError("TCL pads on the right: word_starts and word_ends count pieces from the left.")
        if not isinstance(encoded_inputs, Mapping):
            encoded_inputs = {name: [row[name] for row in encoded_inputs] for name in encoded_inputs[0]}
        if "request_tags" in encoded_inputs and "sentence_index" not in encoded_inputs:
            if padding in (False, None, "do_not_pad"):
                if return_tensors is not None:
                    raise ValueError("Texts with mentions need padding=True to become tensors.")
                return BatchEncoding(dict(encoded_inputs))
            length = (max_length or self.model_max_length) if padding == "max_length" else None
            return self._laid_out(encoded_inputs, length, pad_to_multiple_of or 1, return_tensors)
        ours = (*WORD_FIELDS, *ASPECT_FIELDS, "span_tags", "opinion_tags")
        by_word = {name: value for name, value in encoded_inputs.items() if name in ours}
        by_piece = {name: value for name, value in encoded_inputs.items() if name not in by_word}
        options = {"padding": padding, "max_length": max_length, "pad_to_multiple_of": pad_to_multiple_of}
        padded = dict(super().pad(by_piece, return_tensors=return_tensors, **options, **kwargs))
        if return_tensors is None and hasattr(padded["input_ids"], "shape"):
            return_tensors = (
                "pt" if hasattr(padded["input_ids"], "device") and hasattr(padded["input_ids"], "to") else "np"
            )

        for name, value in by_word.items():
            is_batch = len(value) > 0 and getattr(value[0], "ndim", isinstance(value[0], list | tuple))
            rows = [_as_list(row) for row in (value if is_batch else [value])]
            if padding not in (False, None, "do_not_pad") and len(value):
                width = max(map(len, rows))
                if padding == "max_length":
                    width = max(width, max_length or self.model_max_length)
                width += -width % (pad_to_multiple_of or 1)
                rows = [row + [IGNORED if name in TAG_FIELDS else 0] * (width - len(row)) for row in rows]
            padded[name] = rows if is_batch else rows[0]
        return BatchEncoding(padded, tensor_type=return_tensors)


def _as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _part_symbols(backend: Any) -> None:
    """WordPiece takes "terrible" and an emoji against it for one word, which is then unknown as a whole."""
    if isinstance(backend.model, models.WordPiece) and b"Isolated" not in backend.pre_tokenizer.__getstate__():
        symbols = Regex(r"[\p{S}\p{P}\p{No}\p{Cn}]\p{M}*|[\x{FE00}-\x{FE0F}\x{20E3}]+")
        parted = pre_tokenizers.Split(symbols, "isolated")
        backend.pre_tokenizer = pre_tokenizers.Sequence([parted, backend.pre_tokenizer])


def _one_per_text(value: Any, name: str, count: int | None, is_single: bool) -> list[Any]:
    if count is not None and (value is None or is_single):
        return [value] * count
    if not is_single and not isinstance(value, Iterable):
        raise ValueError(f"{name} must be a string or a list, not {value!r}.")
    values = [value] if is_single else list(value)
    if count is not None and len(values) != count:
        raise ValueError(f"There are {count} texts but {len(values)} entries in {name}; give one for each text.")
    return values


def locate_aspect(text: str, term: str | None, span: CharSpan | None) -> tuple[str, CharSpan]:
    if span is not None:
        start, end = map(int, span)
        if not 0 <= start < end <= len(text) or not text[start:end].strip():
            raise ValueError(f"The aspect span ({start}, {end}) covers no word of the text {text[:80]!r}.")
        if term is not None and not is_same_term(text[start:end], str(term)):
            raise ValueError(f"The aspect span ({start}, {end}) covers {text[start:end]!r}, not the aspect {term!r}.")
        return text, (start, end)
    markers = Markers(text)
    plain, marked = markers.plain, markers.spans
    if term is None:
        if len(marked) != 1:
            raise ValueError(
                f"{text[:80]!r} has {len(marked)} marked aspects, and needs one. Write it as [[aspect]], or pass it "
                "as the second argument (text_pair) or in aspect_spans."
            )
        return plain, marked[0]
    if not isinstance(term, str):
        raise ValueError(f"An aspect must be a string, not {term!r}.")
    mentions = markers.mentions(encodable(term))
    if not mentions:
        raise ValueError(f"The aspect {term!r} is not in the text {text[:80]!r} (only whole words match).")
    if len(mentions) > 1:
        warnings.warn(
            f"The aspect {term!r} occurs {len(mentions)} times, and the first is used. To choose another, mark it "
            f"as [[{term}]] or pass aspect_spans.",
            stacklevel=4,
        )
    return plain, mentions[0]


def _sentence_row(featurizer: Featurizer, text: str) -> Row:
    pieces = featurizer.pieces(text)
    if len(pieces.ids) > featurizer.max_length:
        raise ValueError(
            f"The text has {len(pieces.ids)} word pieces and the window holds {featurizer.max_length}. "
            "Split it into sentences first."
        )
    return featurizer.piece_fields(pieces)


def _aspect_rows(
    featurizer: Featurizer, located: Sequence[tuple[str, CharSpan]], parses: Sequence[Parse | None], *, warn: bool
) -> list[Row]:
    passages = []
    for (text, span), parse in zip(located, parses, strict=True):
        if parse is not None:
            check_parse(text, parse)
        (passage,) = featurizer.passages(text, [span], split=False, parse=parse)
        if warn and len(passage.text) < len(text.strip()):
            warnings.warn(
                f"A text is longer than {featurizer.max_length} word pieces, so only the part around its aspect is "
                "read. Pass truncation=True to accept that silently.",
                stacklevel=3,
            )
        passages.append(passage)
    return [
        {name: value[0] if name in ASPECT_FIELDS else value for name, value in row.items()}
        for (row,) in featurizer.rows(passages)
    ]


TCLTokenizer.register_for_auto_class()
