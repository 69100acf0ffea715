"""Respells the statements of one line in the grammar's own words."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.pseudocode.lines import MAX_EXPLAINED_LINE, NAME, Role, fits, likely_role, role_of
from fuselens.frontend.pseudocode.listing.scanning import BECOMES, LABEL, Line, scan


def _nested(depth: int) -> str:
    """Matches text in a pair of brackets."""
    return rf"[(\[](?>(?:[^()\[\]]++{f'|{_nested(depth - 1)}' if depth else ''})*)[)\]]"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.DOTALL)


BRACKETED = _nested(6)
HYPHENATED = rf"{NAME}(?:-\w+)+"
JUMP = _pattern(
    r"\b(?:go\s*(?:back\s+)?to|(?:jump|return)\s+to(?=\s+(?:step|line)))[\s\\]+(?:(?:step|line)\s+)?([0-9]{1,6})\b"
)
_PLACE = rf"{NAME}(?>(?:{BRACKETED})*)"
_PART = rf"(?>(?:[^()\[\]:,]|{BRACKETED})+)"

_SEPARATOR = _pattern(
    r";|\.\Z(?<!\.\.)(?<!\. \.)|\b(?:then|do|else|repeat)\b:?|\s\bend ?(?:if|for|while)?(?=\s*(?:;|\Z))"
)
_COLON = _pattern(
    rf"((?:(?:el|els|else)?if|while|for(?=.*(?:\s(?:to|downto|in)\s|∈)))\b(?>(?:[^()\[\]:]|{BRACKETED})+)):(?!=)"
)
_THEN_LEFT_OUT = _pattern(
    rf"((?:el|els|else)?if\b(?:[^()\[\]←]|{BRACKETED})*?(?:[<>=≤≥≠](?:[^()\[\]←]|{BRACKETED})*?[\w)\]]|(?<=\)))\s+)"
    rf"(?={_PLACE}\s*(?:←|:=)|(?:swap|exchange|print|output)\s)"
)
_CLOSERS = {"wend": "end while", "fi": "end if", "od": "end", "done": "end", "enddo": "end", "endloop": "end"}
_CLOSERS |= dict.fromkeys(("endforeach", "endforall"), "end for")
_CLOSERS |= dict.fromkeys(("endsub", "endsubroutine", "endmethod", "endproc", "endfunc", "enddef"), "end procedure")
NEXT = _pattern(rf"(?:next|end\s*for(?=\s))(?:\s+(?!each\b|all\b)({NAME}))?")
_FOR = _pattern(r"for\s*(?:each|all|every)\s+(?![=←∈]|in\s|from\s|:=)|for\s+")
_EACH = _pattern(
    rf"(?:{NAME}\s+)??(?:(?P<one>{NAME})|\((?P<several>{NAME}(?:\s*,\s*{NAME})+)\))(?:\s+(?:in|of)\s+|\s*∈\s*)"
)
_SERIES = _pattern(r"\.\.|\. \.|…|⋯|:(?!\s*\Z)|\s(?:down\s*)?to\s")
_STEPPED = _pattern(rf"for\s+{NAME}\s*=\s*{_PART}(:){_PART}(:){_PART}")
_SIGNS = {"~=": "!=", "~": "!", "⇐": "←", ". .": "..", "++": "+= 1", "--": "-= 1"}
_SIGN = _pattern(r"~=|~(?=[\w(])|⇐|(?<!\. )(?<!\.)\. \.(?! ?\.)|(?<=[\w\]])(?:\+\+|--)(?=\s*(?:;|\Z))")
_PRODUCT = _pattern(
    r"(?<![\w.])(?!0[xbo]|[0-9.]+(?:_|d[-+]?[0-9])|[0-9]+\.[0-9]+[fl]\b(?![(\[]))"
    rf"(?:[0-9]+(?:\.[0-9]+)?(?!e[-+−]?[0-9])(?![0-9])|(?:{NAME})?{BRACKETED}(?!\(\w+\)))"
    r"(?=(?!(?:then|do|and|or|mod|div|to|goto|return|break|continue)\b)[^\W\d]|\()"
)
"""A first factor. `0x10`, `1_000` and `1.0f` have none, and `a(i)(j)` may be an element."""
_BINDS_TIGHTER = _pattern(rf"(?:[/÷%^√]|\*\*|\b(?:div|mod))\s*(?:[-−+]\s*)?[\w.'′]*+(?>(?:{BRACKETED})*)\Z")
"""Before a factor, as in `1/2x`, where books differ on what the sign applies to."""


def respell(line: Line, hyphenated: Collection[str]) -> None:
    """Sets the line's edits and its role. `hyphenated` are the procedures with names such as `MERGE-SORT`."""
    words = line.words
    if len(words) <= MAX_EXPLAINED_LINE:
        is_sound = role_of(words, "") is not None
        for name in re.finditer(HYPHENATED, words) if hyphenated else ():
            if name[0] in hyphenated:
                line.respell(*name.span(), name[0].replace("-", "_"))
        for start, statement in _statements(line, is_sound):
            if found := _STEPPED.fullmatch(statement):  # The grammar may take the last value for a call.
                for group in (1, 2):
                    line.respell(start + found.start(group), start + found.end(group), ",")
            if not is_sound:
                _Statement(line, start, statement).respell()
        if not is_sound:
            _expressions(line)
    find_role(line)


