"""Messages and progress, all on standard error. Users' text is never read as markup."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

# From a file's or a sheet's name, a terminal would obey it.
_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener")


def _print(line: str) -> None:
    console.print(_CONTROL_CODE.sub(lambda code: repr(code[0])[1:-1], line))


def say(*lines: str) -> None:
    """A line may be a `Notice`, and reaches a listener as one."""
    for line in lines:
        _listener.get(_print)(line)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """What this thread says in the block goes to `listener`, and not to the terminal."""
    before = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(before)


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        disable=console.quiet or not console.is_terminal,
        speed_estimate_period=180,
        refresh_per_second=2,
    )
