"""Every action that is offered on pseudocode keeps the program's results under the reference interpreter."""

import random
import re

import pytest

from fuselens.analysis.chains import cells, chain
from fuselens.render.view import ViewRequest, all_views
from tests.support.analyse import Source, example
from tests.support.interpreter import assert_same_results
from tests.support.pseudocode_programs import FAMILIES, random_program
from tests.support.seeds import seeds


def assert_faithful(before, after):
    """The same results, with no comment lost and the same line ends."""
    assert_same_results(before, after)
    assert set(re.findall(r"# note\d+", before)) <= set(re.findall(r"# note\d+", after)), f"{before}\n----\n{after}"
    assert "\r\n" not in before or "\n" not in after.replace("\r\n", ""), after


@pytest.mark.generated
@pytest.mark.parametrize("family", FAMILIES)
def test_each_action_alone_and_all_quick_fixes_in_turn(family):
    tried = 0
    for seed in seeds(21)[:: len(FAMILIES)]:
        source = Source(random_program(seed, family), "case.pseudo")
        every = source.offers()
        one_of_each = {offer.name: offer for offer in random.Random(seed).sample(every, len(every))}
        for offer in one_of_each.values():
            assert_faithful(source.text, source.after(offer).text)
            tried += 1
        assert_faithful(source.text, source.settled().text)
    assert tried


def test_the_example_chain_ends_with_two_cells():
    fixed = Source(example("chain.pseudo"), "chain.pseudo").settled()
    assert cells(chain(fixed.subject())).written == 2
    assert_faithful(example("chain.pseudo"), fixed.text)


@pytest.mark.generated
def test_quick_fixes_leave_a_chain_with_the_fewest_cells():
    for seed in seeds(30):
        fixed = Source(random_program(seed, "chain"), "case.pseudo").settled()
        counted = cells(chain(fixed.subject()))
        assert counted.written == counted.fewest, fixed.text


def test_the_example_loop_is_retimed_from_five_cells_to_three():
    source = Source(example("retime.pseudo"), "retime.pseudo")
    fixed = source.settled()
    costs = [all_views()["traffic"].data(each.subject(), ViewRequest())["before"]["cost"] for each in (source, fixed)]
    assert costs == [5, 3]
    assert_faithful(source.text, fixed.text)


@pytest.mark.parametrize("series", ["1:n", "1, …, n", "1,2,...,n", "1, 2, . . . , n"])
@pytest.mark.parametrize("shift", ["- 1", "+ 1"])
def test_a_range_as_papers_print_it_fuses_like_any_other(series, shift):
    loops = "for i = {0}\n  a[i] = b[i]\nend for\nfor i = {0}\n  c[i] = a[i {1}]\nend for\n"
    after = Source(loops.format(series, shift), "case.pseudo").settled("fuse")
    assert after.text.count("end for") == 1
    assert_same_results(loops.format("1, n", shift), after.text)


@pytest.mark.parametrize("blanks", ["  ", "\t", "\u00a0"])
def test_blanks_after_a_comment_do_not_double_it(blanks):
    loops = ["for i = 1, n", "  a[i] = c[i]", "end for", "for i = 1, n", "  b[i] = a[i]", "end for"]
    text = "".join(f"{line}  # note{number}{blanks}\n" for number, line in enumerate(loops))
    fixed = Source(text, "case.pseudo").settled().text
    assert fixed.count("for i") == 1
    assert sorted(re.findall(r"note\d", fixed)) == [f"note{number}" for number in range(6)]
