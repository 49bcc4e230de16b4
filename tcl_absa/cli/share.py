"""`path`, `push`, `serve` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o


def path(name: Annotated[str, Argument(help="tcl-small, tcl-base or tcl-multilingual.")] = "tcl-small") -> None:
    """Print a ready model's folder, which transformers loads."""
    from ..checkpoints.ready import model_path

    print(model_path(name))


def push(
    checkpoint: o.CheckpointName,
    repository: Annotated[str, Argument(metavar="REPO", help="owner/name, or a name under your own account.")],
    public: o.Public = False,
    space: Annotated[bool, Option("--space", help="Also publish a live demo, as a Space of the same name.")] = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Publish a checkpoint on the Hub, with its card and handler."""
    from ..checkpoints.publishing import check_destination, publish

    repository = check_destination(repository, public=public, token=token)
    publish(checkpoint, repository, public=public, token=token, revision=revision, space=space)


def serve(
    checkpoint: o.DefaultCheckpoint = None,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in. The page has no login.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    project: Annotated[Path | None, Option(metavar="FILE.tcl", help="Work on this project, made if need be.")] = None,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Judge, read and correct reviews in the browser, or call the model over HTTP."""
    from ..page import app as page
    from ..prediction.analyzer import Analyzer

    page.serve(Analyzer.from_pretrained(checkpoint, token=token, revision=revision), host, port, project)


def export(
    output: Annotated[Path, Option(help="The folder to write.")],
    checkpoint: o.DefaultCheckpoint = None,
    int8: Annotated[
        bool, Option("--int8", help="Quantize the encoder: faster on a CPU, and a little less exact.")
    ] = False,
    overwrite: o.Overwrite = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Export to ONNX. predict, evaluate, serve and Analyzer take the folder like any checkpoint."""
    from ..checkpoints.finding import default_checkpoint
    from ..checkpoints.loading import load_checkpoint
    from ..runtime.making.checks import describe_check
    from ..runtime.making.writing import export_checkpoint

    source = load_checkpoint(default_checkpoint(checkpoint), token=token, revision=revision)
    print(describe_check(export_checkpoint(source, output, int8=int8, overwrite=overwrite)))
