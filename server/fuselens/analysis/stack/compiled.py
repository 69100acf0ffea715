"""One frame as a compiler would make it, with all that is inlined in it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuselens.analysis.stack.compilers import ARM, GCC
from fuselens.analysis.stack.demands import RESULT, Demand, Holder, Port, in_memory
from fuselens.analysis.stack.frames import NOTHING_LIVE, Cause, Frame, Kind, Life, Pressure, Routine
from fuselens.analysis.stack.inlining import is_inlined, sites_in_file
from fuselens.analysis.stack.slots import Held, Inlining, Placed, overlapped

_MOST_INLINED = 400
"""Small functions that call each other twice over would fill one frame without end."""

_Site = tuple[tuple[str, ...], Holder]
"""A holder, with the inlined calls that lead to its function."""


class Onward(NamedTuple):
    """A call that is not inlined."""

    caller: str
    callee: str
    via: tuple[Inlining, ...]


@dataclass
class Compiled:
    name: str
    bytes: int = 0
    placed: list[Placed] = field(default_factory=list)
    inlined: list[str] = field(default_factory=list)
    onward: list[Onward] = field(default_factory=list)
    depth: int = 0
    """With the frames of its deepest chain of calls."""
    deepest: Onward | None = None


def compiled(routines: Mapping[str, Routine], name: str, recursive: Container[str] = ()) -> Compiled:
    """The `recursive` functions are never inlined."""
    builder = _Builder(routines, name, recursive)
    builder.add([routines[name]], name, (), NOTHING_LIVE, 1)
    return builder.finished()


class _Builder:
    def __init__(self, routines: Mapping[str, Routine], name: str, recursive: Container[str]) -> None:
        self._routines, self._recursive = routines, recursive
        self._found, self._frame = Compiled(name), routines[name].frame
        self._objects: dict[_Site, Held] = {}
        self._uses: list[tuple[_Site, _Site | None, Demand]] = [(((), Port("", RESULT)), None, Demand.MEMORY)]
        self._size = self._frame.size
        self._registers = self._pinned = self._outgoing = 0
        self._calls = False

    def add(self, around: list[Routine], name: str, via: tuple[Inlining, ...], live: Pressure, copies: int) -> None:
        """Adds the last function of `around`, which is inlined in those before it while they have `live` values.

        Inlining leaves so many `copies` of its code in the file.
        """
        frame, path = around[-1].frame, tuple(one.callee for one in via)
        self._objects |= {(path, holder): Held(slot, via) for holder, slot in frame.slots.items()}
        self._pinned = max(self._pinned, sum(one.frame.pinned for one in around))
        self._registers = max(self._registers, _beyond_scratch(frame, live.plus(frame.peak)))
        if any(gap.cause is Cause.POINTER for gap in frame.gaps):
            self._call(frame.outgoing, live.plus(frame.across))
        inlined: dict[str, Frame] = {}
        for call in frame.calls:
            callee = self._routines.get(call.callee)
            may_inline = call.callee not in self._recursive and len(self._found.inlined) < _MOST_INLINED
            if callee and may_inline and is_inlined(around, copies, self._size, call, callee):
                inlined[call.callee] = callee.frame
                self._found.inlined.append(call.callee)
                self._size += call.sites * (callee.frame.size - call.size)
                inlining = Inlining(call.callee, Life(call.steps, call.steps))
                # One that is not known to be `static` keeps its own code too.
                more = copies * (sites_in_file(around[-1], call) or call.sites + 1)
                self.add([*around, callee], call.callee, (*via, inlining), live.plus(call.across), more)
                continue
            if "intrinsic" not in call.attributes:
                self._call(call.arguments, live.plus(call.across))
            if callee:
                self._found.onward.append(Onward(name, call.callee, via))

        def site(holder: Holder | None) -> _Site | None:
            if isinstance(holder, Port) and holder.callee:
                port, callee = Port("", holder.position), inlined.get(holder.callee)
                return ((*path, holder.callee), port) if callee and not _keeps_argument(callee, port) else None
            return None if holder is None else (path, holder)

        self._uses += [(own, site(user), demand) for holder, user, demand in frame.uses if (own := site(holder))]

    def _call(self, arguments: int, live: Pressure) -> None:
        """What lives across a call takes its bytes of stack, whether in a spill or by way of a saved register."""
        self._calls = True
        self._outgoing, self._registers = max(self._outgoing, arguments), max(self._registers, sum(live))

    def finished(self) -> Compiled:
        found, processor, kept = self._found, self._frame.processor, in_memory(self._uses)
        objects = [held for site, held in self._objects.items() if site in kept and self._is_own(held)]
        found.placed, size = overlapped(self._frame.compiler, objects)
        link = processor.entry or processor.word * self._calls
        widest = max((held.slot.alignment for held in objects), default=0)
        realigned = widest if widest > processor.alignment else 0
        # Each of the first few objects has its address in a register.
        total = size + self._pinned + self._outgoing + self._registers + processor.word * len(objects[:4]) * self._calls
        total += link + realigned
        found.bytes = found.depth = total + -total % (processor.alignment if self._calls else processor.word)
        return found

    def _is_own(self, held: Held) -> bool:
        """Whether its bytes are in this frame, and not in the caller's."""
        if held.slot.kind is Kind.RETURNED:
            return bool(held.via) and not self._frame.compiler.drops_copies
        return bool(held.via) or held.slot.kind is not Kind.PARAMETER


def _keeps_argument(callee: Frame, port: Port) -> bool:
    """gcc for Arm splits only the last of a chain of copies at each pass. Without `inline`, one pass is left."""
    is_large = port in callee.slots and callee.slots[port].bytes > callee.processor.small_struct
    return is_large and (callee.compiler, callee.processor) == (GCC, ARM) and not callee.is_hinted


def _beyond_scratch(frame: Frame, live: Pressure) -> int:
    processor = frame.processor
    return max(0, live.integers - processor.word * processor.scratch) + max(0, live.floats - processor.float_scratch)
