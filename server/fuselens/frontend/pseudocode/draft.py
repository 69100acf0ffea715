"""A program's ir before its names have scopes, types and storage. Statements and postfix commands both build one."""

from dataclasses import dataclass, field

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.frontend.pseudocode.parsing import syntax_error

REAL = ir.FloatType(64)
STRING = ir.ArrayType(ir.IntType(8), None)
BUILT_IN = frozenset({"min", "max", "abs", "floor", "ceil", "round", "pow", "sqrt"})
MAX_DIGITS = 1_000


@dataclass(slots=True)
class Stated:
    """The words of a listing's `Input:` and `Output:` lines. Those that are variables are given, and are kept."""

    inputs: set[str] = field(default_factory=set)
    results: set[str] = field(default_factory=set)
    names_sizes: bool = False
    """`length(x)` may be read as a name, which hides that `x` is read."""


@dataclass
class Draft:
    text: str
    variables: dict[str, ir.Symbol] = field(default_factory=dict)
    parameters: list[ir.Symbol] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    stated: Stated = field(default_factory=Stated)

    def reject(self, span: ir.Span, message: str) -> None:
        self.notes.append(syntax_error(span, message))

    def variable(self, name: str) -> ir.Symbol:
        if name not in self.variables:
            self.variables[name] = ir.Symbol(name, REAL, ir.Storage.LOCAL)
        return self.variables[name]

    def add_parameter(self, name: str, span: ir.Span) -> None:
        symbol = self.variable(name)
        symbol.storage, symbol.declared = ir.Storage.PARAMETER, span
        self.parameters.append(symbol)

    def name(self, name: str, span: ir.Span, origin: ir.Origin = ir.Origin.WRITTEN) -> ir.Name:
        return ir.Name(self.variable(name), span=span, origin=origin, type=REAL)

    def number(self, written: str, span: ir.Span) -> ir.Literal:
        written = written.replace("−", "-").replace("∞", "inf")
        if not written.lstrip("-").isdigit():
            return ir.Literal(float(written), span=span, type=REAL)
        if len(written) > MAX_DIGITS:
            self.reject(span, f"expected a number of at most {MAX_DIGITS:,} digits")
        return ir.Literal(int(written[:MAX_DIGITS]), span=span, type=ir.WHOLE_NUMBER)

    def counted_loop(
        self,
        index: ir.Name,
        limits: tuple[ir.Expr, ir.Expr, ir.Expr | None],
        downto: bool,
        body: ir.Block,
        header: ir.Span,
        span: ir.Span,
    ) -> ir.For:
        """`limits` are the first value, the last value and the step."""
        first, last, step = limits
        hidden = ir.Origin.HIDDEN
        step = step or ir.Literal(1, span=header, origin=hidden, type=ir.WHOLE_NUMBER)
        negative = is_negative(step)
        tested, stepped = (self.name(index.symbol.name, index.span, hidden) for _ in range(2))
        symbol = ir.Symbol(index.symbol.name, REAL, ir.Storage.LOCAL, index.span)
        start = ir.Span(index.span.start, max(index.span.end, first.span.end))
        declarator = ir.Declarator(symbol, first, span=start, origin=hidden)
        return ir.For(
            ir.Declare(ir.Span(start.start, start.start), [declarator], span=start, origin=hidden),
            ir.Assign("-" if downto and not negative else "+", stepped, step, span=header, origin=hidden, type=REAL),
            test=ir.Binary(">=" if downto or negative else "<=", tested, last, span=header, origin=hidden, type=REAL),
            body=body,
            header=header,
            span=span,
        )


def is_negative(step: ir.Expr) -> bool:
    """Whether a step is written with a leading minus, as in `-1` and `-2 * k`."""
    while isinstance(step, ir.Binary) and step.operator in ("*", "/"):
        step = step.left
    if isinstance(step, ir.Literal):
        return not isinstance(step.value, str) and step.value < 0
    return isinstance(step, ir.Unary) and step.operator == "-"


def call(name: str, arguments: list[ir.Expr], name_span: ir.Span, span: ir.Span, origin: ir.Origin) -> ir.Call:
    """`origin` is that of the function's name. Calls of one function get one symbol when names are resolved."""
    symbol = ir.Symbol(name, ir.FunctionType(REAL, None), ir.Storage.FUNCTION)
    return ir.Call(ir.Name(symbol, span=name_span, origin=origin, type=symbol.type), arguments, span=span, type=REAL)


def block(statements: list[ir.Stmt], empty_at: int) -> ir.Block:
    span = ir.Span(statements[0].span.start, statements[-1].span.end) if statements else ir.Span(empty_at, empty_at)
    return ir.Block(statements, braced=False, span=span)


def until(condition: ir.Expr, header: ir.Span) -> ir.Expr:
    """The test of the `DoWhile` that `repeat ... until condition` is."""
    return ir.Unary("!", condition, span=header, origin=ir.Origin.HIDDEN, type=ir.WHOLE_NUMBER)
