"""Judging a whole file: check it, judge it into a journal, then write the output and the report from that."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, product, tee
from pathlib import Path
from typing import Any, NamedTuple, get_args

from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Review, ReviewReader, Status
from modeling_tcl.spans import MAX_TEXT_CHARS, Markers
from preprocessing.atomic import check_output_file, write_text
from preprocessing.cache import file_sha256, sole_writer
from preprocessing.review_files import InputChoice, ReviewFile
from preprocessing.tables.table import column_key
from preprocessing.tables.writers import Column, check_output_table, check_width, write_rows

from ..checkpoints.loading import UNFINISHED_SUFFIX
from ..console import progress_bar, say
from .columns import result_columns, result_records, result_rows
from .journal import Journal
from .word_forms import advice, near_misses

_WORDY_CHARS = 1_000_000  # of one review's text, over all of its rows


@dataclass(frozen=True)
class FileJob:
    input: InputChoice
    output: Path | None
    report: Path | None = None
    resume: bool = False
    overwrite: bool = False
    topics_file: Path | None = None
    sentences: bool = False  # write each mention's sentence in place of the whole text

    @property
    def journal_path(self) -> Path:
        return Path(f"{self.output or self.report}{UNFINISHED_SUFFIX}")

    def check_paths(self) -> None:
        """Say before the work starts what can't be written."""
        targets = [path for path in (self.output, self.report) if path is not None]
        inputs = [path for path in (self.input.path, self.topics_file) if path is not None]
        for one, other in (*product(inputs, targets), *combinations(targets, 2)):
            if one.resolve() == other.resolve() or (one.exists() and other.exists() and os.path.samefile(one, other)):
                role = "an input, which is never overwritten" if one in inputs else "also the output"
                raise ValueError(f"{other} is {role}. Choose another name.")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Can't write {self.report}: the report's name must end in .html.")
        if self.journal_path.exists() and not (self.resume or self.overwrite):
            raise FileExistsError(
                f"{self.journal_path} holds an unfinished job. Pass --resume to go on or --overwrite to restart."
            )
        for path in targets:
            (check_output_table if path is self.output else check_output_file)(path, overwrite=self.overwrite)


class Judged(NamedTuple):
    """A finished job, as a report reads it."""

    labels: Sequence[str]
    rows: Callable[[], Iterator[tuple[int, list[Any], Review]]]  # starts a pass: number, cells and result
    remarks: list[str]


# It sees the input first, so that it can refuse it before the judging, and then gives what makes the page.
Reporter = Callable[[ReviewFile], Callable[[Judged], str]]


def predict_file(reader: ReviewReader, job: FileJob, reporter: Reporter, *, model_id: str) -> str:
    """Do the job, and return the line that counts the reviews, the mentions and each status."""
    with sole_writer(job.output, job.report):
        job.check_paths()
        try:
            return _predict_file(reader, job, reporter, model_id)
        except OSError as error:
            if not job.journal_path.exists():
                raise
            reason = f"Can't write {job.output or job.report}: {error.strerror}." if error.errno else error
            raise OSError(f"{reason} What was judged is kept: put that right, and add --resume.") from error


def _predict_file(reader: ReviewReader, job: FileJob, reporter: Reporter, model_id: str) -> str:
    source = ReviewFile(job.input, can_find=reader.finds_aspects)
    make_report = reporter(source)
    total, columns = _survey(source, reader)
    if job.output is not None:
        check_width(job.output, len(columns) + len(result_columns(reader)))
    choice = {name: value for name, value in vars(job.input).items() if name != "path"}
    journal = Journal(job.journal_path, {"input": file_sha256(job.input.path), "checkpoint": model_id, **choice})
    done = 0
    if job.resume and journal.path.exists():
        done = journal.resume()
        say(f"Resuming after {done:,} of {total:,} reviews.")
    else:
        journal.start()

    with progress_bar() as bar:
        reviews = read_in_chunks(reader, (request for _, _, request in islice(source, done, None)))
        task = bar.add_task("Judging", total=total, completed=done)
        try:
            journal.append(_advancing(reviews, bar, task, done, total))
        except KeyboardInterrupt:
            say("Stopped. Repeat the command with --resume to go on.")
            raise

    counts = _write_results(job, source, journal, columns, reader, make_report)
    journal.path.unlink()
    statuses = ", ".join(f"{status} {counts[status]:,}" for status in get_args(Status))
    return f"{total:,} reviews, {counts['ok']:,} mentions; rows by status: {statuses}"


