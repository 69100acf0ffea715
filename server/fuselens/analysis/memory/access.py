"""What the model of a function holds: loops, regions of memory, and the accesses to them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory.polynomial import Atom, Poly

_MOST_NAMES = 4
_ROW = re.compile(r"[^\[\]]+(\[[^\[\]]*\])+")
_MOST_HASHED = 24


class Guard(NamedTuple):
    """`>=` or `=` compares one polynomial with zero; `and` and `or` join guards."""

    operator: str
    parts: tuple[Poly] | tuple[Guard, ...]

    def polynomials(self) -> Iterator[Poly]:
        for part in self.parts:
            yield from part.polynomials() if isinstance(part, Guard) else (part,)


class Guards(tuple[Guard, ...]):
    """A tuple of guards that keeps its hash, since many accesses share one and it is part of many keys."""

    _hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            # Each branch of a long `else if` chain has the guards of all before it. The last few tell them apart.
            self._hash = super().__hash__() if len(self) <= _MOST_HASHED else hash((len(self), self[-4:]))
        return self._hash


@dataclass(frozen=True, slots=True)
class Range:
    """A counted loop: `index` starts at `start`, moves by `step`, and stops on reaching or passing `limit`."""

    index: ir.Symbol
    start: Poly
    step: Poly
    limit: Poly
    upward: bool
    relation: str
    """The test's operator, as if the index stood on its left."""
    bound: ir.Expr
    """The other side of the test."""
    modular: bool
    """Unsigned arithmetic in the header may wrap, so `start` and `limit` are right only modulo the type's size."""
    margin: int = 0
    """What the test adds to the index: 1 in `i + 1 < n`. `limit` allows for it."""
    ahead: ir.Name | None = None
    """A variable that the test adds to the index: `m` in `i + m <= n`. `limit` allows for that too."""
    joined: tuple[ir.Expr, ...] = ()
    """What a second comparison reads beside the index: `i` in `k < m && k <= i`. `limit` is the lesser of the two."""
    moves_in_test: bool = False
    """Whether the test moves the index, as `i-- > 0` does.

    `start` and `limit` are then values as the body sees them.
    """

    @property
    def operands(self) -> tuple[ir.Expr, ...]:
        """All that the test reads, apart from the index."""
        return (self.bound, self.ahead) if self.ahead else (self.bound, *self.joined)


@dataclass(eq=False, slots=True)
class Nest:
    """One loop, with the loops around it."""

    loop: ir.Loop
    parent: Nest | None
    counter: Atom
    range: Range | None = None
    inductions: dict[ir.Symbol, Poly] = field(default_factory=dict)
    """The variables that move by the same amount in every iteration, the index among them."""
    starts: dict[ir.Symbol, Poly | Location | None] = field(default_factory=dict)
    """The first value of each induction variable."""
    exit: ir.Node | None = None
    """A jump out of the loop, or a call that may not return."""
    entered: bool = False
    """A jump from outside lands in its body."""
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.counter.depth

    def chain(self) -> list[Nest]:
        """The loops around this one, outermost first, and then this one."""
        return [*self.parent.chain(), self] if self.parent else [self]

    @property
    def index_value(self) -> Poly:
        """The index in an iteration, in terms of the counters. A loop that is not counted has its counter for one."""
        counter = Poly.of(self.counter)
        return self.range.start + self.range.step * counter if self.range else counter

    @property
    def progress(self) -> Poly:
        """A value that grows as the loop runs: the index, negated if the loop counts down."""
        return -self.index_value if self.range and not self.range.upward else self.index_value


class RootKind(Enum):
    OBJECT = auto()
    PARAMETER = auto()
    """What a pointer parameter points to on entry."""
    RESULT = auto()
    """What a call returns."""
    FRESH = auto()
    RESTRICTED = auto()
    """No memory: it marks a pointer that may be based on this local `restrict` pointer."""
    UNKNOWN = auto()
    """Whatever a pointer can reach."""
    ANYTHING = auto()
    """That, and every object that another function can name."""
    WORLD = auto()
    """Files, devices and the C library's own state."""


class Root(NamedTuple):
    """A whole object that a pointer may point into."""

    kind: RootKind
    owner: ir.Symbol | ir.Call | str | None = None
    """A `str` names an object that only a callee mentions."""


UNKNOWN = frozenset({Root(RootKind.UNKNOWN)})
ANYTHING = frozenset({Root(RootKind.ANYTHING)})
WORLD = frozenset({Root(RootKind.WORLD)})


@dataclass(eq=False, slots=True)
class Region:
    """A variable, or what one value of a pointer leads to. Paths can be compared within one region only."""

    name: str
    roots: frozenset[Root]
    depth: int = 0
    """The depth of the innermost loop in which it may change.

    In deeper loops it is the same memory in every iteration.
    """
    variable: ir.Symbol | None = None
    """Set if the region is a named variable."""
    renewed: bool = False
    """Each iteration of the loop at `depth` makes a new object."""
    loaded_from: Location | None = None
    restricted: tuple[ir.Symbol, ir.Span, int] | None = None
    """The local `restrict` pointer that it is reached through, the block where that promise holds, and its depth."""
    viewed: Region | None = None
    """Set if this is another view of some region, as after a cast."""
    row: Row | None = None
    """Set if the region begins at the start of a row of an array."""
    within: Location | None = None
    """Where it begins, as a place with the same type in another region."""
    cast_from: Location | None = None
    """Where it begins, as the pointer had it before a cast."""

    @property
    def whole(self) -> Region:
        return self.viewed or self

    def __repr__(self) -> str:
        return self.name


