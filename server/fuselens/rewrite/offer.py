"""An action that is available, or refused, at some place. Offering is cheap; the edit is built on demand."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.discovery import exported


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


Lister = Callable[[Subject], Iterable[Offer]]


@cache
def actions() -> list[Lister]:
    return exported("fuselens.rewrite.actions", "offers")


def best_first(offer: Offer) -> tuple[bool, int, int, ir.Span]:
    return offer.build is None, list(Safety).index(offer.safety), -offer.rank, offer.span


def all_offers(subject: Subject, ask: Callable[[Lister, Subject], Iterable[Offer]] = operator.call) -> list[Offer]:
    """Best first. `ask` calls each action, and may catch its failure."""
    listers = actions() if subject.function.editable else []
    found = (offer.assuming(subject.function.guesses) for lister in listers for offer in ask(lister, subject))
    return sorted(found, key=best_first)
