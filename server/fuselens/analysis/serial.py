"""Loops that are serial through their control: an iteration must wait to learn whether it runs at all."""

from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory.access import Access, Guard, Model, Nest
from fuselens.analysis.memory.calls import failures_of, fatal_calls, summary_of
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.polyhedral.reaching import exits
from fuselens.analysis.polyhedral.system import is_possible
from fuselens.analysis.polyhedral.wording import describe, describe_volatile
from fuselens.analysis.scratch import private_scalars, repeated
from fuselens.analysis.subject import Subject
from fuselens.analysis.termination import endless, quote
from fuselens.analysis.usage import named


class Control(NamedTuple):
    reason: str
    is_shown: bool = True
    """False if it is only not ruled out."""


def serial_control(subject: Subject, model: Model, nest: Nest) -> Control | None:
    function, loop = subject.function, nest.loop
    accesses = repeated(model, nest)
    volatile = [access for access in accesses if access.volatile]
    if seen := next((access for access in volatile if not (access.unseen or access.through)), None):
        return Control(f"{describe_volatile(function, seen)}, so its accesses keep their order")
    ends: dict[ir.Node, tuple[Guard, ...]] = {
        jump: model.guards[jump] for jump in exits(subject, loop) if not isinstance(jump, ir.Opaque)
    }
    if fatal := fatal_calls(subject, loop):
        ends |= {access.node: access.guards for access in accesses if access.node in fatal}
    for end, guards in ends.items():
        if is_possible(guard for guard in guards if guard.operator != "or"):
            return Control(f"`{ir.excerpt(function, end.span)}` may end it early")
    if loop.test is None and not nest.exit:
        return Control("it has no test")
    if cycle := endless(subject, loop):
        name = "it" if cycle is loop else quote(function, cycle)
        # What a call changes is left out of that judgement.
        if any(access.through and access.writes for access in model.within(cycle)):
            return Control(f"it is not known whether {name} ends", is_shown=False)
        return Control(f"{name} may repeat for ever")
    if ending := _ending(subject, nest, accesses):
        return ending
    if volatile:
        return Control(describe_volatile(function, volatile[0]), is_shown=False)
    calls = (one.node for one in accesses if isinstance(one.node, ir.Call) and not failures_of(subject, one.node))
    halting = next((call for call in calls if not summary_of(subject, call).returns), None)
    if ender := nest.exit if isinstance(nest.exit, ir.Stmt) else halting:
        code = ir.excerpt(function, ender.span)
        return Control(f"it is not known whether `{code}` ever ends it early", is_shown=False)
    return None


def _ending(subject: Subject, nest: Nest, accesses: list[Access]) -> Control | None:
    """What the test of a loop that is not counted reads anew each time."""
    if nest.range or not nest.loop.test:
        return None
    nodes = set(ir.walk(nest.loop.test))
    tested, private = [access for access in accesses if access.node in nodes], private_scalars(subject, nest.loop)
    moving = [access for access in tested if access.location.depth >= nest.depth and not access.partial]
    moved = {access.location.region.variable for access in accesses if access.writes and not access.through}
    for access in (*moving, *(one for one in tested if one.location.region.variable in private)):
        walks = any(nest.counter in part.atoms() for part in access.location.path if isinstance(part, Poly))
        if walks or not moved.isdisjoint(named(access.node)):
            return Control(f"it runs until {describe(subject.function, access)} ends it")
    if moving:
        return Control(f"it is not known whether it changes {describe(subject.function, moving[0])}", is_shown=False)
    return None
