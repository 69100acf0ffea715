"""Whether code may be deleted."""

from collections.abc import Container

from fuselens import ir
from fuselens.analysis.blocks import neighbour
from fuselens.analysis.configuration import follows_an_empty_macro, is_configurable
from fuselens.analysis.effects import SideEffect, side_effects
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.labels import is_landing
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.motion.written import cleaned_up, quote
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.termination import endless
from fuselens.analysis.tree import nodes_of


def require_deletable(
    subject: Subject, code: ir.Node, dead: Container[ir.Symbol] = (), *, allowing: SideEffect = SideEffect.NONE
) -> None:
    """Nothing changes without this statement, declarator or expression, given that nothing reads what it stores in
    the `dead` variables. The caller answers for the effects that it is `allowing`, and for the names that go."""
    _require_no_effects(subject, [code], dead, allowing)
    _require_no_other_part(subject, code)


def require_deletable_once_empty(subject: Subject, holder: ir.Stmt, dead: Container[ir.Symbol] = ()) -> None:
    """As `require_deletable`, for an `if`, a loop or a block whose statements are all known to be deletable."""
    parts = () if isinstance(holder, ir.Block) else ir.children(holder)
    header = [part for part in parts if not isinstance(part, ir.Block)]
    _require_no_effects(subject, header, dead, SideEffect.NONE)
    _require_no_other_part(subject, holder)


def _require_no_effects(
    subject: Subject, parts: list[ir.Node], dead: Container[ir.Symbol], allowed: SideEffect
) -> None:
    for part in parts:
        if side_effects(subject, part, dead) & ~(allowed | SideEffect.READS_OUTSIDE):
            raise Refused(f"{quote(subject, part)} has, or may have, side effects", part.span)


def _require_no_other_part(subject: Subject, code: ir.Node) -> None:
    """The code plays no part in the flow of control, in a pragma or in another configuration."""
    if is_configurable(subject, code.span):
        raise Refused(f"{quote(subject, code)} may do more in another configuration", code.span)
    statement = parents(subject)[code] if isinstance(code, ir.Declarator) else code
    if not isinstance(statement, ir.Stmt):
        return
    if not stands_alone(subject, statement):
        raise Refused(f"a macro or a pragma is tied to {quote(subject, statement)}", statement.span)
    if cycle := endless(subject, statement):
        raise Refused(f"{quote(subject, cycle)} may repeat for ever", cycle.span)
    if leaving := jumps(subject).leaving(statement):
        raise Refused(f"{quote(subject, leaving[0])} may skip the code after it", leaving[0].span)
    for inner in nodes_of(subject, ir.Label, ir.Case, ir.Pragma, ir.Declare, within=code):
        if is_landing(subject, inner) or isinstance(inner, ir.Pragma) or cleaned_up(inner):
            raise Refused(f"{quote(subject, inner)} must stay", inner.span)


def stands_alone(subject: Subject, statement: ir.Stmt) -> bool:
    """Whether it is typed out in a block, and no pragma or macro applies to it."""
    block, *around = ancestors(subject, statement)
    if not isinstance(block, ir.Block) or (around and isinstance(around[0], ir.Pragma) and not block.braced):
        return False
    if any(each.origin is not ir.Origin.WRITTEN for each in (statement, *around) if not isinstance(each, ir.Block)):
        return False
    follows_a_pragma = isinstance(neighbour(subject, statement, -1), ir.Pragma)
    return not (follows_a_pragma or follows_an_empty_macro(subject, statement))
