"""The protocol's own rules, with clients that are careless or can do little."""

import pytest

from fuselens.lsp.capabilities import Capabilities
from fuselens.render import markdown
from tests.lsp.test_configuration import CONDITIONAL, becomes, saved
from tests.support.probing import function, until
from tests.support.wire import wire

pytestmark = pytest.mark.asyncio(loop_scope="session")

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, NOT_INITIALIZED = -32700, -32600, -32601, -32602, -32002
PUSH, MESSAGE = "textDocument/publishDiagnostics", "window/showMessage"
START = {"line": 0, "character": 0}
MALFORMED = [
    (b"{", None, PARSE_ERROR),
    (b"", None, PARSE_ERROR),
    (b'"\xff"', None, PARSE_ERROR),
    (b'{"jsonrpc": "2.0", "id": NaN, "method": "x"}', None, PARSE_ERROR),
    ([{"jsonrpc": "2.0", "id": 1, "method": "shutdown"}], None, INVALID_REQUEST),
    (7, None, INVALID_REQUEST),
    ({"id": "a", "method": "shutdown"}, "a", INVALID_REQUEST),
    ({"jsonrpc": "1.0", "id": 0, "method": "shutdown"}, 0, INVALID_REQUEST),
    ({"jsonrpc": "2.0", "id": "b"}, "b", INVALID_REQUEST),
    ({"jsonrpc": "2.0", "id": "c", "method": 5}, "c", INVALID_REQUEST),
    ({"jsonrpc": "2.0", "id": {}, "method": "shutdown"}, None, INVALID_REQUEST),
    ({"jsonrpc": "2.0", "id": None, "method": "shutdown"}, None, INVALID_REQUEST),
]


async def test_every_request_is_answered_from_start_to_end(tmp_path, probes):
    async with wire(probes.environment) as client:
        document = client.open(tmp_path / "early.c", function("f", "todo_a"))
        hover = document | {"position": START}
        for method, params in [("textDocument/hover", hover), ("textDocument/hover", 5), ("shutdown", None), ("x", {})]:
            assert await client.ask(method, params) == NOT_INITIALIZED
        assert await client.ask("initialize", {}) == INVALID_PARAMS
        newer = {"textDocument": {"documentSymbol": {"symbolKind": {"valueSet": [99]}}, "hover": []}, "window": None}
        offered = (await client.ask("initialize", {"capabilities": newer, "trace": "compact"}))["capabilities"]
        assert await client.ask("initialize", {"capabilities": {}}) == INVALID_REQUEST
        client.notify("initialized")

        for message, number, code in MALFORMED:
            client.send(message)
            answer = await client.answer()
            assert (answer["id"], answer["error"]["code"]) == (number, code), message
        client.process.stdin.write(b"Content-Length: 1\r\n\r\n{}")
        assert (await client.answer())["error"]["code"] == PARSE_ERROR
        for params in (None, [], {}, document, document | {"position": {"line": -1, "character": "x"}}):
            assert await client.ask("textDocument/hover", params) == INVALID_PARAMS
        for method in ("nothing", "$/nothing", "textDocument/rename", "textDocument/didOpen", "exit"):
            assert await client.ask(method, {}) == NO_METHOD
        for method in ("textDocument/didChange", "$/cancelRequest", "shutdown", "nothing"):
            client.notify(method, {})
        client.send({"jsonrpc": "2.0", "id": [], "error": "never asked"})
        assert await client.ask("textDocument/codeLens", document) is None  # It was opened too early.

        # Nothing is used that the client has not declared.
        assert offered["codeActionProvider"] is True and "diagnosticProvider" not in offered
        text = function("f", "todo_a") + "void g(int *a) { for (int i = 1; i < 9; i++) a[i] = a[i - 1]; }\n"
        document = client.open(tmp_path / "a.c", text)
        assert not any(
            each.keys() & {"relatedInformation", "tags"} for each in (await client.gets(PUSH, "todo_a"))["diagnostics"]
        )
        shown = (await client.ask("textDocument/hover", document | {"position": {"line": 1, "character": 18}}))[
            "contents"
        ]
        assert shown["kind"] == "plaintext" and "](" not in shown["value"] and "**" not in shown["value"]
        whole = {"range": {"start": START, "end": {"line": 1, "character": 0}}, "context": {"diagnostics": []}}
        action, *_ = await client.ask("textDocument/codeAction", document | whole)
        assert (action["command"], "isPreferred" in action) == ("fuselens.applyFix", False)
        await client.ask("workspace/executeCommand", {name: action[name] for name in ("command", "arguments")})
        await client.gets(MESSAGE, "takes no edits")
        assert {message["method"] for message in client.received} == {PUSH, MESSAGE}

        assert await client.ask("shutdown", {}) is None
        for method in ("textDocument/hover", "shutdown", "initialize", "nothing"):
            assert await client.ask(method, hover) == INVALID_REQUEST
        client.notify("exit", {})
        assert await client.process.wait() == 0


