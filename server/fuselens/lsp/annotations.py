"""Inlay hints, lenses, hovers and highlights."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from lsprotocol import types

from fuselens import ir
from fuselens.lsp import actions, views
from fuselens.lsp.diagnostics import can_refresh, refresh
from fuselens.lsp.protocol import Json
from fuselens.lsp.session import Asked, Session
from fuselens.render import lines, markdown
from fuselens.render.annotation import Hint, Lens
from fuselens.workspace import queries
from fuselens.workspace.held_hints import HeldHints
from fuselens.workspace.jobs import Annotations
from fuselens.workspace.preview import LARGE_CHARACTERS
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.workspace import OpenFile

HIGHLIGHT = "fuselens.highlight"

_MAX_LINES_NAMED = 20
_UNSURE = "Some of the functions that this one calls are still being read. Until then they may do anything."
_held: WeakKeyDictionary[OpenFile, HeldHints] = WeakKeyDictionary()


async def _annotations(
    session: Session, asked: Asked, span: ir.Span | None, method: str
) -> dict[Function, Annotations]:
    """`method` is the request that makes the client ask again."""

    revision, patient = asked.revision, not can_refresh(session, method)

    async def refresh_when_whole() -> None:
        await session.answer(asked.places.uri, partial(_when_whole, span), follow=True)
        refresh(session, method)

    found, whole = await _early(revision, span, patient), False
    if found is None:
        asking = queries.annotations(revision, span, patient=patient)
        answer = await (asking if patient else revision.promptly(asking))
        found, whole = answer or ((await queries.annotated(revision, revision.on_screen(), patient=False))[0], False)
    if not whole and not patient:
        session.in_background((asked.file, method), refresh_when_whole())
    return found


async def _when_whole(span: ir.Span | None, asked: Asked) -> None:
    """The span may be out of date by now, so only a file that is too large to wait for goes by it."""
    await queries.annotations(
        asked.revision, span if len(asked.revision.text.content) > LARGE_CHARACTERS else None, patient=True
    )


async def _early(revision: Revision, span: ir.Span | None, patient: bool) -> dict[Function, Annotations] | None:
    """None unless the functions there could be analysed before the rest of the file."""
    if span is None:
        return None
    revision.look_at(span)
    functions = await revision.previewed(span)
    found, whole = await queries.annotated(revision, functions, patient=patient) if functions else ({}, True)
    if revision.is_linked or not functions or (patient and not (whole and len(found) == len(functions))):
        return None
    return {one: _as_unsure(each) if one.is_unsure else each for one, each in found.items()}


def _as_unsure(annotations: Annotations) -> Annotations:
    hints = [replace(hint, tooltip=f"{hint.tooltip}\n\n{_UNSURE}".lstrip()) for hint in annotations.hints]
    return replace(annotations, hints=hints)


async def inlay_hints(session: Session, params: types.InlayHintParams) -> Json:
    async def hints(asked: Asked) -> list[Json]:
        span = asked.places.span(params.range)
        found = await _annotations(session, asked, span, types.WORKSPACE_INLAY_HINT_REFRESH)
        fresh = {function: annotations.hints for function, annotations in found.items()}
        steady = _held.setdefault(asked.file, HeldHints()).steady(asked.revision, asked.file.document.language, fresh)
        return [
            _hint(asked, function, hint)
            for function, its_hints in steady.items()
            for hint in its_hints
            if span.holds(function.span.start + hint.offset)
        ]

    return await session.answer(params.text_document.uri, hints, follow=True)


def _hint(asked: Asked, function: Function, hint: Hint) -> Json:
    base = function.span.start
    # Neither language has these brackets, so a hint is not taken for code where it has no colour of its own.
    result = {"position": asked.places.position(base + hint.offset), "label": f"«{hint.label}»", "paddingLeft": True}
    if hint.tooltip:
        result["tooltip"] = _markdown(asked, hint.tooltip, base)
    return result


def _markdown(asked: Asked, text: str, base: int) -> Json:
    def address(offset: int) -> str:
        uri = asked.places.uri.replace("(", "%28").replace(")", "%29").replace(" ", "%20")
        return f"{uri}#L{asked.revision.text.lines.number(base + offset) + 1}"

    text = lines.numbered(text, asked.revision.text.lines.number(base) + 1)
    if not asked.places.client.markdown:
        return {"kind": "plaintext", "value": markdown.plain(text)}
    return {"kind": "markdown", "value": markdown.resolve_links(text, address) if "](offset:" in text else text}


async def code_lenses(session: Session, params: types.CodeLensParams) -> Json:
    async def lenses(asked: Asked) -> list[Json]:
        found = await _annotations(session, asked, None, types.WORKSPACE_CODE_LENS_REFRESH)
        return [
            _lens(asked, function, lens)
            for function, annotations in found.items()
            for lens in annotations.lenses
            if not queries.is_silenced(asked.revision, function, lens)
        ]

    return await session.answer(params.text_document.uri, lenses, follow=True)


def _lens(asked: Asked, function: Function, lens: Lens) -> Json:
    places, base = asked.places, function.span.start
    where = places.range(lens.span, base)
    if lens.offer:
        command, argument = actions.APPLY_FIX, actions.reference(asked, function, lens.offer)
    elif lens.view and not lens.highlights:
        command, argument = views.SHOW_VIEW, {"uri": places.uri, "position": where["start"], "view": lens.view}
    else:
        ranges = [places.range(span, base) for span in lens.highlights] or [where]
        command, argument = HIGHLIGHT, {"uri": places.uri, "ranges": ranges}
    first_line = asked.revision.text.lines.number(base) + 1
    title, tooltip = (lines.numbered(text, first_line) for text in (lens.title, lens.tooltip or lens.title))
    return {
        "range": where,
        "command": {"title": title, "tooltip": tooltip, "command": command, "arguments": [argument]},
        "data": {"name": f"{function.name}: {lines.without_numbers(lens.title)}"},
    }


async def hover(session: Session, params: types.HoverParams) -> Json:
    async def described(asked: Asked) -> Json:
        if not (found := await queries.hover(asked.revision, asked.places.offset(params.position))):
            return None
        base, hover = found
        text = markdown.without_links(hover.markdown) if session.options.get("hoverLinks") is False else hover.markdown
        return {"contents": _markdown(asked, text, base), "range": asked.places.range(hover.span, base)}

    return await session.answer(params.text_document.uri, described)


async def document_highlights(session: Session, params: types.DocumentHighlightParams) -> Json:
    async def highlights(asked: Asked) -> Json:
        spans = await queries.highlights(asked.revision, asked.places.offset(params.position))
        # Null lets the editor turn to another server.
        return [{"range": asked.places.range(span), "kind": types.DocumentHighlightKind.Text} for span in spans] or None

    return await session.answer(params.text_document.uri, highlights)


async def highlight(session: Session, argument: Json) -> None:
    """For clients that do not draw the highlights themselves."""
    ranges = session.protocol.structure(argument, "ranges", list[types.Range])
    numbers = sorted({each.start.line + 1 for each in ranges})
    named = ", ".join(map(str, numbers[:_MAX_LINES_NAMED])) + (", ..." if len(numbers) > _MAX_LINES_NAMED else "")
    session.tell(f"see {'line' if len(numbers) == 1 else 'lines'} {named}")
    if ranges and argument.get("uri") in session.files.files and session.can("window.show_document.support"):
        params = types.ShowDocumentParams(uri=argument["uri"], selection=ranges[0])
        await session.request(types.WINDOW_SHOW_DOCUMENT, params)
