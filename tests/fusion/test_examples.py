"""The examples and traps: what fuses, with which shifts, and that the result prints the same."""

import pytest

from tests.support.analyse import SAFE, Source, example
from tests.support.native import assert_same_behaviour


def loops_in_kernel(text):
    return text[text.index("void kernel") : text.index("int main")].count("for (")


@pytest.mark.parametrize(
    ("name", "shifts"),
    [
        ("fuse_plain.c", "Fuse 2 loops (reuses cached data"),
        ("fuse_behind.c", "loop 2 advanced by 1"),
        ("fuse_ahead.c", "loop 2 delayed by 1"),
        ("fuse_three.c", "Fuse 3 loops"),
        ("fuse_five.c", "loops 3, 4, 5 delayed by 1"),
        ("contract.c", "Fuse 3 loops"),
        ("traps/counter_capture.c", "Fuse 2 loops (about"),
        ("traps/sliding_window.c", "loop 2 delayed by 2"),
        ("traps/two_reductions.c", "Fuse 2 loops (about"),
    ],
)
def test_one_quick_fix_leaves_one_loop(name, shifts):
    source = Source(example(name))
    (finding,) = source.findings("fusable-loops")
    offer = source.offers("fuse")[0]
    assert offer.kind == "quickfix.fuselens.fuse"
    assert shifts in offer.title
    assert offer.span.covers(finding.span)
    fused = source.after(offer)
    assert loops_in_kernel(fused.text) == 1
    assert not fused.offers("fuse")
    assert_same_behaviour(source.text, fused.text)


@pytest.mark.parametrize(
    ("name", "ends"),
    [
        ("blocked_last.c", ["a[i]", "a[n - 1]"]),
        ("blocked_opposed.c", ["a[i]", "a[i]"]),
        ("traps/last_value.c", ["peak", "peak"]),
        ("traps/call_in_body.c", ["touch(work, i)", "work[i]"]),
        ("traps/wrapping_index.c", ["ring[(unsigned char)(i + 250)]", "ring[i]"]),
    ],
)
def test_a_refusal_names_both_accesses(name, ends):
    source = Source(example(name))
    (finding,) = source.findings("fusion-blocked")
    assert [source.subject().function.text_of(place.span) for place in finding.related[:2]] == ends
    assert not source.offers("fuse")


@pytest.mark.parametrize(
    "name", ["overlap_params", "runtime_bounds", "stencil_rows", "strided_producer", "exclusive_buffers"]
)
def test_traps_that_may_fuse_keep_their_behaviour(name):
    source = Source(example(f"traps/{name}.c"))
    fused = source.settled("fuse", SAFE)
    assert fused.text != source.text
    assert_same_behaviour(source.text, fused.text)


def test_a_fusion_that_would_cost_storage_is_no_quick_fix():
    source = Source(example("share_arrays.c"))
    assert [offer.kind for offer in source.offers("fuse")] == ["refactor.rewrite.fuselens.fuse"]
    assert not source.findings("fusable-loops")


@pytest.mark.parametrize(
    ("first", "second", "reuses"), [("n", "n", True), ("n", "n - k", True), ("m", "n", False), ("n / 2", "n", False)]
)
def test_reading_one_array_is_reuse_only_where_the_ranges_are_likely_to_meet(first, second, reuses):
    loops = f"for (int i = 0; i < {first}; i++) x[i] = a[i];\n  for (int i = k; i < {second}; i++) y[i] = a[i];"
    source = Source(f"int a[999], x[999], y[999];\nvoid kernel(int n, int m, int k) {{\n  {loops}\n}}\n")
    assert ("reuses cached data" in source.offers("fuse")[0].title) == reuses
