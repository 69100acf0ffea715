"""A witness in the user's terms."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.memory.access import WORLD
from fuselens.analysis.polyhedral.instances import Instance
from fuselens.analysis.polyhedral.reaching import Test
from fuselens.analysis.polyhedral.witness import Witness
from fuselens.analysis.polyhedral.wording import describe

_MOST_TESTS = 3


def tell(function: ir.Function, found: Witness) -> str:
    """A clause such as "with `n` = 2, `i` = 0 writes `a[1]` and `i` = 1 reads it"."""
    source, sink, shared = found.source, found.sink, found.shared
    given = [f"`{name}` = {value}" for name, value in found.sizes]
    given += filter(None, (_index(source, at) for at in range(shared)))
    cell = f"`{found.cell}`" if found.cell else describe(function, source.access)
    if not found.cell and isinstance(source.access.node, ir.Call):
        cell = f"a cell in {cell}"
    first, second = ("writes" if end.access.writes else "reads" for end in (source, sink))
    second = "overwrites" if sink.access.writes else second
    text = f"{_who(function, source, shared)} {first} {cell} and {_who(function, sink, shared)} {second} it"
    if source.access.location.region.roots == WORLD and min(source.access.depth, sink.access.depth) > shared:
        calls = [describe(function, end.access) for end in (source, sink)]
        text = f"{_who(function, source, shared)} runs {calls[0]} and {_who(function, sink, shared)} runs "
        text += "it again" if calls[0] == calls[1] else calls[1]
    return (f"with {_listed(given)}, " if given else "") + text + _provided(function, found)


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _index(end: Instance, at: int) -> str:
    counted, value = end.access.nests[at].range, end.indices[at]
    return f"`{counted.index.name}` = {value}" if counted and value is not None else ""


def _who(function: ir.Function, end: Instance, shared: int) -> str:
    if end.access.depth <= shared:
        return describe(function, end.access)
    outer = _index(end, shared) or f"iteration {end.iterations[shared] + 1}"
    inner = list(filter(None, (_index(end, at) for at in range(shared + 1, end.access.depth))))
    return f"{outer} (at {', '.join(inner)})" if inner else outer


def _few(function: ir.Function, tests: Sequence[Test]) -> str:
    texts = list(dict.fromkeys(test.text(function) for test in tests))
    if len(texts) > _MOST_TESTS + 1:
        texts[_MOST_TESTS:] = [f"{len(texts) - _MOST_TESTS} more tests allow it"]
    return _listed(texts)


def _provided(function: ir.Function, found: Witness) -> str:
    ours, theirs = found.source.tests, found.sink.tests
    groups = (
        ([test for test in ours if test in theirs], "both times"),
        ([test for test in ours if test not in theirs], "the first time"),
        ([test for test in theirs if test not in ours], "the second time"),
    )
    parts = [f"{_few(function, tests)} {when}" for tests, when in groups if tests]
    return f", if {', and '.join(parts)}" if parts else ""
