"""The text of the sizes that a shrunk array keeps."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.contraction.cells import value_of
from fuselens.analysis.contraction.sizes import lengths
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.flow import ancestors
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.mentions import variables
from fuselens.analysis.storage.shapes import is_only_meaning
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import named, nodes, plain_scalars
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
        # What a macro expands to is not written out, since the macro may change.
        case ir.Literal(value=int(value), origin=ir.Origin.WRITTEN):
            return str(value)
        case ir.Binary(operator="+" | "-" | "*" | "/" | "<<" as operator, origin=ir.Origin.WRITTEN):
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
    if found and temporary.symbol.automatic:
        text = copy_of(subject.function, found, Binding.PREFIX)
    else:
        text = width_from(subject, width, temporary.allocation.call if temporary.allocation else None)
    is_constant = all(atom.symbol and atom.symbol.storage is ir.Storage.CONSTANT for atom in value.atoms())
    # `(h - 2) * (w - 2)` and `h * w + 1` are valid sizes for an empty picture, and `3 * (w - 2)` and `3 * w` are not.
    is_factor = any((whole := value_of(subject, size)) and whole.divided(value)[1] == ZERO for size in sizes)
    is_positive = is_constant or (is_factor and min(value.terms.values(), default=0) >= 0)
    return text if is_positive else f"({text} > 0 ? {text} : 1)"


def width_from(subject: Subject, width: ir.Expr, place: ir.Node | None) -> str:
    """An expression for the width that holds at `place` and ever after. Without a place, a constant one."""
    value = value_of(subject, width)
    # An equal number elsewhere may be so by chance, and stay behind when a macro changes.
    others = ir.find(ir.Name, subject.function.body) if value and value.number is None else []
    for node in (width, *others):
        if value_of(subject, node) == value and is_fixed(subject, node, place):
            if node.origin is not ir.Origin.HIDDEN:
                return copy_of(subject.function, node, Binding.PREFIX)
            if isinstance(node, ir.Name):
                return node.symbol.name
    raise Refused(f"the width `{ir.excerpt(subject.function, width.span)}` is not known where the array is made")


def is_fixed(subject: Subject, size: ir.Expr, place: ir.Node | None) -> bool:
    return all(
        isinstance(node, ir.Literal | ir.Binary | ir.Cast)
        or (
            isinstance(node, ir.Name)
            and is_only_meaning(subject, node.symbol)
            and (_is_constant(subject, node) or (place is not None and _is_settled(subject, node.symbol, place)))
        )
        for node in ir.walk(size)
    )


def _is_settled(subject: Subject, symbol: ir.Symbol, place: ir.Node) -> bool:
    """A parameter, or a variable that is initialised above the place, which nothing sets again."""
    variable = variables(subject).get(symbol)
    if not variable or symbol not in plain_scalars(subject) or any(mention.writes for mention in variable.mentions):
        return False
    return variable.declarator is None or (
        variable.initialised
        and variable.declarator.span.end <= place.span.start
        and variable.block in ancestors(subject, place)
    )
