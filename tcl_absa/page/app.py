"""The Gradio page, and the server that holds it and the HTTP API."""

from pathlib import Path

try:
    import gradio as gr
except ImportError as error:
    raise ImportError('The page needs Gradio. In the checkout, run: pip install -e ".[serve]"') from error

from ..prediction.analyzer import Analyzer
from .api import build_api
from .file_tab import FileTab
from .text_tab import text_tab
from .workspace import MAX_UPLOAD_MB, Workspaces

_HOUR = 3600


def build_page(analyzer: Analyzer) -> gr.Blocks:
    """The page of `tcl-absa serve`, ready for `.launch()`."""

    workspaces, style = Workspaces(analyzer), Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    with gr.Blocks(title="Aspect sentiment", analytics_enabled=False, delete_cache=(_HOUR, _HOUR)) as page:
        # The token in it is the secret. Gradio's own is fixed, or a restart would lock everyone out of their work.
        token = gr.BrowserState("", storage_key="tcl-absa", secret="tcl-absa")
        gr.HTML("<h1>What do people praise and blame?</h1>", head=f"<style>{style}</style>")
        with gr.Tab("A file of reviews"):
            FileTab(workspaces, token, page)
        with gr.Tab("One review"):
            text_tab(workspaces, token)
    built: gr.Blocks = page
    return built


def serve(analyzer: Analyzer, host: str, port: int) -> None:
    # The default theme fetches its fonts from the web.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    build_page(analyzer).launch(
        server_name=host,
        server_port=port,
        share=False,
        theme=theme,
        ssr_mode=False,
        max_file_size=MAX_UPLOAD_MB * 10**6,
        app_kwargs={"routes": build_api(analyzer).routes},
    )
