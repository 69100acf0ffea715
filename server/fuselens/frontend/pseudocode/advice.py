"""What to write in place of forms that listings use and Fuselens does not read."""

import re

from fuselens import ir

_START = r"^\W*(?:\w+\s*:\s+)?"
_COUNTED = "a loop such as `for i = 1 to n`"
_ADVICE = (
    (_START + r"(?P<at>for\s*\(.*;)", f"{_COUNTED}, or `while`, in place of C's `for`"),
    (r"\b(?P<at>range)\s*\(", "`for i = 0 to n - 1` in place of `for i in range(n)`"),
    (
        r"(?P<at>\bin\s+parallel\b|\bpardo\b|^parfor\b|^parallel\s+for\b)",
        "a plain `for`: its verdict says whether it may run in parallel",
    ),
    (
        _START
        + r"(?P<at>for)\s+(?:all\s+|each\s+)?(?:\w+\s*[<≤]|.*\bsuch\s+that\b|.*(?:\.\.\.|…|\. \. \.)\s*(?:do)?$)",
        _COUNTED,
    ),
    (r"(?P<at>\bsteps?\s+\d+\s*(?:[-–]|to|through|and)\s*\d+)", "the steps of a block to be indented below its header"),
    (_START + r"(?P<at>repeat)\s+\w+\s+times\b", f"{_COUNTED} in place of `repeat n times`"),
    (_START + r"(?P<at>do)(?:\s*\{)?\s*$", "`repeat` … `until` in place of `do` … `while`"),
    (
        _START + r"(?P<at>switch|case|select|otherwise)\b(?!\s*[=←\[(])",
        "`if` … `else if` … `else` to choose among cases",
    ),
    (
        _START + r"(?P<at>begin)\s*$|(?P<also>\bbegin$|^\}|\{$)",
        "a block to be indented or closed by `end`, with no `begin` or braces",
    ),
    (_START + r"(?P<at>next\s+\w+\s*,)", "a `next` of its own for each loop"),
    (r"(?P<at>/\*)", "a comment in `/*` and `*/` to end its line"),
    (r"^\W*for\b.*\s(?P<at>\[[^()\[\]]*\))", "`for i = 0 to n - 1` in place of a half-open range"),
    (r"[(\[][^()\[\]]*?(?P<at>:(?!=)|\.\.)[^()\[\]]*[)\]]", "one element, such as `a[i]`: for a slice, write a loop"),
    (r"(?P<at>\.[*/^])", "a loop over the elements in place of an operator on whole arrays"),
    (
        r"(?<![\w.])[^\W\d]\w*(?:\[[^\]]*\])?(?P<at>\.[^\W\d]\w*)",
        "an array such as `key[x]` in place of a field such as `x.key`",
    ),
    (_START + r"\(?\w+(?:\[[^\]]*\])?(?P<at>\s*,)[^=←]*(?:=|←)", "one variable in each assignment, or `swap(x, y)`"),
    (r"(?P<at>[∑Σ∏Π]\s*[_({]|[∑∏])", "a loop in place of a sum or product sign"),
    (r"(?P<at>[²³⁰¹⁴-⁹ⁿ])", "`^` before an exponent, as in `x^2`"),
    (r"(?P<at>[∈∉∪∩∅⊆⊂]|[=←]\s*[{\[])", "a call, such as `member(x, S)` or `list(1, 2)`, in place of a set or a list"),
    (r"(?:^|\s)(?P<at>\{)[^{}]*\}$", "a statement with no braces, or `#` before a comment"),
    (
        r"\b(?P<at>0[xb][0-9a-f]+|\d+_\d+|\d+\.\d+[fl]|[\d.]+d\d+)\b",
        "a plain decimal number, such as `1000` or `1.5e3`",
    ),
    (
        r"(?:[/÷%^√]|\*\*|\b(?:div|mod))\s*[-−]?(?P<at>\d+(?!e\d)(?:[^\W\d]\w*|\()|\w*\([^()]*\)(?:[^\W\d]\w*|\())",
        "`*` and parentheses, as in `1 / (2 * x)` or `(1 / 2) * x`",
    ),
    (r"\w[(\[][^()\[\]]*[)\]](?P<at>\(\w+\))", "`*` before a factor, or `a[i, j]` for an element"),
    (r"(?P<at>\\[a-zA-Z]{2,})", "the listing as it is printed, in place of its LaTeX source"),
    (
        _START + r"(?:int|float|double|real|integer|bool|long)(?P<at>\s)\s*\w+\s*(?:[=←;,\[]|$)",
        "no type before a variable",
    ),
    (
        _START + r"(?P<at>(?:el|else ?)?if|while|until)\s.*\b(?!(?:and|or|not|mod|div|if|while|until)\b)[^\W\d]+\s+"
        r"(?!(?:and|or|not|mod|div|then|do|goto|go|return|break|continue)\b)[^\W\d]{2,}\b",
        "a test such as `x < n`, or a call such as `converged(x)`, in place of words",
    ),
    (
        _START + r"(?!(?:for|if|else|elseif|while|until|end|input|output|return|go|goto)\b)"
        r"(?P<at>[^\W\d]{3,}\s+[^\W\d]+\b)(?!\s*[=←])",
        "a statement: write a step in words as a call, such as `sort(a)`, or as `...` with a comment",
    ),
    (
        r"[=←](?P<at>\s*[^\W\d]+\s+(?!(?:and|or|mod|div|to|downto)\b)[^\W\d]{2,}\s+\w+)",
        "an expression: write a value in words as a call, such as `largest(a)`",
    ),
)
_PATTERNS = [(re.compile(pattern, re.IGNORECASE), advice) for pattern, advice in _ADVICE]


def advice_for(line: str) -> tuple[ir.Span, str] | None:
    """For a broken line: the place of a known form in it, and a message that says what to write."""
    code = re.sub(r'"[^"]*"|“[^”]*”|#.*', lambda found: " " * len(found[0]), line).rstrip()
    for pattern, advice in _PATTERNS:
        if found := pattern.search(code):
            return ir.Span(*found.span("at" if found["at"] else "also")), f"expected {advice}"
    return None
