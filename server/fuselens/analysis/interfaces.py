"""The types that a function gives to the names it shares with other files, in a form that compares across files."""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from fuselens import ir

_REDIRECTING = frozenset(
    ["weak", "weakref", "alias", "ifunc", "variant", "undeclared", "namesake", "library", "intrinsic"]
)
"""With one of these, a name does not simply mean the project's definition of it."""

Layouts = frozenset[tuple[str, str]]


class Declared(NamedTuple):
    name: str
    type: str
    """Empty if no definition in another file may be taken for it. Structs stand in it by their tags."""
    layouts: Layouts = frozenset()
    """A hash of the members of each complete struct or union that the type leads to, by its tag."""
    attributes: frozenset[str] = frozenset()
    """Why `type` is empty."""


def interface(function: ir.Function) -> frozenset[Declared]:
    """The function itself, and the functions and objects with external linkage that it names."""
    own = ir.FunctionType(function.result, tuple(parameter.type for parameter in function.parameters))
    found = {_declared(function.name, own, function.target.packs)}
    for symbol in function.symbols:
        if symbol.storage in (ir.Storage.GLOBAL, ir.Storage.FUNCTION) and "static" not in symbol.attributes:
            if redirecting := symbol.attributes & _REDIRECTING:
                found.add(Declared(symbol.name, "", attributes=redirecting))
            else:
                found.add(_declared(symbol.name, symbol.type, function.target.packs))
    return frozenset(found)


def _declared(name: str, type_: ir.Type, packs: bool) -> Declared:
    records: list[ir.Record] = []
    # `extern float table[]` agrees with any length.
    text = f"[]{_spelled(type_.element, records)}" if isinstance(type_, ir.ArrayType) else _spelled(type_, records)
    layouts, seen = set(), set()
    for record in records:
        if record not in seen and record.members:
            seen.add(record)
            layout, inner = _layout(record)
            layouts.add((record.tag, f"{layout}{'p' * packs}"))
            records += inner
    # A struct without a tag stands in the text itself.
    return Declared(name, text + "p" * (packs and "{" in text), frozenset(layouts))


def _spelled(type_: ir.Type, tagged: list[ir.Record]) -> str:
    """Adds to `tagged` the records that it names by their tags. Qualifiers change no layout, and are left out."""
    match type_:
        case ir.IntType():
            return "/".join(f"{'ui'[signed]}{bits}" for bits, signed in type_.formats or [(type_.bits, type_.signed)])
        case ir.FloatType():
            return f"{'fc'[type_.complex]}{type_.bits}"
        case ir.PointerType():
            return f"*{_spelled(type_.target, tagged)}"
        case ir.ArrayType():
            return f"[{_length(type_.length)}]{_spelled(type_.element, tagged)}"
        case ir.FunctionType():
            # Without a prototype, only a function that has no parameters is sure to get what it expects.
            parameters = ",".join(_spelled(each, tagged) for each in type_.parameters or ())
            return f"({parameters}){_spelled(type_.result, tagged)}"
        case ir.RecordType(record=record) if record.tag:
            tagged.append(record)
            return f"<{record.tag}>"
        case ir.RecordType(record=record):
            layout, inner = _layout(record)
            tagged += inner
            return f"{{{layout}}}"
        case ir.UnknownType():
            return f"?{type_.name}"
    return "void"


@lru_cache(maxsize=512)
def _layout(record: ir.Record) -> tuple[str, tuple[ir.Record, ...]]:
    tagged: list[ir.Record] = []
    members = [(name, _spelled(type_, tagged)) for name, type_ in record.members.items()]
    sharing = record.union, record.overlapping, record.holds_union, [each[1:] for each in record.fields]
    text = ascii((members, sharing, record.padded, record.packed, record.alignment))
    return blake2b(text.encode(), digest_size=8).hexdigest(), tuple(dict.fromkeys(tagged))


def _length(length: ir.Expr | None) -> str:
    """With each size macro's value in its place. A length that is known only at run time is compared at the call."""
    parts: list[object] = []
    for node in ir.walk(length) if length else ():
        match node:
            case ir.Literal(value=value) | ir.Name(symbol=ir.Symbol(storage=ir.Storage.CONSTANT, value=value)):
                parts.append(value)
            case ir.Name(symbol=symbol) if symbol.storage is ir.Storage.UNDECLARED:
                parts.append(symbol.name)
            case ir.Name():
                return ""
            case ir.SizeOf(measured=measured):
                parts.append(f"sizeof {ir.scalar_bytes(measured) or measured.spelling}")
            case _:
                parts.append(getattr(node, "operator", "."))
    return " ".join(map(str, parts))
