"""How many random programs a test tries, and which."""

import os

VARYING_SEED = int(os.environ.get("FUSELENS_SEED", 0))
"""CI derives it from the server's source, so that each change meets some programs that no earlier one did."""


def samples(default):
    """A quick sample, unless FUSELENS_SAMPLES asks for a full run."""
    return int(os.environ.get("FUSELENS_SAMPLES", default))


def seeds(default):
    """From 0 on. With FUSELENS_SEED set, the last quarter counts from there."""
    count = samples(default)
    fixed = count - count // 4
    return [*range(fixed), *range(VARYING_SEED + fixed, VARYING_SEED + count)]


def batches(default, size):
    """The seeds in groups that are compiled together."""
    every = seeds(default)
    return [every[start : start + size] for start in range(0, len(every), size)]


def name_of(batch):
    return f"{batch[0]}-{batch[-1]}"
