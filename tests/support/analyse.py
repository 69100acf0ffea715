"""Text in, findings or rewritten text out, by the path that the editor and the command line take.

Only the workers are missing: each job runs in this process, so that any exception surfaces.
"""

import asyncio
import sys
from functools import cached_property
from pathlib import Path

from pytest import MonkeyPatch

from fuselens import ir, validate
from fuselens.analysis.subject import Options
from fuselens.frontend.outline import BuildFlags
from fuselens.rules.rule import all_rules
from fuselens.transform.offer import Safety
from fuselens.workspace import comparing, queries, subjects, validation
from fuselens.workspace.memo import Memo
from fuselens.workspace.project import Configuration
from fuselens.workspace.reading import in_workers
from fuselens.workspace.revision import Revision
from fuselens.workspace.text import SUFFIXES, Text
from fuselens.workspace.toolchain.targets import target_of
from tests.support import snapshots

EXAMPLES = Path(__file__).parents[2] / "examples"
STEPS = ("interchange", "distribute", "tile", "jam", "promote")
DEFERRED = (*STEPS, "interleave", "optimise", "parallelise", "vectorise")
SAFE = (Safety.QUICK_FIX, Safety.REFACTORING)

sys.setrecursionlimit(20_000)
_run = asyncio.new_event_loop().run_until_complete


def example(name):
    return (EXAMPLES / name).read_text(encoding="utf-8")


def built_with(*arguments):
    """The flags of a file that gcc builds with these arguments, on x86-64."""
    return BuildFlags(target=target_of(["x86_64-linux-gnu-gcc", *arguments]))


class InlinePool:
    """Stands in for the pool of worker processes."""

    def add(self, ticket):
        ticket.finish(ticket.job.run())

    def promote(self, ticket, priority):
        pass

    async def run(self, job):
        with MonkeyPatch.context() as patch:
            patch.setenv("FUSELENS_STRICT", "1")
            return job.run()


class Source:
    """One file. A name that ends in .pseudo makes it pseudocode."""

    def __init__(self, text, name="case.c", flags=None, options=None):
        self.text, self.path = text, Path("/nowhere", name)
        self.flags, self.options = flags or BuildFlags(), options or Options()
        subjects.make_room()
        self.revision = _run(self._open())
        self.outline = self.revision.outline

    async def _open(self):
        pool, configuration = InlinePool(), Configuration(self.flags, self.options, findings=False)
        read = in_workers(self.path, SUFFIXES[self.path.suffix], pool)
        revision = Revision(Text(self.text), configuration, {}, read, Memo(pool))
        await revision.linked()
        assert not revision.failure, revision.failure
        return revision

    @cached_property
    def starts(self):
        """Each function's subject, and the offset of its text in the file."""
        return {subjects.subject_of(function.inputs): function.span.start for function in self.revision.functions}

    def _function(self, name):
        """The function of this name; by default `kernel`, or else the first."""
        by_name = {function.name: function for function in self.revision.functions}
        return by_name[name] if name else by_name.get("kernel") or self.revision.functions[0]

    def subject(self, name=None):
        start = self._function(name).span.start
        return next(subject for subject, its_start in self.starts.items() if its_start == start)

    def callees(self, name=None):
        return self.revision.callees_of(self._function(name))

    def findings(self, code, function=None):
        (rule,) = [rule for rule in all_rules() if rule.code == code]
        return list(rule.check(self.subject(function)))

    def _actions(self, name, function):
        chosen = self._function(function)
        offered, problems = _run(queries.offers(self.revision, chosen.span, deferred=name in (None, *DEFERRED)))
        assert not problems, problems
        return [each.action for each in offered if each.function is chosen and name in (None, each.action.name)]

    def offers(self, name=None, safety=SAFE, function=None):
        """The enabled actions of one name, or all of them, best first."""
        return [each for each in self._actions(name, function) if each.refusal is None and each.safety in safety]

    def refusals(self, name, function=None):
        return [each.refusal for each in self._actions(name, function) if each.refusal is not None]

    def edits(self, offer, function=None):
        edits = _run(queries.edits(self.revision, self._function(function), offer.key))
        snapshots.record(offer.title, self.text, ir.apply_edits(self.text, edits))
        return edits

    def after(self, offer, function=None):
        return self.changed(ir.apply_edits(self.text, self.edits(offer, function)))

    def changed(self, text):
        return Source(text, self.path, self.flags, self.options)

    def settled(self, name=None, safety=(Safety.QUICK_FIX,), function=None):
        """After the best offer has been applied again and again, until there is none."""
        source = self
        for _ in range(60):
            offers = source.offers(name, safety, function)
            if not offers:
                return source
            source = source.after(offers[0], function)
        raise AssertionError(f"the fixes do not come to an end:\n{source.text}")


def compared(old, new, name="case.c", flags=None, function="kernel", thorough=True):
    """The validator's result for two texts: as `fuselens compare` gives it, or else as when a fix is built."""
    before, after = Source(old, name, flags), Source(new, name, flags)
    if thorough:
        return _run(comparing.compare(before.revision, after.revision, function))[function]
    ours, theirs = (
        validation.version_of(each.subject(function).function, each.callees(function)) for each in (before, after)
    )
    return validate.compare(ours, theirs)
