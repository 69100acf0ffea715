"""Every safe action keeps the behaviour of generated programs."""

import pytest

from fuselens import ir
from fuselens.analysis.chains import cells, chain
from fuselens.analysis.storage.allocation import allocation
from tests.support import lifetime_programs, pseudocode_programs
from tests.support.analyse import SAFE, Source
from tests.support.interpreter import assert_same_results
from tests.support.seeds import batches, name_of, seeds

pytestmark = pytest.mark.generated
BATCH = 10
ACTIONS = ("share", "split", "remove-dead")


def text_after(source, offer):
    return ir.apply_edits(source.text, source.edits(offer))


def storage_rewrites(source):
    for action in ACTIONS:
        yield from ((offer.title, text_after(source, offer)) for offer in source.offers(action))
    yield "all sharing", source.settled("share", SAFE).text


def all_rewrites(source):
    yield from ((offer.title, text_after(source, offer)) for offer in source.offers())
    yield "all quick fixes", source.settled().text


def check_batch(batch, rewrites_of):
    cases = []
    for seed in batch:
        source = Source(lifetime_programs.random_program(seed))
        assert not source.findings("uninitialised-read"), seed
        cases += [(seed, title, source.text, text) for title, text in rewrites_of(source)]
    sizes = lifetime_programs.SIZES[batch[0] // BATCH % len(lifetime_programs.SIZES)]
    results = lifetime_programs.results_of([text for case in cases for text in case[2:]], sizes)
    for (seed, title, before, after), expected, found in zip(cases, results[::2], results[1::2], strict=True):
        assert found == expected, f"seed {seed}, {title}:\n{before}\n{after}"


@pytest.mark.parametrize("batch", batches(20, BATCH), ids=name_of)
def test_storage_actions(batch):
    check_batch(batch, storage_rewrites)


@pytest.mark.parametrize("batch", batches(4, BATCH), ids=name_of)
def test_every_safe_action(batch):
    check_batch(batch, all_rewrites)


@pytest.mark.parametrize("seed", seeds(32))
def test_pseudocode(seed):
    source = Source(pseudocode_programs.random_program(seed), "case.pseudo")
    for action in ACTIONS:
        for offer in source.offers(action):
            assert_same_results(source.text, text_after(source, offer))
    assert_same_results(source.text, source.settled("remove-dead").settled("share").text)


@pytest.mark.parametrize("seed", seeds(40))
def test_a_chain_is_renamed_to_its_minimum(seed):
    source = Source(pseudocode_programs.random_program(seed, "chain"), "case.pseudo")
    links = chain(source.subject())
    if links and links.well_organised:
        fewest = cells(links).fewest
        assert allocation(source.subject()).after == fewest
        assert cells(chain(source.settled("share").subject())).written == fewest
        empty = [link.operator.span for link in links.links.values() if link.empty]
        assert [finding.span for finding in source.findings("dead-statement")] == empty
