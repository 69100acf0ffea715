"""Adds `restrict` to the parameters that a plan takes not to overlap."""

import re

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Region, RootKind
from fuselens.analysis.subject import Subject


def restrict_edits(subject: Subject, plan: Plan) -> list[ir.Edit] | None:
    """None unless every pair has a parameter whose declaration can take the keyword."""
    edits = set()
    for assumption in plan.assumptions:
        found = [edit for region in assumption.regions if (edit := _restricting(subject.function, region))]
        if not found:
            return None
        edits.update(found)
    return sorted(edits)


def _restricting(function: ir.Function, region: Region) -> ir.Edit | None:
    match list(region.roots):
        case [(RootKind.PARAMETER, ir.Symbol(declared=ir.Span(start, end), name=name))] if (
            function.text[start:end] == name
        ):
            if bracket := re.compile(r"\s*\[(\s*\])?").match(function.text, end):
                at = function.text.index("[", end) + 1
                starred = re.search(r"\*\s*$", function.text[:start])
                return None if starred else ir.Edit(ir.Span(at, at), "restrict" if bracket[1] else "restrict ")
            if re.search(r"\*\s*(const\s+)?$", function.text[:start]):
                return ir.Edit(ir.Span(start, start), "restrict ")
    return None