def is_statement(words: str) -> bool:
    """Whether a line's code can be read, in a listing's spelling."""
    line = scan(words, percent=False)[0]
    respell(line, ())
    return role_of(line.plain, "") is not None


def find_role(line: Line) -> None:
    plain, is_short = line.plain, len(line.words) <= MAX_EXPLAINED_LINE
    line.role = (role_of(plain, "") if is_short else None) or likely_role(plain)
    line.is_inline = is_short and bool(line.role.opens) and _is_inline(plain, line.role)


@lru_cache(maxsize=4096)
def _is_inline(plain: str, role: Role) -> bool:
    """A header may be followed by `do`, `then` or a colon, but a statement may not."""
    plain = plain.rstrip("; \t")
    if re.search(r"(?i)(?:\b(?:do|then|else|repeat)|:)\Z", plain):
        return False
    if re.search(r"(?i)\breturn\Z", plain):  # It would take the word for its value.
        return fits(plain, role, "")
    return fits(plain, role, "") and not any(fits(f"{plain} {word}", role, "") for word in ("do", "then"))


def _statements(line: Line, is_sound: bool) -> Iterator[tuple[int, str]]:
    """The headers and simple statements of a line, each with its offset."""
    words, done = line.words, 0
    for separator in [*_SEPARATOR.finditer(words), None]:
        end = separator.start() if separator else len(words)
        while text := words[done:end].strip():
            done = words.index(text, done)
            if found := LABEL.match(text):
                done += found.end()
            elif found := _COLON.match(text):
                yield done, found[1].rstrip()
                done += found.end()
            elif not is_sound and (found := _THEN_LEFT_OUT.match(text)):
                yield done, found[1].rstrip()
                done += found.end()
                line.respell(done, done, "then ", firm=True)
            else:
                yield done, text
                break
        if separator and separator[0] == ".":
            line.respell(*separator.span(), "", firm=True)
        elif separator and not is_sound and separator[0].lower() in ("do:", "then:"):
            line.respell(separator.end() - 1, separator.end(), "", firm=True)
        done = separator.end() if separator else end


