"""The tabs under a judged file: the report, the mentions, the topics, the downloads and fine-tuning."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from modeling_tcl.atomic import write_text

from ..topics.lists import topics_text
from .mentions_panel import MentionsPanel
from .notices import fragment
from .workspace import Workspace, Workspaces

TOPICS_HELP = "One a line, with any words for it, such as “shipping: late, parcel”. Left empty, they are found."
_MODELS = [("The page's model", False), ("My fine-tuned model", True)]


class ResultsPanel:
    """Its buttons that start a job are wired by the tab that holds it."""

    def __init__(self, workspaces: Workspaces, token: gr.BrowserState) -> None:
        self.workspaces = workspaces
        with gr.Column(visible=False) as self.column, gr.Tabs() as self.tabs:
            with gr.Tab("Report", id="report") as report_tab:
                self.report = gr.HTML()
                with gr.Accordion("Change the topics", open=False):
                    self.topics = gr.Textbox(label="The report's topics", info=TOPICS_HELP, lines=4, max_lines=30)
                    self.sort = gr.Button("Use these topics")
            with gr.Tab("Mentions", render_children=True):
                self.mentions = MentionsPanel(workspaces, token)
            with gr.Tab("Download", render_children=True) as download_tab:
                self.files = gr.File(label="With your corrections", file_count="multiple", interactive=False)
            with gr.Tab("Fine-tune", render_children=True) as tune_tab:
                advice, self.fine_tune = gr.Markdown(), gr.Button("Fine-tune on my corrections")
                with gr.Column(visible=False) as self.has_model:
                    self.model = gr.Radio(_MODELS, label="Judge with")
                    self.again, pack = gr.Button("Judge the file again"), gr.Button("Pack my model for download")
                    self.packed = gr.File(label="My model", interactive=False, visible=False)
        shown = [self.column, self.tabs, self.report, self.topics, self.files, self.has_model, self.model, self.packed]
        self.outputs = [*shown, *self.mentions.outputs]
        private: dict[str, Any] = {"api_visibility": "private"}
        report_tab.select(lambda token: _report_html(workspaces(token)), token, self.report, **private)
        download_tab.select(self.downloads, token, self.files, **private)
        tune_tab.select(self.advice, token, advice, **private)
        pack.click(self.pack, token, self.packed, **private)
        self.model.input(self.choose_model, [token, self.model], **private)

    def view(self, workspace: Workspace, *, from_start: bool) -> dict[Any, Any]:
        if (results := workspace.results()) is None:
            return {self.column: gr.Column(visible=False), self.report: "", self.mentions.listing: "", self.files: None}
        view = {
            self.column: gr.Column(visible=True),
            self.has_model: gr.Column(visible=workspace.own_model.is_dir()),
            self.model: workspace.uses_own_model,
            self.packed: gr.File(None, visible=False),
        }
        if from_start:
            view |= {self.tabs: gr.Tabs(selected="report"), self.report: _report_html(workspace), self.files: None}
            view |= {self.topics: topics_text(results.topics or {}).partition("\n")[2]}
            view |= self.mentions.reset(workspace, results)
        return view

    def advice(self, token: str) -> str:
        count = len(list(self.workspaces(token).corrections.training_rows()))
        return f"Sentiments that you have checked under “Mentions”: **{count:,}**. Learning them takes a few minutes."

    def downloads(self, token: str) -> Iterator[list[str] | None]:
        """A generator, so that Gradio has copied the files before their folder goes."""
        workspace = self.workspaces(token)
        yield None
        if (results := workspace.results()) is None or workspace.upload is None:
            return
        with tempfile.TemporaryDirectory() as folder:
            stem = workspace.upload.stem
            files = [Path(folder, name) for name in (results.name, f"{stem}-report.html", f"{stem}-topics.txt")]
            results.write(files[0], workspace.corrections)
            write_text(files[1], results.report(workspace.corrections))
            write_text(files[2], topics_text(results.topics or {}))
            yield list(map(str, files[: 2 + bool(results.topics)]))

    def pack(self, token: str) -> Iterator[Any]:
        model = self.workspaces(token).own_model
        with tempfile.TemporaryDirectory() as folder:
            archive = shutil.make_archive(str(Path(folder, model.name)), "zip", model.parent, model.name)
            yield gr.File(archive, visible=True)

    def choose_model(self, token: str, own: bool) -> None:
        workspace = self.workspaces(token)
        workspace.uses_own_model = own and workspace.own_model.is_dir()
        workspace.save()


def _report_html(workspace: Workspace) -> str:
    results = workspace.results()
    return fragment("report_frame.html", report=results.report(workspace.corrections)) if results else ""
