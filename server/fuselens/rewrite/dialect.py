"""Writes new statements in the function's language and brace style."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cached_property
from itertools import count

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.layout import Code, Layout, layout

_JUMP_OR_STORE = re.compile(r"(break|continue|return|goto)\b|\+\+|--|\*|\w+\s*([-+/%&|^<>=\[.]|\*=)")
_RESERVED = frozenset(
    {"auto", "break", "case", "const", "continue", "default", "div", "do", "else", "end", "for", "goto", "graph", "if"}
    | {"inline", "input", "int", "long", "mod", "not", "or", "output", "repeat", "return", "short", "then", "until"}
)


class Dialect:
    """C. The methods take conditions and values as text that needs no further parentheses."""

    conjunction, disjunction, negation = " && ", " || ", "!"
    true, false = "1", "0"

    def __init__(self, subject: Subject) -> None:
        self._subject, self.function = subject, subject.function

    @cached_property
    def layout(self) -> Layout:
        return layout(self._subject)

    @cached_property
    def _bodies(self) -> list[ir.Block]:
        written = (statement for statement in statements(self._subject) if statement.origin is ir.Origin.WRITTEN)
        return [s.then if isinstance(s, ir.If) else s.body for s in written if isinstance(s, ir.If | ir.Loop)]

    @cached_property
    def _brace_below(self) -> bool:
        braced = [body for body in self._bodies if body.braced]
        return 2 * sum(self.layout.starts_line(body.span.start) for body in braced) > len(braced)

    @cached_property
    def _always_braces(self) -> bool:
        return bool(self._bodies) and all(body.braced for body in self._bodies)

    @cached_property
    def _written(self) -> set[str]:
        return set(re.findall(r"\w+", self.function.text))

    def fresh_name(self, wanted: str, taken: Container[str] = ()) -> str:
        """A name that captures nothing and that no macro captures."""
        unavailable = (self._written, self.function.names, self.function.macros, _RESERVED, taken)
        candidates = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        return next(name for name in candidates if not any(name in names for names in unavailable))

    def fresh_names(self, wanted: Iterable[str], taken: Collection[str] = ()) -> list[str]:
        names: list[str] = []
        for each in wanted:
            names.append(self.fresh_name(each, {*taken, *names}))
        return names

    def statement(self, text: str) -> Code:
        """`break`, `return x`, `i++` and the like."""
        return [f"{text};"]

    def assign(self, target: str, value: str) -> Code:
        return self.statement(f"{target} = {value}")

    def declare(self, type_name: str, name: str, value: str = "") -> Code:
        return self.statement(f"{type_name} {name} = {value}" if value else f"{type_name} {name}")

    def element(self, array: str, subscripts: Sequence[str]) -> str:
        return array + "".join(f"[{subscript}]" for subscript in subscripts)

    def comment(self, text: str) -> Code:
        return [f"/* {text} */"]

    def scope(self, body: Sequence[str]) -> Code:
        return ["{", *self.layout.indented(body), "}"]

    def compound(self, header: str, body: Sequence[str], braces: bool = True) -> Code:
        """A loop or an `if` with its header written out. `braces=False` drops them from a one-line body."""
        if not (braces or self._always_braces) and len(body) == 1 and _is_simple(body[0]):
            return [header, *self.layout.indented(body)]
        return [*([header, "{"] if self._brace_below else [header + " {"]), *self.layout.indented(body), "}"]

    def if_(self, test: str, then: Sequence[str], otherwise: Sequence[str] | None = None) -> Code:
        if otherwise is None:
            return self.compound(f"if ({test})", then, braces=False)
        first, second = self.compound(f"if ({test})", then), self.compound("else", otherwise)
        return first + second if self._brace_below else [*first[:-1], "} " + second[0], *second[1:]]

    def do_while(self, body: Sequence[str], test: str, negated_test: str) -> Code:
        """Each language writes one of the two tests."""
        return [*self.compound("do", body)[:-1], f"}} while ({test});"]


class PseudocodeDialect(Dialect):
    conjunction, disjunction, negation = " and ", " or ", "not "
    true, false = "true", "false"

    def statement(self, text: str) -> Code:
        return [text]

    def declare(self, type_name: str, name: str, value: str = "") -> Code:
        return self.assign(name, value) if value else []

    def element(self, array: str, subscripts: Sequence[str]) -> str:
        return f"{array}[{', '.join(subscripts)}]"

    def comment(self, text: str) -> Code:
        return [f"# {text}"]

    def scope(self, body: Sequence[str]) -> Code:
        return list(body)

    def compound(self, header: str, body: Sequence[str], braces: bool = True) -> Code:
        return [header, *self.layout.indented(body), f"end {header.split()[0]}"]

    def if_(self, test: str, then: Sequence[str], otherwise: Sequence[str] | None = None) -> Code:
        alternative = [] if otherwise is None else ["else", *self.layout.indented(otherwise)]
        return [f"if {test}", *self.layout.indented(then), *alternative, "end if"]

    def do_while(self, body: Sequence[str], test: str, negated_test: str) -> Code:
        return ["repeat", *self.layout.indented(body), f"until {negated_test}"]


def _is_simple(line: str) -> bool:
    """One statement that needs no braces: no declaration, no `if` for an `else` to catch, no macro call."""
    return line.count(";") == 1 and line.endswith(";") and bool(_JUMP_OR_STORE.match(line))


@fact
def dialect(subject: Subject) -> Dialect:
    return Dialect(subject) if subject.function.language is ir.Language.C else PseudocodeDialect(subject)
