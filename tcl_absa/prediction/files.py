"""Judging a whole file: check it, judge it into a journal, then write the output and the report from that."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import combinations, islice, product, tee
from pathlib import Path
from typing import Any, NamedTuple, get_args

from modeling_tcl.atomic import write_text
from modeling_tcl.checksums import file_sha256
from modeling_tcl.chunks import read_in_chunks
from modeling_tcl.reviews import Mention, Review, ReviewReader, Status
from modeling_tcl.spans import MAX_TEXT_CHARS, Markers

from ..checkpoints.records import UNFINISHED_SUFFIX
from ..console import progress_bar, say
from ..outputs import check_output_file, sole_writer
from ..tables.review_files import InputChoice, ReviewFile
from ..tables.table import column_key
from ..tables.writers import Column, check_output_table, check_width, columns_like, write_rows
from .columns import result_columns, result_records, result_rows
from .journal import Journal
from .languages import LanguageCount
from .word_forms import advice, near_misses

_WORDY_CHARS = 1_000_000  # of one review's text, over all of its rows


@dataclass(frozen=True)
class FileJob:
    input: InputChoice
    output: Path | None
    report: Path | None = None
    resume: bool = False
    overwrite: bool = False
    lists: Sequence[Path] = ()  # of aspects and topics, which the job has read
    sentences: bool = False  # write each mention's sentence in place of the whole text
    found_topics: Path | None = None
    on_progress: Callable[[int, int], None] | None = None  # takes the done and all reviews, in place of the bar

    @property
    def journal_path(self) -> Path:
        return Path(f"{self.output or self.report}{UNFINISHED_SUFFIX}")

    def check_paths(self) -> None:
        inputs = [self.input.path, *self.lists]
        if self.journal_path.exists() and not (self.resume or self.overwrite):
            raise FileExistsError(
                f"{self.journal_path} holds an unfinished job. Pass --resume to go on or --overwrite to restart."
            )
        check_targets(inputs, self.output, self.report, self.found_topics, overwrite=self.overwrite)


def check_targets(
    inputs: Sequence[Path], output: Path | None, report: Path | None, topics: Path | None, *, overwrite: bool
) -> None:
    """Say before the work starts what can't be written."""
    targets = [path for path in (output, report, topics) if path is not None]
    for one, other in (*product(inputs, targets), *combinations(targets, 2)):
        if one.resolve() == other.resolve() or (one.exists() and other.exists() and os.path.samefile(one, other)):
            role = "an input, which is never overwritten" if one in inputs else "also the output"
            raise ValueError(f"{other} is {role}. Choose another name.")
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Can't write {report}: the report's name must end in .html.")
    for path in targets:
        (check_output_table if path is output else check_output_file)(path, overwrite=overwrite)


class Judged(NamedTuple):
    """A finished job, as a report reads it."""

    labels: Sequence[str]
    rows: Callable[[], Iterator[tuple[int, list[Any], Review]]]  # starts a pass: number, cells and result
    remarks: list[str]


class Insight(NamedTuple):
    filer: Callable[[str, Mention], tuple[str, str]] | None = None  # from a text and its mention, its topic and issue
    files: Mapping[Path, str] = {}  # to be written beside the output


# It sees the input first, so that it can refuse it before the judging, and then gives what makes topics and the report.
Reporter = Callable[[ReviewFile], Callable[[Judged], Insight]]


def predict_file(reader: ReviewReader, job: FileJob, reporter: Reporter | None = None, *, model_id: str) -> str:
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


