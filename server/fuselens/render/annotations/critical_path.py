"""A function's lens: its critical path and its width."""

from collections.abc import Iterable, Iterator

from fuselens import ir
from fuselens.analysis.graph.dependences import dependence_graph
from fuselens.analysis.graph.subtasks import critical_length, width
from fuselens.analysis.graph.wording import figure
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.operators import operators
from fuselens.analysis.subject import Subject
from fuselens.plurals import counted
from fuselens.render import listing
from fuselens.render.annotation import Annotator, Lens

# A lens is made on every edit. Past these, the figures are left to the view that it opens.
_MOST_OPERATORS = 60
_MOST_ACCESSES = 400
_MOST_PAIRS = 400
_TOOLTIP = (
    "The critical path is the time of one pass with any number of workers, where {}. "
    "The width is the number of workers that the busiest step needs. Click to see the schedule."
)
_GIVEN, _GUESSED = "each operator takes its weight", "an addition takes 1 unit, a division 8 and a call 10"


def all_lenses(subject: Subject) -> Iterator[Lens]:
    function, count = subject.function, len(operators(subject))
    if not 1 < count <= listing.MAX_OPERATORS:
        return
    if function.graph or _is_cheap(subject):
        length, tasks = figure(critical_length(subject)), width(subject)
        title = f"Critical path: {counted(length, 'time unit')} · width: {counted(tasks, 'task')} at once"
    else:
        title = f"Show which of the {count} statements can run at once"
    yield Lens(function.name_span, title, view="tasks", tooltip=_TOOLTIP.format(_GIVEN if function.graph else _GUESSED))


def lenses(subject: Subject) -> Iterable[Lens]:
    """In C, the compiler and the processor overlap statements by themselves, so these figures lead to no change."""
    return () if subject.function.language is ir.Language.C else all_lenses(subject)


def _is_cheap(subject: Subject) -> bool:
    return (
        len(operators(subject)) <= _MOST_OPERATORS
        and len(function_model(subject).accesses) <= _MOST_ACCESSES
        and dependence_graph(subject).unexamined_pairs <= _MOST_PAIRS
    )


ANNOTATOR = Annotator(order=60, lenses=lenses, lens_kind="critical-path", all_lenses=all_lenses)
