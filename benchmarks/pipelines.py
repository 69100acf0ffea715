"""Times memory-bound pipelines as written and after `fuselens fix`, beside the compilers' own loop optimisers.

    python benchmarks/pipelines.py [--rounds 5] [--flags="-O3 -march=x86-64-v3"] [NAME ...]

Fuselens is told each compiler's command, and every variant must print the checksum of that compiler's original.
The variants take turns, and each figure is a median of CPU times.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

FOLDER = Path(__file__).with_suffix("")
GCC, CLANG = ("gcc",), ("clang-22",)
COLUMNS = {
    "gcc, fixed": (GCC, "fixed"),
    "clang, fixed": (CLANG, "fixed"),
    "clang, Polly": ((*CLANG, "-mllvm", "-polly"), "original"),
    "clang, Polly's greedy fusion": ((*CLANG, "-mllvm", "-polly", "-mllvm", "-polly-loopfusion-greedy"), "original"),
    "clang, loop fusion": ((*CLANG, "-fexperimental-loop-fusion"), "original"),
}


def build(source, compiler, binary):
    text = source.read_text() + (FOLDER / "harness.inc").read_text()
    subprocess.run([*compiler, "-x", "c", "-", "-o", binary], input=text, text=True, check=True)
    return binary


def fixed(original, command, folder):
    """A copy after `fuselens fix`, which finds the command in a compilation database."""
    folder.mkdir()
    copy = Path(shutil.copy(original, folder))
    entry = {"directory": str(folder), "file": copy.name, "arguments": [*command, "-c", copy.name]}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    subprocess.run([Path(sys.executable).with_name("fuselens"), "fix", copy], check=True, capture_output=True)
    return copy


def measure(original, flags, scratch, rounds):
    """The median seconds of each compiler with each version."""
    variants = [(GCC, "original"), (CLANG, "original"), *COLUMNS.values()]
    binaries = {}
    for at, (compiler, version) in enumerate(variants):
        command = [*compiler, *flags]
        source = fixed(original, command, scratch / compiler[0]) if version == "fixed" else original
        binaries[compiler, version] = build(source, command, scratch / str(at))
    times, checksums = {variant: [] for variant in variants}, set()
    for _ in range(rounds):
        for variant, binary in binaries.items():
            *seconds, checksum = subprocess.run([binary], capture_output=True, text=True, check=True).stdout.split()
            times[variant] += map(float, seconds)
            checksums.add((variant[0][0], checksum))
    if len(checksums) > len(dict(checksums)):
        sys.exit(f"{original.name}: the variants print different results")
    return {variant: median(seconds) for variant, seconds in times.items()}


def row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in FOLDER.glob("*.c")))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--flags", type=shlex.split, default="-O3", help="for both compilers")
    options = parser.parse_args()
    row(["Pipeline", "gcc (ms)", "clang (ms)", *COLUMNS])
    row(["---"] * (3 + len(COLUMNS)))
    speedups = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            times = measure(FOLDER / f"{name}.c", options.flags, Path(scratch), options.rounds)
        speedups.append([times[c[:1], "original"] / times[c, version] for c, version in COLUMNS.values()])
        baselines = [f"{times[compiler, 'original'] * 1000:.1f}" for compiler in (GCC, CLANG)]
        row([name, *baselines, *(f"{ratio:.2f}×" for ratio in speedups[-1])])
    row(["geometric mean", "", "", *(f"{geometric_mean(column):.2f}×" for column in zip(*speedups, strict=True))])


if __name__ == "__main__":
    main()
