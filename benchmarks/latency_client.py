"""A blocking language client that times a server from outside, and is the same for Fuselens and clangd."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

IDLE_SECONDS = 0.15
CAPABILITIES = {
    "window": {"workDoneProgress": True},
    "textDocument": {
        "diagnostic": {},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
        "hover": {"contentFormat": ["markdown"]},
        "codeAction": {"resolveSupport": {"properties": ["edit"]}, "dataSupport": True, "disabledSupport": True},
    },
}


def environment(cache):
    """Fuselens keeps its cache in this folder, and leaves the user's alone."""
    return os.environ | {"XDG_CACHE_HOME": str(cache), "FUSELENS_NO_CACHE": ""}


def megabytes(pid):
    """Resident memory of a process and its children. Pages that they share count once for each."""
    pages = 0
    for folder in _processes(pid):
        with suppress(OSError):
            pages += int((folder / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _processes(pid):
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(status.read_text().rpartition(")")[2].split()[1])
            if pid in (parent, int(status.parent.name)):
                yield status.parent


class Server:
    """Without a `cache`, it starts with an empty one."""

    def __init__(self, command, path, options=None, cache=None, capabilities=CAPABILITIES):
        self.uri, self.version, self.progress_reports, self._last_id = path.resolve().as_uri(), 0, 0, 0
        self.tasks = {}
        """What it has said it is working on, by token."""
        self._scratch = tempfile.TemporaryDirectory()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=environment(cache or self._scratch.name), **pipes)
        root = path.resolve().parent.as_uri()
        options = {"pullDiagnostics": True} | (options or {})  # Each pull then waits for the whole answer.
        params = {"processId": None, "rootUri": root, "capabilities": capabilities, "initializationOptions": options}
        self.pulls = "diagnosticProvider" in self.request("initialize", params)["capabilities"]
        self._send({"method": "initialized", "params": {}})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._scratch.cleanup()

    def turn_to(self, path):
        """What follows is about this file."""
        self.uri = path.resolve().as_uri()

    def open(self, text):
        """Returns the complete diagnostics, as `edit` does."""
        self.send_open(text)
        return self._diagnostics()

    def send_open(self, text):
        self.version += 1
        item = {"uri": self.uri, "languageId": "c", "version": self.version, "text": text}
        self._send({"method": "textDocument/didOpen", "params": {"textDocument": item}})

    def edit(self, *change):
        self.send_edit(*change)
        return self._diagnostics()

    def send_edit(self, line, start, end, text):
        self.version += 1
        span = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        params = {
            "textDocument": {"uri": self.uri, "version": self.version},
            "contentChanges": [{"range": span, "text": text}],
            "wantDiagnostics": True,  # Stops clangd from waiting for more keystrokes.
        }
        self._send({"method": "textDocument/didChange", "params": params})

    def ask(self, method, **params):
        return self.request(f"textDocument/{method}", {"textDocument": {"uri": self.uri}, **params})

    def request(self, method, params):
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        reply = self._receive(lambda message: "method" not in message and message["id"] == self._last_id)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def megabytes(self):
        return megabytes(self.process.pid)

    def processor_seconds(self):
        total = 0
        for threads in (folder.glob("task/*/schedstat") for folder in _processes(self.process.pid)):
            with suppress(OSError):
                total += sum(int(thread.read_text().split()[0]) for thread in threads)
        return total / 1e9

    def settle(self):
        """Waits until it has done what it does unasked after an edit."""
        before = -1.0
        while (now := self.processor_seconds()) - before > IDLE_SECONDS / 100:
            before = now
            time.sleep(IDLE_SECONDS)

    def _diagnostics(self):
        if self.pulls:
            return self.ask("diagnostic")["items"]

        def is_current(message):
            published = message.get("method") == "textDocument/publishDiagnostics"
            return published and message["params"].get("version") == self.version

        return self._receive(is_current)["params"]["diagnostics"]

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _note_progress(self, token, value):
        self.progress_reports += 1
        if value["kind"] == "begin":
            self.tasks[token] = value.get("message", "")
        elif value["kind"] == "end":
            self.tasks.pop(token, None)

    def _receive(self, is_wanted):
        while True:
            headers = {}
            while line := self.process.stdout.readline().strip():
                name, _, value = line.partition(b":")
                headers[name.lower()] = value
            if not headers:
                raise RuntimeError("the server stopped")
            message = json.loads(self.process.stdout.read(int(headers[b"content-length"])))
            if is_wanted(message):
                return message
            if message.get("method") == "$/progress":
                self._note_progress(**message["params"])
            if "method" in message and "id" in message:
                self._send({"id": message["id"], "result": None})
