"""Code actions, and the commands that apply them."""

import asyncio
from collections.abc import Sequence

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.lsp import handover
from fuselens.lsp.convert import SOURCE
from fuselens.lsp.protocol import Json, content_modified, request_failed
from fuselens.lsp.session import Asked, Session
from fuselens.rules import invalid_ignore, syntax_error
from fuselens.transform.offer import Safety
from fuselens.workspace import fixing, queries
from fuselens.workspace.queries import Offered
from fuselens.workspace.results import Function, Placed
from fuselens.workspace.settings import known_codes
from fuselens.workspace.suppression import silencing_edit
from fuselens.workspace.workspace import OpenFile

APPLY_FIX = "fuselens.applyFix"
FIX_ALL = "fuselens.fixAll"
FIX_ALL_KIND = "source.fixAll.fuselens"
SILENCE_KIND = "quickfix.silence.fuselens"
"""Not under `quickfix.fuselens`, whose actions gain something."""
KINDS = [*(f"{safety.value}.fuselens" for safety in Safety), SILENCE_KIND, FIX_ALL_KIND]

_FIX_ALL_TITLE = "Apply all Fuselens quick fixes"
_NEVER_SILENCED = (syntax_error.RULE.code, invalid_ignore.RULE.code)


def reference(asked: Asked, function: Function | None, key: str) -> Json:
    """Names a fix for as long as the revision lasts; with no function, all quick fixes."""
    place = {"offset": function.span.start, "key": key} if function else {}
    return {"uri": asked.places.uri, "version": asked.places.version, "revision": asked.revision.serial, **place}


async def code_actions(session: Session, params: types.CodeActionParams) -> Json:
    only = [getattr(kind, "value", kind) for kind in params.context.only or ()]
    lazy = session.client.resolves_edits
    shows_disabled = session.can("text_document.code_action.disabled_support")

    async def listed(asked: Asked) -> list[Json]:
        actions = []
        if not only or any(_is_under(kind, only) or _is_under(each, [kind]) for kind in KINDS[:-1] for each in only):
            actions += await _offered(session, asked, asked.places.span(params.range), only)
        if not only or _is_under(SILENCE_KIND, only):
            actions += _silencers(asked, params.context.diagnostics)
        if only and _is_under(FIX_ALL_KIND, only):
            actions.append({"title": _FIX_ALL_TITLE, "kind": FIX_ALL_KIND, "data": reference(asked, None, "")})
        if not lazy:
            if any("disabled" not in each for each in actions):
                await session.files.confirm(asked.file)
            await asyncio.gather(*(_add_edit(session, asked, each) for each in actions if "disabled" not in each))
            _require_unspent(asked.file)
        actions = [action for action in actions if shows_disabled or "disabled" not in action]
        return actions if session.client.action_literals else [_as_command(session, action) for action in actions]

    return await session.answer(params.text_document.uri, listed)


def _as_command(session: Session, action: Json) -> Json:
    """The command cannot help a client that takes no edits from the server, so that one finds the edit beside it."""
    command = {"title": action["title"], "command": APPLY_FIX, "arguments": [action["data"]]}
    return command if session.can("workspace.apply_edit") else action | command


def _is_under(kind: str, parents: Sequence[str]) -> bool:
    return any(not parent or f"{kind}.".startswith(f"{parent}.") for parent in parents)


async def _offered(session: Session, asked: Asked, span: ir.Span, only: Sequence[str]) -> list[Json]:
    offers, problems = await queries.offers(asked.revision, span)
    if header := await queries.header_beside(asked.revision, span):
        more, _ = await queries.offers(asked.revision, header)
        offers = sorted(dict.fromkeys([*offers, *more]), key=lambda each: (each.action.order, each.span))
    for problem in problems:
        session.log(problem)
    offers = [each for each in offers if not only or _is_under(each.action.kind, only)]
    fixes = [each for each in offers if fixing.is_wanted(asked.revision, each)]
    # Editors apply the preferred fix without asking, so each function has one at most.
    preferred = {each.function: each for each in reversed(fixes)}
    return [_code_action(asked, each, preferred.get(each.function) is each) for each in offers]


def _code_action(asked: Asked, offered: Offered, preferred: bool) -> Json:
    function, action = offered
    result: Json = {"title": action.title, "kind": action.kind}
    if action.refusal is not None:
        return result | {"disabled": {"reason": action.refusal}}
    fixed = [
        asked.places.diagnostic(Placed(function.span.start, finding, level))
        for finding, level in (function.report.findings if action.code else ())
        if finding.code == action.code and finding.span.overlaps(action.span)
    ]
    if fixed:
        result["diagnostics"] = fixed
    if preferred and asked.places.client.get("text_document.code_action.is_preferred_support"):
        result["isPreferred"] = True
    first, last = (asked.revision.text.lines.number(end) + 1 for end in offered.span)
    return result | {"data": reference(asked, function, action.key) | {"lines": [first, last]}}


