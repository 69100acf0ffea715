"""Offers a change that is made on a draft of just the statements that it touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.gotos import enclosing
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import returns_twice
from fuselens.rewrite.branches.survey import first, is_written, survey
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Condition, Flag, Raised, negation
from fuselens.rewrite.draft.lifting import Lifter
from fuselens.rewrite.draft.price import price
from fuselens.rewrite.draft.printing import edit_for
from fuselens.rewrite.draft.tree import Body, Item
from fuselens.rewrite.draft.written import require_no_literal_in_header, require_one_set_of_jumps
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.rounding import despite, of_change

_Kind = TypeVar("_Kind")


class Draft:
    """A run of statements, with some of them opened."""

    def __init__(self, subject: Subject, run: Sequence[ir.Stmt], opened: set[ir.Stmt]) -> None:
        self._subject, self._lifter = subject, Lifter(subject, opened)
        layout = self._lifter.layout
        span = ir.Span(layout.with_comments(run[0].span).start, run[-1].span.end)
        block = survey(subject).block_of(run[0])
        assert block
        home = layout.column(run[0].span.start)
        if isinstance(run[0], ir.Label | ir.Case) or not layout.starts_line(run[0].span.start):
            home = self._lifter.home_of(block, home + layout.step)
        self._place = t.Place(self._lifter.lines_of(span), home)
        self._root = Body(self._lifter.items(run, self._place.span, home))

    def item(self, statement: ir.Stmt, kind: type[_Kind]) -> _Kind:
        item = self._lifter.made[statement]
        assert isinstance(item, kind)
        return item

    def _locate(self, what: ir.Stmt | Item) -> tuple[list[Item], int]:
        item = self._lifter.made[what] if isinstance(what, ir.Stmt) else what
        items = next(body.items for body in t.all_bodies(self._root) if item in body.items)
        return items, items.index(item)

    def take(self, first: ir.Stmt, last: ir.Stmt | None = None) -> list[Item]:
        """Removes statements, with the comments above and beside them."""
        items, place = self._locate(first)
        run = slice(t.start_of(items, place), t.end_of(items, self._locate(last or first)[1]))
        taken, items[run] = items[run], []
        return taken

    def take_comments_beside(self, item: Item) -> list[Item]:
        items, place = self._locate(item)
        run = slice(place + 1, t.end_of(items, place))
        taken, items[run] = items[run], []
        return taken

    def remove(self, what: ir.Stmt | Item) -> None:
        """Its comments stay."""
        items, place = self._locate(what)
        inside = self._lifter.spares(what.span, self._place.home) if isinstance(what, ir.Stmt) else []
        items[place : place + 1] = inside

    def put_before(self, what: ir.Stmt | Item, new: Sequence[Item]) -> None:
        items, place = self._locate(what)
        place = t.start_of(items, place)
        items[place:place] = new

    def put_after(self, what: ir.Stmt | Item, new: Sequence[Item]) -> None:
        items, place = self._locate(what)
        place = t.end_of(items, place)
        items[place:place] = new

    def replace(self, what: ir.Stmt | Item, new: Sequence[Item]) -> None:
        items, place = self._locate(what)
        items[place : place + 1] = new

    def flag(self, name: str) -> Flag:
        return Flag(dialect(self._subject).fresh_name(name))

    def save_test(self, test: t.If, value: Condition | None = None) -> None:
        """Evaluates the test into a new variable, just ahead of its `if`."""
        flag = self.flag("taken")
        self.put_before(test, [t.Store(flag, value or test.test, declares=True)])
        test.test = Raised(flag)

    def expose_test(self, source: ir.Loop) -> t.If:
        """Makes a loop endless, with its test as an `if` that breaks."""
        loop = self.item(source, t.Loop)
        assert loop.test
        guard = t.If(negation(loop.test), Body([t.Leave("break")]))
        (append if loop.shape is t.Shape.DO else prepend)(loop.body, [guard])
        loop.shape = t.Shape.FOR if loop.shape is t.Shape.FOR else t.Shape.WHILE
        loop.test = loop.header = loop.first_word = None
        return guard

    def rewrite(self) -> Rewrite:
        return Rewrite([edit_for(self._subject, self._root.items, self._place)])


@dataclass(frozen=True)
class Change:
    """`opened` are the statements whose insides change, and `touched` any others that are moved or replaced."""

    make: Callable[[Draft], None]
    opened: Sequence[ir.Stmt]
    touched: Sequence[ir.Stmt] = ()
    statements: int = 0
    variables: int = 0
    manner: str = ""
    """Added to the title."""


def offer(
    subject: Subject, name: str, title: str, span: ir.Span, plan: Callable[[], Change], variant: str = ""
) -> Offer:
    """`plan` checks the transformation's condition, and raises `Refused` where it fails."""
    try:
        if returns_twice(subject):
            raise Refused("the function calls `setjmp` or its like, whose place in a test is fixed")
        require_one_set_of_jumps(subject)
        change = plan()
        run, opened = _extent(subject, change)
    except Refused as refusal:
        return Offer(name, Safety.REFACTORING, title, span, refusal=str(refusal), variant=variant, rank=-1)

    def build() -> Rewrite:
        draft = Draft(subject, run, opened)
        change.make(draft)
        return draft.rewrite()

    priced = f"{title}{change.manner} {price(change.statements, change.variables)}"
    made = Offer(name, Safety.REFACTORING, priced, span, build, variant=variant, rank=-1)
    return despite(
        subject,
        of_change(subject, run, change.opened, change.touched, bool(change.statements or change.variables)),
        made,
    )


