import random
from itertools import product

import pytest

from fuselens.analysis.retiming.loops import loop_cost
from tests.support import pipelines
from tests.support.analyse import Source, example
from tests.support.interpreter import assert_same_results
from tests.support.native import output_of
from tests.support.seeds import seeds

LAGGING = "kept[i] = in[i] / 3;\nout[i] = kept[i - 1] + 1;"


def unit(body, header="for (int i = 2; i < n; i++)", name="kernel", around="{}"):
    loop = f"{header} {{\n{body}\n}}"
    return f"{pipelines.PRELUDE}void {name}(int n, int m) {{\n{around.replace('{}', loop)}\n}}\n"


def total_cost(source):
    subject = source.subject()
    return sum(loop_cost(subject, loop) for loop in subject.function.body.statements if hasattr(loop, "header"))


def test_the_contour_of_four_goes_from_five_to_three():
    source = Source(example("retime.pseudo"), "retime.pseudo")
    (finding,) = source.findings("retimable-loop")
    assert "from 5 to 3" in finding.message
    fixed = source.settled()
    assert (total_cost(source), total_cost(fixed)) == (5, 3)
    assert not fixed.findings("retimable-loop")
    assert_same_results(source.text, fixed.text)


def random_body(rng):
    """Statement k writes array k. Each read is an array and a distance, which is negative for an old value."""
    count = rng.randint(2, 4)
    return [[(rng.randrange(count), rng.randint(-1, 2)) for _ in range(rng.randint(1, 2))] for _ in range(count)]


def least_cost(body):
    flows, antis = [], []
    for reader, reads in enumerate(body):
        for writer, distance in reads:
            is_flow = distance > 0 or (distance == 0 and writer < reader)
            (flows if is_flow else antis).append((writer, reader, distance) if is_flow else (reader, writer, -distance))
    shifts = ((0, *rest) for rest in product(range(-6, 7), repeat=len(body) - 1))
    return min(
        sum(max([0, *(w + r[v] - r[u] for u, v, w in flows if u == writer)]) for writer in range(len(body)))
        for r in shifts
        if all(w + r[v] - r[u] >= 0 for u, v, w in flows + antis)
    )


@pytest.mark.generated
def test_random_loops_reach_the_cost_that_brute_force_finds():
    retimed = 0
    for seed in seeds(60):
        body = random_body(random.Random(seed))
        values = (" + ".join(f"{'abcd'[array]}[{pipelines.plus('i', -lag)}]" for array, lag in reads) for reads in body)
        text = "for i = 1, n\n" + "".join(f"  {'abcd'[k]}[i] = 2 * {v}\n" for k, v in enumerate(values)) + "end for\n"
        fixed = Source(text, "case.pseudo").settled("retime")
        assert total_cost(fixed) == least_cost(body), text
        assert_same_results(text, fixed.text, seeds=range(2))
        retimed += fixed.text != text
    assert retimed >= 8


RETIMED = {
    "plain": unit(LAGGING, name="plain"),
    "reordered": unit("out[i] = kept[i - 2] + 1; // late\n/* early */\nkept[i] = in[i] / 3;", name="reordered"),
    "downward": unit(LAGGING.replace("i - 1", "i + 1"), "for (int i = n - 2; i >= 0; i--)", "downward"),
    "stepping": unit(LAGGING.replace("i - 1", "i - 2"), "for (int i = 2; i < n; i += 2)", "stepping"),
    "declaring": unit("unsigned x = in[i] / 3;\nkept[i] = x * x;\nout[i] = kept[i - 1];", name="declaring"),
    "index_read_later": unit(LAGGING, "for (i = 2; i < n; i++)", "index_read_later", "int i;\n{}\ntotal += i;"),
    "unbraced_body": unit(LAGGING, name="unbraced_body", around="for (int r = 0; r < 2; r++)\n{}"),
    "testing_its_index": unit("kept[i] = in[i];\nif (i < n - 1) out[i] = kept[i - 1];", name="testing_its_index"),
}


