"""Which objects may need a place of their own, and which are built straight in another's."""

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.stack.compilers import X86_64, compiler_of, processor_of
from fuselens.analysis.stack.frames import Kind
from fuselens.analysis.stack.layout import present_value
from fuselens.analysis.stack.objects import Object, is_alloca, objects
from fuselens.analysis.stack.reach import mentions_of, runs
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, named, object_of


@fact
def candidates(subject: Subject) -> list[Object]:
    """An object's number, as a `Holder`, is its index here."""
    return [
        one
        for one in objects(subject)
        if (
            not _is_read_in_place(subject, one)
            if one.symbol
            else runs(subject, one.node) and not _is_direct(subject, one)
        )
    ]


def whole_value(subject: Subject, node: ir.Node) -> ir.Node:
    """The largest expression that takes this one's value as its own."""
    while True:
        match parents(subject)[node]:
            case ir.Conditional(test=other) | ir.Binary(operator=",", left=other) as holder if other is not node:
                node = holder
            case _:
                return node


def _is_direct(subject: Subject, one: Object) -> bool:
    """Whether a struct's value is built where it is wanted."""
    if is_alloca(one.node) or isinstance(one.node, ir.Conditional) or not isinstance(_type_of(one), ir.RecordType):
        return False
    value = whole_value(subject, one.node)
    match parents(subject)[value]:
        case ir.Assign(target=target) if isinstance(one.node, ir.Call):
            # The callee must not see the old value while it builds the new one.
            symbol = object_of(target)
            is_private = symbol is not None and symbol.automatic and symbol not in addressed(subject)
            return is_private and not any(object_of(argument) is symbol for argument in one.node.arguments)
        case ir.Assign() | ir.Declarator() | ir.Return():
            return True
    return value is not one.node and isinstance(value, ir.Conditional)


def _type_of(one: Object) -> ir.Type:
    return one.node.symbol.type if isinstance(one.node, ir.Declarator) else one.node.type


def _is_read_in_place(subject: Subject, one: Object) -> bool:
    """Whether it is a constant table."""
    assert isinstance(one.node, ir.Declarator)
    value = one.node.value
    if not (isinstance(value, ir.Initialiser) and compiler_of(subject.function.target).drops_copies):
        return False
    if any(use.writes or use.points for use in mentions_of(subject, one.node.symbol)):
        return False
    # One that is mostly zeros is cleared and then set.
    given = sum(ir.scalar_bytes(item.type) or 0 for each in ir.find(ir.Initialiser, value) for item in each.items)
    return 4 * given >= one.layout.bytes and all(symbol.storage is ir.Storage.CONSTANT for symbol in named(value))


def kind_of(subject: Subject, one: Object) -> Kind:
    if one.symbol:
        return Kind.RETURNED if _is_the_result(subject, one, one.symbol) else Kind.PLAIN
    is_passing = isinstance(parents(subject)[whole_value(subject, one.node)], ir.Assign | ir.Evaluate)
    return Kind.SCRATCH if is_passing and isinstance(one.node, ir.Call) and not is_alloca(one.node) else Kind.PLAIN


def _is_the_result(subject: Subject, one: Object, symbol: ir.Symbol) -> bool:
    results, target = [statement.value for statement in nodes_of(subject, ir.Return)], subject.function.target
    if not (results and all(isinstance(result, ir.Name) and result.symbol is symbol for result in results)):
        return False
    if compiler_of(target).drops_copies or not isinstance(symbol.type, ir.RecordType):
        return isinstance(symbol.type, ir.RecordType)
    # On x86-64 gcc aligns a local struct to 16 bytes, which the caller's memory need not be.
    is_realigned = processor_of(target) is X86_64 and one.layout.alignment < X86_64.alignment
    # gcc may take its address to step a pointer through it. Whether it does rests on costs, so the copy is counted.
    return not is_realigned and all(
        not use.points and is_fixed(subject, use.place) for use in mentions_of(subject, symbol)
    )


def is_fixed(subject: Subject, place: ir.Expr) -> bool:
    """Whether all its subscripts are constant."""
    while isinstance(place, ir.Index | ir.Member):
        if isinstance(place, ir.Index) and present_value(subject, place.index) is None:
            return False
        place = place.base
    return True


def is_copied(subject: Subject, parameter: ir.Symbol) -> bool:
    """Whether a struct parameter may need its copy once the function is inlined. clang reads parts in place."""
    if not compiler_of(subject.function.target).drops_copies:
        return True
    return any(use.writes or use.points or use.place is use.name for use in mentions_of(subject, parameter))
