"""The `tcl-absa` command. Commands import what they need when they run, so that `--help` is quick."""

import io
import os
import sys
import warnings
from typing import Any

import typer

from ..console import console, say
from ..processes import end_with_parent
from .benchmark import benchmark
from .evaluate import evaluate
from .predict import predict
from .report import report as report_command
from .share import export, path, push, serve
from .train import prepare, train
from .visualize import visualize

app = typer.Typer(
    help="Aspect-level sentiment with Triplet Contrastive Learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (prepare, train, evaluate, predict, report_command, serve, export, path, push, benchmark, visualize):
    app.command()(command)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"Warning: {message}")


def quieten_libraries() -> None:
    """It takes effect only before they are imported."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends with one message and exit code 1; TCL_ABSA_DEBUG=1 shows the traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cp1252 console can't show every review
    quieten_libraries()
    end_with_parent()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(args=arguments, prog_name="tcl-absa")
    except (ValueError, OSError, ImportError, ArithmeticError) as error:
        if os.environ.get("TCL_ABSA_DEBUG"):
            raise
        console.quiet = False
        say(f"Error: {error}")
        sys.exit(1)
