import pytest

from tests.support.projects import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSELENS_STRICT", "1")
    made = []

    def make(files=None, folder=tmp_path):
        made.append(Project(folder, files))
        return made[-1]

    yield make
    for each in made:
        each.stop()