def _silencers(asked: Asked, diagnostics: Sequence[types.Diagnostic]) -> list[Json]:
    """One for each code and line among the findings that the editor asks about."""
    wanted = {(each.code, each.range.start.line) for each in diagnostics if each.source == SOURCE}
    actions = []
    for placed in asked.revision.findings() if wanted else ():
        code, offset = placed.finding.code, placed.base + placed.finding.span.start
        if (place := (code, asked.revision.text.lines.number(offset))) in wanted and code not in _NEVER_SILENCED:
            wanted.remove(place)
            action = {"title": f"Silence {code} on line {place[1] + 1} with a comment", "kind": SILENCE_KIND}
            data = reference(asked, None, "") | {"silence": code, "offset": offset}
            actions.append(action | {"diagnostics": [asked.places.diagnostic(placed)], "data": data})
    return actions


async def _add_edit(session: Session, asked: Asked, action: Json) -> None:
    try:
        action["edit"] = await _edit(session, asked, action["data"])
    except Refused as refusal:
        action["disabled"] = {"reason": str(refusal)}


async def _edit(session: Session, asked: Asked, data: Json) -> Json:
    """Raises `Refused`."""
    revision = asked.revision
    if "key" in data:
        await revision.linked(patient=False)
        function = next((each for each in revision.functions if each.span.start == data.get("offset")), None)
        if function is None:
            raise content_modified()
        edits = await queries.edits(revision, function, str(data["key"]))
    elif "silence" in data:
        code, offset = data["silence"], data.get("offset")
        if code not in known_codes() or type(offset) is not int or not 0 <= offset <= len(revision.text.content):
            raise JsonRpcInvalidParams("expected a code and an offset")
        edits = [silencing_edit(revision.text, asked.file.document.language, code, offset)]
    else:
        fixed = await session.files.fix_all(asked.file.document, revision)
        for problem in fixed.problems:
            session.log(problem)
        edits = ir.line_edits(revision.text.content, fixed.text)
    return asked.places.workspace_edit(edits, versioned=bool(session.can("workspace.workspace_edit.document_changes")))


def _file_of(session: Session, data: Json) -> OpenFile:
    if not isinstance(data, dict) or not isinstance(data.get("uri"), str):
        raise JsonRpcInvalidParams("expected an object with a `uri`")
    if data["uri"] not in session.files.files:
        raise request_failed("the file is not open")
    return session.files.files[data["uri"]]


async def _current_edit(session: Session, file: OpenFile, data: Json) -> Json:
    """Editors do not reliably reject a stale edit, so none is ever sent."""

    async def build(asked: Asked) -> Json:
        current = {"version": asked.places.version, "revision": asked.revision.serial}
        if any(data.get(name, value) != value for name, value in current.items()):
            raise content_modified()
        try:
            return await _edit(session, asked, data)
        except Refused as refusal:
            raise request_failed(f"this cannot be applied: {refusal}") from None

    await session.files.confirm(file)
    if (edit := await session.answer(file.name, build)) is None:
        raise request_failed("the file is not open")
    _require_unspent(file)
    return edit


def _require_unspent(file: OpenFile) -> None:
    """Nothing may be awaited between this and sending the edit."""
    if handover.spent_by(file, file.document.revision.text):
        raise content_modified()


async def resolve(session: Session, action: types.CodeAction) -> Json:
    """A key pressed twice asks twice, and the editor would apply both answers. So only the later gets the edit."""
    if action.edit or action.disabled:
        return action
    file, fix = _file_of(session, action.data), repr(action.data)
    session.resolving[fix] = action
    try:
        edit = await _current_edit(session, file, action.data)
    finally:
        if is_latest := session.resolving.get(fix) is action:
            del session.resolving[fix]
    if not is_latest:
        raise content_modified()
    return session.protocol.unstructure(action) | {"edit": edit}


async def apply(session: Session, data: Json) -> None:
    """Serves both commands. A click on a lens has nobody to show an error, so a failure becomes a message."""
    try:
        await _apply(session, _file_of(session, data), data)
    except JsonRpcException as error:
        session.tell(error.message, types.MessageType.Warning)


async def _apply(session: Session, file: OpenFile, data: Json) -> None:
    if not session.can("workspace.apply_edit"):
        raise request_failed("this editor takes no edits from a server; choose the fix among the code actions")
    text = file.document.revision.text
    try:
        edit = await _current_edit(session, file, data)
    except JsonRpcException:
        if handover.spent_by(file, text) == data:
            return  # The other half of a double-click has done what was asked.
        raise
    if any(edit["changes"].values() if "changes" in edit else edit["documentChanges"][0]["edits"]):
        await handover.send(session, file, data, edit)
    else:
        session.tell("there is nothing to fix")
