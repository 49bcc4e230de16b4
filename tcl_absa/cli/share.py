"""`push` and `serve`."""

from typing import Annotated

from typer import Argument, Option

from . import options as o


def push(
    checkpoint: o.CheckpointName,
    repository: Annotated[str, Argument(metavar="REPO", help="owner/name, or a name under your own account.")],
    public: o.Public = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Publish a checkpoint on the Hub, with its card and handler."""
    from ..hub.publishing import check_destination, publish

    repository = check_destination(repository, public=public, token=token)
    publish(checkpoint, repository, public=public, token=token, revision=revision)


def serve(
    checkpoint: o.CheckpointName,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in. The page has no login.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Try a checkpoint in the browser, or call it over HTTP."""
    from ..analyzer import Analyzer
    from ..serving import page

    page.serve(Analyzer.from_pretrained(checkpoint, token=token, revision=revision), host, port)
