"""The figures on topics, the report, the fast path and other languages."""

from statistics import mean
from typing import Any

from results.formatting import measured, points, ready_tests, table
from tcl_absa.checkpoints.ready import MULTILINGUAL_MODEL

_DOMAINS = ("coursera", "hotel", "laptop")
_TRAINED = {
    "ar": "Arabic", "zh": "Chinese", "en": "English", "fr": "French", "de": "German", "ja": "Japanese",
    "pt": "Portuguese", "ru": "Russian", "es": "Spanish",
}  # fmt: skip
_LEFT_OUT = {"nl": "Dutch", "ko": "Korean"}


class AnalystFigures:
    def topics(self) -> str:
        rows = (
            [name, ", ".join(own["names"]), *(points(own, k) for k in ("given_terms", "raw_text"))]
            for name, own in measured("measurements/topics").items()
        )
        return table(["Set", "Names", "With the labelled terms", "From raw text"], rows)

    def topics_by_language(self) -> str:
        sets = measured("measurements/topics-by-language")
        rows = [["With the labelled terms", "given_terms"], ["From raw text", "raw_text"]]
        return table(
            ["", *map(_TRAINED.__getitem__, sets)],
            ([title, *(points(own, key) for own in sets.values())] for title, key in rows),
        )

    def lounges(self) -> str:
        record = measured("measurements/lounges")
        rows = (
            [topic, *(f"{own[side]:.1f} ({own[f'{side}_reviews']:,})" for side in ("negative", "positive")),
             f"{own['positive'] - own['negative']:.2f}"]
            for topic, own in record["ratings"].items()
        )  # fmt: skip
        added = {name: seconds / record["seconds"]["none"] - 1 for name, seconds in record["seconds"].items()}
        return table(["Topic", "Its rating with a complaint (reviews)", "With praise", "Gap"], rows) + (
            f"`--topics auto` finds {', '.join(record['found'])}. It adds {added['auto']:.0%} to `predict`'s "
            f"time, and a file of the five names {added['file']:.0%} (one run each, on one core)."
        )

    def planted(self) -> str:
        record = measured("measurements/planted")
        costs, rises = ([*record["planted"][kind].items()] for kind in ("costs", "rises"))
        found = [
            *(f"a cost of {stars} for {topic}" for topic, stars in costs),
            *(f"a rise for {t} from {p}" for t, p in rises),
        ]
        return (
            f"The report finds {' and '.join(found)}. False alarms in {record['null_files']} files with neither: "
            f"{record['false_alarms']}."
        )

    def large_report(self) -> str:
        record = measured("measurements/large-report")
        size, seconds = record["report_mb"], record["opening"]
        return f"Their report has {size} MB, and Chromium opens it and a first bar in {seconds:.1f} s."

    def start_up(self) -> str:
        seconds = measured("measurements/start")
        return (
            f"`predict --text` takes {seconds['predict'] / seconds['import']:.2f} of that time, and `--help` "
            f"{seconds['help'] / seconds['import']:.2f}"
        )

    def million(self) -> str:
        record = measured("measurements/million")
        return f"{record['reviews']:,} short reviews go from CSV to CSV in {record['peak_gb']} GB"

    def parses(self) -> str:
        runs = measured("measurements/parses")
        rows = (
            [name, f"{runs['fp32, spaCy']['seconds'] / own['seconds']:.1f}",
             *(points(own, metric) for metric in ("accuracy", "end_to_end_f1", "triplet_f1"))]
            for name, own in runs.items()
        )  # fmt: skip
        return table(["Encoder, parse", "Speed", "Accuracy", "End-to-end F1", "Triplet F1"], rows)

    def int8_losses(self) -> str:
        rows = []
        for name, sets in measured("measurements/int8").items():
            exact = ready_tests(name)
            for metric, title in (("accuracy", "accuracy"), ("end_to_end_f1", "end-to-end F1")):
                gaps = [100 * (own[metric] - exact[data][metric]) for data, own in sets.items()]
                rows.append([f"`{name}`, {title}", *(f"{gap:+.1f}" for gap in (*gaps, mean(gaps)))])
        return table(["", *sets, "Mean"], rows)

    def languages(self) -> str:
        def row(title: str, tests: dict[str, Any], *codes: str) -> list[str]:
            scores = [mean(tests[f"mabsa-{own}-{code}"]["end_to_end_f1"] for code in codes) for own in _DOMAINS]
            return [title, *(f"{100 * each:.1f}" for each in (*scores, mean(scores)))]

        tests = ready_tests(MULTILINGUAL_MODEL)
        rows = [row(title, tests, code) for code, title in _TRAINED.items()]
        rows.append(row("**Those nine**", tests, *_TRAINED))
        rows += [row(f"{title}, with no M-ABSA training", tests, code) for code, title in _LEFT_OUT.items()]
        return table(["", "Courses", "Hotels", "Laptops", "Mean"], rows)

    def in_english(self) -> str:
        tests = [ready_tests(name) for name in (MULTILINGUAL_MODEL, "tcl-small")]
        cells = (
            ("Grocery, end-to-end F1", "dmaste-grocery", "end_to_end_f1"),
            ("Rest14, accuracy", "rest14", "accuracy"),
        )
        return "; ".join(
            f"{title}: {' against '.join(points(own[data], key) for own in tests)}" for title, data, key in cells
        )
