"""A workspace of format 1 had one file, its judged output, corrections by text, and a model. It becomes projects."""

import json
import shutil
from pathlib import Path
from typing import Any

from modeling_tcl.atomic import write_text
from modeling_tcl.spans import OPINION_SEPARATOR, encodable

from ..checkpoints.records import read_record_file
from ..console import listening
from ..project import corrections
from ..project.filing import file_for_a_report
from ..project.importing import import_judged
from ..project.judged_file import JudgedFile, nearest
from ..project.judging import use_model
from ..project.mentions import STRUCK, stored_mention
from ..project.names import Names, set_topics
from ..project.store import SUFFIX, Project, open_project
from ..tables import open_table
from ..tables.writers import WRITERS
from .drafts import Draft, one_a_line, save_draft, typed_topics
from .workspace import OWN_MODEL, Workspace, safe_name

Correction = dict[str, Any]
_LAST_FILE, _EARLIER_FILES = "00000001", "00000002"  # the keys of its projects


def migrate(workspace: Workspace) -> None:
    """Nothing old is removed before all is in its new place, so a kill only makes this start again."""
    folder = workspace.folder
    if not ((folder / "state.json").is_file() or (folder / "corrections.json").is_file()):
        return
    state, saved = (
        read_record_file(path) if path.is_file() else {}
        for path in (folder / "state.json", folder / "corrections.json")
    )
    fields, left = state.get("settings", {}), saved.get("corrections", [])
    upload = next(folder.glob("job/input/*"), None)
    judged = next((path for path in folder.glob("job/*-judged.*") if path.suffix in WRITERS), None)
    if (folder / OWN_MODEL).is_dir():
        shutil.copytree(
            folder / OWN_MODEL, workspace.emptied("projects", _LAST_FILE if judged else _EARLIER_FILES) / OWN_MODEL
        )
    with listening(lambda _: None):
        if upload and judged:
            with _new_project(workspace, _LAST_FILE, upload.stem) as project:
                left = _take_results(project, judged, fields, left)
                if state.get("uses_own_model") and _LAST_FILE in workspace.own_models:
                    use_model(project, workspace.analyzer(_LAST_FILE), is_chosen=False)
        elif upload:
            shutil.copy(upload, workspace.emptied("upload"))
            save_draft(workspace, Draft(name=upload.stem))
        if left or _EARLIER_FILES in workspace.own_models:
            with _new_project(workspace, _EARLIER_FILES, "Corrections of earlier files") as project:
                _take_corrections_alone(project, left)
    for name in ("state.json", "corrections.json"):
        (folder / name).unlink(missing_ok=True)
    for name in ("job", OWN_MODEL):
        shutil.rmtree(folder / name, ignore_errors=True)


def _new_project(workspace: Workspace, key: str, name: str) -> Any:
    (path := workspace.made("projects", key) / f"{safe_name(name)}{SUFFIX}").unlink(missing_ok=True)
    return open_project(path, "create")


def _take_results(project: Project, judged: Path, fields: dict[str, str], given: list[Correction]) -> list[Correction]:
    """Returns the corrections whose texts it does not hold."""
    import_judged(
        project,
        JudgedFile(open_table(judged, header_names=["prediction"]), [fields["text"]] if fields.get("text") else ()),
    )
    project.remember(
        date_column=fields.get("date", ""), rating_column=fields.get("rating", ""), by=[fields.get("group", "")]
    )
    project.remember(
        date_order=fields.get("date_order") or None, terms=typed_topics(fields.get("words"), "“Only these words”")
    )
    listed = one_a_line(fields.get("topics", ""))  # in format 1, commas part the names on every line
    if topics := typed_topics(listed, "“Topics”", by_meaning=True):
        set_topics(project, topics)
    file_for_a_report(project)
    left = _apply(project, given)
    file_for_a_report(project)
    return left


def _take_corrections_alone(project: Project, given: list[Correction]) -> None:
    if not given:
        return
    rows = (
        {"text": text, "mention": "", "prediction": "", "opinions": "", "implicit": ""}
        for text in dict.fromkeys(each["text"] for each in given)
    )
    write_text(path := project.path.with_name("corrections.jsonl"), "\n".join(map(json.dumps, rows)))
    import_judged(project, JudgedFile(open_table(path, header_names=()), ["text"]))
    path.unlink()
    _apply(project, given)
    file_for_a_report(project)


def _apply(project: Project, given: list[Correction]) -> list[Correction]:
    places: dict[str, list[int]] = {encodable(each["text"]): [] for each in given}
    for at, text in project.run("SELECT id, text FROM texts").fetchall():
        places.get(text, []).append(at)
    with project.transaction():
        for each in given:
            for text_id in places[encodable(each["text"])]:
                _correct(project, text_id, each)
    return [each for each in given if not places[encodable(each["text"])]]


def _correct(project: Project, text_id: int, given: Correction) -> None:
    text, span, label = given["text"], (given["start"], given["end"]), given["prediction"]
    at = project.value("SELECT id FROM mentions WHERE (text_id, start, stop) = (?, ?, ?)", text_id, *span)
    if at is None:
        opinions = [nearest(text, words, span) for words in given["opinions"].split(OPINION_SEPARATOR) if words]
        verdict = corrections.own_verdict(text, span, implicit=given["implicit"], opinions=[*filter(None, opinions)])
        at = corrections.add_mention(project, text_id, corrections.with_label(project, verdict, label or STRUCK))
    elif label is not None:
        corrections.set_verdict(
            project, at, corrections.with_label(project, stored_mention(project, at).verdict, label)
        )
    if given["topic"] is not None:
        corrections.set_topic(project, at, Names(project, "topics").get(given["topic"]))
