"""The HTTP API, on the server that `tcl-absa serve` starts."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict

import httpx
import pytest

from preprocessing.sources.sample import example_reviews
from tcl_absa import Analyzer
from tests.support import ROOT, SENTENCE


@pytest.fixture(scope="module")
def client(real_cache):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        subprocess.Popen([sys.executable, "-m", "tcl_absa", "serve", "--port", str(port)], cwd=ROOT) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=200, trust_env=False) as own,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if own.get("/health").json() == {"status": "ok"}:
                        break
                time.sleep(0.2)
            yield own
        finally:
            server.kill()


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda number: pytest.approx(float(number), abs=1e-5))


def test_eight_clients_get_what_analyzer_gives(client):
    texts = (example_reviews() * 5)[:1000]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda at: client.post("/v1/analyze", json={"texts": texts[at : at + 125]}), range(0, 1000, 125)
        )
    assert [each for answer in answers for each in answer.json()["reviews"]] == rounded(
        [*map(asdict, Analyzer()(texts))]
    )


def test_aspects_and_the_description(client):
    answer = client.post("/v1/analyze", json={"texts": [SENTENCE, ""], "aspects": ["service"]}).json()
    assert [each["status"] for each in answer["reviews"]] == ["ok", "empty_text"]
    described = client.get("/openapi.json").json()
    assert set(described["paths"]) == {"/health", "/v1/analyze"} and "2 MB" in described["info"]["description"]
    assert "request" in described["components"]["schemas"]["Mention"]["properties"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "not JSON"),
        ({"texts": "one string"}, 422, "texts"),
        ({"texts": ["a", 3]}, 422, "texts 1"),
        ({"texts": ["a"], "aspect": ["a"]}, 422, "aspect"),
        ({"texts": ["a"], "aspects": [" "]}, 422, "An aspect must"),
        ({"texts": ["a"], "aspects": [["a"], ["b"]]}, 422, "1 texts but 2"),
        ({"texts": ["a"] * 1001}, 413, "1000"),
        ({"texts": ["a" * 2_000_000]}, 413, "2 MB"),
    ],
    ids=range(8),
)
def test_bad_input_gets_its_cause(client, body, status, cause):
    answer = client.post("/v1/analyze", content=body if isinstance(body, str) else json.dumps(body))
    assert answer.status_code == status and cause in answer.json()["error"]
