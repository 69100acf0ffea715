"""The deepest chain of calls, what leaves it incomplete, and how it is shown."""

from xml.etree import ElementTree

import pytest

from fuselens.analysis.refusal import Refused
from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.toolchain.targets import target_of
from tests.stack.cases import hover, shown
from tests.support.analyse import Source, example

PRELUDE = "#include <alloca.h>\n#include <math.h>\n#include <stdio.h>\n#include <string.h>\nint g;\n"


def using(name, length):
    return f"int {name}[{length}]; for (int i = 0; i < g; i++) {name}[i] = i; g = {name}[g / 2];"


def test_the_example_needs_both_arrays():
    data = shown(example("stack_chain.c"), "outer")
    assert (data["chain"], data["complete"], data["gaps"]) == (["outer", "inner"], True, [])
    assert 8192 < data["bytes"] < 8300
    (frame,) = data["frames"]
    assert [(one["name"], one["function"], one["line"], one["bytes"]) for one in frame["arrays"]] == [
        ("x", "outer", 18, 4096),
        ("gains", "inner", 11, 4096),
    ]
    assert frame["other_bytes"] == data["bytes"] - 8192


BRANCHING = f"""{PRELUDE}void wide(void) {{ {using("w", 1500)} }}
void leaf(void) {{ {using("l", 1000)} }}
void middle(void) {{ {using("m", 1000)} leaf(); }}
void top(void) {{ wide(); middle(); }}
"""


def test_the_deepest_chain_is_not_that_of_the_largest_frame():
    data = shown(BRANCHING, "top")
    assert data["chain"] == ["top", "middle", "leaf"]
    assert data["bytes"] == sum(frame["bytes"] for frame in data["frames"]) == pytest.approx(8000, abs=100)
    assert [frame["function"] for frame in data["other_frames"]] == ["wide"]


def test_an_inlined_array_stays_under_the_later_calls():
    text = f"""{PRELUDE}static void once(void) {{ {using("a", 1000)} }}
void other(void) {{ {using("b", 500)} }}
void top(void) {{ {using("t", 500)} once(); other(); }}
"""
    assert shown(text, "top")["bytes"] == pytest.approx(8000, abs=100)
    assert shown(text + "void second(void) { once(); }", "top")["bytes"] == pytest.approx(6000, abs=100)


GAPS = {
    "void f(int n) { if (n) f(n - 1); g++; }": ("recursion", "`f` → `f`"),
    "void f(int); void h(int n) { f(n); } void f(int n) { if (n) h(n - 1); }": ("recursion", "`f` → `h` → `f`"),
    f"void f(int n) {{ {using('v', 'n')} }}": ("run-time-length", "`v`"),
    "void f(int n) { char *p = alloca(n); p[0] = 1; }": ("run-time-length", "`alloca(n)`"),
    "void f(int n) { while (n--) memset(alloca(8), 0, 8); }": ("run-time-length", "`alloca(8)`"),
    "void f(void (*back)(void)) { back(); }": ("indirect-call", "`back`"),
    "void elsewhere(void); void f(void) { elsewhere(); }": ("unknown-callee", "`elsewhere` is not in sight"),
    'void f(void) { printf("%d", g); }': ("unknown-callee", "`printf` is a library function"),
    "__attribute__((weak)) void hook(void) {} void f(void) { hook(); }": ("unknown-callee", "weak"),
    f"void f(void) {{ {using('v', 'UNSEEN')} }}": ("unknown-size", "`v`"),
    "void f(void) { sample_t v[8]; memcpy(&g, v, 4); }": ("unknown-size", "`v`"),
    "void f(void) { g = ({ int t[900]; t[g] = 1; t[1]; }); }": ("not-understood", "is not understood"),
}


@pytest.mark.parametrize("text", GAPS)
def test_says_what_it_could_not_count(text):
    data = shown(PRELUDE + text, "f")
    (gap,) = data["gaps"]
    assert (data["complete"], gap["cause"], gap["line"]) == (False, GAPS[text][0], 6)
    assert GAPS[text][1] in gap["text"]


@pytest.mark.parametrize(
    "body",
    [
        "memset(&g, 0, 4); g = sqrt(g);",
        "void elsewhere(void); if (sizeof g == 1) elsewhere();",
        "int elsewhere(void); g = sizeof elsewhere();",
        '__asm__ volatile("" ::: "memory");',
        "memset(alloca(64), 0, 64);",
        "const int n = 8; " + using("v", "n"),
    ],
)
def test_is_complete(body):
    assert shown(f"{PRELUDE}void f(void) {{ {body} }}", "f")["gaps"] == []


