"""One fix applies once, however hastily it is asked for and however slow the editor is."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.probing import function, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

LOOP = "  for (int i = 0; i < n; i++)\n    y[i] += 1;\n"
TEXT = "".join(f"void {name}(int n, float *y) {{\n{LOOP}{LOOP}}}\n" for name in "fg")


class Slow:
    """An editor that keeps the edits that it is sent, and answers when the test says."""

    def __init__(self):
        self.edits, self.answer = [], asyncio.get_running_loop().create_future()

    async def __call__(self, edit):
        self.edits.append(edit)
        return await self.answer


def slowed(editor, monkeypatch):
    monkeypatch.setattr(editor, "on_edit", Slow())
    return editor.on_edit


async def commands(buffer):
    """Those of the two lenses, and fix-all."""
    await buffer.idle()
    lenses = [each.command for each in await buffer.ask("codeLens") if each.command.title.startswith("Fuse")]
    return [*((each.command, *each.arguments) for each in lenses), ("fuselens.fixAll", {"uri": buffer.uri})]


def messages(editor):
    return [each.message for each in editor.client.messages]


@pytest.mark.parametrize(("which", "loops_left"), [(0, 3), (2, 2)])
async def test_a_double_click_sends_one_edit_and_no_message(either, tmp_path, which, loops_left):
    buffer = either.open(tmp_path / "a.c", TEXT)
    command = (await commands(buffer))[which]
    await asyncio.gather(either.execute(*command), either.execute(*command))
    assert (buffer.text.count("for ("), buffer.text.count("y[i] += 1;")) == (loops_left, 4)
    assert messages(either) == []


@pytest.mark.parametrize("answered", [False, True])
async def test_no_edit_follows_another_until_the_change_is_reported(vs_code, tmp_path, monkeypatch, answered):
    buffer, slow = vs_code.open(tmp_path / "a.c", TEXT), slowed(vs_code, monkeypatch)
    every, (action, *_) = await commands(buffer), await buffer.actions(only=["quickfix"])
    first = asyncio.create_task(vs_code.execute(*every[0]))
    await until(lambda: slow.edits)
    if answered:
        slow.answer.set_result(True)
        await first
    for command in every:
        await asyncio.wait_for(vs_code.execute(*command), 30)
    with pytest.raises(JsonRpcException, match="has changed"):
        await vs_code.request(types.CODE_ACTION_RESOLVE, action)
    assert len(slow.edits) == 1
    assert messages(vs_code) == ["Fuselens: the file has changed since this was offered"] * 2
    if not answered:
        slow.answer.set_result(True)
        await first
    vs_code.apply(slow.edits[0])
    await vs_code.execute(*(await commands(buffer))[0])
    assert len(slow.edits) == 2


async def test_a_plain_editor_is_listed_no_edits_of_a_text_that_it_has_left(plain, tmp_path, monkeypatch):
    buffer = plain.open(tmp_path / "a.c", TEXT)
    slowed(plain, monkeypatch).answer.set_result(True)
    await plain.execute(*(await commands(buffer))[0])
    with pytest.raises(JsonRpcException, match="has changed"):
        await buffer.actions()


async def test_a_lens_works_again_after_its_edit_was_turned_down(either, tmp_path, monkeypatch):
    buffer = either.open(tmp_path / "a.c", TEXT)
    command = (await commands(buffer))[0]
    slowed(either, monkeypatch).answer.set_result(False)
    await either.execute(*command)
    assert "did not apply" in messages(either)[0]
    monkeypatch.undo()
    await either.execute(*command)
    assert buffer.text.count("for (") == 3


async def test_a_lens_works_again_after_an_undo_or_a_reload(either, tmp_path):
    buffer = either.open(tmp_path / "a.c", TEXT)
    for reload in (True, False, True):
        await either.execute(*(await commands(buffer))[0])
        assert buffer.text.count("for (") == 3
        if reload:
            buffer = either.open(buffer.uri, TEXT)
        else:
            buffer.replace(0, len(buffer.text), TEXT)


async def test_a_fix_of_one_file_does_not_hold_up_another(vs_code, tmp_path):
    buffers = [vs_code.open(tmp_path / name, TEXT) for name in ("a.c", "b.c")]
    await asyncio.gather(*(vs_code.execute("fuselens.fixAll", {"uri": each.uri}) for each in buffers))
    assert [each.text.count("for (") for each in buffers] == [2, 2]


async def test_an_action_that_is_resolved_twice_at_once_gives_one_edit(vs_code, tmp_path, probes):
    (action,) = await vs_code.open(tmp_path / "a.c", function("f", "todo_held")).actions(
        only=["quickfix.fuselens.probe"]
    )
    requests = [asyncio.create_task(vs_code.request(types.CODE_ACTION_RESOLVE, action)) for _ in range(2)]
    await asyncio.create_task(vs_code.request("fuselens/views", {}))  # Its answer shows that both have arrived.
    probes.release()
    earlier, later = await asyncio.gather(*requests, return_exceptions=True)
    assert earlier.code == types.LSPErrorCodes.ContentModified
    assert later.edit == (await vs_code.request(types.CODE_ACTION_RESOLVE, action)).edit
