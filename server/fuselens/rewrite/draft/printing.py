"""Turns a draft back into text. Pieces that were neighbours keep the blanks between them."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Condition, Phrasing, Written, negation
from fuselens.rewrite.draft.page import Page
from fuselens.rewrite.draft.tree import Body, Item, Place
from fuselens.rewrite.draft.written import bare_text
from fuselens.rewrite.substitute import Binding

_BOOLEAN = (Binding.AND, Binding.OR, Binding.EQUALITY, Binding.ORDER)


class Printer:
    """What both languages print alike."""

    def __init__(self, subject: Subject, page: Page) -> None:
        self.page, self.words, self.step = page, dialect(subject), page.layout.step
        self.bare = bare_text(subject)
        self._phrasing = Phrasing(self.words, self.bare)

    def items(self, items: Sequence[Item], column: int, apart: ir.Span | None = None) -> None:
        """Each statement that was written in `apart` starts a line."""
        for place, item in enumerate(items):
            is_from_elsewhere = isinstance(item, t.Text) and item.place and apart and not apart.covers(item.place.span)
            if apart and t.is_code(item) and not is_from_elsewhere:
                self.page.separate()
            if isinstance(item, t.Unreachable) and t.needs_disabling(items, place):
                self.never(item.body, column)
            elif isinstance(item, t.Unreachable):
                self.items(item.body.items, column)
            else:
                self.item(item, column)
            if _is_label(item):
                self.after_label([later for later in items[place + 1 :] if not isinstance(later, t.Note)], column)

    def item(self, item: Item, column: int) -> None:
        page = self.page
        match item:
            case t.Note():
                page.note(item, column)
            case t.Text():
                page.put(self.text(item, column), column, item.place, alone=item.conditional)
            case t.Leave(place=Place() as place, as_written=True):
                page.copy(place, column)
            case t.Leave():
                page.put(self.words.statement(item.word)[0], column, item.place)
            case t.Store(flag=flag):
                value = self._value(item.value, column)
                lines = self.words.declare("int", flag.name, value) if item.declares else None
                page.put((lines or self.words.assign(flag.name, value))[0], column)
            case _:
                self.compound(item, column)

    def text(self, item: t.Text, column: int) -> str:
        home = item.place.home if item.place else column
        return "".join(p if isinstance(p, str) else self.page.source(Place(p, home), column) for p in item.parts)

    def condition(self, test: Condition, column: int) -> tuple[str, Binding]:
        def copy(part: Written, edits: Sequence[ir.Edit]) -> str:
            return self.page.source(Place(part.span, part.home), column, [*part.edits, *edits])

        return self._phrasing.text(test, copy)

    def _value(self, value: bool | Condition, column: int) -> str:
        if isinstance(value, bool):
            return self.words.true if value else self.words.false
        text, binding = self.condition(value, column)
        if "=" in text and self.words.function.language is ir.Language.PSEUDOCODE:
            text = f"({text})"  # One `=` in an assignment is enough.
        if binding in _BOOLEAN or (text.startswith(self.words.negation) and binding is Binding.PREFIX):
            return text
        return f"{text} != 0" if binding > Binding.ORDER else f"({text}) != 0"

    def inside(self, body: Body, column: int, indent: int | None = None) -> None:
        """The items of a body, and nothing around them."""
        block = body.source
        on_one_line = block is not None and self.page.layout.same_line(*block.span)
        apart = on_one_line and not all(map(_same_outline, t.all_bodies(body)))
        indent = body.indent if indent is None else indent
        self.page.open()
        self.items(
            body.items, column + (self.step if indent is None else indent), block.span if block and apart else None
        )
        if apart:
            self.page.separate()

    def word(self, text: str, column: int, place: Place | None, joined: bool = False, closes: bool = False) -> None:
        """A keyword or a brace: as the user wrote it, if they did."""
        self.page.put(self.page.source(place, column) if place else text, column, place, joined=joined, closes=closes)

    def compound(self, item: Item, column: int) -> None:
        raise NotImplementedError

    def never(self, body: Body, column: int) -> None:
        raise NotImplementedError

    def after_label(self, following: Sequence[Item], column: int) -> None:
        pass


class CPrinter(Printer):
    def __init__(self, subject: Subject, page: Page) -> None:
        super().__init__(subject, page)
        self._brace_below = len(self.words.compound("else", [])) == 3
        self._bare_jumps = len(self.words.if_("x", ["break;"])) == 2

    def compound(self, item: Item, column: int) -> None:
        match item:
            case t.If():
                self._if(item, column)
            case t.Loop():
                self._loop(item, column)
            case t.Switch():
                self._switch(item, column)
            case t.Scope(body=body, pragma=None, header=Place() as header):
                self.page.copy(header, column)
                self._body(body, column)
            case t.Scope(body=body, header=Place() as header):
                self.page.put(self.page.source(header, column), column, header, alone=True)
                statements = t.code(body.items)
                bare = not body.opener and statements and (len(statements) == 1 or isinstance(statements[0], t.Loop))
                self._body(body, column, braced=not bare, indent=0 if bare else None)
            case t.Scope(body=body):
                self._body(body, column, joined=False)

    def never(self, body: Body, column: int) -> None:
        self.page.put("if (0)", column)
        self._body(body, column)

    def after_label(self, following: Sequence[Item], column: int) -> None:
        """Before C23, only a statement may follow a label."""
        item = following[0] if following else None
        was_there = (
            isinstance(item, t.Text) and item.place and self.bare[: item.place.span.start].rstrip().endswith(":")
        )
        if not item or (t.declares([item]) and not was_there):
            self.page.put(";", column, joined=True, tight=True)

    def _body(
        self, body: Body, column: int, braced: bool = True, joined: bool = True, indent: int | None = None
    ) -> None:
        if not braced:
            self.inside(body, column, indent)
            return
        self.word("{", column, body.opener, joined and not self._brace_below)
        if not body.opener:
            self.page.separate()
        self.inside(body, column, None if body.indent or body.opener else self.step)
        self.word("}", column, body.closer, closes=True)

    def _needs_braces(self, body: Body, before_else: bool = False) -> bool:
        only = t.sole(body.items)
        if body.opener or any(isinstance(item, t.Unreachable) for item in body.items):
            return True
        is_plain = isinstance(only, t.Leave) or (isinstance(only, t.Store) and not only.declares)
        if isinstance(only, t.Text) and only.node and only.node.origin is ir.Origin.WRITTEN:
            is_plain = isinstance(only.node, ir.Evaluate | ir.Return | ir.Break | ir.Continue | ir.Goto)
        if body.source is None:
            return not (is_plain and self._bare_jumps and len(body.items) == 1)
        if is_plain or only is None or only not in body.as_written:
            return not is_plain
        return before_else or (isinstance(only, t.If) and bool(only.otherwise.items) and not only.else_word)

    def _if(self, item: t.If, column: int, joined: bool = False) -> None:
        if item.header and item.test == item.written_test:
            header = self.page.source(item.header, column)
        else:
            header = f"if ({self.condition(item.test, column)[0]})"
        self.page.put(header, column, item.header, joined=joined)
        otherwise = item.otherwise
        has_else = any(not isinstance(other, t.Note) or other.place for other in otherwise.items)
        link = _link(otherwise) if has_else else None
        braces = [self._needs_braces(item.then, has_else), has_else and not link and self._needs_braces(otherwise)]
        if any(braces) and not (_same_outline(item.then) and _same_outline(otherwise) and item.else_word):
            braces = [True, True]
        self._body(item.then, column, braces[0])
        if not has_else:
            return
        self.word("else", column, item.else_word, joined=braces[0] and not self._brace_below, closes=True)
        if isinstance(link, t.If):
            self._if(link, column, joined=True)
        elif isinstance(link, t.Text):
            self.page.put(self.text(link, column), column, link.place, joined=True)
        else:
            self._body(otherwise, column, braces[1])

    def _loop(self, loop: t.Loop, column: int) -> None:
        braced = loop.source is None or self._needs_braces(loop.body)
        test = self.condition(loop.test, column)[0] if loop.test and not loop.header else ""
        if loop.shape in (t.Shape.DO, t.Shape.ONCE):
            self.word("do", column, loop.first_word)
            self._body(loop.body, column, braced)
            self.word(f"while ({test or 0});", column, loop.header, joined=braced, closes=True)
            return
        header = f"while ({test})"
        if not loop.header and (loop.shape is t.Shape.FOR or not test):
            init, step = (self.text(part, column) if part else "" for part in (loop.init, loop.step))
            header = f"for ({init};{test and ' '}{test};{step and ' '}{step})"
        self.word(header, column, loop.header)
        self._body(loop.body, column, braced)

    def _switch(self, switch: t.Switch, column: int) -> None:
        self.page.copy(switch.header, column)
        self.word("{", column, switch.shell.opener, joined=not self._brace_below)
        self.page.open()
        inner = column + (switch.shell.indent or 0)
        for section in switch.sections:
            for case in section.cases:
                self.item(case, inner)
            statements = [item for item in section.body.items if not isinstance(item, t.Note)]
            if section.cases and (statements or section is switch.sections[-1]):
                self.after_label(statements, inner)
            self.items(section.body.items, inner)
        self.word("}", column, switch.shell.closer, closes=True)


class PseudocodePrinter(Printer):
    def __init__(self, subject: Subject, page: Page) -> None:
        super().__init__(subject, page)
        self._then = " then" if re.search(r"(?i)\bthen\b|\bdo\s*$", self.bare, re.MULTILINE) else ""
        self._do = " do" if re.search(r"(?im)\bdo\s*$", self.bare) else ""

    def compound(self, item: Item, column: int) -> None:
        if isinstance(item, t.If):
            self._if(item, column)
        elif isinstance(item, t.Loop):
            self._loop(item, column)

    def never(self, body: Body, column: int) -> None:
        self.page.put(f"if {self.words.false}{self._then}", column)
        self.inside(body, column)
        self.word("end if", column, None, closes=True)

    def _if(self, item: t.If, column: int) -> None:
        only = item.then.items[0] if len(item.then.items) == 1 else None
        was_one_line = item.header is not None and item.end_word is None and not item.chained
        jumps = isinstance(only, t.Leave) or (isinstance(only, t.Text) and isinstance(only.node, _JUMPS))
        if only and jumps and not item.otherwise.items and (was_one_line or not item.header):
            self._header(item, "if", "", column, item.header is not None)
            self.page.join_next()
            self.item(only, column)
            return
        link: Item | None = item
        while isinstance(link, t.If):
            is_first = link is item
            as_written = link.chained != is_first and not (link.end_word is None and not link.chained)
            self._header(link, "if" if is_first else "else if", self._then, column, as_written)
            if not as_written or link.test != link.written_test:
                self.page.separate()
            self.inside(link.then, column)
            last, link = link, _link(link.otherwise)
        if last.otherwise.items:
            self.word("else", column, last.else_word, closes=True)
            self.page.separate(unless=_same_outline(last.otherwise))
            self.inside(last.otherwise, column)
        self.word("end if", column, item.end_word, closes=True)

    def _header(self, item: t.If, keyword: str, opener: str, column: int, as_written: bool) -> None:
        if item.header and as_written and item.test == item.written_test:
            text = self.page.source(item.header, column)
        else:
            text = f"{keyword} {self.condition(item.test, column)[0]}{opener}"
        self.page.put(text, column, item.header if as_written else None, closes=keyword != "if")

    def _loop(self, loop: t.Loop, column: int) -> None:
        if loop.shape in (t.Shape.DO, t.Shape.ONCE):
            self.word("repeat", column, loop.first_word)
            self.inside(loop.body, column)
            test = self.condition(negation(loop.test), column)[0] if loop.test and not loop.header else ""
            self.word(f"until {test or self.words.true}", column, loop.header, closes=True)
            return
        if loop.range:
            header = f"for {self.text(loop.range, column)}"
        else:
            header = f"while {self.condition(loop.test, column)[0] if loop.test and not loop.header else 'true'}"
        self.word(header + self._do, column, loop.header)
        self.inside(loop.body, column)
        self.word(f"end {header.split()[0]}", column, loop.end_word, closes=True)


_JUMPS = ir.Goto | ir.Break | ir.Continue | ir.Return


def _is_label(item: Item) -> bool:
    return isinstance(item, t.Text) and isinstance(item.node, ir.Label | ir.Case)


def _same_outline(body: Body) -> bool:
    """It holds what it did, though a `goto` may have become another jump."""
    return len(body.items) == len(body.as_written) and all(
        new is old or (isinstance(old, t.Goto) and isinstance(new, t.Leave) and new.place == old.place)
        for new, old in zip(body.items, body.as_written, strict=True)
    )


def _link(otherwise: Body) -> Item | None:
    """The `if` that can go on the line of this `else`."""
    items = [item for item in otherwise.items if not isinstance(item, t.Note) or item.place]
    if len(items) != 1 or otherwise.opener:
        return None
    was_chained = otherwise.source is not None and otherwise.indent is None
    if isinstance(items[0], t.If):
        return items[0] if was_chained or items[0] not in otherwise.as_written else None
    return items[0] if was_chained and items[0] in otherwise.as_written else None


def edit_for(subject: Subject, items: Sequence[Item], place: Place, renames: Sequence[ir.Edit] = ()) -> ir.Edit:
    """The edit that puts a draft where its statements were."""
    printer = CPrinter if subject.function.language is ir.Language.C else PseudocodePrinter
    page = Page(subject, place, renames)
    printer(subject, page).items(items, place.home)
    if stranded := page.stranded_comments():
        page = Page(subject, place, renames, stranded)
        printer(subject, page).items(items, place.home)
    return page.edit()
