"""What a user decides of single mentions. The page and the importer both go through here."""

from collections.abc import Sequence

from modeling_tcl.labels import normalise_label
from modeling_tcl.passages import split_passages
from modeling_tcl.segmenting import sentence_starts
from modeling_tcl.spans import CharSpan

from .cells import dump
from .mentions import COMPLAINT, INSERT_MENTION, SET_VERDICT, STRUCK, StoredMention, Verdict, stored_mention
from .store import Project

REQUEST = "request"  # where a label may be given, this is one too


def known_label(project: Project, typed: str) -> str:
    """As the model spells it."""
    labels = {normalise_label(label): label for label in project.settings.labels}
    if (label := labels.get(normalise_label(typed))) is None:
        raise ValueError(f"the prediction is {typed!r}. Use {', '.join(labels.values())}.")
    return label


def with_label(project: Project, verdict: Verdict, typed: str, *, request: bool = False) -> Verdict:
    if typed == STRUCK:
        return verdict._replace(prediction=STRUCK)
    request = request or (typed.lower() == REQUEST and REQUEST not in project.settings.labels)
    label = known_label(project, COMPLAINT if request else typed)
    if request and not project.settings.finds_requests:
        project.remember(finds_requests=True)
    return verdict._replace(prediction=label, request=request)


def _mark(project: Project, mention: StoredMention, decided: str) -> None:
    project.run(
        "INSERT OR IGNORE INTO corrections (mention_id, judged) VALUES (?, ?)", (mention.id, dump(mention.verdict))
    )
    project.run(f"UPDATE corrections SET {decided} = 1 WHERE mention_id = ?", [mention.id])


def replace_verdict(project: Project, mention: StoredMention, verdict: Verdict) -> None:
    """Whatever rests on the earlier one is filed again."""
    old = mention.verdict
    project.run(SET_VERDICT, (*verdict, mention.id))
    if (old.span, old.opinions, old.implicit) != (verdict.span, verdict.opinions, verdict.implicit):
        project.run("UPDATE mentions SET reading_id = NULL WHERE id = ?", [mention.id])
        project.run("UPDATE mentions SET sorted_id = NULL WHERE id = ? AND sorted_id", [mention.id])
    if old.prediction != verdict.prediction:
        project.run("UPDATE mentions SET issue_id = NULL WHERE id = ?", [mention.id])
        project.run("UPDATE corrections SET sets_issue = 0 WHERE mention_id = ?", [mention.id])


def set_verdict(project: Project, mention_id: int, verdict: Verdict) -> None:
    """It also confirms one that is unchanged."""
    with project.transaction():
        _mark(project, mention := stored_mention(project, mention_id), "sets_verdict")
        replace_verdict(project, mention, verdict._replace(confidence=1.0))


def set_topic(project: Project, mention_id: int, topic_id: int) -> None:
    with project.transaction():
        _mark(project, stored_mention(project, mention_id), "sets_topic")
        project.run("UPDATE corrections SET sets_issue = 0 WHERE mention_id = ?", [mention_id])
        query = "UPDATE mentions SET topic_id = ?, sorted_id = NULL, issue_id = NULL WHERE id = ?"
        project.run(query, (topic_id, mention_id))


def set_issue(project: Project, mention_id: int, issue_id: int) -> None:
    with project.transaction():
        _mark(project, stored_mention(project, mention_id), "sets_issue")
        project.run("UPDATE mentions SET issue_id = ? WHERE id = ?", (issue_id, mention_id))


def own_verdict(text: str, span: CharSpan, *, implicit: bool, opinions: Sequence[CharSpan] = ()) -> Verdict:
    """For a mention that no model found. It is struck out until it is given a label."""
    passages = split_passages(text, sentence_starts(text))
    context = next((each for each in passages if each[0] <= span[0] < each[1]), span)
    aspect, spans = ("", [span]) if implicit else (text[slice(*span)], opinions)
    return Verdict(*span, aspect, implicit, STRUCK, False, 1.0, dump(spans), "{}", *context)


def add_mention(project: Project, text_id: int, verdict: Verdict) -> int:
    with project.transaction():
        mention_id = project.insert(INSERT_MENTION, text_id, *verdict)
        project.run("INSERT INTO corrections (mention_id, sets_verdict) VALUES (?, 1)", [mention_id])
    return mention_id


def undo(project: Project, mention_id: int) -> None:
    """Back to what the model said. A mention that only the user found is deleted."""
    with project.transaction():
        mention = stored_mention(project, mention_id)
        if mention.sets_topic:  # what it taught goes with it
            query = """UPDATE mentions SET sorted_id = NULL WHERE sorted_id
                AND sorted_id = (SELECT sorted_id FROM mentions WHERE id = ?)"""
            project.run(query, [mention_id])
        if (verdict := mention.models_verdict) is None:
            project.run("DELETE FROM mentions WHERE id = ?", [mention_id])
            return
        project.run("DELETE FROM corrections WHERE mention_id = ?", [mention_id])
        replace_verdict(project, mention, verdict)
        project.run("UPDATE mentions SET issue_id = NULL WHERE id = ? AND ?", (mention_id, bool(mention.sets_issue)))
