import pytest

from fuselens import ir
from tests.support.c_reading import check_spans, lower, read, shown, summary, symbol

AROUND = """
typedef int T;
struct point { int x, y; } s, *ps;
int g(int);
void f(int a, int b, int *p, int (*call)(int)) { %s }
"""

READINGS = {
    "a * b;": "(a * b)",
    "T * c;": "Declare(c)",
    "T (c);": "Declare(c)",
    "g(a);": "g(a)",
    "(a) * b;": "(a * b)",
    "(a) - b;": "(a - b)",
    "(a) & b;": "(a & b)",
    "(p[a]) * b;": "(p[a] * b)",
    "(g(a)) - 1;": "(g(a) - 1)",
    "(call)(a);": "call(a)",
    "(*call)(a);": "(*call)(a)",
    "(T)(a);": "((T)a)",
    "(T) * p;": "((T)(*p))",
    "(T) - a * b;": "(((T)(-a)) * b)",
    "(a)++;": "(a++)",
    "-a++;": "(-(a++))",
    "b = (int)++a * b--;": "(b = (((int)(++a)) * (b--)))",
    "if (a) ++b;": "If(a, {(++b)})",
    "!*p++;": "(!(*(p++)))",
    "++*p;": "(++(*p))",
    "++p[a];": "(++p[a])",
    "--ps->x + 1;": "((--ps->x) + 1)",
    "*p = a = b;": "((*p) = (a = b))",
    "a -1;": "(a - 1)",
    "a[p];": "p[a]",
    "sizeof(a) * b;": "(SizeOf(a) * b)",
    "sizeof(T) * b;": "(SizeOf * b)",
    "sizeof(T) - b;": "(SizeOf - b)",
    "sizeof(T) & b;": "(SizeOf & b)",
    "sizeof(p[1]) + 1;": "(SizeOf(p[1]) + 1)",
    "sizeof *p * 2;": "(SizeOf((*p)) * 2)",
    "sizeof a++;": "SizeOf((a++))",
    "a ? b, a : b ? 1 : 2;": "(a ? (b , a) : (b ? 1 : 2))",
    "a = b ? a : b, b;": "((a = (b ? a : b)) , b)",
    "int T; T * a;": "Declare(T); (T * a)",
    "{ int T; } T * c;": "{Declare(T)}; Declare(c)",
    "for (int T = 0;;) ; T * c;": "For(Declare(T 0), {Empty}); Declare(c)",
    "typedef float a; a * c;": "Declare; Declare(c)",
    "long unsigned const int static c = 1, *__restrict__ d;": "Declare(c 1, d)",
    "int c[2][a] __attribute__((aligned(16))), d;": "Declare(c 2 a, d)",
    "__typeof__(a) c; typeof(int *) d;": "Declare(c); Declare(d)",
    "s = (struct point){.y = a, .x = 2};": "(s = Initialiser(a, 2))",
    "unknown_t c = 1, *d; unknown_t * e; (other_t *)p; (other)a;": "Declare(c 1, d); Declare(e); "
    "((other_t *)p); ((other)a)",
    "a = (missing) & b;": "(a = OpaqueExpr)",
    "ALLOC(a, float);": "Opaque",
    "a = ({ b; });": "(a = OpaqueExpr)",
    "a = ({ return; 1; });": "Opaque",
    "a = _Generic(b, int: 1);": "(a = OpaqueExpr)",
    'asm volatile("" : "+r"(a));': "Opaque",
    "a = b ?: 1;": "(a = OpaqueExpr)",
    "void *to = &&end; goto *to; end:": "Declare(to OpaqueExpr); {Opaque; Goto}; Label",
    "a = a && b;": "(a = (a && b))",
    "switch (a) case 1: b++; a++;": "Switch(a, {Case(1); (b++)}); (a++)",
    "switch (a) { case 1 ? 2 : 3: case 4 ... 6: __attribute__((fallthrough)); default: }": "Switch(a, "
    "{Case((1 ? 2 : 3)); Case(OpaqueExpr); Empty; Case})",
    "again: int c; if (a) x: b++; else goto x;": "Label; Declare(c); If(a, {Label; (b++)}, {Goto})",
    "if (a) if (b) a++; else b++;": "If(a, {If(b, {(a++)}, {(b++)})})",
    "do a++; while (b);": "DoWhile({(a++)}, b)",
    '_Static_assert(1, "");': "Declare",
    "int TRUE, size_t, offsetof; TRUE = size_t;": "Declare(TRUE, size_t, offsetof); (TRUE = size_t)",
    'g("a" "b\\n"[0] + \'\\377\');': "g(('ab\\n'[0] + -1))",
    "int größe = 1; grö\\\nße++;": "Declare(größe 1); (größe++)",
}


@pytest.mark.parametrize(("code", "reading"), READINGS.items())
def test_reading(code, reading):
    function = lower(AROUND % code)
    assert shown(function.body) == "{" + reading + "}"
    assert function.editable
    check_spans(function)


