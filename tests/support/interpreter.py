"""A reference interpreter for pseudocode. It runs the front end's ir and uses no analysis.

A variable is its name. Whatever has not been stored yet has a value that depends on the seed, the name and the
subscripts alone, and a function that is not built in is a pure hash of its arguments. Real arithmetic is IEEE's,
so a reassociated sum shows.
"""

import math
import operator
import zlib
from collections import Counter, defaultdict
from pathlib import Path

from fuselens import ir
from fuselens.frontend.outline import BuildFlags
from fuselens.frontend.pseudocode import PseudocodeReader

STEPS = 20_000

_BINARY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": operator.mod}
_BINARY |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BINARY |= {"==": operator.eq, "!=": operator.ne}
_UNARY = {"-": operator.neg, "+": operator.pos, "!": operator.not_}
_BUILT_IN = {"min": min, "max": max, "abs": abs, "floor": math.floor, "ceil": math.ceil, "round": round}
_BUILT_IN |= {"sqrt": math.sqrt, "pow": math.pow}


class Endless(Exception):
    """The program ran out of steps, or its whole numbers grew without bound."""


def lowered(text):
    """The file's first program, which must be free of syntax errors."""
    outline = PseudocodeReader(Path("case.pseudo")).read(text, BuildFlags(), {})
    assert not outline.notes, f"{outline.notes[0].message}, at offset {outline.notes[0].span.start} of:\n{text}"
    return (outline.units[0][1].lower()) if outline.units else lowered("return")


def assert_same_results(before, after, seeds=range(4)):
    """The texts must agree on each seed for which `before` ends. Returns how many such seeds there were."""
    original, rewritten, compared = lowered(before), lowered(after), 0
    for seed in seeds:
        try:
            expected = Machine(original, seed).run().results()
        except Endless:
            continue
        try:
            found = Machine(rewritten, seed, like=original).run(STEPS * 20).results()
        except Endless:
            raise AssertionError(f"with seed {seed} the second does not end:\n{before}\n----\n{after}") from None
        differing = [name for name in expected if expected[name] != found[name]]
        assert not differing, f"with seed {seed}, {', '.join(differing)} differ:\n{before}\n----\n{after}"
        compared += 1
    return compared


def run(text, seed=0, **values):
    """The finished machine. `values` sets free scalars."""
    return Machine(lowered(text), seed, values=values).run()


