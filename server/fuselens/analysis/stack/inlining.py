"""Which calls a compiler inlines."""

from collections.abc import Sequence

from fuselens.analysis.stack.demands import kept_alone
from fuselens.analysis.stack.frames import Call, Frame, Kind, Routine
from fuselens.analysis.stack.slots import Held, overlapped

_SMALL_FRAME = 256
"""gcc lets any frame grow to this."""
_ENTRY_AND_RETURN = 3
"""What a function's code has besides its body."""


def is_inlined(around: Sequence[Routine], copies: int, size: int, call: Call, callee: Routine) -> bool:
    """The caller is the last of `around`, and is inlined in those before it. Their code has `size` so far.

    The file has so many `copies` of the caller.
    """
    attributes = call.attributes
    if not attributes.isdisjoint(("noinline", "noipa", "weak")):
        return False
    if "always_inline" in attributes:
        return True
    if not callee.frame.can_inline or (callee.file != around[-1].file and "static" not in attributes):
        return False
    frames = [one.frame for one in around]
    return _pays(around[-1], copies, call, callee.frame) and _fits(frames, size, callee.frame)


def _pays(caller: Routine, copies: int, call: Call, callee: Frame) -> bool:
    growth, compiler = callee.size - call.size, callee.compiler
    if growth <= (compiler.small_with_hint if callee.is_hinted else compiler.small):
        return True
    # A `static` function that is inlined everywhere leaves no code of its own. So one that is called once always pays.
    sites = sites_in_file(caller, call)
    return sites is not None and copies * sites * growth <= callee.size + _ENTRY_AND_RETURN


def sites_in_file(caller: Routine, call: Call) -> int | None:
    """All the calls of a `static` function, if they are known."""
    written = caller.mentions.get(call.callee)
    return max(call.sites, written - call.inactive) if written else None


def _fits(around: Sequence[Frame], size: int, callee: Frame) -> bool:
    compiler = callee.compiler
    if size + callee.size > max(compiler.large, *(2 * one.size for one in (*around, callee))):
        return False
    if not (brought := _own_bytes(callee)):
        return True
    sizes = [_own_bytes(one) for one in around]
    return sum(sizes) + brought <= max(_SMALL_FRAME, compiler.frame_growth * max(1, *sizes))


def _own_bytes(frame: Frame) -> int:
    """As the inliner sees them, before the result is built in place and before any scratch is made."""
    kept = kept_alone(frame.uses) if frame.slots else set()
    slots = (slot for holder, slot in frame.slots.items() if holder in kept)
    return overlapped(frame.compiler, (Held(one) for one in slots if one.kind in (Kind.PLAIN, Kind.RETURNED)))[1]
