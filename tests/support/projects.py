"""A folder of files in the editor's workspace, without worker processes."""

import asyncio
import json
import subprocess

from fuselens import ir
from fuselens.workspace import queries
from fuselens.workspace.text import Text
from fuselens.workspace.workspace import Workspace
from tests.support.analyse import SAFE, InlinePool
from tests.support.native import STRICT

run = asyncio.new_event_loop().run_until_complete


def write(folder, files):
    """None deletes a file."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
        else:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())


def database(commands):
    """From each file's flags, or a list of them for several builds."""
    builds = [(name, one) for name, flags in commands.items() for one in ([flags] if isinstance(flags, str) else flags)]
    entries = [{"directory": ".", "file": name, "command": f"x86_64-linux-gnu-gcc {flags}"} for name, flags in builds]
    return {"compile_commands.json": json.dumps(entries)}


def output_of_folder(folder):
    command = ["gcc", *STRICT, "-fopenmp", *sorted(folder.glob("*.c")), "-o", folder / "program", "-lm"]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[:2000]
    environment = {"ASAN_OPTIONS": "detect_leaks=0", "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    return subprocess.run([folder / "program"], capture_output=True, text=True, check=True, env=environment).stdout


class Project:
    def __init__(self, folder, files=None):
        self.folder, self.workspace = folder, Workspace(InlinePool(), lambda *_: None)
        (folder / ".git").mkdir(parents=True, exist_ok=True)
        write(folder, files or {})

    def do(self, method, *arguments):
        async def call():
            method(*arguments)

        run(call())

    def open(self, name, text=None):
        text = (self.folder / name).read_bytes().decode() if text is None else text
        if file := self.workspace.files.get(name):
            self.do(self.workspace.edit, file, file.version + 1, Text(text))
        else:
            self.do(self.workspace.open, name, self.folder / name, ir.Language.C, 1, Text(text))

    def close(self, name):
        self.do(self.workspace.close, name)

    def stop(self):
        self.do(self.workspace.stop)

    def change(self, files):
        """On disk, with a watcher that tells."""
        write(self.folder, files)
        self.do(self.workspace.refresh_all)

    def revision(self, name):
        async def analysed(file):
            await file.document.revision.linked()
            await self.workspace.catch_up(file, patient=True)
            await file.document.revision.analysed()
            return file.document.revision

        if name not in self.workspace.files:
            self.open(name)
        return run(analysed(self.workspace.files[name]))

    def loops(self, name="a.c"):
        revision = self.revision(name)
        return [loop for one in revision.functions for _, loop in run(queries.verdicts(revision, one))]

    def verdicts(self, name="a.c"):
        return [loop["verdict"] + " if" * bool(loop["conditions"]) for loop in self.loops(name)]

    def callees(self, name="a.c"):
        revision = self.revision(name)
        return revision.callees_of(revision.functions[-1])

    def offers(self, name="a.c"):
        revision = self.revision(name)
        found, problems = run(queries.offers(revision, ir.Span(0, len(revision.text.content))))
        assert not problems, problems
        return [one for one in found if one.action.refusal is None]

    def safe_offers(self, name="a.c"):
        return [one for one in self.offers(name) if one.action.safety in SAFE]

    def edits(self, offered, name="a.c"):
        return run(queries.edits(self.revision(name), offered.function, offered.action.key))

    def hover(self, name, at):
        revision = self.revision(name)
        return run(queries.hover(revision, revision.text.content.index(at)))[1].markdown
