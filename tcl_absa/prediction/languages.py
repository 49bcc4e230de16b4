"""Which texts aren't in English, and reading each with a model that knows its language."""

import re
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from modeling_tcl.cleaning import CountPieces
from modeling_tcl.reviews import Known, Request, Review, ReviewReader

from ..checkpoints.ready import MULTILINGUAL_MODEL
from ..console import say
from ..notices import Notice

ENGLISH = "en"
_WORD = re.compile(r"[^\W\d_]+")
_LINK = re.compile(r"(?:https?://|www\.|[@&]|\[\[[A-Z]+:)\S+")
_READ_CHARS = 200
_FAMILIAR = 1.25  # pieces to a word. English that is this plain spares the detector's second of start-up
# Probabilities of English, and how much likelier another language must be in between.
_SURELY_NOT, _PERHAPS_NOT, _LEAD, _LEAST_WORDS = 0.002, 0.05, 10, 3
_LEAST_SHARE = 0.05  # of the text, for a warning
_WATCHED_TEXTS, _REMEMBERED_TEXTS = 200, 4096


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(text: str, count_pieces: CountPieces) -> str:
    """Its code. A text that is too short to tell counts as English.

    Args:
        count_pieces: That of an English encoder, which has one piece for most English words.
    """
    words = _WORD.findall(_LINK.sub(" ", text[: 4 * _READ_CHARS]).strip()[:_READ_CHARS].lower())
    letters = " ".join(words)
    if letters.isascii() and count_pieces(letters) <= _FAMILIAR * len(words):
        return ENGLISH
    ranked = _detector().rank(letters)
    (code, likeliest), english = ranked[0], dict(ranked)[ENGLISH]
    has_signs = len(words) >= _LEAST_WORDS or not letters.isascii()
    is_other = english < _SURELY_NOT or (english < _PERHAPS_NOT and has_signs and likeliest > _LEAD * english)
    return str(code) if is_other and code != "zxx" else ENGLISH  # that code means no language


def unread_texts(judged: Mapping[int, tuple[str, bool]]) -> list[int]:
    """Of texts that an unknown model has judged, each with whether it found anything: those that it can't read."""

    def is_foreign(text: str) -> bool:
        return bool(text.strip()) and language_of(text, len) != ENGLISH

    silent = [text for text, has_mentions in judged.values() if text.strip() and not has_mentions]
    sample = silent[:: len(silent) // _WATCHED_TEXTS + 1]
    if len(silent) <= _LEAST_SHARE * len(judged) or 3 * sum(map(is_foreign, sample)) < len(sample):
        return []
    foreign = [at for at, (text, _) in judged.items() if is_foreign(text)]
    return foreign if 2 * sum(judged[at][1] for at in foreign) < len(foreign) else []


def _language_teller(reader: ReviewReader) -> Callable[[str], str]:
    """It remembers the texts that are under way, since each is asked about twice."""
    return lru_cache(_REMEMBERED_TEXTS)(partial(language_of, count_pieces=reader.tokenizer.featurizer().count))


class EveryLanguageReader(ReviewReader):
    """An English model that hands other languages to a second one, which is opened when the first such text comes."""

    def __init__(self, english: ReviewReader, open_other: Callable[[], ReviewReader]) -> None:
        super().__init__(english.model, english.tokenizer)
        self._open_other, self._lock = open_other, threading.Lock()
        self._other: ReviewReader | None = None
        self.problem = ""  # why the second can't be opened
        self.language = _language_teller(english)

    def other(self) -> ReviewReader | None:
        with self._lock:
            if self._other is None and not self.problem:
                try:
                    self._other = self._open_other()
                except OSError as error:
                    self.problem = str(error)
        return self._other

    def reader_for(self, text: str) -> ReviewReader:
        return self if self.language(text) == ENGLISH else self.other() or self

    def read(self, requests: Sequence[Request], known: Known | None = None) -> list[Review]:
        is_own = [self.reader_for(request.text) is self for request in requests]
        own = iter(super().read([each for each, mine in zip(requests, is_own, strict=True) if mine], known))
        handed = [each for each, mine in zip(requests, is_own, strict=True) if not mine]
        others = iter(self._other.read(handed) if handed and self._other else ())
        return [next(own if mine else others) for mine in is_own]


class LanguageCount:
    """The languages of the texts that a reader is given, and what its user should know of them."""

    def __init__(self, reader: ReviewReader, texts: Iterable[str] = ()) -> None:
        self._reader = reader
        self._language = reader.language if isinstance(reader, EveryLanguageReader) else _language_teller(reader)
        self._is_english = reader.tokenizer.parser.language == ENGLISH
        self.texts: Counter[str] = Counter()
        for text in texts:
            self.note(text)

    def note(self, text: str) -> bool:
        """Returns whether a model that knows its language reads it."""
        if not (self._is_english and text.strip()):
            return True
        self.texts[code := self._language(text)] += 1
        return code == ENGLISH or self._reader.reader_for(text) is not self._reader

    def remark(self) -> Notice | None:
        """A warning, if the model can't read them."""
        others = Counter({code: count for code, count in self.texts.items() if code != ENGLISH})
        if not others:
            return None
        codes = ", ".join(code for code, count in others.most_common(5) if count >= _LEAST_SHARE * others.total())
        if not isinstance(self._reader, EveryLanguageReader):
            if others.total() < _LEAST_SHARE * self.texts.total():
                return None
            return Notice("english_only", codes=codes, model=MULTILINGUAL_MODEL)
        counts = {"codes": codes, "count": others.total(), "total": self.texts.total()}
        if self._reader.other() is None:
            return Notice("no_second_model", reason=self._reader.problem, **counts)
        return Notice("other_languages", model=MULTILINGUAL_MODEL, **counts)


class LanguageWatch:
    """Remarks at most once, on the first texts that an `Analyzer` is given."""

    def __init__(self) -> None:
        self._count: LanguageCount | None = None
        self._room = _WATCHED_TEXTS

    def watched(self, requests: Iterator[Request], reader: ReviewReader) -> Iterator[Request]:
        if self._room:
            self._count = self._count or LanguageCount(reader)
            for request in requests:
                self._count.note(request.text)
                self._room -= 1
                yield request
                if self._room <= 0:
                    break
            if remark := self._count.remark():
                self._room = 0
                if remark.level == "warning":
                    warnings.warn(remark.words("terminal"), stacklevel=1)
                else:
                    say(remark)
        yield from requests
