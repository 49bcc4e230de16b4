"""The page inside Gradio, and the server that holds it and the HTTP API."""

import secrets
from pathlib import Path
from typing import Any

try:
    import gradio as gr
except ImportError as error:
    raise ImportError("The page needs Gradio. Install the extra `serve`, as the README shows.") from error

from ..prediction.analyzer import Analyzer
from ..project.store import check_name, open_project
from .answers import answer
from .api import build_api
from .workspace import Workspaces, is_token

_HAND_OVER = "token => { window.tclToken = token; window.dispatchEvent(new Event('tcl-token')); }"


def build_page(analyzer: Analyzer, project: Path | None = None) -> gr.Blocks:
    """The page of `tcl-absa serve`, ready for `.launch()`. Every visitor sees `project`, beside their own.

    All of it goes through one server function, so Gradio keeps no copy of any file.
    """
    if project is not None:
        with open_project(check_name(project), "read" if project.exists() else "create"):
            pass
    workspaces = Workspaces(analyzer, project)
    style, script = (Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))

    def ask(message: dict[str, Any]) -> dict[str, Any]:
        return answer(workspaces, message)

    with gr.Blocks(title="What people praise and blame", analytics_enabled=False) as page:
        # The token in it is the secret. Gradio's own is fixed, or a restart would lock everyone out of their work.
        token = gr.BrowserState("", storage_key="tcl-absa", secret="tcl-absa")
        head = f"<style>{style}</style>"
        gr.HTML('<div id="tcl"></div>', js_on_load=script, server_functions=[ask], head=head, apply_default_css=False)
        page.load(
            lambda own: own if is_token(own) else secrets.token_hex(16), token, token, api_visibility="private"
        ).then(None, token, js=_HAND_OVER)
    built: gr.Blocks = page
    return built


def serve(analyzer: Analyzer, host: str, port: int, project: Path | None) -> None:
    # The default theme fetches its fonts from the web.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    build_page(analyzer, project).launch(
        server_name=host,
        server_port=port,
        share=False,
        theme=theme,
        ssr_mode=False,
        footer_links=[],
        app_kwargs={"routes": build_api(analyzer).routes},
    )
