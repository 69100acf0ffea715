"""Headers, changes on disk, and the plug-in's manners."""

import os
import sys
from pathlib import Path

import pytest

from tests.editors.neovim import REPOSITORY, Neovim

pytestmark = pytest.mark.editors

HEADER = """\
#include "step.h"
#ifdef __cplusplus
extern "C" {
#endif
static inline void scale(int n, int *restrict a, int class) {
  for (int i = 1; i < n; i++) a[i] = a[i - STEP] * class;
}
#ifdef __cplusplus
}
#endif
"""
CLANGD_HINT = "clamp(x: 3)"


@pytest.fixture(params=["0.11", "0.12"])
def nvim(request, tmp_path):
    editor = Neovim(request.param, tmp_path, f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / ".git").mkdir()
    editor.api.chdir(str(tmp_path))
    yield editor
    error = editor.api.vvars["errmsg"]
    editor.close()
    assert not error


def hints(nvim):
    namespace = nvim.api.api.create_namespace("fuselens.hints")
    marks = nvim.api.api.buf_get_extmarks(0, namespace, 0, -1, {"details": True})
    return [details["virt_text"][-1][0] for *_, details in marks]


def shows_hint(nvim):
    return any(hint in nvim.screen() for hint in hints(nvim))


def test_headers_and_changes_on_disk(nvim, tmp_path):
    files = {"scale.h": HEADER, "step.h": "#define STEP 0\n", "real.h": "class A { int f() { return 1; } };\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for name in ("a.cpp", "b.cpp"):
        nvim.command(f"edit {name}")
    assert nvim.notices().count("C++ is not analysed") == 1
    assert not nvim.lua("return vim.lsp.get_clients({ name = 'fuselens', _uninitialized = true })[1] ~= nil")

    nvim.command("edit real.h")
    nvim.sees("This file was not analysed: it is C++")
    assert nvim.findings() == ["not-analysed"]

    nvim.command("edit scale.h")
    assert nvim.api.current.buffer.options["filetype"] == "cpp"
    nvim.until(lambda: shows_hint(nvim))
    parallel = hints(nvim)
    (tmp_path / "step.h").write_text("#define STEP 1\n")
    nvim.until(lambda: hints(nvim) != parallel and shows_hint(nvim))

    nvim.api.current.buffer.append("// fuselens: ignore[contur]")
    nvim.sees("did you mean `contour`?")
    (tmp_path / "fuselens.toml").write_text('hints = false\n[levels]\ninvalid-ignore = "off"\n')
    nvim.until(lambda: not hints(nvim) and not nvim.findings())


def test_hints_menu_views_and_lenses(nvim, tmp_path):
    (tmp_path / "smooth.c").write_text((Path(__file__).parent / "files/smooth.c").read_text())
    nvim.command("edit smooth.c")
    nvim.sees("undeclared identifier")
    nvim.until(lambda: shows_hint(nvim))
    assert not nvim.lua("return vim.lsp.inlay_hint.is_enabled({ bufnr = 0 })")
    own = hints(nvim)[0]
    count = nvim.screen().count(own)
    nvim.lua("vim.lsp.inlay_hint.enable()")
    nvim.sees(CLANGD_HINT)
    assert nvim.screen().count(own) == count

    nvim.api.vars["wanted"] = "Turn hints"
    nvim.command("Fuselens")
    assert not hints(nvim) and CLANGD_HINT in nvim.screen()
    nvim.command("Fuselens hints")
    nvim.until(lambda: shows_hint(nvim))

    # Left to Neovim's own switch, they follow it.
    nvim.lua("vim.b.fuselens_annotations = nil; vim.lsp.inlay_hint.enable(false)")
    nvim.until(lambda: own not in nvim.screen() or not hints(nvim))
    nvim.lua("vim.lsp.inlay_hint.enable()")
    nvim.until(lambda: nvim.screen().count(own) == count and hints(nvim))

    nvim.go_to("for (")
    nvim.command("Fuselens traffic")
    nvim.sees("`:Fuselens traffic NAME=N`")
    assert "--set" not in nvim.text()
    nvim.command("wincmd p | Fuselens stack json")
    nvim.until(lambda: nvim.text().startswith("{"))
    nvim.command("close")

    nvim.command(f"edit {REPOSITORY / 'examples/chain.pseudo'}")
    source = nvim.api.current.buffer
    nvim.sees("Chain")
    nvim.go_to("input v")
    nvim.run_lens("Chain")
    nvim.sees("fuselens://chain")
    nvim.command("close")
    assert nvim.api.current.buffer == source
    nvim.sees("Chain")
