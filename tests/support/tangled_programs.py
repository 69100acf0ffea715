"""Seeded C functions that are short and nearly all control flow, so that rare neighbours of jumps turn up often.

Many never end. Their driver stops a run after some calls, or once it has gone on for a while without one.
"""

import random

PRELUDE = """\
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
static unsigned trace, calls, g;
static sigjmp_buf end;
static _Noreturn void stop(void) { siglongjmp(end, 1); }
static unsigned f(unsigned x) {
  if (++calls > 60) stop();
  return (trace = (trace + x + g) * 2654435761u + 1) >> 13 & 3;
}
#define ONCE(x) do { if (f(x)) break; f(1); } while (0)
#define LEAVE(x) if (!f(x)) stop()
"""

_DRIVER = """
static void hung(int signal) { siglongjmp(end, 2); }
static void run(void (*kernel)(unsigned)) {
  for (volatile unsigned input = 0; input < 40; input++) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, 0);
    trace = input, calls = g = 0;
    int how = sigsetjmp(end, 1);
    if (!how) kernel(input % 4);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, 0);
    printf("%u %d %u,", trace, how, how == 2 ? 0 : g);
    if (how == 2) break;
  }
  puts("");
}
int main(void) {
  signal(SIGVTALRM, hung);
"""


def program(functions):
    """Prints a line for each of the functions, which are all named `kernel`."""
    named = [text.replace("kernel", f"k{number}") for number, text in enumerate(functions)]
    return PRELUDE + "".join(named) + _DRIVER + "".join(f"  run(k{n});\n" for n in range(len(named))) + "}\n"


def tangled_function(seed):
    writer = _Writer(seed)
    body = writer.sequence(writer.random.randint(2, 5), 0, "")
    if not writer.labels:
        body += writer.label() + "f(i);\n"
    if "@" not in body:
        body = "if (!f(0)) goto @;\n" + body
    first, *rest = body.split("@")
    aimed = first + "".join(f"L{writer.random.randint(1, writer.labels)}{piece}" for piece in rest)
    return f"void kernel(unsigned n) {{\nunsigned i = 0;\n{aimed}}}\n"


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = self.numbers = 0
        # A few kinds for each function meet one another far more often than all kinds would.
        self.kinds = self.random.choices(["if", "else", "loop", "loop", "do", "switch", "switch", "block"], k=3)
        self.nesting, self.leaving = self.random.choice([0.4, 0.7]), self.random.choice([1, 4])

    def number(self):
        self.numbers += 1
        return self.numbers

    def label(self):
        self.labels += 1
        return f"L{self.labels}: "

    def test(self):
        call = f"f({self.number()})"
        return self.random.choice([f"{call} & 1", f"!{call}", call, "i < n", "i >= n", "++i < 3", "n == 1", "g & 1"])

    def sequence(self, length, depth, around):
        return "".join(self.statement(depth, around) for _ in range(length))

    def body(self, depth, around):
        if self.random.random() < 0.35:
            return self.statement(depth + 1, around)
        return f"{{\n{self.sequence(self.random.randint(0, 3), depth + 1, around)}}}\n"

    def statement(self, depth, around):
        """`around` holds `l` inside a loop, `s` inside a `switch`, and `p` where there are no `goto`s or labels."""
        pick, chance = self.random.choice, self.random.random()
        marks = self.label() if chance < 0.15 and "p" not in around else ""
        marks += f"case {self.number() + 3}: " if "s" in around and chance > 0.95 else ""
        if depth < 3 and self.random.random() < self.nesting - 0.15 * depth:
            return marks + self.compound(depth, around + pick(["", "", "p"]))
        leaves = ["break;"] * ("l" in around or "s" in around) + ["continue;"] * ("l" in around)
        jump = pick(["goto @;"] * 3 * ("p" not in around) + ["return;"] + leaves * 2 * self.leaving)
        work = [f"f({self.number()} + i);"] * 4 + ["i++;", "i++;", "i = 0;", "g++;", "n = f(n);", ";"]
        rare = ["ONCE(i);", "{ LEAVE(i); }", "stop();"]
        forms = [pick(work), f"if ({self.test()}) {jump}", jump, pick(rare)]
        return marks + self.random.choices(forms, [8, 6, 3 * self.leaving, 1])[0] + "\n"

    def compound(self, depth, around):
        pick, test = self.random.choice, self.test()
        match pick(self.kinds):
            case "if":
                return f"if ({test}) {self.body(depth, around)}"
            case "else":
                return f"if ({test}) {self.body(depth, around)}else {self.body(depth, around)}"
            case "loop":
                header = pick([f"while ({test})"] * 2 + ["for (i = 0; i < n; i++)"] * 2 + ["for (;;)", "while (1)"])
                return f"{header} {self.body(depth, around + 'l')}"
            case "do":
                return f"do {self.body(depth, around + 'l')}while ({pick([test, test, 0, 1])});\n"
            case "switch":
                cases = self.random.sample(["case 0: ", "case 1: ", "case 2: ", "default: "], pick([1, 2, 3]))
                sections = (case + self.sequence(pick([1, 1, 2]), depth + 1, around + "s") for case in cases)
                return f"switch (f(i) + 4 * f(1) % {pick([1, 1, 16])}) {{\n{''.join(sections)}}}\n"
        return f"{{\n{self.sequence(2, depth + 1, around)}}}\n"
