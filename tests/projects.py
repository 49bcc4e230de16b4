"""Projects and their exports, through the command line."""

from collections import Counter

from tcl_absa.project.store import open_project
from tests.support import read_csv, write_csv

CAFE = [
    ["date", "shop", "review"],
    ["2026-01-05", "Leeds", "The staff were rude. The price is too high."],
    ["2026-01-09", "York", "Great coffee."],
    ["2026-01-09", "York", "Great coffee."],
    ["2026-02-02", "Leeds", "The delivery was slow."],
    ["2026-02-14", "York", "The coffee was cold."],
    ["2026-03-03", "York", "The waiter was rude."],
    ["2026-03-20", "Leeds", "I went on Tuesday."],
    ["2026-03-21", "Leeds", "The delivery was very slow."],
]
TOPICS = "staff: waiter\nprice\ncoffee\ndelivery\n"


class Desk:
    """One project, and the files around it."""

    def __init__(self, cli, folder, name="p"):
        self.cli, self.folder, self.path = cli, folder, folder / f"{name}.tcl"
        (folder / "topics.txt").write_text(TOPICS)
        self.topics = ["--topics", folder / "topics.txt"]

    def run(self, *options, fails=None):
        return self.cli("predict", *options, "--project", self.path, fails=fails)

    def add(self, rows, *options, name="in.csv", fails=None, **dialect):
        return self.run(*options, "--input", write_csv(self.folder / name, rows, **dialect), fails=fails)

    def rows(self, *options):
        self.run(*options, "--output", self.folder / "out.csv", "--overwrite")
        return read_csv(self.folder / "out.csv")

    def apply(self, rows, fails=None, **dialect):
        table = [list(rows[0]), *([row.get(name, "") for name in rows[0]] for row in rows)]
        return self.add(table, name="corrected.csv", fails=fails, **dialect)

    def counts(self):
        return topic_counts(self.rows())

    def open(self):
        return open_project(self.path, "write")


def topic_counts(rows):
    return Counter((row["topic"], row["prediction"]) for row in rows if row["prediction"])


def row_of(rows, words, text=""):
    return next(row for row in rows if row["mention"] == words and text in row["review"])
