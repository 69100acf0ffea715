"""`show traffic`: array reads and writes as written, in the model of the fixed code, and in that code itself."""

from collections.abc import Callable, Iterable

from fuselens import ir
from fuselens.analysis.contraction.sizes import shrunk_size, whole_size
from fuselens.analysis.flow import statements
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.retiming.loops import loop_cost
from fuselens.analysis.subject import Subject
from fuselens.analysis.traffic import Traffic, as_written
from fuselens.analysis.traffic.footprint import footprint
from fuselens.analysis.traffic.formula import Formula
from fuselens.analysis.traffic.trips import Trips
from fuselens.render.listing import line_of, table
from fuselens.render.traffic import STAGES, caveats, contractible, improvable, in_the_model, meaning_of
from fuselens.render.view import Json, Spelling, View, ViewRequest
from fuselens.transform.actions import contract, fuse, retime, share
from fuselens.transform.offer import Offer, Safety, best_first


def _data(subject: Subject, request: ViewRequest) -> Json:
    function = subject.function
    if function.graph:
        raise Refused("a graph has no arrays")
    fused = _settled(subject, fuse.offers, retime.offers)
    # Sharing ranks last, since the other fixes may remove the arrays that it would join.
    contracted = _settled(subject, contract.offers, fuse.offers, retime.offers)
    shared = _settled(contracted, share.offers)
    emitted = _settled(shared, contract.offers, fuse.offers, retime.offers, share.offers)
    saved = footprint(contracted) - footprint(shared)
    for found in contractible(subject):
        saved += whole_size(subject, found.temporary) - shrunk_size(
            subject, found.temporary, found.windows, found.width
        )
    trips = Trips(subject)
    stages = {
        "before": _as_it_stands(subject, trips),
        "after": _stage(
            fused,
            trips.named(subject, in_the_model(subject, (function.body,), improvable(subject))),
            footprint(subject) - saved,
        ),
        "emitted": _as_it_stands(emitted, trips),
    }
    return {
        "line": line_of(subject, request, function.name_span),
        "weights": {"read": subject.options.read_energy, "write": subject.options.write_energy},
        **stages,
        "unknowns": [
            {"name": name, "line": line_of(subject, request, loop.header) if loop else None, "text": header}
            for name, loop, header in trips.used
        ],
    }


def _settled(subject: Subject, *actions: Callable[[Subject], Iterable[Offer]]) -> Subject:
    while subject.function.editable:
        fixes = (offer for action in actions for offer in action(subject) if offer.safety is Safety.QUICK_FIX)
        best = min(fixes, key=best_first, default=None)
        if best is None or best.build is None:
            break
        subject = subject.rewritten(best.build().edits)
    return subject


def _as_it_stands(subject: Subject, trips: Trips) -> Json:
    traffic = as_written(subject, function_model(subject).accesses)
    return _stage(subject, trips.named(subject, traffic), footprint(subject))


def _stage(subject: Subject, traffic: Traffic, size: Poly) -> Json:
    is_c = subject.function.language is ir.Language.C
    return {
        "reads": traffic.reads.value,
        "writes": traffic.writes.value,
        "exact": traffic.reads.exact and traffic.writes.exact,
        "energy": traffic.energy(subject.options),
        "cost": sum(loop_cost(subject, loop) for loop in statements(subject) if isinstance(loop, ir.Loop)),
        "bytes": Formula(size).value if is_c else None,
    }


def _text(data: Json) -> str:
    measures = [name for name in ("reads", "writes", "energy", "cost", "bytes") if data["before"][name] is not None]
    rows = [[name, *(str(data[stage][name]) for stage in STAGES)] for name in measures]
    weights = data["weights"]
    notes = [
        f"energy: an estimate in relative units, reads x {weights['read']:g} + writes x {weights['write']:g}",
        "cost: values kept across iterations" + "; bytes: of temporary arrays" * ("bytes" in measures),
        *caveats(data, f"; {Spelling.of(data).set} gives a size a value"),
        *map(meaning_of, data["unknowns"]),
    ]
    return "\n".join([*table([["", *STAGES.values()], *rows]), "", *notes, ""])


VIEW = View("traffic", "array reads, writes and energy before and after the quick fixes", _data, {"text": _text})
