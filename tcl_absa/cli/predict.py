"""`predict`."""

from functools import partial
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
    report: Annotated[Path | None, Option(help="Write a report of what is praised and blamed: .html or .json.")] = None,
    project: Annotated[
        Path | None, Option(metavar="FILE.tcl", help="Add --input to this project. The outputs then cover all of it.")
    ] = None,
    remove_file: Annotated[str | None, Option(metavar="NAME", help="Take an added file out of the project.")] = None,
    topics: r.TopicsOption = None,
    report_by: r.By = None,
    date_column: r.DateColumn = None,
    rating_column: r.RatingColumn = None,
    date_order: r.DateOrder = None,
    text_column: r.TextColumns = None,
    id_column: Annotated[
        str | None, Option(help="The column with a review's id, if it is not found; '' for none.")
    ] = None,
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
    if project is None or text is not None:
        o.require_one({"--text": text, "--input": input_file})
        o.refuse("without --project", {"--remove-file": remove_file})
    for_input = {"--sheet": sheet, "--limit": limit, "--encoding": encoding, "--text-column": text_column}
    for_input |= {"--id-column": id_column, "--aspect-column": aspect_column}
    if text is not None:
        for_files = {"--output": output, "--report": report, "--project": project, "--resume": resume}
        o.refuse("with --text", {**for_files, **for_input, "--sentences": sentences, "--topics": topics})
    else:
        o.refuse("with a file", {"--explain": explain})
        if input_file is None:
            o.refuse("without --input", {**for_input, "--aspect": aspect, "--aspects": aspects})
        elif output is None and report is None and project is None:
            raise ValueError("--input needs --output, --report or --project.")
    for_reports = {"--report-by": report_by, "--date-column": date_column, "--rating-column": rating_column}
    if report is None and project is None:
        o.refuse("without --report", {**for_reports, "--date-order": date_order})
    if aspect or aspects:
        o.refuse("with --aspect or --aspects", {"--aspect-column": aspect_column, "--find-aspects": find_aspects})
    from ..prediction.analyzer import Analyzer
    from ..prediction.inputs import as_topics

    terms = as_topics(aspect or [])
    if aspects:
        from ..topics.lists import read_topics

        terms = {**terms, **read_topics(aspects)}
    chosen_model = partial(Analyzer.from_pretrained, checkpoint, token=token, revision=revision, precision=precision)
    if text is not None:
        _predict_text(chosen_model(), text, terms or None, explain=explain)
        return

    from ..project.store import Project
    from ..report.dimensions import ReportChoice
    from ..tables.review_files import InputChoice
    from .files import Outputs, predict_file, update_project

    def own_model(opened: Project) -> Analyzer:
        own = opened.settings
        if not own.fingerprint:
            return chosen_model()
        exactness = own.precision if precision == "auto" else precision
        return Analyzer.from_pretrained(own.model, token=token, revision=own.revision, precision=exactness)

    columns = (text_column or (), aspect_column, terms or None, find_aspects)
    choice = InputChoice(input_file, sheet, *columns, limit, encoding, id_column) if input_file else None
    report_choice = ReportChoice(report_by or (), date_column, rating_column, date_order)
    outputs = Outputs(output, report, topics, report_choice, sentences, overwrite)
    outputs.lists += [aspects] if aspects else []
    if project is not None:
        models = {"chosen_model": None if checkpoint is None else chosen_model, "own_model": own_model}
        print(update_project(project, choice, outputs, removed=remove_file, **models))  # type: ignore[arg-type]
    elif choice is not None:
        print(predict_file(chosen_model(), choice, outputs, resume=resume))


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
