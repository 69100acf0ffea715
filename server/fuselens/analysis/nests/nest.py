"""Reads a loop and the loops in it into a tree of bands."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest

from fuselens import ir
from fuselens.analysis import motion
from fuselens.analysis.flow import parents
from fuselens.analysis.labels import is_idle
from fuselens.analysis.liveness import liveness
from fuselens.analysis.local_types import declares_more, is_spelled_alike
from fuselens.analysis.loops.counted import CountedLoop, first_value, site_at, with_any_limit
from fuselens.analysis.loops.cursors import Indices
from fuselens.analysis.memory.access import Access, Assumption
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.model import hopeful_model
from fuselens.analysis.motion.commute import clashes
from fuselens.analysis.motion.purity import has_effects
from fuselens.analysis.motion.written import declared_by, kept_literal, restricted
from fuselens.analysis.nests import predicates
from fuselens.analysis.nests.bands import Band, Leaf, Node, Predicate, Tree, leaves_of
from fuselens.analysis.nests.pragmas import own_pragma
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.scratch import private_scalars
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named, plain_scalars

MOST_ACCESSES = 400


class LoopNest:
    """A loop whose statements may run in any order that keeps their dependences. Raises `Refused`."""

    def __init__(self, subject: Subject, loop: ir.Loop) -> None:
        self.subject = subject
        self.pragma = own_pragma(subject, loop)
        """An `omp parallel for` on the outermost loop. The threads then share strips of its iterations."""
        self.model = hopeful_model(subject, (loop,))
        if len(self.model.within(loop)) > MOST_ACCESSES:
            raise Refused(f"the nest has more than {MOST_ACCESSES} reads and writes", loop.header)
        motion.require_reorderable(subject, self.model, loop, keeps_skips=True)
        self.root = self._counted(loop)
        if self.root.range.joined:
            raise Refused("the loop's test has two parts", loop.header)
        self.changing = assigned(subject, loop) | {one.symbol for one in nodes_of(subject, ir.Declarator, within=loop)}
        """The variables that the nest sets or declares."""
        self.assumptions: set[Assumption] = set()
        """What must hold for the headers and the definitions to keep their values."""
        self.chains: dict[CountedLoop, tuple[CountedLoop, ...]] = {}
        """For each loop, the loops around it and then itself."""
        self.guards: dict[CountedLoop, tuple[Predicate, ...]] = {}
        self.predicates: list[Predicate] = []
        self.definitions: dict[ir.Symbol, Leaf] = {}
        """Variables that are set once from the indices, as a row pointer is. The tree leaves their statements out,
        since the new code works each out again wherever it is needed."""
        self.bare_declarations: list[ir.Declare] = []
        """Declarations of scalars without a value. The tree leaves them out too."""
        self.unopened: Refused | None = None
        """Why the first loop that stays whole, as a statement, does so."""
        self.spans: dict[CountedLoop, ir.Span] = {self.root: subject.function.with_trailing_comments(loop.span)}
        """Each loop's text, with the comments above and beside it."""
        self.labels: dict[CountedLoop, tuple[ir.Stmt, ...]] = {}
        """Those that no jump names, as `rows:` in `rows: for (...)`. They stay with their loop."""
        self.as_written: dict[CountedLoop, Band] = {}
        self.tree: Tree = (self._band(self.root, (), ()),)
        self.leaves = leaves_of(self.tree)
        self.unknowns = Indices(list(self.chains))
        self.indices, self.in_indices = self.unknowns.of, self.unknowns.spell
        self._require_distinct_names()
        self._require_indices_in_their_loops()

    @property
    def loops(self) -> Iterable[CountedLoop]:
        return self.chains

    def accesses(self, leaf: Leaf) -> list[Access]:
        return [access for statement in leaf.statements for access in self.model.within(statement)]

    def loops_behind(self, *nodes: ir.Node, within: Sequence[CountedLoop]) -> set[CountedLoop]:
        """Those of the loops around some code that must be running for its variables to have their values."""
        found: set[CountedLoop] = set()
        for symbol in named(*nodes) & self.changing:
            own = [loop for loop in within if loop.index is symbol][-1:]
            found.update(own or (self.definitions[symbol].loops if symbol in self.definitions else within))
        return found

    def value_of(self, symbol: ir.Symbol) -> ir.Expr | None:
        """What its definition gives a variable."""
        statement = self.definitions[symbol].statements[0] if symbol in self.definitions else None
        return first_value(getattr(statement, "expression", statement), symbol) if statement else None

    def definitions_for(self, leaves: Sequence[Leaf], passed: Collection[CountedLoop | Predicate]) -> list[Leaf]:
        """The definitions that these leaves rely on, or the headers and tests still to be passed; in source order."""
        code: set[ir.Node] = {statement for leaf in leaves for statement in leaf.statements}
        code.update(guard.test for leaf in leaves for guard in leaf.guards if guard not in passed)
        code.update(part for leaf in leaves for loop in leaf.loops if loop not in passed for part in loop.ends)
        wanted, found = named(*code) if self.definitions else set(), list[Leaf]()
        for symbol, leaf in reversed(self.definitions.items()):
            if symbol in wanted and leaf not in found:
                found.append(leaf)
                wanted |= named(*leaf.statements)
        return found[::-1]

    @cached_property
    def header_needs(self) -> dict[CountedLoop, set[CountedLoop]]:
        """For each loop, the outer ones on which its header depends."""
        return {
            loop: self.loops_behind(*loop.ends, loop.move, within=chain) - {loop} for loop, chain in self.chains.items()
        }

    def slides_with(self, loop: CountedLoop) -> set[CountedLoop]:
        """The outer loops that move both ends of its range, as `i` does in `for (k = i - 3; k <= i; k++)`."""
        outer = self.chains[loop][:-1]
        return self.loops_behind(loop.start, within=outer) & self.loops_behind(*loop.range.operands, within=outer)

    def _counted(self, loop: ir.Loop) -> CountedLoop:
        subject, block = self.subject, parents(self.subject)[loop]
        site = site_at(block, block.statements.index(loop)) if isinstance(block, ir.Block) else None
        if not (site and isinstance(loop, ir.For) and loop.init and loop.step):
            raise Refused("only a `for` with all three parts of its header can be reordered", loop.header)
        counted = with_any_limit(subject, self.model, site)
        if isinstance(counted, Refused):
            raise counted
        if counted.setup or counted.trailer or not counted.range.step.number or counted.nest.exit:
            raise Refused("the loop's header does more than count by a constant", loop.header)
        if loop.body.braced and loop.body.origin is not ir.Origin.WRITTEN:
            raise Refused("a macro hides the loop's braces", loop.header)
        return counted

    def _band(self, loop: CountedLoop, outer: tuple[CountedLoop, ...], guards: tuple[Predicate, ...]) -> Band:
        chain = self.chains[loop] = (*outer, loop)
        self.guards[loop] = guards
        self.assumptions |= loop.assumptions
        is_bare = self.subject.function.language is ir.Language.C and not loop.node.body.braced
        span = ir.Span(loop.body_span.start, self.spans[loop].end) if is_bare else loop.body_span
        children = self._children(loop.node.body, span, chain, guards)
        if not children:
            raise Refused("the loop does nothing", loop.node.header)
        band = self.as_written[loop] = Band(loop, tuple(children))
        return band

    def _children(
        self, block: ir.Block, span: ir.Span, loops: tuple[CountedLoop, ...], guards: tuple[Predicate, ...]
    ) -> list[Node]:
        nodes: list[Node] = []
        skips = {one: own for one in block.statements if (own := predicates.after(self.subject, one, loops))}
        may_part = self._may_part(block, loops, guards, skips)
        runs = _with_their_labels(self.subject, block) if may_part else self._runs(block)
        for run, run_span in zip(runs, _spans(self.subject, runs, span), strict=True):
            leaf, statement = Leaf(run, run_span, loops, guards), run[0]
            if may_part and statement in skips:
                guards += skips[statement]
                self.predicates += skips[statement]
            elif may_part and len(run) > 1:
                nodes += self._opened(run[-1], run_span, loops, guards, run[:-1]) or [leaf]
            elif may_part and isinstance(statement, ir.Declare) and not any(one.value for one in statement.declarators):
                self.bare_declarations.append(statement)
            elif may_part and _are_edges(guards) and (defined := self._defined_by(statement, loops)):
                self.definitions |= dict.fromkeys(defined, leaf)
            else:
                nodes += (len(run) == 1 and self._opened(statement, run_span, loops, guards)) or [leaf]
        return nodes

    def _runs(self, block: ir.Block) -> list[tuple[ir.Stmt, ...]]:
        tied = any(
            one.span.overlaps(other.span) for one, other in zip(block.statements, block.statements[1:], strict=False)
        )
        has_labels = any(isinstance(statement, ir.Label) for statement in block.statements)
        if tied or has_labels or jumps(self.subject).leaving(block):
            return [tuple(block.statements)]
        return motion.inseparable_runs(self.subject, block)

    def _may_part(
        self,
        block: ir.Block,
        loops: tuple[CountedLoop, ...],
        guards: tuple[Predicate, ...],
        skips: Mapping[ir.Stmt, tuple[Predicate, ...]],
    ) -> bool:
        """Each statement can go its own way: only the `skips` jump, and all that is declared can move."""
        subject, statements = self.subject, block.statements
        has_labels = any(isinstance(run[-1], ir.Label) for run in _with_their_labels(subject, block))
        has_jumps = any(jumps(subject).leaving(one) for one in statements if one not in skips)
        if has_labels or has_jumps or any(one.origin is ir.Origin.HIDDEN for one in statements):
            return False
        tests = [
            part
            for inner in nodes_of(subject, ir.Loop, ir.If, within=block)
            if inner in skips or nodes_of(subject, ir.Loop, within=inner)
            for part in ir.children(inner)
            if not isinstance(part, ir.Block)
        ]
        for statement in statements:
            guards += skips.get(statement, ())
            if declares_more(subject, statement) or kept_literal(subject, statement) or restricted(statement):
                return False
            for declarator in statement.declarators if isinstance(statement, ir.Declare) else ():
                symbol = declarator.symbol
                if not self.can_redeclare(symbol) or isinstance(declarator.value, ir.Initialiser):
                    return False
                if (
                    declarator.value
                    and symbol in named(*tests)
                    and not (_are_edges(guards) and self._is_definition(statement, loops))
                ):
                    return False
        return True

    def can_redeclare(self, symbol: ir.Symbol) -> bool:
        """Another variable of its type can be declared anywhere in the nest, and can stand in for it."""
        subject, type_ = self.subject, symbol.type
        if symbol not in plain_scalars(subject) or symbol.obscured:
            return False
        if subject.function.language is not ir.Language.C:
            return True
        is_spelled = bool(type_.spelling) and "(" not in type_.spelling and is_spelled_alike(subject, type_, 0)
        return ir.is_scalar(type_) and is_spelled

    def _opened(
        self,
        statement: ir.Stmt,
        span: ir.Span,
        loops: tuple[CountedLoop, ...],
        guards: tuple[Predicate, ...],
        labels: tuple[ir.Stmt, ...] = (),
    ) -> list[Node]:
        """The nodes for a counted loop, or for an `if` around one. None for a statement that stays whole."""
        subject = self.subject
        if isinstance(statement, ir.Loop) and statement.body.statements:
            counted = outcome(lambda: self._counted(statement))
            if isinstance(counted, Refused):
                self.unopened = self.unopened or counted
                return []
            self.spans[counted], self.labels[counted] = span, labels
            return [self._band(counted, loops, guards)]
        own = predicates.around(subject, statement, loops)
        if not own:
            return []
        then, tested = own[0].branch.then, named(own[0].branch.test) & self.changing
        if not nodes_of(subject, ir.Loop, within=then) and not tested <= self._settled(loops):
            return []
        self.predicates += own
        inside = ir.Span(then.span.start + then.braced, then.span.end - then.braced)
        return self._children(then, inside, loops, guards + own)

    def _settled(self, loops: Sequence[CountedLoop]) -> set[ir.Symbol]:
        """The variables whose values follow from the indices."""
        return {*self.definitions, *(loop.index for loop in loops)}

    def _is_definition(self, statement: ir.Stmt, loops: tuple[CountedLoop, ...]) -> bool:
        return bool(self._defined_by(statement, loops))

    def _defined_by(self, statement: ir.Stmt, loops: tuple[CountedLoop, ...]) -> list[ir.Symbol]:
        """The variables that a statement defines, if it does nothing else and is cheap to run again."""
        subject, root = self.subject, self.root.node
        values: list[ir.Expr | None]
        match statement:
            case ir.Declare(declarators=declarators):
                symbols, values = declared_by(statement), [declarator.value for declarator in declarators]
            case ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value)):
                is_private = symbol in private_scalars(subject, loops[-1].node) and self.can_redeclare(symbol)
                if not is_private or liveness(subject).after(loops[-1].node, symbol):
                    return []
                symbols, values = [symbol], [value]
            case _:
                return []
        if not (nodes_of(subject, ir.Loop, within=loops[-1].node.body) or _is_an_offset(symbols, values)):
            return []  # In an innermost loop, any other value is the loop's own work.
        steady = self._settled(loops).union(symbols)
        for part in values:
            if part is None or has_effects(subject, part) or not named(part) & self.changing <= steady:
                return []
            if any(map(self._is_costly, ir.walk(part))):
                return []
        own, every = self.model.within(statement), self.model.within(root)
        stores = [one for one in every if one.writes and one not in own]
        if any(store.location.region.variable in symbols for store in stores):
            return []
        loads = [one for one in own if not one.writes and one.location.region.variable not in self.changing]
        found = list(clashes(subject, loads, stores, self.root.nest.depth - 1))
        if not all(clash.assumption for clash in found):
            return []
        self.assumptions.update(clash.assumption for clash in found if clash.assumption)
        return symbols

    def _is_costly(self, node: ir.Node) -> bool:
        """Compilers work `size / 2` out once."""
        if isinstance(node, ir.Binary) and node.operator in ("/", "%"):
            return not (isinstance(node.right, ir.Literal) and named(node).isdisjoint(self.changing))
        return isinstance(node, ir.Call)

    def _require_indices_in_their_loops(self) -> None:
        """No statement, header or test reads the value that an inner loop has left in its index."""
        live, indices = liveness(self.subject), {loop.index for loop in self.loops}
        code: list[tuple[ir.Node, Sequence[CountedLoop]]] = [
            (s, leaf.loops) for leaf in self.leaves for s in leaf.statements
        ]
        code += ((one.test, one.loops) for one in self.predicates)
        code += ((part, chain[:-1]) for loop, chain in self.chains.items() for part in loop.ends)
        for node, loops in code:
            for index in named(*ir.find(ir.Name, node)) & indices - {loop.index for loop in loops}:
                if not isinstance(node, ir.Stmt) or live.before(node, index) or live.after(node, index):
                    raise Refused(f"`{index.name}` is used outside its loop", node.span)

    def _require_distinct_names(self) -> None:
        """A declaration that moves outward must hide nothing that the nest names."""
        subject, root = self.subject, self.root.node
        scopes = {
            declarator.symbol: parents(subject)[parents(subject)[declarator]].span
            for declarator in nodes_of(subject, ir.Declarator, within=root)
        }
        everywhere = {symbol for statement in self.bare_declarations for symbol in declared_by(statement)}
        everywhere |= {symbol for leaf in self.leaves if leaf.guards for symbol in declared_by(leaf.statements[0])}
        everywhere |= {s for leaf in self.leaves if len(own := declared_by(leaf.statements[0])) > 1 for s in own}
        for other in named(root):
            for symbol, scope in scopes.items():
                is_apart = (
                    other in scopes and not scope.overlaps(scopes[other]) and everywhere.isdisjoint((symbol, other))
                )
                if symbol is not other and symbol.name == other.name and not is_apart:
                    raise Refused(f"two variables in the nest are called `{symbol.name}`", symbol.declared)


