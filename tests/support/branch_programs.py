"""Seeded functions, in C and pseudocode, full of the shapes that the transformations of control flow act on."""

import random
import re

from tests.support.goto_programs import GotoWriter


def branch_function(seed, name="kernel"):
    return _BranchWriter(seed).function(name)


def _mixed(random_, kinds):
    return random_.choices(list(kinds), list(kinds.values()))[0]


class _BranchWriter(GotoWriter):
    """Adds unbraced bodies, statements that both exits of a test share, tests that guard others and relayed jumps."""

    def statement(self, depth, scope, taken, jumps):
        kinds = {"other": 8, "unbraced": 2, "twins": 2, "guard": 2, "exit": 2, "guarded": 1, "relay": 1, "cases": 1}
        kind = _mixed(self.random, kinds)
        if kind == "other":
            return super().statement(depth, scope, taken, jumps)
        fixed = {name: kind for name, kind in scope.items() if not kind}
        a, b, twin = self.test(fixed), self.test(fixed), self.work(fixed)
        s, u, jump, t = self.work(fixed), self.work(fixed), self.random.choice([*jumps, self.leave()]), self.step
        ending = f"fuel-- < 0 || {a}" if "twist" in a else a  # That call could keep a counter from its end.
        shapes = {
            "unbraced": [
                f"if ({a}) {s}|else if ({b})|{t}{u}",
                f"if ({a})|{t}if ({b}) {s}|{t}else {u}|{twin}",
                f"if ({a}) {{ if ({b}) {s} }} else {u}",
                f"if ({a})|{t}{s}|if ({b}) {u}",
                f"if ({a}) {s} else if ({b}) {jump} else {u}|{twin}",
            ],
            "twins": [
                f"if ({a}) {{|{t}{twin}|{t}{s}|}} else {{|{t}{twin} {self.comment()}|}}",
                f"if ({a}) {{ {s} {twin} }} else {{ {u} {twin} }}",
                f"if ({a}) {{|{t}{twin}|{t}{jump}|}}|{twin}",
            ],
            "guard": [
                f"if ({a}) {jump}|if ({b}) {jump}",
                f"if ({a}) {{|{t}{s}|{t}if ({b}) {jump}|{t}{u}|}}",
                f"{s}|if ({a}) {jump}",
            ],
            "exit": [
                f"while (fuel-- > 0 && ({a})) {{|{t}{twin}|{t}{s}|}}|{twin}",
                f"for (;;) {{|{t}{s}|{t}if (fuel-- < 0 OR {a}) break;|{t}{twin}|}}|{twin}",
                f"while (x % 4) {{|{t}if ({ending}) break;|{t}x++;|}}|if ({b}) {s}",
                f"do {{|{t}if ({ending}) {{ {u} break; }}|{t}y++;|}} while (y % 4 != 0);|{s}",
            ],
            "guarded": [
                f'if (x % 8 < 4) {{|{t}if ("abc"[x % 8] > 97) {s}|}}',
                f"if (x % 3 == 0) {s}|else if (y / (x % 3) & 1) {u}",
            ],
            "relay": [
                "if (x & 1) goto @;|LABEL|goto @;",
                "LABEL|LABEL|" + s,
                f"switch (x % 4) {{ case 1: goto @; case 2: goto @; }}|LABEL|{s}",
                f"LABEL|if ({a}) {s}",
            ],
            "cases": [f"if (x % 4 == 1) {{|{t}{s}|}} else if (x % 4 == 2) {{|{t}{u}|}}"],
        }
        text = self.random.choice(shapes[kind]).replace("||", "OR")
        lines = [line.replace("OR", "||") for line in text.split("|")]
        return [self.bare_label(scope) if line == "LABEL" else line for line in lines]

    def bare_label(self, scope):
        self.labels += 1
        scope.update({name: "lost" for name, kind in scope.items() if kind})
        return f"L{self.labels}:;" if self.declares else f"L{self.labels}:"


def pseudocode_program(seed):
    """Jumps lead anywhere, so some runs do not end."""
    writer = _PseudocodeWriter(seed)
    lines = ["input x, y", "fuel = 20", *writer.block(8, 0, ()), *writer.label(), "output x, y, a"]
    lines.insert(2, f"if {writer.test()} goto @")
    labels = re.findall(r"(L\d+):", "\n".join(lines))
    aimed = (line.replace("@", writer.random.choice(labels)) for line in lines)
    return "\n".join(aimed) + "\n"


class _PseudocodeWriter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.then, self.do = self.random.choice([("", ""), (" then", " do"), (":", ":")])
        self.labels = self.comments = 0

    def test(self):
        tests = ["x mod 3 = 0", "x mod 7 < y mod 5", "not y mod 2 = 0", "y mod 4 ≥ 2", "a[x mod 4] > 0", "x mod 2"]
        one, other = self.random.choices(tests, k=2)
        return self.random.choice([one, one, f"{one} and {other}", f"({one} or {other})"])

    def work(self):
        number = self.random.randint(1, 9)
        return self.random.choice([f"x = (x * 5 + y + {number}) mod 101", "y = y + 1", "a[y mod 4] = x", "output x"])

    def label(self):
        self.labels += 1
        return [f"L{self.labels}:"]

    def block(self, length, depth, jumps):
        lines = []
        for _ in range(length):
            lines += self.statement(depth, jumps)
            if self.random.random() < 0.15:
                self.comments += 1
                lines[-1:] = self.random.choice(
                    [[f"{lines[-1]}  # c{self.comments}"], [lines[-1], f"# c{self.comments}"]]
                )
        return lines

    def statement(self, depth, jumps):
        def body(jumps=jumps, start=()):
            return ["  " + line for line in [*start, *self.block(self.random.randint(1, 3), depth + 1, jumps)]]

        kinds = {"work": 5, "label": 2, "goto": 3, "leave": 1}
        kind = _mixed(self.random, kinds | ({"if": 3, "loop": 2} if depth < 2 else {}))
        if kind == "work":
            return [self.work()]
        if kind == "label":
            return self.label() + self.random.choice([[], ["fuel = fuel - 1", "if fuel < 0 return"]])
        if kind == "goto":
            return [self.random.choice([f"if fuel > 0 and {self.test()} goto @"] * 4 + ["goto @"])]
        if kind == "leave":
            return [f"if {self.test()} {self.random.choice([*jumps, 'return'])}"]
        twin = [self.work()] * self.random.randint(0, 1)
        if kind == "if":
            links = [[], ["else", *body(start=twin)], [f"else if {self.test()}{self.then}", *body(), "else", *body()]]
            one_line = f"if {self.test()} then {self.work()} else {self.work()} end if"
            whole = [f"if {self.test()}{self.then}", *body(start=twin), *self.random.choice(links), "end if"]
            return self.random.choice([whole, whole, whole, [one_line]])
        inner = body(("break", "continue"), [*twin, "fuel = fuel - 1"])
        return self.random.choice(
            [
                [f"for i{depth} = 1, 3{self.do}", *inner, "end for"],
                [f"while fuel > 0 and {self.test()}{self.do}", *inner, "end while", *twin],
                ["repeat", *inner, f"until fuel < 0 or {self.test()}"],
            ]
        )