def test_a_gap_off_the_chain_counts_and_a_given_length_closes_it():
    text = f"{PRELUDE}void h(int n) {{ {using('v', 'n')} }}\nvoid k(void) {{ {using('a', 100)} }}\n"
    source = Source(text + "void f(void) { h(g); k(); }")
    data = shown(source, "f")
    assert (data["chain"], [gap["function"] for gap in data["gaps"]]) == (["f", "k"], ["h"])
    data = shown(source, "f", n=1000)
    assert (data["chain"], data["complete"]) == (["f", "h"], True)


@pytest.mark.parametrize(
    ("triple", "size"), [("x86_64-linux-gnu", 24), ("i686-linux-gnu", 16), ("arm-none-eabi", 24), ("avr", 7)]
)
def test_bytes_are_the_targets(triple, size):
    text = "void use(void *); void f(void) { struct { char c; double d; void *p; } s[100]; use(s); }"
    source = Source(text, flags=BuildFlags(target=target_of([f"{triple}-gcc"])))
    assert shown(source, "f")["frames"][0]["arrays"][0]["bytes"] == 100 * size


def test_small_functions_that_call_each_other_twice_over_end():
    steps = "".join(
        f"static inline void a{at}(void) {{ a{at - 1}(); b{at - 1}(); }}\n"
        f"static inline void b{at}(void) {{ b{at - 1}(); a{at - 1}(); }}\n"
        for at in range(1, 25)
    )
    text = f"{PRELUDE}void a0(void) {{ {using('v', 500)} }} void b0(void) {{}}\n{steps}void f(void) {{ a24(); }}"
    assert shown(text, "f")["chain"][-1] == "a0"


def test_text_picture_and_hover_agree():
    source = Source(BRANCHING.replace("wide();", 'wide(); puts("<b>");'))
    total = f"at least {shown(source, 'top')['bytes']:,} bytes"
    text, markdown = shown(source, "top", "text"), hover(source, "top(")
    assert total in text and "top -> middle -> leaf" in text and "top, line 9: `puts` is a library" in text
    assert total in markdown and "`top` → `middle` → `leaf`" in markdown and "| `l` 4,000 |" in markdown
    picture = ElementTree.fromstring(shown(source, "top", "svg"))
    assert total in "".join(picture.itertext())
    assert [item.get("data-line") for item in picture.findall(".//*[@data-line]")] == ["9", "8", "8", "7", "7", "9"]
    assert "Stack" not in hover(source, "puts")


def test_line_ends_and_a_byte_order_mark_change_nothing():
    assert shown("\ufeff" + BRANCHING.replace("\n", "\r\n"), "top") == shown(BRANCHING, "top")


def test_pseudocode_has_none():
    with pytest.raises(Refused, match="no stack"):
        shown(Source(example("chain.pseudo"), "chain.pseudo"), None)


@pytest.mark.parametrize(
    ("more", "inlined"),
    [
        ("", ["once"]),
        ('/* once() */ const char *name = "once()";', ["once"]),
        ("void other(void) { once(); }", []),
        ("#define AGAIN() once()", []),
    ],
)
def test_a_function_is_called_once_if_neither_its_header_nor_the_file_has_another_use(tmp_path, more, inlined):
    header = f"#define PRIVATE static\nPRIVATE void once(void);\nPRIVATE void once(void) {{ {using('a', 500)} }}\n"
    (tmp_path / "part.h").write_text(f"{header}void entry(void) {{ {using('b', 500)} once(); }}\n")
    source = Source(f'{PRELUDE}#include "part.h"\n{more}\nvoid f(void) {{ entry(); }}', str(tmp_path / "case.c"))
    frame = shown(source, "f")["frames"][1]
    assert (frame["function"], frame["inlined"]) == ("entry", inlined)


def test_inlining_a_small_caller_twice_makes_two_calls_of_its_callee():
    text = f"""{PRELUDE}static void once(void) {{ {using("a", 500)} }}
static inline void wrapper(void) {{ once(); }}
void f(void) {{ {using("b", 500)} wrapper(); }}
"""
    assert shown(text, "f")["frames"][0]["inlined"] == ["wrapper", "once"]
    assert shown(text + "void h(void) { wrapper(); }", "f")["frames"][0]["inlined"] == ["wrapper"]
