"""Cheap questions about statements, for deciding where a transformation is available."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Flag, auto
from functools import cached_property

from fuselens import ir
from fuselens.analysis.flow import parents, statements
from fuselens.analysis.gotos import enclosing, gotos_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, is_watched, named, plain_scalars
from fuselens.rewrite.draft.price import own_size
from fuselens.rewrite.draft.written import (
    always_leaves,
    bare_text,
    cleaned_up,
    declared_by,
    is_same,
    is_unseen_macro,
    kept_literal,
    may_mention,
    names_in,
    restricted,
    truth,
    type_words,
)


class Holds(Flag):
    """What is in a statement, at any depth."""

    NOTHING = 0
    LABEL = auto()
    CASE = auto()
    BREAK = auto()
    CONTINUE = auto()
    """These three only if they belong to a statement outside."""
    STATIC = auto()
    ENTRY = LABEL | CASE
    EXIT = BREAK | CONTINUE


_OWN = {ir.Label: Holds.LABEL, ir.Case: Holds.CASE, ir.Break: Holds.BREAK, ir.Continue: Holds.CONTINUE}


class Survey:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.function = subject, subject.function
        self._parents = parents(subject)
        self._holds: dict[ir.Stmt, Holds] = {}
        self._sizes: dict[ir.Stmt, int] = {}
        self._places: dict[ir.Stmt, int] = {}
        self._directives = sorted(self.function.directives)
        for statement in reversed(statements(subject)):
            self._summarise(statement)
        self.has_directives = any(self.function.body.span.covers(span) for span in self._directives)

    @cached_property
    def may_hide_jumps(self) -> bool:
        """Some jumps to a label may be out of sight."""
        subject = self.subject
        is_computed = any(jump.label is None for jump in gotos_of(subject))
        is_hidden = self.function.may_jump_otherwise or bool(nodes_of(subject, ir.Opaque, ir.OpaqueExpr))
        return is_computed or is_hidden or any(map(is_unseen_macro, statements(subject)))

    def _summarise(self, statement: ir.Stmt) -> None:
        parts = [part for part in ir.children(statement) if isinstance(part, ir.Stmt)]
        holds = _OWN.get(type(statement), Holds.NOTHING)
        for place, part in enumerate(parts):
            holds |= self._holds[part]
            self._places[part] = place
        if isinstance(statement, ir.Loop | ir.Switch):
            holds &= ~(Holds.EXIT if isinstance(statement, ir.Loop) else Holds.BREAK | Holds.CASE)
        elif isinstance(statement, ir.Opaque) and statement.jumps:
            holds |= Holds.LABEL | Holds.EXIT
        elif is_unseen_macro(statement):
            holds |= Holds.EXIT
        elif any(not symbol.automatic for symbol in declared_by(statement)):
            holds |= Holds.STATIC
        self._holds[statement] = holds
        self._sizes[statement] = own_size(statement) + sum(self._sizes[part] for part in parts)

    def holds(self, kinds: Holds, *roots: ir.Stmt | None) -> bool:
        return any(root and self._holds[root] & kinds for root in roots)

    def size(self, *roots: ir.Stmt | None) -> int:
        return sum(self._sizes[root] for root in roots if root)

    def block_of(self, statement: ir.Stmt) -> ir.Block | None:
        block = self._parents.get(statement)
        return block if isinstance(block, ir.Block) else None

    def holder_of(self, statement: ir.Stmt) -> ir.Stmt | None:
        """The statement whose body this one is directly in."""
        block = self.block_of(statement)
        holder = self._parents.get(block) if block else None
        return holder if isinstance(holder, ir.Stmt) else None

    def place_of(self, statement: ir.Stmt) -> int:
        return self._places[statement]

    def neighbour(self, statement: ir.Stmt, by: int) -> ir.Stmt | None:
        block, place = self.block_of(statement), self._places.get(statement, 0) + by
        return block.statements[place] if block and 0 <= place < len(block.statements) else None

    def after(self, statement: ir.Stmt) -> list[ir.Stmt]:
        block = self.block_of(statement)
        return block.statements[self._places[statement] + 1 :] if block else []

    def declarations(self, *blocks: ir.Stmt | None) -> list[ir.Declare]:
        """Those that stand directly in these blocks, or in the headers of these loops."""
        return [found for block in blocks if block for found in _declarations(self.subject, block)]

    def tests(self) -> Iterator[ir.If]:
        return filter(is_written, nodes_of(self.subject, ir.If))

    def loops(self) -> Iterator[ir.Loop]:
        return filter(is_written, nodes_of(self.subject, ir.Loop))

    def header(self, statement: ir.If | ir.Loop) -> ir.Span:
        if isinstance(statement, ir.Loop):
            return statement.header
        start, end = statement.span.start, max(statement.test.span.end, statement.then.span.start)
        return ir.Span(start, start + len(bare_text(self.subject)[start:end].rstrip()))

    def quote(self, node: ir.Node) -> str:
        span = self.header(node) if isinstance(node, ir.If | ir.Loop) else node.span
        return f"`{ir.excerpt(self.function, span, 32)}`"

    def is_same(self, one: ir.Node, other: ir.Node) -> bool:
        return is_same(self.subject, one, other)

    def exits_of(self, loop: ir.Loop) -> list[ir.Stmt]:
        """Its `break`s, and any statement that may hide one."""
        found: list[ir.Stmt] = []
        pending: list[ir.Stmt] = [loop.body]
        while pending:
            if self._holds[statement := pending.pop()] & Holds.BREAK:
                parts = [part for part in ir.children(statement) if isinstance(part, ir.Stmt)]
                found += [] if parts else [statement]
                pending += reversed(parts)
        return found

    def require_no_directive(self, span: ir.Span) -> None:
        """None in the span, nor next to it, where it may hold a pragma or more of the block."""
        if not self.has_directives:
            return
        bare = bare_text(self.subject)
        start, end = len(bare[: span.start].rstrip()) - 1, len(bare) - len(bare[span.end :].lstrip()) + 1
        place = bisect_left(self._directives, (end, 0))
        if place and self._directives[place - 1].end > start:
            raise Refused("a preprocessor line is in the way", self._directives[place - 1])

    def require_no_entry(self, *roots: ir.Stmt | None) -> None:
        if self.holds(Holds.ENTRY, *roots):
            raise Refused("a label or a `case` lets control in by another way")

    def require_free_of_pragmas(self, loop: ir.Loop) -> None:
        """The loop's header and exits may change, and statements may go around it."""
        for pragma in (above for above in enclosing(self.subject, loop) if isinstance(above, ir.Pragma)):
            if pragma is self.holder_of(loop) or "collapse" in pragma.text or "tile" in pragma.text:
                raise Refused(f"`#pragma {pragma.text}` needs the loop as it is", pragma.line)

    def require_own_header(self, loop: ir.Loop) -> None:
        """The loop's header can be written anew."""
        self.require_free_of_pragmas(loop)
        in_c = self.function.language is ir.Language.C
        if isinstance(loop, ir.For) and not in_c:
            raise Refused("a counted loop has no test of its own to move")
        if in_c and any(part.origin is ir.Origin.HIDDEN for part in ir.children(loop) if part is not loop.body):
            raise Refused(f"a macro hides part of {self.quote(loop)}", loop.header)

    def require_movable_test(self, loop: ir.Loop) -> None:
        """The test can go from the loop's header into its body."""
        assert loop.test
        self.require_own_header(loop)
        self.require_no_restrict(loop.test, [loop.body])
        if isinstance(loop, ir.DoWhile):
            if self.holds(Holds.CONTINUE, loop.body):
                raise Refused("a `continue` in the loop would skip the test")
            self.require_same_names([loop.test], [loop.body])

    def require_copyable(self, node: ir.Node) -> None:
        if isinstance(node, ir.Stmt):
            self.require_no_entry(node)
            if self.holds(Holds.STATIC, node):
                raise Refused(f"a copy of {self.quote(node)} would have a static variable of its own")
        if any(isinstance(part, ir.Opaque | ir.OpaqueExpr) for part in ir.walk(node)):
            raise Refused(f"part of {self.quote(node)} is not understood", node.span)
        if kept_literal(self.subject, node):
            raise Refused(f"new braces would end the life of the compound literal in {self.quote(node)}")

    def require_same_names(self, moved: Sequence[ir.Node], blocks: Sequence[ir.Stmt]) -> None:
        """Code that goes into or out of these blocks and loops still means the same."""
        self.require_undeclared(moved, self.declarations(*blocks))

    def require_undeclared(self, moved: Sequence[ir.Node], declarations: Sequence[ir.Declare]) -> None:
        """None of the declarations has a cleanup, or declares a name that the moved code uses."""
        if not declarations:
            return
        own = {declarator.symbol for declarator in ir.find(ir.Declarator, *moved)}
        names = names_in(self.subject, *moved) - {symbol.name for symbol in own}
        names |= {symbol.name for symbol in named(*moved) - own}
        for declaration in declarations:
            if symbol := cleaned_up(declaration):
                raise Refused(f"the cleanup of `{symbol.name}` could run at another time", declaration.span)
            if may_mention(self.subject, type_words(self.subject, declaration), moved):
                raise Refused(f"{self.quote(declaration)} declares a name that the moved code may use")
            for declarator in declaration.declarators:
                if declarator.symbol.name in names and declarator.symbol not in own:
                    raise Refused(f"`{declarator.symbol.name}` would mean something else there", declarator.span)

    def require_no_restrict(self, moved: ir.Node, blocks: Sequence[ir.Stmt | None]) -> None:
        """Code that goes into these blocks and loops breaks no promise that a pointer of theirs makes."""
        pointer = next(filter(None, map(restricted, self.declarations(*blocks))), None)
        if pointer and not self._keeps_to_scalars(moved):
            raise Refused(f"{self.quote(moved)} may touch what `restrict` reserves for `{pointer.name}` there")

    def _keeps_to_scalars(self, code: ir.Node) -> bool:
        symbols = {symbol for symbol in named(code) if symbol.storage is not ir.Storage.CONSTANT}
        return symbols <= plain_scalars(self.subject) and not any(isinstance(s.type, ir.PointerType) for s in symbols)

    def require_no_lifetime_ends(self, blocks: Sequence[ir.Stmt]) -> None:
        """Code that leaves these blocks and loops cannot reach what lives only in them."""
        for block in blocks:
            if reachable := _reachable_object(self.subject, block):
                raise Refused(f"the moved code may reach {reachable}, which would no longer exist")


