"""Splitting a run's time among its parts."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch

REST = "other"


class Stopwatch(ExitStack):
    """Times methods until it is closed. Time in a nested part counts for that part alone."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: dict[str, float] = Counter()  # type: ignore[assignment]
        self._part, self._since = REST, time.perf_counter()

    def _switch(self, part: str) -> str:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        now, previous = time.perf_counter(), self._part
        self.seconds[previous] += now - self._since
        self._part, self._since = part, now
        return previous

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        previous = self._switch(name)
        try:
            yield
        finally:
            self._switch(previous)

    def replace(self, owner: Any, name: str, value: Any) -> None:
        self.enter_context(patch.object(owner, name, value, create=True))

    def time(self, owner: Any, method: str, part: str) -> None:
        self.replace(owner, method, self.part(part)(getattr(owner, method)))
