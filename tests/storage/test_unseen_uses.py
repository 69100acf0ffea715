"""Variables that a macro from a missing header, or a macro that is empty in this configuration, may have a part in."""

import pytest

from fuselens.rules import not_analysed
from tests.support.analyse import Source
from tests.support.native import assert_same_behaviour

LOOP = "for (int i = 0; i < 64; i++)"
PASS = f"{LOOP} {{ t[i] = x[i] * 3; y[i] = t[i] + 1; }}"
LIVES = "".join(f"{LOOP} {name}[i] = x[i]; {LOOP} y[i] += {name}[63 - i];" for name in "tu")
BODIES = {
    "contract": f"int t[64]; {PASS}",
    "share": f"int t[64], u[64]; {LIVES}",
    "split": "int t = x[0]; y[0] = t; t = x[1]; y[1] = t;",
    "remove-dead": "int t = x[0]; y[0] = t; t = x[1];",
}


def program(body, above='#include "gone.h"'):
    return Source(f"{above}\nint x[64], y[64];\nvoid kernel(void) {{\n{body}\n}}\n")


@pytest.mark.parametrize("action", BODIES)
@pytest.mark.parametrize("use", ["DUMP;", "dump;", "DUMP();", "y[0] = AT(1);"])
def test_an_unseen_macro_may_use_any_variable_in_scope(action, use):
    assert not program(f"{BODIES[action]} {use}").offers(action)


@pytest.mark.parametrize("action", BODIES)
@pytest.mark.parametrize("body", ["y[0] = AT(1); {}", "{{ {} }} y[0] = AT(1);", "{} report(1);", "{} y[0] = LIMIT;"])
def test_other_undeclared_names_are_not_in_the_way(action, body):
    assert program(body.format(BODIES[action])).offers(action)


def test_loops_are_fused_without_contracting_and_a_hint_says_why():
    source = program(f"int t[64]; {LOOP} t[i] = x[i]; {LOOP} y[i] = t[i]; DUMP;")
    assert not source.offers("contract")
    (hint,) = source.settled().findings("contractible-array")
    assert hint.code == not_analysed.CODE and "`DUMP` may be a macro from a missing header" in hint.message


@pytest.mark.parametrize("use", ["y[0] = LAST;", "y[0] = at(1);", f"{LOOP.replace('64', 'ROWS')} y[i] = 0;"])
def test_a_variable_that_nothing_reads_may_be_there_for_a_macro(use):
    assert not program(f"int stride = x[0] + 1; {use}").findings("dead-statement")
    assert program(f"{use} int stride = x[0] + 1;").findings("dead-statement")


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("contract", f"EXTRA int t[64]; {PASS}"),
        ("share", f"EXTRA int t[64]; EXTRA int u[64]; {LIVES}"),
        ("remove-dead", "EXTRA int t = x[0]; y[0] = 1;"),
    ],
)
def test_an_empty_macro_is_not_parted_from_its_declaration(action, body):
    above = "#ifdef SIMD\n#define EXTRA _Alignas(32)\n#else\n#define EXTRA\n#endif"
    assert not program(body, above).offers(action)
    assert program(body.replace("EXTRA", ""), above).offers(action)


def test_an_unseen_length_may_lack_its_parentheses():
    both = "for (int i = 0; i < K; i++) { u[i] = x[i]; v[i] = y[i]; }\nfor (int i = 0; i < K; i++) y[i] = u[0] * v[i];"
    before = program(f"int t[2 * K], u[K], v[K];\nfor (int i = 0; i <= K; i++) t[i] = x[1];\nx[0] = t[K];\n{both}")
    after = before.settled("share")
    main = '#include <stdio.h>\nint main(void) { x[0] = x[1] = y[15] = 3; kernel(); printf("%d", y[15]); }'
    assert after.text != before.text
    assert_same_behaviour(
        *(one.text.replace('#include "gone.h"', "#define K 10 + 6") + main for one in (before, after))
    )
