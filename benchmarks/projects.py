"""Times whole projects, the cache and large files, against clangd in the same run. Needs Linux.

python benchmarks/projects.py [PROJECT...] [--sqlite sqlite3.c] [--rows check,reopen,...]
"""

import argparse
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median

import latency_sources as sources
from latency import FUSELENS, WARM_UP_EDITS, row
from latency_client import CAPABILITIES, Server, environment, megabytes

ROWS = ["check", "reopen", "visible", "burst", "indexing", "files", "stores", "branches"]
SCREEN_LINES = 60
BURST = 500
TYPING_PAUSE_SECONDS = 0.25
WITH_REFRESH = CAPABILITIES | {"workspace": {"inlayHint": {"refreshSupport": True}}}


def timed(action, *arguments, **keywords):
    """Milliseconds."""
    start = time.perf_counter()
    action(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.long = self.saved({"generated.c": sources.functions(10_000)}) / "generated.c"
        self.clangd_open = cache(self._clangd_open)

    def saved(self, texts):
        """In a project of their own."""
        top = Path(tempfile.mkdtemp(dir=self.folder))
        for name, text in {"fuselens.toml": "", **texts}.items():
            (top / name).parent.mkdir(exist_ok=True)
            (top / name).write_text(text)
        return top

    def new_cache(self):
        return tempfile.mkdtemp(dir=self.folder)

    def fuselens(self, path, **options):
        """It has started, and has seen no file."""
        server = Server([*FUSELENS, "server"], path, **options)
        server.settle()
        return server

    def clangd(self, path):
        server = Server([self.options.clangd, "--background-index=false"], path, {"fallbackFlags": ["-std=gnu11"]})
        server.settle()
        return server

    def _clangd_open(self, path):
        def once():
            with self.clangd(path) as server:
                return timed(server.open, path.read_text())

        return median(once() for _ in range(self.options.opens))

    def command(self, arguments, where, cache_folder=None):
        """Its milliseconds, its output and its largest memory."""
        with tempfile.TemporaryFile() as output:
            env, start, most = environment(cache_folder or self.new_cache()), time.perf_counter(), 0
            process = subprocess.Popen([*FUSELENS, *arguments], cwd=where, env=env, stdout=output, stderr=output)
            with open(os.pidfd_open(process.pid)) as ending:
                while not select.select([ending], [], [], 0.5)[0]:
                    most = max(most, megabytes(process.pid))
            milliseconds = 1000 * (time.perf_counter() - start)
            if process.wait() > 1:
                sys.exit(f"fuselens {' '.join(arguments)} failed in {where}")
            output.seek(0)
            return milliseconds, output.read(), most

    def check(self):
        for project in self.options.projects:
            kept = self.new_cache()
            first, said, _ = self.command(["check", "."], project, kept)
            again = [self.command(["check", "."], project, kept) for _ in range(3)]
            if any(output != said for _, output, _ in again):
                sys.exit(f"the cache changed what `check` says of {project}")
            row(f"`check` of {project.name} again, against the first", median(run[0] for run in again), first, 0.15)

    def reopen(self):
        """In a new server each time."""
        text, kept, times = self.long.read_text(), self.new_cache(), []
        with self.fuselens(self.long, cache=kept) as server:
            expected = server.open(text)
            time.sleep(0.5)  # The cache is written in the background.
        for _ in range(self.options.opens):
            with self.fuselens(self.long, cache=kept) as server:
                times.append(timed(server.open, text))
                if server.ask("diagnostic")["items"] != expected:
                    sys.exit("the cache changed the diagnostics")
        row("reopening 10,000 lines, against clangd's first open", median(times), self.clangd_open(self.long), 2)

    def visible(self):
        """From the opening of the file, with the screen at a loop in its middle."""
        for name, path in {"10,000 lines": self.long, "sqlite3.c": self.options.sqlite}.items():
            if path:
                times = [self.hints_time(path) for _ in range(self.options.opens)]
                row(f"a screen's hints in {name}, with no cache", median(times), self.clangd_open(path), 3)

    def hints_time(self, path):
        text = path.read_text()
        screen = _screen(_middle_loop(text, self.options.function))
        with self.fuselens(path, capabilities=WITH_REFRESH) as server:
            start = time.perf_counter()
            server.send_open(text)
            if not server.ask("inlayHint", range=screen):
                sys.exit(f"no hints came for {path}")
            return 1000 * (time.perf_counter() - start)

    def burst(self):
        """The other file's wait counts from the start of the burst. The large file is still being analysed."""
        if not (large := self.options.sqlite):
            return
        text, small_text = large.read_text(), sources.functions(100)
        small, line = self.saved({"small.c": small_text}) / "small.c", _middle_loop(text, self.options.function)
        edits = sources.edits(small_text)
        with self.fuselens(small) as server:
            server.open(small_text)
            server.settle()
            alone = median(timed(server.edit, *edit) for edit in islice(edits, 5))
            server.turn_to(large)
            server.send_open(text)
            server.ask("inlayHint", range=_screen(line))

            def burst_then_edit():
                server.turn_to(large)
                for _ in range(BURST):
                    server.send_edit(line, 0, 0, " ")
                server.turn_to(small)
                server.edit(*next(edits))

            waits = [timed(burst_then_edit) for _ in range(3)]
        row(f"an edit after {BURST} in sqlite3.c, against one alone", median(waits), alone, None)
        row("the same, against clangd's first open of sqlite3.c", median(waits), self.clangd_open(large), None)

    def indexing(self):
        """The file's own results are in the cache, so that the project is still being indexed when the edits come."""
        text, kept = self.long.read_text(), self.new_cache()
        self.command(["check", "."], self.long.parent, kept)
        path = self.saved(sources.project(self.options.files) | {"generated.c": text}) / "generated.c"
        count = WARM_UP_EDITS + self.options.edits
        with self.clangd(path) as server:
            server.open(text)
            theirs = [timed(server.edit, *edit) for edit in islice(sources.edits(text), count)]
        with Server([*FUSELENS, "server"], path, cache=kept) as server:
            server.open(text)
            ours = []
            for edit in islice(sources.edits(text), count):
                time.sleep(TYPING_PAUSE_SECONDS)
                milliseconds = timed(server.edit, *edit)
                if any("indexing" in task for task in server.tasks.values()):
                    ours.append(milliseconds)
            if len(ours) <= WARM_UP_EDITS:
                sys.exit("the project was indexed before the edits were made")
            files, edits = self.options.files, len(ours) - WARM_UP_EDITS
            name = f"an edit at 10,000 lines while {files:,} files are indexed ({edits} edits)"
            row(name, median(ours[WARM_UP_EDITS:]), median(theirs[WARM_UP_EDITS:]), 0.25)
            server.settle()
            _memory_row("memory of that server, once all is indexed", server.megabytes())

    def files(self):
        few, many = self.options.files // 10, self.options.files
        small, large = (self.command(["check", "."], self.saved(sources.project(count))) for count in (few, many))
        row(f"`check` of {many:,} files against {few:,}", large[0], small[0], 15)
        _memory_row("memory of that `check`, at its largest", large[2])

    def stores(self):
        self.tenfold("`fix` of 200 dead stores against 20", sources.dead_stores, 20, ["fix", "--diff"])

    def branches(self):
        self.tenfold("verdicts with 200 branches against 20", sources.branches, 20, ["check", "--format=json"])

    def tenfold(self, name, source, size, arguments):
        """No time limit cuts the larger short."""
        texts = ({"a.c": source(each), "fuselens.toml": "time-limit = 600"} for each in (10 * size, size))
        row(name, *(self.command([*arguments, "a.c"], self.saved(each))[0] for each in texts), 15)


def _middle_loop(text, function):
    """Its line. The function is the one that is named, if the file has it."""
    named = re.search(rf"^\w.*\b{function}\([^;{{]*\{{", text, re.MULTILINE)
    loop = re.compile(r"^ +for *\(", re.MULTILINE).search(text, named.end() if named else len(text) // 2)
    return text.count("\n", 0, loop.start())


def _screen(line):
    return {
        "start": {"line": line - SCREEN_LINES // 2, "character": 0},
        "end": {"line": line + SCREEN_LINES // 2, "character": 0},
    }


def _memory_row(name, size):
    print(f"| {name} | {size:.0f} MB | | | 500 MB: {'met' if size < 500 else 'MISSED'} |", flush=True)


def _compile(folder):
    """An installed copy has its bytecode, and the first run must not pay for that in the place of the cache."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    (folder / "a.c").write_text(sources.functions(25))
    subprocess.run([*FUSELENS, "fix", "--no-cache", "--diff", folder / "a.c"], capture_output=True)
    subprocess.run([*FUSELENS, "check", "--no-cache", folder / "a.c"], capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("projects", metavar="PROJECT", nargs="*", type=Path, help="a folder of real code, for the row `check`")
    add("--rows", type=lambda text: text.split(","), default=ROWS, help=f"some of {','.join(ROWS)}")
    add("--sqlite", type=Path, help="SQLite's amalgamation, for the rows `visible` and `burst`")
    add("--function", default="sqlite3ExprListCompare", help="the one in it that is on screen")
    add("--files", type=int, default=1000, help="in the generated project")
    add("--edits", type=int, default=11, help="samples of an edit")
    add("--opens", type=int, default=3, help="samples of opening a file")
    add("--clangd", default="clangd-22")
    options = parser.parse_args()
    if unknown := set(options.rows).difference(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    print("| Measure | Fuselens | Against | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        _compile(Path(folder))
        bench = Bench(options, Path(folder))
        for name in options.rows:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
