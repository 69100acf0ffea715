"""An action that is available, or refused, at some place. Offering is cheap; the edit is built on demand."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.discovery import exported

if TYPE_CHECKING:  # The server imports this module, and must not load the analyses.
    from fuselens.edit.draft import Draft


class Safety(Enum):
    QUICK_FIX = "quickfix"
    """Keeps behaviour and gains something. Applying these repeatedly comes to an end."""
    REFACTORING = "refactor.rewrite"
    """Keeps behaviour."""
    ASSUMING = "refactor.assume"
    """Right only under the assumption that the title states."""


@dataclass(frozen=True)
class Rewrite:
    edits: Sequence[ir.Edit]
    includes: tuple[str, ...] = ()
    """System headers that the new text needs."""
    unused: tuple[str, ...] = ()
    """Objects of `Context.private` whose declarations go."""
    retired: tuple[str, ...] = ()
    """`static` functions that go, since their last calls were inlined."""
    renumbers: bool = False
    """The function is part of a numbered listing, whose numbers may go on below it."""

    @staticmethod
    def of(draft: "Draft") -> "Rewrite":
        return Rewrite(draft.edits())


@dataclass(frozen=True)
class Offer:
    name: str
    safety: Safety
    title: str
    span: ir.Span
    """It is offered to a range that this starts in or covers."""
    build: Callable[[], Rewrite] | None = None
    refusal: str = ""
    """Why there is no `build`, for clients that show disabled actions."""
    code: str = ""
    """The diagnostic that it fixes."""
    variant: str = ""
    """Tells apart offers with one name and start."""
    rank: int = 0
    """Among offers of one safety, higher comes first."""
    also_fixes: tuple[tuple[str, ir.Span], ...] = ()
    """Other codes, each with its place, that the user may have turned off or silenced."""
    inlines: bool = False
    """It copies the code of callees, and may leave them without a use."""
    join: "Callable[[Sequence[Offer]], Rewrite] | None" = None
    """Builds one rewrite for several quick fixes of this name, this one first."""

    @property
    def kind(self) -> str:
        return f"{self.safety.value}.fuselens.{self.name}"

    @property
    def key(self) -> str:
        return offer_key(self.name, self.span, self.variant)

    def assuming(self, conditions: Iterable[str]) -> "Offer":
        """The same edit as an assuming action, unless there is no condition. Each follows "assuming that"."""
        plain = (condition.replace("`", "") for condition in conditions)
        assumed = ", and ".join(condition for condition in plain if condition not in self.title)
        if not assumed or self.build is None:
            return self
        joint = ", and" if self.safety is Safety.ASSUMING else ", assuming that"
        return replace(self, safety=Safety.ASSUMING, title=f"{self.title}{joint} {assumed}")


def offer_key(name: str, span: ir.Span, variant: str = "") -> str:
    """Names an offer within its function, so that a lens can point to it without building it."""
    return f"{name}:{span.start}:{variant}"


def joint_key(keys: Iterable[str]) -> str:
    """Names several offers that have a `join`, to be built as one."""
    return "\n".join(keys)


def leading_key(key: str) -> str:
    return key.partition("\n")[0]


def offer_for(key: str, offers: Iterable[Offer]) -> Offer | None:
    if key == leading_key(key):
        return next((offer for offer in offers if offer.key == key), None)
    wanted = set(key.split("\n"))
    joined = [*islice((offer for offer in offers if offer.key in wanted), len(wanted))]
    if len(joined) < len(wanted) or not all(offer.safety is Safety.QUICK_FIX and offer.build for offer in joined):
        return None
    return joined[0].join and replace(joined[0], build=partial(joined[0].join, joined))


def place_of(key: str) -> ir.Span:
    start = int(found[1]) if (found := re.match(r"[^:]*:(\d+):", key)) else 0
    return ir.Span(start, start)


@dataclass(frozen=True, eq=False)
class Deferred:
    """Offers that are costly to work out, and so wait for a request at their place. None is a quick fix."""

    span: ir.Span
    offers: Callable[[], Iterable[Offer]]


Lister = Callable[[Subject], Iterable[Offer]]


@cache
def actions() -> list[Callable[[Subject], Iterable[Offer | Deferred]]]:
    return exported("fuselens.transform.actions", "offers")


def best_first(offer: Offer) -> tuple[bool, int, int, ir.Span]:
    return offer.build is None, list(Safety).index(offer.safety), -offer.rank, offer.span


def is_asked_for(span: ir.Span, request: ir.Span) -> bool:
    return request.holds(span.start) or span.covers(request)


def ranked(subject: Subject, offers: Iterable[Offer]) -> list[Offer]:
    """Best first. Where the function rests on an undecided `#if`, every action assumes its outcome."""
    return sorted((offer.assuming(subject.function.guesses) for offer in offers), key=best_first)
