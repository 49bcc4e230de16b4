"""`make demo`: the default ready model on two made-up exports. In a clone, run `python -m tcl_absa.cli.demo`."""

import shlex
import sys
import webbrowser
from pathlib import Path

from ..console import say
from . import main, quieten_libraries

_EXAMPLES = Path(__file__).parents[2] / "examples"


def demo(folder: Path) -> Path:
    """Returns the report."""
    quieten_libraries()
    folder.mkdir(parents=True, exist_ok=True)
    report, project = folder / "demo-report.html", folder / "demo.tcl"
    project.unlink(missing_ok=True)
    outputs = ["--output", folder / "demo-judged.xlsx", "--report", report, "--overwrite"]
    say("These reviews are made up: a language model wrote them.")
    for name, options in (("export-august.csv", ["--topics", "auto"]), ("export-december.csv", outputs)):
        arguments = list(map(str, ["predict", "--input", _EXAMPLES / name, "--project", project, *options]))
        say(f"$ tcl-absa {shlex.join(arguments)}")
        try:
            main(arguments)
        except SystemExit as stop:
            if stop.code:
                raise
    say(f"The report is {report}.")
    return report


if __name__ == "__main__":
    page = demo(Path("runs"))
    if sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
