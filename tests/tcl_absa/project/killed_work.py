"""Two months' work, killed again and again. It prints how many kills hit, and whether each result was the unbroken one.

It forks, so that a kill costs no start-up: python killed_work.py FOLDER KILLS
"""

import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from tcl_absa.cli import main
from tcl_absa.project.store import open_project
from tests.support import ROOT, read_csv, write_csv


def predict(project, *options):
    try:
        main(["predict", "--project", *map(str, [project, *options])])
    except SystemExit as stop:
        assert not stop.code


def correct(project):
    rows = read_csv(project.with_name("first.csv"))
    for at, row in enumerate(each for each in rows if each["prediction"]):
        row |= [{"prediction": "neutral", "request": ""}, {"prediction": ""}, {"topic": "price"}, {}, {}][at % 5]
    predict(project, "--input", write_csv(project.with_name("edited.csv"), [rows[0], *(row.values() for row in rows)]))


def steps(folder):
    return [
        lambda project: predict(project, "--input", folder / "a.csv", "--topics", folder / "topics.txt"),
        correct,
        lambda project: predict(project, "--input", folder / "b.csv"),
    ]


def killed_after(seconds, step, project):
    if not (child := os.fork()):
        try:
            step(project)
        except BaseException:
            os._exit(1)
        os._exit(0)
    deadline = time.monotonic() + seconds
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        time.sleep(0.002)
        if time.monotonic() > deadline:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
    assert ended[1] in (0, signal.SIGKILL)
    return bool(ended[1])


def run(folder, wanted):
    rows = read_csv(ROOT / "examples/export-august.csv")
    for name, part in (("a", rows[:40]), ("b", rows[30:70])):
        write_csv(folder / f"{name}.csv", [rows[0], *(row.values() for row in part)])
    (folder / "topics.txt").write_text("delivery\nprice\nsound\ncomfort")
    steps(folder)[0](folder / "warm.tcl")
    predict(folder / "warm.tcl", "--output", folder / "first.csv")
    draw, kills, seconds, results = random.Random(0), 0, [], set()
    for step in steps(folder):
        began = time.monotonic()
        killed_after(600, step, folder / "whole.tcl")
        seconds.append(time.monotonic() - began)
    projects = [folder / "whole.tcl"]
    while kills < wanted:
        projects.append(project := folder / f"{len(projects)}.tcl")
        for step, length in zip(steps(folder), seconds, strict=True):
            for limit in (*(draw.uniform(0, length) for _ in range(4)), 600):
                if not killed_after(limit, step, project):
                    break
                kills += 1
                if project.exists():
                    with open_project(project):
                        pass
    for project in projects:
        predict(project, "--output", folder / "out.csv", "--overwrite")
        results.add((folder / "out.csv").read_bytes())
    print(kills, len(results) == 1)


if __name__ == "__main__":
    run(Path(sys.argv[1]), int(sys.argv[2]))