def _write_results(
    job: FileJob,
    source: ReviewFile,
    journal: Journal,
    columns: list[Column],
    reader: ReviewReader,
    make_report: Callable[[Judged], str],
) -> Counter[str]:
    """Write the output and the report. Returns the number of rows of each status."""

    def judged() -> Iterator[tuple[int, list[Any], Review]]:
        rows, again = tee(source)
        reviews = journal.reviews(request.text for _, _, request in again)
        return ((number, cells, review) for (number, cells, _), review in zip(rows, reviews, strict=True))

    counts: Counter[str] = Counter()
    topics = job.input.topics or {}
    unseen, misses, wordy = dict.fromkeys(topics), set(), []
    for number, _, review in judged():
        wordy += [number] if len(review.text) * len(review.mentions) > _WORDY_CHARS else []
        misses |= near_misses(review.text, topics, review.not_mentioned) if topics and review.not_mentioned else set()
        counts.update(record["status"] for record in result_records(review))
        for mention in review.mentions:
            unseen.pop(mention.aspect, None)
    remarks = [f"No review mentions {', '.join(map(repr, unseen))}."] if unseen else []
    say(*(f"Warning: {remark} Only whole words match; give --aspect once for each term." for remark in remarks))
    say(*(f"Warning: {line}" for line in advice(misses, topics)))
    if wordy and job.output is not None and not job.sentences:
        say(
            f"Warning: each mention's row repeats its review, so long ones, as in row {wordy[0]}, make the output "
            "large. --sentences writes the mention's sentence instead."
        )

    page = None
    if job.report is not None:
        remarks += [f"Only the first {job.input.limit:,} rows were read."] if job.input.limit else []
        page = make_report(Judged(reader.labels, judged, remarks))
    if job.output is not None:
        # The input's own aspect column stands in for ours.
        skip = int(source.aspect is not None and column_key(source.table.columns[source.aspect]) == "aspect")
        whole = ((cells, review) for _, cells, review in judged())
        parts = (part for pair in whole for part in _by_sentence(*pair, source.text)) if job.sentences else whole
        rows = ([*cells, *row[skip:]] for cells, review in parts for row in result_rows(review, reader))
        write_rows(job.output, columns + _added_columns(source.table.columns, reader, skip), rows)
    if job.report is not None and page is not None:
        write_text(job.report, page)
    return counts


def _by_sentence(cells: list[Any], review: Review, text: int) -> Iterator[tuple[list[Any], Review]]:
    """Each mention as a review of its own sentence, from whose start its offsets then count."""
    for mention in review.mentions:
        start, end = min(mention.context[0], mention.mention_start), max(mention.context[1], mention.mention_end)
        start, end = start - 2 * review.text.endswith("[[", 0, start), end + 2 * review.text.startswith("]]", end)
        moved = replace(mention, mention_start=mention.mention_start - start, mention_end=mention.mention_end - start)
        yield (
            [*cells[:text], review.text[start:end], *cells[text + 1 :]],
            Review(review.text[start:end], "ok", (moved,)),
        )
    if review.not_mentioned or review.too_long or not review.mentions:
        yield cells, replace(review, mentions=())


def _advancing(reviews: Iterator[Review], bar: Any, task: Any, done: int, total: int) -> Iterator[Review]:
    """Move the bar or, in a log file, write a line at each tenth."""
    for count, review in enumerate(reviews, done + 1):
        yield review
        bar.advance(task)
        if bar.disable and total >= 1000 and count % (total // 10) == 0:
            say(f"Judged {count:,} of {total:,} reviews.")


def _survey(source: ReviewFile, reader: ReviewReader) -> tuple[int, list[Column]]:
    """Read the input once, so that a broken row stops the job before it starts. Returns its size and columns."""
    table = source.table
    arrow_types = [*(() if table.schema is None else table.schema.types), *[None] * len(table.columns)]
    columns = [
        Column(name, set(), arrow_types[at], table.number_formats.get(at)) for at, name in enumerate(table.columns)
    ]
    total, has_words = 0, False
    for number, cells, request in source:
        total += 1
        has_words = has_words or any(map(str.isalpha, request.text))
        for column, cell in zip(columns, cells, strict=True):
            if cell is not None:
                column.kinds.add(str if type(cell) is int and abs(cell) >= 2**53 else type(cell))
        if len(request.text) > MAX_TEXT_CHARS:
            say(
                f"Warning: {table.name}, row {number} has {len(request.text):,} characters and the limit is "
                f"{MAX_TEXT_CHARS:,}, so it gets the status too_long."
            )
        elif request.topics is None and request.text.strip() and not Markers(request.text).aspects:
            reader.check_can_find()
    if not total:
        raise ValueError(f"{table.name} has no rows below its header.")
    say(*table.notes)
    if not has_words:
        say("Warning: that column holds no words. If the reviews are in another, name it with --text-column.")
    return total, columns


def _added_columns(taken: Sequence[str], reader: ReviewReader, skip: int) -> list[Column]:
    keys = set(map(column_key, taken))
    added = []
    for name, kind in list(result_columns(reader).items())[skip:]:
        while column_key(name) in keys:
            name += "_tcl"
        added.append(Column(name, {kind}))
    return added
