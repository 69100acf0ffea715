"""How close the stack view's frames are to what a compiler reports under `-O1 -fstack-usage`.

Usage: python benchmarks/frames.py PATH... [--compiler COMMAND]... [-I FOLDER]... [-D MACRO]...
"""

import argparse
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fuselens.analysis.stack.depth import depth
from fuselens.analysis.stack.frames import Routine
from fuselens.analysis.stack.measure import frame
from fuselens.analysis.subject import Subject
from fuselens.frontend.c import CReader
from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.stack import mentions, words_of
from fuselens.workspace.text import read_text
from fuselens.workspace.toolchain.targets import target_of

COMPILERS = ["gcc", "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb"]
LARGE, MARGINS = 1024, (0.01, 0.05, 0.15)


class Pair(NamedTuple):
    path: Path
    function: str
    ours: int | None
    theirs: int

    @property
    def is_large(self):
        return max(self.ours or 0, self.theirs) > LARGE

    @property
    def error(self):
        return (self.ours - self.theirs) / max(self.theirs, 1)


def reported(command, path):
    """The bytes of each frame of bounded size, or None if the compiler rejects the file."""
    with TemporaryDirectory() as folder:
        output = Path(folder, "frames.s")
        if subprocess.run([*command, "-fstack-usage", "-S", path, "-o", output], capture_output=True).returncode:
            return None
        rows = (line.split("\t") for line in output.with_suffix(".su").read_text().splitlines())
        return {place.rpartition(":")[2]: int(size) for place, size, kind in rows if kind != "dynamic"}


def routines(path, flags):
    """Those of one file and its headers, which is all that the compiler can inline."""
    text = read_text(path)
    outline = CReader(path).read(text, flags, {})
    texts = [text, *(read_text(header) for header in outline.headers if header.is_file())]
    units = [*(unit for _, unit in outline.units), *outline.header_units]
    frames = [frame(Subject(unit.lower(), unit.lower)) for unit in units]
    statics = {call.callee for one in frames for call in one.calls if "static" in call.attributes}
    counts = mentions([*map(words_of, texts)], statics)
    return {one.name: Routine(one, mentions=counts) for one in frames}


def compared(path, theirs, flags):
    """Fuselens has no figure for a function that a macro defines, or an included one that the file never calls."""
    program = routines(path, flags)
    for name, size in theirs.items():
        yield Pair(path, name, depth(program, name).frames[0].bytes if name in program else None, size)


def row(label, files, rejected, pairs):
    unseen = sum(pair.is_large for pair in pairs if pair.ours is None)
    pairs = [pair for pair in pairs if pair.ours is not None]
    large = [pair.error for pair in pairs if pair.is_large]
    small = sorted(abs(pair.ours - pair.theirs) for pair in pairs if not pair.is_large)
    errors = [abs(error) for error in large]
    within = [sum(error <= margin for error in errors) for margin in MARGINS]
    spread = [f"{statistics.median(errors):.1%}", f"{min(large):+.1%}", f"{max(large):+.1%}"] if large else ["-"] * 3
    cells = [
        label,
        files,
        rejected,
        unseen,
        len(large),
        *within,
        *spread,
        small[len(small) * 9 // 10] if small else "-",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="C files, or folders of them")
    parser.add_argument("--compiler", action="append", help="with its flags; by default gcc, and gcc for Cortex-M4")
    parser.add_argument("-I", dest="includes", action="append", default=[], type=Path)
    parser.add_argument("-D", dest="defines", action="append", default=[])
    options = parser.parse_args()
    sys.setrecursionlimit(20_000)
    paths = [file for path in options.paths for file in (sorted(path.rglob("*.c")) if path.is_dir() else [path])]
    includes, defines = tuple(map(Path.resolve, options.includes)), tuple(options.defines)
    heading = ["compiler", "files", "rejected", "without a figure", "frames over 1 KB"]
    heading += [f"within {margin:.0%}" for margin in MARGINS]
    heading += ["median error", "lowest", "highest", "bytes that 90% of the rest are within"]
    print("|", " | ".join(heading), "|\n|" + "---|" * len(heading))
    misses = []
    for compiler in options.compiler or COMPILERS:
        command = [*shlex.split(compiler), "-O1"]
        flags = BuildFlags(includes, defines, target=target_of(command))
        command += [*(f"-I{folder}" for folder in includes), *(f"-D{macro}" for macro in defines)]
        reports = {path: reported(command, path) for path in map(Path.resolve, paths)}
        pairs = [pair for path, theirs in reports.items() if theirs for pair in compared(path, theirs, flags)]
        print(row(compiler, len(paths), sum(theirs is None for theirs in reports.values()), pairs), flush=True)
        large = (pair for pair in pairs if pair.is_large and pair.ours is not None)
        misses += [(command[0], pair) for pair in large if abs(pair.error) > MARGINS[-1]]
    for compiler, pair in misses:
        print(f"{pair.path}: {pair.function}: {pair.ours:,} bytes, and {pair.theirs:,} by {compiler}")


if __name__ == "__main__":
    main()
