"""A function's ir as postfix words, without recursion. `ir.postfix` has the commands."""

import json
import re
from collections.abc import Iterator, Sequence

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.ir.postfix import INCREMENTS, UNARY

_Part = ir.Node | str
_UNARY_WORDS = {operator: word for word, operator in UNARY.items()}
_INCREMENT_WORDS = {form: word for word, form in INCREMENTS.items()}
_BARE_WORDS: dict[type, str] = {ir.Break: "@break", ir.Continue: "@continue", ir.Empty: "@skip"}
_PLAIN_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+")
_LINE_BREAK = ""


@fact
def _sequence(subject: Subject) -> list[tuple[str, int, ir.Node | None]]:
    """The words and line breaks, each with how many blocks lie around it and the node that it comes from."""
    function = subject.function
    if function.graph:
        raise Refused("a `graph` block has no statements")
    written_in_c = function.language is ir.Language.C
    heading = _counted("@parameters", *names) if (names := _parameters(function)) else []
    outermost = [*heading, *_on_lines(function.body.statements)]
    pending: list[tuple[_Part, int, ir.Node | None]] = [(part, 0, None) for part in reversed(outermost)]
    found = []
    while pending:
        part, depth, owner = pending.pop()
        if isinstance(part, ir.Node):
            parts = _expression(part, written_in_c) if isinstance(part, ir.Expr) else _statement(part, written_in_c)
            inner = depth + isinstance(part, ir.Block)
            pending += [(each, depth if isinstance(each, str) else inner, part) for each in reversed(parts)]
        else:
            found.append((part, depth, owner))
    return found


@fact
def postfix_lines(subject: Subject) -> list[tuple[int, list[str]]]:
    """The words, with a line for each statement and header, and how many blocks lie around each line."""
    lines: list[tuple[int, list[str]]] = []
    line: list[str] = []
    for word, depth, _ in _sequence(subject):
        if word == _LINE_BREAK:
            line = []
        else:
            if not line:
                lines.append((depth, line))
            line.append(word)
    return lines


def postfix_owners(subject: Subject) -> list[ir.Node | None]:
    """The node that each word comes from. The parameters have none."""
    return [owner for word, _, owner in _sequence(subject) if word != _LINE_BREAK]


def postfix_words(subject: Subject) -> list[str]:
    return [word for _, line in postfix_lines(subject) for word in line]


def _parameters(function: ir.Function) -> list[str]:
    """Those that are written in the header: pseudocode's other free inputs follow from its statements."""
    if function.language is ir.Language.C:
        return [symbol.name for symbol in function.parameters if symbol.name]
    passed = (ir.Storage.PARAMETER, ir.Storage.GLOBAL)
    return [symbol.name for symbol in function.symbols if symbol.declared and symbol.storage in passed]


def _on_lines(statements: Sequence[ir.Stmt]) -> list[_Part]:
    return [_LINE_BREAK, *(part for statement in statements for part in (statement, _LINE_BREAK))]


def _counted(word: str, *operands: _Part) -> list[_Part]:
    return [*operands, f"{word}/{len(operands)}"]


def _expression(node: ir.Expr, written_in_c: bool) -> list[_Part]:
    match node:
        case ir.Name(symbol=symbol):
            return [operand(symbol.name)]
        case ir.Literal(value=value):
            return [_string(value) if isinstance(value, str) else repr(value).replace("inf", "∞")]
        case ir.Index():
            return [node.base, node.index, "[]"]
        case ir.Binary(operator=operator):
            whole = operator == "/" and isinstance(node.type, ir.IntType)
            return [node.left, node.right, "@div" if whole else operator]
        case ir.Assign(target=target, value=value):
            if not written_in_c and value.span.start < target.span.start:
                return [value, target, "@store"]
            return [target, value, f"{node.operator}="]
        case ir.Unary():
            return [node.operand, _UNARY_WORDS[node.operator]]
        case ir.Increment():
            return [node.target, _INCREMENT_WORDS[node.by, node.prefix]]
        case ir.Call():
            return _counted("@call", node.callee, *node.arguments)
        case ir.Member():
            return [node.base, _word(node.name), "->" if node.arrow else "."]
        case ir.Conditional():
            return [node.test, node.then, node.otherwise, "?:"]
        case ir.Cast():
            return [_type(node.type), node.operand, "@cast"]
        case ir.SizeOf():
            return [node.operand, "@sizeof"] if node.operand else [_type(node.measured), "@sizeof-type"]
        case ir.Initialiser():
            return _counted("@list", *node.items)
    assert isinstance(node, ir.OpaqueExpr)
    return [_string(node.cause), "@unknown-value"]


