"""Edits that wait behind each other are joined, and give the text that they would have given one by one."""

import asyncio
import json
import os
import random
from types import SimpleNamespace

import pytest
from lsprotocol import types

from fuselens.lsp import convert, inbox
from fuselens.lsp.protocol import converter
from fuselens.workspace.text import Text

PLACE = {"line": 0, "character": 0}


def edit(uri, text):
    changes = [{"range": {"start": PLACE, "end": PLACE}, "text": text}]
    params = {"textDocument": {"uri": uri, "version": ord(text)}, "contentChanges": changes}
    return {"method": "textDocument/didChange", "params": params}


def about(uri, method, **more):
    params = {"textDocument": {"uri": uri}, "position": PLACE}
    return {"method": f"textDocument/{method}", "params": params, **more}


async def handled(*messages):
    """They all arrive at once."""
    log, structure = [], converter().structure

    def handle(message):
        changes = getattr(message.params, "content_changes", ())
        assert not changes or message.params.text_document.version == ord(changes[-1].text)
        log.append("".join(change.text for change in changes) or message.method.rpartition("/")[2])

    protocol = SimpleNamespace(
        structure_message=lambda data: (
            structure(data, types.METHOD_TO_TYPES[data["method"]][0]) if "method" in data else data
        ),
        handle_message=handle,
        refuse=lambda number, _: log.append(f"refused {number}"),
    )
    reading, writing = os.pipe()
    bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
    with open(writing, "wb") as pipe:
        pipe.write(b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies))
    await asyncio.wait_for(inbox.Inbox(protocol, lambda error, _: log.append(error)).serve(reading), 60)
    os.close(reading)
    return log


async def test_a_burst_is_one_edit():
    burst = [edit("a", "1"), about("a", "codeLens", id=1), edit("b", "x"), about("a", "hover", id=2), edit("a", "2")]
    log = await handled(*burst, edit("a", "3"), about("a", "hover", id=3))
    assert log == ["refused 2", "123", "codeLens", "x", "hover"]


async def test_no_edit_passes_what_needs_the_text_before_it():
    command = {"id": 1, "method": "workspace/executeCommand", "params": {"command": "c"}}
    log = await handled(edit("a", "1"), about("a", "didSave"), edit("a", "2"), command, edit("a", "3"))
    assert log == ["1", "didSave", "2", "executeCommand", "3"]


async def test_other_files_pass_one_whose_edits_are_slow(monkeypatch):
    monkeypatch.setattr(inbox, "_SLOW_EDIT_SECONDS", -1)
    monkeypatch.setattr(inbox.time, "thread_time", iter([0, 0.1, *[0] * 99]).__next__)
    slow = [edit("a", "1"), about("a", "didSave"), edit("a", "2"), about("a", "hover", id=1)]
    log = await handled(*slow, {"method": "$/cancelRequest", "params": {"id": 1}}, edit("b", "x"))
    assert log == ["1", "didSave", "x", "2", "hover", "cancelRequest"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_many_changes_at_once_equal_one_by_one(encoding):
    rng = random.Random(1)

    def words():
        return "".join(rng.choices(["a", "é", "😀", "\n", "\r", "\r\n"], k=rng.randrange(9)))

    def change():
        if rng.random() < 0.03:
            return types.TextDocumentContentChangeWholeDocument(text=words())
        ends = (types.Position(rng.randrange(7), rng.randrange(4)) for _ in range(2))
        return types.TextDocumentContentChangePartial(range=types.Range(*ends), text=words())

    for _ in range(300):
        changes, start = [change() for _ in range(8)], Text(words())
        expected = start
        for each in changes:
            expected = convert.changed(expected, [each], encoding)
        assert convert.changed(start, changes, encoding).content == expected.content
