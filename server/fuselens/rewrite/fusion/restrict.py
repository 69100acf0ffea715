"""Adds `restrict` to the parameters that a plan takes not to overlap, where that promises nothing more."""

import re
from collections.abc import Collection

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access, Region, Root, RootKind
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of

_FIRST_STANDARD_WITH_RESTRICT = 1999


def restrict_edits(subject: Subject, plan: Plan) -> list[ir.Edit] | None:
    """None unless every pair has a parameter that can take the keyword."""
    if _has_unseen_code(subject):
        return None
    # The title says of all these that they do not overlap.
    named = {region for assumption in plan.assumptions for region in assumption.regions}
    edits = set()
    for assumption in plan.assumptions:
        parameters = filter(None, map(_parameter, assumption.regions))
        apart = (parameter for parameter in parameters if _is_alone(subject, plan, parameter, named))
        found = [edit for parameter in apart if (edit := _restricting(subject.function, parameter))]
        if not found:
            return None
        edits.update(found)
    return sorted(edits)


def _has_unseen_code(subject: Subject) -> bool:
    """Another configuration may use any pointer."""
    calls = nodes_of(subject, ir.Call)
    function = subject.function
    is_hidden = any(symbol.obscured and isinstance(symbol.type, ir.PointerType) for symbol in function.symbols)
    is_configured = bool(function.directives or function.named_otherwise)
    return is_hidden or is_configured or any(summary_of(subject, call).configured for call in calls)


def _whole_root(region: Region) -> Root | None:
    """Where the region bears the name of a parameter or variable, and not of a pointer into part of it."""
    match list(region.roots):
        case [Root(RootKind.PARAMETER | RootKind.OBJECT, ir.Symbol(name=name)) as root] if name == region.name:
            return root
    return None


def _parameter(region: Region) -> ir.Symbol | None:
    root = _whole_root(region)
    return root.owner if root and root.kind is RootKind.PARAMETER and isinstance(root.owner, ir.Symbol) else None


def _is_alone(subject: Subject, plan: Plan, parameter: ir.Symbol, named: Collection[Region]) -> bool:
    """`restrict` promises that what is written is reached either only through the parameter or never through it,
    in the whole function and its callees. That is proved here, but for the `named` regions."""
    own = frozenset({Root(RootKind.PARAMETER, parameter)})
    if pointers(subject).of_variable(parameter) != own:
        return False
    known, names = own.union(filter(None, map(_whole_root, named))), {region.name for region in named}

    def is_named(access: Access) -> bool:
        """A pointer that is loaded, such as `s->out`, may have another value outside the loops."""
        return access.place.region.name in names and plan.span.covers(access.node.span) and not access.vague

    accesses = function_model(subject).accesses
    ours = {(one.touch._replace(roots=own), one.writes) for one in accesses if own <= one.touch.roots}
    others = {(one.touch._replace(roots=one.touch.roots - known), one.writes) for one in accesses if not is_named(one)}
    may_overlap = aliasing(subject).may_overlap
    return not any(may_overlap(a, b) for a, a_writes in ours for b, b_writes in others if a_writes or b_writes)


def _restricting(function: ir.Function, parameter: ir.Symbol) -> ir.Edit | None:
    if not parameter.declared or function.text_of(parameter.declared) != parameter.name:
        return None
    start, end = parameter.declared
    is_standard = (function.target.standard or _FIRST_STANDARD_WITH_RESTRICT) >= _FIRST_STANDARD_WITH_RESTRICT
    if bracket := re.compile(r"\s*\[(\s*\])?").match(function.text, end):
        if not is_standard or re.search(r"\*\s*$", function.text[:start]):
            return None
        at = function.text.index("[", end) + 1
        return ir.Edit(ir.Span(at, at), "restrict" if bracket[1] else "restrict ")
    if re.search(r"\*\s*(const\s+)?$", function.text[:start]):
        return ir.Edit(ir.Span(start, start), "restrict " if is_standard else "__restrict ")
    return None
