"""Which texts are C++, and which only look like it."""

from pathlib import Path

import pytest

from fuselens.frontend.c import CReader
from fuselens.frontend.outline import BuildFlags, IsCPlusPlus
from tests.support.c_reading import read

HEADER, SOURCE = Path("/nonexistent/a.h"), Path("/nonexistent/a.c")
FUNCTION = "static inline int twice(int x) { return 2 * x; }\n"

SURE = {
    "template <typename T> T id(T x) { return x; }": "template <typename T",
    "template<int N> struct A { int a[N]; };": "template<int N",
    "namespace dsp {\nint f(int);\n}": "namespace dsp {",
    "namespace {\nint x;\n}": "namespace {",
    "using namespace dsp;": "using namespace dsp",
    "class Filter {\npublic:\n  int run();\n};": "class Filter {",
    "class API Filter final : public Base {};": "class API Filter final : public",
    "enum class Mode { a, b };": "class Mode {",
    'extern "C" {\nint f(int);\n}': 'extern "C"',
    "int f(double x) { return static_cast<int>(x); }": "static_cast<",
    "int f(int x) { return std::max(x, 0); }": "std::max",
    "struct F { int operator()(int x); };": "operator()",
    "#include <vector>": "#include <vector>",
    "#  include <cmath> // for sin": "# include <cmath> // for sin",
    "#ifndef __cplusplus\n#error not for C\n#endif": "#ifndef __cplusplus",
}
LIKELY = {
    "int Filter::run() { return 0; }": "Filter::run",
    "using real = double;": "using real =",
    "struct A { virtual void f(); };": "virtual void",
    "struct B : A { int b; };": "struct B : A",
    "int *f(int n) { return new int[n]; }": "new int",
    "void f(int *p) { delete[] p; }": "delete[]",
    "struct A { int size() const; };": ") const;",
    "struct A {\n  int n;\n  int size() { return n; }\n};": "size() {",
    "void swap(int &a, int &b);": "int &a",
    "inline double norm(const Vec& v) { return v.x; }": "Vec& v",
    "double norm(const Vec & v);": "Vec & v",
    "int f(int a, int b = 2);": "int b =",
    "Vec operator+(Vec a, Vec b);": "operator+",
    "class Filter;": "class Filter",
    "#include <string>": "#include <string>",
    '#include "filter.hpp"': '#include "filter.hpp"',
}
C = [
    '#ifdef __cplusplus\nextern "C" {\n#endif\nint f(int);\n#ifdef __cplusplus\n}\n#endif',
    "#if defined(__cplusplus) && __cplusplus >= 201103L\n#include <vector>\ntemplate <class T> class A {};\n#endif",
    "#ifndef __cplusplus\ntypedef int flag;\n#else\nnamespace a { using flag = bool; }\n#endif",
    "#if 0\nclass A {};\n#endif",
    "#ifdef __cplusplus\n#error only for C\n#endif",
    '/* class A { std::x */ // template <class T>\nconst char *s = "namespace a { std::x";',
    '#define BEGIN extern "C" {\n#define CAST(t, x) static_cast<t>(x)',
    "#define class struct\nclass A { int a; };",
    "struct class { int new, delete, this, private : 1, public : 2; };\nstruct class one, *two;",
    "typedef struct { int a; } class;\nclass one;",
    "struct class *make(struct class *class, int new, int template, char *namespace, int operator);",
    "int f(int new, int old, int class) { int r = new; new = old; return class ? new : r; }",
    "int f(int class, int n) { switch (class) { case 1: return n ? class : n; } return class; }",
    "int f(int template, int n) { return template < n && n > template; }",
    "int f(int namespace) { if (namespace) { return 1; } return 0; }",
    "int (*operator[3])(int); int delete[] = {1}; int virtual, using;",
    "struct namespace { int a; }; enum template { T }; enum E : unsigned { A };",
    'void f(int a) { __asm__ volatile("" ::: "memory"); __asm__(NOP::"r"(a)); }',
    "[[gnu::always_inline]] int f([[vendor::unused]] int a);",
    'int mask = AND(A & B); int table[size(A & B)]; _Static_assert(A & B, ""); CHECK(A & B);',
    "#define flag(x) x\nstatic int flag(A & B);",
    "int f(int a, int b) { int c = a * g(a & b); return g(a & b, c); }",
    "struct a { int n; struct __attribute__((packed)) { char c; } in; int (*get)(void); };",
    "static define_flag(a & b);\nBEGIN_DECLS check_at_build(SIZE&MASK, 1);",
    "class one;\nstruct s { class kind : BITS; };",
    "void f(int a) { asm volatile(NOP::INPUT(a)); __asm__(CODE\n  : OUTPUTS::CLOBBERS); }",
    "[[nodiscard,\n  vendor::pure]] int f(int a);",
    "int f(int a) { if (a) goto namespace; a++; namespace: { return a; } }",
    # Typos.
    "int f(int a) { switch (a) { case A::return 1; default::return 2; } }",
    "int f(int a, int b) { return a ? a::b; }",
    "int f(int new, int n) { int a = new n; return a }",
    "struct a { int n;\nstatic int get(int x) {\n  return x;\n}",
    "#include <stdio>",
]


@pytest.mark.parametrize(("text", "sign"), [*SURE.items(), *LIKELY.items()])
def test_a_header_is_cplusplus_by_its_first_sign(text, sign):
    with pytest.raises(IsCPlusPlus) as raised:
        read(f"\ufeff#pragma once\r\n{FUNCTION}{text}\n", HEADER)
    line = 3 + text[: text.find(sign.split()[0].rstrip("{"))].count("\n")
    assert str(raised.value) == f"it is C++ (line {line} has `{sign}`)"


def test_a_c_file_needs_a_sign_that_no_typo_explains():
    for text in SURE:
        with pytest.raises(IsCPlusPlus):
            read(f"{FUNCTION}{text}\n", SOURCE)
    for text in LIKELY:
        assert read(f"{FUNCTION}{text}\n", SOURCE).units[0][1].name == "twice"


@pytest.mark.parametrize("text", C)
def test_c_that_looks_like_it_is_read(text):
    assert read(f"{FUNCTION}{text}\n", HEADER).units[0][1].name == "twice"


def test_an_edit_inside_a_body_changes_the_answer_both_ways():
    reader = CReader(HEADER)
    assert reader.read(FUNCTION, BuildFlags(), {}).units
    with pytest.raises(IsCPlusPlus):
        reader.read(FUNCTION.replace("2 * x", "dsp::twice(x)"), BuildFlags(), {})
    assert reader.read(FUNCTION, BuildFlags(), {}).units
