"""A client that sends whatever it is given, as no library would."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

from tests.support.probing import COMMAND, until


@asynccontextmanager
async def wire(environment):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *COMMAND, "server", stdin=pipe, stdout=pipe, env=os.environ | environment
    )
    client = Wire(process)
    reading = asyncio.create_task(client.read())
    try:
        yield client
    finally:
        process.stdin.close()
        await asyncio.wait_for(process.wait(), 60)
        await reading


class Wire:
    """It answers each of the server's requests with an error."""

    def __init__(self, process):
        self.process, self.received, self._answers, self._last_id = process, [], asyncio.Queue(), 0

    async def read(self):
        while header := await self.process.stdout.readline():
            await self.process.stdout.readline()
            message = json.loads(await self.process.stdout.readexactly(int(header.split(b":")[1])))
            if "method" not in message:
                self._answers.put_nowait(message)
                continue
            self.received.append(message)
            if "id" in message:
                self.send({"jsonrpc": "2.0", "id": message["id"], "error": {"code": 0}})

    def send(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(b"content-length: %d\r\nContent-Type: application/json\r\n\r\n%s" % (len(body), body))

    def notify(self, method, params=None):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    async def answer(self):
        return await asyncio.wait_for(self._answers.get(), 60)

    async def ask(self, method, params=None):
        """The result, or the error's code."""
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        answer = await self.answer()
        assert answer["id"] == self._last_id
        return answer["error"]["code"] if "error" in answer else answer["result"]

    def open(self, path, text, language="c"):
        item = {"uri": path.as_uri(), "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return {"textDocument": {"uri": path.as_uri()}}

    def sent(self, method):
        return [message.get("params") for message in self.received if message["method"] == method]

    async def gets(self, method, text=""):
        """The parameters of the first such message that holds the text."""
        await until(lambda: any(text in str(params) for params in self.sent(method)))
        return next(params for params in self.sent(method) if text in str(params))
