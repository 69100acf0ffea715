"""Runs Fuselens with the rule and the action of `probes/`, which tests control through the names in their sources."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

COMMAND = (sys.executable, "-m", "fuselens")


class Probes:
    def __init__(self, folder):
        self.folder = folder
        paths = [str(Path(__file__).with_name("probes")), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = {"PYTHONPATH": os.pathsep.join(paths), "PROBE_FOLDER": str(folder)}
        self.reset()

    def reset(self):
        (self.folder / "analysed").write_text("")
        (self.folder / "go").unlink(missing_ok=True)

    def analysed(self):
        """Each function whose analysis has started since the last reset, with its worker's process id."""
        return [(name, int(pid)) for name, pid in map(str.split, (self.folder / "analysed").read_text().splitlines())]

    async def worker_of(self, name):
        await until(lambda: name in dict(self.analysed()))
        return dict(self.analysed())[name]

    def release(self):
        """Lets the analysis of functions named `waits`, and the rewriting of `todo_held`, go on.

        With PROBE_HOLDS_WORKERS in its environment, no worker starts before this.
        """
        (self.folder / "go").touch()


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


def function(name, *words):
    """A C function on one line, which declares these variables."""
    return f"void {name}(void) {{ {''.join(f'int {word}; ' for word in words)}}}\n"


def is_running(pid):
    with suppress(FileNotFoundError):
        # A container may have no process that collects the dead.
        if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
            return False
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
