"""Replaces one temporary array by scalars, a ring of cells or a ring of rows."""

from math import prod

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.lifetimes import store_of
from fuselens.analysis.contraction.places import holds_declarations, statement_around
from fuselens.analysis.contraction.rotation import Rotation, rotation
from fuselens.analysis.contraction.temporaries import Start, Temporary
from fuselens.analysis.contraction.threads import pragmas_over
from fuselens.analysis.flow import ancestors, depth_of, parents
from fuselens.analysis.labels import labels_of
from fuselens.analysis.lengths import has_variable_length
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.local_types import is_spelled_alike, local_type_names
from fuselens.analysis.storage.routes import is_constant
from fuselens.analysis.subject import Subject
from fuselens.rewrite.contraction.extents import allocated, dimensions, is_fixed, long_ring_count
from fuselens.rewrite.contraction.insertion import inserted
from fuselens.rewrite.contraction.rejection import failure
from fuselens.rewrite.contraction.release import release
from fuselens.rewrite.contraction.rings import flattened_rows, ring_element
from fuselens.rewrite.declarations import erase, is_editable, remove
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import Code
from fuselens.rewrite.substitute import Binding


def _require_redeclarable(subject: Subject, temporary: Temporary) -> None:
    name, declarator = temporary.symbol.name, temporary.declarator
    if declarator and not is_editable(subject, declarator):
        raise Refused(f"a macro or a type definition is part of the declaration of `{name}`", declarator.span)
    if subject.function.language is ir.Language.C and not can_name(subject, temporary.element_type, temporary.symbol):
        raise Refused(f"the type of the elements of `{name}` has no name that holds throughout")
    for other in subject.function.symbols:
        is_inner = other.declared and temporary.scope.span.covers(other.declared)
        if is_inner and other.name == name and other is not temporary.symbol:
            raise Refused(f"another `{name}` may be in the way of the new declaration", other.declared)
    if name in local_type_names(subject, temporary.scope.span.start):
        raise Refused(f"another `{name}` may be in the way of the new declaration")


def can_name(subject: Subject, element: ir.Type, array: ir.Symbol) -> bool:
    """The type can be written wherever the array is in sight."""
    start = array.declared.start if array.declared else 0
    return bool(element.spelling) and "(" not in element.spelling and is_spelled_alike(subject, element, start)


def shrink(subject: Subject, found: Contraction, rotate: bool = True) -> list[ir.Edit]:
    """Raises `Refused` where the text cannot be written; `rotate=False` finds that out cheaply."""
    temporary = found.temporary
    name = temporary.symbol.name
    _require_redeclarable(subject, temporary)
    if pragmas_over(subject, temporary) and not temporary.has_room_for(prod(window or 1 for window in found.windows)):
        raise Refused(f"what is left of `{name}` is too large for the stack of each thread")
    is_initialisable = temporary.symbol.automatic and not (
        temporary.allocation or found.has_rows or has_variable_length(temporary.symbol.type)
    )
    if temporary.clearing and found.stays_put and not is_initialisable:
        raise Refused(f"`memset` is given the whole size of `{name}`", temporary.clearing.span)
    if rotate and (turning := _rotation(subject, found)):
        names = scalar_names(subject, name, turning.size)
        edits = [ir.Edit(element.span, names[age]) for element, age in turning.ages.items()]
        return _redeclared(subject, found, names, edits, {turn: moving_on(subject, names) for turn in turning.turns})
    if found.width and found.has_rows:
        edits = flattened_rows(subject, found.uses, found.windows[0] or 1, found.width)
    else:
        edits = [ring_element(subject, name, use, found.windows, found.stays_allocated) for use in found.uses]
    if temporary.allocation and found.stays_allocated:
        call = temporary.allocation.call
        arguments = erase(subject, ir.Span(call.callee.span.end, call.span.end))
        size = allocated(subject, temporary, found.windows[0], found.width)
        return [*_distinct(edits), ir.Edit(arguments.span, f"({size}){arguments.text}"), *_rejecting(subject, found)]
    if subject.function.language is not ir.Language.C:
        return _distinct(edits)
    return _redeclared(subject, found, [name + dimensions(subject, temporary, found.windows, found.width)], edits, {})


def _rejecting(subject: Subject, found: Contraction) -> list[ir.Edit]:
    """The smaller allocation would succeed for sizes at which the whole one failed."""
    allocation = found.temporary.allocation
    if not (allocation and allocation.rejection):
        return []
    count = allocation.rejection.signed
    if count and count is long_ring_count(subject, found.temporary, found.windows[0], found.width):
        return []
    value: ir.Node = allocation.call
    while isinstance(parents(subject)[value], ir.Cast):
        value = parents(subject)[value]
    test = failure(subject, allocation, None).at(Binding.OR)
    return [ir.Edit(ir.Span(value.span.start, value.span.start), f"{test} ? NULL : ")]


def _rotation(subject: Subject, found: Contraction) -> Rotation | None:
    lifetimes = found.lifetimes
    if not lifetimes or found.stays_put or set(found.windows) == {1}:
        return None
    if not ir.is_scalar(found.temporary.element_type):
        return None
    if found.temporary.start is Start.ZERO and not lifetimes.is_covered:
        return None
    turning = rotation(subject, lifetimes.timeline, found.uses)
    return turning if turning and found.temporary.has_room_for(turning.size) else None


