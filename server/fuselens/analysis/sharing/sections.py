"""The array section that holds every cell of an array that a loop accumulates in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.context import LARGE_STACK
from fuselens.analysis.liveness import liveness
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Access, Location, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero, unwrapped
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.sharing.cells import text_outside
from fuselens.analysis.sharing.extremes import extremes, is_natural
from fuselens.analysis.sharing.filling import Filling
from fuselens.analysis.stack.objects import size_of_type
from fuselens.analysis.subject import Subject


@dataclass(frozen=True)
class Section:
    subscripts: str
    """Such as `[:256]`. Empty where the array's name stands for all of it."""
    size: int
    """The bytes of each thread's copy, or just over `LARGE_STACK` if no bound is known."""
    assumptions: tuple[str, ...] = ()
    needs_iteration: bool = False
    """The cells exist only if the loop is not empty."""
    test: str = ""
    """If this fails, the loop does nothing and the section would be empty."""


class _Amount(NamedTuple):
    text: str
    value: Poly


def whole_array(subject: Subject, array: ir.Type) -> Section:
    lengths, part = [], array
    while isinstance(part, ir.ArrayType):
        lengths.append(_spelled(subject, part.length))
        part = part.element
    return Section(
        "" if None in lengths else "".join(f"[:{length}]" for length in lengths), size_of_type(subject, array)
    )


def _spelled(subject: Subject, length: ir.Expr | None) -> str | None:
    """A length is left to the compiler unless its text is sure to mean what it did in the declaration.

    One outside the function may stand under an `#if`. None for a length that is not a plain constant.
    """
    function = subject.function
    match length:
        case ir.Literal(value=int(number)):
            return str(number) if length.origin is ir.Origin.WRITTEN and not function.directives else ""
        case ir.Name(symbol=ir.Symbol(storage=ir.Storage.CONSTANT) as symbol):
            namesakes = [one for one in function.symbols if one.name == symbol.name]
            return symbol.name if namesakes == [symbol] and not function.directives else ""
    return None


def behind_pointer(subject: Subject, loop: CountedLoop, accesses: Sequence[Access]) -> Section | None:
    """For accesses of the form `p[k]` or `p[start + k]`, with one `p`. None if nothing bounds `k`."""
    nodes = [one.node for one in accesses if isinstance(one.node, ir.Index)]
    values = [unwrapped(value) for node in nodes if (value := loop.model.values.get(node.index))]
    if len(values) < len(accesses) or not all(ir.same_expression(node.base, nodes[0].base) for node in nodes):
        return None
    for start in _starts(subject, loop, nodes[0].index):
        pairs = [(access, value - start.value) for access, value in zip(accesses, values, strict=True)]
        for length in _lengths(subject, loop, pairs) if all(_is_at_least_zero(v, one) for one, v in pairs) else ():
            if all(_is_below(value, length.value, access) for access, value in pairs):
                return _section(subject, loop, nodes[0], pairs, start, length)
    return None


def _starts(subject: Subject, loop: CountedLoop, subscript: ir.Expr) -> Iterator[_Amount]:
    yield _Amount("", ZERO)
    if isinstance(subscript, ir.Binary) and subscript.operator == "+":
        yield from filter(None, (_amount(subject, loop, side) for side in (subscript.left, subscript.right)))


def _amount(subject: Subject, loop: CountedLoop, code: ir.Expr) -> _Amount | None:
    text, value = text_outside(subject, loop, code), loop.model.values.get(code)
    if not (text and value):
        return None
    return _Amount(text if text.isidentifier() or text.isdigit() else f"({text})", unwrapped(value))


def _is_at_least_zero(value: Poly, access: Access) -> bool:
    if (atom := value.atom) and atom.operator == "%":
        return _is_at_least_zero(atom.operands[0], access)
    is_data = not any(atom.counter for atom in value.atoms())
    return (is_data and value.interval()[0] >= 0) or is_natural(value, access.guards)


def _is_below(value: Poly, length: Poly, access: Access) -> bool:
    is_remainder = value.atom and value.atom.operator == "%" and value.atom.operands[1] == length
    return bool(is_remainder) or _is_at_least_zero(length - 1 - value, access)


