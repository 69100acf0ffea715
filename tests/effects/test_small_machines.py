"""Helpers and branches where `int` has 16 bits."""

import pytest

from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.toolchain.targets import target_of
from tests.support.analyse import Source

AVR = BuildFlags(target=target_of(["avr-gcc"]))


@pytest.mark.parametrize(("type_", "is_exact"), [("int", True), ("unsigned", False)])
def test_a_helpers_subscript_is_followed_unless_it_may_wrap(type_, is_exact):
    text = f"""int a[99], b[99];
static void put(int *p, {type_} k) {{ p[k + 1] = 1; }}
void kernel(int n) {{
  for (int i = 0; i < n; i++) put(a, i - 1);
  for (int i = 0; i < n; i++) b[i] = a[i];
}}"""
    assert bool(Source(text, flags=AVR).offers("fuse")) == is_exact


@pytest.mark.parametrize(("type_", "sinks"), [("int", True), ("char", False)])
def test_a_test_of_the_new_value_needs_a_type_that_is_not_promoted(type_, sinks):
    text = f"int kernel({type_} i, int n) {{ i++; if (i < n) return i; else return -i; }}"
    assert bool(Source(text, flags=AVR).offers("sink-statement")) == sinks


@pytest.mark.parametrize(("start", "is_sure"), [(400, True), (40000, False)])
def test_a_first_value_that_the_index_cannot_hold_proves_nothing(start, is_sure):
    text = f"""void use(int);
void kernel(void) {{
  int i;
  i = {start};
top:
  use(i);
  i--;
  if (i > 0) goto top;
}}"""
    assert ("for (" in Source(text, flags=AVR).settled("structure").text) == is_sure
