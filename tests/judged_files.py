"""Reports of files that come as judged, so that no model has a say in them."""

import json

from tests.support import write_csv

_JUDGED = ["text", "mention", "prediction", "p_negative", "p_neutral", "p_positive", "status", "topic", "issue"]
_JUDGED.append("review_id")


def judged(folder, header, reviews):
    """Each review is its cells and its complaints' topics; "+" stands for praise, and None for a row with no text."""
    rows = [[*header, *_JUDGED]]
    for number, (cells, topics) in enumerate(reviews, 1):
        text = "" if topics is None else " ".join([*(f"Some {own.strip('+')}x." for own in topics), "So it is."])
        for own in topics or ():
            name, is_praise = own.strip("+") or "overall", own.startswith("+")
            verdict = ["positive", 0.1, 0, 0.9] if is_praise else ["negative", 0.9, 0, 0.1]
            rows.append([*cells, text, f"{own.strip('+')}x", *verdict, "ok", name, "", number])
        if not topics:
            rows.append([*cells, text, *[""] * 5, "no_aspect" if text else "empty_text", "", "", number])
    return write_csv(folder / "judged.csv", rows)


def report(cli, folder, header, reviews, *options, fails=None):
    path = folder / "report.json"
    result = cli("report", judged(folder, header, reviews), "--output", path, "--overwrite", *options, fails=fails)
    return None if fails else json.loads(path.read_text(encoding="utf-8")) | {"said": result.err}