class _Statement:
    def __init__(self, line: Line, start: int, text: str) -> None:
        self.line, self.start, self.text = line, start, text

    def _match(self, source: str) -> re.Match[str] | None:
        return re.fullmatch(source, self.text, re.IGNORECASE | re.DOTALL)

    def _put(self, span: tuple[int, int], text: str, firm: bool = False) -> None:
        self.line.respell(self.start + span[0], self.start + span[1], text, firm)

    def _insert(self, at: int, text: str) -> None:
        self._put((at, at), text)

    def respell(self) -> None:
        whole, closer = (0, len(self.text)), _CLOSERS.get("".join(self.text.lower().split()))
        for jump in JUMP.finditer(self.text):
            self._put((jump.start(), jump.start(1)), "goto ")
        if closer or NEXT.fullmatch(self.text):
            self._put(whole, closer or "end for", firm=True)
        elif self._match(r"loop|(?:loop|repeat) forever"):
            self._put(whole, "while true", firm=True)
        elif found := self._match(rf"(loop\s+)(?:(while\b)|(?:for\s+)?{NAME}\s+from\b).*"):
            self._put(found.span(1), "" if found[2] or self._match(r"loop\s+for\s.*") else "for ", firm=True)
        elif found := _FOR.match(self.text):
            self._for(found)
        elif self._match("stop|halt"):
            self._put(whole, "return")
        elif not JUMP.fullmatch(self.text):
            self._simple()

    def _for(self, keyword: re.Match[str]) -> None:
        text, end = self.text, len(self.text)
        self._put(keyword.span(), "for ")
        if found := re.search(r"(?i)\s+inclusive\Z", text):
            self._put(found.span(), "", firm=True)
        if not (each := _EACH.match(text, keyword.end())):
            return
        names, source = each.span("one") if each["one"] else each.span("several"), text[each.end() :]
        enclosed = re.fullmatch(rf"\{{.*\}}|(?=\[){BRACKETED}(?<=\])", source)
        if each["one"] and _SERIES.search(source if enclosed else re.sub(BRACKETED, "", source)):
            self._put((keyword.end(), names[0]), "")
            self._put(
                (names[1], each.end() + bool(enclosed)), " = " if enclosed and "," in source else " in ", firm=True
            )
            self._put((end - bool(enclosed), end), "", firm=True)
        elif not enclosed and not re.match(r"range\s*\(", source):
            # `Lowering` knows a loop over a collection by its bounds, which have no text.
            self._put((keyword.end(), names[0]), "_ in _(")
            self._put((names[1], each.end()), ", ")
            self._insert(end, ")..0")

    def _simple(self) -> None:
        if found := self._match(rf"((?:set|let|var)\s+){_PLACE}(?:\s*{BECOMES}|\s+(to)\s).*|(call\s+)\w.*"):
            prefix = found.end(1 if found[1] else 3)
            self._put((0, prefix), "")
            if found[2]:
                self._put(found.span(2), "=")
            self.start, self.text = self.start + prefix, self.text[prefix:]
        end = len(self.text)
        if found := self._match(rf"{NAME}\s*(?=\()({BRACKETED})(?:\s*{BECOMES}|\s+to\s).*"):
            self._subscripts(found.span(1))
        elif found := self._match(
            rf"(?:swap|exchange|interchange)(\s+){_PLACE}(\s+(?:and|with)\s+|\s*[,↔]\s*){_PLACE}"
        ):
            self._put(found.span(1), "(")
            self._put(found.span(2), ", ")
            self._insert(end, ")")
        elif found := self._match(rf"{_PLACE}\s*(↔|<->)\s*{_PLACE}"):
            self._insert(0, "swap(")
            self._put(found.span(1), ",")
            self._insert(end, ")")
        elif found := self._match(r"(?:error|raise|throw)(\s+)[\"“'].*"):
            self._put(found.span(1), "(")
            self._insert(end, ")")
        elif found := self._match(rf"(print|display|write|output)(?:(?=\s*\()\s*({BRACKETED})|\s+(?!{BECOMES}).+)"):
            self._output(found)
        elif found := self._match(rf"return\s+((?:the\s+)?(?:array|matrix|vector|list)\s+){NAME}"):
            self._put(found.span(1), " " * len(found[1]))
        elif self._match("print"):
            self._insert(end, "()")
        elif found := self._match(rf"(read|get|input)\s+{_PLACE}(?:\s*,\s*{_PLACE})*"):
            self._put(found.span(1), "input")
            for place in re.finditer(BRACKETED, self.text):
                self._subscripts(place.span())
        elif found := re.search(rf"(?i)\breturn\s*(\()?{_PART}(?:,{_PART})+(?(1)\))\Z", self.text):
            self._insert(found.start() + len("return"), " tuple" if found[1] else " tuple(")
            self._insert(end, "" if found[1] else ")")
        elif found := self._match(rf"({HYPHENATED})\s*(?=\(){BRACKETED}"):
            self._put(found.span(1), found[1].replace("-", "_"))

    def _subscripts(self, span: tuple[int, int]) -> None:
        self._put((span[0], span[0] + 1), "[")
        self._put((span[1] - 1, span[1]), "]")

    def _output(self, found: re.Match[str]) -> None:
        """`print(x)` stays the call that it has always been."""
        if not found[2]:
            self._put(found.span(1), "output")
        elif found[1].lower() == "output" and not re.fullmatch(_PART, found[2][1:-1]):
            self._put((found.end(1), found.start(2) + 1), " ", firm=True)
            self._put((found.end(2) - 1, found.end(2)), "", firm=True)


