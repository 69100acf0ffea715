"""What the user is told of a hazard."""

from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.rounding.courses import Course
from fuselens.analysis.subject import Subject

_LIFTS_CONTRACTION = "`-ffp-contract=off` in the build, or a target without fused multiply-add, lifts this"
_LIFTS_EXCESS = "`-msse2 -mfpmath=sse` in the build, or a target without the x87, lifts this"
EARLY = ", since the compiler may work it out early"


class Hazard(Refused):
    """The rewrite is right but for the last bits of a result."""

    def is_within(self, spans: Iterable[ir.Span]) -> bool:
        return any(all(span.covers(place) for place, _ in self.related) for span in spans)


class Folding(Hazard):
    """It comes from the library's rounding, and not from the machine's."""


def _quoted(subject: Subject, node: ir.Node) -> str:
    return f"`{ir.excerpt(subject.function, node.span)}`"


def hazard_in(subject: Subject, course: Course, where: str = "") -> Hazard:
    origin, end = course.origin, next(iter(course.ends), None)
    related = [(origin.span, "the value" if course.excess else "the product")]
    related += [(end.span, "its use" if course.excess else "the sum")] if end else []
    way = f" on its way into {_quoted(subject, end)}" if end else ""
    means, lifts = (
        ("excess precision", _LIFTS_EXCESS) if course.excess else ("a fused multiply-add", _LIFTS_CONTRACTION)
    )
    return Hazard(
        f"{means} could change how {_quoted(subject, origin)} is rounded{way}{where}; {lifts}", origin.span, related
    )


def hazard_of_sharing(subject: Subject, one: Course, other: Course) -> Hazard:
    hazard = hazard_in(subject, one, f", since the compiler may share it with {_quoted(subject, other.origin)}")
    hazard.related = [*hazard.related, (other.origin.span, "the like product")]
    return hazard


def hazard_of_rounding(subject: Subject, value: ir.Node) -> Hazard:
    return Hazard(
        f"excess precision could change how {_quoted(subject, value)} is rounded; {_LIFTS_EXCESS}", value.span
    )


def hazard_of_folding(subject: Subject, call: ir.Call, where: str = "") -> Hazard:
    cause = (
        f"the compiler may work out {_quoted(subject, call)} itself{where}, and round it better than the library does"
    )
    return Folding(cause, call.span, [(call.span, "the call")])
