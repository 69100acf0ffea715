"""The generators under other builds: known to Fuselens or not, and with a header that only the compiler sees."""

from functools import partial

import pytest

from fuselens.frontend.outline import BuildFlags
from tests.support import fusion_programs, goto_programs, lifetime_programs, pipelines, target_programs
from tests.support.analyse import Source, built_with
from tests.support.branch_programs import branch_function
from tests.support.native import FMA, X87, output_under
from tests.support.seeds import batches, name_of

pytestmark = pytest.mark.generated
BATCH = 8
PUNNING = ("-O2", "-fno-strict-aliasing")
EMBEDDED = ("-O2", "-m32", "-funsigned-char", "-fshort-enums")
PUNS = {X87: ("size_t",), EMBEDDED: ("size_t",), PUNNING: ("unsigned short", "short")}


def builds(*flags):
    return pytest.mark.parametrize("build", flags, ids=" ".join)


def batches_of(size):
    return pytest.mark.parametrize("seeds", batches(size, size), ids=name_of)


def versions(source, actions):
    """The function as it is, after the best offer of each action alone, and after all quick fixes."""
    rewritten = [source.after(offer) for action in actions for offer in source.offers(action)[:2]]
    texts = (each.text for each in [source, *rewritten, source.settled()])
    return list(dict.fromkeys(text[text.index("void kernel") :] for text in texts))


def assert_alike(cases, results_of):
    changed = [case for case in cases if len(case) > 1]
    assert len(changed) >= len(cases) / 10
    results = iter(results_of([version for case in changed for version in case]))
    for original, *others in changed:
        expected = next(results)
        for version in others:
            assert next(results) == expected, f"{original}\n{version}"


@builds(X87, FMA, PUNNING)
@batches_of(BATCH)
@pytest.mark.parametrize("generate", [fusion_programs.awkward_sequence, fusion_programs.extreme_sequence])
def test_fusion(generate, seeds, build):
    sources = (Source(fusion_programs.PRELUDE + generate(seed), flags=built_with(*build)) for seed in seeds)
    cases = [versions(source, ["fuse"]) for source in sources]
    assert_alike(cases, partial(fusion_programs.results_of, run=partial(output_under, build)))


@builds(X87, FMA, PUNNING)
@batches_of(BATCH)
def test_contraction(seeds, build):
    before = dict(map(pipelines.kernel, seeds))
    after = {name: Source(text, flags=built_with(*build)).settled().text for name, text in before.items()}
    assert after != before
    old, new = (output_under(build, pipelines.program(side)).splitlines() for side in (before, after))
    assert [after[name] for name, one, other in zip(before, old, new, strict=True) if one != other] == []


@builds(X87, FMA, PUNNING)
@batches_of(BATCH // 4)
def test_storage(seeds, build):
    sources = (Source(lifetime_programs.random_program(seed), flags=built_with(*build)) for seed in seeds)
    cases = [versions(source, ["share", "split", "remove-dead"]) for source in sources]
    assert_alike(cases, partial(lifetime_programs.results_of, run=partial(output_under, build)))


@builds(X87, FMA, PUNNING)
@batches_of(BATCH // 4)
def test_control_flow(seeds, build):
    pairs = []
    for text in (generate(seed) for seed in seeds for generate in (goto_programs.goto_function, branch_function)):
        source = Source(goto_programs.PRELUDE + text, flags=built_with(*build))
        one_of_each = {offer.name: offer for offer in source.offers() if offer.name != "parallelise"}
        pairs += [(source.text, source.after(offer).text) for offer in one_of_each.values()]
    assert pairs
    bodies = [[pair[side].partition(goto_programs.PRELUDE[-20:])[2] for pair in pairs] for side in (0, 1)]
    named = ({f"f{n}": body.replace("kernel", f"f{n}") for n, body in enumerate(side)} for side in bodies)
    old, new = (output_under((*build, "-include", "string.h"), goto_programs.program(side)) for side in named)
    assert old.splitlines() == new.splitlines()


@builds(X87, EMBEDDED, FMA, PUNNING)
@batches_of(BATCH)
@pytest.mark.parametrize("knows", ["all", "the header", "the build", "neither"])
def test_programs_that_depend_on_the_build(knows, seeds, build):
    knows_build = knows in ("all", "the build")
    header = target_programs.HEADER if knows in ("all", "the header") else "#include <board.h>\n"
    flags = built_with(*build) if knows_build else BuildFlags()
    puns = PUNS.get(build, ()) if knows_build or build != PUNNING else ()
    above = fusion_programs.PRELUDE + header + target_programs.CHOICES
    sources = (Source(above + target_programs.kernel(seed, puns), flags=flags) for seed in seeds)
    cases = [versions(source, ["fuse", "contract", "remove-dead", "share"]) for source in sources]
    above = target_programs.HEADER + target_programs.CHOICES
    assert_alike(cases, partial(fusion_programs.results_of, above=above, run=partial(output_under, build)))
