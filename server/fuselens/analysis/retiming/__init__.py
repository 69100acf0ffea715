"""The delays that keep the fewest values alive, found exactly.

Every constraint bounds a difference of two integers, so the problem is the dual of a minimum-cost flow.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import networkx as nx

Constraint = tuple[int, int, int]
"""`(u, v, least)`: the delay of v exceeds that of u by at least `least`."""
Value = tuple[int, Sequence[tuple[int, int]], int]
"""A producer, its consumers with their distances, and a weight."""


def cost_of(values: Iterable[Value], delays: Sequence[int]) -> int:
    """Each value is kept for as many iterations as its latest consumer lags behind its producer."""
    return sum(
        weight * max([0, *(distance + delays[consumer] - delays[producer] for consumer, distance in uses)])
        for producer, uses, weight in values
    )


def cheapest_shifts(count: int, constraints: Iterable[Constraint], values: Iterable[Value]) -> list[int] | None:
    """The delays of least `cost_of`, or None if the constraints contradict each other.

    Among equally cheap delays it takes those of least total magnitude, and among these the latest.
    """
    delays = _solve(count, frozenset(constraints), tuple((p, tuple(uses), weight) for p, uses, weight in values))
    return None if delays is None else list(delays)


@lru_cache(maxsize=4096)
def _solve(count: int, constraints: frozenset[Constraint], values: tuple[Value, ...]) -> tuple[int, ...] | None:
    unshifted = (0,) * count
    if all(least <= 0 for _, _, least in constraints) and not cost_of(values, unshifted):
        return unshifted
    if nx.negative_edge_cycle(_network(constraints)):
        return None
    bounds, prices = _linear_program(count, constraints, values)
    network = _network(bounds)
    nx.set_node_attributes(network, prices, "demand")
    _, flow = nx.network_simplex(network)
    # The optima are the delays at which every bound that carries flow is tight.
    tight = [(v, u, arc["weight"]) for u, v, arc in network.edges(data=True) if flow[u][v]]
    latest = nx.single_source_bellman_ford_path_length(_network([*bounds, *tight]).reverse(copy=False), -1)
    return tuple(latest[operator] for operator in range(count))


def _linear_program(
    count: int, constraints: frozenset[Constraint], values: tuple[Value, ...]
) -> tuple[list[Constraint], Counter[int]]:
    """Bounds on differences, and each variable's price. Variable -1 is zero; each maximum is one more variable."""
    bounds, prices = sorted(constraints), Counter[int]()
    for operator in range(count):
        positive_part = count + operator
        bounds += [(operator, positive_part, 0), (-1, positive_part, 0)]
        prices.update({positive_part: 2, operator: -1, -1: -1})
    # A unit of cost must outweigh the pull of all the magnitudes together.
    for last_use, (producer, uses, weight) in enumerate(values, 2 * count):
        bounds += [(consumer, last_use, distance) for consumer, distance in [(producer, 0), *uses]]
        prices.update({last_use: weight * (count + 1), producer: -weight * (count + 1)})
    return bounds, prices


def _network(bounds: Iterable[Constraint]) -> nx.DiGraph:
    network = nx.DiGraph()
    network.add_weighted_edges_from((u, v, -least) for u, v, least in sorted(bounds, key=lambda bound: bound[2]))
    return network