async def test_a_client_that_cannot_refresh_or_watch_and_refuses_progress(tmp_path, probes):
    capabilities = {
        "textDocument": {"diagnostic": {}},
        "window": {"workDoneProgress": True},
        "workspace": {"applyEdit": True},
    }
    async with wire(probes.environment) as client:
        await client.ask("initialize", {"capabilities": capabilities})
        client.notify("initialized", {})
        document = client.open(tmp_path / "a.c", CONDITIONAL + function("waits"))
        await client.gets("window/workDoneProgress/create")
        await client.ask("fuselens/projectSettings", document)
        probes.release()
        await client.gets(PUSH, "todo_off")
        (tmp_path / "flag.h").write_text("#define FLAG 1\n")
        await client.gets(PUSH, "todo_on")
        assert "todo_on" in str(await client.ask("textDocument/diagnostic", document))
        assert not client.sent("$/progress")

        whole = {"range": {"start": START, "end": {"line": 9, "character": 0}}, "context": {"diagnostics": []}}
        action, *_ = await client.ask("textDocument/codeAction", document | whole)
        assert action.keys() == {"title", "command", "arguments"}
        await client.ask("workspace/executeCommand", {name: action[name] for name in ("command", "arguments")})
        await client.gets("workspace/applyEdit", "done_on")


@pytest.mark.parametrize(("name", "pulls"), [("diagnostics", True), ("diagnostic", True), ("codeLens", False)])
async def test_diagnostics_are_pulled_only_by_a_client_that_can_be_refreshed(name, pulls):
    declared = {"textDocument": {"diagnostic": {}}, "workspace": {name: {"refreshSupport": True}}}
    assert Capabilities(declared).pulls is pulls


async def test_diagnostics_depend_on_other_files(vs_code):
    assert vs_code.server.diagnostic_provider.inter_file_dependencies


async def test_a_save_stands_in_for_watchers_when_a_header_appears_elsewhere(plain, tmp_path):
    buffer, header = plain.open(tmp_path / "a.c", CONDITIONAL), tmp_path / "deep/down/flag.h"
    assert await buffer.marked() == ["todo_off"]
    header.parent.mkdir(parents=True)
    header.write_text("#define FLAG 1\n")
    plain.notify("textDocument/didSave", {"textDocument": {"uri": header.as_uri()}})
    await becomes(buffer, ["todo_on"])


async def test_a_typo_that_returns_is_reported_again(vs_code, tmp_path):
    buffer = vs_code.open(tmp_path / "a.c", function("f", "todo_a"))
    for text in ("hnits = false", "hints = false", "hnits = false"):
        saved(vs_code, tmp_path / "fuselens.toml", text)
        await becomes(buffer, ["todo_a"])
        own = await vs_code.request("fuselens/projectSettings", {"textDocument": {"uri": buffer.uri}})
        assert own == {"hints": "hnits" in text, "lenses": True}
    assert ["`hnits`" in each.message for each in vs_code.client.messages] == [True, True]


async def test_a_typo_that_returns_to_the_editors_settings_is_reported_again(plain, tmp_path):
    for levels in ({"contur": "off"}, {"contur": "off"}, {}, {"contur": "off"}, {}):
        plain.notify("workspace/didChangeConfiguration", {"settings": {"fuselens": {"levels": levels}}})
    await plain.open(tmp_path / "a.c", "").idle()
    assert ["`contur`" in each.message for each in plain.client.messages] == [True, True]


async def test_cplusplus_is_named_once(either, tmp_path):
    header = either.open(
        tmp_path / "a.h", function("f", "todo_a") + "template <class T> T g(T x) { return x; }\n", "cpp"
    )
    assert [(each.code, each.severity) for each in await header.diagnostics()] == [("not-analysed", 4)]
    assert "C++ (line 2" in (await header.idle()).skipped
    header.retype("template <class T> T g(T x)", "int g(int x) // fuselens: ignore[prob]\n")
    assert (await header.marked(), await header.marked("invalid-ignore")) == (["todo_a"], ["prob"])
    for name in ("a.cpp", "b.hpp"):
        either.open(tmp_path / name, function("f", "todo_a"), "cpp")
    await either.open(tmp_path / "a.c", "").idle()
    await until(lambda: either.client.messages)
    assert ["C++ is not analysed" in each.message for each in either.client.messages] == [True]


async def test_plain_text_keeps_the_users_code():
    code = markdown.code("**p = f[i](x) \\* 2")
    text = f"**{markdown.escape('a[i]_*')}** {markdown.link(code, 3)}\n\n```c\n**p = f[i](x);\n```"
    assert markdown.plain(text) == f"a[i]_* {code}\n\n**p = f[i](x);"
