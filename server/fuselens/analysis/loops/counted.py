"""The loop that every loop rewrite starts from: a header that can be taken apart, and a body that can be moved."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from fuselens import ir
from fuselens.analysis.effects import changes_state
from fuselens.analysis.loops.footprint import Footprint
from fuselens.analysis.memory.access import Access, Assumption, Guard, Model, Nest, Range
from fuselens.analysis.memory.inductions import move_of
from fuselens.analysis.memory.meetings import conflicting, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.motion.commute import clashes
from fuselens.analysis.motion.movable import require_movable
from fuselens.analysis.motion.names import names_in
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.scratch import private_scalars
from fuselens.analysis.subject import Subject, shared_fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named, plain_scalars


@dataclass(frozen=True)
class Site:
    """Where a loop stands in its block."""

    statements: tuple[ir.Stmt, ...]
    """The loop, or the pragma or `if` around it, after the `i = 0;` that starts it if its header does not."""
    loop: ir.Loop
    pragma: ir.Pragma | None = None
    condition: ir.Expr | None = None

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.statements[0].span.start, self.statements[-1].span.end)


@dataclass(frozen=True, eq=False)
class CountedLoop:
    model: Model
    site: Site
    nest: Nest
    range: Range
    start: ir.Expr
    declaration: ir.Declare | None
    """The declaration of the index, where that gives it its first value."""
    move: ir.Expr
    setup: tuple[ir.Expr, ...]
    """What else the header does once, as `s = 0` in `for (i = 0, s = 0; ...)`."""
    trailer: tuple[ir.Expr, ...]
    """What else it does after each iteration."""
    body: tuple[ir.Stmt, ...]
    body_span: ir.Span
    """The body's text, with its comments and without its braces."""
    header_accesses: tuple[Access, ...]
    body_accesses: tuple[Access, ...]
    renewed: frozenset[ir.Symbol]
    """The index, and the scalars that each iteration sets before it reads them."""
    names: frozenset[str]
    """Every name that it uses or declares, apart from its index."""
    entry: tuple[tuple[Guard, ...], frozenset[Hashable]]
    """The guards and doubts of what every iteration does."""
    assumptions: frozenset[Assumption] = frozenset()
    """What must hold for the body to change neither the start of the index nor the `if` around the loop."""

    @property
    def node(self) -> ir.Loop:
        return self.site.loop

    @property
    def index(self) -> ir.Symbol:
        return self.range.index

    @property
    def declaration_above(self) -> ir.Declare | None:
        """The declaration of the index, where that is a statement of its own just above the loop."""
        return self.declaration if len(self.site.statements) > 1 else None

    @property
    def ends(self) -> tuple[ir.Expr, ...]:
        """The expressions that decide its range."""
        return self.start, *self.range.operands

    @property
    def accesses(self) -> tuple[Access, ...]:
        return self.header_accesses + self.body_accesses

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.header_accesses, self.body_accesses, self.nest.counter)

    @property
    def sign(self) -> int:
        return 1 if self.range.upward else -1

    @property
    def has_unit_step(self) -> bool:
        return self.range.step.number == self.sign

    @cached_property
    def trips(self) -> Poly:
        """With a unit step, the number of iterations unless it is negative."""
        return (self.range.limit - self.range.start) * self.sign

    @property
    def count(self) -> int | None:
        """Its number of iterations, where literals give that."""
        return self.trips.number if self.has_unit_step else None

    def strip_below(self, size: int) -> int:
        """A strip's length, halved until the loop has more than one strip."""
        while self.count is not None and size >= max(self.count, 3):
            size //= 2
        return size

    def always_sets(self, symbol: ir.Symbol) -> bool:
        """Every iteration stores to it."""
        stores = (
            access for access in self.body_accesses if access.writes and access.location.region.variable is symbol
        )
        return any((store.guards, store.doubts) == self.entry for store in stores)

    @cached_property
    def is_nest(self) -> bool:
        return any(isinstance(statement, ir.Loop) for statement in ir.walk_statements(*self.body))


def site_at(block: ir.Block, position: int) -> Site | None:
    """Labels in the way are passed over here, and judged when the loop is to move."""
    inner = statement = block.statements[position]
    pragma = condition = None
    if isinstance(inner, ir.Pragma) and inner.body and len(inner.body.statements) == 1 and not inner.body.braced:
        directive = directive_of(inner)
        if directive and not directive.shares_a_loop:
            return None
        pragma, inner = inner, inner.body.statements[0]
    elif isinstance(inner, ir.If) and not inner.otherwise and len(_unlabelled(inner.then)) == 1:
        condition, inner = inner.test, inner.then.statements[-1]
    if not isinstance(inner, ir.For | ir.While) or not statement.origin is inner.origin is ir.Origin.WRITTEN:
        return None
    if isinstance(inner, ir.For) and inner.init:
        return Site((statement,), inner, pragma, condition)
    above = (block.statements[at] for at in reversed(range(position)) if inner is statement)
    previous = next((one for one in above if not isinstance(one, ir.Label)), None)
    match previous:
        case (
            ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=index)))
            | ir.Declare(declarators=[ir.Declarator(symbol=ir.Symbol(automatic=True) as index, value=ir.Expr())])
        ) if inner.test and index in named(inner.test):
            return Site((previous, statement), inner)
    return None


