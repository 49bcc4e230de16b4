"""The page's long work: adding a file, judging, sorting and fine-tuning."""

import shutil
from pathlib import Path
from typing import Literal

from modeling_tcl.reviews import Topics

from ..checkpoints.ready import READY_MODELS
from ..checkpoints.records import read_record
from ..notices import counted
from ..project.adding import add_file, remembered
from ..project.exporting import totals
from ..project.filing import file_for_a_report
from ..project.importing import import_judged
from ..project.judged_file import JudgedFile, is_judged
from ..project.judging import judge, unjudged, use_model
from ..project.names import set_topics
from ..project.store import Project, open_project
from ..report.dimensions import find_dimensions
from ..tables.review_files import ReviewFile
from ..training.fine_tuning import fine_tune
from .drafts import Draft, discard_draft, typed_topics
from .tasks import Task
from .workspace import OWN_MODEL, Workspace

MAX_REVIEWS = 100_000  # of one file


def _finish(workspace: Workspace, project: Project, task: Task) -> str:
    if unjudged(project):
        use_model(project, analyzer := workspace.analyzer_for(project), is_chosen=False)
        judge(project, analyzer._reader, task.at)
    file_for_a_report(project, task.at)
    reviews, mentions = totals(project)
    return f"{project.path.stem} has {counted(reviews, 'review')}, with {counted(mentions, 'mention')}."


def add(workspace: Workspace, upload: Path, draft: Draft, path: Path, task: Task) -> str:
    """The draft stays until its file is in the project, and a new project goes again if it never gets there."""

    def advance(stage: str, done: int, total: int) -> None:
        if done >= MAX_REVIEWS:
            raise ValueError(f"The page takes files of {MAX_REVIEWS:,} reviews. For more, use `tcl-absa predict`.")
        task.at(stage, done, total)

    is_unborn = not path.exists()
    try:
        with open_project(path, "create") as project:
            with project.transaction():
                is_empty = project.value("SELECT 1 FROM reviews") is None
                choice, table = remembered(draft.input_choice(upload), project.settings)
                if is_judged(table):
                    import_judged(project, JudgedFile(table))
                elif not draft.texts:
                    raise ValueError("Tick at least one of the “Text columns”.")
                else:
                    add_file(project, ReviewFile(choice, table), advance)
                if is_empty:
                    _set_up(workspace, project, draft)
            is_unborn = False
            discard_draft(workspace)
            return _finish(workspace, project, task)
    finally:
        if is_unborn:
            shutil.rmtree(path.parent)


def _set_up(workspace: Workspace, project: Project, draft: Draft) -> None:
    find_dimensions(project, draft.report_choice())
    draft.report_choice().remember(project)
    if topics := typed_topics(draft.topics, "“Topics”", by_meaning=True):
        set_topics(project, topics)
    if unjudged(project):
        use_model(project, workspace.analyzer(draft.model), is_chosen=True)


def go_on(
    workspace: Workspace, key: str, task: Task, *, model: str = "", topics: Topics | Literal["auto"] | None = None
) -> str:
    """Whatever is unfinished, after any change of the model or the topics."""
    with workspace.project(key, "write") as project:
        if model:
            analyzer = workspace.analyzer(model)
            with project.transaction():
                use_model(project, analyzer, is_chosen=True)
                project.run("UPDATE texts SET status = NULL")
        if topics is not None:
            set_topics(project, topics)
        return _finish(workspace, project, task)


def tuning_scores(model: Path) -> str:
    record = read_record(model)
    if record is None or "dev_before" not in record["metrics"]:
        return ""
    before, after = (f"{record['metrics'][name]['accuracy']:.0%}" for name in ("dev_before", "dev"))
    rows = "that it learnt from" if "dev_is_train" in record["data"] else "that were held out"
    return f"Of the mentions {rows}, it judged {before} rightly before, and {after} after."


def learn(workspace: Workspace, key: str, task: Task) -> str:
    """Always from a model that is not fine-tuned here, on every correction so far."""
    with workspace.project(key) as project:
        start, origin = project.settings.model, workspace.served._origin
        if project.value("SELECT 1 FROM corrections WHERE sets_verdict") is None:
            raise ValueError("Correct or confirm some mentions under “Reviews” first.")
    if start in READY_MODELS:
        name, revision = str(start), None
    elif origin is not None:
        name, revision = origin.name, origin.revision
    else:
        raise ValueError("This page's model was not loaded from a checkpoint, so it can't be fine-tuned.")
    scratch, model = workspace.emptied("projects", key, "tuning"), workspace.made("projects", key) / OWN_MODEL

    def watch(_: list[str], done: int, total: int) -> None:
        task.at("Fine-tuning, step by step" if total else "Preparing to fine-tune", done, total)

    try:
        made = fine_tune(name, workspace.path_of(key), scratch / OWN_MODEL, revision=revision, watch=watch)
        if model.exists():
            model.rename(scratch / "earlier")
        made.rename(model)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return f"Your model is ready. {tuning_scores(model)} To use it, choose it and judge everything again."
