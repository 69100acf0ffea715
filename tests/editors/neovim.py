"""Real Neovim for a test, with this repository as its only plug-in and clangd beside the server."""

import time
from contextlib import suppress
from pathlib import Path

import pynvim

REPOSITORY = Path(__file__).parents[2]
PATIENCE_SECONDS = 60
LIFE_SECONDS = 180  # An unexpected prompt would block every request for good.

_SCREEN = """
vim.cmd.redraw()
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do
    cells[column] = vim.fn.screenstring(row, column)
  end
  rows[row] = table.concat(cells):gsub("%s+$", "")
end
return table.concat(rows, "\\n")
"""
_INIT = """
vim.opt.runtimepath:prepend([[{repository}]])
vim.o.lines, vim.o.columns, vim.o.swapfile, vim.o.more = 60, 160, false, false
vim.diagnostic.config({{ virtual_text = true }})
local clangd = {{ "clangd-22", "--log=error", "--background-index=false" }}
vim.lsp.config("clangd", {{ cmd = clangd, filetypes = {{ "c" }} }})
vim.lsp.enable("clangd")
notices = {{}}
vim.notify = function(message) table.insert(notices, message) end
vim.ui.select = function(items, options, choose)
  choose(vim.iter(items):find(function(item) return options.format_item(item):find(vim.g.wanted, 1, true) end))
end
"""


class Neovim:
    def __init__(self, version, home, path):
        init = home / "init.lua"
        init.write_text(_INIT.format(repository=REPOSITORY))
        folders = [f"XDG_{kind}_HOME={home / kind.lower()}" for kind in ("CONFIG", "DATA", "STATE", "CACHE")]
        program = REPOSITORY / ".editors" / f"nvim-{version}" / "bin" / "nvim"
        launcher = ["timeout", "--signal=KILL", str(LIFE_SECONDS), "env", f"PATH={path}", *folders]
        flags = ["--embed", "--headless", "-i", "NONE", "-u", str(init)]
        self.api = pynvim.attach("child", argv=[*launcher, str(program), *flags])
        self.lua = self.api.exec_lua
        self.command = self.api.command

    def close(self):
        with suppress(EOFError):
            self.api.quit("qa!")
        self.api.close()

    def type(self, keys):
        self.api.input(keys)

    def text(self):
        return "\n".join(self.api.current.buffer) + "\n"

    def screen(self):
        return self.lua(_SCREEN)

    def notices(self):
        return "\n".join(self.lua("return notices"))

    def findings(self, source="fuselens"):
        return sorted(
            str(each["code"]) for each in self.lua("return vim.diagnostic.get(0)") if each["source"] == source
        )

    def go_to(self, text):
        """Puts the cursor where `text` first occurs."""
        self.api.current.window.cursor = (1, 0)
        assert self.api.funcs.search("\\V" + text, "c")

    def run_lens(self, title):
        """`title` chooses among the lenses of the cursor's line."""
        self.api.vars["wanted"] = title
        self.command("Fuselens lens")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, (
                f"{self.screen()}\n{self.notices()}\n{self.api.funcs.execute('messages')}"
            )
            time.sleep(0.1)

    def sees(self, *texts):
        self.until(lambda: all(text in self.screen() for text in texts))
