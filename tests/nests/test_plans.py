"""The plan for a nest, what is said of it, and when nothing is said."""

from pathlib import Path

import pytest

from fuselens.frontend.outline import BuildFlags
from fuselens.render.pictures import draw
from fuselens.render.view import ViewRequest
from fuselens.render.views import iterations
from fuselens.transform.offer import Safety
from fuselens.workspace.toolchain.targets import target_of
from tests.nests.cases import I, J, K, applied, source
from tests.support.analyse import SAFE, Source, built_with, compared

KERNELS = Path(__file__).parents[2] / "benchmarks" / "nests"


def kernel(name, flags=None):
    return Source((KERNELS / f"{name}.c").read_text(), flags=flags or built_with("-O3"))


@pytest.mark.parametrize(
    ("name", "cause", "step"),
    [
        ("matmul", "the inner loop strides through `b` by `m` floats", "`j` innermost"),
        ("matvec", "each pass of the inner loop waits for `sum`", "4 values of `i` at a time"),
        ("smooth_columns", "strides through `in` by `width` floats", "`x` innermost"),
        ("fir", "waits for `acc`", "`i` innermost"),
        ("biquads", "waits for `z1`", "4 values of `c` at a time"),
        ("transpose", "strides through `out` by `rows` floats", "in strips of"),
    ],
)
def test_the_finding_says_why_and_what_mends_it(name, cause, step):
    (finding,) = kernel(name).findings("slow-loop-nest")
    assert cause in finding.message
    assert step in finding.message


@pytest.mark.parametrize("path", sorted(KERNELS.glob("*.c")), ids=lambda path: path.stem)
def test_a_plan_is_applied_once(path):
    before = kernel(path.stem)
    after = before.settled("optimise", SAFE)
    assert (after.text == before.text) == path.stem.startswith("good")
    assert after.text.count("tuned for speed") <= 1
    assert not after.findings("slow-loop-nest")
    assert compared(before.text, after.text, flags=before.flags, thorough=False).answer.value != "differs"


@pytest.mark.parametrize(
    "nest",
    [
        f"{I} {J} C[i][j] = A[i][j] + B[i][j];",
        "for (int j = 0; j < 3; j++) for (int i = 0; i < 3; i++) y[j] += A[i][j];",
        f"for (int t = 0; t < ld; t++) {I} x[i + 1] = x[i] + x[i + 2];",
    ],
    ids=["by rows", "short", "no legal order is better"],
)
def test_nothing_is_said_where_little_is_gained(nest):
    assert not source(nest).findings("slow-loop-nest")


def test_a_processor_without_caches_or_vectors_gains_nothing_from_the_order():
    flags = BuildFlags(target=target_of(["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-O2"]))
    assert not kernel("summed_columns", flags).findings("slow-loop-nest")


def test_a_plan_with_plain_pointers_falls_back_for_overlap_and_for_short_rows():
    text = applied("optimise", f"{I} {J} {{ unsigned s = 0; {K} s += q[i * n + k] * x[k + j]; p[i * m + j] = s; }}")
    assert "> 7 &&" in text
    assert text.count("fallback") == 1


def test_a_plain_interchange_is_a_quick_fix_where_the_new_inner_loop_is_long():
    square = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) p[i * n + j] *= 3;"
    assert source(square).offers("interchange", [Safety.QUICK_FIX])
    assert not source(square).settled().findings("slow-loop-nest")
    # `m` may be a count of channels, and then the order as written is the better one.
    assert not source(f"{J} {I} p[i * m + j] *= 3;").offers("interchange", [Safety.QUICK_FIX])


def test_where_the_build_may_fuse_products_the_plan_only_assumes():
    unknown = kernel("matmul", BuildFlags())
    assert not unknown.offers("optimise", SAFE)
    assert "fused multiply-add" in unknown.offers("optimise", [Safety.ASSUMING])[0].title
    assert ", but " in unknown.findings("slow-loop-nest")[0].message


def test_the_iteration_picture_shows_the_order_before_and_after():
    data = iterations.VIEW.data(kernel("summed_columns").subject(), ViewRequest())
    (nest,) = data["nests"]
    before, after = (nest[side]["visits"] for side in ("before", "after"))
    assert sorted(before) == sorted(after) == before
    assert before[:2] == [[0, 0], [0, 1]] and after[-1] == before[-1] and after != before
    assert "After the plan" in draw("iterations", data, "svg") and "after the plan" in iterations.VIEW.formats["text"](
        data
    )


def test_a_triangle_is_drawn_as_one():
    nest = f"{I} for (int j = 0; j <= i; j++) C[j][i] += 1;"
    text = f"int C[2000][2000]; void kernel(int n) {{ {nest} }}"
    (order,) = iterations.VIEW.data(Source(text).subject(), ViewRequest())["nests"]
    assert {*map(tuple, order["after"]["visits"])} == {(i, j) for i in range(8) for j in range(i + 1)}


def test_a_short_inner_loop_that_fills_vectors_is_left_innermost():
    block = "for (int k = 0; k < 8; k++) for (int j = 0; j < 8; j++) c[i * 64 + j] += a[i * 64 + k] * b[k * 64 + j];"
    text = f"double a[4096], b[4096], c[4096]; void kernel(void) {{ for (int i = 0; i < 64; i++) {block} }}"
    assert not [
        offer for offer in Source(text, flags=built_with("-O3")).offers("optimise") if "innermost" in offer.title
    ]
