"""What a user is shown without asking, and the ways to get more or less of it."""

import json
import subprocess

import pytest
from lsprotocol import converters

from tests.support.analyse import example
from tests.support.probing import COMMAND

pytestmark = pytest.mark.asyncio(loop_scope="session")

SOURCE = """\
float a[4096], b[4096], sum;

void normalise(int n) {
  for (int i = 0; i < n; i++) sum += a[i];
  for (int i = 0; i < n; i++) a[i] /= sum;
}

void scale(int n, int *x, int *y) {
  for (int i = 0; i < n; i++) x[i] *= 2;
  for (int i = 0; i < n; i++) y[i] += x[i];
}

void columns(int n, int m, const int *restrict p, int *restrict s) {
  for (int j = 0; j < m; j++) { /* slow */
    for (int i = 0; i < n; i++)
      s[j] += p[i * m + j];
  }
}

int sign(int x) {
  if (x < 0)
    x = -1;
  else
    x = 1;
  return x;
}
"""
INFORMATION, HINT = 3, 4


async def opened(editor, folder, text=SOURCE, settings="", name="a.c"):
    (folder / "fuselens.toml").write_text(settings)
    buffer = editor.open(folder / name, text)
    await buffer.idle()
    return buffer


async def findings(buffer):
    return [(each.code, each.severity) for each in await buffer.diagnostics()]


async def titles(buffer):
    await buffer.idle()
    return [lens.command.title for lens in await buffer.ask("codeLens")]


async def hints(buffer):
    await buffer.idle()
    found = await buffer.ask("inlayHint", range=buffer.range())
    return [(buffer.text[: buffer.offset(hint.position)].splitlines()[-1].strip(), hint.label) for hint in found]


async def test_only_what_can_be_acted_on_is_shown_and_the_best_comes_first(vs_code, tmp_path):
    buffer = await opened(vs_code, tmp_path)
    assert await findings(buffer) == [("fusable-if-disjoint", INFORMATION), ("slow-loop-nest", INFORMATION)]
    listed = await vs_code.request("fuselens/findings", {"textDocument": {"uri": buffer.uri}})
    assert [(each["function"], each["range"]["start"]["line"]) for each in listed] == [("columns", 13), ("scale", 8)]
    fuse, optimise = await buffer.ask("codeLens")
    assert fuse.command.title == "Fuse 2 loops behind an overlap test (about 3*n → 2*n array reads)"
    assert "those on lines 9–10" in fuse.command.tooltip
    assert "strides through p" in optimise.command.tooltip


async def test_a_blocked_fusion_stays_on_the_hover_and_the_disabled_action(vs_code, tmp_path):
    buffer = await opened(vs_code, tmp_path)
    for start, other in (SOURCE.index("for"), 5), (SOURCE.index("for", SOURCE.index("sum +=")), 4):
        hover = await buffer.ask("hover", position=buffer.position(start))
        assert f"Does not fuse with the loop on line [{other}](" in hover.contents.value
        assert any("`sum`" in each.disabled.reason for each in await buffer.actions(start, start) if each.disabled)


async def test_a_blocked_fusion_is_reported_where_an_action_mends_it_and_in_pseudocode(vs_code, tmp_path):
    each = "for (int i = 0; i < n; i++)"
    body = f"int t = 0; {each} {{ t += a[i]; a[i] = t; }} b[0] = 0; t = 1; {each} {{ t ^= a[i]; c[i] = t; }}"
    buffer = await opened(vs_code, tmp_path, f"int a[99], b[99], c[99];\nvoid f(int n) {{ {body} }}")
    assert await findings(buffer) == [("fusion-blocked", INFORMATION)]
    text = "for i = 1, n\na[i] = i\nend\nfor i = 1, n\nb[i] = a[n]\nend\n"
    assert ("fusion-blocked", HINT) in await findings(await opened(vs_code, tmp_path, text, name="a.pseudo"))


