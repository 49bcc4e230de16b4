"""Files to and from the browser, a part at a time. No copy stays behind, and there is no link to one."""

import base64
import shutil
from pathlib import Path
from typing import Any

from ..console import say
from ..notices import Notice
from ..project.store import is_project, open_project
from .actions import Ask
from .drafts import Draft, start_draft
from .workspace import Workspace, safe_name

MAX_UPLOAD_MB, MAX_PROJECT_MB = 200, 2000
_PART_BYTES = 4_000_000


def receive(workspace: Workspace, ask: Ask, message: dict[str, Any]) -> None:
    """Its last part makes a draft of a file of reviews, and a project of a project."""
    name, size, offset = safe_name(str(message["name"])), int(message["size"]), int(message["offset"])
    if size > (limit := MAX_PROJECT_MB if is_project(Path(name)) else MAX_UPLOAD_MB) * 10**6:
        raise ValueError(f"{name} is over {limit:,} MB, the limit for the page. Use `tcl-absa predict`.")
    path, part = (
        workspace.emptied("transfer") / name if not offset else workspace.made("transfer") / name,
        base64.b64decode(message["part"]),
    )
    with path.open("ab") as file:
        if file.tell() != offset or offset + len(part) > size:
            raise ValueError(f"{name} did not arrive whole. Choose it again.")
        file.write(part)
    if offset + len(part) < size:
        return
    try:
        if is_project(path):
            with open_project(path):
                key, own = workspace.new_project(path.stem)
            shutil.move(path, own)
            ask.go(project=key)
            say(Notice("done", words=f"{own.stem} is now one of your projects."))
        else:
            start_draft(workspace, path, Draft(ask.view.get("project", ""), path.stem))
            ask.go(page="draft")
        ask.keeps_view = False
    finally:
        path.unlink(missing_ok=True)


def send(workspace: Workspace, offset: int) -> dict[str, Any]:
    """A part of the file that an action has put ready."""
    if (path := next((workspace.folder / "transfer").glob("*"), None)) is None:
        raise ValueError("That download is no longer here. Ask for it again.")
    with path.open("rb") as file:
        file.seek(offset)
        part = file.read(_PART_BYTES)
    if is_last := offset + len(part) >= path.stat().st_size:
        path.unlink()
    return {"part": base64.b64encode(part).decode(), "next": None if is_last else offset + len(part)}
