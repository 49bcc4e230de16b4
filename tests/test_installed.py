"""Installed outside the checkout, and the real recipes on real encoders."""

import json
import os
import subprocess
import sysconfig
import venv

import pytest

from tcl_absa.training.labelled_files import read_labelled
from tests.support import ROOT, SENTENCE, run_python, write_csv

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_and_predicts(route, recipe, tmp_path):
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run_python("-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        source = next(tmp_path.glob("*.whl"))
    # A new environment that borrows the dependencies. A path in a .pth file doesn't bring the editable install along.
    venv.create(tmp_path / "env")
    next((tmp_path / "env").glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    python = tmp_path / "env/bin/python"
    run_python("-m", "pip", "install", "--no-deps", "--ignore-installed", source, python=python, cwd=tmp_path)
    assert str(tmp_path) in run_python("-c", "import tcl_absa; print(tcl_absa.__file__)", python=python, cwd=tmp_path)

    def command(*arguments):
        return subprocess.check_output([tmp_path / "env/bin/tcl-absa", *arguments], cwd=tmp_path, text=True)

    command("train", "--recipe", recipe, "--dataset", "sample", "--output", "model")
    assert command("predict", "model", "--text", SENTENCE, "--aspect", "service").startswith("service: ")


@pytest.mark.parametrize(("name", "epochs"), [("paper-glove", 60), ("paper-bert", 12), ("base", 24)])
def test_a_real_recipe_fits_32_real_rows(name, epochs, data_dir, tmp_path):
    by_label = {}
    for example in read_labelled(data_dir / "lap14/Laptop_Train_v2.xml").examples:
        for span in example.labelled if len(example.text) < 60 else ():  # short ones, for the sake of small machines
            row = [example.text, example.text[span.start : span.end], span.label, span.start, span.end]
            by_label.setdefault(span.label, []).append(row)
    rows = [row for three in zip(*by_label.values(), strict=False) for row in three][:32]
    data = write_csv(tmp_path / "rows.csv", [["text", "aspect", "label", "start", "end"], *rows])
    vectors = ["--vectors", data_dir / "glove/glove.840B.300d.lap14.txt.gz"] if name == "paper-glove" else []
    options = [
        "--recipe",
        name,
        "--train",
        data,
        "--dev",
        data,
        "--epochs",
        epochs,
        "--output",
        tmp_path / "m",
        *vectors,
    ]
    online = {"HF_HUB_OFFLINE": None, "OMP_NUM_THREADS": os.environ.get("TCL_ABSA_TEST_THREADS")}
    run_python("run_absa.py", "train", *options, timeout=3000, **online)
    scores = json.loads(run_python("run_absa.py", "evaluate", tmp_path / "m", "--test", data, "--json"))
    print(name, scores["accuracy"])
    assert scores["n"] == 32 and scores["accuracy"] >= 0.95
