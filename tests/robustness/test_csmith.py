"""Every kind of safe action on csmith's programs, which print a checksum of their state."""

import random
import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from fuselens import ir
from fuselens.rules.rule import all_rules
from fuselens.transform.offer import actions
from tests.robustness.grafts import is_grafted, with_grafts
from tests.support.analyse import Source, built_with
from tests.support.native import output_of
from tests.support.seeds import samples, seeds

HEADERS = Path("/usr/include/csmith")
FLAGS = (f"-I{HEADERS}", "-w", "-fno-sanitize=all", "-Wno-incompatible-pointer-types", "-fopenmp")
# The headers have options that change what their functions store, so an unknown build would get few safe actions.
BUILD = replace(built_with("-std=gnu11"), include_paths=(HEADERS,))
VERSIONS = 4
MOST_SEEDS_TO_REACH_ALL = 20
# Pointers and volatile objects pin most code in place, so every other program has none.
STYLES = [[], ["--no-pointers", "--no-volatiles", "--no-unions", "--max-expr-complexity", "2", "--max-block-size", "6"]]


def generated(seed, folder):
    command = ["csmith", "--seed", str(seed), "--max-funcs", "4", "--max-block-depth", "3", *STYLES[seed % 2]]
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd=folder).stdout


def rewritten_versions(source, rng, applied):
    """In each version every function gets one action, of the kind and in the place that have been tried least."""
    offers = {subject.function: defaultdict(list) for subject in source.starts}
    for function, by_kind in offers.items():
        for offer in source.offers(function=function.name):
            by_kind[offer.name, is_grafted(function, offer.span)].append(offer)

    def tried(kind):
        return applied[kind[0], False] + applied[kind[0], True], kind[1]

    for _ in range(VERSIONS):
        edits = []
        for function, by_kind in offers.items():
            if kind := min((kind for kind in by_kind if by_kind[kind]), key=tried, default=None):
                applied[kind] += 1
                edits += source.edits(by_kind[kind].pop(rng.randrange(len(by_kind[kind]))), function.name)
        yield ir.apply_edits(source.text, dict.fromkeys(edits))


@pytest.mark.generated
@pytest.mark.skipif(not shutil.which("csmith"), reason="csmith is not installed")
def test_no_action_changes_a_checksum(tmp_path):
    kinds = {action.__module__.rpartition(".")[2].replace("_", "-") for action in actions()}
    # csmith writes no OpenMP, and its loops are too short for a plan to gain anything. The steps are all tried.
    kinds -= {"optimise", "repair-race"}
    kinds.remove("fuse-calls")  # Its actions are named `fuse` and `contract`.
    applied, programs = Counter(), 0
    for position, seed in enumerate([*seeds(4), *range(samples(4), MOST_SEEDS_TO_REACH_ALL)]):
        if position >= samples(4) and {name for name, _ in applied} >= kinds:
            break
        rng = random.Random(seed)
        source = Source(generated(seed, tmp_path), flags=BUILD)
        source = with_grafts(source, rng) if seed % 4 < 2 else source
        try:
            expected = output_of(source.text, *FLAGS, timeout=2)
        except subprocess.TimeoutExpired:
            continue  # csmith does not promise that a program ends.
        programs += 1
        for subject in source.starts:
            findings = [finding for rule in all_rules() if rule.check for finding in rule.check(subject)]
            assert not [finding for finding in findings if finding.code == "uninitialised-read"], seed
        for version in rewritten_versions(source, rng, applied):
            assert output_of(version, *FLAGS) == expected, seed
    print(f"{programs} programs, {applied.total()} actions; in csmith's own code, and in grafts:")
    print(*(f"{name}: {applied[name, False]}, {applied[name, True]}" for name in sorted(kinds)), sep="\n")
    assert {name for name, _ in applied} >= kinds
