"""The ready models' scores on the fast path: `python results/measure/evaluations.py`."""

import json
import subprocess
import sys
from typing import Any


def _scores(name: str, datasets: str, precision: str) -> dict[str, Any]:
    command = ["-m", "tcl_absa", "evaluate", name, "--dataset", datasets, "--precision", precision, "--json"]
    sets = json.loads(subprocess.check_output([sys.executable, *command]))["sets"]
    return {data: {key: own[key] for key in ("accuracy", "end_to_end_f1")} for data, own in sets.items()}


def int8() -> dict[str, Any]:
    datasets = "dmaste-grocery,mabsa-sight-en,rest14,lap14"
    return {name: _scores(name, datasets, "int8") for name in ("tcl-small", "tcl-base")}


if __name__ == "__main__":
    print(json.dumps(int8(), indent=1))