@fact
def _declarations(subject: Subject, block: ir.Stmt) -> list[ir.Declare]:
    return [part for part in ir.children(block) if isinstance(part, ir.Declare)]


@fact
def _reachable_object(subject: Subject, block: ir.Stmt) -> str:
    """Quotes one that lives only in this block or loop, and that a pointer may lead to."""
    for part in ir.children(block):
        for symbol in declared_by(part):
            if symbol.automatic and (symbol in addressed(subject) or is_watched(symbol)):
                return f"`{symbol.name}`"
        if literal := kept_literal(subject, part):
            return survey(subject).quote(literal)
    return ""


@fact
def survey(subject: Subject) -> Survey:
    return Survey(subject)


def is_written(statement: ir.Stmt) -> bool:
    """Its keywords and braces are the user's own."""
    blocks = (part for part in ir.children(statement) if isinstance(part, ir.Block) and part.braced)
    return all(part.origin is ir.Origin.WRITTEN for part in (statement, *blocks))


def is_operator(statement: ir.Stmt | None) -> bool:
    """A data operator that can be moved or copied whole."""
    if not isinstance(statement, ir.Evaluate | ir.Input | ir.Output):
        return False
    return statement.origin in (ir.Origin.WRITTEN, ir.Origin.MACRO) and not is_unseen_macro(statement)


def is_guard(statement: ir.Stmt | None) -> bool:
    """An `if` whose other exit is the rest of its block."""
    return isinstance(statement, ir.If) and statement.otherwise is None and always_leaves(statement.then)


def is_break_guard(statement: ir.Stmt | None) -> bool:
    return is_guard(statement) and isinstance(statement, ir.If) and isinstance(only(statement.then), ir.Break)


def has_test(loop: ir.Loop) -> bool:
    return truth(loop.test) is None


def only(block: ir.Block | None) -> ir.Stmt | None:
    return block.statements[0] if block and len(block.statements) == 1 else None


def first(block: ir.Block | None) -> ir.Stmt | None:
    return block.statements[0] if block and block.statements else None


def last(block: ir.Block | None) -> ir.Stmt | None:
    return block.statements[-1] if block and block.statements else None


def declares(statements_: Sequence[ir.Stmt]) -> bool:
    return any(isinstance(statement, ir.Declare) for statement in statements_)
