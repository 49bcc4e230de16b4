"""The report: one HTML file that fetches nothing."""

import base64
import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from ..rendering import render
from .dimensions import Dimensions
from .findings import Findings
from .quotes import Quote
from .statistics import FEW_MENTIONS, FEW_REVIEWS
from .tallies import QUOTES_PER_CELL, QUOTES_PER_TOPIC, UNSURE_ROWS, SortedReview, Tallies
from .workbook import workbook

_QUOTE_BYTES = 5_000_000


def _quotes_json(findings: Findings) -> str:
    """As many of the quotes behind each bar and cell as fit, the clearest first."""
    tallies, topics = findings.tallies, {topic.name: at for at, topic in enumerate(findings.topics)}
    compared = {topic.name for topic in findings.compared}
    bars = [tallies.quotes.of((topic, label)) for topic in topics for label in tallies.labels]
    cells = [tallies.cell_quotes.of(key) for key in tallies.cell_quotes.heaps if key[0] in compared]

    def entry(quote: Quote) -> list[object]:
        label, rating = (
            tallies.labels.index(quote.mention.prediction),
            None if math.isnan(quote.rating) else quote.rating,
        )
        return [*quote.parts, quote.row, rating, topics[quote.topic], label, *quote.places]

    share = 1.0
    while True:
        lists = [own[: math.ceil(share * QUOTES_PER_TOPIC)] for own in bars]
        lists += [own[: round(share * QUOTES_PER_CELL)] for own in cells]
        chosen = sorted({id(quote): quote for own in lists for quote in own}.values(), reverse=True)
        text = json.dumps(list(map(entry, chosen)), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        if len(text.encode(errors="replace")) <= _QUOTE_BYTES or share * QUOTES_PER_TOPIC <= 1:
            return text
        share *= 0.6


def make_report(
    title: str, rows: Iterable[SortedReview], labels: Sequence[str], dimensions: Dimensions, remarks: Sequence[str] = ()
) -> str:
    findings = Findings(tallies := Tallies(rows, labels, dimensions))
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    return render(
        "report/report.html",
        title=title,
        findings=findings,
        tallies=tallies,
        remarks=[*remarks, *dimensions.remarks],
        unsure=tallies.unsure.distinct(None, UNSURE_ROWS),
        few_mentions=FEW_MENTIONS,
        few_reviews=FEW_REVIEWS,
        quotes=Markup(_quotes_json(findings)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        workbook=base64.b64encode(workbook(findings)).decode(),
    )
