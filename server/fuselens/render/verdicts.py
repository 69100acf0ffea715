"""A loop's verdict as a short label, as a sentence and as JSON."""

from collections.abc import Iterator
from itertools import chain

from fuselens import ir
from fuselens.analysis.memory.access import WORLD
from fuselens.analysis.polyhedral.telling import tell
from fuselens.analysis.polyhedral.witness import Instance, Witness
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.races.judgement import Status, judgement
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, Verdict, verdicts
from fuselens.render.annotation import LONGEST_HINT
from fuselens.render.conditions import conditional
from fuselens.render.fitting import cut, naming
from fuselens.render.pragmas import UNCHECKED, pragma_json, pragma_labels, pragma_sentence
from fuselens.render.view import Json

_LONGEST_NAME = LONGEST_HINT - len("not parallel because of ")


def _accumulators(function: ir.Function, verdict: Verdict) -> list[str]:
    return [*dict.fromkeys(ir.excerpt(function, reduction.target.span, 20) for reduction in verdict.reductions)]


def _labels(function: ir.Function, verdict: Verdict) -> Iterator[str]:
    """Ways to put it, the most telling first."""
    if verdict.kind is Kind.UNKNOWN:
        yield "not known to be parallel"
    elif verdict.kind is Kind.CARRIED:
        if verdict.dependence:
            region = verdict.dependence.sink.location.region
            cause = "side effects" if region.roots == WORLD else cut(region.name, _LONGEST_NAME)
            if (verdict.distance or 1) > 1:
                yield f"not parallel because of {cause} (distance {verdict.distance})"
            yield f"not parallel because of {cause}"
        yield "not parallel"
    elif verdict.assumptions:
        yield from conditional(verdict.kind.value, verdict.assumptions)
    else:
        if verdict.reductions:
            yield naming("reduction into", _accumulators(function, verdict))
        yield verdict.kind.value


def sentence(function: ir.Function, verdict: Verdict) -> str:
    condition = f" if {verdict.condition}" if verdict.assumptions else ""
    reused = ", ".join(f"`{area.region.name}`" for area in verdict.work_areas if area.variable)
    copies = f", once each has its own copy of {reused}" if reused else ""
    match verdict.kind:
        case Kind.PARALLEL:
            return f"Parallel{condition}: {verdict.reason or 'no iteration depends on another'}{copies}."
        case Kind.REDUCTION:
            names = ", ".join(f"`{name}`" for name in _accumulators(function, verdict))
            return f"A reduction{condition}: iterations share only what accumulates in {names}{copies}."
        case Kind.CARRIED:
            return f"Not parallel: {verdict.reason}."
    return f"Not known to be parallel: {verdict.reason}."


def hint_label(subject: Subject, verdict: Verdict) -> str:
    """Under an OpenMP directive, what matters is whether that is right."""
    judged, labels = judgement(subject, verdict.loop), _labels(subject.function, verdict)
    if judged and judged.status is Status.UNCHECKED:
        labels = chain((f"{label}; {UNCHECKED}" for label in labels), [UNCHECKED])
    elif judged:
        labels = pragma_labels(judged)
    return next(plain for label in labels if len(plain := label.replace("`", "")) <= LONGEST_HINT)


def sentences(subject: Subject, verdict: Verdict) -> list[str]:
    """That on the loop's directive, if it has one, and that on the loop itself."""
    judged, text = judgement(subject, verdict.loop), sentence(subject.function, verdict)
    return [pragma_sentence(judged), f"Without OpenMP: {text[0].lower()}{text[1:]}"] if judged else [text]


def _dependence_kind(verdict: Verdict) -> str | None:
    if verdict.dependence:
        return verdict.dependence.kind
    return "control" if verdict.kind is Kind.CARRIED else None


def witness_json(function: ir.Function, witness: Witness) -> Json:
    def end(instance: Instance) -> Json:
        return {
            "access": describe(function, instance.access).replace("`", ""),
            "writes": instance.access.writes,
            "iterations": list(instance.iterations),
            "indices": dict(instance.named),
            "if": [test.text(function) for test in instance.tests],
        }

    return {
        "sizes": dict(witness.sizes),
        "cell": witness.cell or None,
        "source": end(witness.source),
        "sink": end(witness.sink),
        "text": tell(function, witness),
    }


def verdicts_json(subject: Subject) -> list[tuple[ir.Span, Json]]:
    function = subject.function
    return [
        (
            verdict.loop.header,
            {
                "keyword": {ir.For: "for", ir.While: "while"}.get(type(verdict.loop), "do"),
                "verdict": verdict.kind.value,
                "conditions": [assumption.text for assumption in verdict.assumptions],
                "distance": verdict.distance,
                "message": " ".join(sentences(subject, verdict)),
                "pragma": (judged := judgement(subject, verdict.loop)) and pragma_json(judged),
                "dependence": _dependence_kind(verdict),
                "witness": verdict.witness and witness_json(function, verdict.witness),
            },
        )
        for verdict in verdicts(subject)
    ]
