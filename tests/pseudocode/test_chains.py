"""Preimages, the conjugate chain and the bounds on cells."""

from itertools import combinations

import networkx as nx
import pytest

from fuselens import ir
from fuselens.analysis.chains import cells, chain
from fuselens.analysis.refusal import Refused
from fuselens.render.annotations.chains import ANNOTATOR
from fuselens.render.view import ViewRequest, all_views
from tests.support.analyse import Source, example
from tests.support.pseudocode_programs import random_program
from tests.support.seeds import seeds


def subject_of(text):
    return Source(text, "case.pseudo").subject()


def view(text):
    return all_views()["chain"].data(subject_of(text), ViewRequest())


def test_the_example():
    data = view(example("chain.pseudo"))
    assert "; ".join(data["conjugate"]) == "v; w; F1(1,2); 3 -> y; x; F2(3,5); 6 -> z"
    assert data["cells"] == {"written": 3, "fewest": 2, "lower_bound": 2, "upper_bound": 5}
    assert data["well_organised"]
    assert [operator["images"] for operator in data["operators"]] == [[3], [3], [4, 6], [], [6], [7], []]
    assert "3 cells, 2 would do (lower bound 2, upper bound 5)" in all_views()["chain"].formats["text"](data)


def test_empty_operators_and_fetches_with_no_preimage():
    data = view("input v -> M1\nF(M1) -> M2\nG(M2) -> M2\nH(M1, M9) -> M3\noutput M3 -> y")
    assert [operator["id"] for operator in data["operators"] if operator["empty"]] == [2, 3]
    assert (data["conjugate"][3], data["well_organised"]) == ("H(1,?)", False)


def test_plain_assignments_make_a_chain_too():
    data = view("input a, b\nc = 2 * (a + n)\nc += b div 2\noutput c")
    assert data["conjugate"] == ["a,b", "'2' * (1.a + n)", "2 + (1.b div '2')", "3 -> output"]


@pytest.mark.parametrize("text", ["x = 1", "a[1] = 1\noutput a[1]", "if x\noutput x\nend if", "swap(x)\noutput x"])
def test_other_programs_are_left_alone(text):
    assert not list(ANNOTATOR.hints(subject_of(text)))
    with pytest.raises(Refused, match="no chain"):
        view(text)


def test_hints_lens_and_hover():
    subject = subject_of(example("chain.pseudo"))
    text = subject.function.text
    hints = [ir.Edit(ir.Span(hint.offset, hint.offset), f"‹{hint.label}›") for hint in ANNOTATOR.hints(subject)]
    assert ir.apply_edits(text, hints).splitlines()[5] == "‹6›F2(M1‹from 3›, M2‹from 5›) -> M3"
    (lens,) = ANNOTATOR.lenses(subject)
    assert (lens.title, lens.view) == ("Chain: 3 cells, 2 would do", "chain")
    assert "needs 2, and a cell for each value would make 5" in lens.tooltip
    hover = ANNOTATOR.hover(subject, text.index("F2")).markdown
    assert f"preimages [3](offset:{text.index('F1')}), [5]" in hover
    assert "ancestors [1]" in hover and "`v; w; F1(1,2); 3 -> y; x; F2(3,5); 6 -> z`" in hover


def test_random_chains_against_a_search_of_their_text():
    for seed in seeds(100):
        subject = subject_of(random_program(seed, "chain"))
        found = chain(subject)
        sides = [link.operator.text.replace("→", "->").split(" -> ") for link in found.links.values()]
        arcs = nx.DiGraph()
        arcs.add_nodes_from(found.links)
        for number, (source, _) in enumerate(sides, 1):
            stores = {target: earlier for earlier, (_, target) in enumerate(sides[: number - 1], 1)}
            arcs.add_edges_from((earlier, number) for cell, earlier in stores.items() if cell in source)
        outputs = {number for number, (source, _) in enumerate(sides, 1) if source.startswith("output")}
        for number, link in found.links.items():
            assert link.preimages == sorted(arcs.predecessors(number))
            assert found.ancestors(number) == sorted(nx.ancestors(arcs, number))
            assert link.empty == outputs.isdisjoint({number, *nx.descendants(arcs, number)})
        values = sorted(set(found.links) - outputs)
        clashes = nx.Graph((u, v) for u, v in combinations(values, 2) if v < max(arcs.successors(u), default=0))
        counted = cells(found)
        assert counted.fewest == max(map(len, nx.find_cliques(clashes)), default=1)
        assert counted.lower_bound <= counted.fewest <= counted.written <= counted.upper_bound == len(values)