def _unlabelled(block: ir.Block) -> list[ir.Stmt]:
    return [statement for statement in block.statements if not isinstance(statement, ir.Label)]


def _comma_parts(expression: ir.Expr | None) -> list[ir.Expr]:
    if isinstance(expression, ir.Binary) and expression.operator == ",":
        return _comma_parts(expression.left) + _comma_parts(expression.right)
    return [expression] if expression else []


def first_value(node: ir.Node, index: ir.Symbol) -> ir.Expr | None:
    """The value that a declaration or a plain assignment gives the index."""
    match node:
        case ir.Declare(declarators=declarators):
            return next((declarator.value for declarator in declarators if declarator.symbol is index), None)
        case ir.Assign(operator="", target=ir.Name(symbol=symbol)) if symbol is index:
            return node.value
    return None


def _initialisation(site: Site, index: ir.Symbol) -> tuple[ir.Expr, ir.Declare | None, tuple[ir.Expr, ...]]:
    init = site.statements[0] if len(site.statements) > 1 else getattr(site.loop, "init", None)
    if isinstance(init, ir.Declare) and len(init.declarators) == 1 and (start := first_value(init, index)):
        if isinstance(start, ir.Initialiser):
            raise Refused(f"the first value of `{index.name}` is in braces", site.loop.header)
        return start, init, ()
    parts = _comma_parts(init.expression if isinstance(init, ir.Evaluate) else None)
    own = [part for part in parts if index in named(part)]
    if len(own) == 1 and (start := first_value(own[0], index)):
        return start, None, tuple(part for part in parts if part is not own[0])
    raise Refused(f"its header does more than give `{index.name}` a first value", site.loop.header)


def _stepping(subject: Subject, loop: ir.Loop, counted: Range) -> tuple[ir.Expr, tuple[ir.Expr, ...], list[ir.Stmt]]:
    """The move of the index, what else follows each iteration, and the body without them."""
    body, index = loop.body.statements, counted.index
    parts = _comma_parts(loop.step if isinstance(loop, ir.For) else None)
    if counted.moves_in_test and loop.test:
        parts = [*ir.find(ir.Increment, loop.test), *parts]
    if not parts and body and isinstance(body[-1], ir.Evaluate) and body[-1].origin is ir.Origin.WRITTEN:
        parts, body = _comma_parts(body[-1].expression), body[:-1]
    own = [part for part in parts if index in named(part)]
    move = move_of(own[0]) if len(own) == 1 else None
    if not move or move.name.symbol is not index or any(index in assigned(subject, one) for one in body):
        raise Refused(f"`{index.name}` does not advance in one step at the end of each iteration", loop.header)
    return own[0], tuple(part for part in parts if part is not own[0]), body


def _body_span(subject: Subject, loop: ir.Loop, body: list[ir.Stmt]) -> ir.Span:
    block, function = loop.body, subject.function
    if block.braced and block.origin is ir.Origin.WRITTEN:
        start, end = block.span.start + 1, block.span.end - 1
    else:
        start, end = loop.header.end, max(block.span.end, loop.header.end)
        if function.language is ir.Language.PSEUDOCODE:
            end = max([end, *(comment.end for comment in function.comments if loop.span.covers(comment))])
    if len(body) < len(block.statements):
        end = block.statements[-1].span.start
    text = function.text[start:end]
    if not text.strip():
        return ir.Span(start, start)
    blank = text.lstrip().removeprefix(";").lstrip() if function.language is ir.Language.PSEUDOCODE else text.lstrip()
    return ir.Span(end - len(blank), start + len(text.rstrip()))


def _require_counted(subject: Subject, model: Model, site: Site) -> Range:
    function, nest = subject.function, model.nests[site.loop]
    if isinstance(nest.exit, ir.Stmt):
        raise Refused(f"`{ir.excerpt(function, nest.exit.span)}` may leave the loop early", nest.exit.span)
    require_movable(subject, model, site.statements[-1] if site.condition else site.loop)
    for label in nodes_of(subject, ir.Label) if len(site.statements) > 1 else ():
        if site.span.covers(label.span):
            require_movable(subject, model, label)
    if nest.range is None:
        header = ir.excerpt(function, site.loop.header)
        raise Refused(f"the iterations of `{header}` cannot be counted before it starts", site.loop.header)
    if not isinstance(nest.range.index.type, ir.IntType):
        raise Refused(f"the type of `{nest.range.index.name}` is not known", site.loop.header)
    return nest.range


