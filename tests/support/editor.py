"""A language client for tests, with the capabilities of a current VS Code or of a plain editor."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from types import SimpleNamespace

from lsprotocol import converters, types
from pytest_lsp import LanguageClient
from pytest_lsp.client import register_lsp_features

from fuselens.lsp.protocol import converter
from tests.support.probing import COMMAND, until

VS_CODE = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
    "workspace": {
        "applyEdit": True,
        "configuration": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True},
        "didChangeConfiguration": {"dynamicRegistration": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "codeLens": {"refreshSupport": True},
        "inlayHint": {"refreshSupport": True},
        "diagnostics": {"refreshSupport": True},
    },
    "textDocument": {
        "diagnostic": {},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True, "tagSupport": {"valueSet": [1]}},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "codeLens": {},
        "inlayHint": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}},
            "resolveSupport": {"properties": ["edit"]},
            "dataSupport": True,
            "disabledSupport": True,
            "isPreferredSupport": True,
        },
    },
}
PLAIN = {
    "workspace": {"applyEdit": True},
    "textDocument": {
        "publishDiagnostics": {"relatedInformation": True},
        "hover": {"contentFormat": ["markdown"]},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor"]}}},
    },
}

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")
_converter = converters.get_converter()


@asynccontextmanager
async def editor(folders, capabilities=VS_CODE, environment=None, options=None):
    started = Editor()
    await started.client.start_io(*COMMAND, "server", "--stdio", env=os.environ | (environment or {}))
    params = {
        "capabilities": capabilities,
        "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name} for folder in folders],
        "initializationOptions": {"statusNotifications": True} | (options or {}),
    }
    started.server = (
        await started.client.initialize_session(_converter.structure(params, types.InitializeParams))
    ).capabilities
    try:
        yield started
    finally:
        if started.process.returncode is None:
            await asyncio.wait_for(started.client.shutdown_session(), 60)
        await started.client.stop()


class Editor:
    def __init__(self):
        self.client = client = LanguageClient(converter_factory=converter)
        register_lsp_features(client)
        self.buffers, self.statuses, self.refreshes, self.registrations = {}, {}, [], []

        @client.feature("fuselens/status")
        def status(params):
            self.statuses[params["uri"]] = SimpleNamespace(**params)

        @client.feature(types.CLIENT_REGISTER_CAPABILITY)
        def register(params):
            self.registrations += params.registrations

        @client.feature(types.WORKSPACE_APPLY_EDIT)
        async def apply(params):
            return types.ApplyWorkspaceEditResult(applied=await self.on_edit(params.edit))

        for method in (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH):
            client.feature(method)(lambda _, method=method: self.refreshes.append(method))

    @property
    def process(self):
        return self.client._server

    def notify(self, method, params):
        self.client.protocol.notify(method, _typed(method, params))

    async def request(self, method, params):
        return await self.client.protocol.send_request_async(method, _typed(method, params))

    def open(self, path, text, language=None):
        uri = path if isinstance(path, str) else path.as_uri()
        self.statuses.pop(uri, None)
        self.buffers[uri] = Buffer(self, uri, text, language or ("pseudocode" if uri.endswith(".pseudo") else "c"))
        return self.buffers[uri]

    def close_all(self):
        for buffer in list(self.buffers.values()):
            buffer.close()

    async def on_edit(self, edit):
        """Whether the edit that the server sends is accepted."""
        self.apply(edit)
        return True

    def apply(self, edit):
        changes = edit.changes or {change.text_document.uri: change.edits for change in edit.document_changes}
        for uri, edits in changes.items():
            buffer = self.buffers[uri]
            for each in reversed(edits):
                buffer.replace(buffer.offset(each.range.start), buffer.offset(each.range.end), each.new_text)

    async def execute(self, command, *arguments):
        await self.request(types.WORKSPACE_EXECUTE_COMMAND, {"command": command, "arguments": list(arguments)})


def _typed(method, params):
    kind = types.METHOD_TO_TYPES.get(method, [None] * 3)[2]
    return _converter.structure(params, kind) if kind and isinstance(params, dict) else params


class Buffer:
    """Counts lines and columns by its own means, so that it checks the server's."""

    def __init__(self, editor, uri, text, language):
        self.editor, self.uri, self.text, self.version = editor, uri, text, 1
        self.codec, self.width = _CODECS[types.PositionEncodingKind(editor.server.position_encoding).value]
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        editor.notify(types.TEXT_DOCUMENT_DID_OPEN, {"textDocument": item})

    def close(self):
        del self.editor.buffers[self.uri]
        self.editor.notify(types.TEXT_DOCUMENT_DID_CLOSE, {"textDocument": {"uri": self.uri}})

    def position(self, offset):
        *above, last = re.split(r"\r\n|\r|\n", self.text[:offset])
        return {"line": len(above), "character": len(last.encode(self.codec)) // self.width}

    def offset(self, position):
        lines = _LINE.findall(self.text)
        before = lines[position.line].encode(self.codec)[: position.character * self.width].decode(self.codec)
        return sum(map(len, lines[: position.line])) + len(before)

    def text_at(self, range_):
        return self.text[self.offset(range_.start) : self.offset(range_.end)]

    def range(self, start=0, end=None):
        return {"start": self.position(start), "end": self.position(len(self.text) if end is None else end)}

    def replace(self, start, end, new):
        self.version += 1
        change = {"range": self.range(start, end), "text": new}
        params = {"textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": [change]}
        self.editor.notify(types.TEXT_DOCUMENT_DID_CHANGE, params)
        self.text = self.text[:start] + new + self.text[end:]

    def retype(self, old, new):
        start = self.text.index(old)
        self.replace(start, start + len(old), new)

    async def ask(self, method, **params):
        return await self.editor.request(f"textDocument/{method}", {"textDocument": {"uri": self.uri}, **params})

    async def idle(self):
        def is_idle():
            status = self.editor.statuses.get(self.uri)
            return status and (status.state, status.version) == ("idle", self.version)

        await until(is_idle)
        return self.editor.statuses[self.uri]

    async def diagnostics(self, code=None):
        """As they stand once every function is analysed."""
        await self.idle()
        if self.editor.server.diagnostic_provider:
            found = (await self.ask("diagnostic")).items
        else:
            found = self.editor.client.diagnostics[self.uri]
        return [diagnostic for diagnostic in found if code in (None, diagnostic.code)]

    async def marked(self, code="probe"):
        return [self.text_at(diagnostic.range) for diagnostic in await self.diagnostics(code)]

    async def actions(self, start=0, end=None, only=None):
        return await self.ask("codeAction", range=self.range(start, end), context={"diagnostics": [], "only": only})

    async def view(self, view, **params):
        return await self.editor.request("fuselens/view", {"textDocument": {"uri": self.uri}, "view": view, **params})
