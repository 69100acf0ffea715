import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.probing import function

pytestmark = pytest.mark.asyncio(loop_scope="session")

QUICK = ["quickfix.fuselens.probe"]


async def resolved(editor, action):
    return await editor.request(types.CODE_ACTION_RESOLVE, action)


async def test_the_whole_file_gives_every_action_best_first(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_1") + function("g", "todo_2"))
    titles = [action.title for action in await buffer.actions() if action.kind.endswith(".probe")]
    assert titles == ["Finish 2", "Finish 1", "Assume 1", "Assume 2", "Drop 1", "Drop 2"]


async def test_a_range_gives_the_actions_that_start_in_it_or_cover_it(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a", "todo_b"))
    a, b = buffer.text.index("todo_a"), buffer.text.index("todo_b")
    for start, end, expected in [(a + 2, a + 2, "a"), (a + 2, b + 1, "b"), (0, 3, ""), (a, b, "ab")]:
        assert "".join(action.title[-1] for action in await buffer.actions(start, end, QUICK)) == expected


async def test_only_narrows_the_kinds(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a"))
    assert [action.title for action in await buffer.actions(only=["refactor.assume"])] == ["Assume a"]
    assert list(await buffer.actions(only=["quick"])) == []
    assert [action.kind for action in await buffer.actions(only=["source"])] == ["source.fixAll.fuselens"]


async def test_an_action_is_built_when_it_is_resolved(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", "/* 😀 */\r\n" + function("f", "/* 😀 */ todo_include"))
    (action,) = await buffer.actions(only=QUICK)
    assert action.edit is None and action.is_preferred
    assert [each.code for each in action.diagnostics] == ["probe"]
    edit = (await resolved(vs_code, action)).edit
    assert edit.document_changes[0].text_document.version == buffer.version
    vs_code.apply(edit)
    assert "#include <stdint.h>\r\n" in buffer.text
    assert buffer.text.endswith(function("f", "/* 😀 */ done_include"))


async def test_a_plain_editor_gets_edits_at_once_and_no_disabled_action(plain, tmp_path):
    buffer = plain.open(tmp_path / "a.c", function("f", "/* é */ todo_a", "todo_refused"))
    actions = [action for action in await buffer.actions() if action.kind.endswith(".probe")]
    assert [action.title for action in actions] == ["Finish a", "Assume a"]
    plain.apply(actions[0].edit)
    assert buffer.text == function("f", "/* é */ done_a", "todo_refused")


async def test_a_disabled_action_gives_its_reason(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a"))
    (action,) = await buffer.actions(only=["refactor.rewrite.fuselens.probe"])
    assert action.disabled.reason == "it is needed"


async def test_a_stale_action_is_refused_even_if_the_version_comes_round_again(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a"))
    (action,) = await buffer.actions(only=QUICK)
    for change in (lambda: buffer.replace(0, 0, "\n"), lambda: vs_code.open(tmp_path / "a.c", function("f", "todo_b"))):
        change()
        with pytest.raises(JsonRpcException) as error:
            await resolved(vs_code, action)
        assert error.value.code == types.LSPErrorCodes.ContentModified


@pytest.mark.parametrize(("name", "reason"), [("refused", "it would not do"), ("unparsable", "would not parse")])
async def test_a_rewrite_that_fails_says_why(vs_code, tmp_path, name, reason):
    buffer = vs_code.open(tmp_path / "a.c", function("f", f"todo_{name}"))
    (action,) = await buffer.actions(only=QUICK)
    with pytest.raises(JsonRpcException, match=reason):
        await resolved(vs_code, action)


async def test_fix_all_as_an_action_touches_only_the_lines_that_change(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a", "todo_b") + function("g") + function("h", "todo_c"))
    (action,) = await buffer.actions(only=["source.fixAll"])
    edit = (await resolved(vs_code, action)).edit
    assert [each.range.start.line for each in edit.document_changes[0].edits] == [0, 2]
    vs_code.apply(edit)
    assert buffer.text == function("f", "done_a", "done_b") + function("g") + function("h", "done_c")


async def test_fix_all_as_a_command(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", function("f", "todo_a", "todo_b"))
    await either.execute("fuselens.fixAll", {"uri": buffer.uri})
    assert buffer.text == function("f", "done_a", "done_b")
    await either.execute("fuselens.fixAll", {"uri": buffer.uri})
    assert "nothing to fix" in either.client.messages[-1].message


@pytest.mark.parametrize("command", ["applyFix", "fixAll", "highlight", "showView", "other"])
async def test_a_malformed_command_is_answered_and_the_server_goes_on(vs_code, tmp_path, command):
    for arguments in ([], [None], [{"uri": 3}], ["text"]):
        vs_code.client.messages.clear()
        try:
            await vs_code.execute(f"fuselens.{command}", *arguments)
        except JsonRpcException as error:
            assert error.code == types.ErrorCodes.InvalidParams
        else:
            assert "expected an object" in vs_code.client.messages[-1].message
    assert await vs_code.open(tmp_path / "a.c", function("f", "todo_a")).marked() == ["todo_a"]
