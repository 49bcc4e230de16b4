"""`report`, and the options that it shares with `predict`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options as o

TopicsOption = Annotated[
    str | None, Option(metavar="FILE|auto", help="Sort the mentions by meaning into a file's topics, or find topics.")
]
_BY_HELP = "Compare products or shops; can be repeated."
By = Annotated[list[str] | None, Option(metavar="COLUMN", help=_BY_HELP)]
TextColumns = Annotated[
    list[str] | None, Option(metavar="NAME", help="A column to read; can be repeated. By default, those with prose.")
]
DateColumn = Annotated[str | None, Option(help="The column with the date, if it is not found; '' for none.")]
RatingColumn = Annotated[str | None, Option(help="The column with the rating, if it is not found; '' for none.")]
DateOrder = Annotated[
    Literal["day-first", "month-first", "year-first"] | None, Option(help="For dates such as 3/10/2026.")
]


def _day(typed: str, order: str | None) -> date:
    from ..tables.dates import read_dates

    for day in read_dates("--since", [typed.strip()], order, expected=True).values():
        return day
    raise ValueError(f"--since takes a date such as 2026-11 or 2026-11-15, and not {typed!r}.")


def report(
    judged: Annotated[Path, Argument(metavar="JUDGED|FILE.tcl", help="An output of predict, or a project.")],
    output: Annotated[Path, Option(help="The report: an .html or a .json file.")],
    topics: TopicsOption = None,
    by: Annotated[list[str] | None, Option("--by", metavar="COLUMN", help=_BY_HELP)] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Only the reviews with this value; can be repeated.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Compare the reviews from then on with earlier ones.")
    ] = None,
    date_column: DateColumn = None,
    rating_column: RatingColumn = None,
    date_order: DateOrder = None,
    text_column: TextColumns = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Make the report from a project, or from an output of predict with your corrections, without judging again."""
    from ..project.store import is_project
    from ..report.dimensions import ReportChoice
    from ..tables.review_files import InputChoice
    from .files import Outputs, write_report

    if is_project(judged):
        o.refuse("with a project", {"--text-column": text_column, "--sheet": sheet, "--encoding": encoding})
    first = None if since is None else _day(since, date_order)
    choice = ReportChoice(by or (), date_column, rating_column, date_order, where or (), first)
    outputs = Outputs(report=output, topics_option=topics, choice=choice, overwrite=overwrite)
    print(write_report(InputChoice(judged, sheet, text_column or (), encoding=encoding), outputs))
