"""Cuts a listing into lines, and each line into its number, its code and its comment."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from fuselens import ir
from fuselens.frontend.pseudocode.lines import BLANKS, MAX_EXPLAINED_LINE, NAME, Role, role_of

TAB = 8
TRIANGLES = "▷▹⊳⊲▶►▸"
BECOMES = r"(?:[-+*/:−×]?=(?!=)|[←≔⟵⇐]|<-)"
LABEL = re.compile(rf"(?!(?:else|do|then|repeat)\b){NAME}[ \t]*:(?!=)[ \t]*", re.IGNORECASE)

_BLANKS = re.compile(rf"[{BLANKS}]*+")
_MARK = re.compile(
    rf"(?:(?:step|line)[ \t]+)?\(?(?P<number>[0-9]{{1,6}})(?:[ \t]*:(?!=)|[.)](?![0-9.])(?![ \t]*[-+*/^→])"
    rf"|(?=[{BLANKS}]*(?:[\r\n]|\Z)"
    rf"|[{BLANKS}]+(?!(?:mod|div|and|or)\b)(?:[\w(.…⋯⋮#{{{TRIANGLES}]|//|/\*|% [a-z]{{2}})))",
    re.IGNORECASE,
)
_PLAIN_MARK = re.compile(r"(?P<number>[0-9]{1,6})[ \t]*:")
_STRING = r""""(?:[^"\\\r\n]|\\[^\r\n])*"|“[^”\r\n]*”|(?<![\w)\]'′.])'[^'\r\n]*'"""
_STOP = re.compile(
    rf"(?P<string>{_STRING})|\\[ \t]*(?:\r\n|\r|\n)|//|/\*|(?<=[ \t])--(?=[ \t]+[^\W\d])|[〈⟨\u2329]{{2}}"
    rf"|[#%{{{TRIANGLES}\r\n]|\Z"
)
_REST = re.compile(r"[^\r\n]*")
_REMARK = re.compile(
    rf"(?:(?i:rem)\b(?![ \t]*(?:{BECOMES}|[\[(:↔]|(?:\+\+|--)(?![-+]|[ \t]*\w)))|--[ \t])(?![^\r\n]*(?:->|→))"
)
_ENCLOSED = re.compile(r"(?:(?>/\*.{0,5000}?\*/)|\{[^{}\r\n]*\})(?=[ \t;]*(?:[\r\n]|\Z))", re.DOTALL)
_KEYWORDS = "and|or|not|div|mod|then|do|to|downto|step|by|else|in|from|goto|break|continue|return"
_OPERAND_END = re.compile(rf"(?i)(?:[)\]}}⌋⌉|‖]|(?<![\w'′])(?!(?:{_KEYWORDS}|end\w*|repeat)\b)[\w'′]++) ?\Z")
_TWO_WORDS = re.compile(rf"(?i)(?<!\w)(?!(?:{_KEYWORDS})\b)\w++[ \t]+(?!(?:{_KEYWORDS})\b)\w|\d(?:st|nd|rd|th)\b")
_TEST = re.compile(r"(?i)\b(?:if|elif|elsif|elseif|while|until|for|return)\b")
_COMPARISON = re.compile("[=<>≤≥≠]")
_AFTER_TEST = re.compile(r"(?i):|\b(?:then|do|go\s*to|break|continue|return|is\s+(?:even|odd))\b")
_NO_DIVIDEND = re.compile(
    rf"(?i)(?!(?:if|elif|elsif|elseif|while|until|return|output|print)\b)"
    rf"{NAME}(?:-\w+)*(?:\((?:[^()]|\([^()]*\))*\))? ?"
    r"|(?:end\w*|next|call|input|read|swap|exchange|declare|dim|algorithm|procedure|function) (?![-+*/:]?[=←]).*"
    rf"|let .* be .*|.*\b(?:true|false|go ?to (?:step |line )?\w+|end (?:if|for|while)"
    rf"|for (?:each|all) \w+ in {NAME}) ?"
)
"""Code that no `div` could follow."""
_PHRASE = re.compile(r"(?i)\b(?:to|by|in|from) (?!(?:and|or|div|mod)\b)\w|\A(?:and|or|not) |[.?!]\Z|:\s")
_ANY_COMMENT = re.compile(rf"(?://|/\*|[#%{TRIANGLES}]).*")
_MATLAB = re.compile(r"(?im)^[ \t]*for \w+ ?= ?[^:\s]+ ?: ?\w"), re.compile(r"(?m)^[ \t]*\w+\(.{,80}\) ?= ")
_ENDS_OPEN = re.compile(r"(?:[-+*/,(\[−–×·∧∨]|\b(?:and|or)|(?<=[-+*/,(] )\.\.\.)\Z", re.IGNORECASE)
_STARTS_OPEN = re.compile(r"(?:[-+*−–×·∧∨]|(?:and|or)\b)[ \t](?![=←])(?!.*(?:->|→))", re.IGNORECASE)
_BLOCK = re.compile(rf"(?i)(graph|postfix)(?:[ \t]+{NAME})?[ \t;]*\Z")


