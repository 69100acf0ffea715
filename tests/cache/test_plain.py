"""The form in which questions and answers are kept."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from fuselens import ir
from fuselens.analysis.context import Context, Trait
from fuselens.rules.rule import Level
from fuselens.workspace.cache import plain
from fuselens.workspace.failure import Failure
from fuselens.workspace.jobs import Annotate, Check, ListActions, ListVerdicts, Report, Summarise
from fuselens.workspace.stack import Measure
from tests.support.analyse import Source, example

CALLS = """enum { N = 64 };
struct image { int w; float *p; };
static void scale(struct image *m, int row) { for (int j = 0; j < m->w; j++) m->p[row * N + j] *= 2; }
void all(struct image *m) { float t[N]; for (int i = 0; i < N; i++) scale(m, i); }
"""


def fingerprint(value):
    return plain.Fingerprints().of(value)


def test_values_come_back_with_their_types():
    shared = ir.Span(1, 2)
    values = [1, True, 1.0, None, "é\udcff\0", b"\xff", Path("/a"), range(-1, 2**70), Level.HINT, shared, shared]
    values += [Trait.FORKS | Trait.FLOATS, {(1,): [frozenset([2])], "a": {3}}, ()]
    back = plain.decode(plain.encode(values))
    assert [(type(each), each) for each in back] == [(type(each), each) for each in values]
    assert back[9] is back[10]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.c", CALLS + example("fuse_plain.c")), ("a.pseudo", example("retime.pseudo"))],
    ids=["c", "pseudocode"],
)
def test_each_kind_of_job_and_its_result_are_plain(name, text):
    inputs = [function.inputs for function in Source(text, name).revision.functions]
    kinds = [(Summarise, True), (Check, ()), (Annotate, True, True), (ListVerdicts,), (ListActions,), (Measure,)]
    jobs = [kind(each, *more) for each in inputs for kind, *more in kinds]
    assert len({fingerprint(job) for job in jobs}) == len(jobs)
    for job in jobs:
        assert fingerprint(job) == fingerprint(pickle.loads(pickle.dumps(job)))
        assert plain.decode(plain.encode(result := job.run())) == result


def test_all_that_a_result_depends_on_is_in_its_key():
    (inputs, _) = (function.inputs for function in Source(CALLS).revision.functions)
    others = [
        replace(inputs, seconds=1),
        replace(inputs, key=b"other"),
        replace(inputs, context=Context(recursive=True)),
        replace(inputs, options=replace(inputs.options, sizes=(("n", 1),))),
    ]
    jobs = [Check(each, ()) for each in (inputs, *others)] + [Check(inputs, (("data-race", Level.OFF),))]
    assert len({fingerprint(job) for job in jobs}) == len(jobs)


def test_a_fingerprint_ignores_the_order_of_a_set_and_nothing_else():
    assert list(frozenset([0, 8])) != list(frozenset([8, 0]))
    assert fingerprint(frozenset([0, 8])) == fingerprint(frozenset([8, 0]))
    unlike = [(0, 8), (8, 0), [0, 8], ("0", "8"), ("0,8",), ((0,), 8), (False, 8), ir.Span(0, 8)]
    assert len(set(map(fingerprint, unlike))) == len(unlike)


def test_what_was_cut_short_is_not_encoded():
    with pytest.raises(plain.Incomplete):
        plain.encode(Report(failures=(Failure("it takes more than the time limit"),)))


@pytest.mark.parametrize(
    "name",
    [
        "builtins:open",
        "pathlib:Path",
        "fuselens.workspace.text:Path",
        "fuselens.workspace.text:read_text",
        "fuselens.__main__:main",
    ],
)
def test_decoding_calls_nothing_that_is_not_a_record_of_ours(name):
    with pytest.raises((KeyError, TypeError, plain.NotPlain)):
        plain.decode(json.dumps([0, [name], [[0, -1]], [__file__]]).encode())
