"""The Gradio page and its HTTP API."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from modeling_tcl.reviews import Review
from preprocessing.review_files import InputChoice

from ..prediction.analyzer import Analyzer
from . import actions

try:
    import gradio as gr
except ImportError as error:
    raise ImportError('The page needs Gradio. In the checkout, run: pip install -e ".[serve]"') from error

_HOUR = 3600
_ASPECTS_HELP = "Leave empty to find them. Or: price, service. Or one topic a line: battery: battery, charge"
# One model serves everything, so its calls take turns. Only /analyze is public.
_EVENT: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}


def build_page(analyzer: Analyzer) -> gr.Blocks:
    """The page of `tcl-absa serve`, ready for `.launch()`."""

    def analyze(text: str, aspects: list[str] | None = None) -> dict[str, Any]:
        """Judge the aspects of one text. Without aspects, they are found."""
        try:
            return asdict(analyzer(text if isinstance(text, str) else str(text or ""), aspects or None))
        except (ValueError, TypeError) as error:
            raise gr.Error(str(error), print_exception=False) from error

    with gr.Blocks(title="Aspect sentiment", analytics_enabled=False, delete_cache=(_HOUR, _HOUR)) as page:
        gr.Markdown("# What does this review praise and blame?")
        with gr.Tab("Text"):
            _text_tab(analyzer)
        with gr.Tab("File"):
            _file_tab(analyzer)
        gr.api(analyze, api_name="analyze", concurrency_id="model")
    built: gr.Blocks = page
    return built


def _text_tab(analyzer: Analyzer) -> None:
    with gr.Row():
        text = gr.Textbox("The price is fair but the service is poor.", label="Review", lines=3, scale=2)
        aspects = gr.Textbox(label="Aspects", placeholder=_ASPECTS_HELP, lines=3)
    button = gr.Button("Judge", variant="primary")
    result = gr.HTML()
    chosen = gr.Radio(label="Why?", visible=False)
    why = gr.HTML()
    shown = gr.State()

    def judge(text: str, typed: str) -> tuple[str, Review | None, Any, str]:
        try:
            review = analyzer(text or "", actions.typed_topics(typed))
        except ValueError as error:
            return actions.message_html(str(error)), None, gr.Radio(visible=False), ""
        choices = [(mention.mention, index) for index, mention in enumerate(review.mentions)]
        radio = gr.Radio(choices=choices, value=0 if choices else None, visible=bool(choices))
        return actions.review_html(analyzer, review), review, radio, explain(review, 0)

    def explain(review: Review | None, index: int) -> str:
        return actions.why_html(analyzer, review, index) if review and review.mentions else ""

    button.click(judge, [text, aspects], [result, shown, chosen, why], **_EVENT)
    chosen.input(explain, [shown, chosen], why, **_EVENT)


def _file_tab(analyzer: Analyzer) -> None:
    upload = gr.File(label="Reviews: CSV, TSV, XLSX, JSON Lines, Parquet or plain lines")
    with gr.Row():
        column = gr.Textbox(label="Text column", placeholder="Only if its name is unusual")
        sheet = gr.Textbox(label="Sheet", placeholder="Only if there are several")
        aspects = gr.Textbox(label="Aspects to look for", placeholder=_ASPECTS_HELP, lines=2, scale=2)
    button = gr.Button("Judge the file", variant="primary")
    counts = gr.HTML()
    downloads = gr.File(label="Results and report", file_count="multiple", interactive=False)

    def judge(path: str | None, column: str, sheet: str, typed: str) -> Iterator[tuple[str, list[str] | None]]:
        # A generator, so that Gradio has copied the files before their folder goes.
        with tempfile.TemporaryDirectory() as folder:
            try:
                if not path:
                    raise ValueError("Choose a file first.")
                choice = InputChoice(Path(path), sheet or None, column or None, topics=actions.typed_topics(typed))
                line, files = actions.judge_upload(analyzer, choice, Path(folder))
            except (ValueError, OSError) as error:
                yield actions.message_html(str(error).replace(os.path.join(folder, "input", ""), "")), None
            else:
                yield actions.message_html(line), list(map(str, files))

    button.click(judge, [upload, column, sheet, aspects], [counts, downloads], **_EVENT)


def serve(analyzer: Analyzer, host: str, port: int) -> None:
    # The default theme fetches its fonts from the web.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    build_page(analyzer).launch(
        server_name=host,
        server_port=port,
        share=False,
        theme=theme,
        ssr_mode=False,
        max_file_size=actions.MAX_UPLOAD_MB * 10**6,
    )
