"""Finds where the blocks of one program end: at their `end`s, or where their indentation does.

A program's blocks either all have their `end`s or none has, so a forgotten `end` is still an error. A block that
starts on its header's line needs none in either case.
"""

import re
from dataclasses import dataclass, field

from fuselens.frontend.pseudocode.lines import NAME, Role, closer_of
from fuselens.frontend.pseudocode.listing.phrases import NEXT
from fuselens.frontend.pseudocode.listing.scanning import Line

ELSE = Role("if", ("if",))
_INDEX = re.compile(rf"(?i)\bfor\s+(?:_ in _\()?({NAME})")
_IF_AND_JUMP = re.compile(r"(?i)if\b.*?\b(?=go\s*to\b|(?:break|continue|return)\b)")


@dataclass(slots=True, eq=False)
class Block:
    kind: str
    header: Line
    last: Line
    """The last of its lines, not counting its `end`."""
    closer: Line | None = None
    is_implied: bool = False
    """It ends without an `end`."""
    has_else: bool = False
    is_inline: bool = True
    """Each of its lines is a header with a statement."""
    margin: int | None = None
    """The indentation of the lines since its header or its latest `else`."""


def is_closer(line: Line) -> bool:
    return line.role.closes not in ("", "repeat") and not line.role.opens


def has_ends(lines: list[Line]) -> bool:
    """A last bare `end` may be the program's, and an empty block needs its `end` in any listing."""
    closers = (at for at, line in enumerate(lines) if is_closer(line) and line.role.closes != "procedure")
    return any(
        (at < len(lines) - 1 or lines[at].role.closes != "end")
        and not (at and lines[at - 1].role.opens and not lines[at - 1].is_inline)
        for at in closers
    )


@dataclass
class Nesting:
    """Pairs the headers among some lines with their ends. It stops at an `end` that closes none of them.

    With `is_strict`, the grammar has accepted the lines as they are.
    """

    lines: list[Line]
    by_indentation: bool
    is_strict: bool = False
    blocks: list[Block] = field(default_factory=list)
    """In the order in which they end."""
    owners: dict[Line, Block | None] = field(default_factory=dict)
    """The innermost block around each line. An `else` or an `end` is in its own block."""
    left_over: int | None = None

    def __post_init__(self) -> None:
        self._open: list[Block] = []
        for at, line in enumerate(self.lines):
            below = self.lines[min(at + 1, len(self.lines) - 1)]
            indent = max(line.indent, below.indent) if line.is_label else line.indent
            while self._open and self._is_over(self._open[-1], line, indent):
                self._end()
            if line.role.closes == "procedure" or (line.role == Role("end") and not self._open):
                self.left_over = at
                break
            self._take(line, below)
        while self._open:
            self._end()

    def overruns(self) -> list[tuple[Block, Line]]:
        """The lines that their indentation puts after a block, and a bare `end` below them puts in it."""
        found, indented = [], set[Block]()
        for line, block in self.owners.items():
            if block and block.closer and block.closer.role == Role("end") and not (line.is_label or line.role.closes):
                if line.indent > block.header.indent:
                    indented.add(block)
                elif block in indented:
                    found.append((block, line))
        return found

    def _needs_no_end(self, block: Block) -> bool:
        return (
            not self.is_strict
            and block.kind in ("for", "while", "if")
            and (self.by_indentation or block.header.is_inline)
        )

    def _is_over(self, block: Block, line: Line, indent: int) -> bool:
        if not self._needs_no_end(block):
            return self.by_indentation and indent < block.header.indent and line.role.closes != block.kind
        if line.role.closes == "repeat":
            return True
        if indent != block.header.indent:
            return indent < block.header.indent
        # In a listing without indentation, an `end` or a lone `else` is not for a block on one line.
        outer = self._open[-2:-1]
        is_level = bool(outer) and outer[0].header.indent >= indent and outer[0].header is not block.header
        if line.role == ELSE:
            return block.kind != "if" or block.has_else or (is_level and not line.is_inline)
        return is_level or line.role.closes not in (block.kind, "end")

    def _end(self, closer: Line | None = None) -> None:
        block = self._open.pop()
        is_empty = block.last.role.opens and not block.last.is_inline and block.last in self._own_lines(block)
        block.closer, block.is_implied = closer, not closer and self._needs_no_end(block)
        if block.is_implied and is_empty and not block.last.fault:
            block.last.fault = (
                block.last.code,
                f"expected an indented line below this one, or `{closer_of(block.kind)}`",
            )
        self.blocks.append(block)
        if self._open:
            self._open[-1].last = closer or block.last

    def _own_lines(self, block: Block) -> tuple[Line, ...]:
        is_own_else = block.last.role == ELSE and self.owners[block.last] is block
        return (block.header, block.last) if is_own_else else (block.header,)

    def _take(self, line: Line, below: Line) -> None:
        block = self.owners[line] = self._open[-1] if self._open else None
        if block and line.role.closes and line.role.closes in (block.kind, "end"):
            if not line.role.opens:
                _check_index(block, line)
                self._end(line)
                return
            block.has_else, block.margin = not re.match(r"(?i)el\w*?\s*if\b", line.words), None
            block.last, block.is_inline = line, block.is_inline and line.is_inline
            return
        if block:
            self._check_margin(block, line)
            block.last, block.is_inline = line, False
        if self._takes_else(line, below) and (found := _IF_AND_JUMP.match(line.words)):
            line.respell(found.end(), found.end(), "then ", firm=True)
            line.role, line.is_inline = Role(opens=("if",)), True
        if not line.role.closes:
            self._open += [Block(kind, line, line, is_inline=line.is_inline) for kind in line.role.opens]

    def _takes_else(self, line: Line, below: Line) -> bool:
        """Whether the `else` below is this line's, should the line be `if c return x`."""
        is_free = not self._open or self._open[-1].header.indent < line.indent
        is_in_line = below.role == ELSE and below.indent == line.indent
        return not self.is_strict and line.role == Role() and is_in_line and is_free

    def _check_margin(self, block: Block, line: Line) -> None:
        if not self._needs_no_end(block) or line.is_label:
            return
        if block.margin is None:
            block.margin = line.indent
        elif line.indent < block.margin and not line.fault:
            line.fault = (
                line.code,
                "expected this line to be indented like the others of its block, or like their header",
            )


def index_of(header: Line) -> str:
    found = _INDEX.search(header.plain)
    return found[1] if found else ""


def _check_index(block: Block, closer: Line) -> None:
    named = NEXT.fullmatch(closer.words.rstrip(";"))
    index = index_of(block.header) if len(block.header.role.opens) == 1 else ""
    if named and named[1] and index and named[1].lower() != index.lower():
        wanted = closer.words[: named.start(1)] + index
        closer.fault = closer.code, f"expected `{wanted}`, since that is the innermost loop"
