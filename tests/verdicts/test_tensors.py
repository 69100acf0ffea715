"""Flat tensors. Each answer about a random one is compared with a list of the cells at small sizes."""

import random
from itertools import product
from math import prod

import pytest

from fuselens.analysis.verdicts import Kind, verdicts
from tests.fusion.cases import source
from tests.support.native import assert_same_behaviour
from tests.support.seeds import seeds
from tests.support.verdicts import label

PARAMETERS = "float *restrict p, float *restrict q, int R, int T, int W, int H, int ld"


def loops(**bounds):
    return " ".join(f"for (int {index} = 0; {index} < {bound}; {index}++)" for index, bound in bounds.items())


HEADS = loops(t="T", h="H", i="W / H")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{loops(t='T', r='R', h='H', i='T')} p[r * H * T * T + h * T * T + t * T + i] *= 2;", "parallel"),
        (f"{loops(i='W', r='R', t='T', h='H')} p[((r * T + t) * H + h) * W + i] += 1;", "parallel"),
        (f"{loops(r='R', i='W * H')} p[r * W * H + i] += 1;", "parallel"),
        (f"{HEADS} p[t * W + h * (W / H) + i] += 1;", "parallel"),
        (f"{HEADS} p[3 * t * W + h * (W / H) + i + W] = p[3 * t * W + h * (W / H) + i + 2 * W];", "parallel"),
        (f"{loops(t='T', h='H', i='W / H + 1')} p[t * W + h * (W / H) + i] += 1;", "carried: p"),
        (f"{loops(t='T', i='W')} p[t * W + i] = p[t * W + W - 1 - i];", "parallel"),
        (f"{loops(r='R', t='T', i='W')} p[r * T * ld + t * ld + i] += 1;", "parallel if rows fit in the stride ld"),
        (f"if (W <= ld) {loops(r='R', t='T', i='W')} p[r * T * ld + t * ld + i] += 1;", "parallel"),
        (f"{loops(r='R', t='T + 1', i='W')} p[(r * T + t) * W + i] += 1;", "carried: p"),
        (f"{loops(r='R', h='H', i='W')} p[r * ld + h * W + i] += 1;", "parallel if rows fit in the stride ld"),
        (f"{loops(i='W')} p[i + R * ld] += p[i + T * ld];", "parallel if rows fit in the stride ld"),
        (f"{loops(i='W')} p[i + ld] += p[i + 2 * ld];", "parallel if rows fit in the stride ld"),
        (f"{loops(i='W * H')} p[i + 2 * W] = p[i + W];", "carried: p"),
        (f"{loops(t='T', i='W')} p[t * ld + a[i]] += 1;", "parallel if rows fit in the stride ld"),
    ],
)
def test_label(body, expected):
    subject = source(body, PARAMETERS).subject()
    assert label(subject.function, verdicts(subject)[0]) == expected


CELL = "[t * W + h * (W / H) + i]"
MAIN = """
int main(void) {
  for (int W = 0; W < 8; W++)
    for (int H = 1; H < 4; H++) {
      float p[99] = {0}, q[99] = {0};
      kernel(p, q, 2, 3, W, H, 2);
      for (int at = 0; at < 99; at++) printf("%g %g ", p[at], q[at]);
    }
}
"""


@pytest.mark.parametrize(
    "second",
    [f"{HEADS} q{CELL} = p{CELL};", f"{HEADS} q{CELL} = p[W + t * W + h * (W / H) + i];"],
    ids=["same row", "next row"],
)
def test_loops_over_heads_fuse(second):
    before = source(f"{HEADS} p{CELL} = t + h + i + 1;\n{second}", PARAMETERS)
    after = before.after(before.offers("fuse")[0])
    assert_same_behaviour(before.text + MAIN, after.text + MAIN)


def test_a_temporary_of_planes_shrinks_to_one():
    plane, cell = loops(h="H", i="W"), "[t * (H * W) + h * W + i]"
    both = f"{plane} u{cell} = t + h - i;\n{plane} q{cell} = u[t * (H * W) + (H - 1 - h) * W + i];"
    start = "if (T < 1 || H < 1 || W < 1) return;\nfloat u[T * (H * W)];"
    before = source(f"{start}\n{loops(t='T')} {{\n{both}\n}}", PARAMETERS)
    after = before.after(before.offers("contract")[0])
    assert "u[T * (H * W)]" not in after.text
    assert_same_behaviour(before.text + MAIN, after.text + MAIN)


