"""Opening a project file, its transactions and its settings."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from modeling_tcl.atomic import atomic_file
from modeling_tcl.spans import DEFAULT_LABELS

from ..outputs import check_output_file, sole_writer
from .migrations import APPLICATION_ID, FORMAT_VERSION, MIGRATIONS

SUFFIX = ".tcl"
_WAIT_SECONDS, _CACHE_KB = 60, 64_000
_SCHEMA = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY name"


@dataclass(frozen=True)
class Settings:
    """What a project remembers. A column that is None is found, and one that is "" is not used."""

    text_columns: Sequence[str] = ()
    id_column: str | None = None
    aspect_column: str | None = None
    find_aspects: bool = False
    terms: dict[str, list[str]] | None = None
    identity: Sequence[str] = ()  # the columns that tell reviews without ids apart

    date_column: str | None = None
    rating_column: str | None = None
    by: Sequence[str] = ()
    date_order: str | None = None

    model: str | None = None  # None: the ready models, by language
    revision: str | None = None
    precision: str = "auto"
    fingerprint: str = ""  # empty until a model has judged here
    labels: Sequence[str] = DEFAULT_LABELS
    finds_opinions: bool = False
    finds_requests: bool = False

    topics: Literal["", "auto", "listed", "aspects"] = ""
    listed_topics: dict[str, list[str]] = field(default_factory=dict)  # as they were last given
    encoder: str = ""
    job: str = ""  # of a temporary project: what `--resume` must repeat


class Project:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self.run, self.run_many = path, connection.execute, connection.executemany
        self._connection = connection
        self.settings = self._stored_settings()

    def _stored_settings(self) -> Settings:
        return Settings(**json.loads(self.value("SELECT value FROM settings")))

    def value(self, query: str, *parameters: Any) -> Any:
        """The first cell of the first row, or None."""
        return (self.run(query, parameters).fetchone() or [None])[0]

    def column(self, query: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.run(query, parameters)]

    def insert(self, query: str, *parameters: Any) -> int:
        return self.run(query, parameters).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes, or none. One inside another is part of it."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self._connection.commit()
        except BaseException:
            self._connection.rollback()
            self.settings = self._stored_settings()
            raise

    def remember(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.run("UPDATE settings SET value = ?", [json.dumps(asdict(self.settings))])

    def copy_to(self, path: Path) -> None:
        with atomic_file(path) as temporary, closing(sqlite3.connect(temporary)) as copy:
            self._connection.backup(copy)


def among(ids: Iterable[int]) -> str:
    """For `IN`, with any number of ids."""
    return f"({','.join(str(int(each)) for each in ids)})"


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def check_name(path: Path) -> Path:
    if not is_project(path):
        raise ValueError(f"A project's name must end in {SUFFIX}, and {path} does not.")
    return path


def _migrate(connection: sqlite3.Connection, start: int, stop: int = FORMAT_VERSION) -> None:
    for version, script in list(enumerate(MIGRATIONS.values(), 1))[start:stop]:
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};"
        connection.executescript(f"BEGIN IMMEDIATE; {script} {marks} COMMIT;")


def _check(path: Path, connection: sqlite3.Connection, *, thoroughly: bool) -> int:
    """Returns the file's format version."""
    mark, version = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    if mark != APPLICATION_ID:
        raise ValueError(f"{path} is no project of tcl-absa. It was left as it is.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is from a newer release: its format is {version}, and this one reads up to {FORMAT_VERSION}. "
            "Upgrade tcl-absa. The file was left as it is."
        )
    if thoroughly:
        with closing(sqlite3.connect(":memory:")) as fresh:
            _migrate(fresh, 0, version)
            if fresh.execute(_SCHEMA).fetchall() != connection.execute(_SCHEMA).fetchall():
                raise sqlite3.DatabaseError("its tables are not those of its format")
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    return int(version)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if isinstance(error, sqlite3.ProgrammingError):
            raise
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise FileExistsError(f"Another program is using {path}. Wait for it, and try again.") from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            raise OSError(f"Can't write {path}: {error}. What it holds is kept: put that right, and go on.") from error
        raise ValueError(f"{path} is damaged, or is no project ({error}). It was left as it is.") from error


@contextmanager
def open_project(
    path: Path, mode: Literal["read", "write", "create"] = "read", *, checked: bool = True, durable: bool = True
) -> Iterator[Project]:
    """A second writer is refused at once.

    Args:
        mode: With "create", a project that doesn't exist is made.
        checked: False skips the check of the whole file, for one that this process has checked.
        durable: False survives a kill but not a power cut, and is faster.
    """
    with nullcontext() if mode == "read" else sole_writer(path), _explained(path):
        if mode == "create" and not path.exists():
            check_output_file(path, overwrite=False)
            Path(f"{path}-journal").unlink(missing_ok=True)
            with atomic_file(path) as temporary, closing(sqlite3.connect(temporary)) as new:
                _migrate(new, 0)
        if not path.is_file():
            raise FileNotFoundError(
                f"{path} is a folder, not a project." if path.exists() else f"{path} does not exist."
            )
        with closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as connection:
            _migrate(connection, _check(path, connection, thoroughly=checked))
            safety = (
                "PRAGMA secure_delete = ON;" if durable else "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
            )
            connection.executescript(f"PRAGMA cache_size = -{_CACHE_KB}; {safety}")
            connection.create_function("fold", 1, str.casefold, deterministic=True)
            project = Project(path, connection)
            if mode == "read":
                connection.execute("BEGIN")  # so that all of its queries see one state
            else:
                connection.execute("UPDATE settings SET version = version + 1")
            yield project
