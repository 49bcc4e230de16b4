"""Today's speed beside that of version 0.2.0: `python results/measure/last_release.py CHECKOUT FINE_TUNED`.

CHECKOUT holds that version, and FINE_TUNED is a checkpoint that was fine-tuned from today's tcl-small.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from preprocessing.sources.feedback import labelled_texts
from tcl_absa.training.record import processor_name

_ROUNDS = 3
_WORKER = """
import json, sys, time
from tcl_absa import Analyzer
analyzer, texts = Analyzer.from_pretrained(sys.argv[1] or None), json.load(sys.stdin)
analyzer(texts[-20:])
began = time.process_time()
analyzer(texts)
print(time.process_time() - began)
"""


def _run(code: str, checkout: Path, *arguments: str, given: str = "") -> str:
    command, environment = [sys.executable, "-c", code, *arguments], {**os.environ, "OMP_NUM_THREADS": "1"}
    return subprocess.check_output(command, cwd=checkout, env=environment, input=given, text=True).strip()


def measure(checkout: str, fine_tuned: str) -> dict[str, object]:
    then, now = Path(checkout), Path(__file__).parents[2]
    weights = _run("from tcl_absa.checkpoints.ready import ready_folder; print(ready_folder('tcl-small'))", then)
    texts = [each.text for name in ("energy", "software") for each in labelled_texts(name, "dev", None)[:150]]
    paths = {
        "released": (then, ""),
        "same_weights": (now, weights),
        "today": (now, ""),
        "fine_tuned": (now, fine_tuned),
    }
    rounds = [
        {name: float(_run(_WORKER, *own, given=json.dumps(texts))) for name, own in paths.items()}
        for _ in range(_ROUNDS)
    ]
    seconds = {name: round(min(each[name] for each in rounds), 3) for name in paths}
    return {"reviews": len(texts), "processor": processor_name(), "seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=1))
