"""How many cores this process may use, and starting another one of this package."""

import os
import sys
import threading
from functools import cache
from pathlib import Path

PROGRESS_FILE = "TCL_ABSA_PROGRESS_FILE"  # the variable by which a process of ours knows that another has started it


@cache
def _allowed_cores() -> int:
    from joblib import cpu_count  # it knows a container's quota

    return int(cpu_count())


def core_count() -> int:
    """OMP_NUM_THREADS if it is set, else the cores that this process may use."""
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else _allowed_cores()


def limit_torch_threads() -> None:
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), core_count()))


def tell_parent(done: int, total: int) -> None:
    if path := os.environ.get(PROGRESS_FILE):
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{done} {total}\n")


def end_with_parent() -> None:
    """The parent holds this process's input open for as long as it lives."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    if os.environ.get(PROGRESS_FILE):
        threading.Thread(target=wait, daemon=True).start()


def own_process(module: str, *arguments: object) -> tuple[list[str], dict[str, str]]:
    """The command and its environment. It finds our `preprocessing`, even if the user has a module of that name."""
    search = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    command = [sys.executable, "-P", "-X", "utf8", "-m", module, *map(str, arguments)]
    return command, {**os.environ, "PYTHONPATH": os.pathsep.join(search), "PYTHONIOENCODING": "utf-8"}
