"""What the served page does, apart from Gradio."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from modeling_tcl.reviews import Mention, Review
from modeling_tcl.spans import MAX_TEXT_CHARS
from preprocessing.review_files import InputChoice
from preprocessing.tables.writers import WRITERS

from ..insights.report import reporter
from ..prediction.analyzer import Analyzer
from ..prediction.explanation import strongest, tree_branches
from ..prediction.files import FileJob, predict_file
from ..prediction.topics import parse_topics
from ..rendering import render

MAX_UPLOAD_MB = 200
_EMPTY_RESULTS = {
    "empty_text": "Type a review first.",
    "no_aspect": "No aspect was found. Name one, or mark it as [[aspect]].",
    "too_long": f"The text or an aspect is too long. The limit is {MAX_TEXT_CHARS:,} characters a text.",
}


def _fragment(template: str, **values: Any) -> str:
    # Gradio passes HTML through a template engine of its own, which must find nothing to evaluate.
    return render(f"page/{template}", **values).replace("{", "&#123;").replace("`", "&#96;")


def message_html(message: str) -> str:
    return _fragment("judged.html", labels=[], review=None, message=message)


def typed_topics(typed: str | None) -> dict[str, list[str]] | None:
    """Names with commas between them, or lines as in an `--aspects` file."""
    if not typed or not typed.strip(", \n"):
        return None
    lines = (line if ":" in line else line.replace(",", "\n") for line in typed.split("\n"))
    return parse_topics("\n".join(lines), "The aspects")


def review_html(analyzer: Analyzer, review: Review) -> str:
    segments: list[tuple[str, Mention | None]] = []
    position = 0
    for mention in review.mentions:
        if mention.mention_start >= position:  # two topics can share words
            segments += [(review.text[position : mention.mention_start], None), (mention.mention, mention)]
            position = mention.mention_end
    segments.append((review.text[position:], None))
    message = _EMPTY_RESULTS.get(review.status)
    return _fragment("judged.html", labels=analyzer.labels, review=review, segments=segments, message=message)


def why_html(analyzer: Analyzer, review: Review, index: int) -> str:
    mention = review.mentions[index]
    words = analyzer.explain(review.text, mention)
    return _fragment("why.html", mention=mention, strongest=strongest(words), branches=tree_branches(words))


def judge_upload(analyzer: Analyzer, choice: InputChoice, folder: Path) -> tuple[str, list[Path]]:
    """The closing counts, and the output and the report in `folder`."""
    if choice.path.stat().st_size > MAX_UPLOAD_MB * 10**6:
        raise ValueError(f"The file is over {MAX_UPLOAD_MB} MB, the limit for the page. Use `tcl-absa predict`.")
    # Gradio deletes an upload after an hour, and a job reads its input to the end.
    (folder / "input").mkdir()
    choice = replace(choice, path=Path(shutil.copy(choice.path, folder / "input")))
    suffix = choice.path.suffix.lower()
    output = folder / f"{choice.path.stem}-judged{suffix if suffix in WRITERS else '.csv'}"
    report = folder / f"{choice.path.stem}-report.html"
    return predict_file(analyzer._reader, FileJob(choice, output, report), reporter(), model_id="served"), [
        output,
        report,
    ]