def _extent(subject: Subject, change: Change) -> tuple[list[ir.Stmt], set[ir.Stmt]]:
    """The run of statements to draft, in a block that has room for more, and the statements to open in it."""
    facts = survey(subject)
    ways = [[statement, *enclosing(subject, statement)][::-1] for statement in (*change.opened, *change.touched)]
    depth = 1
    while all(len(way) > depth + 1 and way[depth] is ways[0][depth] for way in ways):
        depth += 1
    while not _has_room(subject, ways[0][depth - 1]):
        depth -= 1
    block = ways[0][depth - 1]
    assert isinstance(block, ir.Block)
    start, end = (pick(facts.place_of(way[depth]) for way in ways) for pick in (min, max))
    while start and isinstance(block.statements[start - 1], ir.Label | ir.Case):
        start -= 1
    run = block.statements[start : end + 1]
    opened = {*change.opened, *(outer for way in ways for outer in way[depth:-1])}
    facts.require_no_directive(ir.Span(run[0].span.start, run[-1].span.end))
    for statement in (*opened, *change.touched, *ways[0][:depth], run[0], run[-1]):
        _require_own_text(subject, statement, statement in opened)
    return run, opened


def _has_room(subject: Subject, block: ir.Stmt) -> bool:
    """More statements can go into it without new braces."""
    if not isinstance(block, ir.Block):
        return False
    if block is subject.function.body or block.braced:
        return True
    owner = parents(subject)[block]
    is_link = block.span.end == owner.span.end  # An `else if`, or a jump on the line of its `if`.
    return subject.function.language is ir.Language.PSEUDOCODE and not is_link and not _on_one_line(subject, owner)


def _on_one_line(subject: Subject, statement: ir.Node) -> bool:
    return not ir.LINE_END.search(subject.function.text, *statement.span)


@fact
def _require_own_text(subject: Subject, statement: ir.Stmt, is_opened: bool) -> None:
    facts = survey(subject)
    if isinstance(statement, ir.Block) and not statement.braced:
        return
    neighbours = (facts.neighbour(statement, by) for by in (-1, 1))
    is_tied = any(other and other.span.overlaps(statement.span) for other in neighbours)
    if (
        is_tied
        or statement.origin in (ir.Origin.HIDDEN, ir.Origin.ARGUMENT)
        or (is_opened and not is_written(statement))
    ):
        raise Refused(f"a macro hides part of {facts.quote(statement)}", statement.span)
    if is_opened:
        require_no_literal_in_header(subject, statement)
    if isinstance(statement, ir.Pragma) and statement.body:
        has_room = statement.body.braced or isinstance(first(statement.body), ir.Loop)
        if "atomic" in statement.text.split() or (is_opened and not has_room):
            raise Refused(f"`#pragma {statement.text}` needs its statement as it is", statement.line)


def append(body: Body, items: Sequence[Item]) -> None:
    """At the end of a body, but above its closing blank lines."""
    place = len(body.items)
    while place and isinstance(note := body.items[place - 1], t.Note) and not note.place:
        place -= 1
    body.items[place:place] = items


def prepend(body: Body, items: Sequence[Item]) -> None:
    """At the start of a body, but below a comment on its header's line."""
    place = t.end_of(body.items, -1)
    body.items[place:place] = items


def without_empty_branch(test: t.If) -> None:
    if not t.code(test.then.items) and t.code(test.otherwise.items):
        test.swap_branches()
