"""The views of `fuselens show`, for the editors' panels."""

import tempfile
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from fuselens.analysis.refusal import Refused
from fuselens.lsp.protocol import Json, request_failed
from fuselens.lsp.session import Asked, Session
from fuselens.render.view import Spelling, ViewRequest
from fuselens.workspace import queries
from fuselens.workspace.failure import Failure
from fuselens.workspace.jobs import ListViews
from fuselens.workspace.settings import MATRIX_KINDS, MAX_COUNT

VIEW = "fuselens/view"
VIEWS = "fuselens/views"
SHOW_VIEW = "fuselens.showView"
MAX_WIDTH = 100_000


async def list_views(session: Session, _: Json) -> Json:
    views = await session.pool.run(ListViews())
    if isinstance(views, Failure):
        raise request_failed(views.cause)
    return views


async def view(session: Session, params: Json) -> Json:
    member = partial(session.protocol.structure, params)
    name, format_ = member("view", str), member("format", str, "json")
    position, defaults = member("position", types.Position, None), ViewRequest()
    kind, workers = member("kind", str, defaults.kind), member("workers", int, defaults.workers)
    width, uri = member("width", int, defaults.width), member("textDocument", types.TextDocumentIdentifier).uri
    if kind not in MATRIX_KINDS or not 1 <= workers <= MAX_COUNT or not 1 <= width <= MAX_WIDTH:
        raise JsonRpcInvalidParams("`kind`, `workers` or `width` is out of range")
    file = unquote(urlsplit(uri).path).rpartition("/")[2]
    typed = member("spelling", dict[str, str], {})
    spelling = Spelling(typed.get("set", defaults.spelling.set), typed.get("json", defaults.spelling.json))

    async def shown(asked: Asked) -> Json:
        offset = asked.places.offset(position) if position else None
        function_name, sizes = member("function", str, None), member("sizes", dict[str, int], {})
        query = queries.ViewQuery(name, format_, function_name, offset, kind, workers, sizes, file, width, spelling)
        result = {"view": name, "format": format_, "version": asked.places.version, "function": None}
        try:
            function = await queries.choose_function(asked.revision, query)
            result |= {"function": function.name, "range": asked.places.range(function.span)}
            result["data" if format_ == "json" else "text"] = await queries.view(asked.revision, function, query)
        except Refused as refusal:
            result["refusal"] = str(refusal)
        return result

    result = await session.answer(uri, shown, follow=True)
    return result or {
        "view": name,
        "format": format_,
        "version": None,
        "function": None,
        "refusal": "the file is not open",
    }


async def show_view(session: Session, argument: Json) -> None:
    """For clients with no panel of their own."""
    uri = session.protocol.structure(argument, "uri", str)
    result = await view(session, argument | {"textDocument": {"uri": uri}, "format": "text"})
    if "refusal" in result:
        session.tell(result["refusal"], types.MessageType.Warning)
        return
    path = _scratch_folder(session) / f"{result['view']}.txt"
    path.write_text(result["text"], encoding="utf-8", errors="replace")
    if session.can("window.show_document.support"):
        await session.request(types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(uri=path.as_uri(), take_focus=True))
    else:
        session.tell(f"the view is in {path}")


@cache
def _scratch_folder(session: Session) -> Path:
    return Path(session.scratch.enter_context(tempfile.TemporaryDirectory(prefix="fuselens-")))
