"""Seeded C functions whose `goto`s lead anywhere: backwards, into blocks and loops, past declarations."""

import random
import re

PRELUDE = """\
#include <math.h>
#include <stdio.h>
static unsigned trace;
static int fuel;
static unsigned note(unsigned x) { return trace = trace * 31 + x; }
static unsigned twist(unsigned *p) { return *p = *p * 7 + 1; }
#define MIX(x) do { note(x); note(1); } while (0)
#define ODD(x) ((x) & 1)
"""


def program(functions):
    """A whole program that runs each of the functions, named as the keys say, on a few inputs."""
    return PRELUDE + "\n".join(functions.values()) + driver(functions)


def driver(names):
    calls = "".join(
        f"    trace = 0, fuel = 40;\n    {name}(a * 2654435761u >> 9, a % 3 ? a - 4.0 : NAN);\n"
        f'    printf("{name} %u %d\\n", trace, fuel);\n'
        for name in names
    )
    return f"\nint main(void) {{\n  for (unsigned a = 0; a < 12; a++) {{\n{calls}  }}\n  return 0;\n}}\n"


def comments_of(text):
    return set(re.findall(r"(?:/\*|//|#) (c\d+)", text))


def goto_function(seed, name="kernel"):
    return GotoWriter(seed).function(name)


