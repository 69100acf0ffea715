"""`show postfix`: the function as a pseudocode file that holds one `postfix` block."""

import re

from fuselens.analysis.postfix import operand, postfix_lines, postfix_words
from fuselens.analysis.subject import Subject
from fuselens.render.view import Json, View, ViewRequest

_DEEPEST_INDENT = 20
# Two variables with these names, side by side, would close the block.
_CLOSER = re.compile(r'("(?:[^"\\]|\\.)*")|(?<!\S)(end) (?=postfix)', re.IGNORECASE)


def _data(subject: Subject, request: ViewRequest) -> Json:
    lines = ["  " * (1 + min(depth, _DEEPEST_INDENT)) + " ".join(words) for depth, words in postfix_lines(subject)]
    body = _CLOSER.sub(lambda found: found[1] or f"{found[2]}\n  ", "".join(f"{line}\n" for line in lines))
    return {
        "commands": postfix_words(subject),
        "text": f"postfix {operand(subject.function.name)}\n{body}end postfix\n",
    }


VIEW = View("postfix", "the postfix (reverse Polish) form", _data, {"text": lambda data: data["text"]})
