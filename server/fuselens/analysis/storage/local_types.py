"""The typedefs, tags and enumerators that a function declares. The ir has no nodes for their names."""

import re

from fuselens import ir
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

TYPE_KEYWORDS = frozenset({"signed", "unsigned", "short", "long", "int", "char", "float", "double", "_Complex"})
_OTHER_KEYWORDS = frozenset({"struct", "union", "enum", "const", "volatile", "void", "_Bool"})


def defines_type(subject: Subject, statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Declare) and (
        not statement.declarators or "{" in subject.function.text_of(statement.specifiers)
    )


@fact
def local_type_names(subject: Subject, start: int = 0) -> set[str]:
    """The words of the definitions from `start` on, any of which may hide an outer name."""
    later = (one for one in nodes_of(subject, ir.Declare) if one.span.start >= start)
    spans = (one.specifiers if one.declarators else one.span for one in later if defines_type(subject, one))
    return {word for span in spans for word in _names_in(subject.function.text_of(span))}


def is_spelled_alike(subject: Subject, type_: ir.Type, start: int) -> bool:
    """No declaration from `start` on gives the type's spelling another meaning."""
    names = _names_in(type_.spelling)
    has_tag = any(word in ("struct", "union", "enum") for word in type_.spelling.split())
    own = (symbol.name for symbol in subject.function.symbols if symbol.declared and symbol.declared.start >= start)
    return names.isdisjoint(local_type_names(subject, start)) and (has_tag or names.isdisjoint(own))


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text)) - TYPE_KEYWORDS - _OTHER_KEYWORDS
