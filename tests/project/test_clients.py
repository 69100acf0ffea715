"""Through the real server and the real command."""

import subprocess

import pytest
from pygls.exceptions import JsonRpcException

from tests.support.editor import editor
from tests.support.probing import COMMAND, Probes, until
from tests.support.projects import output_of_folder, write

CALLER = """\
int gain(int);
void run(int *restrict x, int *restrict y) {
  for (int i = 0; i < 40; i++)
    x[i] = gain(i);
  for (int i = 0; i < 40; i++)
    y[i] = gain(x[i]);
}
"""
PURE, COUNTING = "int gain(int v) { return 3 * v; }\n", "int gain(int v) { static int n; return v + n++; }\n"


@pytest.mark.asyncio
async def test_an_editor_is_told_of_callees_and_gets_no_stale_fix(tmp_path, tmp_path_factory):
    others = {f"lib/f{at}.c": PURE.replace("gain", f"f{at}") for at in range(30)}
    write(tmp_path, {".git": "", "a.c": CALLER, "b.c": PURE} | others)
    probes = Probes(tmp_path_factory.mktemp("probes"))
    async with editor([tmp_path], environment=probes.environment | {"PROBE_HOLDS_WORKERS": "1"}) as started:
        caller = started.open(tmp_path / "a.c", CALLER)
        reports = started.client.progress_reports

        def indexing():
            return [each[-1].kind for each in reports.values() if each and "indexing" in each[0].message]

        await until(indexing)
        probes.release()
        await until(lambda: "end" in indexing())
        assert await caller.diagnostics("fusable-loops")

        callee = started.open(tmp_path / "b.c", PURE)
        await callee.idle()
        started.refreshes.clear()
        callee.replace(0, len(PURE), COUNTING)
        await until(lambda: "workspace/codeLens/refresh" in started.refreshes)
        assert not await caller.diagnostics("fusable-loops")
        callee.close()

        fix = next(each for each in await caller.actions() if each.kind.startswith("quickfix"))
        assert (await started.client.code_action_resolve_async(fix)).edit
        write(tmp_path, {"rival.c": COUNTING})  # No watcher tells of it.
        with pytest.raises(JsonRpcException):
            await started.client.code_action_resolve_async(fix)
        assert not await caller.diagnostics("fusable-loops")


def test_fix_changes_callers_and_callees_together(tmp_path, tmp_path_factory):
    callee = "int gain(int v) {\n  int w = v + 1;\n  w = 3 * v;\n  return w;\n}\n"
    main = """
    #include <stdio.h>
    void run(int *, int *), again(int *, int *);
    int main(void) {
      int x[40], y[40];
      run(x, y), again(y, x);
      for (int i = 0; i < 40; i++) printf("%d ", x[i] - y[i]);
    }
    """
    files = {"a.c": CALLER, "b.c": callee, "c.c": CALLER.replace("run", "again"), "main.c": main}
    write(tmp_path, files)
    expected = output_of_folder(tmp_path)
    subprocess.run([*COMMAND, "fix", "-j1", "."], cwd=tmp_path, check=True, capture_output=True)
    assert [name for name, text in files.items() if (tmp_path / name).read_text() != text] == ["a.c", "b.c", "c.c"]
    assert output_of_folder(tmp_path) == expected
    (copy := tmp_path_factory.mktemp("old") / "a.c").write_text(CALLER)
    compared = subprocess.run([*COMMAND, "compare", copy, "a.c"], cwd=tmp_path, capture_output=True, text=True)
    assert compared.stdout.startswith("run: same"), compared
