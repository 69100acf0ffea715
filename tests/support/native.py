"""Compiles and runs C programs under the sanitizers."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

STRICT = (
    "-std=gnu11",
    "-O0",
    "-ffp-contract=off",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "-Werror=implicit-function-declaration",
    "-Werror=incompatible-pointer-types",
)


def samples(default):
    """How many generated cases to try: a quick sample, unless FUSELENS_SAMPLES asks for a full run."""
    return int(os.environ.get("FUSELENS_SAMPLES", default))


@cache
def output_of(program, *flags, timeout=120):
    """What the program prints. It must compile, and run to a clean end."""
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "program.c"), Path(folder, "program")
        source.write_bytes(program.encode(errors="surrogateescape"))
        command = [os.environ.get("CC", "cc"), *STRICT, *flags, source, "-o", binary, "-lm"]
        built = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert built.returncode == 0, built.stderr[:2000]
        environment = {"ASAN_OPTIONS": "detect_leaks=0", "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
        ran = subprocess.run(
            [binary], capture_output=True, text=True, errors="replace", timeout=timeout, env=environment
        )
        assert ran.returncode == 0, f"{ran.stdout[-200:]}\n{ran.stderr[:2000]}"
        return ran.stdout


def assert_same_behaviour(before, after, *flags):
    expected = output_of(before, *flags)
    assert expected, "the program prints nothing"
    same = output_of(after, *flags) == expected  # Kept out of the assertion: pytest is slow to diff long outputs.
    assert same, after[:4000]
