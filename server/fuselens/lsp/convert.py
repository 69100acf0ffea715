"""Between the workspace's offsets and findings, and the protocol's JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from lsprotocol import types

from fuselens import ir
from fuselens.lsp.capabilities import Capabilities
from fuselens.lsp.protocol import Json
from fuselens.rules.rule import Level
from fuselens.workspace.results import Placed
from fuselens.workspace.text import Text

SOURCE = "fuselens"
_FEW_CHANGES = 4
_SEVERITIES = {Level.ERROR: 1, Level.WARNING: 2, Level.INFORMATION: 3, Level.HINT: 4}


@dataclass(frozen=True)
class Places:
    """One version of a document, with columns as the client counts them."""

    uri: str
    version: int
    text: Text
    encoding: str
    client: Capabilities = field(default_factory=Capabilities)

    def offset(self, position: types.Position) -> int:
        return self.text.offset(position.line, position.character, self.encoding)

    def span(self, range_: types.Range) -> ir.Span:
        return ir.Span(*sorted((self.offset(range_.start), self.offset(range_.end))))

    def position(self, offset: int) -> Json:
        line, character = self.text.position(offset, self.encoding)
        return {"line": line, "character": character}

    def range(self, span: ir.Span, base: int = 0) -> Json:
        return {"start": self.position(base + span.start), "end": self.position(base + span.end)}

    def diagnostic(self, placed: Placed) -> Json:
        base, finding, _ = placed
        diagnostic = {
            "range": self.range(finding.span, base),
            "severity": _SEVERITIES[placed.level_in_editor],
            "code": finding.code,
            "source": SOURCE,
            "message": finding.message,
        }
        if finding.related and self.client.related_places:
            diagnostic["relatedInformation"] = [
                {"location": {"uri": self.uri, "range": self.range(related.span, base)}, "message": related.message}
                for related in finding.related
            ]
        if finding.unnecessary and self.client.fades:
            diagnostic["tags"] = [types.DiagnosticTag.Unnecessary.value]
        return diagnostic

    def workspace_edit(self, edits: Iterable[ir.Edit], *, versioned: bool) -> Json:
        changes = [{"range": self.range(edit.span), "newText": edit.text} for edit in edits]
        if versioned:
            return {"documentChanges": [{"textDocument": {"uri": self.uri, "version": self.version}, "edits": changes}]}
        return {"changes": {self.uri: changes}}


def changed(text: Text, changes: Sequence[types.TextDocumentContentChangeEvent], encoding: str) -> Text:
    for at in reversed(range(len(changes))):
        if not isinstance(changes[at], types.TextDocumentContentChangePartial):
            text, changes = Text(changes[at].text), changes[at + 1 :]
            break
    partial = [change for change in changes if isinstance(change, types.TextDocumentContentChangePartial)]
    if len(partial) > _FEW_CHANGES:
        return _changed_by_lines(text, partial, encoding)
    for change in partial:
        text = text.replaced(Places("", 0, text, encoding).span(change.range), change.text)
    return text


def _changed_by_lines(text: Text, changes: Iterable[types.TextDocumentContentChangePartial], encoding: str) -> Text:
    """Each change costs its own lines and the one above, whose CR a new LF may join."""
    lines = _lines_of(text)
    for change in changes:
        ends = change.range.start, change.range.end
        first = max(0, min(len(lines) - 1, *(each.line for each in ends)) - 1)
        after = max(each.line for each in ends) + 1
        part = Text("".join(lines[first:after]))
        span = ir.Span(*sorted(part.offset(each.line - first, each.character, encoding) for each in ends))
        new = _lines_of(part.replaced(span, change.text))
        lines[first:after] = new if after >= len(lines) else new[:-1]
    return Text("".join(lines))


def _lines_of(text: Text) -> list[str]:
    """With their ends. The last has none, and may be empty."""
    content = text.content
    return [content[start:end] for start, end in pairwise([*text.lines.starts, len(content)])]
