"""`fine_tune`: what `train --from` does, from Python. It imports no `preprocessing`, and trains in its own process."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..console import say
from ..processes import PROGRESS_FILE, own_process

Examples = str | Path | Iterable[Mapping[str, Any]]


def fine_tune(
    model: str | Path,
    examples: Examples,
    output: str | Path,
    *,
    dev: Examples | None = None,
    epochs: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    token: str | None = None,
    revision: str | None = None,
    watch: Callable[[list[str], int, int], None] = lambda lines, done, total: say(*lines),
) -> Path:
    """Returns the new checkpoint's folder. Bad input raises `ValueError`.

    Args:
        examples, dev: A labelled file, or its rows as a DataFrame, a dataset or dicts. A row may also be a `text` with
            its `mentions`, as the tokenizer takes them.
        settings: Values of the recipe, as for `--set`.
        watch: Called five times a second, with the run's new lines and its steps, done and in all. An exception in it
            stops the run.
    """
    with tempfile.TemporaryDirectory() as scratch:
        files = {"--train": _as_file(examples, Path(scratch, "examples.jsonl"))}
        files |= {} if dev is None else {"--dev": _as_file(dev, Path(scratch, "dev.jsonl"))}
        options = {"--from": model, "--output": output, "--epochs": epochs, "--seed": seed, "--revision": revision}
        arguments = [f"{name}={value}" for name, value in (options | files).items() if value is not None]
        arguments += [f"--set={name}={value}" for name, value in (settings or {}).items()]
        command, environment = own_process("tcl_absa", "train", *arguments, *(["--overwrite"] if overwrite else []))
        code, said = _run(command, environment | ({"HF_TOKEN": token} if token else {}), Path(scratch, "log"), watch)
        if code:
            reason = said.partition("Error: ")[2].strip().replace(str(Path(scratch, "examples.jsonl")), "examples")
            raise ValueError(reason or f"Fine-tuning stopped with code {code}.")
    return Path(output)


def _as_file(examples: Any, path: Path) -> Path:
    if isinstance(examples, str | Path):
        return Path(examples)
    if hasattr(examples, "iloc"):
        examples = examples.astype(object).where(examples.notna(), None).to_dict("records")
    names = {name: kind.names for name, kind in getattr(examples, "features", {}).items() if hasattr(kind, "names")}
    with path.open("w", encoding="utf-8") as file:
        for at, row in enumerate(examples.to_dicts() if hasattr(examples, "to_dicts") else examples):
            if not isinstance(row, Mapping):
                raise TypeError(f"Example {at} is a {type(row).__name__}, not a dict with a text and its labels.")
            named = {name: own[row[name]] for name, own in names.items() if row[name] in range(len(own))}
            file.write(json.dumps({**row, **named}, default=_plain) + "\n")
    return path


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _run(command: list[str], environment: dict[str, str], log: Path, watch: Callable[..., None]) -> tuple[int, str]:
    said, steps = "", log.with_name("steps")
    steps.write_text("0 0\n", encoding="utf-8")
    environment = environment | {PROGRESS_FILE: str(steps)}
    with (
        log.open("wb") as file,
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=file, stderr=file) as process,
    ):
        try:
            is_running = True
            while is_running:
                time.sleep(0.2)
                is_running = process.poll() is None
                lines = log.read_text(encoding="utf-8", errors="replace").rpartition("\n")[0]
                new = [line for line in lines[len(said) :].split("\n") if line and not line.startswith("Error: ")]
                watch(new, *map(int, steps.read_text(encoding="utf-8").split("\n")[-2].split()))
                said = lines
        finally:
            process.kill()
    return process.returncode, said
