"""A blocking language client that times a server from outside, and is the same for Fuselens and clangd."""

import json
import os
import subprocess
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


class Server:
    def __init__(self, command, path, options=None):
        self.uri, self.version, self.progress_reports, self._last_id = path.resolve().as_uri(), 0, 0, 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, **pipes)
        root = path.resolve().parent.as_uri()
        params = {"processId": None, "rootUri": root, "capabilities": CAPABILITIES, "initializationOptions": options}
        self.pulls = "diagnosticProvider" in self.request("initialize", params)["capabilities"]
        self._send({"method": "initialized", "params": {}})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def open(self, text):
        """Returns the complete diagnostics, as `edit` does."""
        self.version += 1
        item = {"uri": self.uri, "languageId": "c", "version": self.version, "text": text}
        self._send({"method": "textDocument/didOpen", "params": {"textDocument": item}})
        return self._diagnostics()

    def edit(self, line, start, end, text):
        self.version += 1
        span = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        params = {
            "textDocument": {"uri": self.uri, "version": self.version},
            "contentChanges": [{"range": span, "text": text}],
            "wantDiagnostics": True,  # Stops clangd from waiting for more keystrokes.
        }
        self._send({"method": "textDocument/didChange", "params": params})
        return self._diagnostics()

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
        """Resident memory of the server and its children. Pages that they share count once for each."""
        pages = 0
        for folder in self._processes():
            with suppress(OSError):
                pages += int((folder / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def processor_seconds(self):
        total = 0
        for threads in (folder.glob("task/*/schedstat") for folder in self._processes()):
            with suppress(OSError):
                total += sum(int(thread.read_text().split()[0]) for thread in threads)
        return total / 1e9

    def settle(self):
        """Waits until it has done what it does unasked after an edit."""
        before = -1.0
        while (now := self.processor_seconds()) - before > IDLE_SECONDS / 100:
            before = now
            time.sleep(IDLE_SECONDS)

    def _processes(self):
        for status in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                parent = int(status.read_text().rpartition(")")[2].split()[1])
                if self.process.pid in (parent, int(status.parent.name)):
                    yield status.parent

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
            self.progress_reports += message.get("method") == "$/progress"
            if "method" in message and "id" in message:
                self._send({"id": message["id"], "result": None})
