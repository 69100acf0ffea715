"""A file's findings as a list to work through."""

from lsprotocol import types

from fuselens import ir
from fuselens.lsp.protocol import Json
from fuselens.lsp.session import Asked, Session

FINDINGS = "fuselens/findings"


async def findings(session: Session, params: Json) -> Json:
    """Faults come first, and then the greatest gains."""

    async def listed(asked: Asked) -> list[Json]:
        await asked.revision.analysed(patient=False)
        ranked: list[tuple[int, float, int, Json]] = []
        for placed in asked.revision.findings():
            start = placed.base + placed.finding.span.start
            functions = asked.revision.functions_in(ir.Span(start, start))
            item = asked.places.diagnostic(placed) | {"function": functions[-1].name if functions else None}
            ranked.append((item["severity"], -placed.finding.gain, len(ranked), item))
        return [item for *_, item in sorted(ranked)]

    uri = session.protocol.structure(params, "textDocument", types.TextDocumentIdentifier).uri
    return await session.answer(uri, listed, follow=True) or []