async def test_a_missing_header_is_listed_only_where_it_matters(vs_code, tmp_path):
    for name, body, severity in ("a.c", "table[i] = 0;", INFORMATION), ("b.c", "n--;", HINT):
        text = f'#include "gone.h"\nvoid f(int n) {{ for (int i = 0; i < n; i++) {body} }}'
        assert (await findings(await opened(vs_code, tmp_path, text, name=name)))[0] == ("not-analysed", severity)


async def test_a_fusion_that_only_rounding_blocks_is_a_hint(vs_code, tmp_path):
    each = "for (int i = 0; i < n; i++)"
    text = (
        f"float x[99], y[99];\nvoid f(int n, float k) {{ float t[99]; {each} t[i] = x[i] * k; {each} y[i] += t[i]; }}"
    )
    buffer = await opened(vs_code, tmp_path, text)
    assert await findings(buffer) == [("fusion-blocked", HINT)]
    assert any(action.kind.endswith("assume.fuselens.fuse") for action in await buffer.actions())


async def test_the_settings_bring_everything_back(vs_code, tmp_path):
    levels = '[levels]\nfusion-blocked = "hint"\nfusable-if-disjoint = "hint"\n'
    kinds = "[lens-kinds]\nfixes = false\nbranches = true\ncritical-path = true\n"
    buffer = await opened(vs_code, tmp_path, settings=levels + kinds)
    assert (await findings(buffer))[:2] == [("fusion-blocked", HINT), ("fusable-if-disjoint", HINT)]
    assert {title.partition(":")[0] for title in await titles(buffer)} == {
        "Critical path",
        "Runs line 22 or line 24, never both",
    }
    buffer.replace(0, 0, "\n")
    assert "Runs line 23 or line 25, never both" in await titles(buffer)
    assert not await titles(await opened(vs_code, tmp_path, settings=f"lenses = false\n{kinds}", name="b.c"))


async def test_what_the_editor_raises_does_not_fail_a_check(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE[: SOURCE.index("void columns")])
    done = subprocess.run([*COMMAND, "check", "-j1", "--format=json", tmp_path], capture_output=True, check=True)
    assert [(each["code"], each["level"]) for each in json.loads(done.stdout)["files"][0]["findings"]] == [
        ("fusable-if-disjoint", "hint")
    ]


async def test_a_rule_that_is_off_loses_its_lens(vs_code, tmp_path):
    buffer = await opened(vs_code, tmp_path, settings='[levels]\nslow-loop-nest = "off"')
    assert [title.split()[0] for title in await titles(buffer)] == ["Fuse"]


LOOPS = "for (int i = 0; i < n; i++) a[i] = i;\n  for (int i = 0; i < n; i++) b[i] = a[i];\n}\n"
HEAD, COMMENT = "int a[99], b[99];\nvoid f(int n) {\n", "/* fuselens: ignore[fusable-loops] */"
PSEUDOCODE = "for i = 1, n\n  a[i] = i\nend\nfor i = 1, n\n  b[i] = a[i]\nend\n"


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        ("a.c", f"{HEAD}\t{LOOPS}".replace("\n", "\r\n"), f"{{\r\n\t{COMMENT}\r\n\tfor"),
        ("a.c", f"{HEAD}/* one\ntwo */ {LOOPS}", f"two */ {COMMENT} for"),
        ("a.c", f"{HEAD}n++; \\\n{LOOPS}", f"\\\n{COMMENT} for"),
        ("a.pseudo", f"\ufeff{PSEUDOCODE}", "\ufeff# fuselens: ignore[fusable-loops]\nfor"),
    ],
)
async def test_an_action_silences_a_finding_and_its_lens(either, tmp_path, name, text, written):
    buffer = await opened(either, tmp_path, text, name=name)
    (finding,) = converters.get_converter().unstructure(await buffer.diagnostics("fusable-loops"))
    *_, action = await buffer.ask(
        "codeAction", range=finding["range"], context={"diagnostics": [finding], "only": ["quickfix"]}
    )
    assert action.title.startswith("Silence fusable-loops on line")
    either.apply(action.edit or (await either.request("codeAction/resolve", action)).edit)
    assert written in buffer.text
    assert not await findings(buffer)
    assert not [title for title in await titles(buffer) if "Fuse" in title]


