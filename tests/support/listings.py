"""Generated programs as a book would print them. It works on the text alone, and shares nothing with the reader."""

import random
import re

from tests.support.pseudocode_programs import random_program

_HEADER = re.compile(r"(?i)(\w+: )?(for|while|if|else|elseif|repeat)\b")
_MARKS = ("{}:", "{:>2}:", "{:<3}", "{}.", "Step {}.", "{}\t")


def printed_program(seed, family=None):
    """A plain program and the same as a listing, or None if it has a form that is not converted here."""
    rng = random.Random(seed)
    plain = random_program(seed, family).replace("\r\n", "\n").replace("\t", "    ")
    if re.search(r"\\|;|procedure", plain):
        return None
    lines = _indented([line.strip() for line in plain.splitlines()], " " * rng.choice([2, 3, 4]))
    closing = rng.choice(["indentation", "indentation", "end", "next", "as it is"])
    lines = list(_closed(lines, closing))
    if closing == "indentation" and (_has_empty_block(lines) or re.search(r"(?m)^\s*\w+:(\s*#.*)?$", plain)):
        return None
    if rng.random() < 0.6 and not re.search(r"(?m)^\s*\w+:\s*#", plain):
        lines = _numbered(lines, rng.choice(_MARKS), rng.choice([1, 1, 10]))
    text = "\n".join([rng.choice(["Algorithm 1 A test", "Algorithm 7: Kernel"]), "Input: some numbers", *lines, ""])
    text = text.replace("#", rng.choice(["//", "▷"]))
    text = re.sub(r"(?i)\boutput (?![^\n]*(->|→))", "print ", text) if rng.random() < 0.5 else text
    if rng.random() < 0.3:
        text = re.sub(r"\b([a-exy])\[([\w +−,-]+)\](?= [=←] )", r"\1(\2)", text)
    return plain, text.replace("\n", "\r\n") if rng.random() < 0.15 else text


def _indented(lines, step):
    depth, result = 0, []
    for line in lines:
        depth -= bool(re.match(r"(?i)end |else|until", line))
        result.append(step * depth + line)
        is_jump = re.match(r"(?i)if\b[^#]*\b(goto|break|continue|return)\b", line)
        depth += bool(_HEADER.match(line) and not is_jump)
    return result


def _closed(lines, closing):
    indices = []
    for line in lines:
        indices += re.findall(r"(?i)^\s*(?:\w+: )?for (\w+)", line)
        found = re.match(r"(?i)(\s*)end (\w+)(.*)", line)
        if not found or closing == "as it is":
            yield line
        elif closing == "next" and found[2].lower() == "for":
            yield f"{found[1]}next {indices.pop()}{found[3]}"
        elif closing != "indentation":
            yield f"{found[1]}end{found[3]}"


def _has_empty_block(lines):
    depths = [len(line) - len(line.lstrip()) for line in [*lines, ""]]
    opens = (at for at, line in enumerate(lines) if re.match(r"(?i)\s*(for|while|else)\b", line))
    return any(depths[at + 1] <= depths[at] for at in opens)


def _numbered(lines, mark, step):
    """A label on a line of its own gives way to the number of the line below it."""
    rows, numbers = [], {}
    for line in lines:
        if found := re.fullmatch(r"\s*(\w+):", line):
            numbers[found[1]] = (len(rows) + 1) * step
        else:
            rows.append(line)
    rows += ["return"] * ((len(rows) + 1) * step in numbers.values())
    rows = [re.sub(r"(?i)goto (\w+)", lambda jump: f"go to step {numbers[jump[1]]}", row) for row in rows]
    return [f"{mark.format(at * step)}{' ' * (mark[-1] != chr(9))}{row}" for at, row in enumerate(rows, 1)]
