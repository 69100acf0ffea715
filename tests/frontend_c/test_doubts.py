"""Code that does not mean what it seems to."""

import pytest

from fuselens import ir
from tests.support.analyse import Source
from tests.support.c_reading import lower, symbol


def loops(before, statement, between=""):
    return Source(f"""{before}
        double a[99], b[99];
        void kernel(void) {{
          {between}
          for (int i = 0; i < 99; i++) {{ a[i] = i; {statement} }}
          for (int i = 0; i < 99; i++) {{ b[i] = a[i]; {statement} }}
        }}""")


@pytest.mark.parametrize(
    ("declaration", "is_standard"),
    [
        ("double log(double x);", True),
        ("double log();", True),
        ("real_t log(real_t);", True),
        ("void log(double);", False),
        ("double log(int);", False),
        ("double log(double, double);", False),
    ],
)
@pytest.mark.parametrize("form", ["{} void f(void) {{ log; }}", "void f(void) {{ {} log; }}"])
def test_a_standard_name_with_another_prototype(form, declaration, is_standard):
    assert symbol(lower(form.format(declaration)), "log").attributes == {"library" if is_standard else "namesake"}


@pytest.mark.parametrize(("call", "fuses"), [("log(i);", True), ('log("text");', False), ("log(1, i);", False)])
def test_a_standard_name_with_other_arguments(call, fuses):
    assert bool(loops('#include "missing.h"', call).offers("fuse")) == fuses


@pytest.mark.parametrize("weakly", ["", "__weak ", "#pragma weak hook\n", "void hook(int) VENDOR_WEAK;\n"])
def test_the_linker_may_replace_a_weak_function(weakly):
    assert bool(loops(weakly + "void hook(int i) {}", "hook(i);").offers("fuse")) == (not weakly)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'#pragma pop_macro("N")', "pop_macro"),
        ("// 表".encode("shift_jis") + b"\r\n;", "line continuation"),
        ("// 表示".encode("shift_jis"), None),
        ("/* 表\n*/".encode("shift_jis"), None),
        ("// 表\\\n".encode(), None),
    ],
)
def test_a_function_whose_tokens_are_in_doubt_gets_no_fix(line, cause):
    source = loops("", "", line.decode(errors="surrogateescape"))
    assert bool(source.offers("fuse")) == (not cause)
    assert [cause in finding.message for finding in source.findings("not-analysed")] == [True] * bool(cause)


@pytest.mark.parametrize("otherwise", ["#define CHECK(c)", "void CHECK(int);"])
def test_another_configuration_may_jump_and_use_names(otherwise):
    macros = f"#ifdef X\n#define FAIL {{ n++; goto out; }}\n#define CHECK(c) if (c) FAIL\n#else\n{otherwise}\n#endif\n"
    function = lower(macros + "void f(int n, int m) { CHECK(1); out: m++; }")
    assert function.may_jump_otherwise
    assert [each.obscured for each in function.symbols if each.storage is ir.Storage.PARAMETER] == [True, False]
    assert function.named_otherwise == {"CHECK": {"n", "goto", "out"}}
    assert not lower(macros + "void f(void) { goto out; out: ; }").may_jump_otherwise


def test_a_macro_in_an_inactive_branch_may_jump():
    text = "#define CHECK(c) if (c) goto out\nvoid f(void) {\n#if ON\nCHECK(1);\n#endif\nout: ; }"
    assert lower(text).may_jump_otherwise
    assert not lower(text, defines=("ON",)).may_jump_otherwise


def test_what_one_macro_names_here_another_may_name_elsewhere():
    macros = "#define AT(i) a[i]\n#ifdef X\n#define HOOK() a[0]++\n#else\n#define HOOK()\n#endif\n"
    assert lower(macros + "int a[9]; void f(void) { AT(1) = 0; HOOK(); }").named_otherwise == {"HOOK": {"a"}}
