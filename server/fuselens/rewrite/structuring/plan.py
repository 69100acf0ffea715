"""The passes of structuring, in order."""

from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.price import count_statements
from fuselens.rewrite.draft.printing import edit_for
from fuselens.rewrite.offer import Rewrite
from fuselens.rewrite.structuring.counting import complete_loops
from fuselens.rewrite.structuring.cycles import close_cycles
from fuselens.rewrite.structuring.entries import expose_marks
from fuselens.rewrite.structuring.flags import declare_flags
from fuselens.rewrite.structuring.forward import remove_jumps, restore_leaves
from fuselens.rewrite.structuring.polish import polish
from fuselens.rewrite.structuring.reach import set_aside_unreachable
from fuselens.rewrite.structuring.reading import read
from fuselens.rewrite.structuring.scopes import mend_scopes
from fuselens.rewrite.structuring.setting import Setting


@dataclass(frozen=True)
class Plan:
    subject: Subject
    body: t.Body
    place: t.Place
    renames: list[ir.Edit]
    includes: tuple[str, ...]
    flags: int

    @property
    def growth(self) -> int:
        """In statements."""
        bodies = t.all_bodies(self.body)
        disabled = sum(t.needs_disabling(body.items, place) for body in bodies for place in range(len(body.items)))
        return t.size(self.body.items) + disabled - count_statements(self.subject.function.body)

    def build(self) -> Rewrite:
        return Rewrite([edit_for(self.subject, self.body.items, self.place, self.renames)], self.includes)


@fact
def structured(subject: Subject) -> Plan:
    """A function whose jumps are all plain, without them and not yet printed. Raises `Refused`."""
    try:
        return _planned(subject)
    except RecursionError:
        raise Refused("the result would be nested too deeply") from None


def _planned(subject: Subject) -> Plan:
    setting = Setting(subject)
    body, place = read(subject)
    expose_marks(body, subject.function)
    set_aside_unreachable(body)
    close_cycles(body, setting)
    restore_leaves(body, {})
    returns_nothing = isinstance(subject.function.result, ir.VoidType)
    remove_jumps(body, [t.Leave("return")] if returns_nothing else None, setting)
    polish(body, "return" if returns_nothing else "", setting)
    complete_loops(body, setting)
    renames, includes = mend_scopes(body, setting) if setting.in_c else ([], ())
    return Plan(subject, body, place, renames, includes, declare_flags(body, setting))
