"""What Neovim shows without being asked."""

import pytest

from tests.editors.test_neovim import nvim  # noqa: F401

pytestmark = pytest.mark.editors


def test_the_list_the_hints_and_silencing(nvim):  # noqa: F811
    nvim.lua("vim.diagnostic.config({ virtual_text = false })")  # Neovim 0.11 draws lenses after it.
    nvim.command("edit mixed.c")
    nvim.sees("Fuse 2 loops behind an overlap test", "Optimise the nest", "{ «reduction into sum»")
    assert nvim.findings() == ["dead-statement", "fusable-if-disjoint", "slow-loop-nest"]
    assert "never both" not in nvim.screen() and "Critical path" not in nvim.screen()

    nvim.command("Fuselens findings")
    nvim.sees("columns: This could be")
    assert [(item["lnum"], item["type"]) for item in nvim.api.funcs.getloclist(0)] == [(9, "I"), (4, "I"), (16, "N")]
    nvim.command("lclose")

    nvim.go_to("+= a[k];")
    nvim.type("K")
    nvim.sees("Depends on line 18")
    nvim.type("ob[k] = +")
    nvim.type("<Esc>")
    nvim.until(lambda: "not-analysed" in nvim.findings())
    nvim.sees("{ «reduction into sum»")
    nvim.type("Asum;<Esc>")
    nvim.sees("«not parallel because of sum»")

    nvim.go_to("for (int i")
    nvim.lua("vim.lsp.buf.code_action({ apply = true, filter = function(one) return one.title:find('Silence') end })")
    nvim.until(lambda: "fusable-if-disjoint" not in nvim.findings() and "Fuse 2 loops" not in nvim.screen())
    assert "  /* fuselens: ignore[fusable-if-disjoint] */\n  for (int i" in nvim.text()
