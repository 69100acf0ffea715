import re
import subprocess

import pytest

from tests.support import pipelines
from tests.support.analyse import Source, built_with
from tests.support.native import FMA, X87, output_of, output_under
from tests.support.seeds import batches, name_of

pytestmark = pytest.mark.generated
BATCH = 24


def warnings(program):
    command = ["cc", "-Wall", "-O1", "-S", "-o", "/dev/null", "-x", "c", "-"]
    report = subprocess.run(
        command, input=program, capture_output=True, text=True, env={"LC_ALL": "C", "PATH": "/usr/bin"}
    ).stderr
    parts = re.split(r"In function '(\w+)'", report)
    return {
        (name, flag)
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
        for flag in re.findall(r"\[-W[\w-]+", text)
    }


def fixed(text, flags=None):
    source = Source(text, flags=flags)
    for action in ("contract", "fuse", "contract", "retime", "contract"):
        source = source.settled(action)
    return source.text


@pytest.mark.parametrize("batch", batches(BATCH, BATCH), ids=name_of)
def test_quick_fixes_keep_behaviour_and_add_no_warning(batch):
    before = dict(pipelines.kernel(seed) for seed in batch)
    after = {name: fixed(text) for name, text in before.items()}
    old, new = pipelines.program(before), pipelines.program(after)
    for name, expected, found in zip(before, output_of(old).splitlines(), output_of(new).splitlines(), strict=True):
        assert found == expected, before[name] + after[name]
        assert all(after[name].count(comment) >= before[name].count(comment) for comment in ("// not", "/* scratch"))
    for name, flag in warnings(new) - warnings(old):
        pytest.fail(f"{flag}]\n{after[name]}")
    assert sum(before[name] != after[name] for name in before) >= BATCH // 3


@pytest.mark.parametrize(("build", "least"), [(FMA, BATCH // 5), (X87, 1)], ids=["fma", "x87"])
@pytest.mark.parametrize("batch", batches(BATCH, BATCH), ids=name_of)
def test_quick_fixes_keep_every_bit_of_floats(batch, build, least):
    before = dict(pipelines.kernel(seed, floats=True) for seed in batch)
    after = {name: fixed(text, built_with(*build)) for name, text in before.items()}
    old, new = (output_under(build, pipelines.program(side, floats=True)).splitlines() for side in (before, after))
    for name, expected, found in zip(before, old, new, strict=True):
        assert found == expected, before[name] + after[name]
    assert sum(before[name] != after[name] for name in before) >= least
