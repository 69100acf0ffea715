"""Adapts pygls: Fuselens keeps the documents' text itself, and sends results as plain JSON."""

import json
import uuid
from collections.abc import Callable, Iterable
from typing import Any

from cattrs import BaseValidationError, Converter
from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
    default_converter,
)

from fuselens.lsp.incoming import Malformed

Json = Any

_KEPT_BY_FUSELENS = (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE)
_SENT_AS_JSON = (types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, types.WORKSPACE_APPLY_EDIT)
_PLACEHOLDER = str(uuid.uuid4())


class Encoded:
    """A list whose items are JSON text already. A large file's diagnostics take longer to encode than to find."""

    def __init__(self, items: Iterable[str]) -> None:
        self.text = f"[{','.join(items)}]"


class Protocol(LanguageServerProtocol):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # pygls ends lines at form feeds too, so its copy of a document would go wrong.
        for method in _KEPT_BY_FUSELENS:
            del self.fm.builtin_features[method]
        self.fm.builtin_features[types.WORKSPACE_EXECUTE_COMMAND] = self._execute

    def handle_message(self, message: Any) -> None:
        """pygls would leave unanswered a request that is malformed, or that comes after `shutdown`."""
        method, is_malformed = getattr(message, "method", None), isinstance(message, Malformed)
        is_request = not message.is_notification if is_malformed else method is not None and hasattr(message, "id")
        error = self._objection(method, is_request) if method is not None else None
        if not (error or is_malformed):
            super().handle_message(message)
        elif is_request:
            self.refuse(message.id, error or message.error)

    def _objection(self, method: str, is_request: bool) -> JsonRpcException | None:
        has_started = hasattr(self, "server_capabilities")
        if method == types.EXIT and not is_request:
            return None
        if self._shutdown:
            return JsonRpcInvalidRequest("the server has been shut down")
        if method == types.INITIALIZE:
            return JsonRpcInvalidRequest("the server is initialized already") if has_started else None
        if not has_started:
            return JsonRpcServerNotInitialized("`initialize` must come first")
        is_notification = types.METHOD_TO_TYPES.get(method, (None, ...))[1] is None
        is_known = method in self.fm.features or method in self.fm.builtin_features
        return JsonRpcMethodNotFound.of(method) if is_request and (is_notification or not is_known) else None

    async def _execute(self, params: types.ExecuteCommandParams) -> None:
        if params.command not in self.fm.commands or len(params.arguments or ()) != 1:
            raise JsonRpcInvalidParams(f"expected one argument for one of {', '.join(self.fm.commands)}")
        await self.fm.commands[params.command](*params.arguments or ())

    def _send_data(self, data: Any) -> None:
        lists: list[str] = []

        def plain(value: object) -> Json:
            if not isinstance(value, Encoded):
                return self._serialize_message(value)
            lists.append(value.text)
            return _PLACEHOLDER

        body = json.dumps(data, default=plain)
        for text in lists:
            body = body.replace(json.dumps(_PLACEHOLDER), text, 1)
        assert self.writer
        self.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def refuse(self, request: float | str | None, error: JsonRpcException) -> None:
        self._send_data({"jsonrpc": "2.0", "id": request, "error": {"code": error.code, "message": error.message}})

    def get_message_type(self, method: str) -> type[Any] | None:
        return None if method in _SENT_AS_JSON else super().get_message_type(method)

    def get_result_type(self, method: str) -> type[Any] | None:
        return None

    def structure(self, data: Json, name: str, kind: Any, default: Any = ...) -> Any:
        """A member of an untyped payload, as `kind`."""
        value = data.get(name) if isinstance(data, dict) else None
        if value in (None, []) and default is not ...:
            return default
        try:
            if value is not None:
                return self._converter.structure(value, kind)
        except (BaseValidationError, AttributeError, TypeError, ValueError):
            pass
        raise JsonRpcInvalidParams(f"`{name}` is missing or malformed")

    def unstructure(self, value: object) -> Json:
        return self._converter.unstructure(value)


def converter() -> Converter:
    """Untyped payloads pass as they are: converting a large file's diagnostics would take longer than an edit."""
    result: Converter = default_converter()  # type: ignore[no-untyped-call]
    for message in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        result.register_unstructure_hook(message, _fields)
        result.register_structure_hook(message, _builder(message))
    return result


def _fields(message: Any) -> Json:
    fields = {name: getattr(message, name) for name in message.__slots__ if not name.startswith("_")}
    return {name: value for name, value in fields.items() if value is not None or name == "result"}


def _builder(message: type[Any]) -> Callable[[Json, type], Any]:
    names = [name for name in message.__slots__ if not name.startswith("_")]
    return lambda data, _: message(**{name: data.get(name) for name in names})


def content_modified() -> JsonRpcException:
    return JsonRpcException("the file has changed since this was offered", types.LSPErrorCodes.ContentModified.value)


def request_failed(message: str) -> JsonRpcException:
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)
