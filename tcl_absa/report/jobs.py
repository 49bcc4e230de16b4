"""Topics and the report for a job of `predict`, or afterwards from its output."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from modeling_tcl.reviews import Mention, Review, Topics

from ..console import say
from ..prediction.files import Insight, Judged
from ..prediction.word_forms import singular, spelling_key
from ..tables.review_files import ReviewFile
from ..topics.encoder import topic_encoder
from ..topics.filing import Filed, Filing, encoder_name
from ..topics.lists import OTHER, topics_text
from .dimensions import ColumnChoice, find_dimensions
from .judged_file import JudgedFile
from .tallies import SortedReview

Filer = Callable[[str, Mention], Filed]  # takes a review's text and one of its mentions
Reviews = Callable[[], Iterable[Review]]  # starts a pass


def sort_mentions(
    reviews: Reviews, topics: Topics | Literal["auto"] | None, *, by_aspect: bool = False
) -> tuple[Filer, Topics | None]:
    """What gives each of these reviews' mentions its topic and issue, and the topics, if it goes by meaning.

    Args:
        topics: With None they are found too, but the work does without the encoder if it has to.
        by_aspect: The user listed the aspects, so with None those are the topics.
    """
    if topics is None and by_aspect:
        return lambda _, mention: Filed(mention.aspect or OTHER), None
    try:
        filing = Filing(reviews, None if isinstance(topics, str) else topics)
    except OSError as error:
        if topics is not None:
            raise
        say(f"Warning: the report ranks literal words, not topics. {error}")
        return lambda _, mention: Filed(singular(spelling_key(mention.aspect)) or OTHER), None
    return filing, filing.headings.topics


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
            listed = None if isinstance(self.topics, str) else self.topics
            topic_encoder(encoder_name((request.text for _, _, request in source), listed))

        def finish(judged: Judged) -> Insight:
            filer, files = self._sort(lambda: (review for _, _, review in judged.rows()), bool(source.choice.topics))
            if self.report and dimensions:
                from .report import make_report  # its libraries take seconds to import

                rows = (
                    SortedReview(number, cells, review, [filer(review.text, each) for each in review.mentions])
                    for number, cells, review in judged.rows()
                )
                files[self.report] = make_report(
                    source.choice.path.name, rows, judged.labels, dimensions, judged.remarks
                )
            return Insight(None if self.topics is None else filer, files)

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
            filer, files = self._sort(judged.as_reviews, judged.has_listed_aspects)
            judged.file_under(filer)
        rows = (each.sorted() for each in judged.reviews)
        return files | {self.report: make_report(title, rows, judged.labels, dimensions, judged.remarks)}

    def _sort(self, reviews: Reviews, by_aspect: bool) -> tuple[Filer, dict[Path, str]]:
        filer, found = sort_mentions(reviews, self.topics, by_aspect=by_aspect)
        if self.topics_path is None or found is None:
            return filer, {}
        say(f"Found {len(found)} topics. Edit {self.topics_path}, and pass it back with --topics.")
        return filer, {self.topics_path: topics_text(found)}
