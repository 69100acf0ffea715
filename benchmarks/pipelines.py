"""Times memory-bound pipelines as written and after `fuselens fix`, beside the compilers' own loop optimisers.

    python benchmarks/pipelines.py [--rounds 5] [NAME ...]

Every variant must print the original's checksum. The variants take turns, and each figure is a median of CPU times.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

FOLDER = Path(__file__).with_suffix("")
GCC, CLANG = ("gcc", "-O3"), ("clang-22", "-O3")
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


def measure(original, scratch, rounds):
    """The median seconds of each compiler with each version."""
    sources = {"original": original, "fixed": Path(shutil.copy(original, scratch))}
    subprocess.run(
        [Path(sys.executable).with_name("fuselens"), "fix", sources["fixed"]], check=True, capture_output=True
    )
    variants = [(GCC, "original"), (CLANG, "original"), *COLUMNS.values()]
    binaries = {(c, version): build(sources[version], c, scratch / str(at)) for at, (c, version) in enumerate(variants)}
    times, checksums = {variant: [] for variant in variants}, set()
    for _ in range(rounds):
        for variant, binary in binaries.items():
            *seconds, checksum = subprocess.run([binary], capture_output=True, text=True, check=True).stdout.split()
            times[variant] += map(float, seconds)
            checksums.add(checksum)
    if len(checksums) > 1:
        sys.exit(f"{original.name}: the variants print different results")
    return {variant: median(seconds) for variant, seconds in times.items()}


def row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in FOLDER.glob("*.c")))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    row(["Pipeline", "gcc (ms)", "clang (ms)", *COLUMNS])
    row(["---"] * (3 + len(COLUMNS)))
    speedups = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            times = measure(FOLDER / f"{name}.c", Path(scratch), options.rounds)
        speedups.append([times[c[:2], "original"] / times[c, version] for c, version in COLUMNS.values()])
        baselines = [f"{times[compiler, 'original'] * 1000:.1f}" for compiler in (GCC, CLANG)]
        row([name, *baselines, *(f"{ratio:.2f}×" for ratio in speedups[-1])])
    row(["geometric mean", "", "", *(f"{geometric_mean(column):.2f}×" for column in zip(*speedups, strict=True))])


if __name__ == "__main__":
    main()
