"""Random C functions over integers of every size. Each store to a variable stands alone on its line."""

import random
import re

TYPES = ("_Bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long")
STORE = re.compile(r"(?:\+\+|--)?(v\d)(?:\+\+|--| \S*= .*)?;")
VARIABLES = 6
_NUMBERS = ("0", "1", "2", "3", "7", "8", "10", "100", "255", "256", "1000", "-1", "-5", "40000", "3u", "70000L", "'a'")
_RELATIONS = ("<", "<=", ">", ">=", "==", "!=")


class Integers:
    """The function takes three integers, and a table of 16 bytes. Its loops all end."""

    def __init__(self, seed):
        self._random, self._indices, self._loops = random.Random(seed), [], 0
        choose = self._random.choice
        kinds = (*TYPES, "int", "int", "int", "unsigned char")
        parameters = ", ".join(f"{choose(kinds)} p{n}" for n in range(3))
        declarations = [f"{choose(kinds)} v{n} = {choose(_NUMBERS)};" for n in range(VARIABLES)]
        head = f"void kernel{seed}({parameters}, const unsigned char *bytes) {{"
        self.lines = [head, *declarations, "int rounds = 0;", "again:;", *self._block(0), *self._block(0), "}"]

    def _block(self, depth):
        return [line for _ in range(self._random.randint(1, 4)) for line in self._statement(depth)]

    def _statement(self, depth):
        choose = self._random.choice
        name, kinds = f"v{self._random.randrange(VARIABLES)}", ["store", "store", "add", "add", "update"]
        match choose(kinds + ["if", "for", "for", "while", "jump", "switch"] * (depth < 3)):
            case "store":
                return [f"{name} = {self._value(2)};"]
            case "add":
                term = self._value(choose((0, 0, 1)))
                forms = (
                    f"{name} += {term}",
                    f"{name} -= {term}",
                    f"{name} = {term} + {name} - 1",
                    f"{name}++",
                    f"--{name}",
                )
                return [choose(forms) + ";"]
            case "update":
                return [f"{name} {choose(('*=', '&=', '|=', '^=', '/=', '%=', '>>=', '<<='))} {choose((1, 2, 3, 7))};"]
            case "if":
                return [f"if ({self._test(1)}) {{", *self._block(depth + 1), "} else {", *self._block(depth + 1), "}"]
            case "switch":
                first, second = self._block(depth + 1), self._block(depth + 1)
                return [f"switch ({self._value(1)}) {{", "case 0:;", *first, "case 1:;", *second, "}"]
            case "jump":
                jumps = ("if (rounds++ < 2) goto again;", *("break;", "continue;") * 2 * bool(self._loops))
                return [f"if ({self._test(1)}) {{ {choose(jumps)} }}"]
            case "while":
                return [f"while ({self._test(0)} && rounds++ < 40) {{", *self._body(depth, []), "}"]
        i, last = f"i{depth}", choose((1, 4, 9, "(p0 & 7)"))
        header = choose((f"0; {i} < {last}; {i}++", f"{last}; {i} >= 0; {i}--", f"-3; {last} >= {i}; {i} += 2"))
        return [f"for (int {i} = {header}) {{", *self._body(depth, [i]), "}"]

    def _body(self, depth, indices):
        outer, self._indices = self._indices, self._indices + indices
        self._loops += 1
        body = self._block(depth + 1)
        self._indices, self._loops = outer, self._loops - 1
        return body

    def _test(self, depth):
        choose = self._random.choice
        if depth and self._random.random() < 0.4:
            return choose(("{} && {}", "({} || {})", "!({} && {})")).format(self._test(0), self._test(depth - 1))
        left, right = self._value(0), self._value(depth)
        return choose((left, *(f"{left} {relation} {right}" for relation in _RELATIONS)))

    def _value(self, depth):
        choose = self._random.choice
        if depth == 0:
            names = [f"v{self._random.randrange(VARIABLES)}"] * 3 + [f"p{choose('012')}", "bytes[rounds & 15]"]
            return choose([*names, *self._indices, f"({choose(_NUMBERS)})", f"({choose(_NUMBERS)})"])
        a, b = self._value(depth - 1), self._value(self._random.randrange(depth))
        divisor, shift = choose(("3", "8", "(-4)", "5u", f"(({b} & 7) + 1)")), choose(("1", "4", f"({b} & 7)"))
        forms = [f"{a} {sign} {b}" for sign in "++--*&|^"] + [f"{a} / {divisor}", f"{a} % {divisor}"]
        forms += [f"{a} >> {shift}", f"{a} << {shift}", f"-{a}", f"~{a}", f"({choose(TYPES)}){a}", f"abs({a})"]
        return f"({choose([*forms, f'{self._test(0)} ? {a} : {b}', self._test(1)])})"
