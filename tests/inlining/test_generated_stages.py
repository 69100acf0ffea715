"""Random programs of staged calls keep their behaviour under every safe action."""

from functools import partial

import pytest

from fuselens.transform.offer import Safety
from tests.inlining.cases import EXACT, assert_all_alike, inlining, opened, text_after
from tests.support import stage_programs
from tests.support.native import FMA, output_under
from tests.support.seeds import batches, name_of

pytestmark = pytest.mark.generated


def optimised(source):
    """After all that `optimise` would apply to the caller, which must come to an end."""
    for _ in range(12):
        offers = [one for one in inlining(source) if one.code] or source.offers(None, [Safety.QUICK_FIX], "run")
        if not offers:
            return source.text
        source = source.changed(text_after(source, offers[0]))
    raise AssertionError(f"the actions do not come to an end:\n{source.text}")


def case_of(seed, folder, flags, record_property):
    (folder := folder / str(seed)).mkdir()
    program = stage_programs.program(seed)
    source = opened(program, folder, flags)
    texts = {offer.key: text_after(source, offer) for offer in source.offers(function="run")}
    own = [texts[offer.key] for offer in inlining(source)]
    record_property("inlined", bool(own))
    return program, [*{*texts.values(), *(optimised(source.changed(text)) for text in own[:1])}], bool(own)


@pytest.mark.parametrize("seeds", batches(12, 50), ids=name_of)
def test_every_safe_action_keeps_the_results(seeds, tmp_path, record_property):
    cases = [case_of(seed, tmp_path, EXACT, record_property) for seed in seeds]
    assert sum(is_inlined for *_, is_inlined in cases) >= len(seeds) // 3
    assert_all_alike([case[:2] for case in cases])


@pytest.mark.parametrize("seeds", batches(8, 50), ids=name_of)
def test_a_build_with_fused_multiply_add_keeps_its_bits(seeds, tmp_path, record_property):
    floats = [seed for seed in seeds if "typedef unsigned" not in str(stage_programs.program(seed))]
    cases = [case_of(seed, tmp_path, None, record_property) for seed in floats]
    assert any(is_inlined for *_, is_inlined in cases)
    assert_all_alike([case[:2] for case in cases], partial(output_under, FMA))
