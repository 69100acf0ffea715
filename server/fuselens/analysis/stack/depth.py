"""The deepest chain of calls from a function, with the frames that a compiler would make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.stack.frames import Call, Cause, Frame, Gap, Life, Routine
from fuselens.analysis.stack.slots import Held, Inlining, Placed, overlapped

_SMALL_FRAME = 256
"""gcc lets any frame grow to this."""
_MOST_INLINED = 400
"""Small functions that call each other twice over would fill one frame without end."""

Program = Mapping[str, Routine | str]
"""Each function by the name that its callers use, or why it has no frame."""


class Onward(NamedTuple):
    callee: str
    via: tuple[Inlining, ...]


@dataclass
class Compiled:
    """One frame as a compiler would report it, with all that is inlined in it."""

    name: str
    bytes: int = 0
    placed: list[Placed] = field(default_factory=list)
    inlined: list[str] = field(default_factory=list)
    onward: list[Onward] = field(default_factory=list)
    depth: int = 0
    """With the frames of its deepest chain of calls."""
    deepest: Onward | None = None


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
            found, frame = Compiled(name), self._routines[name].frame
            needs = _Needs()
            self._expand(found, needs, [self._routines[name]], name, ())
            found.placed, size = overlapped(frame.compiler, needs.objects)
            found.bytes = found.depth = _with_overhead(frame, needs, size)
            for onward in found.onward:
                if (total := found.bytes + self.compiled(onward.callee).depth) > found.depth or not found.deepest:
                    found.depth, found.deepest = total, onward
            self.done[name] = found
        return self.done[name]

    def _expand(
        self, found: Compiled, needs: "_Needs", around: list[Routine], name: str, via: tuple[Inlining, ...]
    ) -> None:
        """Adds the last function of `around`, which is inlined in those before it."""
        frame = around[-1].frame
        needs.objects += [Held(slot, via) for slot in frame.slots]
        needs.scalars = max(needs.scalars, sum(one.frame.scalars for one in around))
        needs.pinned = max(needs.pinned, sum(one.frame.pinned for one in around))
        needs.outgoing = max(needs.outgoing, frame.outgoing)
        needs.calls |= any(gap.cause is Cause.POINTER for gap in frame.gaps)
        for call in frame.calls:
            callee = self._routines.get(call.callee)
            is_inlined = callee and len(found.inlined) < _MOST_INLINED and self._inlines(around, call, callee.frame)
            needs.outgoing = max(needs.outgoing, callee.frame.copies if callee and is_inlined else call.arguments)
            if callee and is_inlined:
                found.inlined.append(call.callee)
                inlining = Inlining(call.callee, Life(call.steps, call.steps))
                self._expand(found, needs, [*around, callee], call.callee, (*via, inlining))
                continue
            needs.calls |= "intrinsic" not in call.attributes
            if callee and (name, call.callee) not in self._backward:
                found.onward.append(Onward(call.callee, via))

    def _inlines(self, around: list[Routine], call: Call, callee: Frame) -> bool:
        attributes, compiler = call.attributes, around[0].frame.compiler
        if call.callee in self._recursive or not attributes.isdisjoint(("noinline", "noipa", "weak")):
            return False
        if "always_inline" in attributes:
            return True
        is_here = self._routines[call.callee].file == around[-1].file or "static" in attributes
        is_sole = "static" in attributes and call.sites == 1 and call.callee in around[-1].named_once
        most = compiler.largest if is_sole else compiler.small_with_hint if callee.is_hinted else compiler.small
        if not (is_here and callee.can_inline and callee.operations <= most):
            return False
        sizes = [_own_bytes(one.frame) for one in around]
        return not callee.slots or sum(sizes) + _own_bytes(callee) <= max(
            _SMALL_FRAME, compiler.frame_growth * max(1, *sizes)
        )


@dataclass
class _Needs:
    objects: list[Held] = field(default_factory=list)
    scalars: int = 0
    pinned: int = 0
    outgoing: int = 0
    calls: bool = False


def _own_bytes(frame: Frame) -> int:
    return overlapped(frame.compiler, map(Held, frame.slots))[1]


def _with_overhead(frame: Frame, needs: _Needs, objects: int) -> int:
    """Adds the return address, the saved registers, the spills and the arguments. The middle two are estimates."""
    processor = frame.processor
    word, wanted = processor.word, needs.scalars + processor.word * len(needs.objects[:4])
    # What lives across a call cannot be in a scratch register.
    beyond = wanted if needs.calls else max(0, wanted - word * processor.scratch)
    saved = min(beyond, word * processor.saved)
    spilled = (beyond - saved) // 2
    link = processor.entry or word * needs.calls
    widest = max((held.slot.alignment for held in needs.objects), default=0)
    realigned = widest if widest > processor.alignment else 0
    total = objects + needs.pinned + needs.outgoing + saved + spilled + link + realigned
    return total + -total % (processor.alignment if needs.calls else word)