def test_retimed_c_keeps_behaviour_and_comments():
    after = {name: Source(text).settled("retime").text for name, text in RETIMED.items()}
    assert [name for name in RETIMED if after[name] == RETIMED[name]] == []
    assert after["reordered"].count("// late") == after["reordered"].count("/* early */") == 1
    assert output_of(pipelines.program(after)) == output_of(pipelines.program(RETIMED))


@pytest.mark.parametrize(
    "text",
    [
        unit("kept[i] = out[i - 1];\nout[i] = kept[i];"),
        unit(LAGGING + "\nif (in[i] == 3) break;"),
        unit("if (in[i] == 3) continue;\n" + LAGGING),
        unit("total += in[i];\nkept[i] = total;\nout[i] = kept[i - 1] + total;"),
        unit(LAGGING + "\ninspect(0, 0);"),
        unit(LAGGING.replace("+ 1", "+ m"), "for (int i = 2; i < n; i++, m++)"),
        unit(LAGGING, "#pragma GCC ivdep\nfor (int i = 2; i < n; i++)"),
        "void kernel(int n, int *a, int *b) { for (int i = 1; i < n; i++) { a[i] = i; b[i] = a[i - 1]; } }",
    ],
    ids=["cheapest", "break", "continue", "scalar", "call", "second induction", "pragma", "overlap"],
)
def test_is_not_offered(text):
    assert not Source(text).offers("retime")


@pytest.mark.parametrize(
    "body",
    [
        "enum {Z = 3} z = Z; kept[i] = in[i] + z; out[i] = kept[i - 1] + Z;",
        "unsigned char z = in[i]; kept[i] = z; out[i] = (__typeof__(z))(kept[i - 1] * 77);",
        "kept[i] = in[i]; out[i] = kept[i - 1]; HOOK();",
        "m = in[i] + 1; kept[i] = m; out[i] = kept[i - 1] + sizeof(char[m]);",
        "m = in[i] + 1; kept[i] = m; typedef char row[m]; out[i] = kept[i - 1] + sizeof(row);",
    ],
)
def test_what_the_ir_does_not_show_keeps_statements_together(body):
    assert not Source("#define HOOK()\n" + unit(body)).offers("retime")


def test_a_loop_past_the_limit_says_so():
    (finding,) = Source(unit(LAGGING + "total += in[0];" * 140)).findings("retimable-loop")
    assert finding.code == "not-analysed" and "more than 400" in finding.message


def test_a_local_stays_in_scope_for_the_pointers_to_it():
    body = "int own[1] = {c[i]}; p = own; a[i] = c[i]; b[i] = a[i - 2] + *p;"
    head = "void kernel(int n, int *restrict a, int *restrict b, int *restrict c)"
    assert not Source(f"{head} {{ int *p; for (int i = 2; i < n; i++) {{ {body} }} }}").offers("retime")


def test_a_value_that_is_seen_only_past_an_empty_inner_loop_is_no_reason_to_retime():
    body = "a[j] = a[j - 1] + 1; for (int k = 1; k < j; k++) a[j] += b[k];"
    source = Source(f"int a[99], b[99];\nvoid kernel(int n) {{ for (int j = 1; j < n; j++) {{ {body} }} }}")
    assert total_cost(source) == 1
    assert not source.findings("retimable-loop")


def test_rows_of_a_flat_array_are_counted_as_values():
    rows = ("a[i * n + j] = b[i * n + j];", "c[i * n + j] = a[(i - 2) * n + j];")
    body = " ".join(f"for (int j = 0; j < n; j++) {row}" for row in rows)
    text = f"int a[99], b[99], c[99];\nvoid kernel(int n) {{ for (int i = 2; i < n; i++) {{ {body} }} }}"
    assert total_cost(Source(text)) == 2
