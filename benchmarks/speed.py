"""Times kernels as written and after `fuselens optimise`, beside Polly and beside versions tuned by hand.

    python benchmarks/speed.py [--rounds 8] [--flags="-O3 -march=x86-64-v3"] [--command fix] [NAME ...]

The kernels are those in nests/ and pipelines/. Fuselens is told each compiler's command, and every version must print
the checksum of that compiler's original. The versions take turns, each linked at four addresses, and each figure is
the best of their CPU times.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
KERNELS = {path.stem: path for folder in ("nests", "pipelines") for path in sorted((HERE / folder).glob("*.c"))}
GCC, CLANG = ("gcc",), ("clang-22",)
COLUMNS = {
    "Fuselens, gcc": (GCC, "rewritten"),
    "Fuselens, clang": (CLANG, "rewritten"),
    "Polly": ((*CLANG, "-mllvm", "-polly"), "original"),
    "By hand, gcc": (GCC, "by hand"),
    "By hand, clang": (CLANG, "by hand"),
}
PLACEMENTS = (0, 16, 32, 48)
"""Offsets of the code within a cache line. The time of a short loop can double from one to the next."""
ESTIMATE = re.compile(r"\((?:about )?(.*) times as fast\)")
RUN_WITH = re.compile(r"Run with (\d+), (\d+) and (\d+) of (\w+), (\d+) times")


def build(original, source, command, folder):
    """One program for each placement. A nest is compiled apart, so the compiler knows neither sizes nor pointers."""
    folder.mkdir()
    harness, compile_ = original.with_name("harness.inc"), [*command, "-c", "-x", "c"]
    if run := RUN_WITH.search(original.read_text()):
        *sizes, real, calls = run.groups()
        macros = [f"-DSIZES={','.join(sizes)}", f"-DREAL={real}", f"-DCALLS={calls}", "-fopenmp-simd"]
        subprocess.run([*compile_, *macros, source, harness], cwd=folder, check=True)
    else:
        text = source.read_text() + harness.read_text()
        subprocess.run([*compile_, "-", "-o", "whole.o"], input=text, text=True, cwd=folder, check=True)
    objects, programs = sorted(folder.glob("*.o")), [folder / str(offset) for offset in PLACEMENTS]
    for offset, program in zip(PLACEMENTS, programs, strict=True):
        padding = f".text\n.balign 64\n.skip {64 + offset}\n.section .note.GNU-stack\n"
        link = ["gcc", "-x", "assembler", "-", "-x", "none", *objects, "-o", program, "-lm"]
        subprocess.run(link, input=padding, text=True, check=True)
    return programs


def rewritten(original, command, folder, verb):
    """A copy after Fuselens, which finds the command in a compilation database; and the gain that it estimates."""
    folder.mkdir()
    copy = Path(shutil.copy(original, folder))
    entry = {"directory": str(folder), "file": copy.name, "arguments": [*command, "-c", copy.name]}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    said = subprocess.check_output([sys.executable, "-m", "fuselens", verb, "--no-cache", "-j1", copy], text=True)
    return copy, ", ".join(ESTIMATE.findall(said))


def prepare(name, options, scratch):
    """The programs of each compiler with each version that there is, and the estimate for gcc."""
    original, folder = KERNELS[name], scratch / name
    folder.mkdir()
    programs, estimates, by_hand = {}, {}, original.parent / "by_hand" / original.name
    for at, (compiler, version) in enumerate([(GCC, "original"), (CLANG, "original"), *COLUMNS.values()]):
        command = [*compiler, *options.flags]
        source = by_hand if version == "by hand" else original
        if version == "rewritten":
            source, estimates[compiler] = rewritten(original, command, folder / compiler[0], options.command)
        if source.exists():
            programs[compiler, version] = build(original, source, command, folder / str(at))
    return programs, estimates[GCC]


def measure(name, programs, rounds):
    """The best seconds of each variant."""
    times, checksums = {variant: [] for variant in programs}, set()
    for turn in range(rounds):
        for variant, placed in programs.items():
            *seconds, checksum = subprocess.check_output([placed[turn % len(placed)]], text=True).split()
            times[variant] += map(float, seconds)
            checksums.add((variant[0][0], checksum))
    if len(checksums) > len(dict(checksums)):
        sys.exit(f"{name}: the versions print different results")
    return {variant: min(seconds) for variant, seconds in times.items()}


def row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def summarise(label, rows):
    columns = [[ratio for ratio in column if ratio] for column in zip(*rows, strict=True)]
    for name, average in (("geometric mean", geometric_mean), ("median", median)) if rows else ():
        row([f"{label}: {name}", "", "", "", *(f"{average(column):.2f}" if column else "" for column in columns)])


def report(prepared, rounds):
    row(["Kernel", "gcc (ms)", "clang (ms)", "Estimate", *COLUMNS])
    row(["---"] * (4 + len(COLUMNS)))
    speedups = {}
    for name, (programs, estimate) in prepared.items():
        times = measure(name, programs, rounds)
        ratios = [(c, v) in times and times[c[:1], "original"] / times[c, v] for c, v in COLUMNS.values()]
        baselines = [f"{times[compiler, 'original'] * 1000:.1f}" for compiler in (GCC, CLANG)]
        row([name, *baselines, estimate, *(f"{ratio:.2f}" if ratio else "" for ratio in ratios)])
        speedups[name] = ratios
    summarise("nests tuned by hand", [ratios for ratios in speedups.values() if ratios[-1]])
    summarise("pipelines", [ratios for name, ratios in speedups.items() if KERNELS[name].parent.name == "pipelines"])
    summarise("all", [[*ratios[:3], None, None] for ratios in speedups.values()])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(KERNELS))
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--flags", type=shlex.split, default="-O3", help="for both compilers")
    parser.add_argument("--command", choices=["optimise", "fix"], default="optimise")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            prepared = list(pool.map(partial(prepare, options=options, scratch=Path(scratch)), options.names))
        report(dict(zip(options.names, prepared, strict=True)), options.rounds)


if __name__ == "__main__":
    main()
