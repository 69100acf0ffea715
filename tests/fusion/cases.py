"""Tiny functions around a few statements."""

from textwrap import dedent, indent

from tests.support.analyse import SAFE, Source

GLOBALS = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define N 64
int a[N], b[N], c[N], A[N][N], B[N][N], C[N][N], total;
void unknown(void);
"""


def source(body, parameters="int n, int m", above=""):
    return Source(f"{GLOBALS}{above}\nvoid kernel({parameters}) {{\n{indent(dedent(body).strip(), '  ')}\n}}\n")


def body_of(result):
    text = result.subject().function.text
    return dedent(text[text.index("{\n") + 2 : text.rindex("}")]).strip()


def fused(body, **options):
    """The body after the best safe fusion."""
    before = source(body, **options)
    offers = before.offers("fuse", SAFE)
    assert offers, before.refusals("fuse")
    return body_of(before.after(offers[0]))


def assert_fuses_to(body, expected, **options):
    assert fused(body, **options) == dedent(expected).strip()
