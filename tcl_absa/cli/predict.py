"""`predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..console import say
from . import options as o
from . import report as r

if TYPE_CHECKING:
    from modeling_tcl.reviews import Topics

    from ..prediction.analyzer import Analyzer


def predict(
    checkpoint: o.DefaultCheckpoint = None,
    text: Annotated[str | None, Option(help="One review.")] = None,
    input_file: Annotated[
        Path | None, Option("--input", help="Reviews: CSV, TSV, XLSX, ODS, JSONL, Parquet, lines.")
    ] = None,
    output: Annotated[Path | None, Option(help="Results: .csv, .tsv, .txt, .xlsx, .jsonl or .parquet.")] = None,
    aspect: Annotated[list[str] | None, Option(metavar="TERM", help="An aspect to judge; can be repeated.")] = None,
    aspects: Annotated[Path | None, Option(help="A file with lines such as `battery: battery, charge`.")] = None,
    explain: Annotated[bool, Option("--explain", help="With --text: show the words behind each result.")] = False,
    report: Annotated[Path | None, Option(help="Write an HTML report of what is praised and blamed.")] = None,
    topics: r.TopicsOption = None,
    report_by: r.By = None,
    date_column: r.DateColumn = None,
    rating_column: r.RatingColumn = None,
    date_order: r.DateOrder = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    find_aspects: Annotated[bool, Option("--find-aspects", help="Ignore the input's aspect column.")] = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    limit: Annotated[int | None, Option(min=1, help="Judge only this many rows.")] = None,
    sentences: Annotated[bool, Option("--sentences", help="Write each mention's sentence, not its review.")] = False,
    resume: o.Resume = False,
    overwrite: o.Overwrite = False,
    precision: o.Precision = "auto",
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Judge the aspects of one text or of a file of reviews. Aspects that you don't name are found."""
    o.require_one({"--text": text, "--input": input_file})
    if input_file is None:
        for_files: dict[str, object] = {
            "--output": output,
            "--report": report,
            "--sheet": sheet,
            "--limit": limit,
            "--resume": resume,
        }
        for_files |= {"--encoding": encoding, "--sentences": sentences, "--topics": topics}
        o.refuse("with --text", {**for_files, "--text-column": text_column, "--aspect-column": aspect_column})
    else:
        o.refuse("with --input", {"--explain": explain})
        if output is None and report is None:
            raise ValueError("--input needs --output, --report or both.")
    for_reports = {"--report-by": report_by, "--date-column": date_column, "--rating-column": rating_column}
    if report is None:
        o.refuse("without --report", {**for_reports, "--date-order": date_order})
    if aspect or aspects:
        o.refuse("with --aspect or --aspects", {"--aspect-column": aspect_column, "--find-aspects": find_aspects})
    from ..checkpoints.finding import fingerprint
    from ..prediction.analyzer import Analyzer
    from ..prediction.inputs import as_topics

    terms = as_topics(aspect or [])
    if aspects:
        from ..topics.lists import read_topics

        terms = {**terms, **read_topics(aspects)}
    chosen, lists, found = r.chosen_topics(topics, output or report or Path()) if topics else (None, [], None)
    analyzer = Analyzer.from_pretrained(checkpoint, token=token, revision=revision, precision=precision)
    if input_file is None:
        _predict_text(analyzer, text or "", terms or None, explain=explain)
        return

    from ..prediction.files import FileJob, predict_file
    from ..report.dimensions import ColumnChoice
    from ..report.jobs import InsightJob
    from ..tables.review_files import InputChoice

    choice = InputChoice(input_file, sheet, text_column, aspect_column, terms or None, find_aspects, limit, encoding)
    origin = analyzer._origin
    assert origin is not None
    model_id = f"{fingerprint(origin.source)} {precision} {origin.every_language}"
    job = FileJob(choice, output, report, resume, overwrite, [*filter(None, [aspects]), *lists], sentences, found)
    insights = InsightJob(chosen, found, report, ColumnChoice(report_by or (), date_column, rating_column, date_order))
    print(predict_file(analyzer._reader, job, insights if chosen or report else None, model_id=model_id))


def _predict_text(analyzer: "Analyzer", text: str, topics: "Topics | None", *, explain: bool) -> None:
    from modeling_tcl.spans import check_length

    from ..prediction.terminal import print_explanation, print_mention
    from ..prediction.word_forms import advice, near_misses

    check_length(text)
    review = analyzer(text, topics)
    hints = advice(near_misses(text, topics, review.not_mentioned), topics) if topics and review.not_mentioned else []
    if review.status == "not_mentioned":
        reason = " ".join(hints) or "Only whole words match."
        raise ValueError(f"The text does not mention {', '.join(map(repr, review.not_mentioned))}. {reason}")
    say(*hints)
    if review.status in ("empty_text", "too_long"):
        raise ValueError("The text is empty." if review.status == "empty_text" else "An aspect is too long to judge.")
    for mention in review.mentions:
        print_mention(review, mention)
        if explain:
            print_explanation(mention, analyzer.explain(text, mention))
    for name in review.not_mentioned:
        print(f"{name}: not mentioned")
    for name in review.too_long:
        print(f"{name[:40]!r}: too long to judge")
    if review.status == "no_aspect":
        print("No aspect was found. Name one with --aspect.")
