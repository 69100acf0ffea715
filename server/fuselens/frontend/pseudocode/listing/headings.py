"""Finds the titles and headings of a listing, and the prose around them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fuselens import ir
from fuselens.frontend.pseudocode.draft import Stated
from fuselens.frontend.pseudocode.lines import MAX_EXPLAINED_LINE, NAME, Role, likely_role, role_of
from fuselens.frontend.pseudocode.listing.phrases import BRACKETED, is_statement
from fuselens.frontend.pseudocode.listing.scanning import Kind, Line

_NAMED = rf"(?P<name>{NAME}(?:-\w+)*)\s*(?P<parameters>(?=\(){BRACKETED})?"
_SPACED = _NAMED.replace(r"(?:-\w+)*", r"(?:-\w+| \w+(?=[\w ]*\())*")
"""After a keyword, a name that parameters follow may have several words."""
_TITLE = re.compile(r"(?i)algorithm(?:\s*(?:[A-Z]\.?)?[0-9]+(?:[.-][0-9]+)*\b[.:]?\s*|\s*:\s*|\s+(?=\w))(?P<title>.*)")
_KEYWORD = re.compile(
    rf"(?i)(?:algorithm|procedure|function|def|sub|subroutine|func|proc|method)\s+"
    rf"(?:(?P<results>{NAME}|\[[^\]]*\])\s*=\s*)?{_SPACED}\s*(?:[:;.]|is|do|(?:returns|:|->|→)[\w\s\[\],]+:?)?"
)
_CALL = re.compile(rf"{_NAMED}\s*:?")
_INPUTS = "inputs?|requires?|data|given|pre-?conditions?|parameters?"
_OUTPUTS = "outputs?|ensures?|results?|post-?conditions?|returns"
SPECIFICATION = re.compile(rf"(?i)(?:(?P<input>{_INPUTS})|(?P<output>{_OUTPUTS})|purpose|method)\s*:(?!=)\s*")
_UNPUNCTUATED = re.compile(r"(?:(?P<input>INPUT)|(?P<output>OUTPUT))\s+(?=(?!not\b)\w+\s+(?!(?:and|or|div|mod)\b)\w)")
_SENTENCE = re.compile(r"(?i)(?!(?:for|while|if|set|let|loop|return|print|input|output)\b)[^\W\d]+(?:,? [^\W\d]+){2}")
_RETURN = re.compile(r"(?i)return\b")
_DECLARATION = re.compile(
    rf"(?i)(?:let\s.*\sbe\s(?:an?\s)?(?:new\s(?:\w+\s)?)?(?:arrays?|tables?|matrix|matrices|vectors?)"
    rf"(?:\sof\s(?:\S+\s(?:numbers|integers|reals|elements)|(?:size|length)\s\S+))?"
    rf"|(?:declare|dim|var|array)\s+{NAME}(?!.*(?:[=←≔⟵⇐→]|<-|->))(?:.*[^+*/-])?)[;.]?"
)


class Headings:
    """Gives each line its kind, and respells the headings.

    `is_run` says that the lines are known to have no heading. The first `lead` lines are known to hold no statement.
    """

    def __init__(self, text: str, lines: list[Line], is_run: bool, lead: int) -> None:
        self.text, self.lines = text, [line for line in lines if line.kind is not Kind.EMPTY]
        self.names: set[str] = set()
        self.titles: set[Line] = set()
        self.stated = Stated()
        self.remarks: set[Line] = set()
        """The comments that are an `Input:` or an `Output:`."""
        for line in (line for line in lines if line.kind is Kind.EMPTY):
            remark = re.sub(r"\A\W+", "", text[slice(*line.comment)])
            if (found := SPECIFICATION.match(remark)) and found.lastgroup:
                self.remarks.add(line)
                self._names_of(found).update(_named(remark[found.end() :]))
        self._after_blank = set[Line]()
        for line, below in pairwise(lines):
            if line.kind is Kind.EMPTY and (line.comment.start == line.comment.end or line in self._after_blank):
                self._after_blank.add(below)
        self._is_run, self._lead, self._has_flush_heading = is_run, set(lines[:lead]), False
        self._labels = set(re.findall(r"(?i)\bgo\s*to\s+(\w+)", text))
        self._specification: tuple[Line, set[str]] | None = None
        has_begun = False
        for at, line in enumerate(self.lines):
            if line.kind is Kind.CODE and len(line.words) <= MAX_EXPLAINED_LINE:
                self._classify(at, line, has_begun)
            has_begun = line.kind is Kind.CODE or (has_begun and line.kind is Kind.PROSE and line not in self.titles)
            line.fault = line.fault if line.kind is Kind.CODE else None
        self._name_titles()

    def _classify(self, at: int, line: Line, has_begun: bool) -> None:
        words, previous = line.words, self._specification
        self._specification = None
        if (found := _KEYWORD.fullmatch(words)) and not re.match(r"(?i)algorithm\s+[A-Z]\d", words):
            self._head(line, found)
        elif _TITLE.fullmatch(words) and role_of(words, "") is None:
            line.kind = Kind.PROSE
            self.titles.add(line)
        elif found := self._keyword_of_prose(words, has_begun):
            self._specify(at, line, found, has_begun)
        elif (found := _CALL.fullmatch(words)) and found["parameters"] and self._is_heading(at, found):
            self._head(line, found)
        elif _DECLARATION.fullmatch(words):
            line.kind = Kind.PROSE
            if re.search(r"[(\[]|\sof\s", words):  # A fix must leave what gives an array its bounds.
                self.stated.results.update(re.findall(NAME, re.sub(r"(?i)\sbe\s.*?(\sof\s|\Z)", " ", words)))
        elif words.lower() == "begin" and not has_begun:
            line.kind = Kind.PROSE
        elif line in self._lead or self._goes_on(at, previous[0] if previous else None):
            line.kind, self._specification = Kind.PROSE, previous
            (previous[1] if previous else set()).update(_named(words))

    def _keyword_of_prose(self, words: str, has_begun: bool) -> re.Match[str] | None:
        if words.partition(":")[0].strip() in self._labels:
            return None
        return SPECIFICATION.match(words) or (None if has_begun else _UNPUNCTUATED.match(words))

    def _specify(self, at: int, line: Line, found: re.Match[str], has_begun: bool) -> None:
        """`Ensure: y = x` is a statement with a label, unless the lines around it show otherwise."""
        near = [other for other in self.lines[max(at - 1, 0) : at + 2] if other is not line]
        is_in_a_group = any(SPECIFICATION.match(other.words) and role_of(other.words, "") is None for other in near)
        is_in_code = has_begun and self.lines[at - 1].kind is Kind.CODE and line not in self._after_blank
        is_method = line.words[0] in "Mm" and found.end() < len(line.words)
        if (is_in_code or is_method) and is_statement(line.words):
            return
        if role_of(line.words, "") is not None:
            is_above_numbers = line.number is None and any(other.number == 1 for other in self.lines[at + 1 : at + 4])
            is_under_prose = at > 0 and self.lines[at - 1].kind is Kind.PROSE and not has_begun
            is_bare = not has_begun and found.end() == len(line.words)
            if not (is_in_a_group or is_above_numbers or is_under_prose or is_bare or line in self._lead):
                return
        elif has_begun and not is_in_a_group and self._lists_values(line, line.words[found.end() :]):
            colon = line.words.index(":")
            line.respell(colon, colon + 1, " ")  # Among statements, `Output: s` is one.
            return
        names = self._names_of(found)
        names.update(_named(line.words[found.end() :]))
        line.kind, self._specification = Kind.PROSE, (line, names)

    def _names_of(self, keyword: re.Match[str]) -> set[str]:
        return self.stated.inputs if keyword["input"] else self.stated.results if keyword["output"] else set()

    def _lists_values(self, line: Line, values: str) -> bool:
        """Whether an `Input:` or `Output:` among statements lists their variables, rather than describes them."""
        above = {name for each in self.lines[: self.lines.index(line)] for name in re.findall(NAME, each.words)}
        is_known = line.words[0] in "Ii" or above.issuperset(re.findall(NAME, values))
        return is_known and role_of(line.words.replace(":", " ", 1), "") == Role()

    def _goes_on(self, at: int, first: Line | None) -> bool:
        """Whether a line holds more of the prose that `first` starts, or is a sentence above such prose."""
        line = self.lines[at]
        if line.number is not None or not at or self.lines[at - 1].kind is Kind.CODE:
            return False
        is_code = is_statement(line.words)
        is_sentence = bool(_SENTENCE.match(line.words)) and not is_code
        if not first:
            below = self.lines[at + 1 : at + 6]
            return is_sentence and any(
                SPECIFICATION.match(each.words) or _UNPUNCTUATED.match(each.words) for each in below
            )
        found = SPECIFICATION.match(first.words)
        if line in self._after_blank:
            return False
        width = found.end() if found and found.end() < len(first.words) else 0
        is_aligned = line.indent >= first.indent + (width or 1)
        if is_code and found and not (found.lastgroup and (width or re.match(rf"{NAME}\s*=", line.words))):
            return False  # `Method:` and a bare `Output:` may stand above steps.
        is_prose = is_aligned or (is_sentence and line.indent > first.indent)
        for other in self.lines[at + 1 : at + 12]:
            if other.number is not None or SPECIFICATION.match(other.words):
                return is_prose or not (is_code or re.search("[←=]", line.words))
            if other.indent < line.indent:
                return is_prose
        return False

    def _is_heading(self, at: int, found: re.Match[str]) -> bool:
        """A call is a heading where it stands above an indented or numbered body, or in capitals at the very top."""
        line, above, below = self.lines[at], self.lines[at - 1] if at else None, self.lines[at + 1 : at + 2]
        if self._is_run or not below or _parameters(found) is None or likely_role(line.words) != Role():
            return False
        if found["name"].lower() in ("return", "print", "output"):
            return False
        if above and above.kind is Kind.CODE:
            is_apart = line in self._after_blank or (above.number is not None and line.number is None)
            if not is_apart or line.indent > self.lines[0].indent:
                return False
        elif above and above.kind is Kind.HEADING:
            return False
        if found[0].endswith(":") or below[0].words.lower() == "begin":
            return True
        if SPECIFICATION.match(below[0].words):
            return not all(SPECIFICATION.match(each.words) for each in self.lines[at + 1 : at + 12])
        if below[0].indent > line.indent:
            return True
        is_flush = found["name"][0].isupper() and line.number is None and (not at or self._has_flush_heading)
        if not is_flush or below[0] in self._after_blank:
            return False
        self._has_flush_heading = True
        if above and above.kind is Kind.CODE and not (above.indent <= line.indent and _RETURN.match(above.words)):
            if below[0].number is not None or likely_role(above.words).closes == "procedure":
                return True
            message = (
                f"expected `procedure` before a heading, or `call` before a call: `{found['name']}` could be either"
            )
            line.fault = line.code, message
            return False
        return True

    def _head(self, line: Line, found: re.Match[str], start: int = 0) -> None:
        """`found` is a match in the line's words, from `start` on."""
        line.kind, name, parameters = Kind.HEADING, ir.Span(*found.span("name")).shifted(start), _parameters(found)
        self.names.add(found["name"])
        self.stated.results.update(re.findall(NAME, found.groupdict().get("results") or ""))
        if parameters is None:
            line.fault = line.code, "expected a name for each parameter, as in `procedure sort(a, n)`"
        if role_of(line.words, "") == Role(opens=("procedure",)):
            return
        line.respell(0, name.start, "procedure ")
        line.respell(*name, re.sub("[- ]", "_", found["name"]))
        done = name.end
        for place, parameter in enumerate(parameters or ()):
            line.respell(done, start + parameter.start, ", " if place else "(")
            done = start + parameter.end
        line.respell(done, len(line.words), ")" if parameters else "")

    def _name_titles(self) -> None:
        """A title heads the statements below it. Where they have headings of their own, it is only a caption."""
        title = None
        for line in [*self.lines, None]:
            if line is None or line in self.titles:
                if title and not self._is_run:
                    self._head_by_title(title)
                title = line
            elif line.kind in (Kind.HEADING, Kind.BLOCK):
                title = None

    def _head_by_title(self, line: Line) -> None:
        found = _TITLE.fullmatch(line.words)
        assert found
        call = _CALL.fullmatch(found["title"])
        if call and _parameters(call) is not None:
            self._head(line, call, found.start("title"))
        else:
            is_enclosed = bool(re.fullmatch(r"\([^()]+\)", found["title"]))
            start, end = found.start("title") + is_enclosed if found["title"] else 0, len(line.words) - is_enclosed
            line.kind = Kind.HEADING
            line.respell(0, start, "procedure ")
            line.respell(start, end, "_")
            line.respell(end, len(line.words), "")


def _named(prose: str) -> set[str]:
    """The variables that prose may mean: `Sum` may be `sum`, and `x_i` and `x's` speak of `x`."""
    words = set(re.findall(NAME, prose))
    words |= {re.split("[_'′₀-₉ᵢⱼₖₙ]", word)[0] for word in words}
    return words | {word[0].lower() + word[1:] for word in words if len(word) > 2}


def _parameters(found: re.Match[str]) -> list[ir.Span] | None:
    """The names in `(A[1..n], int k, x : real)`. None if some part has no name."""
    if not (found["parameters"] or "()")[1:-1].strip():
        return []
    parts = list(_split(found.string, found.start("parameters") + 1, found.end("parameters") - 1))
    pattern = re.compile(rf"\s*(?:{NAME}\s+)*?({NAME})\s*(?:\[.*\]\s*)?(?::.*|(?i:as)\s.*)?")
    names = [pattern.fullmatch(found.string, *part) for part in parts]
    return [ir.Span(*name.span(1)) for name in names if name] if all(names) else None


def _split(text: str, start: int, end: int) -> Iterator[ir.Span]:
    for part in re.compile(rf"(?:[^()\[\],;]|{BRACKETED})+").finditer(text, start, end):
        yield ir.Span(*part.span())