def test_a_head_past_the_row_stops_the_fusion():
    second = f"{loops(t='T', h='H + 1', i='W / H')} q[t] += p{CELL};"
    assert not source(f"{HEADS} p{CELL} = 1;\n{second}", PARAMETERS).offers("fuse")


def test_a_parameter_does_not_point_into_a_local_array():
    above = "#define CHECK(c)\nvoid fill(float *);"
    body = "float tmp[512];\n{};\nfill(tmp);\nfor (int i = 0; i < n; i++) state[i] = tmp[i];"
    conditions = {
        use: verdicts(source(body.format(use), "float *state, float *in, int n", above).subject())[0].condition
        for use in map("CHECK({})".format, ("in != state", "in != state++", "state = tmp", "state", "f(&state) > 0"))
    }
    assert [use for use, condition in conditions.items() if not condition] == ["CHECK(in != state)"]


def random_tensor(rng):
    """Bounds by index, outermost first, and the subscripts of a write and a read. Many are slightly wrong."""
    shape = rng.choice([["T", "W"], ["R", "T", "W"], ["T", "H", "(W / H)"], ["R", "T * H"], ["T", "T", "W"]])
    strides = [" * ".join([*shape[at + 1 :], "1"]).replace("H * (W / H)", "W") for at in range(len(shape))]
    if rng.random() < 0.2:
        strides[0] = rng.choice(["W", "T * W", "(W + 1)", "2 * W", "(W % H)"])
    indices = "ijk"[: len(shape)]

    def subscript():
        forms = [
            rng.choices([i, f"({i} + 1)", f"({n} - 1 - {i})", f"2 * {i}"], [12, 1, 2, 1])[0] for i, n in dimensions
        ]
        return " + ".join(f"{form} * {stride}" for form, stride in zip(forms, strides, strict=True))

    dimensions = list(zip(indices, shape, strict=True))
    bounds = [(i, rng.choices([n, f"{n} + 1", f"{n} - 1", f"{n} / 2"], [9, 1, 1, 1])[0]) for i, n in dimensions]
    rng.shuffle(bounds)
    return dict(bounds), subscript(), subscript()


def value(expression, names):
    return eval(expression.replace("/", "//"), {}, names)


def meeting_levels(bounds, write, read, sizes):
    """The depths, counted from 0, of the loops that carry a dependence."""
    ranges = [range(value(bound, sizes)) for bound in bounds.values()]
    writes, touches = {}, {}
    both = compile(f"{write}, {read}".replace("/", "//"), "subscripts", "eval")
    for point in product(*ranges) if prod(map(len, ranges)) else ():
        cells = eval(both, {}, sizes | dict(zip(bounds, point, strict=True)))
        writes.setdefault(cells[0], set()).add(point)
        for cell in cells:
            touches.setdefault(cell, set()).add(point)
    pairs = ((one, other) for cell, points in writes.items() for one in points for other in touches[cell] - {one})
    return {next(at for at, (a, b) in enumerate(zip(*pair, strict=True)) if a != b) for pair in pairs}


@pytest.mark.parametrize("seed", seeds(24))
def test_random_tensors(seed):
    bounds, write, read = random_tensor(random.Random(seed))
    found = verdicts(source(f"{loops(**bounds)} p[{write}] = p[{read}] / 2;", PARAMETERS).subject())
    every = (dict(zip("RTWH", sizes, strict=True)) for sizes in product((2,), (1, 2, 3), range(6), (1, 2, 3)))
    carrying = set().union(*(meeting_levels(bounds, write, read, sizes) for sizes in every))
    for level, verdict in enumerate(found):
        if verdict.kind is Kind.PARALLEL and not verdict.assumptions:
            assert level not in carrying
        elif verdict.kind is Kind.CARRIED:
            witness = verdict.witness
            ends = [(end, dict(witness.sizes) | dict(end.named)) for end in (witness.source, witness.sink)]
            assert all(0 <= at[index] < value(bound, at) for _, at in ends for index, bound in bounds.items())
            assert len({value(write if end.access.writes else read, at) for end, at in ends}) == 1
            assert witness.source.iterations[:level] == witness.sink.iterations[:level]
            assert witness.source.iterations[level] < witness.sink.iterations[level]
