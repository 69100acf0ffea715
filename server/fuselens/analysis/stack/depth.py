"""The deepest chain of calls from a function, with the frames that a compiler would make."""

from collections.abc import Mapping
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.stack.compiled import Compiled, compiled
from fuselens.analysis.stack.frames import Cause, Gap, Routine

Program = Mapping[str, Routine | str]
"""Each function by the name that its callers use, or why it has no frame."""


class Depth(NamedTuple):
    chain: list[str]
    """With the functions that are inlined."""
    frames: list[Compiled]
    others: list[Compiled]
    """The frames that are not on that chain."""
    gaps: list[tuple[str, Gap]]
    """Each with the function that holds it."""


def depth(program: Program, root: str) -> Depth:
    """A call that leads back to a function on its own chain counts as nothing."""
    search = _Search(program, root)
    frames, chain = [search.compiled(root)], [root]
    while onward := frames[-1].deepest:
        chain += [*(one.callee for one in onward.via), onward.callee]
        frames.append(search.compiled(onward.callee))
    # Whatever is inlined at the end belongs to the chain too, if it brings objects.
    brought = (one.held for one in frames[-1].placed if one.held.via)
    if last := max(brought, key=lambda held: (len(held.via), held.slot.bytes), default=None):
        chain += [one.callee for one in last.via]
    others = [one for one in search.done.values() if one not in frames]
    # Unknown callees are the commonest, and would hide the rest of a list that is cut short.
    return Depth(chain, frames, others, sorted(search.gaps, key=lambda pair: pair[1].cause is Cause.CALLEE))


class _Search:
    def __init__(self, program: Program, root: str) -> None:
        self._program = program
        self._routines = {name: one for name, one in program.items() if isinstance(one, Routine)}
        self.done: dict[str, Compiled] = {}
        self.gaps: list[tuple[str, Gap]] = []
        self._backward: set[tuple[str, str]] = set()
        self._visit(root, [], set())
        self._recursive = {name for pair in self._backward for name in pair}

    def _visit(self, name: str, path: list[str], seen: set[str]) -> None:
        seen.add(name)
        path.append(name)
        frame = self._routines[name].frame
        self.gaps += [(name, gap) for gap in frame.gaps]
        for call in frame.calls:
            callee, shown = self._program.get(call.callee), ir.own_name(call.callee)
            if not isinstance(callee, Routine):
                is_library = "library" in call.attributes
                why = callee or ("is a library function" if is_library else "is not in sight")
                self.gaps += [] if call.is_light else [(name, Gap(Cause.CALLEE, call.line, f"`{shown}` {why}"))]
            elif call.callee in path:
                self._backward.add((name, call.callee))
                cycle = " → ".join(f"`{ir.own_name(one)}`" for one in (*path[path.index(call.callee) :], shown))
                self.gaps.append((name, Gap(Cause.RECURSION, call.line, f"recursion: {cycle}")))
            else:
                if "weak" in call.attributes:
                    self.gaps.append((name, Gap(Cause.CALLEE, call.line, f"`{shown}` is weak, and may be replaced")))
                if call.callee not in seen:
                    self._visit(call.callee, path, seen)
        path.pop()

    def compiled(self, name: str) -> Compiled:
        if name not in self.done:
            found = compiled(self._routines, name, self._recursive)
            for onward in found.onward:
                if (onward.caller, onward.callee) not in self._backward:
                    total = found.bytes + self.compiled(onward.callee).depth
                    if total > found.depth or not found.deepest:
                        found.depth, found.deepest = total, onward
            self.done[name] = found
        return self.done[name]
