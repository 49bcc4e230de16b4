"""Downloads, spaCy models, word vectors and atomic writes."""

import gzip
import hashlib
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import spacy

from modeling_tcl.atomic import atomic_file, atomic_folder
from preprocessing.sources import corpora, spacy_models
from preprocessing.sources.vectors import load_vectors
from tests.support import loopback_server


def test_a_benchmark_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    entry = {"path": "set/test.raw", "sha256": hashlib.sha256(b"right").hexdigest()}
    monkeypatch.setitem(corpora.BENCHMARKS, "set", {"source": ".", "files": {"test": entry}})
    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TCL_ABSA_DATA")
    fetch = partial(corpora.benchmark_file, "set", "test")
    with loopback_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        monkeypatch.setattr("preprocessing.sources.downloads.DOWNLOAD_ROOT", url)
        with pytest.raises(OSError, match=r"Could not download.*--data-dir"):
            fetch(None)
        (tmp_path / "test.raw").write_bytes(b"wrong")
        with pytest.raises(OSError, match="wrong checksum"):
            fetch(None)
        assert not list((tmp_path / "cache/data/set").iterdir())
        (tmp_path / "test.raw").write_bytes(b"right")
        path = fetch(None)
    assert fetch(None).read_bytes() == b"right"
    path.write_bytes(b"edited")
    with pytest.raises(ValueError, match="checksum differs"):
        fetch(tmp_path / "cache/data")
    with pytest.raises(FileNotFoundError, match=r"has no set/test\.raw"):
        fetch(tmp_path)


@pytest.mark.parametrize(("works", "tried"), [("download", 1), ("create", 2), ("neither", 2)])
def test_a_missing_spacy_model_is_fetched_by_spacy_then_by_conda(tmp_path, monkeypatch, works, tried):
    commands = []

    def installer(command, **_):
        commands.append(command)
        if works in command:
            target = Path(command[-1], "lib", "xx_model", "xx_model-1.0")
            target.mkdir(parents=True)
            spacy.blank("en").to_disk(target)
        return subprocess.CompletedProcess(command, int(works not in command))

    monkeypatch.setenv("TCL_ABSA_CACHE", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", installer)
    monkeypatch.setattr(shutil, "which", {"conda": "conda"}.get)
    if works == "neither":
        with pytest.raises(OSError, match=r"spacy download xx_model\n.*conda-forge spacy-model-xx_model"):
            spacy_models.load_spacy_model("xx_model")
    else:
        assert [spacy_models.load_spacy_model("xx_model").lang for _ in range(2)] == ["en", "en"]
    assert len(commands) == tried


def test_glove_text_and_spacy_vectors(tmp_path):
    with gzip.open(tmp_path / "v.txt.gz", "wt") as file:
        file.write("4 2\nTea 9 9\ntea 1 2\n. . . 8 8\nsoup 3 4\n")
    nlp = spacy.blank("en")
    for word, vector in (("tea", [1, 2]), ("soup", [3, 4])):
        nlp.vocab.set_vector(word, np.array(vector, dtype="f"))
    nlp.to_disk(tmp_path / "model")
    for source in (str(tmp_path / "v.txt.gz"), f"spacy:{tmp_path / 'model'}"):
        vectors = load_vectors(source, {"tea", "xyzzy"})
        assert vectors.words == ["tea", "soup"] and vectors.provenance["coverage"] == 0.5
        assert vectors.matrix.tolist() == [[0, 0], [0, 0], [1, 2], [3, 4]]
    (tmp_path / "bad.txt").write_text("tea 1 2\nsoup 3\n")
    with pytest.raises(ValueError, match=r"bad\.txt, line 2"):
        load_vectors(str(tmp_path / "bad.txt"), {"tea"})


def test_a_failed_write_leaves_the_old_contents(tmp_path):
    (tmp_path / "old").write_text("old")
    with pytest.raises(KeyError), atomic_file(tmp_path / "old") as file:
        file.write_text("new")
        raise KeyError
    with pytest.raises(KeyError), atomic_folder(tmp_path) as folder:
        (folder / "old").write_text("new")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
