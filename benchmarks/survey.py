"""What Fuselens makes of folders of real C: how much it analyses, its verdicts, and its findings.

Usage: python benchmarks/survey.py FOLDER... [--sample N] [--clang COMMAND]
"""

import argparse
import json
import random
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

COLUMNS = [
    "functions",
    "analysed",
    "for loops",
    "parallel",
    "reduction",
    "carried",
    "conditional",
    "unknown",
    "for a call",
]
FUSION_CODES = ["fusable-loops", "fusable-if-disjoint", "fusion-blocked"]


def checked(folder):
    flags = ["--no-cache", "--format", "json", "--level", "fusion-blocked=hint"]
    command = [sys.executable, "-m", "fuselens", "check", *flags, "."]
    files = json.loads(subprocess.run(command, capture_output=True, text=True, cwd=folder).stdout)["files"]
    return [file for file in files if file["path"].endswith(".c")]


def tally(files):
    counts = Counter()
    for file in files:
        counts.update(finding["code"] for finding in file["findings"])
        for function in file["functions"]:
            counts.update({"functions": 1, "analysed": function["analysed"]})
            for loop in function["loops"]:
                if loop["keyword"] == "for":
                    counts.update(["for loops", "conditional" if loop["conditions"] else loop["verdict"]])
                    counts["for a call"] += loop["verdict"] == "unknown" and "the call to `" in loop["message"]
    return counts


def fused_by_clang(clang, folder):
    """A release build of LLVM reports no fusion even where it makes one, so the files whose code changes count too."""
    includes = sorted({f"-I{header.parent}" for header in folder.rglob("*.h")})
    plain = [*shlex.split(clang), "-O3", "-S", "-o-", *includes]
    reported = changed = compiled = 0
    for path in folder.rglob("*.c"):
        fused = subprocess.run([*plain, "-fexperimental-loop-fusion", "-Rpass=loop-fusion", path], capture_output=True)
        if not fused.returncode:
            compiled += 1
            reported += fused.stderr.count(b"[-Rpass=loop-fusion]")
            changed += fused.stdout != subprocess.run([*plain, path], capture_output=True).stdout
    return f"{reported} reported; code changes in {changed} of {compiled} files"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=0, help="print this many findings and refusals, drawn at random")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--clang", help="also count the loops that this compiler fuses")
    options = parser.parse_args()
    heading = ["folder", *COLUMNS, *FUSION_CODES, *(["clang"] if options.clang else [])]
    print("|", " | ".join(heading), "|\n|" + "---|" * len(heading))
    findings = []
    for folder in map(Path.resolve, options.folders):
        files = checked(folder)
        counts = tally(files)
        peer = [fused_by_clang(options.clang, folder)] if options.clang else []
        print(
            "|",
            " | ".join([folder.name, *(str(counts[key]) for key in COLUMNS + FUSION_CODES), *peer]),
            "|",
            flush=True,
        )
        findings += [(folder / file["path"], finding) for file in files for finding in file["findings"]]
    for refusals in (False, True):
        pool = [one for one in findings if (one[1]["code"] == "fusion-blocked") == refusals]
        for path, finding in random.Random(options.seed).sample(pool, min(options.sample, len(pool))):
            print(f"{path}:{finding['line']}: {finding['code']}: {finding['message']}")


if __name__ == "__main__":
    main()
