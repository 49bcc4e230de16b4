"""The HTML report."""

from collections.abc import Callable, Iterator, Sequence

from modeling_tcl.reviews import Review
from preprocessing.review_files import ReviewFile

from ..console import say
from ..prediction.files import Judged, Reporter
from ..rendering import render
from .groups import grouper
from .summary import summarise


def reporter(by: Sequence[str] = (), date_order: str | None = None) -> Reporter:
    """A report that is split by each of these columns."""

    def prepare(source: ReviewFile) -> Callable[[Judged], str]:
        places = {name: source.table.require("text", name) for name in by}
        groupers = {name: grouper(name, (row[at] for _, row, _ in source), date_order) for name, at in places.items()}

        def make(judged: Judged) -> str:
            def rows() -> Iterator[tuple[int, dict[str, str], Review]]:
                for number, cells, review in judged.rows():
                    yield number, {name: group(cells[places[name]]) for name, group in groupers.items()}, review

            summary = summarise(rows, judged.labels)
            for name, split in summary.splits.items():
                if split.left_out:
                    say(f"Warning: the report shows {len(split.groups)} groups of {name} and omits {split.left_out:,}.")
            return render(
                "insights/report.html", title=source.choice.path.name, summary=summary, remarks=judged.remarks
            )

        return make

    return prepare
