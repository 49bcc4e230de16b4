"""A labelled text, whatever format it came in."""

from dataclasses import dataclass, replace

from .parsing import Parse
from .spans import CharSpan, Edited


@dataclass(frozen=True)
class Span:
    """An aspect, as half-open character offsets. Without a label it is only to be found, not judged."""

    start: int
    end: int
    label: str | None
    group: str = ""  # ARTS: the source aspect that this is a variant of


@dataclass(frozen=True)
class Triplet:
    """An opinion's words, its sentiment, and one aspect that it is about, or None if the text names none."""

    aspect: CharSpan | None
    opinion: CharSpan
    label: str


@dataclass(frozen=True)
class Example:
    """A text with zero or more aspects."""

    text: str
    spans: tuple[Span, ...] = ()
    complete: bool = True  # all of its aspects are marked, so the other words are known not to be aspects
    is_review: bool = False  # may hold several sentences, and is split as `predict` would split it
    parse: Parse | None = None
    triplets: tuple[Triplet, ...] = ()
    complete_opinions: bool = False  # all of its opinions are marked
    terse_opinions: bool = False  # they are marked by their head words, not as whole phrases
    teaches_spans: bool = True  # False: its aspects are to be judged, but not to be found
    struck: tuple[CharSpan, ...] = ()  # known to be no mention
    original: str = ""  # the English text, if this is a translation
    heading: str = ""  # or the question that the text answers
    requests: tuple[CharSpan, ...] | None = None  # the mentions that are wishes; None if they aren't marked

    @property
    def labelled(self) -> list[Span]:
        return [span for span in self.spans if span.label is not None]

    def edited(self, edit: Edited) -> "Example":
        """With the edited text, less the spans of which nothing is left."""

        def moved(span: CharSpan | None) -> CharSpan | None:
            start, end = edit.in_plain(span) if span else (0, 0)
            words = edit.plain[start:end]
            start += len(words) - len(words.lstrip())
            return (start, start + len(words.strip())) if words.strip() else None

        spans = [(span, place) for span in self.spans if (place := moved((span.start, span.end)))]
        triplets = [(each, place) for each in self.triplets if (place := moved(each.opinion))]
        return replace(
            self,
            text=edit.plain,
            spans=tuple(replace(span, start=start, end=end) for span, (start, end) in spans),
            triplets=tuple(Triplet(moved(each.aspect), opinion, each.label) for each, opinion in triplets),
            struck=tuple(filter(None, map(moved, self.struck))),
            requests=self.requests and tuple(filter(None, map(moved, self.requests))),
        )
