"""Text in, facts or rewritten text out, in this process and with every exception left to surface."""

import sys
from pathlib import Path

from fuselens import ir
from fuselens.analysis.program import digest, link
from fuselens.analysis.subject import Options, Subject
from fuselens.frontend.outline import BuildFlags
from fuselens.rewrite.offer import Safety, actions, all_offers
from fuselens.rules.rule import all_rules
from fuselens.workspace.toolchain.targets import target_of

EXAMPLES = Path(__file__).parents[2] / "examples"
SAFE = (Safety.QUICK_FIX, Safety.REFACTORING)

sys.setrecursionlimit(20_000)


def example(name):
    return (EXAMPLES / name).read_text(encoding="utf-8")


def built_with(*arguments):
    """The flags of a file that gcc builds with these arguments, on x86-64."""
    return BuildFlags(target=target_of(["x86_64-linux-gnu-gcc", *arguments]))


class Source:
    """One file. A name that ends in .pseudo makes it pseudocode."""

    def __init__(self, text, name="case.c", flags=None, options=None):
        self.text, self.path = text, Path("/nowhere", name)
        self.flags, self.options = flags or BuildFlags(), options or Options()
        if self.path.suffix == ".pseudo":
            from fuselens.frontend.pseudocode import PseudocodeReader as Reader
        else:
            from fuselens.frontend.c import CReader as Reader
        self.outline = outline = Reader(self.path).read(text, self.flags, {})
        lowered = [(start, unit, unit.lower()) for start, unit in outline.units]
        digests = {unit.name: digest(unit.lower()) for unit in outline.header_units}
        digests |= {unit.name: digest(function) for _, unit, function in lowered}
        contexts = link(digests, outline.exposed, outline.removable, outline.mentioned)
        self.starts = {
            Subject(function, unit.lower, contexts[unit.name], self.options): start for start, unit, function in lowered
        }

    def subject(self, name=None):
        """The function of this name; by default `kernel`, or else the first."""
        by_name = {subject.function.name: subject for subject in self.starts}
        return by_name[name] if name else by_name.get("kernel") or next(iter(self.starts))

    def findings(self, code, function=None):
        (rule,) = [rule for rule in all_rules() if rule.code == code]
        return list(rule.check(self.subject(function)))

    def offers(self, name=None, safety=SAFE, function=None):
        """The enabled offers of one action, or of all, best first."""
        subject = self.subject(function)
        found = all_offers(subject) if name is None else _offers_of(subject, name)
        return [offer for offer in found if offer.build and offer.safety in safety]

    def refusals(self, name, function=None):
        return [offer.refusal for offer in _offers_of(self.subject(function), name) if not offer.build]

    def edits(self, offer, function=None):
        rewrite, start = offer.build(), self.starts[self.subject(function)]
        inside = [ir.Edit(edit.span.shifted(start), edit.text) for edit in rewrite.edits]
        return self.outline.file_edits(rewrite.includes, rewrite.unused, ir.newline_of(self.text)) + inside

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
            assert source.subject(function).function.editable, source.text
        raise AssertionError(f"the fixes do not come to an end:\n{source.text}")


def _offers_of(subject, name):
    module = f"fuselens.rewrite.actions.{name.replace('-', '_')}"
    (wanted,) = [action for action in actions() if action.__module__ == module]
    return all_offers(subject, lambda action, _: action(subject) if action is wanted else ())