class Kind(Enum):
    EMPTY = auto()
    """It is blank, or holds only a number or a comment."""
    PROSE = auto()
    """A caption, an `Input:` or a declaration: it says something, and does nothing."""
    HEADING = auto()
    CODE = auto()
    BLOCK = auto()
    """Part of a `graph` or `postfix` block."""


@dataclass(slots=True, eq=False)
class Line:
    """A statement that is continued on further lines is one line."""

    span: ir.Span
    """Without the line end."""
    mark: ir.Span
    """The line's number with its punctuation, such as `3:` or `Step 3.`."""
    number: int | None
    code: ir.Span
    comment: ir.Span
    words: str
    """The code, with `_` for what its strings hold."""
    kind: Kind = Kind.CODE
    indent: int = 0
    is_numbered: bool = False
    """Its number is one of the listing's line numbers, rather than a label."""
    hanging: ir.Span | None = None
    """A `then` or `do` that starts the line, and ends the header above."""
    role: Role = field(default_factory=Role)
    is_inline: bool = False
    """It holds a header and a statement of that header's block."""
    edits: list[ir.Edit] = field(default_factory=list)
    """These respell the code for the parser."""
    firm: list[ir.Edit] = field(default_factory=list)
    """Those of them that a fix must see, since it could not work on the user's spelling."""
    fault: tuple[ir.Span, str] | None = None

    def respell(self, start: int, end: int, text: str, firm: bool = False) -> None:
        """The offsets count from the start of the code. Of two edits that overlap, the first stands."""
        edit = ir.Edit(ir.Span(start, end).shifted(self.code.start), text)
        if not any(edit.span.overlaps(other.span) for other in self.edits):
            self.edits.append(edit)
            self.firm += [edit] * firm

    def respelled(self, code: str, edits: list[ir.Edit]) -> str:
        return ir.apply_edits(code, (ir.Edit(span.shifted(-self.code.start), text) for span, text in edits))

    @property
    def plain(self) -> str:
        return self.respelled(self.words, self.edits)

    @property
    def is_label(self) -> bool:
        """It holds nothing but a label."""
        return self.kind is Kind.CODE and (not self.words or bool(LABEL.fullmatch(self.words)))


def column(text: str, line: Line, offset: int) -> int:
    return len(text[line.span.start : offset].lstrip("\ufeff").expandtabs(TAB))


def has_percent_comments(text: str) -> bool:
    """Whether some `%` cannot be a remainder, or the listing is MATLAB's."""
    if "%" not in text:
        return False
    for line in scan(text, percent=False):
        before, found, after = line.words[:MAX_EXPLAINED_LINE].partition("%")
        is_between_operands = _OPERAND_END.search(before.rstrip()) and not _TWO_WORDS.search(_operand(before, after))
        if found and line.kind is Kind.CODE and not is_between_operands:
            return True
    return all(sign.search(text) for sign in _MATLAB)


