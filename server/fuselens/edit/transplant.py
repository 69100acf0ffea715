"""Carries code from one function into another, and sets it out in the other's layout."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import bare_text
from fuselens.edit import printing
from fuselens.edit.draft import Draft
from fuselens.edit.hidden import require_no_directive, require_separable, require_written, uses_in_sight
from fuselens.edit.layout import layout

Lines = list[tuple[int, int, str]]
"""For each line, its levels of indentation, the blanks beyond those, and its text."""

_WORDS_OF_CLAUSES = frozenset({"min", "max", "none", "shared", "dynamic", "guided", "runtime", "simd", "parallel"})
_RESTRICT = re.compile(r"\b\w*restrict\w*[ \t]*", re.IGNORECASE)


def new_lines(*texts: str) -> Lines:
    return [(0, 0, text) for text in texts]


def lines_of(subject: Subject, text: str, home: int = 0) -> Lines:
    """Text in a function's layout, whose first level is indented by `home`."""
    step, found = layout(subject).step, Lines()
    for line in ir.LINE_END.split(text.strip("\r\n")):
        code = line.lstrip(" \t")
        column = len(line[: len(line) - len(code)].expandtabs()) - home
        found.append((*divmod(max(column, 0), step), code.rstrip(" \t")))
    return found


class Excerpt(Draft):
    """Changes to code that is to stand in another function."""

    def rename(self, symbol: ir.Symbol, name: str) -> None:
        """Pragmas get the new name too. Uses that have been given other text keep that."""
        function, body = self._function, self._function.body
        pragmas = [one for one in ir.find(ir.Pragma, body) if symbol in one.symbols]
        roots = [one for one in ir.find(ir.Name, body) if one.symbol is symbol] if pragmas else [body]
        spans = {use.span for use in uses_in_sight(self.subject, roots, symbol)}
        word = re.compile(rf"(?<![\w.>]){re.escape(symbol.name)}\b(?!\s*\()")
        for pragma in pragmas:
            require_written(function, pragma)
            clauses = function.text.find("(", *pragma.line)
            if not pragma.text.startswith("omp") or clauses < 0 or symbol.name in _WORDS_OF_CLAUSES:
                raise Refused(f"`{symbol.name}` needs another name in the caller, and a pragma uses it")
            spans.update(ir.Span(*found.span()) for found in word.finditer(function.text, clauses, pragma.line.end))
        spans.update(filter(None, [symbol.declared]))
        if symbol.obscured or any(function.text_of(span) != symbol.name for span in spans):
            raise Refused(f"`{symbol.name}` needs another name in the caller, and a macro or a type uses it")
        self._changes |= {ir.Edit(span, name): span for span in spans}

    def relabel(self, label: ir.Label, name: str) -> None:
        self._changes[ir.Edit(ir.Span(label.span.start, label.span.start + len(label.name)), name)] = label.span

    def unrestrict(self, declarator: ir.Declarator) -> None:
        """Its promise would hold to the end of the caller's block."""
        if name := declarator.symbol.declared:
            for found in _RESTRICT.finditer(bare_text(self.subject), declarator.span.start, name.start):
                self._changes[ir.Edit(ir.Span(*found.span()), "")] = declarator.span

    def lines(self, statements: Sequence[ir.Stmt], span: ir.Span, comments: bool = True) -> Lines:
        items = self.copy(statements, span, comments)
        return lines_of(self.subject, printing.printed(self.subject, items)) if items else []


def _set_out(subject: Subject, lines: Lines, column: int) -> str:
    """Without the first line's margin."""
    own = layout(subject)
    indented = (text and own.margin(column + levels * own.step + blanks) + text for levels, blanks, text in lines)
    return own.newline.join(indented).lstrip(" \t")


def _home(subject: Subject, block: ir.Block) -> int:
    lines = layout(subject)
    return lines.home_of(block, lines.column(block.span.start) + lines.step)


def spread(subject: Subject, block: ir.Block, statements: Sequence[ir.Stmt]) -> Subject:
    """Gives some statements of a block lines of their own, and all of them if the block stands on one line."""
    require_written(subject.function, block)
    lines, text, edits = layout(subject), subject.function.text, []
    chosen = set(block.statements if lines.same_line(*block.span) else statements)
    column, closer = _home(subject, block), block.span.end - 1
    for above, below in zip([None, *block.statements], [*block.statements, None], strict=True):
        start = below.span.start if below else closer
        is_tied = isinstance(above, ir.Label) or (above and above.span.end > start)
        if (above in chosen or below in chosen) and not lines.starts_line(start) and not is_tied:
            margin = lines.margin(column if below else lines.column(block.span.start))
            edits.append(ir.Edit(ir.Span(len(text[:start].rstrip(" \t")), start), lines.newline + margin))
    return subject.rewritten(edits) if edits else subject


def around(subject: Subject, statement: ir.Stmt, call: ir.Call, value: str) -> str:
    """The statement on one line, with a value in the place of its call."""
    code = bare_text(subject)
    parts = code[statement.span.start : call.span.start], value, code[call.span.end : statement.span.end]
    return layout(subject).on_one_line("".join(parts))


def in_place_of(subject: Subject, statement: ir.Stmt, declarations: Lines, rest: Lines) -> Subject:
    """The statement has its line to itself. Its comments go below the declarations, which fusion may move."""
    function, own, block = subject.function, layout(subject), parents(subject)[statement]
    assert isinstance(block, ir.Block)
    require_separable(subject, [statement])
    require_no_directive(subject, span := own.with_comments(statement.span))
    column = _home(subject, block)
    comments = [line for one in own.comments_in(span) for line in lines_of(subject, function.text_of(one), column)]
    above = block.statements[: block.statements.index(statement)][-1:]
    if declarations and any(isinstance(one, ir.Label | ir.Case) for one in above):
        declarations = new_lines(";") + declarations  # Before C23, no declaration may follow a label.
    ending = "" if function.text[span.end :].lstrip(" \t")[0] in "\r\n" else own.newline
    return subject.rewritten([ir.Edit(span, _set_out(subject, declarations + comments + rest, column) + ending)])


def note_above(subject: Subject, statement: ir.Node, text: str) -> Subject:
    lines = layout(subject)
    start = (
        lines.with_comments(statement.span).start if lines.starts_line(statement.span.start) else statement.span.start
    )
    return subject.rewritten(
        [ir.Edit(ir.Span(start, start), f"/* {text} */{lines.newline}{lines.margin(lines.column(start))}")]
    )


def below_comment(subject: Subject, comment: ir.Span, lines: Lines) -> Subject:
    """The comment ends its line."""
    own = layout(subject)
    column = own.column(comment.start)
    text = own.newline + own.margin(column) + _set_out(subject, lines, column)
    return subject.rewritten([ir.Edit(ir.Span(comment.end, comment.end), text)])


def refilled(subject: Subject, block: ir.Block, lines: Lines) -> Subject:
    """Gives other contents to a block that a rewrite has made."""
    own, column = layout(subject), _home(subject, block)
    text = own.margin(column) + _set_out(subject, lines, column)
    closer = own.margin(own.column(block.span.end - 1))
    return subject.rewritten([ir.Edit(block.span, own.newline.join(["{", text, closer + "}"]))])


def declare_first(draft: Draft, block: ir.Block, declarations: Sequence[str]) -> None:
    """Below the comments that open the block, since one may mark it as a fallback."""
    own = layout(draft.subject)
    end = own.newline + own.margin(_home(draft.subject, block))
    draft.surround(block.statements[0], before="".join(f"{one};{end}" for one in declarations))
