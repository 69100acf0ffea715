"""Each frame's bytes, against what the compilers report."""

import shutil
from pathlib import Path

import pytest

from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.toolchain.targets import target_of
from tests.stack.cases import reported, shown
from tests.support.analyse import Source

FRAMES = (Path(__file__).parent / "frames.c").read_text()
CLANG = shutil.which("clang-22") or "clang"

# These are too high. clang splits the objects of `volatile_written` and `spills_parts` into scalars, and on Arm it
# leaves the arguments of `passes` out of its report.
SPLIT = {"volatile_written", "spills_parts"}
BUILDS = {
    "gcc on x86-64": (["x86_64-linux-gnu-gcc"], set()),
    "clang on x86-64": ([CLANG, "--target=x86_64-linux-gnu"], SPLIT),
    "gcc on Cortex-M": (["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"], set()),
    "clang on Cortex-M": ([CLANG, "--target=thumbv7em-none-eabi"], {*SPLIT, "passes"}),
}


@pytest.mark.parametrize(("command", "misses"), BUILDS.values(), ids=BUILDS)
def test_frames_over_a_kilobyte_are_within_15_percent(command, misses):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    source = Source(FRAMES, flags=BuildFlags(target=target_of([*command, "-O1"])))
    pairs = {
        name: (shown(source, name)["frames"][0]["bytes"], real)
        for name, real in reported([*command, "-O1"], FRAMES).items()
    }
    large = {name: pair for name, pair in pairs.items() if max(pair) > 1024}
    assert len(large) > 75
    wrong = {name: (ours, real) for name, (ours, real) in large.items() if abs(ours - real) > 0.15 * real}
    assert wrong.keys() <= misses, wrong
    assert all(ours > real for ours, real in wrong.values()), wrong
