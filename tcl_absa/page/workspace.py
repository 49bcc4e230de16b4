"""One visitor's file, results, corrections and model, kept in a folder that only their browser's token leads to."""

import hashlib
import json
import re
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from modeling_tcl.atomic import atomic_folder, write_text

from ..checkpoints.cache import cache_root
from ..checkpoints.records import read_record_file
from ..console import listening, say
from ..prediction.analyzer import Analyzer
from ..prediction.files import FileJob, Insight, Judged, predict_file
from ..rendering import counted
from ..report.dimensions import find_dimensions
from ..tables.review_files import ReviewFile
from ..tables.writers import WRITERS
from .corrections import Corrections
from .fine_tuning import learn_corrections
from .notices import Notice, in_page_words
from .results import Results
from .tasks import Cancelled, Task
from .uploads import Preview, Settings, preview

MAX_UPLOAD_MB, MAX_REVIEWS = 200, 100_000
_FORMAT = 1
_CAN_BE_MENDED = re.compile("--sheet|--encoding")  # by a choice on the page


@lru_cache(maxsize=3)
def _open_results(path: Path, settings: Settings, _changed: int) -> Results:
    return Results(path, settings.text, settings.column_choice(), settings.listed_topics(), bool(settings.words))


@lru_cache(maxsize=2)
def _open_model(folder: Path, _changed: int) -> Analyzer:
    return Analyzer.from_pretrained(folder)