def _are_edges(guards: Sequence[Predicate]) -> bool:
    """Under any other test, a statement is no definition: each copy of a jam may test it for itself."""
    return all(guard.room for guard in guards)


def _with_their_labels(subject: Subject, block: ir.Block) -> list[tuple[ir.Stmt, ...]]:
    """Each statement by itself, but a loop together with the unused labels in front of it."""
    runs: list[tuple[ir.Stmt, ...]] = []
    for statement in reversed(block.statements):
        if runs and isinstance(runs[-1][-1], ir.For) and is_idle(subject, statement):
            runs[-1] = statement, *runs[-1]
        else:
            runs.append((statement,))
    return runs[::-1]


def _is_an_offset(symbols: Sequence[ir.Symbol], values: Sequence[ir.Expr | None]) -> bool:
    """As `int at = i * w + j` is, which only gives a subscript a name."""
    loads = (
        one
        for one in ir.walk(*filter(None, values))
        if isinstance(one, ir.Index) or (getattr(one, "operator", "") == "*" and isinstance(one, ir.Unary))
    )
    return all(isinstance(symbol.type, ir.IntType | ir.PointerType) for symbol in symbols) and not any(loads)


def _spans(subject: Subject, runs: Sequence[Sequence[ir.Stmt]], body: ir.Span) -> Iterator[ir.Span]:
    """Cuts a body's text into one piece for each run, so that every comment goes with one of them."""
    text, start = subject.function.text, body.start
    for run, following in zip_longest(runs, runs[1:]):
        end = run[-1].span.end
        limit = following[0].span.start if following else body.end
        for comment in subject.function.comments if text[end:limit].strip() else ():
            if end <= comment.start < limit and not (following and ir.LINE_END.search(text, end, comment.start)):
                end = comment.end
        yield ir.Span(min(run[0].span.start, end - len(text[start:end].lstrip(" \t\r\n\f;"))), end)
        start = end


@fact
def nest_at(subject: Subject, loop: ir.Loop) -> LoopNest | Refused:
    return outcome(lambda: LoopNest(subject, loop))
