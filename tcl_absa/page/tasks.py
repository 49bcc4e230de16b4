"""Long work in the background, so that it goes on when its page is closed, and can be watched and cancelled."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from ..notices import counted

# Each task takes every core, so those of different visitors take turns.
_TURN = threading.Lock()


class Cancelled(Exception):
    pass


class Task:
    def __init__(self) -> None:
        self.stage, self.done, self.total = "Waiting for another job to finish", 0, 0
        self.is_running = False
        self._cancel, self._started = threading.Event(), time.monotonic()

    def start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self.is_running = False

        self.is_running = True
        threading.Thread(target=run, daemon=True).start()

    def __enter__(self) -> "Task":
        """Wait for the turn."""
        while not _TURN.acquire(timeout=0.2):
            self.check()
        self.stage = "Starting"
        return self

    def __exit__(self, *_: object) -> None:
        _TURN.release()

    def cancel(self) -> None:
        self._cancel.set()

    def check(self) -> None:
        if self._cancel.is_set():
            raise Cancelled

    def at(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Report progress. This is where a cancelled task stops."""
        self.check()
        if stage != self.stage:
            self._started = time.monotonic()
        self.stage, self.done, self.total = stage, done, total

    def described(self) -> dict[str, Any]:
        words = self.stage + (f": {self.done:,} of {self.total:,}" if self.total else "")
        if self.done and self.total:
            left = (time.monotonic() - self._started) * (self.total / self.done - 1)
            amount = counted(round(left / 60), "minute") if left > 90 else counted(math.ceil(left), "second")
            words += f", about {amount} left"
        is_cancelled = self._cancel.is_set()
        return {"words": "Cancelling…" if is_cancelled else words, "done": self.done, "total": self.total}
