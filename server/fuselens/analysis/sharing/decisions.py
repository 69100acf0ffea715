"""Puts the branches that the model only doubts into guards, so that isl can tell which accesses go together."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.flow import ancestors
from fuselens.analysis.memory.access import Access, Assumption, Guard, Model, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.meetings import conflicting, meetings
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.subject import Subject


def assumed_unchanged(
    subject: Subject, model: Model, code: ir.Expr, stores: Iterable[Access], nest: Nest
) -> set[Assumption] | None:
    """What must hold for these stores of a loop not to change an expression in it. None if they may."""
    reads, found = accesses_of(subject, model, code), set()
    if any(one.writes or one.volatile for one in reads):
        return None
    for store, read in conflicting(subject, (one for one in stores if one.writes), reads):
        for meeting in meetings(subject, store, read, nest.depth - 1):
            if meeting.assumption is None:
                return None
            found.add(meeting.assumption)
    return found


def accesses_of(subject: Subject, model: Model, code: ir.Expr) -> list[Access]:
    statement = next(holder for holder in ancestors(subject, code) if isinstance(holder, ir.Stmt))
    nodes = set(ir.walk(code))
    return [access for access in model.within(statement) if access.node in nodes]


class Decisions:
    """Each doubt becomes an unknown that is positive where control gets past it. Only those of the writes matter."""

    def __init__(self, subject: Subject, model: Model, accesses: list[Access], nest: Nest | None) -> None:
        """With a `nest`, all the accesses are in that loop, and a test that it cannot change has one outcome."""
        self._subject, self._model, self._nest = subject, model, nest
        self._given = model.doubts[nest.loop.body] if nest else frozenset()
        self._unknowns: dict[Hashable, tuple[Poly, bool]] = {}
        self._tests: list[tuple[ir.Expr, ir.If, Poly]] = []
        self._steady_switches: dict[ir.Switch, bool] = {}
        self.assumptions: set[Assumption] = set()
        """Under these, the tests that were taken for unchanged are so."""
        writes = (access for access in accesses if access.writes)
        self._relevant = {self._outcome(doubt, one)[0] for one in writes for doubt in self._doubts(one)}

    def guarded(self, access: Access) -> Access:
        outcomes = (self._outcome(doubt, access) for doubt in self._doubts(access))
        guards = [_guard(unknown, holds) for unknown, holds in outcomes if unknown in self._relevant]
        return replace(access, guards=(*access.guards, *guards)) if guards else access

    def _doubts(self, access: Access) -> list[Hashable]:
        """A construct that names the variable may give the access a copy of its own, so it counts as one too."""
        variable = access.location.region.variable
        around = ancestors(self._subject, access.statement)
        pragmas = (one for one in around if isinstance(one, ir.Pragma) and variable in one.symbols)
        inside = (one for one in pragmas if not self._nest or self._nest.loop in ancestors(self._subject, one))
        doubts = [*(access.doubts - self._given), *((pragma, None) for pragma in inside)]
        return sorted(doubts, key=lambda doubt: node.span.start if (node := _node_of(doubt)) else -1)

    def _outcome(self, doubt: Hashable, access: Access) -> tuple[Poly, bool]:
        node = _node_of(doubt)
        around = {node, *ancestors(self._subject, node)} if node else set()
        depth = sum(nest.loop in around for nest in access.nests) if node else access.depth + 1
        match doubt:
            case (ir.If() as branch, bool(side)):
                if (branch, "test") not in self._unknowns:
                    self._unknowns[branch, "test"] = self._of_test(branch, depth)
                unknown, is_straight = self._unknowns[branch, "test"]
                return unknown, side == is_straight
            case ir.Case() if (doubt, depth) not in self._unknowns and self._is_always_or_never(doubt):
                self._unknowns[doubt, depth] = _unknown(0), True
        # A loop is a doubt for its body, and another for the code that it may jump over.
        return self._unknowns.setdefault((doubt, depth), (_unknown(depth), True))

    def _is_always_or_never(self, case: ir.Case) -> bool:
        """Whether the loop leaves the value of the `switch` alone, and nothing else decides what falls through."""
        body, switch = ancestors(self._subject, case)[:2]
        if not (self._nest and isinstance(switch, ir.Switch) and isinstance(body, ir.Block)):
            return False
        if switch not in self._steady_switches:
            is_plain = {*jumps(self._subject).leaving(body), *ir.find(ir.Case, body)} <= set(body.statements)
            accesses = self._model.within(self._nest.loop)
            self._steady_switches[switch] = is_plain and self._is_unchanged(switch.test, accesses, self._nest.depth)
        return self._steady_switches[switch]

    def _of_test(self, branch: ir.If, depth: int) -> tuple[Poly, bool]:
        test, is_straight = branch.test, True
        while isinstance(test, ir.Unary) and test.operator == "!":
            test, is_straight = test.operand, not is_straight
        for other, holder, unknown in self._tests if self._nest else ():
            if _is_same(test, other) and (unknown.depth == 0 or self._agree(holder, branch, test)):
                return unknown, is_straight
        is_steady = self._nest and self._is_unchanged(test, self._model.within(self._nest.loop), self._nest.depth)
        self._tests.append((test, branch, _unknown(0 if is_steady else depth)))
        return self._tests[-1][2], is_straight

    def _agree(self, one: ir.If, other: ir.If, test: ir.Expr) -> bool:
        """Two equal tests in one loop have the same outcome if nothing between them changes it."""
        loops = [[up for up in ancestors(self._subject, each) if isinstance(up, ir.Loop)] for each in (one, other)]
        start, end = sorted(self._model.extents[each][0] for each in (one, other))
        return loops[0] == loops[1] and self._is_unchanged(test, self._model.accesses[start:end], len(loops[0]) + 1)

    def _is_unchanged(self, test: ir.Expr, accesses: list[Access], depth: int) -> bool:
        if not self._nest or any(one.location.depth >= depth for one in accesses_of(self._subject, self._model, test)):
            return False
        assumed = assumed_unchanged(self._subject, self._model, test, accesses, self._nest)
        self.assumptions |= assumed or set()
        return assumed is not None


def _node_of(doubt: Hashable) -> ir.Node | None:
    node = doubt[0] if isinstance(doubt, tuple) else doubt
    return node if isinstance(node, ir.Node) else None


def _is_same(one: ir.Expr, other: ir.Expr) -> bool:
    return ir.same_expression(one, other) and not any(ir.find(ir.SizeOf, one))


def _unknown(depth: int) -> Poly:
    return Poly.of(Atom("decision", depth))


def _guard(unknown: Poly, holds: bool) -> Guard:
    return at_least_zero(unknown - 1 if holds else -unknown)