async def test_a_loops_actions_are_offered_anywhere_on_its_line(vs_code, tmp_path):
    buffer = await opened(vs_code, tmp_path)
    start = SOURCE.index("for (int j")
    places = start + 5, start - 2, SOURCE.index("{", start) + 1, SOURCE.index("\n", start)
    inside, *beside = [{action.title for action in await buffer.actions(at, at)} for at in places]
    assert any("OpenMP" in title for title in inside)
    assert beside == [inside] * 3


async def test_the_lenses_of_a_line_fit_the_editor(vs_code, tmp_path):
    text = example("fuse_five.c").replace("a2", "a_name_that_goes_on_and_on_and_on_for_ever")
    lenses = await (await opened(vs_code, tmp_path, text)).ask("codeLens")
    shown = [lens.command.title for lens in lenses if lens.command.title.startswith("Fuse")]
    assert len(" | ".join(f"{title} | Preview" for title in shown)) <= 84
    assert shown[-1].startswith("Fuse 5 loops and shrink") and shown[-1].endswith("…")
    assert any("for_ever" in lens.command.tooltip for lens in lenses)


async def test_a_hint_is_in_words_and_cut_only_with_an_ellipsis(vs_code, tmp_path):
    long = "a_name_that_goes_on_and_on_for_ever"
    cases = {
        "a[i + 2] = a[i];": "not parallel because of a (distance 2)",
        f"{long}[i + 1] = {long}[i];": "not parallel because of a_name_that_goe…",
        "if (a[i]) break;": "not parallel",
        "a[a[i]] = i;": "not known to be parallel",
        "s += a[i];": "reduction into s",
        f"s += a[i]; {long}[0] += a[i];": "reduction into s, a_name_that_goes_on…",
        f"s += a[i]; {long}[0] += a[i]; t += a[i];": "reduction into s and 2 more",
        f"x[i * {long}_too] = 0;": "parallel under 1 condition",
        "x[i] = y[i];": "parallel if x and y do not overlap",
        f"x[i] = {long}[i];": "parallel unless pointers overlap",
        "x[i * m] = y[i];": "parallel under 2 conditions",
    }
    header = "for (int i = 0; i < n; i++) {"
    body = "".join(f"{header}\n{case}\n}}\n" for case in cases)
    text = f"int a[99], s, t, {long}[99];\nvoid f(int n, int m, int *x, int *y, int {long}_too) {{\n{body}}}"
    assert await hints(await opened(vs_code, tmp_path, text)) == [(header, f"«{label}»") for label in cases.values()]


CALLS = """\
int a[99], b[99], s;
static void put(int n) {
  for (int i = 0; i < n; i++) {
    a[i] = i;
  }
}
void f(int n) {
  for (int k = 0; k < n; k++) {
    b[k] = k;
  }
  put(n);
}
"""


@pytest.mark.parametrize(
    ("name", "text", "above", "typed"),
    [
        ("a.c", CALLS, "    a[i] = i;", ["s", " =", " a[", "i - 1", "]", ";"]),
        ("a.c", CALLS, "    a[i] = i;", ["if (", "a[i])", " {", " break;", " }"]),
        ("a.pseudo", PSEUDOCODE, "  a[i] = i", ["a[", "i + 1]", " =", " a[i]"]),
    ],
)
async def test_hints_hold_while_a_line_is_half_typed(vs_code, tmp_path, name, text, above, typed):
    buffer = await opened(vs_code, tmp_path, text, name=name)
    before, at = await hints(buffer), text.index(above)
    buffer.replace(at, at, "\n")
    for keys in typed:
        assert await hints(buffer) == before, buffer.text
        buffer.replace(at, at, keys)
        at += len(keys)
    assert (await hints(buffer))[0][1].startswith("«not parallel")
