"""Arrays that start as `{0}`, and how late a loop could clear them in place of that initialiser."""

from fuselens import ir
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.storage.mentions import Variable, variables
from fuselens.analysis.storage.shapes import lengths
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of


def is_cleared(subject: Subject, array: Variable) -> bool:
    """Whether its initialiser is `{0}`, so that a loop after the declaration can do the same."""
    declarator = array.declarator
    if not (array.is_array and declarator and declarator.value and array.symbol.automatic):
        return False
    parts = ir.walk(declarator.value)
    return (
        ir.is_scalar(ir.element_type(array.symbol.type))
        and isinstance(array.block, ir.Block)
        and declarator.value.origin is ir.Origin.WRITTEN  # A macro may hold other values in another build.
        and all(mention.step is not array.declared_at for mention in array.mentions)
        and all(length.written for length in lengths(subject, array))
        and all(isinstance(one, ir.Initialiser) or (isinstance(one, ir.Literal) and one.value == 0) for one in parts)
    )


@fact
def cleared_before(subject: Subject, array: Variable) -> ir.Stmt | None:
    """The statement that first uses a `{0}` array, if another array is used between its declaration and there.

    Nothing can tell whether it is cleared there or where it is declared, so its life may start there.
    """
    if not (array.mentions and array.declarator and is_cleared(subject, array)):
        return None
    block, declaration = array.block, parents(subject)[array.declarator]
    assert isinstance(block, ir.Block)
    user = _first_user(block, [[one.name, *ancestors(subject, one.name)] for one in array.mentions])
    passed = ir.Span(declaration.span.end, user.span.start)
    if user.origin is not ir.Origin.WRITTEN or any(map(passed.overlaps, subject.function.directives)):
        return None
    if _has_landing(subject, block, passed):
        return None
    others = (one for one in variables(subject).values() if one.is_array and one is not array)
    is_shorter = any(passed.covers(mention.name.span) for one in others for mention in one.mentions)
    return user if is_shorter else None


def _first_user(block: ir.Block, lineages: list[list[ir.Node]]) -> ir.Stmt:
    """The block's first statement with a use. Where one branch or one inner block has all the uses, its first."""
    holders = {node for lineage in lineages for node in lineage}
    user = next(statement for statement in block.statements if statement in holders)
    bodies = [user] if isinstance(user, ir.Block) else [user.then, user.otherwise] if isinstance(user, ir.If) else []
    inner = next((body for body in bodies if body and all(body in lineage for lineage in lineages)), None)
    return _first_user(inner, lineages) if inner else user


def _has_landing(subject: Subject, block: ir.Block, passed: ir.Span) -> bool:
    """Whether a jump could repeat the clearing there, or skip it on the way to a use."""
    landings: list[ir.Stmt] = nodes_of(subject, ir.Label, ir.Case, within=block)
    for landing in landings:
        around = ancestors(subject, landing)
        has_own_switch = any(isinstance(holder, ir.Switch) for holder in around[: around.index(block)])
        if landing.span.end > passed.start and not (isinstance(landing, ir.Case) and has_own_switch):
            return True
    return False