def _operand(code: str, rest: str) -> str:
    """As much of `rest` as would belong to the expression, if an operator stood between it and `code`."""
    rest = _ANY_COMMENT.sub("", rest).strip()
    if not _TEST.search(code):
        return re.sub(r"\sif\s.*\selse\s.*", "", rest)
    rest = _AFTER_TEST.split(rest)[0]
    return rest if _COMPARISON.search(code) else _COMPARISON.split(rest)[0]


def scan(text: str, percent: bool, is_plain: bool = False) -> list[Line]:
    """With `percent`, a `%` may start a comment. With `is_plain`, the grammar has accepted the text as it is."""
    return _Scanner(text, percent, is_plain).lines()


class _Scanner:
    def __init__(self, text: str, percent: bool, is_plain: bool) -> None:
        self.text, self.percent, self.is_plain = text, percent, is_plain

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        at, inside = 0, ""
        while at < len(self.text):
            line = self._line(at, inside)
            ending = ir.LINE_END.match(self.text, line.span.end)
            at = ending.end() if ending else line.span.end
            if not inside and (block := _BLOCK.match(line.words)):
                inside, line.kind = block[1].lower(), Kind.BLOCK
            elif inside:
                closes = r"(?i)\bend\s+postfix\b" if inside == "postfix" else r"(?i)\bend\s*(?:graph)?\b"
                inside, line.kind = "" if re.search(closes, line.words) else inside, Kind.BLOCK
            if lines and not self.is_plain and self._continues(lines[-1], line):
                self._join(lines[-1], line)
            else:
                lines.append(line)
        return lines

    def _past_blanks(self, at: int) -> int:
        found = _BLANKS.match(self.text, at)
        assert found
        return found.end()

    def _line(self, at: int, inside: str) -> Line:
        text, first = self.text, self._past_blanks(at)
        mark = None if inside else (_PLAIN_MARK if self.is_plain else _MARK).match(text, first)
        start = self._past_blanks(mark.end()) if mark else first
        words, done, fault = "", start, None
        while not (done == start and not (inside or self.is_plain) and _REMARK.match(text, start)):
            stop = _STOP.search(text, done)
            assert stop
            words, done = words + text[done : stop.start()], stop.start()
            is_read = inside != "postfix" and len(words) <= MAX_EXPLAINED_LINE
            if stop[0] in ("", "\r", "\n", "#") or (is_read and self._starts_comment("" if inside else words, stop)):
                break
            if stop[0] in ("//", "%", "--") and not (inside or self.is_plain):
                fault = fault or self._doubt(stop)
            words += f"{stop[0][0]}{'_' * (len(stop[0]) - 2)}{stop[0][-1]}" if stop["string"] else stop[0]
            done = stop.end()
        enclosed = _ENCLOSED.match(text, done)
        rest = _REST.match(text, enclosed.end() if enclosed else done)
        assert rest
        words = words.rstrip()
        line = Line(
            ir.Span(at, rest.end()),
            ir.Span(first, mark.end() if mark else first),
            int(mark["number"]) if mark else None,
            ir.Span(start, start + len(words)),
            ir.Span(done, done + len(text[done : rest.end()].rstrip())),
            words,
            Kind.CODE if words else Kind.EMPTY,
            fault=fault,
        )
        line.indent = column(text, line, start)
        return line

    def _starts_comment(self, code: str, stop: re.Match[str]) -> bool:
        sign = stop[0]
        if sign == "/*":
            return bool(_ENCLOSED.match(self.text, stop.start()))
        if sign == "{":
            # `{text}` is the comment of LaTeX's `algorithmic`, unless it may be a set or a block.
            found = _ENCLOSED.match(self.text, stop.start())
            return bool(found and not _is_operand(code, found[0][1:-1]) and not _is_statement(found[0][1:-1]))
        if sign == "//" or (sign == "%" and self.percent):
            return not self._may_be_operator(code, stop)
        return sign[0] in f"{TRIANGLES}〈⟨\u2329"

    def _may_be_operator(self, code: str, stop: re.Match[str]) -> bool:
        """Whether what follows a `//` or `%` reads as an operand. Any name may be a free input."""
        if sum(map(code.count, "([")) > sum(map(code.count, ")]")) and _OPERAND_END.search(code.rstrip()):
            return True
        rest = _REST.match(self.text, stop.end(), stop.end() + MAX_EXPLAINED_LINE)
        assert rest
        operand = _operand(code, rest[0])
        if not _OPERAND_END.search(code[-80:]) or not re.match(r"[-−]?(?:[\w(⌊⌈|√]|\.\d)", operand):
            return False
        if _TWO_WORDS.search(operand) or (_PHRASE.search(operand) and not re.search(r"(?i)\b(?:for|loop)\b", code)):
            return False
        if not (_TEST.search(code) or operand[0].isdigit()) and re.search(r"[=<>≤≥≠←]", re.sub("->", "", operand)):
            return False
        if _NO_DIVIDEND.fullmatch(code):
            return bool(re.search("->|→", operand))
        # Nobody divides a lone 0 or 1 by a word, as in `s = 0 // sum`.
        return not (re.search(rf"{BECOMES} ?[01] ?\Z", code) and re.match(r"[^\W\d]{3}", operand))

    def _doubt(self, stop: re.Match[str]) -> tuple[ir.Span, str] | None:
        span, after = ir.Span(*stop.span()), self._past_blanks(stop.end())
        if stop[0] == "--":
            return span, "expected `#` before a comment, or `+`: this `--` could be either"
        if stop[0] == "//":
            return span, "expected `div` to divide, or `#` or two blanks before a comment: this `//` could be either"
        if re.match(r"[0-9]++(?!-?[^\W\d])", self.text[after : after + 20]):
            return None
        if self.percent:
            message = "expected `mod` for a remainder, or `#` or two blanks before a comment: this `%` could be either"
            return span, message
        if self.text.endswith(("  ", "\t"), 0, span.start):
            return span, "expected `mod` for a remainder, or `#` before a comment: this `%` could be either"
        return None

    def _continues(self, line: Line, below: Line) -> bool:
        """An unfinished line goes on in a line that is indented further and has no number."""
        if not (line.kind is below.kind is Kind.CODE) or below.number is not None or below.indent <= line.indent:
            return False
        is_open = _ENDS_OPEN.search(line.words[-8:]) or _STARTS_OPEN.match(below.words)
        return bool(is_open) and line.comment.start == line.comment.end

    def _join(self, line: Line, below: Line) -> None:
        end = len(line.words)
        line.respell(end - 3 * line.words.endswith("..."), end, "\\")
        line.words += self.text[line.code.end : below.code.start] + below.words
        line.span, line.code = ir.Span(line.span.start, below.span.end), ir.Span(line.code.start, below.code.end)
        line.comment, line.fault = below.comment, line.fault or below.fault


def _is_operand(code: str, text: str) -> bool:
    """Whether braces around `text` would go on with the expression in `code`, as in `S = {x}` and `max{a, b}`."""
    if re.search(r"(?i)(?:[-+*/=←∈,(∪−]|\b(?:in|return|output|print))\s*\Z", code):
        return True
    may_be_call = re.search(r"(?i)(?:\w|\b(?:min|max) )\Z", code) and not re.search(r"(?i)\b(?:do|then|else)\Z", code)
    return bool(may_be_call) and not _TWO_WORDS.search(text)


def _is_statement(text: str) -> bool:
    found = re.match(rf"(?i)\s*(?:print\s|{NAME}(?:[(\[].*?[)\]])?\s*{BECOMES})", text)
    if found and not _TWO_WORDS.search(text, found.end()):
        return True
    return bool(text.strip()) and (text.rstrip().endswith((";", "++", "--")) or role_of(text, "") is not None)
