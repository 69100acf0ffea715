"""What functions know of each other."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.context import Context


@dataclass(frozen=True, slots=True)
class Digest:
    names: frozenset[str]


def digest(function: ir.Function) -> Digest:
    return Digest(frozenset(symbol.name for symbol in function.symbols if not symbol.automatic))


def opaque_digest(text: str) -> Digest:
    return Digest(frozenset(text.split()))


def link(digests: Mapping[str, Digest], exposed: Collection[str], removable: Collection[str]) -> dict[str, Context]:
    return {name: Context() for name in digests}
