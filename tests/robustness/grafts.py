"""Shapes that csmith never writes, filled with a program's own expressions and grafted onto its functions."""

import re

from fuselens import ir

# `{a}`, `{b}` and `{c}` are expressions, `{n}` is a size and `{d}` a distance.
SHAPES = [
    """uint32_t t[{n}], u[{n}];
    for (int q = 0; q < {n}; q++) t[q] = {a} + q;
    for (int q = {d}; q < {n}; q++) u[q] = t[q] ^ (t[q - {d}] * {b});
    for (int q = {d}; q < {n}; q++) grafted += u[q] * (q + {c});""",
    """uint32_t t[{n}] = {{0}}, u[{n}] = {{0}};
    for (int q = {d}; q < {n}; q++) {{
        t[q] = {a} * q;
        u[q] = t[q - {d}] + {b};
    }}
    for (int q = {n} - 1; q >= 0; q--) grafted += (u[q] ^ t[q]) * (q + {c});""",
    """uint32_t t = {a}, u = {b};
    if ((t ^ {c}) & {d}) {{ t = t * 3 + {c}; u += t; }} else {{ t = t * 3 + {c}; u ^= t; }}
    grafted += t * 5 + u;""",
    """uint32_t t = {a};
    if ({b} & {d}) goto first;
    t += {c};
    if (t & 4) goto second;
    t *= {n};
    first: goto second;
    second: grafted += t;""",
]
_START = "\n    { /* graft */\n    "
_END = "\n    } /* end of graft */"
_GRAFT = re.compile(f"{re.escape(_START)}.*?{re.escape(_END)}", re.DOTALL)


def with_grafts(source, rng):
    """`func_1` always runs, and gets every shape; the others get one. All results go into the checksum."""
    functions = {start: each.function for each, start in source.starts.items() if each.function.name != "main"}
    expressions = [f"(uint32_t)({text})" for function in functions.values() for text in _portable(function)] or ["7U"]
    edits = [_inserted(source.text.index("/* --- GLOBAL VARIABLES"), "static uint32_t grafted;\n")]
    edits.append(_inserted(source.text.index("platform_main_end("), 'transparent_crc(grafted, "grafted", 0);\n'))
    for start, function in functions.items():
        last = [statement for statement in function.body.statements if isinstance(statement, ir.Declare)][-1:]
        place = start + (last[0].span.end if last else function.body.span.start + 1)
        for shape in SHAPES if function.name == "func_1" else [rng.choice(SHAPES)]:
            a, b, c = rng.choices(expressions, [min(len(text), 60) for text in expressions], k=3)
            filled = shape.format(a=a, b=b, c=c, n=rng.randint(5, 12), d=rng.randint(1, 3))
            edits.append(_inserted(place, _START + filled + _END))
    return source.changed(ir.apply_edits(source.text, edits))


def is_grafted(function, span):
    return any(ir.Span(*found.span()).covers(span) for found in _GRAFT.finditer(function.text))


def _inserted(offset, text):
    return ir.Edit(ir.Span(offset, offset), text)


def _portable(function):
    """Integer expressions that are defined, and change nothing, anywhere in the program."""
    for node in ir.find(ir.Expr, function.body):
        if isinstance(node.type, ir.IntType) and not isinstance(node, ir.Literal) and node.origin is ir.Origin.WRITTEN:
            text = function.text_of(node.span)
            if len(text) < 200 and "g_" in text and all(map(_is_portable, ir.walk(node))):
                yield text


def _is_portable(node):
    match node:
        case ir.Name(symbol=symbol):
            is_global = symbol.name.startswith("g_") and not ir.element_type(symbol.type).volatile
            return is_global or symbol.name.startswith("safe_")
        case ir.Index(base=base, index=index):
            return isinstance(base.type, ir.ArrayType) and isinstance(index, ir.Literal)
        case ir.Unary(operator=operator):
            return operator != "*"
    return isinstance(node, ir.Literal | ir.Binary | ir.Cast | ir.Call)
