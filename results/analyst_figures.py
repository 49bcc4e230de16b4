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
_PLANTED = {
    "rise in one group": "A rise from 10 to 25% in one shop",
    "finished rise": "A finished rise from 10 to 20%",
    "finished fall": "A finished fall from 20 to 10%",
    "new issue": "A new issue in 4% of the reviews",
    "general decline": "A general decline",
}
_CAUSES = {"mix": "Sales that shift to a worse shop", "length": "Reviews that grow 2.5 times longer"}
_NULLS = {
    "plain": "No change",
    "with nuisances": "No change, but repeated ids, rows of stars alone, growing volume and a short last month",
}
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
        seeds, nulls = record["seeds"], record["null_files"]
        rows = [[title, f"Found in {record['found'][name]} of {seeds}"] for name, title in _PLANTED.items()]
        rows += [
            [own, f"Gives any rise with that cause in {record['explained'][name]} of {seeds}"]
            for name, own in _CAUSES.items()
        ]
        rows += [[own, f"A finding in {record['false_alarms'][name]} of {nulls}"] for name, own in _NULLS.items()]
        return table(["The files have", "The report"], rows)

    def large_report(self) -> str:
        record = measured("measurements/large-report")
        return (
            f"With their topics and issues they take {record['peak_gb']} GB, and {record['to_a_tenth']:.1f} times as "
            f"long as 10,000. Their report has {record['report_mb']} MB, and Chromium opens it in "
            f"{record['opening']:.1f} s and lists a first figure's reviews in {record['listing']:.1f} s more."
        )

    def start_up(self) -> str:
        seconds = measured("measurements/start")
        return (
            f"`predict --text` takes {seconds['predict'] / seconds['import']:.2f} of that time, and `--help` "
            f"{seconds['help'] / seconds['import']:.2f}"
        )

    def long_files(self) -> str:
        million, month = measured("measurements/million"), measured("measurements/month")
        return (
            f"{million['reviews']:,} short reviews go from CSV to CSV in {million['peak_gb']} GB. On "
            f"{million['compared']:,} of them, that takes {million['to_last_release']:.2f} of the time of version "
            f"0.2.0. Adding {month['added']:,} real reviews to a project of {month['reviews']:,}, with their topics, "
            f"takes {month['adding'] / month['judging']:.2f} times as long as judging them into a CSV file."
        )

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
