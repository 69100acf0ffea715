"""The editor through which every rewrite changes code."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from fuselens import ir
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.labels import labels_of
from fuselens.analysis.loops.index import IndexExpr
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.hosting import why_not_edited
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.edit import clauses, declarators, printing, removal
from fuselens.edit import tree as t
from fuselens.edit.dialect import dialect
from fuselens.edit.hidden import (
    require_no_directive,
    require_own_text,
    require_separable,
    require_visible,
    require_written,
)
from fuselens.edit.layout import layout
from fuselens.edit.lifting import Lifter
from fuselens.edit.run import Extent, Run
from fuselens.edit.substitution import Conversion, substitution
from fuselens.edit.tree import Item

_Splice = Callable[[Sequence[ir.Edit]], ir.Edit]
"""Prints statements, given the smaller edits to the user's text among them."""


class Draft:
    """Changes to one function, stated on its nodes.

    A change raises `Refused` where a macro or a preprocessor line hides what it would touch. Comments are never lost,
    and changes inside removed code are dropped. A draft ends as `edits`; or it serves to make a changed copy of some
    code, with `copy` or `text_of`, while the code itself stays as it is.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject, self._function, self._layout = subject, subject.function, layout(subject)
        self._changes: dict[ir.Edit, ir.Span] = {}
        """Each with the span of the code that it is about."""
        self._replacements: dict[ir.Span, str] = {}
        self._superseded: set[ir.Span] = set()
        self._erased: dict[ir.Span, None] = {}
        self._removed: dict[ir.Stmt | ir.Declarator, None] = {}
        self._additions: dict[ir.Stmt, list[Item]] = {}
        self._splices: list[tuple[ir.Span, _Splice]] = []

    def __bool__(self) -> bool:
        return bool(self._changes or self._erased or self._removed or self._additions or self._splices)

    # Expressions

    def replace(self, node: ir.Node, text: str) -> None:
        """Replaces an expression, a declarator or a simple statement. `text` has its parentheses, and no `;`."""
        require_visible(self._function, node)
        if isinstance(node, ir.Declarator):
            self._require_editable(node)
        elif isinstance(node, ir.Stmt):
            require_separable(self.subject, [node])
            text += dialect(self.subject).terminator
        if self._replacements.setdefault(node.span, text) != text:
            raise Refused(f"a macro uses `{ir.excerpt(self._function, node.span)}` in more than one way", node.span)
        self._change([removal.overwrite(self.subject, node.span, text)], node)

    def replace_whole(self, node: ir.Expr, text: str) -> None:
        """As `replace`, for text that owes nothing to the old: changes inside the node are dropped."""
        self._superseded.add(node.span)
        self.replace(node, text)

    def surround(self, node: ir.Node, before: str = "", after: str = "") -> None:
        require_visible(self._function, node)
        ends = zip(node.span, (before, after), strict=True)
        self._change([ir.Edit(ir.Span(offset, offset), text) for offset, text in ends if text], node)

    def keep_only(self, whole: ir.Node, part: ir.Node) -> None:
        """Puts a part of an expression or a statement in its place."""
        require_visible(self._function, whole)
        require_visible(self._function, part)
        for end in (ir.Span(whole.span.start, part.span.start), ir.Span(part.span.end, whole.span.end)):
            if end.start < end.end:
                self._erase(end)

    def substitute(
        self, roots: Sequence[ir.Node], symbol: ir.Symbol, value: IndexExpr, conversion: Conversion | None = None
    ) -> None:
        """Puts `value` in the place of each use of a variable, and folds a constant next to it."""
        if conversion or not value.is_just(symbol.name):
            for edit in substitution(self.subject, roots, symbol, value, conversion):
                self._changes[edit] = edit.span

    # Declarations

    def rename(self, symbol: ir.Symbol, name: str) -> None:
        """Renames a variable that the function declares."""
        spans = {use.span for use in nodes_of(self.subject, ir.Name) if use.symbol is symbol}
        spans |= {pragma.span for pragma in nodes_of(self.subject, ir.Pragma) if symbol in pragma.symbols}
        spans.add(symbol.declared or ir.Span(0, 0))
        if symbol.obscured or any(self._function.text_of(span) != symbol.name for span in spans):
            raise Refused(f"a macro or a pragma names `{symbol.name}`", symbol.declared)
        self._changes |= {ir.Edit(span, name): span for span in spans}

    def declare_beside(self, declarator: ir.Declarator, names: Sequence[str]) -> None:
        """Declares more variables of the same type."""
        self._require_editable(declarator)
        self._change([declarators.twins(self.subject, declarator, names)], declarator)

    def drop_initialiser(self, declarator: ir.Declarator) -> None:
        self._erase(declarators.initialiser_span(self.subject, declarator))

    def keep_initialiser(self, declaration: ir.Declare) -> None:
        """Turns the declaration of one variable into a statement of its initialiser."""
        (declarator,) = declaration.declarators
        self._require_editable(declarator)
        start, end = declarators.value_span(self.subject, declarator)
        self._erase(ir.Span(declaration.span.start, start))
        if not isinstance(declarator.value, ir.Call | ir.Increment | ir.Assign):  # Compilers warn of an unused value.
            self._change([ir.Edit(ir.Span(start, start), "(void)("), ir.Edit(ir.Span(end, end), ")")], declarator)

    def assign_instead(self, declarator: ir.Declarator, target: str) -> None:
        """Turns a declarator with an initialiser into an assignment to another variable."""
        self._require_editable(declarator)
        self._change(declarators.as_assignment(self.subject, declarator, target), declarator)

    def restrict(self, parameter: ir.Symbol) -> bool:
        """Adds `restrict` to a parameter, if that can be written."""
        if edit := declarators.restricting(self._function, parameter):
            self._changes[edit] = edit.span
        return bool(edit)

    # Statements

    def remove(self, nodes: Iterable[ir.Stmt | ir.Declarator]) -> None:
        self._removed |= dict.fromkeys(nodes)

    def remove_else(self, branch: ir.If) -> None:
        """Removes an `else` whose statements are all removed, unless it is needed to part two `if`s."""
        if span := removal.else_span(self.subject, branch):
            self._erase(span)

    def put_before(self, statement: ir.Stmt, items: Sequence[Item]) -> None:
        """The items go above its comments and idle labels, after any that were put there earlier."""
        require_visible(self._function, statement)
        require_separable(self.subject, [statement])
        self._additions.setdefault(statement, []).extend(items)

    def put_after(self, statement: ir.Stmt, items: Sequence[Item]) -> None:
        """The statement must stand in braces, or in pseudocode."""
        assert not self._bare_body(statement)
        require_separable(self.subject, [statement])
        column = self._layout.column(statement.span.start)
        self._change([printing.below(self.subject, statement.span, items, column)], parents(self.subject)[statement])

    def put_first(self, block: ir.Block, items: Sequence[Item]) -> None:
        """Puts items just inside the opening brace of a block."""
        require_written(self._function, block)
        brace = ir.Span(block.span.start, block.span.start + 1)
        column = self._layout.home_of(block, self._layout.column(brace.start) + self._layout.step)
        self._change([printing.below(self.subject, brace, items, column)], block)

    def put_pragma(self, statement: ir.Stmt, text: str) -> None:
        """`text` is what follows `#pragma`."""
        require_written(self._function, statement)
        start, line = statement.span.start, t.Directive(text)
        self._change([printing.above(self.subject, start, [line], self._layout.column(start))], statement)

    def change_clauses(self, pragma: ir.Pragma, added: Sequence[str], unshared: Collection[str], dropped: str) -> None:
        """Adds clauses, takes variables out of the `shared` lists, and drops one clause that has no argument."""
        self._change(clauses.changes(self.subject, pragma, added, unshared, dropped), pragma)

    def replace_statements(self, statements: Sequence[ir.Stmt], items: Sequence[Item]) -> None:
        """Puts items in the place of neighbouring statements, with the braces that they then need."""
        require_separable(self.subject, statements)
        span = ir.Span(statements[0].span.start, statements[-1].span.end)
        require_no_directive(self.subject, span)
        body = self._bare_body(statements[0])
        if body and not t.is_one_statement(items):
            self._splices.append(self._braced(body, statements, items))
            return
        block, lines = parents(self.subject)[statements[0]], self._layout
        siblings = ir.children(block)
        follows_label = any(
            isinstance(one, ir.Label | ir.Case) for one in siblings[: siblings.index(statements[0])][-1:]
        )
        if follows_label and t.declares(t.code(items)[:1]) and not isinstance(statements[0], ir.Declare):
            items = [t.Simple(""), *items]  # Before C23, no declaration may follow a label.
        place = t.Place(lines.with_margin(span), lines.column_of(statements))
        joined = lines.same_line(block.span.start, span.start) and not lines.starts_line(span.start)
        self._splices.append((place.span, partial(printing.in_place_of, self.subject, place, items, joined=joined)))

    def open(self, extent: Extent) -> Run:
        """Opens statements to be rearranged."""
        run = Run(self.subject, extent)
        self.rewrite(run.place, run.root)
        return run

    def rewrite(self, place: t.Place, body: t.Body) -> None:
        """Whatever `body` holds in the end is printed in this place."""
        self._splices.append((place.span, lambda edits: printing.in_place_of(self.subject, place, body.items, edits)))

    # Results

    def edits(self) -> list[ir.Edit]:
        edits, splices = self._small_edits(), list(self._splices)
        for statement, items in self._additions.items():
            if self._goes_with_more(statement):
                continue
            first = (*labels_of(self.subject, statement), statement)[0]
            if body := self._bare_body(statement):
                splices.append(self._braced(body, [], items))
            else:
                start = first.span.start
                start = self._layout.with_comments(first.span).start if self._layout.starts_line(start) else start
                edits.insert(0, printing.above(self.subject, start, items, self._layout.column(statement.span.start)))
        for span, splice in sorted(splices, key=lambda pair: pair[0].end - pair[0].start):
            inside = [edit for edit in edits if span.covers(edit.span) and edit.span != (span.start, span.start)]
            edits = [*(edit for edit in edits if edit not in inside), splice(inside)]
        return sorted(edits, key=lambda edit: edit.span)

    def edits_from(self, original: Subject) -> list[ir.Edit]:
        """The edits of an earlier version of the function that lead to the same text."""
        return ir.line_edits(original.function.text, ir.apply_edits(self._function.text, self.edits()))

    def applied(self) -> Subject:
        """The function after the changes, for another rewrite to build on."""
        return self.subject.rewritten(self.edits())

    def copy(self, statements: Sequence[ir.Stmt], span: ir.Span, comments: bool = True) -> list[Item]:
        """Neighbouring statements with the changes made, and with the comments and blank lines of `span` if wanted."""
        require_no_directive(self.subject, span)
        block = parents(self.subject)[statements[0]] if statements else None
        home = self._layout.column_of(statements) if statements else self._layout.column(span.start)
        if isinstance(block, ir.Block):
            require_own_text(self.subject, statements)
            home = self._layout.home_of(replace(block, statements=list(statements)), home)
        lifter, items = Lifter(self.subject, ()), list[Item]()
        edits = self.edits() if comments else self._uncommented(span)
        for item in lifter.items(statements, span, home):
            if isinstance(item, t.Text) and item.place and all(node in self._removed for node in item.nodes):
                items += lifter.notes(item.place.span, home)
            else:
                items.append(replace(item, edits=edits) if isinstance(item, t.Text) else item)
        return items if comments else t.code(items)

    def text_of(self, node: ir.Node) -> str:
        """An expression or a declarator with the changes made, on one line and without its comments."""
        require_visible(self._function, node)
        require_no_directive(self.subject, node.span)
        inside = (edit for edit in self._uncommented(node.span) if node.span.covers(edit.span))
        edits = (ir.Edit(edit.span.shifted(-node.span.start), edit.text) for edit in inside)
        return self._layout.on_one_line(ir.apply_edits(self._function.text_of(node.span), edits))

    def _change(self, edits: Iterable[ir.Edit], about: ir.Node) -> None:
        for edit in edits:
            require_no_directive(self.subject, edit.span)
            self._changes[edit] = about.span

    def _erase(self, span: ir.Span) -> None:
        require_no_directive(self.subject, span)
        self._erased[span] = None

    def _require_editable(self, declarator: ir.Declarator) -> None:
        if cause := why_not_edited(self.subject, declarator):
            raise Refused(cause, declarator.span)

    def _small_edits(self) -> list[ir.Edit]:
        """The edits that print none of the user's statements again."""
        gone = {*self._erased, *(node.span for node in self._removed)}
        removed = [node for node in self._removed if not self._goes_with_more(node)]
        for node in removed:
            require_no_directive(self.subject, node.span)
            if isinstance(node, ir.Declarator):
                self._require_editable(node)

        def stands(about: ir.Span) -> bool:
            return not any(span.covers(about) for span in (*gone, *self._superseded - {about}))

        return [
            *(edit for edit, about in self._changes.items() if stands(about)),
            *(
                removal.erase(self.subject, span)
                for span in self._erased
                if not any(s.covers(span) for s in gone - {span})
            ),
            *removal.remove(self.subject, removed),
        ]

    def _goes_with_more(self, node: ir.Node) -> bool:
        """It lies inside code that is removed."""
        is_erased = any(span.covers(node.span) for span in self._erased)
        return is_erased or not self._removed.keys().isdisjoint(ancestors(self.subject, node))

    def _uncommented(self, span: ir.Span) -> list[ir.Edit]:
        edits = self.edits()
        drops = removal.without_comments(self.subject, span)
        return edits + [drop for drop in drops if not any(drop.span.overlaps(edit.span) for edit in edits)]

    def _bare_body(self, statement: ir.Stmt) -> ir.Block | None:
        """The body that a statement stands in, if that has no braces and so no room for another."""
        block = parents(self.subject)[statement]
        assert isinstance(block, ir.Block)
        return block if self._function.language is ir.Language.C and not block.braced else None

    def _braced(self, body: ir.Block, replaced: Sequence[ir.Stmt], items: Sequence[Item]) -> tuple[ir.Span, _Splice]:
        """Gives a body braces, with the items in the place of its last statements, or else before them all."""
        owner, lines = parents(self.subject)[body], self._layout
        require_visible(self._function, owner)
        is_under_pragma = isinstance(owner, ir.Pragma)
        if isinstance(owner, ir.Pragma) and (
            isinstance(body.statements[-1], ir.Loop) or "atomic" in owner.text.split()
        ):
            raise Refused(f"`#pragma {owner.text}` needs its statement as it is", owner.line)
        whole = lines.with_comments(body.span)
        start = len(self._function.text[: whole.start].rstrip())
        kept = body.statements[: len(body.statements) - len(replaced)]
        own = ir.Span(whole.start, replaced[0].span.start if replaced else whole.end)
        old = Draft(self.subject).copy(kept, own)
        inside = [*old, *items] if replaced else [*items, *old]
        place = t.Place(ir.Span(start, whole.end), lines.column((body if is_under_pragma else owner).span.start))
        follows_comment = any(comment.end == start for comment in self._function.comments)
        joined = not (follows_comment or is_under_pragma or lines.puts_brace_below)
        return place.span, partial(printing.in_place_of, self.subject, place, [t.block(inside)], joined=joined)
