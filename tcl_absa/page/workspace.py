"""One visitor's projects and models, kept in a folder that only their browser's token leads to."""

import hashlib
import json
import os
import re
import secrets
import shutil
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from modeling_tcl.atomic import write_text

from ..checkpoints.cache import cache_root
from ..checkpoints.ready import READY_MODELS
from ..checkpoints.records import read_json
from ..console import listening
from ..notices import Notice, notice_of
from ..prediction.analyzer import Analyzer
from ..project.store import SUFFIX, Project, Settings, open_project
from .tasks import Cancelled, Task

SERVED = "served"  # as the key of a model or a project: the one that the server was started with
OWN_MODEL = "my-model"
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]')


@lru_cache(maxsize=2)
def _open_model(name: str, revision: str | None, _changed: int) -> Analyzer:
    return Analyzer.from_pretrained(name, revision=revision)


def safe_name(name: str) -> str:
    """As a file's name, on any system."""
    stem, dot, suffix = _UNSAFE.sub("_", name).strip(" .").rpartition(".")
    return (f"{stem[:60]}{dot}{suffix[:10]}" if dot else suffix[:60]) or "reviews"


@dataclass
class Outcome:
    has_failed: bool = False


class Workspace:
    def __init__(self, folder: Path, served: Analyzer, served_project: Path | None = None) -> None:
        self.folder, self.served, self.served_project = folder, served, served_project
        self.task, self.lock = Task(), threading.RLock()
        self._notices: list[Notice] = []
        self._checked: set[Path] = set()
        self._is_open = False

    def open(self) -> None:
        """On a visitor's first message since the server started."""
        from .earlier_workspace import migrate

        if self._is_open:
            return
        if (record := self.folder / "job.json").is_file():
            self._notices.append(Notice("interrupted", **read_json(record)))
            record.unlink()
        for leftover in (*self.folder.glob("transfer"), *self.folder.glob("projects/*/tuning")):
            shutil.rmtree(leftover, ignore_errors=True)
        self._is_open = True
        migrate(self)

    def made(self, *parts: str) -> Path:
        """A folder in the workspace, which only the server's user can read."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path := self.folder.joinpath(*parts)).mkdir(parents=True, exist_ok=True)
        return path

    def emptied(self, *parts: str) -> Path:
        shutil.rmtree(self.folder.joinpath(*parts), ignore_errors=True)
        return self.made(*parts)

    @property
    def projects(self) -> dict[str, Path]:
        """By their keys, the one last changed first."""
        own = sorted(self.folder.glob(f"projects/*/*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        return ({SERVED: self.served_project} if self.served_project else {}) | {path.parent.name: path for path in own}

    def path_of(self, key: str) -> Path:
        if (path := self.projects.get(key)) is None:
            raise ValueError("That project is not here.")
        return path

    def new_project(self, name: str) -> tuple[str, Path]:
        """Its key, and the path that it is to be made at."""
        key = secrets.token_hex(4)
        return key, self.made("projects", key) / f"{safe_name(name)}{SUFFIX}"

    def project(self, key: str, mode: Literal["read", "write"] = "read") -> AbstractContextManager[Project]:
        if (path := self.path_of(key)) not in self._checked:
            with open_project(path):
                self._checked.add(path)
        return open_project(path, mode, checked=False)

    @property
    def own_models(self) -> dict[str, Path]:
        """By the keys of the projects that they learnt from."""
        return {path.parent.name: path for path in self.folder.glob(f"projects/*/{OWN_MODEL}")}

    def model_choices(self) -> dict[str, str]:
        origin, projects = self.served._origin, self.projects
        served = (
            "By language: tcl-small or tcl-multilingual" if origin and origin.every_language else "The server's model"
        )
        own = {key: f"Fine-tuned on {projects[key].stem}" for key in self.own_models if key in projects}
        return {SERVED: served, **{name: name for name in READY_MODELS}, **own}

    def model_key(self, settings: Settings) -> str:
        """A project from elsewhere may name any folder or Hub id, and gets the server's model instead."""
        own = {str(path.resolve()): key for key, path in self.own_models.items()}
        return settings.model if settings.model in READY_MODELS else own.get(settings.model or "", SERVED)

    def analyzer(self, key: str) -> Analyzer:
        if key not in self.model_choices():
            raise ValueError("That model is not here.")
        if folder := self.own_models.get(key):
            return _open_model(str(folder.resolve()), None, folder.stat().st_mtime_ns)
        if key == SERVED:
            return self.served
        self.task.stage = f"Setting up {key}, which takes minutes the first time"
        return _open_model(key, None, 0)

    def analyzer_for(self, project: Project) -> Analyzer:
        """The project that the server was started with may name its own model."""
        settings, key = project.settings, self.model_key(project.settings)
        if key == SERVED and settings.model and project.path == self.served_project:
            return _open_model(settings.model, settings.revision, 0)
        return self.analyzer(key)

    def notify(self, line: str) -> None:
        """A plain line is for the terminal alone."""
        if isinstance(line, Notice):
            self._notices.append(line)

    def take_notices(self) -> list[Notice]:
        """Those of a running job wait until it has ended."""
        taken = [each for each in self._notices[:] if each.level == "error" or not self.task.is_running]
        for each in taken:
            self._notices.remove(each)
        return sorted(dict.fromkeys(taken), key=lambda each: ("error", "done", "warning", "note").index(each.level))

    def without_paths(self, words: str) -> str:
        folders = [
            *self.folder.glob("projects/*"),
            *(self.folder / name for name in ("upload", "transfer")),
            self.folder,
        ]
        for folder in (*folders, *([self.served_project.resolve().parent] if self.served_project else ())):
            words = words.replace(f"{folder}{os.sep}", "")
        return words

    @contextmanager
    def reporting(self) -> Iterator[Outcome]:
        """What is said or goes wrong in the block becomes the page's notices."""
        outcome = Outcome(has_failed=True)
        try:
            with listening(self.notify):
                yield outcome
            outcome.has_failed = False
        except Cancelled:
            self.notify(Notice("stopped", remedy=""))
        except (ValueError, OSError, ImportError, ArithmeticError) as error:
            self.notify(notice_of(error))
        except Exception as error:
            traceback.print_exc()
            self.notify(Notice("failure", reason=f"The server failed ({type(error).__name__}). Its log says why."))

    def start(self, job: str, remedy: str, work: Callable[[Task], str]) -> None:
        """Run `work` in the background. It returns its closing line. The other two are for after a restart."""
        write_text(record := self.made() / "job.json", json.dumps({"job": job, "remedy": remedy}))
        self.task = task = Task()

        def run() -> None:
            with self.reporting(), task:
                self.notify(Notice("done", words=work(task)))
            record.unlink(missing_ok=True)

        task.start(run)

    def delete(self, key: str | None = None) -> None:
        """One project with its model, or everything."""
        if key == SERVED:
            raise ValueError("The server was started with this project, so the page does not delete it.")
        folder = self.folder if key is None else self.path_of(key).parent
        shutil.rmtree(folder, ignore_errors=not folder.exists())
        _open_model.cache_clear()


class Workspaces:
    def __init__(self, served: Analyzer, served_project: Path | None) -> None:
        self.served, self.served_project = served, served_project
        self._open: dict[str, Workspace] = {}

    def __call__(self, token: object) -> Workspace:
        if not is_token(token):
            raise ValueError("The page has not finished loading. Reload it.")
        name = hashlib.sha256(str(token).encode()).hexdigest()[:32]
        own = self._open.get(name) or Workspace(cache_root() / "page" / name, self.served, self.served_project)
        return self._open.setdefault(name, own)


def is_token(token: object) -> bool:
    return isinstance(token, str) and bool(re.fullmatch("[0-9a-f]{32}", token))
