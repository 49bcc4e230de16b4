import gc
import os
import tempfile
from pathlib import Path

# Before any Hugging Face import. Tests work offline, but for the slow ones, which start processes of their own.
_HOME = tempfile.TemporaryDirectory()
os.environ.update(
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    HF_MODULES_CACHE=f"{_HOME.name}/modules",
    HF_DATASETS_CACHE=f"{_HOME.name}/datasets",
    HF_METRICS_CACHE=f"{_HOME.name}/metrics",
    TCL_ABSA_CACHE=f"{_HOME.name}/cache",
    TCL_ABSA_DATA=_HOME.name,  # empty, so that no benchmark is ever downloaded
    ORT_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    OMP_NUM_THREADS="1",  # the models are too small to gain from more
    TOKENIZERS_PARALLELISM="false",
    PYTHONPATH=str(Path(__file__).with_name("startup")),
)

import shutil  # noqa: E402
from types import SimpleNamespace  # noqa: E402

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from platformdirs import user_cache_path  # noqa: E402

from tests import fake_hub, support  # noqa: E402

# What is downloaded or slow to make is shared with the user's own cache, and nothing else is.
Path(_HOME.name, "cache").mkdir()
for _part in ("spacy", "models"):
    (_shared := user_cache_path("tcl-absa", appauthor=False) / _part).mkdir(parents=True, exist_ok=True)
    Path(_HOME.name, "cache", _part).symlink_to(_shared)
os.environ.pop("TCL_ABSA_MODEL", None)

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def light_collections():
    """statsmodels and others collect garbage on every call, which takes a second with all that the tests import."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def parser():
    from modeling_tcl.parsing import Parser
    from preprocessing.sources.spacy_models import load_spacy_model

    return Parser.from_spacy(load_spacy_model())


@pytest.fixture(scope="session")
def workspace(tmp_path_factory, parser):
    """Tiny encoders and a recipe for them."""
    from preprocessing.sources.spacy_models import load_spacy_model

    folder = tmp_path_factory.mktemp("workspace")
    support.save_tiny_encoder(folder / "bert", "bert")
    support.save_tiny_encoder(folder / "roberta", "roberta")
    (folder / "tiny.toml").write_text(
        support.TINY_RECIPE.format(encoder=(folder / "bert").as_posix(), parser=load_spacy_model().path.as_posix())
    )
    return folder


@pytest.fixture(scope="session")
def recipe(workspace):
    return workspace / "tiny.toml"


@pytest.fixture(scope="session")
def tokenizers(workspace, parser):
    """One of each encoding, and shared encoding on byte-level pieces too."""
    return support.make_tokenizers(workspace, parser)


@pytest.fixture(scope="session")
def checkpoint(workspace, recipe):
    """A tiny model that has learnt the built-in sample's training sentences by heart."""
    rows = support.sample_rows()
    data = support.write_csv(workspace / "sample.csv", [["text", "aspect", "label", "start", "end"], *rows])
    output = workspace / "checkpoint"
    assert (
        support.run_cli("train", "--recipe", recipe, "--train", data, "--dev", data, "--epochs", 30, "--output", output)
        == 0
    )
    return output


@pytest.fixture(scope="session")
def features(workspace, recipe):
    output = workspace / "features"
    assert support.run_cli("prepare", "--recipe", recipe, "--dataset", "sample", "--output", output) == 0
    return output


@pytest.fixture(scope="session")
def analyzer(checkpoint):
    from tcl_absa import Analyzer

    return Analyzer.from_pretrained(checkpoint, device="cpu")


@pytest.fixture(scope="session")
def opinion_checkpoint(workspace):
    """A tiny model that finds opinions. It has learnt the built-in remarks by heart."""
    return support.ROOT / "tests/formats/2/checkpoint"


@pytest.fixture(scope="session")
def real_cache():
    """For tests of the real tcl-small and of its encoder."""
    from tcl_absa.runtime.opening import open_reader

    try:
        open_reader("tcl-small")
    except OSError:
        pytest.skip("`make test` downloads the encoder of tcl-small")


@pytest.fixture(scope="session")
def multilingual(real_cache):
    from tcl_absa.runtime.opening import open_reader

    try:
        open_reader("tcl-multilingual")
    except OSError:
        pytest.skip("`make test` downloads the encoder of tcl-multilingual")
    return "tcl-multilingual"


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """For a test that fills or damages the cache."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/spacy").symlink_to(Path(_HOME.name, "cache/spacy"))
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. It must succeed, or with `fails` end in that message."""

    def run(*arguments, fails=None):
        capsys.readouterr()
        code = support.run_cli(*arguments)
        out, err = capsys.readouterr()
        if fails is None:
            assert code == 0, err
        else:
            assert code == 1 and "Traceback" not in err
            assert fails in err.partition("Error: ")[2]
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def data_dir():
    folder = support.ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not in ../shared/data")
    return folder


@pytest.fixture(scope="module")  # an open page keeps a core busy
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is neither on the path nor named by CHROMIUM")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    from huggingface_hub import constants, file_download, hf_api

    state = SimpleNamespace(repos={}, drop=False)
    with support.loopback_server(fake_hub.make_handler(state)) as state.url:
        monkeypatch.setattr(constants, "ENDPOINT", state.url)
        for module in (constants, file_download):  # before 1.0, the client copies it on import
            template = state.url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(hf_api.api, "endpoint", state.url)
        # transformers keeps a client of its own, with the address that held when an earlier test first used it.
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield state