class Location(NamedTuple):
    """Subscripts and member names, outermost first; `*p` is `p[0]`. A shorter path covers all that lies below it.

    The name of a member that may share storage with others starts with `|`.
    """

    region: Region
    path: tuple[Poly | str, ...] = ()

    @property
    def depth(self) -> int:
        return max([self.region.depth, *(part.depth for part in self.path if isinstance(part, Poly))])


class Row(NamedTuple):
    location: Location
    length: Poly | None


class Touch(NamedTuple):
    """An access as far as can be told without values: enough to say that two never meet."""

    roots: frozenset[Root]
    alias_class: str = ""
    """The classes that its type may be in, with `|` between them; objects with none in common never overlap.

    Empty for characters, records and unknown types."""
    member: tuple[ir.Record, str] | None = None


@dataclass(eq=False, slots=True)
class Access:
    """One read or write as written. `x += 1` makes two."""

    writes: bool
    location: Location
    touch: Touch
    node: ir.Node
    """The lvalue, the declarator, the call or the opaque node."""
    statement: ir.Stmt
    """The innermost statement: for an access in a test or a step, the `if` or the loop."""
    nest: Nest | None
    """The innermost loop that repeats it. A `for`'s initialiser is outside its loop; its test and step are inside."""
    order: int
    """Within one iteration, accesses happen in this order."""
    guards: tuple[Guard, ...]
    """These hold whenever it happens: the tests of the loops and branches around it, as far as understood."""
    doubts: frozenset[Hashable]
    """The branches and exits around it that `guards` does not capture. If these are those of `Model.doubts` for an
    enclosing statement, then whenever that statement runs, the access happens at every point that the guards allow."""
    through: str = ""
    """What makes it, if `node` is no lvalue: "the call to `f`". Empty for an ordinary access."""
    certain: bool = False
    """Whether that call makes it whenever it runs, at every offset that the guards allow."""
    partial: bool = False
    """Whether it touches only some unknown part of `location`."""
    volatile: bool = False
    unseen: str = ""
    """The type or the object whose declaration is not in sight, and may make it volatile."""
    silent: bool = False
    """Whether it stores the value that the variable has already."""

    @property
    def depth(self) -> int:
        return self.nest.depth if self.nest else 0

    @property
    def vague(self) -> str:
        """Why it may not happen at all. Empty for an ordinary access, and for one that a call is certain to make."""
        return "" if self.certain else self.through

    @property
    def nests(self) -> list[Nest]:
        """The loops around it, outermost first."""
        return self.nest.chain() if self.nest else []


@dataclass(frozen=True, slots=True)
class Assumption:
    """What would remove a dependence."""

    text: str
    """A clause that can follow "if", such as "`x` and `y` do not overlap"."""
    regions: frozenset[Region] = frozenset()
    """The two regions that must not overlap, where it is of that kind."""
    of_rows: bool = False
    """It says that the rows of one table do not overlap."""

    @property
    def is_of_overlap(self) -> bool:
        return self.of_rows or bool(self.regions)


def _by_rows(pairs: list[frozenset[Region]]) -> list[str]:
    """`u[i - 1]`, `u[i]` and `u[i + 1]` as "the rows of `u`". Empty if some pair lies within one table."""
    tables = [{region.name.partition("[")[0] for region in pair} for pair in pairs]
    names = {region.name for pair in pairs for region in pair}
    if any(len(pair) < 2 for pair in tables) or not all(_ROW.fullmatch(name) for name in names if "[" in name):
        return []
    return sorted({f"the rows of `{name.partition('[')[0]}`" if "[" in name else f"`{name}`" for name in names})


def condition_of(assumptions: Iterable[Assumption]) -> str:
    """The assumptions as one clause. Several pairs of pointers are listed as one set."""
    by_text = {assumption.text: assumption for assumption in assumptions}
    pairs = {text: assumption.regions for text, assumption in by_text.items()}
    names = sorted({f"`{region.name}`" for regions in pairs.values() for region in regions})
    if sum(map(bool, pairs.values())) < 2:
        return (" and " if len(pairs) < 3 else ", and ").join(sorted(pairs))
    others = sorted(text for text, regions in pairs.items() if not regions)
    if len(names) > _MOST_NAMES and (tables := _by_rows([*filter(None, pairs.values())])):
        names, others = tables, [text + " each other" * by_text[text].of_rows for text in others]
    overlap = f"{', '.join(names[:-1])} and {names[-1]} do not overlap"
    return ", and ".join([overlap, *others])


@dataclass(eq=False)
class Model:
    accesses: list[Access] = field(default_factory=list)
    """All accesses. Each one's `order` is its index here."""
    nests: dict[ir.Loop, Nest] = field(default_factory=dict)
    extents: dict[ir.Stmt, tuple[int, int]] = field(default_factory=dict)
    doubts: dict[ir.Stmt, frozenset[Hashable]] = field(default_factory=dict)
    """The doubts on entry to each statement. `guards` is alike."""
    guards: dict[ir.Stmt, tuple[Guard, ...]] = field(default_factory=dict)
    values: dict[ir.Expr, Poly] = field(default_factory=dict)
    """The value of each integer expression, array lengths in declarations included."""
    addresses: dict[ir.Expr, Location] = field(default_factory=dict)
    """Where each pointer expression points."""
    assumptions: frozenset[Assumption] = frozenset()
    """The model itself is right only under these. There are none in a function's model."""
    presumed: dict[str, set[Region | Atom]] = field(default_factory=dict)
    """The text of each load whose value is only presumed to outlive a call, with the parts of that value."""

    def within(self, statement: ir.Stmt) -> list[Access]:
        """The accesses of a statement and of those inside it."""
        start, end = self.extents[statement]
        return self.accesses[start:end]
