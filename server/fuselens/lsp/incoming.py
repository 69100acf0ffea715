"""From the client's bytes to messages. What is malformed becomes a message too, so that it is answered in its turn."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcInvalidRequest, JsonRpcParseError

from fuselens.lsp import capabilities

_LENGTH = re.compile(rb"content-length\s*:\s*(\d{1,12})\s*\Z", re.IGNORECASE)
"""It need not start its line, so that the message after one of a wrong length is found again."""
_WITHOUT_PARAMS: dict[str, object] = {types.INITIALIZED: {}, types.SHUTDOWN: None, types.EXIT: None}
"""Clients send null, an empty object or nothing for these."""
_INITIALIZE_PARAMS = ("rootPath", "rootUri", "workspaceFolders", "initializationOptions")


@dataclass(frozen=True)
class Malformed:
    error: JsonRpcException
    id: int | float | str | None = None
    method: str | None = None
    """Given only if all but the parameters is right."""
    is_notification: bool = False


async def bodies(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Until the input ends. A message whose header gives no length counts as empty."""
    length, in_header = 0, False
    with suppress(asyncio.IncompleteReadError):
        while line := await stream.readline():
            if found := _LENGTH.search(line):
                length = int(found[1])
            if in_header and not line.strip():
                yield await stream.readexactly(length)
                length = 0
            in_header = bool(line.strip())


def parsed(body: bytes, structure: Callable[[dict[str, Any]], Any]) -> Any:
    """`structure` gives a well-formed message its types, or raises."""
    try:
        data = json.loads(body.decode("utf-8", "surrogatepass"), parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        return Malformed(JsonRpcParseError(f"not valid JSON: {error}"))
    if not isinstance(data, dict):
        return Malformed(JsonRpcInvalidRequest("expected one object; the protocol has no batches"))
    given = data.get("id")
    number = given if type(given) in (int, str) or (type(given) is float and math.isfinite(given)) else None
    if "method" not in data and data.keys() & {"result", "error"}:
        return structure(_response(data, "" if type(given) not in (int, str) else given))
    method = data.get("method")
    if data.get("jsonrpc") != "2.0" or not isinstance(method, str) or ("id" in data and type(given) not in (int, str)):
        cause = 'expected `"jsonrpc": "2.0"`, a string for `method`, and an integer or a string for `id`'
        return Malformed(JsonRpcInvalidRequest(cause), number)
    message = {"jsonrpc": "2.0", "method": method} | ({"id": number} if "id" in data else {})
    with suppress(JsonRpcException):
        typed = structure(message | {"params": _params(method, data.get("params"))})
        if hasattr(typed, "id") == ("id" in data):
            return typed
    return Malformed(
        JsonRpcInvalidParams(f"the parameters of {method} are malformed"), number, method, "id" not in data
    )


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def _response(data: dict[str, Any], number: Any) -> dict[str, Any]:
    """A request of the server's must end even if the client's error is malformed."""
    error = data.get("error")
    if error is None:
        return {"jsonrpc": "2.0", "id": number, "result": data.get("result")}
    cause = error.get("message") if isinstance(error, dict) else error
    return {
        "jsonrpc": "2.0",
        "id": number,
        "error": {"code": types.ErrorCodes.InternalError.value, "message": str(cause)},
    }


def _params(method: str, params: Any) -> Any:
    if method == types.INITIALIZE and isinstance(params, dict) and isinstance(params.get("capabilities"), dict | list):
        used = {name: params[name] for name in _INITIALIZE_PARAMS if params.get(name)}
        return used | {"capabilities": capabilities.wrapped(params["capabilities"])}
    return _WITHOUT_PARAMS.get(method, params)
