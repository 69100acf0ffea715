"""`omp simd`, and what a loop's hover says of vectors."""

import pytest

from fuselens.render.annotations.vectors import ANNOTATOR
from fuselens.transform.offer import Safety
from tests.fusion.cases import body_of
from tests.nests.cases import I, J, kernel_of, source
from tests.support.native import output_under
from tests.support.nest_programs import results_of

FLOATS = "float f[96], g[96], sum; float expf(float);"


@pytest.mark.parametrize(
    ("loop", "pragma"),
    [
        (f"{I} y[i] = x[i] * 3;", "#pragma omp simd\n"),
        (f"unsigned t, s = 0; {I} {{ t = x[i]; s += t * t; }} total = s;", "simd private(t) reduction(+:s)\n"),
        (f"unsigned t = 7; {I} {{ t = x[i]; y[i] = t; }} total = t;", "simd lastprivate(t)\n"),
        (f"#pragma omp parallel for\n{I}\n  {J} C[i][j] = A[i][j];", "#pragma omp simd\n"),
    ],
)
def test_the_pragma_has_its_clauses_and_keeps_the_results(loop, pragma):
    before = source(loop)
    (offer,) = before.offers("vectorise")
    after = before.after(offer)
    assert pragma in body_of(after)
    kernels = [kernel_of(before), kernel_of(after)]
    one, other = results_of(kernels, run=lambda program: output_under(("-O2", "-fopenmp-simd"), program))
    assert one == other


@pytest.mark.parametrize(
    ("loop", "assumed"), [(f"{I} sum += f[i];", "the rounding of sum may change"), (f"{I} p[i] = q[i];", "overlap")]
)
def test_what_it_cannot_prove_it_assumes(loop, assumed):
    (offer,) = source(loop, FLOATS).offers("vectorise", list(Safety))
    assert offer.safety is Safety.ASSUMING
    assert assumed in offer.title


def test_a_carried_loop_is_refused():
    assert "`x[i]`" in source(f"{I} x[i + 1] += x[i];").refusals("vectorise")[0]


@pytest.mark.parametrize(
    ("loop", "said"),
    [
        (f"{I} f[i] = 2 * g[i];", "It can vectorise, in 4 lanes."),
        (f"static float *p[64], *q[64]; {I} p[i] = q[i];", "It can vectorise, in 2 lanes."),
        (f"static float *p[64]; {I} f[i] = p[i] != 0;", "It can vectorise, in 2 lanes."),
        (f"{I} p[i] = q[i];", "It can vectorise under the same condition"),
        (f"{I} f[i + 1] = f[i] * 2;", "It cannot vectorise: each iteration waits for `f[i + 1]`."),
        (f"{I} sum += f[i];", "only by accumulating `sum` in another order"),
        (f"{I} y[i] = A[i][3];", "walks down a column of `A`"),
        (f"{I} if (x[i] & 1) y[i] = 1;", "may stop a compiler"),
        (f"{I} x[i] = x[i + 1];", "only as far as the dependence through `x[i + 1]`"),
    ],
)
def test_the_hover_says_what_stops_vectors(loop, said):
    subject = source(loop, FLOATS).subject()
    hover = ANNOTATOR.hover(subject, subject.function.text.index("for"))
    assert said in hover.markdown.replace("\\", "")
