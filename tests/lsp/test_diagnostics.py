import pytest
from lsprotocol import types

from tests.support.editor import PLAIN, editor
from tests.support.probing import function, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

AWKWARD = "\ufeff/* \f \u2028 é */ void f(void) {\r\n\t/* 😀 я */ int todo_a;\f\r\n}\rvoid g(void) { int todo_b; }"


async def test_a_diagnostic_has_its_code_level_and_related_place(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", function("f", "todo_a"))
    (found,) = await buffer.diagnostics("probe")
    assert (found.source, found.severity, found.message) == ("fuselens", 2, "`todo_a` is not done")
    assert buffer.text_at(found.related_information[0].location.range) == "f"


async def test_diagnostics_are_pulled_or_pushed_but_never_both(vs_code, plain, tmp_path):
    pulled, pushed = (each.open(tmp_path / "a.c", function("f", "todo_a")) for each in (vs_code, plain))
    assert await pulled.marked() == await pushed.marked() == ["todo_a"]
    assert pulled.uri not in vs_code.client.diagnostics
    assert plain.server.diagnostic_provider is None
    pushed.close()
    await until(lambda: not plain.client.diagnostics[pushed.uri])


async def test_columns_survive_awkward_text_and_edits_in_it(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", AWKWARD)
    assert await buffer.marked() == ["todo_a", "todo_b"]
    buffer.retype("todo_a", "/* 𝛼 */ todo_c")
    buffer.replace(len(buffer.text), len(buffer.text), " /* 😀 */ void h(void) { int todo_d; }")
    assert await buffer.marked() == ["todo_c", "todo_b", "todo_d"]


async def test_findings_move_with_their_functions(either, tmp_path):
    twin = function("f", "todo_a")
    buffer = either.open(tmp_path / "a.c", f"int x;{twin}{twin}")
    await buffer.diagnostics()
    for old, new in [("int x;", "int x;\n\n\n"), ("int x;\n\n\n", "int y;"), ("int y;", "/* é */ int y;")]:
        buffer.retype(old, new)
        found = await buffer.diagnostics("probe")
        assert [buffer.text_at(each.range) for each in found] == ["todo_a", "todo_a"]
        assert [buffer.text_at(each.related_information[0].location.range) for each in found] == ["f", "f"]
        assert found[0].range != found[1].range


async def test_columns_in_utf_32(tmp_path, probes):
    async with editor([], PLAIN | {"general": {"positionEncodings": ["utf-32"]}}, probes.environment) as started:
        buffer = started.open(tmp_path / "a.c", AWKWARD)
        buffer.retype("todo_a", "todo_c")
        assert await buffer.marked() == ["todo_c", "todo_b"]


async def test_a_pull_answers_for_the_newest_version(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", function("waits", "todo_old"))
    pull = vs_code.client.text_document_diagnostic_async(
        types.DocumentDiagnosticParams(text_document=types.TextDocumentIdentifier(uri=buffer.uri))
    )
    buffer.retype(buffer.text, function("f", "todo_new"))
    assert "`todo_new` is not done" in [each.message for each in (await pull).items]


async def test_only_the_edited_function_is_analysed_again(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", "".join(function(name, "todo_a") for name in "fgh"))
    await buffer.idle()
    probes.reset()
    buffer.retype("void g(void) {", "\n\nvoid g(void) { int todo_b;")
    assert await buffer.marked() == ["todo_a", "todo_b", "todo_a", "todo_a"]
    assert [name for name, _ in probes.analysed()] == ["g"]


async def test_an_edit_that_changes_its_own_functions_context_is_judged_in_the_new_one(either, tmp_path):
    loops = "for (int i = 0; i < 9; i++) a[i] = i;\nfor (int i = 0; i < 9; i++) b[i] = a[i];"
    text = f"static int a[9], b[9];\nstatic int twice(int x) {{ return x + x; }}\nvoid f(void) {{\n{loops}\n}}\n"
    buffer = either.open(tmp_path / "a.c", text)
    assert await buffer.diagnostics("fusable-loops")
    buffer.retype("= i;", "= twice(i);")
    assert await buffer.diagnostics("fusable-loops")
    buffer.retype("return x + x;", "return b[8 - x];")
    assert not await buffer.diagnostics("fusable-loops")


async def test_functions_that_a_comment_hid_for_a_moment_are_not_analysed_again(vs_code, tmp_path, probes):
    buffer = vs_code.open(tmp_path / "a.c", function("f") + function("g", "todo_a") + "/* end */")
    await buffer.idle()
    probes.reset()
    buffer.retype("void g", "/*void g")
    assert await buffer.marked() == []
    buffer.retype("/*void g", "void g")
    assert await buffer.marked() == ["todo_a"]
    assert probes.analysed() == []


async def test_a_comment_silences_a_finding(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", "void f(void) {\n int todo_a; // fuselens: ignore[probe]\n int todo_b;\n}")
    assert await buffer.marked() == ["todo_b"]


async def test_broken_c_gets_one_hint_and_leaves_the_other_functions(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", "void f(void) {\n int todo_a;\n x = ;\n}\n" + function("g", "todo_b"))
    assert await buffer.marked() == ["todo_b"]
    (skipped,) = await buffer.diagnostics("not-analysed")
    assert (skipped.range.start.line, skipped.severity) == (2, 4)


async def test_untitled_documents_and_headers_taken_for_cpp(vs_code, tmp_path):
    assert await vs_code.open("untitled:Untitled-1", function("f", "todo_a")).marked() == ["todo_a"]
    assert await vs_code.open("untitled:Untitled-2", "todo_a = 1\n", "pseudocode").marked() == ["todo_a"]
    assert await vs_code.open(tmp_path / "é (1).h", function("f", "todo_a"), "cpp").marked() == ["todo_a"]


async def test_other_languages_are_left_alone(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.py", "todo_a = 1", "python")
    assert not (await buffer.ask("diagnostic")).items
    assert await buffer.ask("hover", position=buffer.position(0)) is None


async def test_the_status_counts_functions_and_findings(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a") + function("exceeds"))
    status = await buffer.idle()
    assert (status.functions, status.analysed, status.findings) == (2, 1, len(await buffer.diagnostics()))


async def test_pseudocode_has_syntax_errors_symbols_and_colours(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.pseudo", "procedure f(𝛼)\n  𝛼[1] = 25 + +\nend procedure\n")
    assert [each.severity for each in await buffer.diagnostics("syntax-error")] == [1]
    buffer.retype(" + +", "")
    assert [buffer.text_at(each.selection_range) for each in await buffer.ask("documentSymbol")] == ["f"]
    assert [(each.start_line, each.end_line) for each in await buffer.ask("foldingRange")] == [(0, 1)]
    data, words, line, column = (await buffer.ask("semanticTokens/full")).data, [], 0, 0
    for down, right, length in zip(data[0::5], data[1::5], data[2::5], strict=True):
        line, column = line + down, right + (0 if down else column)
        words.append(buffer.text_at(types.Range(types.Position(line, column), types.Position(line, column + length))))
    assert {"end", "𝛼", "25"} <= set(words)
