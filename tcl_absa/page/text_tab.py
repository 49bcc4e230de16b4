"""One review: its mentions in colour and in words, and why each was judged so."""

from typing import Any

import gradio as gr

from modeling_tcl.aspect_tree import ASPECT, MAX_HOPS, UNREACHABLE
from modeling_tcl.reviews import Mention, Review
from modeling_tcl.spans import MAX_TEXT_CHARS

from ..prediction.analyzer import Analyzer
from ..prediction.explanation import strongest, tree_branches
from ..prediction.languages import LanguageCount
from .notices import Notice, fragment, in_page_words, notices_html
from .uploads import typed_topics
from .workspace import Workspaces

_LEAST_EFFECT = 0.05
_EMPTY_RESULTS = {
    "empty_text": Notice("warning", "Type a review first."),
    "no_aspect": Notice("note", "No aspect was found. Name one, or mark it as [[aspect]]."),
    "too_long": Notice("error", f"The text or an aspect is too long. A text's limit is {MAX_TEXT_CHARS:,} characters."),
}


def review_html(analyzer: Analyzer, review: Review) -> str:
    warnings = [in_page_words("note", LanguageCount(analyzer._reader, [review.text]).remark() or "")]
    if review.status in _EMPTY_RESULTS:
        return notices_html([*warnings, _EMPTY_RESULTS[review.status]])
    segments: list[tuple[str, Mention | None]] = []
    position = 0
    for mention in review.mentions:
        if mention.mention_start >= position:  # two topics can share words
            segments += [(review.text[position : mention.mention_start], None), (mention.mention, mention)]
            position = mention.mention_end
    segments.append((review.text[position:], None))
    return notices_html(warnings) + fragment("judged.html", labels=analyzer.labels, review=review, segments=segments)


def _place(relation: str) -> str:
    label, _, side = relation.rpartition(":")
    if side == "con":
        return f"{label} links away" if int(label) < MAX_HOPS else f"{label} or more links away"
    if side in ("head", "child"):
        return f"One link {'up' if side == 'head' else 'down'} ({label})"
    return "Not linked" if relation == UNREACHABLE else "Linked in another way"


def why_html(analyzer: Analyzer, review: Review, index: int) -> str:
    mention = review.mentions[index]
    words = analyzer.explain(review.text, mention)
    candidates = [word for word in words if (mention.implicit or word.relation != ASPECT) and word.word[0].isalnum()]
    return fragment(
        "why.html",
        mention=mention,
        reasons=[word for word in strongest(candidates) if abs(word.effect) >= _LEAST_EFFECT],
        branches={_place(relation): own for relation, own in tree_branches(words).items()},
    )


def text_tab(workspaces: Workspaces, token: gr.BrowserState) -> None:
    with gr.Row():
        text = gr.Textbox("The price is fair but the service is poor.", label="Review", lines=3, scale=2)
        aspects = gr.Textbox(label="Aspects", placeholder="Leave empty to find them. Or: price, service", lines=3)
    button = gr.Button("Judge", variant="primary")
    result = gr.HTML()
    chosen = gr.Radio(label="Why?", visible=False)
    why = gr.HTML()
    shown = gr.State()

    def judge(token: str, text: str, typed: str) -> tuple[str, Review | None, Any, str]:
        try:
            analyzer = workspaces(token).analyzer
            review = analyzer(text or "", typed_topics(typed, "“Aspects”"))
        except ValueError as error:
            return notices_html([in_page_words("error", str(error))]), None, gr.Radio(visible=False), ""
        choices = [(mention.mention, index) for index, mention in enumerate(review.mentions)]
        radio = gr.Radio(choices=choices, value=0 if choices else None, visible=bool(choices))
        return review_html(analyzer, review), review, radio, explain(token, review, 0)

    def explain(token: str, review: Review | None, index: int) -> str:
        return why_html(workspaces(token).analyzer, review, index) if review and review.mentions else ""

    options: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}
    button.click(judge, [token, text, aspects], [result, shown, chosen, why], **options)
    chosen.input(explain, [token, shown, chosen], why, **options)