@pytest.mark.parametrize(
    "head",
    [
        "int f(n, x) double *x;",
        "f(n, x) int n; double x[];",
        "static f(x, n) register n; double *x;",
        "int (f)(int n, double x[static restrict n])",
        "EXPORT int API f(int n, double *RESTRICT x) NOTHROW",
        "static inline __attribute__((hot)) int f(const int n __attribute__((unused)), double *x)",
        "int (*f(int n, double *x))(void)",
        "struct pair { int a; } f(int n, double *x)",
        "unknown_t *\nf(int n, double *x)",
        "#if 1\nint f(int n, double *x)\n#else\nint f(long n)\n#endif\n",
        "#if 0\nint f(long n)\n#else\nint f(int n, double *x)\n#endif\n",
        "int f(int n,\n#ifdef SINGLE\nfloat *x\n#else\ndouble *x\n#endif\n)",
        "#define NAME(a) a\n#define PARAMETERS int n, double *x\nint NAME(f)(PARAMETERS)",
        "#define GETTER(n) int n(void) { return 0; }\nGETTER(one)\nint f(int n, double *x)",
    ],
)
def test_heads(head):
    function = lower(head + " { x[n] = 0; }")
    assert (function.name, function.text_of(function.name_span), function.editable) == ("f", "f", True)
    assert {each.name: each.type for each in function.parameters} == {
        "n": ir.INT,
        "x": ir.PointerType(ir.FloatType(64)),
    }
    assert shown(function.body) == "{(x[n] = 0)}"
    assert not any(each.obscured for each in function.parameters)


def test_a_pragma_owns_its_loop_even_under_an_unbraced_for():
    function = lower("""void f(int n, int *a) {
        int j;
        for (int i = 0; i < n; i++)
        #pragma omp parallel for \\
            private(j) /* why */ if(n > 9)
            for (j = 0; j < n; j++) a[j]++;
        #pragma omp barrier
        _Pragma("GCC ivdep") while (n) n--;
        #pragma endscop
    }""")
    _, outer, barrier, hint, last = function.body.statements
    [pragma] = outer.body.statements
    assert pragma.text == "omp parallel for private(j) if(n > 9)"
    assert [each.name for each in pragma.symbols] == ["j", "n"]
    assert function.text_of(pragma.span).startswith("#pragma") and function.text_of(pragma.span).endswith("a[j]++;")
    assert isinstance(pragma.body.statements[0], ir.For) and isinstance(hint.body.statements[0], ir.While)
    assert (barrier.body, last.body, function.directives) == (None, None, [])


def test_a_pragma_that_is_no_statement_is_a_directive():
    function = lower("int f(int a) { if (a) a = 1 +\n#pragma odd\n2;\n#pragma other\nelse a = 0; return a; }")
    assert shown(function.body) == "{If(a, {(a = (1 + 2))}, {(a = 0)}); Return(a)}"
    assert [*map(function.text_of, function.directives)] == ["#pragma odd", "#pragma other"]


def test_spans():
    function = lower("  void f(int n) { // note\n for (int i = 0, *p; (i) < (n + 1); i++) do ; while (n); }")
    loop = function.body.statements[0]
    inner = loop.body.statements[0]
    spans = [loop.header, loop.init.span, loop.init.specifiers, loop.init.declarators[1].span, loop.test.span]
    spans += [loop.test.right.span, inner.header, inner.span, *function.comments, symbol(function, "p").declared]
    assert [*map(function.text_of, spans)] == [
        "for (int i = 0, *p; (i) < (n + 1); i++)",
        "int i = 0, *p",
        "int",
        "*p",
        "(i) < (n + 1)",
        "n + 1",
        "while (n)",
        "do ; while (n);",
        "// note",
        "p",
    ]
    assert function.text.startswith("  void")


CLEAN = """#define N 4 /* size */
#define TWICE(x) \\
  (2 * (x))
int a[N]; // a table
void f(void) {
#pragma omp simd
  for (int i = 0; i < N; i++) // each
    a[i] = TWICE(i);
#if 0
  don't
#endif
}
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("void f", "\f\nvoid f").replace("  for", "\t\ffor"),
        CLEAN.replace("each", "caf\udce9 \u2028 \U0001f600"),
        CLEAN.rstrip(),
    ],
)
def test_saved_forms(text):
    [(offset, unit)] = read(text).units
    function = unit.lower()
    assert text[offset:].startswith(unit.text) and function.editable
    assert summary(function)[0] == summary(lower(CLEAN))[0]
    pragma = function.body.statements[0]
    assert function.text_of(pragma.line) == "#pragma omp simd"
    assert function.text_of(pragma.body.statements[0].body.span) == "a[i] = TWICE(i);"
    assert not function.text_of(function.comments[0]).endswith("\r")


@pytest.mark.parametrize(
    "typed",
    ["if (n) {", "}", "/* open", '"open', "'", "a[n", "for (", "int", "a[0] = ", "@", "else", "{{{", "}}}", "("],
)
@pytest.mark.parametrize("comment", ["", "/* The last one. */\n"])
def test_half_typed_code_costs_one_function(typed, comment):
    whole = "void %s(int n, int *a)\n{\n  a[0] = 1;\n  %s\n  for (int i = 0; i < n; i++)\n    a[i] = 0;\n}\n\n"
    clean = read(whole % ("f", "") + whole % ("g", "") + comment + whole % ("h", ""))
    outline = read(whole % ("f", "") + whole % ("g", typed) + comment + whole % ("h", ""))
    assert [unit.name for _, unit in outline.units] == ["f", "g", "h"]
    assert [unit.key for _, unit in outline.units[::2]] == [unit.key for _, unit in clean.units[::2]]
    assert not outline.units[1][1].lower().editable and not outline.notes


@pytest.mark.parametrize("typed", ["int count", "static float a[", "double x = "])
def test_a_half_typed_declaration_spares_the_function_below(typed):
    function = lower(typed + "\n\nvoid f(int n) { n++; }")
    assert (function.name, function.editable) == ("f", True)


def test_the_rest_of_a_broken_function_is_lowered():
    function = lower("void f(int n) { for (;;) { n = = 1; n++; } n--; }")
    assert shown(function.body) == "{For({Opaque; (n++)}); (n--)}"
    assert symbol(function, "n").obscured and not function.editable
