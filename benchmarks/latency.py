"""Times the language server against clangd, on the same files and edits in one run. Needs Linux.

python benchmarks/latency.py [--rows edit,memory,scaling] [--lines 1000,10000] [--file FILE -I DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import latency_sources as sources
from latency_client import Server

FUSELENS = [sys.executable, "-m", "fuselens"]
WARM_UP_EDITS = 3


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.includes = [str(path.resolve()) for path in options.include_paths]

    def fuselens(self, path):
        return Server([*FUSELENS, "server"], path, {"settings": {"includePaths": self.includes}})

    def clangd(self, path):
        flags = ["-std=gnu11", *(f"-I{each}" for each in self.includes)]
        return Server([self.options.clangd, "--background-index=false"], path, {"fallbackFlags": flags})

    def timed(self, server, action, *arguments, **keywords):
        """Milliseconds."""
        clock = server.processor_seconds if self.options.processor_time else time.perf_counter
        start = clock()
        action(*arguments, **keywords)
        return 1000 * (clock() - start)

    def timed_alone(self, server, action, *arguments):
        """What the server goes on to do afterwards must not slow the other one down."""
        milliseconds = self.timed(server, action, *arguments)
        server.settle()
        return milliseconds

    def saved(self, text):
        path = self.folder / "generated.c"
        path.write_text(text)
        return path

    def edit(self):
        for lines in self.options.lines:
            text = sources.functions(lines)
            target = 1 if lines <= 1000 else 0.25
            self.compare(
                f"{lines:,} lines", self.saved(text), None, target, open_target=10 if lines == 10_000 else None
            )

    def real(self, path):
        """Edits the file's longest function."""
        command = [*FUSELENS, "check", "--no-cache", "--format=json", path, *(f"-I{each}" for each in self.includes)]
        (file,) = json.loads(subprocess.run(command, capture_output=True).stdout)["files"]
        longest = max(file["functions"], key=lambda function: function["end_line"] - function["line"])
        lines = range(longest["line"] - 1, longest["end_line"])
        self.compare(f"`{longest['name']}` ({len(lines)} lines) of {path.name}", path, lines, 2)

    def compare(self, name, path, within, target, open_target=None):
        text = path.read_text(errors="replace")
        opens = [self.open_times(path, text) for _ in range(self.options.opens if open_target else 1)]
        our_open, their_open, reports = map(median, zip(*opens, strict=True))
        row(f"first open, {name}, {reports:.0f} progress reports", our_open, their_open, open_target)
        with self.fuselens(path) as ours, self.clangd(path) as theirs:
            servers = ours, theirs
            theirs.open(text)
            ours.open(text)
            row(f"then every lens, {name}", self.timed_alone(ours, ours.ask, "codeLens"), their_open, None)
            medians = self.edit_times(servers, sources.edits(text, within))
            row(f"edit, {name}", *medians, target)
            self.requests(name, ours, text, within, medians[1])
            if not within:
                row(f"new line, {name}", *self.edit_times(servers, sources.insertions(text)), target)
            print(f"| memory, {name} | {ours.megabytes():.0f} MB | {theirs.megabytes():.0f} MB | | |", flush=True)

    def open_times(self, path, text):
        """In servers that have started and have seen no file; and how often progress was reported."""
        with self.fuselens(path) as ours, self.clangd(path) as theirs:
            ours.settle()
            their_time = self.timed_alone(theirs, theirs.open, text)
            return self.timed(ours, ours.open, text), their_time, ours.progress_reports

    def edit_times(self, servers, edits):
        """Turn and turn about, so that a change in the machine's load touches both."""
        edits = islice(edits, WARM_UP_EDITS + self.options.edits)
        times = [[self.timed_alone(server, server.edit, *edit) for server in servers] for edit in edits]
        return [median(column) for column in zip(*times[WARM_UP_EDITS:], strict=True)]

    def requests(self, name, server, text, within, edit_time):
        places = [edit[:2] for edit in islice(sources.edits(text, within, seed=3), self.options.edits)]
        positions = [{"line": line, "character": column} for line, column in places]

        def screen(at):
            return {"start": at | {"line": max(0, at["line"] - 30)}, "end": at | {"line": at["line"] + 30}}

        requests = {
            "hover": lambda at: {"position": at},
            "codeLens": lambda at: {},
            "inlayHint": lambda at: {"range": screen(at)},
            "codeAction": lambda at: {"range": {"start": at, "end": at}, "context": {"diagnostics": []}},
        }
        for method, params in requests.items():
            times = [self.timed(server, server.ask, method, **params(at)) for at in positions]
            row(f"{method}, {name}", median(times), edit_time, 0.25)

    def memory(self):
        text, count = sources.functions(10_000), self.options.soak
        with self.fuselens(self.saved(text)) as server:
            server.open(text)
            server.ask("codeLens")
            sizes = [server.megabytes()]
            for number, edit in enumerate(islice(sources.edits(text), count), 1):
                server.edit(*edit)
                if number % 10 == 0:
                    server.ask("codeLens")
                if number % (count // 5) == 0:
                    sizes.append(server.megabytes())
                    print(f"{number} edits: {sizes[-1]:.0f} MB", file=sys.stderr)
        course = ", ".join(f"{size:.0f}" for size in sizes)
        verdict = "met" if max(sizes) <= 300 else "MISSED"
        print(f"| memory, 10,000 lines, over {count:,} edits | {course} MB | | | 300 MB: {verdict} |", flush=True)

    def scaling(self):
        for name, small, large in [
            ("400 functions against 40", sources.functions(1000), sources.functions(10_000)),
            ("50 loops in a function against 5", sources.pipeline(5), sources.pipeline(50)),
        ]:
            row(name, *(median(self.analysis_time(text) for _ in range(3)) for text in (large, small)), 15)

    def analysis_time(self, text):
        """In a server whose workers have started, since starting would flatter the ratio."""
        with self.fuselens(self.saved(text)) as server:
            server.open(sources.functions(1000, seed=9))
            return self.timed(server, server.open, text)


def row(name, ours, theirs, target):
    ratio = ours / theirs
    verdict = f"{target}: {'met' if ratio <= target else 'MISSED'}" if target else ""
    print(f"| {name} | {ours:,.1f} ms | {theirs:,.1f} ms | {ratio:.2f} | {verdict} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--rows", type=lambda text: list(filter(None, text.split(","))), default=["edit", "memory", "scaling"])
    add("--lines", type=lambda text: list(map(int, text.split(","))), default=[1000, 10_000, 100_000])
    add("--file", type=Path, action="append", default=[], help="a real file, whose longest function is edited")
    add("-I", dest="include_paths", type=Path, action="append", default=[])
    add("--edits", type=int, default=21, help="samples for each median")
    add("--opens", type=int, default=9, help="samples of the first open, where that has a target")
    add("--soak", type=int, default=5000, help="edits in the memory row")
    add("--clangd", default="clangd-22")
    add("--processor-time", action="store_true", help="sum over all threads and workers; for a busy machine")
    options = parser.parse_args()
    print("| Measure | Fuselens | Against | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for name in options.rows:
            {"edit": bench.edit, "memory": bench.memory, "scaling": bench.scaling}[name]()
        for path in options.file:
            bench.real(path)


if __name__ == "__main__":
    main()
