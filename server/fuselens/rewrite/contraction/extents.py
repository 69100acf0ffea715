"""The text of the sizes that a shrunk array keeps."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.contraction.cells import value_of
from fuselens.analysis.contraction.sizes import lengths
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import assigned, named, nodes, plain_scalars
from fuselens.rewrite.substitute import Binding, binding_of, copy_of


def dimensions(subject: Subject, temporary: Temporary, windows: Sequence[int | None], width: ir.Expr | None) -> str:
    """Such as `[3][N]`."""
    if width and None in windows:
        return f"[{_times(windows[0], row_width(subject, temporary, width))}]"
    if None not in windows:
        return "".join(f"[{window}]" for window in windows if window != 1)
    declared = lengths(temporary.symbol.type)
    kept = (
        window or _length(subject, temporary, length)
        for window, length in zip(windows, declared, strict=True)
        if window != 1
    )
    return "".join(f"[{extent}]" for extent in kept)


def allocated(subject: Subject, temporary: Temporary, rows: int | None, width: ir.Expr | None) -> str:
    """The arguments of `malloc` or `calloc`."""
    assert temporary.allocation
    row = f"sizeof(*{temporary.symbol.name})" + (f" * {row_width(subject, temporary, width)}" if width else "")
    return f"{rows}, {row}" if temporary.allocation.zeroed else _times(rows, row)


def _times(count: int | None, size: str) -> str:
    return size if count == 1 else f"{count} * {size}"


def _length(subject: Subject, temporary: Temporary, length: ir.Expr | None) -> str:
    if length and temporary.declarator and length in temporary.declarator.lengths:
        return copy_of(subject.function, length)
    return _constant_text(subject, length, Binding.ASSIGNMENT)


def _constant_text(subject: Subject, size: ir.Expr | None, at_least: Binding) -> str:
    """For a length that is written outside the function. The function's own macro for it is the best name."""
    calls = (node for node in nodes(subject) if isinstance(node, ir.Expr) and node.origin is ir.Origin.MACRO)
    if (
        size
        and (call := next((call for call in calls if ir.same_expression(call, size)), None))
        and _is_constant(subject, call)
    ):
        return copy_of(subject.function, call, at_least)
    match size:
        case ir.Name(symbol=symbol) if _is_constant(subject, size):
            return symbol.name
        case ir.Literal(value=int(value)):
            return str(value)
        case ir.Binary(operator="+" | "-" | "*" | "/" | "<<" as operator):
            left, right = (_constant_text(subject, side, Binding.PREFIX) for side in (size.left, size.right))
            return f"{left} {operator} {right}" if binding_of(size) >= at_least else f"({left} {operator} {right})"
    raise Refused("the length of a row cannot be written here")


def _is_constant(subject: Subject, size: ir.Expr) -> bool:
    own_names = {symbol.name for symbol in subject.function.symbols if symbol.declared}
    return all(symbol.storage is ir.Storage.CONSTANT and symbol.name not in own_names for symbol in named(size))


def row_width(subject: Subject, temporary: Temporary, width: ir.Expr) -> str:
    """An expression for the width that holds where the array is made."""
    value = value_of(subject, width)
    assert value
    sizes = temporary.allocation.call.arguments if temporary.allocation else []
    if not sizes and temporary.declarator:
        sizes = temporary.declarator.lengths
    written = (part for part in ir.find(ir.Expr, *sizes) if part.origin is not ir.Origin.HIDDEN)
    found = next((part for part in written if value_of(subject, part) == value), None)
    if found is None and _is_fixed(subject, temporary, width):
        found = width
    if found is None or not (temporary.symbol.automatic or _is_fixed(subject, temporary, found)):
        raise Refused(f"the width `{ir.excerpt(subject.function, width.span)}` is not known where the array is made")
    text = copy_of(subject.function, found, Binding.PREFIX)
    is_constant = all(atom.symbol and atom.symbol.storage is ir.Storage.CONSTANT for atom in value.atoms())
    # `(h - 2) * (w - 2)` is a valid size for an empty picture, and `3 * (w - 2)` is not.
    return f"({text} > 0 ? {text} : 1)" if min(value.terms.values(), default=0) < 0 and not is_constant else text


def _is_fixed(subject: Subject, temporary: Temporary, size: ir.Expr) -> bool:
    """It means the same throughout the function, and for a static array it is a constant."""
    fixed = set(subject.function.parameters) & plain_scalars(subject) - assigned(subject, subject.function.body)
    inner_names = {symbol.name for symbol in subject.function.symbols if symbol.storage is ir.Storage.LOCAL}
    return all(
        isinstance(node, ir.Literal | ir.Binary | ir.Cast)
        or (
            isinstance(node, ir.Name)
            and node.symbol.name not in inner_names
            and (node.symbol.storage is ir.Storage.CONSTANT or (bool(temporary.allocation) and node.symbol in fixed))
        )
        for node in ir.walk(size)
    )
