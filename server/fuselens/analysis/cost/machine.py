"""The few figures of a processor that decide which order of loops is fastest. Times are in cycles."""

from dataclasses import dataclass
from functools import cache
from math import inf
from typing import NamedTuple

from fuselens import ir

LINE_BYTES, PAGE_BYTES = 64, 4096


class Cache(NamedTuple):
    capacity: float
    """The bytes that a loop can count on keeping in it, which is less than its size."""
    streamed: float
    """What a line that it lacks costs, where the prefetcher sees the access coming."""
    scattered: float
    """The same, where it does not."""


@dataclass(frozen=True)
class Machine:
    """The defaults stand for a desktop or server core of the last ten years."""

    vector_bytes: int = 16
    registers: int = 16
    issue_width: float = 4
    loads: float = 2
    """In one cycle. Stores are half as many."""
    arithmetic: float = 2.5
    latency: float = 3.5
    """Of a floating-point sum or product."""
    forwarding: float = 6
    """From a store to a load of the same cell."""
    division: float = 4.5
    division_latency: float = 13
    caches: tuple[Cache, ...] = (Cache(28e3, 1.5, 2.5), Cache(600e3, 2.5, 7), Cache(12e6, 6, 14))
    page_tables: tuple[tuple[int, float], ...] = ((64, 1.5), (1500, 15))
    """For each level of the TLB: its entries, and what a miss costs."""
    fresh_page: float = 600
    """What the first touch of a page from a large `malloc` costs."""
    alias_checks: float = 10
    """The most tests for overlap that the compiler puts before a vector loop. The default is gcc's."""
    unrolls_chains: bool = False
    """The compiler unrolls a loop of unknown length even where each iteration waits for the one before."""


_MICROCONTROLLER = Machine(0, 14, 1, 0.5, 1, 1, 0, 14, 14, (), (), 0)
_HOSTED = ("x86_64", "i386", "i486", "i586", "i686", "aarch64", "arm64", "powerpc64", "s390")
_VECTOR_BYTES = (("__AVX2__", 32), ("__AVX__", 32), ("__SSE2__", 16), ("__ARM_NEON", 16), ("__VSX__", 16))


@cache
def machine_of(target: ir.Target) -> Machine:
    """A build that is not known counts as one for a desktop. Compilers prefer 32 bytes even where there are 64."""
    if not target.triple:
        return Machine()
    if not (target.triple.startswith(_HOSTED) or "linux" in target.triple):
        return _MICROCONTROLLER
    macros = target.macro_names
    usual = 16 if target.triple.startswith(("x86_64", "aarch64", "arm64")) else 0
    vector_bytes = next((size for macro, size in _VECTOR_BYTES if macro in macros), usual)
    is_clang = "__clang__" in macros
    return Machine(
        vector_bytes,
        registers=16 if "86" in target.triple else 32,
        alias_checks=inf if is_clang else Machine.alias_checks,
        unrolls_chains=is_clang and "__FAST_MATH__" in target.undefined,
    )
