"""The report as one HTML file that fetches nothing, or as JSON."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from modeling_tcl.atomic import write_text

from ..console import say
from ..notices import Notice
from ..project.store import Project
from ..rendering import render
from . import reviews as kinds
from .as_json import as_json
from .costs import FEW_MENTIONS, FEW_REVIEWS
from .dimensions import ReportChoice
from .figures import Figures
from .periods import spoken
from .quotes import Quotes
from .reviews import Selection
from .story import story, told
from .workbook import workbook

_ROUND_TOPS = (0.02, 0.04, 0.06, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


def _axis_top(shares: Sequence[float | None]) -> float:
    return next(top for top in _ROUND_TOPS if top >= max(filter(None, shares), default=0))


def as_html(figures: Figures) -> str:
    script = Path(__file__).with_name("report.js").read_text(encoding="utf-8")
    return render(
        "report/report.html",
        figures=figures,
        reviews=figures.reviews,
        story=story(figures),
        quotes=Quotes(figures.reviews),
        kinds=kinds,
        Selection=Selection,
        told=told,
        spoken=spoken,
        axis_top=_axis_top,
        few_mentions=FEW_MENTIONS,
        few_reviews=FEW_REVIEWS,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        workbook=base64.b64encode(workbook(as_json(figures))).decode(),
    )


def write_report(project: Project, path: Path, choice: ReportChoice) -> None:
    figures = Figures(project, choice)
    say(*figures.reviews.dimensions.remarks)
    if choice.where:
        say(Notice("narrowed", count=len(figures.reviews), total=project.value("SELECT count(*) FROM reviews")))
    is_json = path.suffix.lower() == ".json"
    write_text(path, json.dumps(as_json(figures), ensure_ascii=False, indent=1) + "\n" if is_json else as_html(figures))
