"""Topics and the report for a job of `predict`, or afterwards from its output."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from modeling_tcl.reviews import Mention, Review, Topics

from ..checkpoints.sentence_encoder import ENGLISH, MULTILINGUAL, SentenceEncoder, sentence_encoder
from ..console import say
from ..prediction.files import Insight, Judged
from ..prediction.languages import LanguageSample
from ..prediction.topics import topics_text
from ..prediction.word_forms import spelling_key
from ..tables.review_files import ReviewFile
from .dimensions import ColumnChoice, find_dimensions
from .discovery import discover_topics, literal_topics
from .glossary import OTHER, Translating
from .judged_file import JudgedFile
from .tallies import SortedReview
from .topics import TopicSorter, count_wordings

TopicOf = Callable[[Mention], str]
Reviews = Callable[[], Iterable[Review]]  # starts a pass


def encoder_for(texts: Iterable[str]) -> SentenceEncoder:
    if LanguageSample(texts).other_languages():
        return Translating(sentence_encoder(MULTILINGUAL))
    return sentence_encoder(ENGLISH)


def sort_mentions(
    reviews: Reviews, topics: Topics | Literal["auto"] | None, *, by_aspect: bool = False
) -> tuple[TopicOf, Topics | None]:
    """What gives each of these reviews' mentions its topic, and the topics, if it goes by meaning.

    Args:
        topics: With None they are found too, but the work does without the encoder if it has to.
        by_aspect: The user listed the aspects, so with None those are the topics.
    """
    if topics is None and by_aspect:
        return lambda mention: mention.aspect or OTHER, None
    wordings = count_wordings(reviews())
    try:
        encoder = encoder_for(review.text for review in reviews())
    except OSError as error:
        if topics is not None:
            raise
        say(f"Warning: the report ranks literal words, not topics. {error}")
        literal = literal_topics(wordings)
        return lambda mention: OTHER if mention.implicit else literal.get(spelling_key(mention.mention), OTHER), None
    found = discover_topics(wordings, encoder) if topics is None or isinstance(topics, str) else topics
    return TopicSorter(found, wordings, encoder), found


@dataclass(frozen=True)
class InsightJob:
    topics: Topics | Literal["auto"] | None = None
    topics_path: Path | None = None  # for those that are found
    report: Path | None = None
    columns: ColumnChoice = field(default_factory=ColumnChoice)

    def __call__(self, source: ReviewFile) -> Callable[[Judged], Insight]:
        """Check the input's columns before it is judged. What it returns does the work afterwards."""
        dimensions = self.report and find_dimensions(source.table, (cells for _, cells, _ in source), self.columns)
        if self.topics is not None:
            encoder_for(request.text for _, _, request in source)

        def finish(judged: Judged) -> Insight:
            topic_of, files = self._sort(lambda: (review for _, _, review in judged.rows()), bool(source.choice.topics))
            if self.report and dimensions:
                from .report import make_report  # its libraries take seconds to import

                rows = (SortedReview(*row, list(map(topic_of, row[2].mentions))) for row in judged.rows())
                files[self.report] = make_report(
                    source.choice.path.name, rows, judged.labels, dimensions, judged.remarks
                )
            return Insight(None if self.topics is None else topic_of, files)

        return finish

    def rebuild(self, judged: JudgedFile, title: str) -> dict[Path, str]:
        """The files to write. The output's own topics stand, unless the job has others."""
        from .report import make_report

        assert self.report is not None
        say(*(f"Warning: {remark}" for remark in judged.remarks))
        dimensions = find_dimensions(judged.table, (each.cells for each in judged.reviews), self.columns)
        files: dict[Path, str] = {}
        if self.topics is not None or not judged.has_topics:
            if judged.has_topics:
                say(f"The report takes the new topics, and not the topic column of {title} with any corrections there.")
            topic_of, files = self._sort(judged.as_reviews, judged.has_listed_aspects)
            for row in (row for each in judged.reviews for row in each.rows):
                row.topic = topic_of(row.mention)
        rows = (each.sorted() for each in judged.reviews)
        return files | {self.report: make_report(title, rows, judged.labels, dimensions, judged.remarks)}

    def _sort(self, reviews: Reviews, by_aspect: bool) -> tuple[TopicOf, dict[Path, str]]:
        topic_of, found = sort_mentions(reviews, self.topics, by_aspect=by_aspect)
        if self.topics_path is None or found is None:
            return topic_of, {}
        say(f"Found {len(found) - 1} topics. Edit {self.topics_path}, and pass it back with --topics.")
        return topic_of, {self.topics_path: topics_text(found)}