def scalar_names(subject: Subject, array: str, count: int) -> list[str]:
    """The newest value first."""
    return dialect(subject).fresh_names(f"{array}_{age}" for age in range(count))


def moving_on(subject: Subject, names: list[str]) -> Code:
    steps = reversed(range(1, len(names)))
    return [line for age in steps for line in dialect(subject).assign(names[age], names[age - 1])]


def declaration_of(subject: Subject, type_: ir.Type, declarators: list[str]) -> Code:
    """Each starts at zero, so that neither a compiler nor a first turn meets an unset value."""
    style = dialect(subject)
    if subject.function.language is not ir.Language.C:
        return [line for name in declarators for line in style.assign(name, "0")]
    groups = [[name] for name in declarators] if "*" in type_.spelling else [declarators]
    return [line for group in groups for line in style.statement(typed(type_, _initialised(type_, group)))]


def typed(type_: ir.Type, declarator: str) -> str:
    return type_.spelling + " " * (not type_.spelling.endswith("*")) + declarator


def _initialised(type_: ir.Type, declarators: list[str]) -> str:
    return ", ".join(f"{name} = {_zero(type_, name)}" for name in declarators)


def _zero(type_: ir.Type, declarator: str) -> str:
    return "{0}" if "[" in declarator or isinstance(type_, ir.RecordType) else "0"


def _distinct(edits: list[ir.Edit]) -> list[ir.Edit]:
    """`t[i] += x` is two uses of one text, and so is a macro's argument."""
    return list(dict.fromkeys(edits))


def _redeclared(
    subject: Subject, found: Contraction, declarators: list[str], edits: list[ir.Edit], additions: dict[ir.Stmt, Code]
) -> list[ir.Edit]:
    temporary, edits = found.temporary, _distinct(edits)
    type_, old = temporary.element_type, temporary.declarator
    home = _declaring_block(subject, found)
    first = statement_around(subject, home, temporary.elements[0])
    is_bare = found.stays_put and temporary.start is not Start.ZERO
    text = declarators[0] if is_bare else _initialised(type_, declarators)
    if old and _stays_in_place(subject, found, old, home):
        edits += remove(subject, [temporary.clearing] if temporary.clearing else [])
        return inserted(subject, additions, [*edits, ir.Edit(old.span, text + erase(subject, old.span).text)])
    if old and found.stays_put and not all(_holds_later(subject, length, old) for length in old.lengths):
        raise Refused(f"a length of `{temporary.symbol.name}` may change before its first use", old.span)
    if temporary.start is Start.ZERO and depth_of(subject, home) < depth_of(subject, temporary.scope):
        raise Refused(f"`{temporary.symbol.name}` is cleared in a loop that has no place for a declaration")
    if declarators == [temporary.symbol.name] and not found.stays_put and _can_declare(subject, found, first):
        edits.append(ir.Edit(ir.Span(first.span.start, first.span.start), typed(type_, "")))
    else:
        code = declaration_of(subject, type_, declarators)
        if found.stays_put:
            code = dialect(subject).statement("static " * (not temporary.symbol.automatic) + typed(type_, text))
        additions = {**additions, first: code + additions.get(first, [])}
    return inserted(subject, additions, edits + undeclared(subject, temporary))


def _holds_later(subject: Subject, length: ir.Expr, old: ir.Declarator) -> bool:
    return is_constant(length) or is_fixed(subject, length, old)


def undeclared(subject: Subject, temporary: Temporary) -> list[ir.Edit]:
    own: list[ir.Stmt | ir.Declarator] = [node for node in (temporary.declarator, temporary.clearing) if node]
    return release(subject, own, temporary) if temporary.allocation else remove(subject, own)


def _declaring_block(subject: Subject, found: Contraction) -> ir.Block:
    if found.stays_put:
        return found.temporary.scope
    if subject.function.language is not ir.Language.C:
        return found.home
    around = (block for block in (found.home, *ancestors(subject, found.home)) if isinstance(block, ir.Block))
    block = next((block for block in around if holds_declarations(subject, block)), None)
    if block is None:
        raise Refused("a macro hides the block for the new declaration")
    return block


def _stays_in_place(subject: Subject, found: Contraction, old: ir.Declarator, home: ir.Block) -> bool:
    """The old declaration's specifiers are the element's type, and it stands where the new one should."""
    temporary = found.temporary
    if temporary.allocation or isinstance(temporary.element_type, ir.PointerType):
        return False
    if len(old.lengths) != len(temporary.lengths):
        return False
    is_deeper = depth_of(subject, home) > depth_of(subject, temporary.scope) or pragmas_over(subject, temporary)
    return found.stays_put or (temporary.symbol.automatic and not is_deeper)


def _can_declare(subject: Subject, found: Contraction, first: ir.Stmt) -> bool:
    """The first use is an assignment that can become the declaration."""
    is_plain = first.origin is ir.Origin.WRITTEN and first.span.start == found.uses[0].element.span.start
    return is_plain and not labels_of(subject, first) and store_of(subject, found.uses[0]) is first