def _lengths(subject: Subject, loop: CountedLoop, pairs: list[tuple[Access, Poly]]) -> Iterator[_Amount]:
    """What the length may be: the bound of a loop, a divisor, or the most that the types and masks allow."""
    access, value = pairs[0]
    assert isinstance(access.node, ir.Index)
    counted = (nest for one, _ in pairs for nest in reversed(one.nests[loop.nest.depth - 1 :]))
    bounds = [nest.range.bound for nest in counted if nest.range and nest.counter in value.atoms()]
    bounds += [node.right for node in ir.find(ir.Binary, access.node.index) if node.operator == "%"]
    yield from filter(None, (_amount(subject, loop, bound) for bound in dict.fromkeys(bounds)))
    highest = max(value.interval()[1] for _, value in pairs)
    if highest < 1 << 16:
        yield _Amount(str(int(highest) + 1), Poly.of(int(highest) + 1))


def _section(
    subject: Subject,
    loop: CountedLoop,
    element: ir.Index,
    pairs: list[tuple[Access, Poly]],
    start: _Amount,
    length: _Amount,
) -> Section:
    name, text, last = ir.excerpt(subject.function, element.base.span), length.text, length.value - 1
    constant = length.value.atom.symbol if length.value.atom else None
    count = constant.value if constant else length.value.number
    size = int(count) * size_of_type(subject, element.type) if count else LARGE_STACK + 1
    section, assumptions = Section(f"[{start.text}:{text}]", size), []
    reaching = [access for access, value in pairs if _reaches(loop, access, value, last)]
    if start.text or not _is_written_above(subject, loop, pairs[0][0], element.base, last):
        section = replace(section, needs_iteration=True)
        end = f"{start.text} + {text}" if start.text else text
        assumptions += [] if reaching else [f"{name} has at least {end} elements"]
    if not (count and count > 0) and not is_natural(last, loop.entry[0]):
        # With gcc and with clang, a reduction into an empty section crashes.
        if reaching and reaching[0].nest and _is_all_it_does(subject, loop, reaching[0].nest):
            section = replace(section, test=f"{text} > 0")
        else:
            section = replace(section, subscripts=f"[{start.text}:({text} > 0 ? {text} : 1)]", needs_iteration=True)
            assumptions.append(f"{name}[{start.text or 0}] exists even if {text} is 0")
    return replace(section, assumptions=tuple(assumptions))


def _is_all_it_does(subject: Subject, loop: CountedLoop, inner: Nest) -> bool:
    """Whether the loop has no lasting effect when this inner one is empty."""
    if loop.body != (inner.loop,) or not inner.range:
        return False
    indices, model = (loop.index, inner.range.index), loop.model
    headers = [
        *loop.header_accesses,
        *(one for one in model.within(inner.loop) if one not in model.within(inner.loop.body)),
    ]
    is_read = any(liveness(subject).after(loop.node, index) for index in indices)
    return not is_read and all(one.location.region.variable in indices for one in headers if one.writes)


def _reaches(loop: CountedLoop, access: Access, subscript: Poly, last: Poly) -> bool:
    """Whether each iteration touches the last cell, in one inner loop from zero with nothing in the way."""
    inner = access.nests[loop.nest.depth :]
    if len(inner) != 1 or (loop.model.guards[inner[0].loop], loop.model.doubts[inner[0].loop]) != loop.entry:
        return False
    is_sure = (access.guards, access.doubts) == (loop.model.guards[inner[0].loop.body], loop.entry[1])
    return is_sure and extremes(subscript, inner, access.guards) == (ZERO, last)


def _is_written_above(subject: Subject, loop: CountedLoop, like: Access, pointer: ir.Expr, last: Poly) -> bool:
    """Whether the function has set the last cell before, as when it clears a histogram.

    The first too, unless the pointer is known not to lie before its array, as one for counting from 1 does.
    """
    model, depth = function_model(subject), loop.nest.depth - 1
    start, first, nest = model.extents[loop.node][0], model.addresses.get(pointer), model.nests[loop.node]
    if not (first and first.path and isinstance(offset := first.path[-1], Poly)):
        return False
    writes = [one for one in model.accesses[:start] if one.writes and one.location.region is first.region]
    writes = [one for one in writes if one.nests[:depth] == nest.chain()[:-1]]
    if not writes or any(one.partial for one in writes):
        return False
    ends = [offset + last] if is_natural(offset, model.guards[loop.node]) else [offset, offset + last]
    guards, doubts = (*model.guards[loop.node], at_least_zero(last)), model.doubts[loop.node]
    read = replace(like, writes=False, statement=loop.node, nest=nest.parent, order=start, guards=guards, doubts=doubts)
    reads = [replace(read, location=Location(first.region, (*first.path[:-1], end))) for end in ends]
    filling = Filling(subject, model, [*writes, *reads], depth, None)
    return not any(map(filling.unset, filling.reads))
