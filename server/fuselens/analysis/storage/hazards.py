"""Why the control-flow graph may not show every use of a variable. Each cause is a clause, empty if there is none."""

import re

from fuselens import ir
from fuselens.analysis.flow import Step, ancestors, control_flow, statements
from fuselens.analysis.storage.mentions import Variable, variables
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import nodes, returns_twice

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*")
_JUMP = re.compile(r"\b(?:goto|return|break|continue|case|default|exit|abort)\b|^\s*else\b|(?m:^\s*\w+\s*:)")
_WAITS_FOR_ITS_THREADS = re.compile(
    r"omp (?:parallel|for|simd|single|master|critical|atomic|sections?)\b(?!.*(?:default\s*\(|task))"
)


def unseen_use(subject: Subject, variable: Variable) -> str:
    symbol = variable.symbol
    if cause := _unseen_flow(subject):
        return cause
    if ir.element_type(symbol.type).volatile:
        return f"`{symbol.name}` is volatile"
    if isinstance(ir.element_type(symbol.type), ir.UnknownType):
        return f"the type of `{symbol.name}` is not known"
    if "cleanup" in symbol.attributes:
        return f"`{symbol.name}` has a cleanup function"
    if symbol.obscured:
        return f"`{symbol.name}` is named in code that is inactive or not understood"
    return _named_in_doubtful_text(subject).get(symbol, "")


def is_construct(node: ir.Node) -> bool:
    return isinstance(node, ir.Pragma) and node.body is not None and node.text.startswith(("omp", "acc"))


@fact
def _constructs(subject: Subject) -> list[ir.Pragma]:
    return [
        statement for statement in statements(subject) if isinstance(statement, ir.Pragma) and is_construct(statement)
    ]


@fact
def constructs_around(subject: Subject, step: Step | None) -> tuple[ir.Pragma, ...]:
    """The OpenMP and OpenACC constructs that hold a step, innermost first."""
    if not (step and step.statement and _constructs(subject)):
        return ()
    return tuple(
        node for node in ancestors(subject, step.statement) if isinstance(node, ir.Pragma) and is_construct(node)
    )


def constructs_using(subject: Subject, variable: Variable, steps: list[Step]) -> set[ir.Pragma]:
    """The constructs around some of the steps in which other threads may use the variable too."""
    if not _constructs(subject):
        return set()
    around = {construct for step in steps for construct in constructs_around(subject, step)}
    return around.difference(constructs_around(subject, variable.declared_at))


def is_threaded(subject: Subject, variable: Variable) -> bool:
    return bool(constructs_using(subject, variable, [mention.step for mention in variable.mentions]))


def waits_for_its_threads(construct: ir.Pragma) -> bool:
    """It has finished with the arrays that it shares when it ends, and has copied none of them."""
    return bool(_WAITS_FOR_ITS_THREADS.match(construct.text))


@fact
def _unseen_flow(subject: Subject) -> str:
    if returns_twice(subject):
        return "the function calls `setjmp` or its like"
    for statement in statements(subject):
        match statement:
            case ir.Opaque(jumps=True) | ir.Goto(label=None):
                return f"`{ir.excerpt(subject.function, statement.span, 24)}` may jump anywhere"
            case ir.Evaluate(expression=ir.Call(callee=ir.Name(symbol=symbol)) | ir.Name(symbol=symbol)):
                if symbol.name.isupper() and _may_be_macro(subject, symbol):
                    return f"`{symbol.name}` may be a macro from a missing header"
    if subject.function.directives and not all(_is_self_contained(subject, group) for group in _groups(subject)):
        return "the flow of control depends on the preprocessor"
    return ""


def _may_be_macro(subject: Subject, symbol: ir.Symbol) -> bool:
    undeclared = symbol.storage is ir.Storage.UNDECLARED or (
        symbol.storage is ir.Storage.FUNCTION and "undeclared" in symbol.attributes
    )
    return undeclared and subject.function.language is ir.Language.C


@fact
def _groups(subject: Subject) -> list[ir.Span]:
    """Each outermost `#if` up to its `#endif`, and each other directive."""
    function, groups, depth, start = subject.function, [], 0, 0
    for line in _DIRECTIVE.finditer(function.text) if function.directives else ():
        if any(directive.overlaps(ir.Span(*line.span())) for directive in function.directives):
            start = start if depth else line.start()
            depth = max(0, depth + line[1].startswith("if") - (line[1] == "endif"))
            if not depth:
                groups.append(ir.Span(start, line.end()))
    return [*groups, ir.Span(start, len(function.text))] if depth else groups


def _is_self_contained(subject: Subject, group: ir.Span) -> bool:
    """Every branch holds whole statements, none of which jumps, and no macro changes its meaning."""
    text = subject.function.text_of(group)
    if {"undef", "include"} & set(_DIRECTIVE.findall(text)):
        return False
    branches = re.split("\0", _DIRECTIVE.sub("\0", re.sub(r"(?s)/\*.*?\*/|//[^\n]*|\"(?:\\.|[^\"\n])*\"", " ", text)))
    return all(
        not _JUMP.search(branch) and branch.count("{") == branch.count("}") and branch.rstrip()[-1:] in ";}"
        for branch in branches
    )


@fact
def _named_in_doubtful_text(subject: Subject) -> dict[ir.Symbol, str]:
    function, known = subject.function, variables(subject)
    texts = [(function.text_of(group), "is used under a preprocessor directive") for group in _groups(subject)]
    texts += [(pragma.text, "is named in a pragma") for pragma in statements(subject) if isinstance(pragma, ir.Pragma)]
    words = {word: cause for text, cause in texts for word in re.findall(r"\w+", text)}
    causes = {symbol: words[symbol.name] for symbol in known if symbol.name in words}
    reached, groups = _reached(subject), _groups(subject)
    for symbol, variable in known.items() if groups or len(reached) < len(control_flow(subject).steps) else ():
        if any(group.covers(mention.name.span) for group in groups for mention in variable.mentions):
            causes[symbol] = "is used under a preprocessor directive"
        elif any(mention.step not in reached for mention in variable.mentions):
            causes[symbol] = "is used in code that never runs"
    if any(_may_be_macro(subject, symbol) for symbol in function.symbols):
        causes |= _given_to_unknown_macros(subject)
    return {symbol: f"`{symbol.name}` {cause}" for symbol, cause in causes.items()}


def _given_to_unknown_macros(subject: Subject) -> dict[ir.Symbol, str]:
    """A macro, unlike a function, may assign to its argument or quote it."""
    return {
        argument.symbol: f"is given to `{call.callee.symbol.name}`, which may be a macro from a missing header"
        for call in nodes(subject)
        if isinstance(call, ir.Call) and isinstance(call.callee, ir.Name) and _may_be_macro(subject, call.callee.symbol)
        for argument in call.arguments
        if isinstance(argument, ir.Name)
    }


def _reached(subject: Subject) -> set[Step]:
    flow = control_flow(subject)
    reached, pending = {flow.entry, flow.exit}, [flow.entry]
    while pending:
        fresh = [step for step in pending.pop().successors if step not in reached]
        reached.update(fresh)
        pending += fresh
    return reached
