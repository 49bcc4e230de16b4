"""The HTML report."""

from ..console import say
from ..prediction.files import Judged
from ..rendering import render
from .summary import group_name, summarise


def make_report(judged: Judged) -> str:
    by, at = next(iter(judged.groupings.items()), (None, None))
    summary = summarise(
        lambda: ((n, None if at is None else group_name(cells[at]), review) for n, cells, review in judged.rows()),
        judged.labels,
    )
    if summary.groups_left_out:
        say(f"Warning: the report shows {len(summary.groups)} groups and omits {summary.groups_left_out:,}.")
    return render("insights/report.html", title=judged.title, summary=summary, by=by, remarks=judged.remarks)
