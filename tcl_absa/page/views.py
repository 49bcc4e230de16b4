"""Each view of the page, drawn from the workspace. The browser keeps only which one it shows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from modeling_tcl.spans import CharSpan

from ..console import say
from ..project.cells import load, stored_files
from ..project.corrections import REQUEST
from ..project.exporting import joined_columns
from ..project.filing import is_filed
from ..project.judging import unjudged
from ..project.mentions import COMPLAINT, CURRENT_TEXTS, StoredMention, stored_mentions
from ..project.migrations import OTHER_ID, OVERALL_ID
from ..project.names import Names, listed_topics
from ..project.store import Project, Settings
from ..rendering import render
from ..report.dimensions import ReportChoice
from ..tables.table import cell_text
from ..topics.lists import topics_text
from . import drafts
from .jobs import tuning_scores
from .workspace import SERVED, Workspace

View = dict[str, str]
_PAGE, _SHOWN_CELLS, _OFFERED_GROUPS, _SHOWN_ISSUES = 20, 6, 200, 60
_SHOWN = {
    "unchecked": "mentions.id NOT IN (SELECT mention_id FROM corrections)",
    "checked": "mentions.id IN (SELECT mention_id FROM corrections)",
}


def _link(view: View, **changes: object) -> str:
    return "#" + urlencode({name: value for name, value in {**view, **changes}.items() if value not in ("", None)})


def _html(template: str, view: View, **values: Any) -> str:
    return render(f"page/templates/{template}.html", view=view, link=_link, found=drafts.FOUND, **values)


def _whole(view: View, name: str) -> int:
    return int(view[name]) if view.get(name, "").isdecimal() else 0


def draw(workspace: Workspace, view: View) -> dict[str, Any]:
    """It may change `view` to one that exists."""
    if view.get("page") == "one":
        return {"html": _html("one_review", view, models=workspace.model_choices())}
    if workspace.task.is_running:
        return {"html": _html("layout", view), "is_busy": True}
    if view.get("page") == "draft":
        key = view.pop("then", "")
        if drafts.upload_of(workspace):
            return {"html": _draft(workspace, view)}
        view.clear()
        view.update({"project": key} if key else {})
    if not view and list(workspace.projects) == [SERVED]:
        view["project"] = SERVED
    if view.get("project") in workspace.projects:
        with workspace.reporting():
            return _project(workspace, view)
    view.clear()
    view["page"] = "projects"
    return {"html": _html("projects", view, projects=_summaries(workspace), upload=drafts.upload_of(workspace))}


def _summaries(workspace: Workspace) -> list[tuple[str, str, int | None, str]]:
    summaries: list[tuple[str, str, int | None, str]] = []
    for key, path in workspace.projects.items():
        try:
            with workspace.project(key) as project:
                last = project.value("SELECT name || ', added ' || added FROM files ORDER BY id DESC")
                summaries.append((key, path.stem, project.value("SELECT count(*) FROM reviews"), last or ""))
        except (ValueError, OSError) as error:
            summaries.append((key, path.stem, None, workspace.without_paths(str(error))))
    return summaries


def _draft(workspace: Workspace, view: View) -> str:
    upload, draft, settings, is_first = drafts.upload_of(workspace), drafts.load_draft(workspace), Settings(), True
    assert upload is not None
    if draft.project in workspace.projects:
        with workspace.project(draft.project) as project:
            settings, is_first = project.settings, project.value("SELECT 1 FROM reviews") is None
    elif draft.project:  # it was deleted meanwhile
        drafts.save_draft(workspace, draft := drafts.Draft(name=upload.stem))
    preview = drafts.preview(upload, draft, settings)
    say(*filter(None, [preview.problem]))
    target = workspace.path_of(draft.project).stem if draft.project else ""
    values = {"file": upload.name, "target": target, "is_first": is_first, "models": workspace.model_choices()}
    return _html("draft", view, draft=draft, preview=preview, **values)


def _project(workspace: Workspace, view: View) -> dict[str, Any]:
    with workspace.project(key := view["project"]) as project:
        reviews = project.value("SELECT count(*) FROM reviews")
        tab = view.get("tab", "report") if reviews else "files"
        tab = tab if tab in _TABS else "report"
        values = _TABS[tab](workspace, project, view)
        values |= {"name": project.path.stem, "size": reviews, "tab": tab, "is_served": key == SERVED}
        values |= {"waiting": unjudged(project), "is_filed": is_filed(project)}
        return {"report": values.pop("report", None), "html": _html(tab, view, **values)}


def narrowed(project: Project, view: View) -> ReportChoice:
    since = date.fromisoformat(view["since"]) if view.get("since") else None
    return ReportChoice(where=[view["where"]] if view.get("where") else (), since=since).or_remembered(project)


def _report(workspace: Workspace, project: Project, view: View) -> dict[str, Any]:
    from ..report.figures import Figures
    from ..report.writing import as_html

    values: dict[str, Any] = {"splits": [], "has_dates": bool(view.get("since"))}
    with workspace.reporting():
        figures = Figures(project, narrowed(project, view))
        splits = [each for each in figures.reviews.splits if not each.unit]
        values["splits"] = [(each.name, each.groups[:_OFFERED_GROUPS]) for each in splits]
        values |= {"report": as_html(figures), "has_dates": figures.reviews.time is not None}
    return values


def _segments(text: str, mentions: list[StoredMention]) -> list[tuple[str, str]]:
    """The text in pieces, each with the label of the mention that it belongs to."""
    spans: list[tuple[CharSpan, str]] = [
        (span, REQUEST if each.verdict.request else each.verdict.prediction)
        for each in mentions
        if each.verdict.prediction
        for span in (each.verdict.span, *each.verdict.opinion_spans)
    ]
    labels = [""] * len(text)
    for (start, stop), label in spans:
        labels[start:stop] = [label] * len(labels[start:stop])
    cuts = sorted({0, len(text), *(end for span, _ in spans for end in span if end < len(text))})
    return [(text[start:stop], labels[start]) for start, stop in pairwise(cuts)]


def _cards(project: Project, ids: list[int]) -> dict[str, Any]:
    files, topics, issues = (
        {each.id: each for each in stored_files(project)},
        Names(project, "topics"),
        Names(project, "issues"),
    )
    cards = []
    for at in ids:
        query = "SELECT file_id, cells FROM rows WHERE review_id = ? ORDER BY file_id DESC, id"
        file_id, cells = project.run(query, [at]).fetchone()
        pairs = zip(files[file_id].names, map(cell_text, load(cells)), strict=True)
        about = [(name, cell) for name, cell in pairs if cell and name not in files[file_id].texts]
        texts = []
        query = f"SELECT texts.id, heading, text FROM {CURRENT_TEXTS} WHERE review_id = ? ORDER BY texts.id"
        for text_id, heading, text in project.run(query, [at]).fetchall():
            mentions = list(stored_mentions(project, "text_id = ?", [text_id]))
            texts.append(
                {"heading": heading, "text": text, "segments": _segments(text, mentions), "mentions": mentions}
            )
        cards.append({"id": at, "about": about[:_SHOWN_CELLS], "texts": texts})
    by_topic = defaultdict(list)
    for each in issues.standing:
        by_topic[each.topic_id].append(each)
    labels = [*project.settings.labels, *([REQUEST] if COMPLAINT in project.settings.labels else ())]
    return {"cards": cards, "labels": labels, "topics": topics.standing, "issues": by_topic}


def review_card(project: Project, review_id: int) -> str:
    return _html("cards", {}, **_cards(project, [review_id]))


def _reviews(_: Workspace, project: Project, view: View) -> dict[str, Any]:
    conditions, values = ["1"], []
    for name in ("topic", "issue"):
        conditions += [f"{name}_id = {_whole(view, name)} AND prediction != ''"] if view.get(name) else []
    if label := view.get("label"):
        conditions.append("request AND prediction != ''" if label == REQUEST else "prediction = ? AND NOT request")
        values += [] if label == REQUEST else [label]
    conditions += [_SHOWN[view["show"]]] if view.get("show") in _SHOWN else []
    if words := view.get("search", "").strip():
        conditions.append("(instr(fold(text), fold(?)) OR 'review ' || review_id = lower(?))")
        values += [words, words]
    having = "count(nullif(prediction, '')) = 0 AND max(text != '')" if view.get("show") == "nothing" else "1"
    order = "review_id DESC" if view.get("order") == "newest" else "coalesce(min(confidence), 2), review_id"
    ids = project.column(
        f"""SELECT review_id FROM {CURRENT_TEXTS} LEFT JOIN mentions ON text_id = texts.id
        WHERE {" AND ".join(conditions)} GROUP BY review_id HAVING {having} ORDER BY {order}""",
        *values,
    )
    pages = max(math.ceil(len(ids) / _PAGE), 1)
    page = min(_whole(view, "at"), pages - 1)
    listed = {
        "total": len(ids),
        "page": page,
        "pages": pages,
        "issue": Names(project, "issues").name(_whole(view, "issue")),
    }
    return listed | _cards(project, ids[page * _PAGE : (page + 1) * _PAGE])


def _topics(_: Workspace, project: Project, view: View) -> dict[str, Any]:
    counting = (
        f"count(DISTINCT review_id) FROM {CURRENT_TEXTS} JOIN mentions ON text_id = texts.id WHERE prediction != ''"
    )
    kinds = project.run(f"SELECT topic_id, iif(request, '{REQUEST}', prediction), {counting} GROUP BY 1, 2")
    counts = Counter({(topic, kind): count for topic, kind, count in kinds})
    general = (OVERALL_ID, OTHER_ID)
    topics = sorted(
        Names(project, "topics").standing, key=lambda each: (each.id in general, -counts[each.id, COMPLAINT])
    )
    opened = _whole(view, "topic")
    sizes = Counter(dict(project.run(f"SELECT issue_id, {counting} AND topic_id = ? GROUP BY 1", [opened])))
    issues = sorted(
        (each for each in Names(project, "issues").standing if sizes[each.id]), key=lambda own: -sizes[own.id]
    )
    listed = topics_text(listed_topics(project)).partition("\n")[2]
    values = {"topics": topics, "counts": counts, "general": general, "opened": opened, "listed": listed}
    return values | {"issues": issues[:_SHOWN_ISSUES], "sizes": sizes}


def _files(_: Workspace, project: Project, __: View) -> dict[str, Any]:
    files, settings = stored_files(project), project.settings
    rows = dict(project.run("SELECT file_id, count(*) FROM rows GROUP BY 1"))
    chosen = {"date": settings.date_column, "rating": settings.rating_column, "group": next(iter(settings.by), None)}
    draft = drafts.Draft().changed({name: own for name, own in chosen.items() if own is not None})
    columns = [each.name for each in joined_columns(files)[0]]
    return {
        "files": files,
        "rows": rows,
        "columns": columns,
        "draft": draft.changed({"date_order": settings.date_order or ""}),
    }


def _model(workspace: Workspace, project: Project, view: View) -> dict[str, Any]:
    own = workspace.own_models.get(view["project"])
    return {
        "models": workspace.model_choices(),
        "model": workspace.model_key(project.settings),
        "checked": project.value("SELECT count(*) FROM corrections WHERE sets_verdict"),
        "scores": None if own is None else tuning_scores(own),
    }


_TABS: dict[str, Callable[[Workspace, Project, View], dict[str, Any]]] = {
    "report": _report,
    "reviews": _reviews,
    "topics": _topics,
    "files": _files,
    "model": _model,
}