def _statement(node: ir.Node, written_in_c: bool) -> list[_Part]:
    match node:
        case ir.Evaluate(expression=expression, caption=caption):
            stands_alone = isinstance(expression, ir.Assign | ir.Increment | ir.Call)
            parts: list[_Part] = [expression] if stands_alone else [expression, "@evaluate"]
            return [_word(caption), *parts, "@caption"] if caption else parts
        case ir.Block(statements=statements):
            return [*_on_lines(statements), f"@block/{len(statements)}"]
        case ir.If(test=test, then=then, otherwise=otherwise):
            return [test, then, otherwise, "@if-else"] if otherwise else [test, then, "@if"]
        case ir.Loop():
            return _loop(node, written_in_c)
        case ir.Switch():
            return [node.test, node.body, "@switch"]
        case ir.Input(targets=targets, channel=channel):
            return _counted("@input-from", _word(channel), *targets) if channel else _counted("@input", *targets)
        case ir.Output(values=values, channel=channel):
            return _counted("@output-to", _word(channel), *values) if channel else _counted("@output", *values)
        case ir.Declare(declarators=declarators):
            return _counted("@declare", *declarators)
        case ir.Declarator(symbol=symbol, value=value):
            variable = _counted("@variable", _declared_type(symbol), symbol.name, *node.lengths)
            return [*variable, value, "@initial"] if value else variable
        case ir.Case(value=value):
            return [value, "@case"] if value else ["@default"]
        case ir.Label(name=name):
            return [_word(name), "@label"]
        case ir.Goto(label=label):
            return [_word(label), "@goto"] if label else ["@goto-any"]
        case ir.Return(value=value):
            return [value, "@return-value"] if value else ["@return"]
        case ir.Pragma(text=text, body=body):
            return [_string(text), body, "@pragma-on"] if body else [_string(text), "@pragma"]
        case ir.Opaque(cause=cause):
            return [_string(cause), "@unknown"]
    return [_BARE_WORDS[type(node)]]


def _loop(loop: ir.Loop, written_in_c: bool) -> list[_Part]:
    made_up = not written_in_c and loop.test is not None and loop.test.origin is ir.Origin.HIDDEN
    match loop:
        case ir.For(init=ir.Stmt() as init, test=ir.Binary() as test, step=ir.Assign() as step) if made_up:
            first = ir.children(ir.children(init)[0])[-1]
            return [
                test.left,
                first,
                test.right,
                step.value,
                loop.body,
                "@for" if step.operator == "+" else "@for-down",
            ]
        case ir.For():
            return [loop.init or "@none", loop.test or "@none", loop.step or "@none", loop.body, "@loop"]
        case ir.DoWhile(test=ir.Unary(operand=condition)) if made_up:
            return [loop.body, condition, "@repeat"]
    assert loop.test
    return [loop.body, loop.test, "@do-while"] if isinstance(loop, ir.DoWhile) else [loop.test, loop.body, "@while"]


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def operand(name: str) -> str:
    """A listing has names such as `MERGE-SORT` and `A.length`, which are several words in a postfix block."""
    word = re.sub(r"[^\w$'′″]", "_", name) if re.search(r"""[- .("“]|^'""", name) else name
    return f"_{word}" if re.match(r"[\d']", word) else word


def _word(text: str) -> str:
    return text if _PLAIN_WORD.fullmatch(text) else _string(text)


def _declared_type(symbol: ir.Symbol) -> str:
    static = "static " * (symbol.storage is ir.Storage.STATIC_LOCAL)
    return _string(static + " ".join(reversed(list(_layers(symbol.type)))))


def _type(type_: ir.Type) -> str:
    return _string(" ".join(reversed(list(_layers(type_)))))


def _layers(type_: ir.Type) -> Iterator[str]:
    """A type's name from the outside in: `*`, `double`. A name that the user gave it stands for the rest."""
    while not type_.spelling and isinstance(type_, ir.PointerType | ir.ArrayType):
        yield "*" if isinstance(type_, ir.PointerType) else "[]"
        type_ = type_.target if isinstance(type_, ir.PointerType) else type_.element
    yield type_.spelling or type(type_).__name__.removesuffix("Type").lower()
