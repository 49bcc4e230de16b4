import pytest

from modeling_tcl.reviews import ReviewReader
from tests.projects import CAFE, Desk


@pytest.fixture
def desk(cli, tmp_path, real_cache):
    return Desk(cli, tmp_path)


@pytest.fixture
def cafe(desk):
    desk.add(CAFE, *desk.topics)
    return desk


@pytest.fixture
def judged_texts(monkeypatch):
    """Every text that a model is given."""
    texts, read = [], ReviewReader.read

    def noted(self, requests, *arguments):
        texts.extend(each.text for each in requests)
        return read(self, requests, *arguments)

    monkeypatch.setattr(ReviewReader, "read", noted)
    return texts
