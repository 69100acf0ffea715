"""Whether a stage's names keep their meaning at a call, and which of its own must change."""

import re
from collections.abc import Collection, Set

from fuselens import ir
from fuselens.analysis.conditionals import DIRECTIVE, code_of
from fuselens.analysis.flow import ancestors, declarators, parents
from fuselens.analysis.inlining.stages import Stage
from fuselens.analysis.local_types import local_type_names, name_declarations, names_in_types
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

_BARE_WORD = re.compile(r"(?:\.|->)\s*\w+|(\w+)")
_OWN_RULES = re.compile(r"acc\b|.*\b(default\s*\(|target|task\w*|simd)")


def visible_names(caller: Subject, statement: ir.Stmt) -> set[str]:
    """Those that the function itself declares and that are in scope there, or that the statement declares."""
    around = set(ancestors(caller, statement))
    own = (one for one in declarators(caller).values() if one.span.start < statement.span.end)
    found = {one.symbol.name for one in own if parents(caller)[parents(caller)[one]] in around}
    return found.union(local_type_names(caller), (one.name for one in caller.function.parameters))


@fact
def used_names(caller: Subject) -> frozenset[str]:
    """All that a new variable in one of its blocks could capture, or clash with. Members cannot."""
    function = caller.function
    members = {one.name for one in nodes_of(caller, ir.Member)}
    others = {*_BARE_WORD.findall(code_of(caller)), *(one.name for one in function.symbols)}
    others.update(one.name for one in names_in_types(caller, function.body))
    return function.names - members | function.names & others | function.macros


def require_same_meaning(caller: Subject, statement: ir.Stmt, names: Set[str], tags: Set[str]) -> None:
    """The caller hides none of these names of the file from the statement. A variable hides none of the `tags`."""
    for name in sorted((names - tags) & visible_names(caller, statement) | (names & {*local_type_names(caller)})):
        raise Refused(f"it uses the file's `{name}`, which the caller's own `{name}` hides")
    if any(line[1] in ("define", "undef") for line in DIRECTIVE.finditer(code_of(caller))):
        raise Refused("the caller defines macros of its own")


def require_room(caller: Subject, statement: ir.Stmt, stage: Stage, taken: Collection[str]) -> None:
    """The stage's declarations may join the block of the statement."""
    own = name_declarations(stage.subject, stage.function.body)
    for name in sorted({one.name for one in own if one.name}.intersection(taken)):
        raise Refused(f"it declares `{name}`, which the caller uses too")
    if any(one.kind is ir.NameKind.TAG for one in own) and any(one.function.target.packs for one in (caller, stage)):
        raise Refused("it defines a type, which `#pragma pack` may lay out otherwise in the caller")
    for pragma in (one for one in ancestors(caller, statement) if isinstance(one, ir.Pragma)):
        if _OWN_RULES.match(pragma.text) or nodes_of(stage.subject, ir.Pragma):
            raise Refused(f"its code would come under `#pragma {pragma.text}`")


def outermost(stage: Stage) -> list[ir.Symbol]:
    """The variables of the body's own block."""
    return [one.symbol for each in stage.statements if isinstance(each, ir.Declare) for one in each.declarators]
