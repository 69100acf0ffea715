"""Seeded random pseudocode programs. Nearly all of them end, and none reads a scalar that it has not set."""

import random
import re

_PLAIN = {"=": "=", "<=": "<=", ">=": ">=", "!=": "!=", "==": "==", "-": "-", "*": "*", "->": "->"}
_PAPER = {"=": "←", "<=": "≤", ">=": "≥", "!=": "≠", "==": "=", "-": "−", "*": "·", "->": "→"}


def random_program(seed, family=None):
    """One of the `FAMILIES`, in one of several styles of writing."""
    writer = _Writer(random.Random(seed))
    return writer.finished(getattr(writer, family or FAMILIES[seed % len(FAMILIES)])())


FAMILIES = ("pipeline", "recurrence", "stencil", "chain", "branches", "jumps", "oddities")


class _Writer:
    def __init__(self, rng):
        self.rng, self.pick = rng, rng.choice
        paper = self.chance(0.3)
        self.signs = _PAPER if paper else _PLAIN
        self.arrays = ["α", "β", "γ", "δ", "ε"] if paper and self.chance(0.5) else ["a", "b", "c", "d", "e"]
        self.wordy, self.shouting = self.chance(0.4), self.chance(0.1)
        self.indent = self.pick(["  ", "    ", "\t"])
        self.serial = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def word(self, keyword):
        return keyword.upper() if self.shouting else keyword

    def finished(self, lines):
        if self.chance(0.15):
            lines = self.block("procedure kernel(n, m)", lines, "end procedure")
        lines = [
            f"{line}  # {self.fresh('note')}" if self.chance(0.05) and line[-1] != "\\" else line for line in lines
        ]
        newline = "\r\n" if self.chance(0.1) else "\n"
        return newline.join(lines) + newline * self.chance(0.9)

    # Pieces

    def block(self, header, body, closer):
        return [header, *(self.indent + line for line in body), self.word(closer)]

    def assign(self, target, value):
        return f"{target} {self.signs['=']} {value}"

    def offset(self, index, low, high):
        by = self.rng.randint(low, high)
        return f"{index}{'+' if by > 0 else self.signs['-']}{abs(by)}" if by else index

    def combined(self, terms):
        text = terms[0]
        for term in terms[1:]:
            sign = self.pick(["+", "+", "-", "*"])
            text = f"{text} {self.signs.get(sign, sign)} {term}"
        forms = ["{}", "{}", "{}", "f({})", "({}) / 3", "{} + 1", "({})^2", "max({}, 0)"]
        return self.pick(forms).format(text)

    def loop(self, index, first, last, body, step=1):
        if self.wordy:
            limits = f"{first} {self.word('to' if step > 0 else 'downto')} {last}"
            limits += f" {self.word('step')} {abs(step)}" if abs(step) > 1 else ""
            limits += self.word(" do")
        else:
            limits = f"{first}, {last}" + (f", {step}" if step != 1 else "")
        return self.block(f"{self.word('for')} {self.assign(index, limits)}", body, "end for")

    def comparison(self, values):
        sign = self.pick(["<", ">", "<=", ">=", "==", "!="])
        return f"{self.pick(values)} {self.signs.get(sign, sign)} {self.pick([*values, '0', '2'])}"

    def test(self, values):
        one, other = self.comparison(values), self.comparison(values)
        return self.pick([one, one, one, f"not {one}", f"{one} and {other}", f"{one} or not ({other})"])

    def branch(self, values, body):
        """`body` makes the lines of one arm."""
        then = self.word(" then") * self.wordy
        headers = [f"{self.word('if')} {self.test(values)}{then}"]
        headers += [f"{self.word(self.pick(['else if', 'elseif']))} {self.test(values)}{then}"] * self.chance(0.25)
        headers += [self.word("else")] * self.chance(0.6)
        return [*(line for header in headers for line in self.block(header, body(), "")[:-1]), self.word("end if")]

    def outputs(self, names):
        chosen = self.rng.sample(names, self.rng.randint(1, min(2, len(names))))
        return [f"{self.word('output')} {', '.join(chosen)}"] * self.chance(0.6)

    # Families

    def pipeline(self):
        """Neighbouring loops, each reading what earlier ones wrote."""
        lines, written = [self.assign("s", "0")], ["x"]
        step = self.pick([1, 1, 1, 1, 2, -1])
        for array in self.arrays[: self.rng.randint(2, 4)]:
            index = self.pick("iiij")
            reads = [f"{self.pick(written[-2:])}[{self.offset(index, -2, 1)}]" for _ in range(self.rng.randint(1, 3))]
            target = f"{array if self.chance(0.85) else self.pick(written)}[{self.offset(index, 0, self.chance(0.2))}]"
            value = self.combined(reads + [index] * self.chance(0.15) + ["s"] * self.chance(0.1))
            body = [self.assign(target, value)]
            if self.chance(0.2):
                body = [self.assign("t", value), self.assign(target, "t + t")]
            if self.chance(0.15):
                body = self.branch([*reads, index], lambda body=body: body)
            body += [self.assign("s", f"s + {target}")] * self.chance(0.2)
            first, last = self.pick(["1", "1", "1", "0", "2"]), self.pick(["n", "n", "n", "n + 1", "m", "6"])
            lines += self.loop(index, *((first, last) if step > 0 else (last, first)), body, step)
            lines += [self.assign(self.pick(["s", f"{array}[0]", "y[1]"]), self.pick(["1", index]))] * self.chance(0.15)
            written.append(array)
        return lines + self.outputs([written[-1], written[-1], "s", f"{written[-1]}[n]"])

    def oddities(self):
        """Loops with what only pseudocode has: its own operators, statements and ways of laying out a line."""
        lines, source, arrow = ["input n, x"] * self.chance(0.3) + [self.assign("s", "0")], "x", self.signs["->"]
        for array in self.arrays[: self.rng.randint(2, 3)]:
            near = f"{source}[{self.offset('i', -2, 1)}]"
            far = [f"{source}[(i - 2) mod 3]", f"{source}[(i - 3) div 2]", f"{source}[⌊i / 2⌋]", f"total({source})"]
            signs = [f"{near}^2", f"-i^2 * {near}", f"i / 2 + {near}", f"(not i = 2) * {near}", f"{near} - i mod 2"]
            value = self.pick([near, near, f"{near} + \\\n  {source}[i]", *signs, self.pick(far)])
            stores = [self.assign(f"{array}[i]", value), f"{value} {arrow} {array}[i]", f"{array}[i] += {value}"]
            extras = [
                f"s += {array}[i]",
                f"output {near}",
                f"input {array}[i]",
                f"note({near})",
                f"if {near} > 5 break",
            ]
            body = [self.pick([stores[0], *stores]), *[self.pick(extras)] * self.chance(0.3)]
            loop = self.loop("i", self.pick(["1", "1", "-2"]), self.pick(["n", "n", "n", "n / 2", "min(n, m)"]), body)
            loop[0] = f"{self.fresh('L')}: " * self.chance(0.2) + loop[0]
            between = [f"output {array}", f"input {source}", self.assign("s", f"total({array})"), self.assign("s", "i")]
            lines += ["; ".join(map(str.strip, loop))] if self.chance(0.2) else loop
            lines += [self.pick(between)] * self.chance(0.15)
            source = array
        return [line for joined in lines for line in joined.split("\n")] + self.outputs([source, "s"])

    def recurrence(self):
        """One loop whose statements feed each other across iterations."""
        arrays, captions, body = self.arrays[: self.rng.randint(2, 5)], self.chance(0.5), []
        for position, array in enumerate(arrays):
            sources = [self.rng.randrange(len(arrays)) for _ in range(self.rng.randint(1, 2))]
            reads = [f"{arrays[at]}[{self.offset('i', -3, 0 if at < position else -1)}]" for at in sources]
            body.append(f"S{position + 1}: " * captions + self.assign(f"{array}[i]", self.combined(reads)))
        return self.loop("i", self.pick("12"), self.pick(["n", "n", "8"]), body) + self.outputs(arrays)

    def stencil(self):
        lines, source, comma = [], "x", self.pick([", ", "]["])
        for array in self.arrays[: self.rng.randint(2, 3)]:
            reads = [f"{source}[{self.offset('i', -1, 1)}{comma}{self.offset('j', -1, 1)}]" for _ in range(2)]
            inner = self.loop("j", 1, self.pick("nnm"), [self.assign(f"{array}[i{comma}j]", self.combined(reads))])
            lines, source = lines + self.loop("i", 1, "n", inner), array
        return lines + self.outputs([source])

    def chain(self):
        cells, stored, lines = [f"M{number}" for number in range(1, self.rng.randint(3, 7))], [], []
        arrow = self.signs["->"]
        for _ in range(self.rng.randint(3, 12)):
            if stored and self.chance(0.2):
                lines.append(f"output {self.pick(stored)} {arrow} {self.fresh('y')}")
                continue
            fetched = ", ".join(self.rng.choices(stored, k=self.rng.randint(1, 3))) if stored else ""
            source = f"{self.fresh('F')}({fetched})" if fetched and self.chance(0.7) else f"input {self.fresh('v')}"
            stored.append(self.pick(cells))
            lines.append(f"{source} {arrow} {stored[-1]}")
        return [*lines, f"output {stored[-1]} {arrow} z"]

    def branches(self):
        return self._with_scalars(self._statements(3, in_loop=False))

    def jumps(self):
        """Forward jumps, and backward ones that use up `fuel`; some enter blocks."""
        lines, labels = self._statements(2, in_loop=False), [self.fresh(self.pick(["L", "1"])) for _ in range(3)]
        for label in labels[: self.rng.randint(1, 3)]:
            here, there = sorted(self.rng.choices(self._gaps(lines), k=2))
            jump, mark = f"{self.word('goto')} {label}", [f"{label}:"]
            test = self.test(["p", "q", "r"])
            if self.chance(0.5):
                jumping = self.block(f"if fuel > 0 and ({test})", [self.assign("fuel", "fuel - 1"), jump], "end if")
                lines = lines[:here] + mark + lines[here:there] + jumping + lines[there:]
            else:
                jumping = [f"if {test} {jump}"] if self.chance(0.3) else self.block(f"if {test}", [jump], "end if")
                lines = lines[:here] + jumping + lines[here:there] + mark + lines[there:]
        return [self.assign("fuel", "6"), *self._with_scalars(lines)]

    def _gaps(self, lines):
        """Not between the use of fuel and its jump."""
        return [at for at in range(len(lines) + 1) if not (at and "fuel - 1" in lines[at - 1])]

    def _with_scalars(self, lines):
        counters = [self.assign(name, "0") for name in "ikw"]
        return ["input p, q", self.assign("r", "1"), *counters, *lines, f"{self.word('output')} p, q, r"]

    def _statements(self, depth, in_loop):
        return [line for _ in range(self.rng.randint(1, 3)) for line in self._statement(depth, in_loop)]

    def _statement(self, depth, in_loop):
        values, kind = ["p", "q", "r", "x[k]"], self.rng.randrange(10 if depth else 5)
        if kind < 3:
            value = self.pick([self.combined(self.rng.sample(values, 2)), f"({self.pick(values)} + 1) mod 5"])
            return [self.assign(self.pick(values), value)]
        if kind == 3:
            return [f"{self.word('output')} {self.pick(values)}"]
        if kind == 4:
            leave = self.word(self.pick(["break", "continue"] if in_loop else ["return"]))
            test = f"{self.word('if')} {self.test(values)}"
            return [f"{test} {leave}"] if self.chance(0.3) else self.block(test, [leave], "end if")
        if kind < 8:
            return self.branch(values, lambda: self._statements(depth - 1, in_loop))
        body = self._statements(depth - 1, in_loop=True)
        if kind == 8:
            return self.loop("ikw"[depth - 1], 1, 3, body)
        body = [self.assign("k", "k + 1"), *body]
        if self.chance(0.5):
            return self.block(f"{self.word('while')} k < 5{self.word(' do') * self.wordy}", body, "end while")
        return [*self.block(self.word("repeat"), body, "")[:-1], f"{self.word('until')} k > 4 or p > q"]


_ARRAY = r"\b([a-exyα-ε])"
_READ = re.compile(rf"(?<!-> )(?<!→ )(?<!input ){_ARRAY}((?:\[[^\[\]]*\])+)(?!\[| [=←] | \+= )")
_CALLED = re.compile(rf"{_ARRAY}\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")


def with_parentheses(program, seed):
    """A generated program with most of the elements that it reads written as `b(i, j)`."""
    rng = random.Random(seed)
    return _READ.sub(lambda at: f"{at[1]}({at[2][1:-1].replace('][', ', ')})" if rng.random() < 0.8 else at[0], program)


def with_brackets(program):
    """Undoes that by the text alone, so that the front end's reading is not its own judge."""
    return _CALLED.sub(lambda at: f"{at[1]}[{with_brackets(at[2])}]", program)
