"""Reads whose values a compiler knows from a store just before them."""

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.library import library_name
from fuselens.analysis.stack.reach import mentions_of
from fuselens.analysis.storage.mentions import step_of
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import assigned, named

_LOOK_BACK = 32
"""The statements before a read in which its store is looked for."""


def is_forwarded(subject: Subject, place: ir.Expr) -> bool:
    """Whether a statement just before it has set that very element, so that the value is still in a register."""
    inner = step_of(subject, place).statement
    if inner is None or isinstance(inner, ir.Loop) or not ir.is_scalar(place.type):
        return False
    symbols, patience = named(place), _LOOK_BACK
    while isinstance(holder := parents(subject).get(inner), ir.Block | ir.If):
        before = holder.statements[: holder.statements.index(inner)] if isinstance(holder, ir.Block) else []
        for earlier in reversed(before[-patience:]):
            match earlier:
                case ir.Evaluate(expression=ir.Assign(target=target)) if ir.same_expression(target, place):
                    return not any(isinstance(part, ir.Increment | ir.Call) for part in ir.walk(place))
            if isinstance(earlier, ir.Label | ir.Case) or not symbols.isdisjoint(assigned(subject, earlier)):
                return False
        inner = holder
    return False


def is_just_cleared(subject: Subject, place: ir.Expr) -> bool:
    """Whether the statement before declared it `= {0}`, so that a copy of it only clears its target."""
    match place, _before(subject, step_of(subject, place).statement):
        case ir.Name(symbol=symbol), ir.Declare(declarators=[*_, last]) if last.symbol is symbol and last.value:
            parts = ir.walk(last.value)
            return all(isinstance(part, ir.Initialiser) or getattr(part, "value", None) == 0 for part in parts)
    return False


def may_be_folded(subject: Subject, symbol: ir.Symbol) -> bool:
    """Whether each read finds what a `memset` or an initialiser left. Only some compilers then keep the array."""
    mentions = mentions_of(subject, symbol)
    if any(one.points and not _is_memset(one.step.statement, symbol) for one in mentions):
        return False
    reads = (one.step.statement for one in mentions if one.reads)
    return not any(one.writes for one in mentions) or all(_is_memset(_before(subject, one), symbol) for one in reads)


def _is_memset(statement: ir.Stmt | None, symbol: ir.Symbol) -> bool:
    match statement:
        case ir.Evaluate(expression=ir.Call(function=ir.Symbol(name=name), arguments=[target, *_])):
            return library_name(name) in ("memset", "bzero") and symbol in named(target)
    return False


def _before(subject: Subject, statement: ir.Stmt | None) -> ir.Stmt | None:
    block = statement and parents(subject).get(statement)
    at = block.statements.index(statement) if statement and isinstance(block, ir.Block) else 0
    return block.statements[at - 1] if at and isinstance(block, ir.Block) else None
