"""What `predict` and `report` do with files: check the paths, bring a project up to date, and write from it."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import combinations, product
from pathlib import Path
from typing import Literal

from modeling_tcl.atomic import write_text
from modeling_tcl.checksums import file_sha256
from modeling_tcl.reviews import Topics

from ..checkpoints.records import UNFINISHED_SUFFIX
from ..console import progress_bar, say
from ..notices import Notice, counted
from ..outputs import check_output_file, sole_writer
from ..prediction.analyzer import Analyzer
from ..project.adding import Progress, add_file, file_named, remembered, remove_file
from ..project.exporting import Export, closing_line
from ..project.filing import file_for_a_report, file_mentions, needs_filing, open_encoder
from ..project.importing import import_judged
from ..project.judged_file import JudgedFile, is_judged
from ..project.judging import judge, model_identity, unjudged, use_model
from ..project.names import listed_topics, set_topics
from ..project.store import Project, check_name, is_project, open_project
from ..report.dimensions import ReportChoice, find_dimensions
from ..tables import open_table
from ..tables.review_files import InputChoice, ReviewFile
from ..tables.writers import check_output_table, check_width
from ..topics.lists import read_topics, topics_text

_LINES_FROM = 1000  # texts


@dataclass
class Outputs:
    """What a command is to write, and the topics that go into it."""

    output: Path | None = None
    report: Path | None = None
    topics_option: str | None = None
    choice: ReportChoice = field(default_factory=ReportChoice)
    sentences: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        self.topics: Topics | Literal["auto"] | None = None
        self.found_topics, self.lists = None, []
        if (option := self.topics_option) is not None and option.lower() == "auto":
            self.topics, beside = "auto", self.output or self.report
            self.found_topics = beside and beside.with_name(f"{beside.stem}-topics.txt")
        elif option is not None:
            if "," in option and not Path(option).exists():
                raise ValueError(
                    f"--topics takes a file with one topic a line, or auto, and there is no file {option}."
                )
            self.topics, self.lists = read_topics(Path(option), by_meaning=True), [Path(option)]

    def check(self, inputs: Sequence[Path | None]) -> None:
        """Say before the work starts what can't be written."""
        read = [*filter(None, inputs), *self.lists]
        targets = [path for path in (self.output, self.report, self.found_topics) if path is not None]
        for one, other in (*product(read, targets), *combinations(targets, 2)):
            if one.resolve() == other.resolve() or (one.exists() and other.exists() and os.path.samefile(one, other)):
                role = "an input, which is never overwritten" if one in read else "also the output"
                raise ValueError(f"{other} is {role}. Choose another name.")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm", ".json"):
            raise ValueError(f"Can't write {self.report}: the report's name must end in .html or .json.")
        for path in targets:
            (check_output_table if path is self.output else check_output_file)(path, overwrite=self.overwrite)

    def prepare(self, project: Project) -> None:
        """What can fail without the judging fails before it."""
        if self.report is not None or self.choice != ReportChoice():
            self.choice = self.choice.or_remembered(project)
            find_dimensions(project, self.choice)
            self.choice.remember(project)
        if self.output is not None:
            check_width(self.output, len(Export(project, topics=True).columns))
        if self.topics is not None:
            set_topics(project, self.topics)
            if unjudged(project):
                open_encoder(project)

    def write(self, project: Project, progress: Progress) -> str:
        """Returns the closing line."""
        is_temporary = bool(project.settings.job)
        if self.report is not None and self.topics is None:
            file_for_a_report(project, progress)
        else:
            file_mentions(project, progress)
        statuses = None
        if self.output is not None:
            has_topics = self.topics is not None if is_temporary else bool(project.settings.topics)
            export = Export(project, topics=has_topics, sentences=self.sentences)
            export.write(self.output)
            statuses = export.statuses
        self.write_report(project)
        return closing_line(project, statuses)

    def write_report(self, project: Project) -> None:
        if self.report is not None:
            from ..report.writing import write_report  # its libraries take seconds to import

            write_report(project, self.report, self.choice.or_remembered(project))
        if self.found_topics is not None:
            write_text(self.found_topics, topics_text(found := listed_topics(project)))
            say(Notice("found_topics", count=len(found), file=self.found_topics))


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A bar or, in a log file, a line at each tenth of the judging."""
    with progress_bar() as bar:
        task, tenths = bar.add_task("Starting", total=None), {0}

        def advance(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total or None)
            if bar.disable and stage == "Judging" and total >= _LINES_FROM and 10 * done // total not in tenths:
                tenths.add(10 * done // total)
                say(f"Judged {done:,} of {total:,} texts.")

        yield advance


@contextmanager
def _stoppable(remedy: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(Notice("stopped", remedy=remedy))
        raise


def predict_file(analyzer: Analyzer, choice: InputChoice, outputs: Outputs, *, resume: bool) -> str:
    """Through a temporary project beside the output, from which `--resume` goes on."""
    path = Path(f"{outputs.output or outputs.report}{UNFINISHED_SUFFIX}")
    with sole_writer(outputs.output, outputs.report):
        if path.exists() and not (resume or outputs.overwrite):
            raise FileExistsError(f"{path} holds an unfinished job. Pass --resume to go on or --overwrite to restart.")
        outputs.check([choice.path])
        source = ReviewFile(choice)
        options = {name: value for name, value in asdict(choice).items() if name != "path"}
        job = json.loads(
            json.dumps({"input": file_sha256(choice.path), "checkpoint": model_identity(analyzer), **options})
        )
        if not resume:
            path.unlink(missing_ok=True)
        is_new = not path.exists()
        try:
            with (
                open_project(path, "create", durable=False) as project,
                _stoppable(" with --resume"),
                shown_progress() as progress,
            ):
                _start_or_resume(project, job)
                use_model(project, analyzer, is_chosen=True)
                add_file(project, source, progress)
                outputs.prepare(project)
                is_new = False if project.value("SELECT 1 FROM texts WHERE status NOT NULL") else is_new
                judge(project, analyzer._reader, progress)
                is_new = False
                line = outputs.write(project, progress)
        except ValueError:
            if is_new:
                path.unlink(missing_ok=True)
            raise
        except OSError as error:
            is_of_writing = error.errno and not isinstance(error, FileNotFoundError)
            reason = f"Can't write {outputs.output or outputs.report}: {error.strerror}." if is_of_writing else error
            raise OSError(f"{reason} What was judged is kept: put that right, and add --resume.") from error
        path.unlink()
    return line


def _start_or_resume(project: Project, job: dict[str, object]) -> None:
    if not project.settings.job:
        project.remember(job=json.dumps(job))
    elif changed := [name for name, value in job.items() if json.loads(project.settings.job).get(name) != value]:
        raise ValueError(
            f"--resume needs the same job as {project.path}, but these differ: {', '.join(changed)}. "
            "Repeat its command, or start again with --overwrite."
        )
    else:
        total = project.value("SELECT count(*) FROM texts")
        say(Notice("resuming", done=total - unjudged(project), total=total))


def update_project(
    path: Path,
    choice: InputChoice | None,
    outputs: Outputs,
    *,
    removed: str | None,
    chosen_model: Callable[[], Analyzer] | None,
    own_model: Callable[[Project], Analyzer],
) -> str:
    """A model is loaded only if one is named, or if there is something to judge."""
    outputs.check([check_name(path), choice.path if choice else None])
    is_new = not path.exists()
    try:
        with (
            sole_writer(outputs.output, outputs.report),
            open_project(path, "create" if choice else "write") as project,
            _stoppable(""),
            shown_progress() as progress,
        ):
            analyzer = chosen_model and chosen_model()
            with project.transaction():
                if removed is not None:
                    count = remove_file(project, file_named(project, removed))
                    say(f"{removed} is out, with {counted(count, 'review')}.")
                if choice is not None:
                    choice, table = remembered(choice, project.settings)
                    if is_judged(table):
                        import_judged(project, JudgedFile(table, choice.text_columns))
                    else:
                        add_file(project, ReviewFile(choice, table), progress)
                if analyzer or unjudged(project):
                    analyzer = analyzer or own_model(project)
                    use_model(project, analyzer, is_chosen=chosen_model is not None)
                outputs.prepare(project)
            is_new = False
            if analyzer:
                judge(project, analyzer._reader, progress)
            return outputs.write(project, progress)
    except ValueError:
        if is_new:
            path.unlink(missing_ok=True)
        raise


def write_report(source: InputChoice, outputs: Outputs) -> str:
    """From a project, which is only read unless it lacks topics; or from an export, through a temporary one."""
    with sole_writer(outputs.report), shown_progress() as progress:
        outputs.check([source.path])
        if is_project(source.path):
            with open_project(source.path) as project:
                if outputs.topics is None and not needs_filing(project):
                    outputs.write_report(project)
                    return closing_line(project)
            with open_project(source.path, "write", checked=False) as project:
                outputs.prepare(project)
                return outputs.write(project, progress)
        table = open_table(source.path, header_names=["prediction"], sheet=source.sheet, encoding=source.encoding)
        judged = JudgedFile(table, source.text_columns)
        with (
            tempfile.TemporaryDirectory() as folder,
            open_project(Path(folder, "judged.tcl"), "create", durable=False) as project,
        ):
            project.remember(job="report")
            if outputs.topics is not None and "topic" in judged.own:
                say(Notice("topics_replaced", file=source.path.name))
            import_judged(project, judged, topics=outputs.topics is None)
            outputs.prepare(project)
            return outputs.write(project, progress)
