"""Whether a test can be evaluated more often, or earlier, than it was."""

from fuselens import ir
from fuselens.analysis.flow import control_flow, parents
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.arithmetic import limits_of, sure_limits_of
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.purity import may_raise_a_tested_flag
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import named
from fuselens.rewrite.branches.survey import Holds, survey
from fuselens.rewrite.draft.conditions import Written, comparison

_EQUAL, _LESS, _GREATER = 1, 2, 4
_OUTCOMES = {"==": _EQUAL, "<": _LESS, ">": _GREATER, "<=": _LESS | _EQUAL, ">=": _GREATER | _EQUAL, "!=": 6}


def has_effects(subject: Subject, test: ir.Expr) -> bool:
    for node in ir.walk(test):
        assert isinstance(node, ir.Expr)
        if isinstance(node, ir.Assign | ir.Increment | ir.OpaqueExpr) or node.type.volatile:
            return True
        if isinstance(node, ir.Name) and node.symbol.storage is ir.Storage.UNDECLARED:
            return True
        if isinstance(node, ir.Call):
            summary = summary_of(subject, node)
            if not summary.returns or any(effect.writes or effect.root == "world" for effect in summary.effects):
                return True
    return may_raise_a_tested_flag(subject, test)


def hazards(subject: Subject, test: ir.Expr, after: ir.Expr) -> list[ir.Expr]:
    """The parts of a test that may be undefined where `after`, which was evaluated first, turns control away."""
    facts = survey(subject)
    certain = _always_evaluated(after)
    risky = (node for node in ir.walk(test) if isinstance(node, ir.Expr) and _may_be_undefined(subject, node))
    return [node for node in risky if not any(type(o) is type(node) and facts.is_same(o, node) for o in certain)]


def _always_evaluated(test: ir.Expr) -> list[ir.Node]:
    found: list[ir.Node] = []
    pending: list[ir.Node] = [test]
    while pending:
        found.append(node := pending.pop())
        is_lazy = isinstance(node, ir.Conditional) or (isinstance(node, ir.Binary) and node.operator in ("&&", "||"))
        if not isinstance(node, ir.SizeOf) and not (isinstance(node, ir.Unary) and node.operator == "&"):
            pending += ir.children(node)[: 1 if is_lazy else None]
    return found


def _may_be_undefined(subject: Subject, node: ir.Expr) -> bool:
    limits = limits_of(node.type)
    is_unbounded = isinstance(node.type, ir.FloatType) or node.type == ir.WHOLE_NUMBER
    wraps = is_unbounded or bool(limits and limits[0] == 0)
    match node:
        case ir.Name(symbol=symbol):
            return _may_be_unset(subject, symbol)
        case ir.Binary(operator="/" | "%", right=right):
            return not (isinstance(right, ir.Literal) and right.value)
        case ir.Binary(operator=">>" | "<<" as operator, right=right):
            width = (sure_limits_of(node.type) or (0, 1 << 30))[1].bit_length()
            is_small = isinstance(right, ir.Literal) and isinstance(right.value, int) and right.value < width
            return not (is_small and (wraps or operator == ">>"))
        case ir.Binary(operator="+" | "-" | "*") | ir.Unary(operator="-"):
            return not wraps and any(ir.find(ir.Name, node))
        case ir.Cast(operand=operand):
            return isinstance(node.type, ir.IntType) and not isinstance(operand.type, ir.IntType)
    return isinstance(node, ir.Index | ir.Member | ir.Call) or (isinstance(node, ir.Unary) and node.operator == "*")


@fact
def _initialised(subject: Subject) -> set[ir.Symbol]:
    """The variables with an initialiser that no jump can pass."""
    facts, found = survey(subject), set()
    for statement in nodes_of(subject, ir.Declare):
        if isinstance(holder := parents(subject)[statement], ir.Stmt) and not facts.holds(Holds.ENTRY, holder):
            found |= {declarator.symbol for declarator in statement.declarators if declarator.value}
    return found


def _may_be_unset(subject: Subject, symbol: ir.Symbol) -> bool:
    if symbol.storage is not ir.Storage.LOCAL or not ir.is_scalar(symbol.type) or symbol in _initialised(subject):
        return False
    return liveness(subject).at(control_flow(subject).entry, symbol)


def guarded_variable(test: ir.Expr, risks: list[ir.Expr]) -> ir.Symbol | None:
    """A variable that `test` examines and one of the risky parts depends on, as in `i < n` and `a[i]`."""
    examined: set[ir.Symbol] = set()
    pending: list[ir.Node] = [test]
    while pending:
        node = pending.pop()
        examined |= {node.symbol} if isinstance(node, ir.Name) else set()
        pending += [] if isinstance(node, ir.Index | ir.Member | ir.Call) else ir.children(node)
    return min(examined & named(*risks), key=lambda symbol: symbol.name, default=None)


def are_exclusive(subject: Subject, one: ir.Expr, other: ir.Expr) -> bool:
    """They compare the same integers, and cannot both be true."""
    first, second = (comparison(Written(test, test.span, 0)) for test in (one, other))
    if not first or not second or not survey(subject).is_same(first[0], second[0]):
        return False
    if survey(subject).is_same(first[2], second[2]):
        return not _OUTCOMES[first[1]] & _OUTCOMES[second[1]]
    literals = [side for side in (first[2], second[2]) if isinstance(side, ir.Literal)]
    are_numbers = len(literals) == 2 and all(
        n.origin is ir.Origin.WRITTEN and n.type == literals[0].type for n in literals
    )
    return are_numbers and first[1] == second[1] == "==" and literals[0].value != literals[1].value