def _expressions(line: Line) -> None:
    words = line.words
    for found in _SIGN.finditer(words):
        line.respell(*found.span(), _SIGNS[found[0]], firm=found[0] != "⇐")
    for found in re.finditer(r"(?<=[\w)\]] )6=(?<!to 6=)(?<!mod 6=)(?<!div 6=)(?<!if 6=)", words):  # A PDF's `≠`.
        line.respell(*found.span(), "≠", firm=True)
    for found in re.finditer(rf"(?i)(?<=\b(?:if|or|nd|le) ){_PLACE}(\s+is\s+(even|odd))\b", words):
        line.respell(*found.span(1), f" mod 2 = {int(found[2].lower() == 'odd')}", firm=True)
    for found in re.finditer(rf"(?<![\w.]){NAME}(\.)(?:length|size|rows|columns|cols)\b(?![(\[.])", words):
        line.respell(*found.span(1), "_")
    for found in re.finditer(r"(?<![|\w)\]])([|‖])(?![|\s])[^|‖]+(?<!\s)(\1)(?!\|)", words):
        line.respell(found.start(), found.start(), "magnitude")  # Of a number or of a collection.
        line.respell(*found.span(1), "(")
        line.respell(*found.span(2), ")")
    for found in re.finditer(r"\b(?:min|max) ?(\{)[^{}]*(\})", words):
        line.respell(*found.span(1), "(")
        line.respell(*found.span(2), ")")
    for found in re.finditer(rf"√(?:(?=\()|({_PLACE}|[0-9]+(?:\.[0-9]+)?))", words):
        line.respell(found.start(), found.start() + 1, "sqrt(" if found[1] else "sqrt", firm=True)
        line.respell(found.end(), found.end(), ")" if found[1] else "", firm=True)
    for at in range(len(words)):
        factor = _PRODUCT.match(words, at)
        is_test = factor and re.search(r"(?i)\b(?:if|while)\s*\Z", words[:at])
        if factor and not (is_test or _BINDS_TIGHTER.search(words, 0, factor.end())):
            line.respell(factor.end(), factor.end(), "*", firm=True)
    _strings(line)


def _strings(line: Line) -> None:
    """Outside an `output`, a string is read as the name of a value that nothing changes."""
    for found in re.finditer(r"""(["“])_*["”]|(?<![\w)\]'′.])'_*'""", line.words):
        if found[1] is None or role_of(line.plain, "") is None:
            line.respell(*found.span(), "_" * len(found[0]))


def jump_targets(line: Line) -> Iterator[tuple[ir.Span, int]]:
    """Each number that a jump names, with its place in the code."""
    return ((ir.Span(*found.span(1)), int(found[1])) for found in JUMP.finditer(line.words))