class Workspace:
    def __init__(self, folder: Path, served: Analyzer) -> None:
        self.folder, self.served = folder, served
        self.job, self.own_model = folder / "job", folder / "my-model"
        self.corrections = Corrections(folder / "corrections.json")
        self.task = Task()
        state = read_record_file(folder / "state.json") if (folder / "state.json").is_file() else {}
        self.settings = Settings(**state.get("settings", {}))  # those of the results, once there are any
        self.notices = [Notice(*each) for each in state.get("notices", ())]
        self.uses_own_model: bool = state.get("uses_own_model", False)

    def save(self) -> None:
        state = {"settings": asdict(self.settings), "notices": self.notices, "uses_own_model": self.uses_own_model}
        write_text(self.folder / "state.json", json.dumps({"format_version": _FORMAT, **state}))

    @property
    def upload(self) -> Path | None:
        return next((self.job / "input").glob("*"), None)

    @property
    def output(self) -> Path:
        upload = self.upload or Path("reviews")
        suffix = upload.suffix.lower()
        return self.job / f"{upload.stem}-judged{suffix if suffix in WRITERS and suffix != '.txt' else '.csv'}"

    @property
    def analyzer(self) -> Analyzer:
        return _open_model(self.own_model, self.own_model.stat().st_mtime_ns) if self.uses_own_model else self.served

    @property
    def has_failed(self) -> bool:
        return any(notice.kind == "error" for notice in self.notices)

    def results(self, settings: Settings | None = None) -> Results | None:
        if not self.output.is_file():
            return None
        return _open_results(self.output, settings or self.settings, self.output.stat().st_mtime_ns)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """What is said or goes wrong in the block becomes the page's notices."""
        hidden, self.notices = (self.job / "input", self.job, self.folder), []
        try:
            with listening(lambda line: self.notices.append(in_page_words("note", line, *hidden))):
                yield
        except Cancelled:
            self.notices = [Notice("note", "Cancelled. Nothing has changed.")]
        except (ValueError, OSError, ImportError, ArithmeticError) as error:
            self.notices.insert(0, in_page_words("error", str(error), *hidden))
        except Exception as error:
            traceback.print_exc()
            self.notices.insert(0, Notice("error", f"The server failed ({type(error).__name__}). Its log says why."))

    def _check_idle(self) -> None:
        if self.task.is_running:
            raise ValueError("A job of yours is still running. Wait for it, or cancel it.")

    def start(self, work: Callable[[Task], str]) -> None:
        """Run `work` in the background. It returns its closing line."""
        self._check_idle()
        self.task = task = Task()

        def run() -> None:
            with self.reporting(), task:
                self.notices.insert(0, Notice("done", work(task)))
                self.save()

        task.start(run)

    def take(self, path: Path) -> None:
        """A copy, since Gradio deletes an upload after an hour. If readable, it replaces the last file and results."""
        self._check_idle()
        if path.stat().st_size > MAX_UPLOAD_MB * 10**6:
            raise ValueError(f"The file is over {MAX_UPLOAD_MB} MB, the limit for the page. Use `tcl-absa predict`.")
        try:
            preview(path, Settings())
        except ValueError as error:
            if not _CAN_BE_MENDED.search(str(error)):
                raise
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_folder(self.job) as job:
            (job / "input").mkdir()
            shutil.copy(path, job / "input")
        self.settings, self.notices = Settings(), []
        self.save()

    def preview(self, settings: Settings) -> Preview | None:
        return preview(self.upload, settings) if self.upload else None

    def judge(self, settings: Settings, task: Task) -> str:
        if self.upload is None:
            raise ValueError("Choose a file first.")

        def check_columns(source: ReviewFile) -> Callable[[Judged], Insight]:
            find_dimensions(source.table, (cells for _, cells, _ in source), settings.column_choice())
            return lambda _: Insight()

        def advance(done: int, total: int) -> None:
            if total > MAX_REVIEWS:
                raise ValueError(f"The page takes {MAX_REVIEWS:,} reviews. For {total:,}, use `tcl-absa predict`.")
            task.at("Judging reviews", done, total) if done < total else task.at("Saving the results")

        task.at("Checking the file")
        settings.listed_topics()
        job = FileJob(settings.input_choice(self.upload), self.output, overwrite=True, on_progress=advance)
        try:
            predict_file(self.analyzer._reader, job, check_columns, model_id="served")
        finally:
            job.journal_path.unlink(missing_ok=True)
        self.settings = replace(settings, topics="")
        self.save()
        closing = self.sort(settings.topics, task)
        if (results := self.results()) and (lost := results.not_found_again(self.corrections)):
            say(
                f"Mentions that you checked, and that this judging did not find: {lost:,}. Fine-tuning still uses them."
            )
        return closing

    def sort(self, topics: str, task: Task) -> str:
        """Give the judged mentions these topics."""
        task.stage, task.total = "Sorting the mentions into topics", 0
        if (results := self.results(settings := replace(self.settings, topics=topics))) is None:
            raise ValueError("Judge the file first.")
        self.settings = settings
        return f"{counted(len(results.judged.reviews), 'review')}, with {counted(len(results.entries), 'mention')}."

    def fine_tune(self, task: Task) -> str:
        """Always from the served model, on every correction so far."""
        rows, origin = list(self.corrections.training_rows()), self.served._origin
        if origin is None:
            raise ValueError("This page's model was not loaded from a checkpoint, so it can't be fine-tuned.")
        if not any(row["prediction"] for row in rows):
            raise ValueError("Correct or confirm some sentiments under “Mentions” first.")
        learn_corrections(origin.name, origin.revision, rows, self.own_model, task)
        self.uses_own_model = True
        return "Your model is ready, and now judges your texts. “Judge the file again” applies it to this file."

    def erase(self) -> None:
        self._check_idle()
        shutil.rmtree(self.folder, ignore_errors=not self.folder.exists())
        _open_results.cache_clear()
        self.corrections, self.settings, self.uses_own_model = Corrections(self.corrections.path), Settings(), False


class Workspaces:
    def __init__(self, served: Analyzer) -> None:
        self.served = served
        self._open: dict[str, Workspace] = {}

    def __call__(self, token: object) -> Workspace:
        if not is_token(token):
            raise ValueError("The page has not finished loading. Reload it.")
        name = hashlib.sha256(str(token).encode()).hexdigest()[:32]
        return self._open.get(name) or self._open.setdefault(name, Workspace(cache_root() / "page" / name, self.served))


def is_token(token: object) -> bool:
    return isinstance(token, str) and bool(re.fullmatch("[0-9a-f]{32}", token))