def _steady_header(subject: Subject, loop: CountedLoop) -> frozenset[Assumption]:
    """A rewritten loop may read the header's values at other times, so the body must not change them."""
    function, index, site = subject.function, loop.index, loop.site
    computed = [part for part in (loop.start, site.condition) if part]
    if effect := next((part for part in computed if changes_state(subject, part)), None):
        raise Refused(f"`{ir.excerpt(function, effect.span)}` has side effects", effect.span)
    inside = set(ir.walk(*computed))
    reads = [access for access in loop.header_accesses if access.node in inside]
    writes = [access for access in loop.accesses if access.writes]
    found = list(clashes(subject, reads, writes, loop.nest.depth - 1))
    for clash in found:
        if not clash.assumption:
            cause = f"the loop changes {describe(function, clash.source)}, which decides whether or where it starts"
            raise Refused(cause, clash.source.node.span)
    if index not in plain_scalars(subject):
        own = [
            a
            for a in loop.accesses
            if a.location.region.variable is index and isinstance(a.node, ir.Name | ir.Declarator)
        ]
        for one, other in conflicting(subject, own, (access for access in loop.accesses if access not in own)):
            if meetings(subject, one, other, loop.nest.depth):
                raise Refused(f"{describe(function, other)} may reach the index `{index.name}`", other.node.span)
    return frozenset(clash.assumption for clash in found if clash.assumption)


@shared_fact
def with_any_limit(subject: Subject, model: Model, site: Site) -> CountedLoop | Refused:
    """For rewrites that take a limit which the header does not spell out, as that of `i + taps <= n`
    or `k < taps && k <= i`."""
    return outcome(lambda: _counted(subject, model, site))


def counted_at(subject: Subject, model: Model, site: Site) -> CountedLoop | Refused:
    found = with_any_limit(subject, model, site)
    if isinstance(found, CountedLoop) and found.range.ahead:
        return Refused(f"the loop's test adds `{found.range.ahead.symbol.name}` to the index", site.loop.header)
    if isinstance(found, CountedLoop) and found.range.joined:
        return Refused("the loop's test has two parts", site.loop.header)
    return found


def counted_in_place(subject: Subject, model: Model, loop: ir.Loop) -> CountedLoop:
    """For a change that leaves the loop where it is, such as a new clause. Raises `Refused`."""
    counted = model.nests[loop].range
    is_plain = counted and isinstance(counted.index.type, ir.IntType)
    return _counted(subject, model, Site((loop,), loop), counted if is_plain else None)


def _counted(subject: Subject, model: Model, site: Site, known: Range | None = None) -> CountedLoop:
    range_, loop = known or _require_counted(subject, model, site), site.loop
    start, declaration, setup = _initialisation(site, range_.index)
    move, trailer, body = _stepping(subject, loop, range_)
    written: list[ir.Node | None] = [start, *range_.operands, *setup, *trailer, site.condition]
    if subject.function.language is ir.Language.C:
        written += [loop.test, move, declaration]
    if hidden := next((part for part in written if part and part.origin is ir.Origin.HIDDEN), None):
        raise Refused(f"a macro hides part of `{ir.excerpt(subject.function, hidden.span)}`", hidden.span)
    is_outside_header = loop.span.covers(loop.body.span) and loop.body.span.start >= loop.header.end
    if body and (not is_outside_header or ir.Origin.ARGUMENT in (body[0].origin, body[-1].origin)):
        raise Refused("a macro hides where the loop's body starts", loop.header)
    if setup and site.condition:
        raise Refused("its header has effects that happen only under the `if`", loop.header)
    repeated = set(ir.walk(*trailer))
    inside = {access for statement in body for access in model.within(statement)}
    accesses = [access for statement in site.statements for access in model.within(statement)]
    counted = CountedLoop(
        model,
        site,
        model.nests[loop],
        range_,
        start,
        declaration,
        move,
        setup,
        trailer,
        tuple(body),
        _body_span(subject, loop, body),
        tuple(access for access in accesses if access not in inside and access.node not in repeated),
        tuple(access for access in accesses if access in inside or access.node in repeated),
        private_scalars(subject, loop) | {range_.index},
        names_in(subject, *site.statements, but=range_.index),
        (model.guards[loop.body], model.doubts[loop.body]),
    )
    return replace(counted, assumptions=_steady_header(subject, counted))