class Machine:
    """`like` is the program that decides which names are results and which inputs are whole numbers.

    `watch(node, value)` is called for each expression that is evaluated.
    """

    def __init__(self, function, seed=0, like=None, values=(), watch=None):
        self.function, self.seed, self.like, self.watch = function, seed, like or function, watch
        self.whole = {s.name for s in self.like.symbols if isinstance(ir.element_type(s.type), ir.IntType)}
        self.scalars, self.arrays = dict(values), defaultdict(dict)
        self.events = []
        """Outputs, calls that stand alone, and the returned value, in order."""
        self._inputs, self._refills = Counter(), {}

    def run(self, steps=STEPS):
        code = list(_flattened(self.function.body, None, None))
        places = {target: at for at, (kind, _, target) in enumerate(code) if kind == "mark"}
        at = 0
        while at < len(code):
            kind, node, target = code[at]
            at += 1
            if kind == "return":
                self.events += [("return", self._observed(node))] if node else []
                break
            if kind == "do":
                self._execute(node)
            elif kind == "jump" or (kind == "unless" and not self._value(node)):
                at = places[target]
            if (steps := steps - 1) < 0:
                raise Endless
        return self

    def results(self):
        """With no `output` statement every array is a result, and so are the scalars that are left at the end."""
        results = {"the outputs": self.events}
        if not any(ir.find(ir.Output, self.like.body)):
            for symbol in self.like.symbols:
                if isinstance(symbol.type, ir.ArrayType):
                    results[symbol.name] = self._contents(symbol.name)
                elif symbol.storage is ir.Storage.GLOBAL:
                    results[symbol.name] = _canonical(self._load(symbol.name, ()))
        return results

    def _execute(self, node):
        match node:
            case ir.Input(targets=targets, channel=channel):
                for target in targets:
                    self._inputs[channel] += 1
                    drawn = self._hash("input", channel, self._inputs[channel])
                    if isinstance(target.type, ir.ArrayType):
                        name, _ = self._place(target)
                        self.arrays[name], self._refills[name] = {}, drawn
                    else:
                        self._store(*self._place(target), drawn % 10)
            case ir.Output(values=values, channel=channel):
                self.events.append((channel, *map(self._observed, values)))
            case ir.Evaluate(expression=ir.Call() as call):
                self.events.append((call.function.name, *map(self._observed, call.arguments)))
            case ir.Evaluate(expression=expression):
                self._value(expression)
            case ir.Declare(declarators=[declarator]):
                self._store(declarator.symbol.name, (), self._value(declarator.value))
            case _:
                self._value(node)

    def _value(self, node):
        value = self._computed(node)
        if isinstance(value, int) and value.bit_length() > 1000:
            raise Endless
        if self.watch:
            self.watch(node, value)
        return value

    def _computed(self, node):
        match node:
            case ir.Literal(value=value):
                return value
            case ir.Name() | ir.Index():
                return self._load(*self._place(node))
            case ir.Unary(operator=sign, operand=operand):
                return _applied(_UNARY[sign], self._value(operand))
            case ir.Binary(operator="&&", left=left, right=right):
                return int(bool(self._value(left) and self._value(right)))
            case ir.Binary(operator="||", left=left, right=right):
                return int(bool(self._value(left) or self._value(right)))
            case ir.Binary(operator="/", type=ir.IntType(), left=left, right=right):
                return _applied(operator.floordiv, self._value(left), self._value(right))
            case ir.Binary(operator=sign, left=left, right=right):
                return _applied(_BINARY[sign], self._value(left), self._value(right))
            case ir.Assign(operator=sign, target=target, value=value):
                place, value = self._place(target), self._value(value)
                return self._store(*place, _applied(_BINARY[sign], self._load(*place), value) if sign else value)
            case ir.Call(function=ir.Symbol(name=name), arguments=arguments) if name in _BUILT_IN:
                return _applied(_BUILT_IN[name], *map(self._value, arguments))
            case ir.Call(function=ir.Symbol(name=name), arguments=arguments):
                return self._hash(name, *map(self._observed, arguments)) % 2001 / 143 - 7
        raise AssertionError(f"cannot run a {type(node).__name__}")

    def _place(self, node):
        subscripts = []
        while isinstance(node, ir.Index):
            subscripts.append(_canonical(self._value(node.index)))
            node = node.base
        return node.symbol.name, tuple(reversed(subscripts))

    def _load(self, name, subscripts):
        stored = self.arrays[name].get(subscripts) if subscripts else self.scalars.get(name)
        return self._initial(name, subscripts) if stored is None else stored

    def _store(self, name, subscripts, value):
        if subscripts:
            self.arrays[name][subscripts] = value
        else:
            self.scalars[name] = value
        return value

    def _initial(self, name, subscripts):
        drawn = self._hash(name, subscripts, self._refills.get(name))
        if name not in self.whole:
            return drawn % 2001 / 143 - 7
        # Even seeds give sizes that reach a loop's steady state, odd ones sizes that stop in its prologue.
        return drawn % 4 if self.seed % 2 else 5 + drawn % 5

    def _observed(self, node):
        if isinstance(node.type, ir.ArrayType) and not isinstance(node, ir.Literal):
            name, row = self._place(node)
            return name, row, [item for item in self._contents(name) if item[0][: len(row)] == row]
        return _canonical(self._value(node))

    def _contents(self, name):
        """The elements that differ from their initial values."""
        stored = self.arrays[name].items()
        return sorted(((at, _canonical(value)) for at, value in stored if value != self._initial(name, at)), key=repr)

    def _hash(self, *key):
        return zlib.crc32(ascii((self.seed, key)).encode()) * 2654435761 >> 16


def _applied(function, *operands):
    """Division by zero and the like give 0, so that every program is defined."""
    try:
        result = function(*operands)
    except (ArithmeticError, ValueError):
        return 0
    return int(result) if isinstance(result, bool) else result


def _canonical(value):
    """Equal numbers get one form, which equals itself."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else "nan" if math.isnan(value) else value
    return value


def _flattened(node, leave, repeat):
    """Instructions `(kind, node, target)`, so that a `goto` may enter any block."""
    match node:
        case ir.Block(statements=statements):
            for statement in statements:
                yield from _flattened(statement, leave, repeat)
        case ir.If(test=test, then=then, otherwise=otherwise):
            yield "unless", test, (node, "else")
            yield from _flattened(then, leave, repeat)
            yield from [("jump", None, (node, "end")), ("mark", None, (node, "else"))]
            yield from _flattened(otherwise, leave, repeat) if otherwise else ()
            yield "mark", None, (node, "end")
        case ir.Loop(test=test, body=body):
            top, again, end = (node, "top"), (node, "again"), (node, "end")
            counted, tests_last = isinstance(node, ir.For), isinstance(node, ir.DoWhile)
            yield from [("do", node.init, None)] if counted else ()
            yield "mark", None, top
            yield from () if tests_last else [("unless", test, end)]
            yield from _flattened(body, end, again)
            yield "mark", None, again
            yield from [("do", node.step, None)] if counted else [("unless", test, end)] if tests_last else ()
            yield from [("jump", None, top), ("mark", None, end)]
        case ir.Label(name=name):
            yield "mark", None, name
        case ir.Goto(label=label):
            yield "jump", None, label
        case ir.Break() | ir.Continue():
            yield "jump", None, leave if isinstance(node, ir.Break) else repeat
        case ir.Return(value=value):
            yield "return", value, None
        case _:
            yield "do", node, None
