"""The real analyses, through the protocol."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.analyse import example

pytestmark = pytest.mark.asyncio(loop_scope="session")

SOURCE = """\
/* é 😀 */ double a[99], b[99];

int sign(int x) {
  int s;
  if (x < 0)
    s = -1;
  else
    s = 1;
  return s;
}

void kernel(int n) {
  /* 😀 */ for (int i = 0; i < n; i++)
    a[i] = i;
  for (int i = 0; i < n; i++)
    b[i] = a[i];
}
"""


async def lens_for(buffer, command):
    await buffer.idle()
    return next(lens.command for lens in await buffer.ask("codeLens") if lens.command.command == command)


async def test_hints_stand_after_the_headers_in_the_range(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", SOURCE)
    await buffer.idle()
    (hint,) = await buffer.ask("inlayHint", range=buffer.range(0, SOURCE.index("a[i] = i")))
    assert hint.label == "«parallel»"
    assert buffer.offset(hint.position) == SOURCE.index("i++)") + len("i++)")


async def test_the_switches_for_hints_and_lenses(vs_code, tmp_path):
    (tmp_path / "fuselens.toml").write_text("hints = false\nlenses = false")
    buffer = vs_code.open(tmp_path / "a.c", SOURCE)
    assert await buffer.diagnostics("fusable-loops")
    assert not await buffer.ask("inlayHint", range=buffer.range())
    assert not await buffer.ask("codeLens")


async def test_a_hover_links_to_lines_of_the_file(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a (1).c", SOURCE)
    hover = await buffer.ask("hover", position=buffer.position(SOURCE.index("= a[i]")))
    assert "/a%20%281%29.c#L14)" in hover.contents.value
    assert "offset:" not in hover.contents.value
    assert buffer.text_at(hover.range).startswith("b[i] = a[i]")
    assert await buffer.ask("hover", position=buffer.position(3)) is None


async def test_a_statement_highlights_those_that_it_excludes(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.pseudo", "if x < 0\n  s = -1\nelse\n  s = 1\nend if\n")
    found = await buffer.ask("documentHighlight", position=buffer.position(buffer.text.index("= -1")))
    assert "s = 1" in [buffer.text_at(each.range) for each in found]


async def test_a_lens_applies_its_fix_once(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", SOURCE)
    command = await lens_for(buffer, "fuselens.applyFix")
    for _ in range(2):
        await either.execute(command.command, *command.arguments)
        assert buffer.text.count("for (") == 1
    assert "has changed" in either.client.messages[-1].message


async def test_a_plain_highlight_names_the_lines_and_selects_the_first(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.pseudo", example("closure.pseudo"))
    command = await lens_for(buffer, "fuselens.highlight")
    await vs_code.execute(command.command, *command.arguments)
    assert vs_code.client.messages[-1].message.startswith("Fuselens: see line")
    assert vs_code.client.shown_documents[-1].uri == buffer.uri


async def test_a_view_of_the_function_nearest_the_cursor(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", SOURCE)
    for offset, name in [(0, "sign"), (SOURCE.index("b[i]"), "kernel"), (len(SOURCE), "kernel")]:
        shown = await buffer.view("graph", position=buffer.position(offset))
        assert (shown["function"], shown["version"]) == (name, 1)
    assert {14, 16} <= {operator["line"] for operator in shown["data"]["operators"]}
    assert "<svg" in (await buffer.view("matrix", function="sign", kind="L", format="svg"))["text"]


@pytest.mark.parametrize(
    ("view", "params", "refusal"),
    [
        ("grph", {}, "did you mean `graph`?"),
        ("graph", {"function": "kernal"}, "did you mean `kernel`?"),
        ("postfix", {"format": "csv"}, "has no csv format"),
    ],
)
async def test_a_view_that_does_not_apply_says_why(vs_code, tmp_path, view, params, refusal):
    assert refusal in (await vs_code.open(tmp_path / "a.c", SOURCE).view(view, **params))["refusal"]


@pytest.mark.parametrize("params", [{"workers": 0}, {"kind": "X"}, {"position": "here"}, {"sizes": {"n": "many"}}])
async def test_a_malformed_view_request(vs_code, tmp_path, params):
    with pytest.raises(JsonRpcException) as error:
        await vs_code.open(tmp_path / "a.c", SOURCE).view("graph", **params)
    assert error.value.code == types.ErrorCodes.InvalidParams


async def test_the_list_of_views(vs_code):
    views = {view["name"]: view["formats"] for view in await vs_code.request("fuselens/views", None)}
    assert {"text", "json", "dot", "svg"} <= set(views["graph"])


async def test_a_plain_view_opens_as_a_text_file(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", SOURCE)
    argument = {"uri": buffer.uri, "position": buffer.position(len(SOURCE)), "view": "graph"}
    await vs_code.execute("fuselens.showView", argument)
    assert "b[i] = a[i]" in Path(unquote(urlsplit(vs_code.client.shown_documents[-1].uri).path)).read_text()


@pytest.mark.parametrize(("condition", "applies"), [("1", True), ("defined __SSE2__ || !defined __arm__", False)])
async def test_no_lens_applies_a_fix_that_rests_on_a_guess(vs_code, tmp_path, condition, applies):
    above = f"#if {condition}\n#define AT(i) i\n#else\n#define AT(i) (98 - i)\n#endif\n"
    buffer = vs_code.open(tmp_path / "a.c", above + SOURCE.replace("= a[i]", "= a[AT(i)]"))
    await buffer.idle()
    commands = [each.command.command for each in await buffer.ask("codeLens") if "use 2 loops" in each.command.title]
    assert commands == ["fuselens.applyFix"] * applies
