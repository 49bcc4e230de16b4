"""One message from the browser: do its action, and draw the view that it leads to."""

from typing import Any

from ..notices import Notice
from .actions import ACTIONS, Ask
from .transfers import receive, send
from .views import draw
from .workspace import Workspace, Workspaces

_WHILE_BUSY = ("cancel", "one_review")


def _act(workspace: Workspace, ask: Ask, action: str, message: dict[str, Any]) -> None:
    if action == "download_part":
        ask.extra |= send(workspace, int(message["offset"]))
    elif action == "poll":
        ask.keeps_view = workspace.task.is_running
    elif action:
        ask.keeps_view = True  # until it has succeeded, so that what was typed stays
        if workspace.task.is_running and action not in _WHILE_BUSY:
            raise ValueError("A job of yours is still running. Wait for it, or cancel it.")
        if action == "upload":
            receive(workspace, ask, message)
        else:
            ask.keeps_view = False
            ACTIONS[action](workspace, ask)


def answer(workspaces: Workspaces, message: dict[str, Any]) -> dict[str, Any]:
    workspace, action = workspaces(message.get("token")), str(message.get("action") or "")
    ask = Ask(dict(message.get("view") or {}), dict(message.get("fields") or {}))
    with workspace.lock:
        with workspace.reporting() as outcome:
            workspace.open()
            _act(workspace, ask, action, message)
        if outcome.has_failed:
            ask.keeps_view = bool(action) and action not in ("poll", "change_draft")
        if not (ask.keeps_view or "html" in ask.extra or action == "download_part"):
            with workspace.reporting():
                ask.extra |= draw(workspace, ask.view)
        task, notices = workspace.task, workspace.take_notices()
        return ask.extra | {
            "view": ask.view,
            "failed": outcome.has_failed,
            "job": task.described() if task.is_running or ask.extra.get("is_busy") else None,
            "notices": [_shown(workspace, each) for each in notices if each.words("page")],
        }


def _shown(workspace: Workspace, notice: Notice) -> dict[str, str]:
    words = workspace.without_paths(notice.words("page"))
    return {"level": notice.level, "words": words.encode(errors="replace").decode()}
