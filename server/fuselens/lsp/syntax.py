"""Document symbols, colours and folds for pseudocode. C has its own servers for these."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types

from fuselens import ir
from fuselens.frontend import pseudocode
from fuselens.lsp.convert import Places
from fuselens.lsp.protocol import Json
from fuselens.lsp.session import Asked, Session
from fuselens.workspace.reading import in_front_end_thread
from fuselens.workspace.text import MAX_CHARACTERS

LEGEND = types.SemanticTokensLegend(token_types=list(pseudocode.TOKEN_TYPES), token_modifiers=[])


async def _for_pseudocode(session: Session, uri: str, compute: Callable[[Places], Json]) -> Json:
    async def computed(asked: Asked) -> Json:
        if asked.file.document.language is ir.Language.PSEUDOCODE and len(asked.places.text.content) <= MAX_CHARACTERS:
            return await in_front_end_thread(partial(compute, asked.places))
        return None

    return await session.answer(uri, computed, follow=True)


async def document_symbols(session: Session, params: types.DocumentSymbolParams) -> Json:
    nested = session.can("text_document.document_symbol.hierarchical_document_symbol_support")

    def symbols(places: Places) -> Json:
        found = pseudocode.document_symbols(places.text.content)
        return [_symbol(places, each) for each in found] if nested else _flat(places, found)

    return await _for_pseudocode(session, params.text_document.uri, symbols)


def _symbol(places: Places, symbol: Any) -> Json:
    return {
        "name": symbol.name,
        "kind": types.SymbolKind[symbol.kind],
        "range": places.range(symbol.span),
        "selectionRange": places.range(symbol.name_span),
        "children": [_symbol(places, child) for child in symbol.children],
    }


def _flat(places: Places, symbols: Any) -> list[Json]:
    found = []
    for symbol in symbols:
        location = {"uri": places.uri, "range": places.range(symbol.span)}
        found.append({"name": symbol.name, "kind": types.SymbolKind[symbol.kind], "location": location})
        found += _flat(places, symbol.children)
    return found


async def folding_ranges(session: Session, params: types.FoldingRangeParams) -> Json:
    def ranges(places: Places) -> Json:
        lines = (map(places.text.lines.number, span) for span in pseudocode.folds(places.text.content))
        return [{"startLine": first, "endLine": last} for first, last in lines]

    return await _for_pseudocode(session, params.text_document.uri, ranges)


async def semantic_tokens(session: Session, params: types.SemanticTokensParams) -> Json:
    return await _for_pseudocode(session, params.text_document.uri, _tokens)


def _tokens(places: Places) -> Json:
    data: list[int] = []
    last_line = last_column = 0
    for span, kind in pseudocode.semantic_tokens(places.text.content):
        (line, column), (_, end) = (places.text.position(offset, places.encoding) for offset in span)
        step = column - last_column if line == last_line else column
        data += [line - last_line, step, end - column, LEGEND.token_types.index(kind), 0]
        last_line, last_column = line, column
    return {"data": data}
