"""One run after another, with the cache on."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from fuselens.cli import check
from fuselens.cli.main import _parser
from fuselens.workspace import cache
from fuselens.workspace.cache import entries
from fuselens.workspace.pool import Pool
from tests.support.editor import VS_CODE, editor
from tests.support.probing import COMMAND, Probes, function

PROJECT = {
    "fuselens.toml": "",
    "include/step.h": "#define STEP 0\n",
    "src/scale.c": "void scale(float *row, int n) { for (int j = 0; j < n; j++) row[j] *= 2; }\n",
    "src/main.c": """#include "step.h"
void scale(float *row, int n);
void rows(float *a, int m, int n) { for (int i = 0; i < m; i++) scale(a + i * n, n); }
void shift(float *a, int n) { for (int i = 1; i < n; i++) a[i] = a[i - STEP] + 1; }
""",
}
CHANGES = [
    ("include/step.h", "#define STEP 1\n"),
    ("src/step.h", "#define STEP 0\n"),
    ("src/scale.c", "void scale(float *row, int n) { for (int j = 0; j <= n; j++) row[j] *= 2; }\n"),
    ("src/rival.c", "void scale(float *row, int n) {}\n"),
    ("fuselens.toml", 'defines = ["scale=other"]\ntarget = "arm-none-eabi"'),
]


def write(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)


@pytest.fixture
def jobs(monkeypatch):
    """Those that would have gone to a worker. They run in this process."""
    done = []

    def add(_, ticket):
        done.append(ticket.job)
        ticket.finish(ticket.job.run())

    monkeypatch.setattr(Pool, "add", add)
    monkeypatch.setenv("FUSELENS_STRICT", "1")
    yield done
    entries._shared.cache_clear()


@pytest.fixture
def checked(tmp_path, jobs, monkeypatch, capsys, caplog):
    def run(environment):
        jobs.clear()
        entries._shared.cache_clear()
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            asyncio.run(check.run(_parser().parse_args(["check", "--format=json", str(tmp_path)])))
        assert not caplog.messages
        return capsys.readouterr().out

    return run


def test_each_change_is_noticed_and_no_change_costs_no_job(tmp_path, checked, jobs, own_cache):
    for name, text in PROJECT.items():
        write(tmp_path, name, text)
    before = checked(own_cache)
    for name, text in CHANGES:
        assert checked(own_cache) == before and not jobs
        write(tmp_path, name, text)
        after = checked(own_cache)
        assert before != after == checked({}), name
        before = after


def test_an_edit_costs_only_its_own_function(tmp_path, checked, jobs, own_cache):
    write(tmp_path, "a.c", function("f") + function("g"))
    checked(own_cache)
    write(tmp_path, "a.c", function("f") + function("g", "x"))
    checked(own_cache)
    assert {job.inputs.unit.name for job in jobs if hasattr(job, "inputs")} == {"g"}


def test_other_code_finds_and_leaves_nothing(tmp_path, checked, jobs, own_cache, monkeypatch):
    write(tmp_path, "a.c", function("f"))
    checked(own_cache)
    monkeypatch.setattr(entries, "edition", lambda: b"the next release")
    with monkeypatch.context() as patch:
        add = Pool.add
        patch.setattr(Pool, "add", lambda *arguments: cache.require_edition(b"a worker's") or add(*arguments))
        checked(own_cache)
    count = len(jobs)
    checked(own_cache)
    assert len(jobs) == count > 0


@pytest.fixture
def probes(tmp_path_factory):
    return Probes(tmp_path_factory.mktemp("probes"))


def test_what_was_cut_short_is_tried_again(tmp_path, probes, own_cache):
    def analysed(*options):
        probes.reset()
        environment = os.environ | probes.environment | own_cache
        subprocess.run(
            [*COMMAND, "check", "-j1", *options, tmp_path], env=environment, capture_output=True, timeout=120
        )
        return {name for name, _ in probes.analysed()}

    write(tmp_path, "fuselens.toml", "time-limit = 0.2")
    write(tmp_path, "a.c", function("spins") + function("raises") + function("f"))
    assert analysed("--no-cache") == {"spins", "raises", "f"}
    assert not any(Path(own_cache["XDG_CACHE_HOME"]).iterdir())
    assert analysed() == {"spins", "raises", "f"}
    assert analysed() == {"spins", "raises"}
    assert {path.name for path in tmp_path.iterdir()} == {"fuselens.toml", "a.c"}


async def test_a_new_server_analyses_nothing_again(tmp_path, probes, own_cache):
    text, seen = "".join(function(f"f{number}", "todo_a") for number in range(40)), []
    for _ in range(2):
        probes.reset()
        async with editor([tmp_path], VS_CODE, probes.environment | own_cache) as started:
            seen.append((await started.open(tmp_path / "a.c", text).marked(), len(probes.analysed())))
    assert seen == [(["todo_a"] * 40, 40), (["todo_a"] * 40, 0)]
