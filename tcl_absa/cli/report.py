"""`report`, and the options that it shares with `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from . import options as o

if TYPE_CHECKING:
    from modeling_tcl.reviews import Topics

TopicsOption = Annotated[
    str | None, Option(metavar="FILE|auto", help="Sort the mentions by meaning into a file's topics, or find topics.")
]
_BY_HELP = "Compare products or shops; can be repeated."
By = Annotated[list[str] | None, Option(metavar="COLUMN", help=_BY_HELP)]
DateColumn = Annotated[str | None, Option(help="The column with the date, if its name is unusual; '' for none.")]
RatingColumn = Annotated[str | None, Option(help="The column with the stars, if its name is unusual; '' for none.")]
DateOrder = Annotated[Literal["day-first", "month-first"] | None, Option(help="For dates such as 3/10/2026.")]


def chosen_topics(
    option: str | None, beside: Path
) -> "tuple[Topics | Literal['auto'] | None, list[Path], Path | None]":
    """The topics, the files that they were read from, and the file to write found ones to."""
    from ..topics.lists import read_topics

    if option is None:
        return None, [], None
    if option.lower() == "auto":
        return "auto", [], beside.with_name(f"{beside.stem}-topics.txt")
    if "," in option and not Path(option).exists():
        raise ValueError(f"--topics takes a file with one topic a line, or auto, and there is no file {option}.")
    return read_topics(Path(option), by_meaning=True), [Path(option)], None


def report(
    judged: Annotated[Path, Argument(metavar="JUDGED", help="An output of predict, corrected or not.")],
    output: Annotated[Path, Option(help="The report, an .html file.")],
    topics: TopicsOption = None,
    by: Annotated[list[str] | None, Option("--by", metavar="COLUMN", help=_BY_HELP)] = None,
    date_column: DateColumn = None,
    rating_column: RatingColumn = None,
    date_order: DateOrder = None,
    text_column: o.TextColumn = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Make the report from an output of predict, with your corrections, without judging again."""
    from modeling_tcl.atomic import write_text

    from ..outputs import sole_writer
    from ..prediction.files import check_targets
    from ..report.dimensions import ColumnChoice
    from ..report.jobs import InsightJob
    from ..report.judged_file import JudgedFile

    chosen, inputs, found = chosen_topics(topics, output)
    options: dict[str, Any] = {"text_column": text_column, "sheet": sheet, "encoding": encoding}
    with sole_writer(output):
        check_targets([judged, *inputs], None, output, found, overwrite=overwrite)
        source = JudgedFile(judged, **options)
        job = InsightJob(chosen, found, output, ColumnChoice(by or (), date_column, rating_column, date_order))
        for path, text in job.rebuild(source, judged.name).items():
            write_text(path, text)
    print(f"{len(source.reviews):,} reviews, {sum(len(each.rows) for each in source.reviews):,} mentions")