class GotoWriter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.step = self.random.choice(["  ", "    ", "\t"])
        self.is_void = self.random.random() < 0.5
        self.declares = self.random.random() < 0.4
        self.nests = self.random.choice([0.1, 0.3, 0.4])
        self.counts = self.random.choice([0, 0, 0.2])
        self.labels, self.comments, self.counters = 0, 0, 0

    def chance(self, probability):
        return self.random.random() < probability

    def function(self, name):
        body = self.block(self.random.randint(4, 12), 0, {"x": "", "y": ""}, ())
        if not self.labels:
            body.insert(self.random.choice([0, len(body)]), self.label({})[0])
        if not any("goto @" in line for line in body):
            body.insert(0, f"if ({self.test({'x': ''})}) goto @;")
        counters = "".join(f", i{number} = 0" for number in range(self.counters))
        end = ["note(x + y);"] if self.is_void else ["return note(x + y);"]
        lines = ["unsigned y = 1;", f"int n = 2{counters};", *self.aimed(body), *end]
        text = "\n".join(line if re.match(r"L\d+:", line) else self.step + line for line in lines)
        return f"static {'void' if self.is_void else 'unsigned'} {name}(unsigned x, double d) {{\n{text}\n}}\n"

    def aimed(self, lines):
        """Each jump gets a label. One that leads backwards burns fuel, so that every run ends."""
        places = {int(m[1]): at for at, line in enumerate(lines) if (m := re.match(r"\s*L(\d+):", line))}
        forwards_only = self.chance(0.3)
        result = []
        for at, line in enumerate(lines):
            ahead = [label for label, place in places.items() if place > at]
            label = self.random.choice(ahead if ahead and (forwards_only or self.chance(0.4)) else list(places))
            if "goto @" in line and places[label] <= at:
                burn = self.chance(0.5) or "if" in line
                guard = "if (fuel-- > 0) " if burn else f"if (--fuel < 0) {self.leave()} "
                if "if (" in line:
                    line = line.replace("if (", "if (fuel-- > 0 && (", 1).replace(") goto", ")) goto")
                else:
                    line = line.replace("goto", guard + "goto")
            result.append(line.replace("@", f"L{label}"))
        return result

    def leave(self):
        return "return;" if self.is_void else "return note(x);"

    def comment(self):
        self.comments += 1
        return self.random.choice(["/* c{} */", "// c{}"]).format(self.comments)

    def variable(self, scope, writable=False):
        names = [name for name, kind in scope.items() if kind != "lost" and not (writable and kind == "const")]
        name = self.random.choice(names)
        return f"{name}[1]" if scope[name] == "array" else name

    def test(self, scope):
        one, other = self.variable(scope), self.variable(scope)
        simple = [f"{one} % 3 == 0", f"{one} % 7 < {other} % 5", f"{one} & 2", f"!({one} & 4)", f"ODD({one})"]
        simple += ["d < 1", "d >= 0", "note(3) % 4 > 1", f"twist(&{self.variable(scope, True)}) % 3"]
        first, second, third = (self.random.choice(simple) for _ in range(3))
        compound = [f"{first} && {second}", f"{first} || {second} && {third}", f"({first} || {second}) && {third}"]
        return self.random.choice(compound) if self.chance(0.25) else first

    def work(self, scope):
        target, source, number = self.variable(scope, True), self.variable(scope), self.random.randint(1, 99)
        forms = [f"{target} = {target} * 5 + {source} + {number};", f"note({source} + {number});", f"{target}++;"]
        return self.random.choice([*forms, *forms, f"MIX({source});", f"d = {source} % 5 - 2.0;"])

    def label(self, scope):
        """A jump may have passed an initialiser, so the variables in scope get values or are read no more."""
        self.labels += 1
        lines = [f"L{self.labels}:;" if self.declares or self.chance(0.3) else f"L{self.labels}: note({self.labels});"]
        for name, kind in scope.items():
            if kind == "plain":
                lines.append(f"{name} = trace;")
            elif kind in ("const", "array"):
                scope[name] = "lost"
        return lines

    def declaration(self, scope, taken):
        name = self.random.choice([name for name in "stuvw" if name not in taken] or [None])
        if not name:
            return [self.work(scope)]
        value = self.variable({other: kind for other, kind in scope.items() if other != name})
        kind, line = self.random.choice(
            [
                ("plain", f"unsigned {name} = {value} + 2;"),
                ("plain", f"unsigned {name} = note({value});"),
                ("const", f"const unsigned {name} = {value} * 3;"),
                ("array", f"unsigned {name}[2] = {{1, {value}}};"),
                ("", f"static unsigned {name} = 5;"),
            ]
        )
        scope[name] = kind
        taken.add(name)
        return [line]

    def block(self, length, depth, outer, jumps):
        scope, taken, lines, labels = dict(outer), set(), [], self.labels
        for _ in range(length):
            if self.chance(0.1):
                lines.append(self.comment() if self.chance(0.7) else "")
            before = self.labels
            statement = self.statement(depth, scope, taken, jumps)
            if self.chance(0.1):
                statement[-1] += " " + self.comment()
            lines += statement
            if self.labels > before and not statement[0].startswith("L"):
                scope.update({name: "lost" for name, kind in scope.items() if kind})
        if self.labels > labels:
            outer.update({name: "lost" for name, kind in outer.items() if kind})
        return lines

    def statement(self, depth, scope, taken, jumps):
        if depth < 3 and self.chance(self.counts):
            return self.counted_loop(depth + 1, scope, jumps)
        if depth < 3 and self.chance(self.nests):
            return self.compound(depth + 1, scope, jumps)
        kind = self.random.choices(["work", "label", "if goto", "goto", "leave", "declare"], [6, 3, 4, 0.8, 1, 2])[0]
        if kind == "label":
            return self.label(scope)
        if kind == "if goto":
            return [f"if ({self.test(scope)}) goto @;"]
        if kind == "goto":
            return ["goto @;"]
        if kind == "leave":
            return [f"if ({self.test(scope)}) {self.random.choice([*jumps, *jumps, self.leave()])}"]
        return self.declaration(scope, taken) if kind == "declare" and self.declares else [self.work(scope)]

    def counted_loop(self, depth, scope, jumps):
        """One made of jumps, tested at its top or its bottom, whose guard may or may not cover the first iteration."""
        pick, number = self.random.choice, self.counters
        self.counters += 1
        i, top, end, again = f"i{number}", f"top{number}", f"end{number}", f"again{number}"
        inside = {name: "lost" if kind else "" for name, kind in scope.items()}
        body = [f"note({i});", *self.block(self.random.randint(0, 2), depth, inside, (*jumps, f"goto {again};"))]
        first, test, opposite, step, inline = pick(
            [
                (pick("01"), f"{i} < n", f"{i} >= n", f"{i}++;", f"++{i} < n"),
                (pick("01"), f"{i} <= n", f"n < {i}", f"{i} = {i} + 2;", f"++{i} <= n"),
                (pick("04"), f"{i} < 3", f"!({i} < 3)", f"{i} += 1;", f"{i}++ < 3"),
                ("n", f"{i} > 0", f"{i} <= 0", f"{i}--;", f"--{i} > 0"),
            ]
        )
        guard = pick(["", "n < 1", "n <= 1", "n < 0", opposite])
        start = ["n = x % 5 - 1;", f"{i} = {first};", *[f"if ({guard}) goto {end};"] * bool(guard)]
        start += pick([[], [], ["n--;"], ["y++;"], [f"y += {i};"]])
        body += [f"if (y & 8) goto {again};", "y += 3;", f"{again}:;"] if self.chance(0.3) else [f"{again}:;"]
        steps = pick([[step], [step], [step, "y++;"], [step, f"y += {i};"]])
        loop = pick(
            [
                [f"{top}: if ({opposite}) goto {end};", *body, *steps, f"goto {top};"],
                [f"goto test{number};", f"{top}:;", *body, *steps, f"test{number}: if ({test}) goto {top};"],
                [f"{top}:;", *body, *steps, f"if ({test}) goto {top};"],
                [f"{top}:;", *body, f"if ({inline}) goto {top};"],
            ]
        )
        lines = [*start, *loop, f"{end}:;", *pick([[], [f"note({i});"]])]
        used = {label for label in (again, end) if f"goto {label};" in " ".join(lines)}
        return ["{", *(self.step + line for line in lines if line[:-2] in used or line[:-2] not in (again, end)), "}"]

    def compound(self, depth, scope, jumps):
        def body(jumps=jumps, outer=scope):
            return [line and self.step + line for line in self.block(self.random.randint(1, 4), depth, outer, jumps)]

        kind = self.random.choice(["if", "if", "else", "else", "for", "for", "while", "do", "switch", "block"])
        fixed = {name: kind for name, kind in scope.items() if not kind}
        if kind == "if":
            return [f"if ({self.test(scope)}) {{", *body(), "}"]
        if kind == "else":
            link = f"}} else if ({self.test(fixed)}) {{" if self.chance(0.3) else "} else {"
            return [f"if ({self.test(scope)}) {{", *body(), link, *body(), "}"]
        if kind == "block":
            return ["{", *body(), "}"]
        if kind == "switch":
            lines = [f"switch ({self.variable(scope)} % 4) {{"]
            for case in self.random.sample(["case 0:", "case 1:", "case 2:", "default:"], self.random.randint(1, 3)):
                inner = body((*jumps, "break;"))
                lines += [case + " {", *inner, "}"] if self.declares else [case, *inner, self.step + "note(9);"]
                lines += [self.step + "break;"] * self.chance(0.7)
            return [*lines, "}"]
        # A loop comes round again after a label inside it, so it reads no variable that a jump may have left unset.
        inside = {name: "lost" if kind else "" for name, kind in scope.items()}
        lines = body(("break;", "continue;"), inside)
        index = f"i{self.counters}"
        self.counters += 1
        if kind == "for":
            return [f"for ({index} = 0; {index} < 3; {index}++) {{", *lines, "}"]
        test = self.random.choice([f"fuel-- > 0 && ({self.test(fixed)})", f"{index}++ < 3"])
        return [f"while ({test}) {{", *lines, "}"] if kind == "while" else ["do {", *lines, f"}} while ({test});"]
