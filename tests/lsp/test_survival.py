"""Whatever happens to one function's analysis costs that function alone."""

import os
import signal

import pytest
from lsprotocol import types

from tests.support.editor import VS_CODE, editor
from tests.support.probing import function, is_running, until

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", "internal error in rules.probe (ZeroDivisionError"),
        ("exceeds", "more than 3 widgets"),
        ("recurses", "recursion limit of 20,000"),
        ("hoards", "memory limit of 1536 MB"),
        ("spins", "time limit of 0.3 s"),
        ("sticks", "time limit of 0.3 s"),
        ("segfaults", "worker process died"),
    ],
)
async def test_a_fault_is_named_and_the_rest_is_analysed(vs_code, tmp_path, name, cause):
    (tmp_path / "fuselens.toml").write_text("time-limit = 0.3")
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a") + function(name) + function("g", "todo_b"))
    assert await buffer.marked() == ["todo_a", "todo_b"]
    (skipped,) = await buffer.diagnostics("not-analysed")
    assert buffer.text_at(skipped.range) == name
    assert cause in skipped.message


async def test_a_failing_rule_leaves_the_actions(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("raises", "todo_a"))
    assert "Finish a" in [action.title for action in await buffer.actions()]


async def test_slow_functions_block_neither_requests_nor_findings(vs_code, plain, tmp_path, probes):
    text = function("waits1", "todo_a") + function("waits2") + function("f", "todo_b")
    pulled, pushed = vs_code.open(tmp_path / "a.c", text), plain.open(tmp_path / "a.c", text)
    assert "Finish b" in [action.title for action in await pulled.actions(text.index("void f"))]
    early = [each.message for each in (await pulled.ask("diagnostic")).items]
    assert {"`todo_b` is not done", "`waits1` is still being analysed"} <= set(early)
    await until(lambda: any(each.code == "probe" for each in plain.client.diagnostics.get(pushed.uri, ())))
    assert any(
        isinstance(each[0], types.WorkDoneProgressBegin) for each in vs_code.client.progress_reports.values() if each
    )

    refreshes = vs_code.client.diagnostic_refresh_count
    probes.release()
    await until(lambda: vs_code.client.diagnostic_refresh_count > refreshes)
    assert await pulled.marked() == await pushed.marked() == ["todo_a", "todo_b"]
    assert await pulled.diagnostics("not-analysed") == []


async def test_an_edit_interrupts_older_work_without_killing_the_worker(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", function("waits1"))
    worker = await probes.worker_of("waits1")
    for number in range(2, 8):
        buffer.retype(buffer.text, function(f"waits{number}"))
        await probes.worker_of(f"waits{number}")
    assert is_running(worker)
    assert len({pid for _, pid in probes.analysed()}) <= 4


async def test_an_edit_elsewhere_leaves_a_slow_function_running(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", function("waits") + function("f"))
    await probes.worker_of("waits")
    buffer.retype("void f", "void g")
    await probes.worker_of("g")
    probes.release()
    await buffer.idle()
    assert [name for name, _ in probes.analysed()].count("waits") == 1


async def test_a_worker_killed_at_work_or_at_rest_costs_nothing(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", function("waits", "todo_a") + function("f"))
    os.kill(await probes.worker_of("waits"), signal.SIGKILL)
    probes.release()
    assert await buffer.marked() == ["todo_a"]
    for pid in filter(is_running, {pid for _, pid in probes.analysed()}):
        os.kill(pid, signal.SIGKILL)
    buffer.retype("todo_a", "todo_b")
    assert await buffer.marked() == ["todo_b"]


@pytest.mark.parametrize("ending", ["exit", "kill", "hang up"])
async def test_no_worker_outlives_the_server(tmp_path, probes, ending):
    async with editor([tmp_path], VS_CODE, probes.environment) as started:
        started.open(tmp_path / "a.c", function("sticks"))
        worker = await probes.worker_of("sticks")
        await until(lambda: any(started.client.progress_reports.values()))
        if ending != "exit":
            started.process.kill() if ending == "kill" else started.process.stdin.close()
            await started.process.wait()
    await until(lambda: not is_running(worker))
    assert (started.process.returncode == 0) == (ending == "exit")


async def test_a_file_past_the_size_limit_is_refused(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", "int x;\n" + " " * 2**24)
    (found,) = await buffer.diagnostics()
    assert found.code == "not-analysed" and "limit of 16,000,000 characters" in found.message
