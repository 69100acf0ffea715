"""The one walk over calls. The server runs it too, so it does without networkx."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from fuselens.analysis.digests import Digest


def reachable(starts: Iterable[str], callees: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """These functions and all that they may come to call: the nearest first, in a fixed order, and as far as asked."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for name in found:
        yield name
        if new := set(callees(name)) - seen:
            seen |= new
            found += sorted(new)


def callees_in(digests: Mapping[str, Digest]) -> Callable[[str], Iterable[str]]:
    """The direct calls of these functions. Any other function calls nothing."""
    return lambda name: [site.callee for site in digests[name].calls] if name in digests else ()
