"""Reads and lowers C text, and prints the ir so that tests can compare it."""

import sys
from dataclasses import fields
from pathlib import Path

from fuselens import ir
from fuselens.frontend.c import CReader
from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.failure import MAX_RECURSION
from fuselens.workspace.toolchain.targets import target_of

NO_FOLDER = Path("/nonexistent/file.c")
X86_64 = target_of(["x86_64-linux-gnu-gcc"])

sys.setrecursionlimit(MAX_RECURSION)


def read(text, path=NO_FOLDER, open_files=None, target=X86_64, **flags):
    return CReader(path).read(text, BuildFlags(target=target, **flags), open_files or {})


def lower(text, **options):
    """The last function."""
    return read(text, **options).units[-1][1].lower()


def symbol(function, name):
    return next(each for each in function.symbols if each.name == name)


def shown(node, instead=None):
    """An expression with every grouping made plain; of a statement, its kind and its parts."""
    if instead and node in instead:
        return instead[node]
    parts = [shown(child, instead) for child in ir.children(node)]
    match node:
        case ir.Name():
            return node.symbol.name
        case ir.Literal():
            return repr(node.value)
        case ir.Binary():
            return f"({parts[0]} {node.operator} {parts[1]})"
        case ir.Assign():
            return f"({parts[0]} {node.operator}= {parts[1]})"
        case ir.Unary():
            return f"({node.operator}{parts[0]})"
        case ir.Increment():
            sign = "++" if node.by > 0 else "--"
            return f"({sign}{parts[0]})" if node.prefix else f"({parts[0]}{sign})"
        case ir.Conditional():
            return "({} ? {} : {})".format(*parts)
        case ir.Index():
            return f"{parts[0]}[{parts[1]}]"
        case ir.Member():
            return f"{parts[0]}{'->' if node.arrow else '.'}{node.name}"
        case ir.Cast():
            return f"(({node.type.spelling}){parts[0]})"
        case ir.Call():
            return f"{parts[0]}({', '.join(parts[1:])})"
        case ir.Evaluate():
            return parts[0]
        case ir.Declarator():
            return " ".join([node.symbol.name, *parts])
        case ir.Block():
            return "{" + "; ".join(parts) + "}"
    return f"{type(node).__name__}({', '.join(parts)})" if parts else type(node).__name__


def summary(function):
    """All that a function holds, as values that compare."""
    nodes = [
        (type(node), node.span, node.origin, _plain(getattr(node, "type", None))) for node in ir.walk(function.body)
    ]
    symbols = [[_plain(getattr(each, field.name)) for field in fields(each)] for each in function.symbols]
    return (
        shown(function.body),
        nodes,
        symbols,
        function.editable,
        function.directives,
        function.names,
        function.guesses,
    )


def _plain(value):
    if isinstance(value, ir.RecordType):
        return value.record.tag, [*value.record.members]
    if isinstance(value, ir.Type):
        return type(value), [_plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    return shown(value) if isinstance(value, ir.Node) else value


def check_spans(function):
    """What every consumer relies on, whatever the input."""
    for node in ir.walk(function.body):
        assert 0 <= node.span.start <= node.span.end <= len(function.text)
        if isinstance(node, ir.Name):
            assert node.symbol in function.symbols
        if function.editable:
            assert all(node.span.covers(child.span) for child in ir.children(node))
            if isinstance(node, ir.Name) and node.origin is ir.Origin.WRITTEN and "\\" not in function.text:
                assert function.text_of(node.span) == node.symbol.name