def _predict_file(reader: ReviewReader, job: FileJob, reporter: Reporter | None, model_id: str) -> str:
    source = ReviewFile(job.input, can_find=reader.finds_aspects)
    make_insight = reporter(source) if reporter else None
    total, columns = _survey(source, reader)
    if job.output is not None:
        check_width(job.output, len(columns) + len(result_columns(reader, topics=reporter is not None)))
    choice = {name: value for name, value in vars(job.input).items() if name != "path"}
    journal = Journal(job.journal_path, {"input": file_sha256(job.input.path), "checkpoint": model_id, **choice})
    done = 0
    if job.resume and journal.path.exists():
        done = journal.resume()
        say(f"Resuming after {done:,} of {total:,} reviews.")
    else:
        journal.start()

    reviews = read_in_chunks(reader, (request for _, _, request in islice(source, done, None)))
    try:
        with nullcontext(job.on_progress) if job.on_progress else _shown_progress(done, total) as advance:
            advance(done, total)
            journal.append(_advancing(reviews, advance, done, total))
    except KeyboardInterrupt:
        say("Stopped. Repeat the command with --resume to go on.")
        raise

    counts = _write_results(job, source, journal, columns, reader, make_insight)
    journal.path.unlink()
    statuses = ", ".join(f"{status} {counts[status]:,}" for status in get_args(Status))
    return f"{total:,} reviews, {counts['ok']:,} mentions; rows by status: {statuses}"


def _write_results(
    job: FileJob,
    source: ReviewFile,
    journal: Journal,
    columns: list[Column],
    reader: ReviewReader,
    make_insight: Callable[[Judged], Insight] | None,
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

    remarks += [f"Only the first {job.input.limit:,} rows were read."] if job.input.limit else []
    filer, files = make_insight(Judged(reader.labels, judged, remarks)) if make_insight else Insight()
    if job.output is not None:
        # The input's own aspect column stands in for ours.
        skip = int(source.aspect is not None and column_key(source.table.columns[source.aspect]) == "aspect")

        def rows() -> Iterator[list[Any]]:
            for _, cells, review in judged():
                filed = filer and [filer(review.text, mention) for mention in review.mentions]
                parts = _by_sentence(cells, review, source.text) if job.sentences else [(cells, review)]
                for at, (own_cells, part) in enumerate(parts):
                    yield from ([*own_cells, *row[skip:]] for row in result_rows(part, reader, filed and filed[at:]))

        added = list(result_columns(reader, topics=filer is not None).items())[skip:]
        write_rows(job.output, columns + added_columns(source.table.columns, added), rows())
    for path, text in files.items():
        write_text(path, text)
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


@contextmanager
def _shown_progress(start: int, size: int) -> Iterator[Callable[[int, int], None]]:
    """A bar or, in a log file, a line at each tenth."""
    with progress_bar() as bar:
        task = bar.add_task("Judging", total=size, completed=start)

        def advance(count: int, total: int) -> None:
            if not bar.disable:
                bar.update(task, completed=count)
            elif total >= 1000 and count > start and count % (total // 10) == 0:
                say(f"Judged {count:,} of {total:,} reviews.")

        yield advance


def _advancing(
    reviews: Iterator[Review], advance: Callable[[int, int], None], done: int, total: int
) -> Iterator[Review]:
    for count, review in enumerate(reviews, done + 1):
        yield review
        advance(count, total)


def _survey(source: ReviewFile, reader: ReviewReader) -> tuple[int, list[Column]]:
    """Read the input once, so that a broken row stops the job before it starts. Returns its size and columns."""
    table = source.table
    columns = columns_like(table)
    total, has_words, languages = 0, False, LanguageCount(reader)
    for number, cells, request in source:
        total += 1
        languages.note(request.text)
        has_words = has_words or any(map(str.isalpha, request.text))
        for column, cell in zip(columns, cells, strict=True):
            column.note(cell)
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
    if remark := languages.remark():
        say(remark)
    if not has_words:
        say("Warning: that column holds no words. If the reviews are in another, name it with --text-column.")
    return total, columns


def added_columns(taken: Sequence[str], kinds: Iterable[tuple[str, type]]) -> list[Column]:
    keys = set(map(column_key, taken))
    added = []
    for name, kind in kinds:
        while column_key(name) in keys:
            name += "_tcl"
        added.append(Column(name, {kind}))
    return added
