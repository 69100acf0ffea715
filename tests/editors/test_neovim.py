import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.editors.neovim import REPOSITORY, Neovim

pytestmark = pytest.mark.editors

FILES = Path(__file__).parent / "files"


@pytest.fixture(params=["0.11", "0.12"])
def nvim(request, tmp_path):
    editor = Neovim(request.param, tmp_path, f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project = shutil.copytree(FILES, tmp_path / "project")
    shutil.copy(REPOSITORY / "examples/chain.pseudo", project)
    editor.api.chdir(str(project))
    yield editor
    error = editor.api.vvars["errmsg"]
    editor.close()
    assert not error


def open_file(nvim, name):
    nvim.command(f"edit {name}")
    nvim.until(lambda: "fusable-loops" in nvim.findings())
    nvim.sees("Fuse 2 loops", "parallel")


@pytest.mark.parametrize(
    ("name", "loop", "read", "reversed_read"),
    [("smooth.c", "for (", "scaled[i + 1]", "scaled[n - 1 - i]"), ("smooth.pseudo", "for i", "b[i] + 1", "b[n - i]")],
)
def test_see_hover_fuse_undo_and_type(nvim, name, loop, read, reversed_read):
    open_file(nvim, name)
    original = nvim.text()

    nvim.go_to(read)
    nvim.type("K")
    nvim.sees("S_T")

    nvim.go_to(loop)
    nvim.run_lens("Fuse")
    nvim.until(lambda: nvim.text() != original)
    assert nvim.text().count(loop) == 1
    nvim.until(lambda: "fusable-loops" not in nvim.findings() and "Fuse 2 loops" not in nvim.screen())

    nvim.type("u")
    nvim.sees("Fuse 2 loops")
    assert nvim.text() == original

    nvim.go_to(read)
    nvim.type(f"{len(read)}s{reversed_read}<Esc>")
    blocked = ["fusion-blocked"] if name.endswith(".pseudo") else []
    nvim.until(lambda: nvim.findings() == blocked and "Fuse 2 loops" not in nvim.screen())


def test_pseudocode_is_indented_as_it_is_typed(nvim):
    nvim.command("edit new.pseudo | setlocal shiftwidth=2 expandtab")
    typed = [
        "for i = 1 to n // end",
        "if a then x = 1",
        "if b",
        "endpoint = 1",
        "else",
        "y = 2",
        "end",
        "next i",
        "z = 3",
    ]
    nvim.type("i" + "<CR>".join(typed) + "<Esc>")
    nvim.until(lambda: "z = 3" in nvim.text())
    assert [len(line) - len(line.lstrip()) for line in nvim.text().splitlines()] == [0, 2, 2, 4, 2, 4, 2, 0, 0]


def test_beside_clangd(nvim):
    nvim.lua("vim.lsp.inlay_hint.enable()")
    open_file(nvim, "smooth.c")
    nvim.sees("undeclared identifier", "clamp(x: 3)", "i++) «parallel»")
    assert nvim.findings().count("fusable-loops") == 1

    nvim.command("Fuselens hints")
    nvim.until(lambda: "i++) «parallel»" not in nvim.screen() and "Fuse 2 loops" not in nvim.screen())
    nvim.command("Fuselens hints")
    nvim.sees("i++) «parallel»", "Fuse 2 loops")

    attached = "return vim.tbl_map(function(c) return c.id end, vim.lsp.get_clients({ name = 'fuselens', bufnr = 0 }))"
    before = nvim.lua(attached)
    nvim.command("Fuselens restart")
    nvim.until(lambda: nvim.lua(attached) not in ([], before))
    nvim.sees("i++) «parallel»", "Fuse 2 loops")
    nvim.command("Fuselens fix")
    nvim.until(lambda: nvim.text().count("for (") == 1)

    nvim.command("checkhealth fuselens")
    nvim.sees("OK fuselens 0.", "OK Running for", "Target of smooth.c: unknown, because nothing names")


def test_the_settings_name_the_target(nvim):
    nvim.lua("vim.lsp.config('fuselens', { settings = { fuselens = { target = 'aarch64-linux-gnu' } } })")
    open_file(nvim, "smooth.c")
    nvim.command("checkhealth fuselens")
    nvim.sees("Target of smooth.c: aarch64")


QUICK_FIX = "vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })"
WAYS_TO_FIX = {"lens": "vim.cmd('Fuselens lens')", "all": "vim.cmd('Fuselens fix')", "action": QUICK_FIX}


@pytest.mark.parametrize("fix", WAYS_TO_FIX.values(), ids=WAYS_TO_FIX)
def test_a_fix_that_is_asked_for_twice_applies_once(nvim, fix):
    open_file(nvim, "smooth.c")
    original, results = nvim.text(), []
    nvim.api.vars["wanted"] = "Fuse"
    for keys in (f"{fix}; {fix}", fix):
        nvim.go_to("for (")
        nvim.lua(keys)
        nvim.until(lambda: "fusable-loops" not in nvim.findings() and "Fuse 2 loops" not in nvim.screen())
        results.append(nvim.text())
        nvim.type("u")
        nvim.until(lambda: "fusable-loops" in nvim.findings())
        nvim.sees("Fuse 2 loops")
        assert nvim.text() == original
    assert results[0] == results[1] != original


def test_a_fix_is_dropped_if_typing_overtakes_it(nvim):
    nvim.lua("vim.lsp.config('fuselens', { flags = { debounce_text_changes = 30000 } })")
    open_file(nvim, "smooth.c")
    original = nvim.text()
    nvim.lua("vim.cmd('Fuselens fix'); vim.api.nvim_buf_set_lines(0, 0, 0, true, { '' })")
    nvim.until(lambda: "the file has changed" in nvim.api.funcs.execute("messages") + nvim.notices())
    assert nvim.text() == "\n" + original


def test_lenses_that_highlight_and_show(nvim):
    nvim.lua("vim.lsp.config('fuselens', { settings = { fuselens = { lensKinds = { branches = true } } } })")
    nvim.command("edit smooth.c")
    nvim.sees("never both")
    nvim.go_to("if (x < 0)")
    nvim.run_lens("never both")
    namespace = nvim.api.api.create_namespace("fuselens.highlight")

    def highlighted():
        marks = nvim.api.api.buf_get_extmarks(0, namespace, 0, -1, {"details": True})
        return [nvim.api.api.buf_get_text(0, *start, to["end_row"], to["end_col"], {})[0] for _, *start, to in marks]

    nvim.until(highlighted)
    assert highlighted()[0].rstrip(";") == "y = '<'"
    nvim.run_lens("never both")
    nvim.until(lambda: not highlighted())

    nvim.command("edit chain.pseudo")
    assert nvim.api.current.buffer.options["commentstring"] == "# %s"
    nvim.sees("Chain:")
    nvim.go_to("input v")
    nvim.run_lens("Chain")
    nvim.sees("fuselens://chain", "F1(1,2)")


def test_views_open_in_one_scratch_buffer(nvim):
    open_file(nvim, "smooth.c")
    nvim.go_to("for (")
    for words in ["graph", "matrix ST", "iterations", "traffic n=6", "stack", "flow", "tasks 3", "postfix"]:
        nvim.command(f"Fuselens {words}")
        nvim.sees(f"fuselens://{words.split()[0]}/filter")
        assert nvim.api.current.buffer.options["buftype"] == "nofile"
        assert len(nvim.api.windows) == 2
        nvim.command("wincmd p")

    nvim.lua("vim.ui.open = function(file) vim.g.opened = file end")
    nvim.command("Fuselens! graph")
    nvim.until(lambda: nvim.api.vars.get("opened"))
    assert "scaled[i] = raw[i]" in Path(nvim.api.vars["opened"]).read_text()

    nvim.command("Fuselens matrix Q")
    assert "`matrix` does not take `Q`" in nvim.notices()
    assert nvim.api.funcs.getcompletion("Fuselens matrix S", "cmdline") == ["S", "SR", "ST"]


def test_the_stack_view_names_the_chain(nvim):
    open_file(nvim, "smooth.c")
    nvim.go_to("for (")
    nvim.command("Fuselens stack")
    nvim.sees("filter needs", "Deepest chain: filter")


def test_a_missing_server_says_what_to_do(nvim):
    nvim.lua("vim.lsp.config('fuselens', { cmd = { 'no-such-program' } })")
    nvim.command("edit smooth.pseudo")
    assert ":Fuselens install" in nvim.notices()
    nvim.command("checkhealth fuselens")
    nvim.sees("No server was found")
