"""What the page's buttons do."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from modeling_tcl.spans import find_mentions

from ..console import say
from ..notices import Notice, counted
from ..project import corrections
from ..project.adding import remove_file
from ..project.exporting import Export
from ..project.filing import file_for_a_report
from ..project.mentions import stored_mention
from ..project.migrations import NO_ISSUE
from ..project.names import Names, add_topics, listed_topics
from ..project.store import SUFFIX, Project
from ..report.dimensions import find_dimensions
from ..topics.lists import topics_text
from . import jobs
from .drafts import Draft, discard_draft, load_draft, save_draft, typed_topics, upload_of
from .one_review import judged_html
from .views import narrowed, review_card
from .workspace import OWN_MODEL, Workspace, safe_name

_GO_ON = "What was judged is kept. Open the project, and choose “Go on”."


@dataclass
class Ask:
    """A message from the browser, and what its answer is to hold."""

    view: dict[str, str]
    fields: dict[str, Any]
    extra: dict[str, Any] = field(default_factory=dict)
    keeps_view: bool = False

    def __getitem__(self, name: str) -> str:
        return str(self.fields.get(name, ""))

    @property
    def key(self) -> str:
        return self.view.get("project", "")

    def go(self, **view: str) -> None:
        self.view = view


ACTIONS: dict[str, Callable[[Workspace, Ask], None]] = {}


def action(function: Callable[[Workspace, Ask], None]) -> Callable[[Workspace, Ask], None]:
    return ACTIONS.setdefault(function.__name__, function)


def _done(words: str) -> None:
    say(Notice("done", words=words))


@contextmanager
def _editing(workspace: Workspace, ask: Ask) -> Iterator[Project]:
    """Whatever the change leaves unfiled is filed. In the list of reviews, only that review is drawn again."""
    with workspace.project(ask.key, "write") as project:
        with project.transaction():
            yield project
        file_for_a_report(project)
        if ask["review"]:
            ask.extra |= {"html": review_card(project, int(ask["review"])), "replaces": f"review-{int(ask['review'])}"}


@action
def cancel(workspace: Workspace, ask: Ask) -> None:
    workspace.task.cancel()
    ask.keeps_view = workspace.task.is_running


@action
def change_draft(workspace: Workspace, ask: Ask) -> None:
    before = load_draft(workspace)
    save_draft(workspace, draft := before.changed(ask.fields))
    ask.keeps_view = (draft.sheet, draft.encoding) == (before.sheet, before.encoding)


@action
def discard(workspace: Workspace, ask: Ask) -> None:
    key = load_draft(workspace).project
    discard_draft(workspace)
    ask.go(**({"project": key} if key else {}))


@action
def add(workspace: Workspace, ask: Ask) -> None:
    if (upload := upload_of(workspace)) is None:
        raise ValueError("Choose a file first.")
    save_draft(workspace, draft := load_draft(workspace).changed(ask.fields))
    key, path = (
        (draft.project, workspace.path_of(draft.project)) if draft.project else workspace.new_project(draft.name)
    )
    workspace.start(f"Judging {upload.name}", _GO_ON, partial(jobs.add, workspace, upload, draft, path))
    ask.go(page="draft", then=key)


@action
def go_on(workspace: Workspace, ask: Ask) -> None:
    workspace.start("Judging", _GO_ON, partial(jobs.go_on, workspace, ask.key, model=ask["model"]))


@action
def sort(workspace: Workspace, ask: Ask) -> None:
    if (topics := typed_topics(ask["topics"], "“Topics”", by_meaning=True)) is None:
        raise ValueError("List at least one topic.")
    workspace.start("Sorting", _GO_ON, partial(jobs.go_on, workspace, ask.key, topics=topics))


@action
def fine_tune(workspace: Workspace, ask: Ask) -> None:
    workspace.start(
        "Fine-tuning", "Your corrections are kept, so start it again.", partial(jobs.learn, workspace, ask.key)
    )


@action
def label(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        mention = stored_mention(project, int(ask["mention"]))
        corrections.set_verdict(project, mention.id, corrections.with_label(project, mention.verdict, ask["value"]))


@action
def move(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        if (topic := Names(project, "topics").root(int(ask["value"]))) is None:
            raise ValueError("That topic is no longer in the project.")
        corrections.set_topic(project, int(ask["mention"]), topic)


@action
def regroup(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        issues, mention = Names(project, "issues"), stored_mention(project, int(ask["mention"]))
        if (issue := issues.root(int(ask["value"]))) and issues.all[issue].topic_id != mention.topic_id:
            raise ValueError("That issue belongs to another topic.")
        corrections.set_issue(project, mention.id, issue or NO_ISSUE)


@action
def undo(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        corrections.undo(project, int(ask["mention"]))


@action
def add_mention(workspace: Workspace, ask: Ask) -> None:
    words = ask["words"].strip()
    with _editing(workspace, ask) as project:
        texts = project.run("SELECT id, text FROM texts WHERE review_id = ? ORDER BY file_id DESC, id", [ask["review"]])
        places = [
            (at, text, span) for at, text in texts.fetchall() for span in (find_mentions(text, words) if words else ())
        ]
        taken = "SELECT 1 FROM mentions WHERE (text_id, start, stop) = (?, ?, ?)"
        if not (free := [(at, text, span) for at, text, span in places if not project.value(taken, at, *span)]):
            raise ValueError(
                "That is a mention already." if places else "Give words of this review, as they stand in it."
            )
        text_id, text, span = free[0]
        verdict = corrections.own_verdict(text, span, implicit=ask["kind"] != "aspect")
        corrections.add_mention(project, text_id, corrections.with_label(project, verdict, ask["label"]))


def _names(project: Project, ask: Ask) -> Names:
    return Names(project, "issues" if ask["table"] == "issues" else "topics")


@action
def rename(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        old = (names := _names(project, ask)).name(at := int(ask["id"]))
        names.rename(at, ask["name"])
        _done(f"“{old}” is now “{names.name(at)}”.")


@action
def merge(workspace: Workspace, ask: Ask) -> None:
    with _editing(workspace, ask) as project:
        old = (names := _names(project, ask)).name(at := int(ask["id"]))
        names.merge(at, int(ask["into"] or 0))
        _done(f"“{old}” is now part of “{names.name(at)}”.")


@action
def add_topic(workspace: Workspace, ask: Ask) -> None:
    with workspace.project(ask.key, "write") as project:
        add_topics(project, [ask["name"]])
    workspace.start("Sorting", _GO_ON, partial(jobs.go_on, workspace, ask.key))


@action
def set_columns(workspace: Workspace, ask: Ask) -> None:
    with workspace.project(ask.key, "write") as project:
        choice = Draft().changed(ask.fields).report_choice()
        say(*find_dimensions(project, choice).remarks)
        choice.remember(project)
    _done("The report now uses these columns.")


@action
def narrow(workspace: Workspace, ask: Ask) -> None:
    view = {**ask.view, "where": ask["where"], "since": ask["since"]}
    with workspace.project(ask.key) as project:
        find_dimensions(project, narrowed(project, view))
    ask.go(**view)


@action
def remove(workspace: Workspace, ask: Ask) -> None:
    with workspace.project(ask.key, "write") as project:
        _done(f"The file is out, with {counted(remove_file(project, int(ask['file'])), 'review')}.")


@action
def rename_project(workspace: Workspace, ask: Ask) -> None:
    if (path := workspace.path_of(ask.key)) == workspace.served_project:
        raise ValueError("The server was started with this project, so the page does not rename it.")
    with workspace.project(ask.key, "write"):  # which settles what a kill has left beside it
        pass
    path.rename(path.with_name(f"{safe_name(ask['name'])}{SUFFIX}"))


@action
def delete(workspace: Workspace, ask: Ask) -> None:
    workspace.delete(ask.key or None)
    _done("The project is deleted." if ask.key else "Your projects, files and models are deleted.")
    ask.go()


@action
def download(workspace: Workspace, ask: Ask) -> None:
    from ..report.writing import write_report

    folder, what = workspace.emptied("transfer"), ask["value"]
    with workspace.project(ask.key) as project:
        stem = project.path.stem
        if what in ("xlsx", "csv"):
            Export(project, topics=bool(project.settings.topics)).write(path := folder / f"{stem}-judged.{what}")
        elif what in ("html", "json"):
            choice = narrowed(project, ask.view)
            write_report(project, path := folder / f"{stem}-report.{what}", choice)
        elif what == "topics":
            write_text(path := folder / f"{stem}-topics.txt", topics_text(listed_topics(project)))
        elif what == "model" and (model := workspace.own_models.get(ask.key)):
            path = Path(shutil.make_archive(str(folder / OWN_MODEL), "zip", model.parent, OWN_MODEL))
        else:
            project.copy_to(path := folder / project.path.name)
    ask.extra["download"], ask.keeps_view = path.name, True


@action
def one_review(workspace: Workspace, ask: Ask) -> None:
    analyzer = workspace.analyzer(ask["model"])
    html = judged_html(analyzer, ask["text"], typed_topics(ask["aspects"], "“Aspects”"), int(ask["value"] or 0))
    ask.extra |= {"html": html, "replaces": "judged"}
