import os
import subprocess

import pytest

from tests.support.probing import COMMAND, Probes


@pytest.fixture
def fuselens(tmp_path, tmp_path_factory):
    """Runs the command in `tmp_path`, with the probes."""
    probes = Probes(tmp_path_factory.mktemp("probes"))

    def run(*arguments, environment=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"} | options
        environment = os.environ | probes.environment | {"FUSELENS_STRICT": "1"} | (environment or {})
        return subprocess.run([*COMMAND, *arguments], cwd=tmp_path, env=environment, timeout=120, **options)

    return run


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write_files
