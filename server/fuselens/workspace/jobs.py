"""What a worker can be asked. Jobs and their results are plain data, with offsets from the start of the function.

The server imports this module too, so whatever loads islpy or networkx is imported only inside `run`.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from fuselens import ir
from fuselens.analysis.inlining.bodies import Dependant
from fuselens.analysis.program import Digest, digest
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.render.annotation import Hint, Hover, Lens, all_annotators
from fuselens.render.fitting import fitted
from fuselens.render.view import Json, ViewRequest, all_views
from fuselens.rules import not_analysed
from fuselens.rules.rule import Finding, Level, all_rules
from fuselens.transform.offer import (
    Deferred,
    Offer,
    Rewrite,
    Safety,
    actions,
    best_first,
    is_asked_for,
    offer_for,
    place_of,
    ranked,
)
from fuselens.workspace import validation
from fuselens.workspace.failure import Failure, WrongRewrite, attempt
from fuselens.workspace.project import DEFAULT_TIME_LIMIT
from fuselens.workspace.settings import unknown
from fuselens.workspace.subjects import Inputs, function_of, subject_of

R = TypeVar("R", covariant=True)
_T = TypeVar("_T")


class Job(Generic[R]):
    @property
    def seconds(self) -> float:
        """The processor time that it may take."""
        return DEFAULT_TIME_LIMIT

    @property
    def topic(self) -> Hashable:
        """Jobs with one topic are quicker in one worker."""
        return None

    def run(self) -> R:
        raise NotImplementedError


@dataclass(frozen=True)
class FunctionJob(Job[R]):
    inputs: Inputs

    @property
    def seconds(self) -> float:
        return self.inputs.seconds

    @property
    def topic(self) -> Hashable:
        return self.inputs.key


@dataclass(frozen=True)
class Summarise(FunctionJob[Digest]):
    is_called: bool

    def run(self) -> Digest:
        return digest(function_of(self.inputs), self.is_called)


@dataclass(frozen=True)
class Report:
    findings: tuple[tuple[Finding, Level], ...] = ()
    failures: tuple[Failure, ...] = ()
    whole: bool = False
    """Every rule ran to its end."""
    misses_declarations: bool = False


@dataclass(frozen=True)
class Check(FunctionJob[Report]):
    levels: tuple[tuple[str, Level], ...]

    def run(self) -> Report:
        subject = subject_of(self.inputs)
        levels = {rule.code: rule.level_in(subject.function) for rule in all_rules()} | dict(self.levels)
        failures: list[Failure] = []
        broken = not_analysed.is_broken(subject.function)
        rules = [
            rule for rule in ([not_analysed.RULE] if broken else all_rules()) if levels[rule.code] is not Level.OFF
        ]
        # A rule may also say what it has skipped, under the code for that.
        found = (self._levelled(each, levels) for each in _results([rule.check for rule in rules], subject, failures))
        findings = [(_with_guesses(finding, subject), level) for finding, level in found if level is not Level.OFF]
        is_whole = not (broken or failures)
        return Report(tuple(findings), tuple(failures), is_whole, not_analysed.misses_declarations(subject))

    def _levelled(self, finding: Finding, levels: Mapping[str, Level]) -> tuple[Finding, Level]:
        """A level that the user has set holds for every finding of the code, in the editor too."""
        if any(code == finding.code for code, _ in self.levels):
            return replace(finding, is_worth_doing=False), levels[finding.code]
        return finding, finding.default_level or levels[finding.code]


def _with_guesses(finding: Finding, subject: Subject) -> Finding:
    if not subject.function.guesses or finding.code == not_analysed.CODE:
        return finding
    guesses = ", and ".join(subject.function.guesses)
    return replace(finding, message=f"{finding.message.removesuffix('.')}. This assumes that {guesses}.")


class ListVerdicts(FunctionJob[list[tuple[ir.Span, Json]]]):
    """Each loop's header and verdict. Apart from `Check`, so that running out of time here costs no finding."""

    def run(self) -> list[tuple[ir.Span, Json]]:
        from fuselens.render.verdicts import verdicts_json

        return verdicts_json(subject_of(self.inputs))


@dataclass(frozen=True)
class Annotations:
    hints: Sequence[Hint] = ()
    lenses: Sequence[Lens] = ()
    failures: Sequence[Failure] = ()


@dataclass(frozen=True)
class Annotate(FunctionJob[Annotations]):
    """Apart from `Check`, so that diagnostics never wait for it."""

    hints: bool
    lenses: bool
    lens_kinds: tuple[tuple[str, bool], ...] = ()

    def run(self) -> Annotations:
        subject = subject_of(self.inputs)
        failures: list[Failure] = []
        hints = _results([each.hints for each in all_annotators() if self.hints], subject, failures)
        choices = dict(self.lens_kinds)
        sources = [each.lenses_under(choices.get(each.lens_kind)) for each in all_annotators() if self.lenses]
        lenses = _results(sources, subject, failures)
        if not subject.function.editable or subject.function.guesses:  # No action is safe.
            lenses = [lens for lens in lenses if not lens.offer]
        return Annotations(hints, fitted(subject, lenses), failures)


def _results(
    features: Iterable[Callable[[Subject], Iterable[_T]] | None], subject: Subject, failures: list[Failure]
) -> list[_T]:
    return [result for each in features if each for result in attempt(partial(each, subject), _name(each), failures)]


@dataclass(frozen=True)
class Action:
    """An `Offer` without the closure that builds it."""

    name: str
    key: str
    kind: str
    safety: Safety
    title: str
    span: ir.Span
    code: str
    refusal: str | None
    order: tuple[Any, ...]
    """Sorts the best first, across functions."""
    also_fixes: tuple[tuple[str, ir.Span], ...]
    inlines: bool
    joins: bool


@dataclass(frozen=True)
class ListActions(FunctionJob[tuple[list[Action], list[Failure]]]):
    request: ir.Span | None = None
    """Asks for the deferred actions there. They have a job of their own, so that a slow one costs no other."""

    def run(self) -> tuple[list[Action], list[Failure]]:
        offers, failures = offers_of(subject_of(self.inputs), self.request)
        return [_action(offer) for offer in offers], failures


def _action(offer: Offer) -> Action:
    refusal = None if offer.build else offer.refusal
    order = best_first(offer)[:-1]
    return Action(
        offer.name,
        offer.key,
        offer.kind,
        offer.safety,
        offer.title,
        offer.span,
        offer.code,
        refusal,
        order,
        offer.also_fixes,
        offer.inlines,
        offer.join is not None,
    )


@fact
def _listed(subject: Subject) -> tuple[list[Offer], list[Deferred], list[Failure]]:
    failures: list[Failure] = []
    found = _results(actions() if subject.function.editable else [], subject, failures)
    offers = ranked(subject, (one for one in found if isinstance(one, Offer)))
    return offers, [one for one in found if isinstance(one, Deferred)], failures


@fact
def _worked_out(subject: Subject, deferred: Deferred) -> tuple[list[Offer], list[Failure]]:
    failures: list[Failure] = []
    return ranked(subject, attempt(deferred.offers, "a loop transformation", failures)), failures


def offers_of(subject: Subject, request: ir.Span | None = None) -> tuple[list[Offer], list[Failure]]:
    """With a request, the deferred offers that it asks for; without one, all the others."""
    offers, deferred, failures = _listed(subject)
    if request is None:
        return offers, failures
    found = [_worked_out(subject, one) for one in deferred if is_asked_for(one.span, request)]
    return [offer for offers, _ in found for offer in offers], [
        failure for _, failures in found for failure in failures
    ]


@dataclass(frozen=True)
class Build(FunctionJob[Rewrite]):
    """Every rewrite that claims to keep behaviour is run beside the old code before it is handed out."""

    key: str
    callees: validation.Callees = field(compare=False)
    dependants: tuple[Dependant, ...] = ()

    def run(self) -> Rewrite:
        from fuselens.validate import Answer

        subject = subject_of(self.inputs)
        offers = (offer for request in (None, place_of(self.key)) for offer in offers_of(subject, request)[0])
        offer = offer_for(self.key, offers)
        if offer is None or offer.build is None:
            raise Refused(offer.refusal if offer else "it no longer applies")
        rewrite, new = self._built(subject, offer)
        if not new.editable:
            raise Refused("the rewritten function would not parse")
        if offer.safety is not Safety.ASSUMING:
            result = validation.validated(subject.function, new, subject.context, self.callees)
            if result.answer is Answer.DIFFERS:
                raise WrongRewrite(f'"{offer.title}" would change what `{new.name}` does: {result.detail}')
        return replace(rewrite, edits=tuple(rewrite.edits))

    def _built(self, subject: Subject, offer: Offer) -> tuple[Rewrite, ir.Function]:
        if subject.function.language is ir.Language.PSEUDOCODE:
            from fuselens.workspace import listings

            if found := listings.built(self.inputs.unit, subject, self.key, lambda one, at: offers_of(one, at)[0]):
                return found
        assert offer.build
        rewrite = offer.build()
        if offer.inlines and subject.bodies:
            from fuselens.transform.inlining.writing import with_dependants_retired

            subject = replace(subject, lower=subject.bodies.lower)
            rewrite = with_dependants_retired(subject, rewrite, self.dependants)
        return rewrite, subject.rewritten(rewrite.edits).function


@dataclass(frozen=True)
class Describe(FunctionJob[tuple[list[Hover], list[Failure]]]):
    offset: int

    def run(self) -> tuple[list[Hover], list[Failure]]:
        subject = subject_of(self.inputs)
        failures: list[Failure] = []

        def section(hover: Callable[[Subject, int], Hover | None]) -> list[Hover]:
            return attempt(lambda: filter(None, [hover(subject, self.offset)]), _name(hover), failures)

        return [hover for each in all_annotators() if each.hover for hover in section(each.hover)], failures


class FindHeaders(FunctionJob[list[ir.Span]]):
    """Those of the loops that the user wrote."""

    def run(self) -> list[ir.Span]:
        loops = ir.find(ir.Loop, function_of(self.inputs).body)
        return [loop.header for loop in loops if loop.origin is ir.Origin.WRITTEN]


@dataclass(frozen=True)
class Highlight(FunctionJob[list[ir.Span]]):
    offset: int

    def run(self) -> list[ir.Span]:
        subject = subject_of(self.inputs)
        sources = [each.highlights for each in all_annotators() if each.highlights]
        found = (attempt(partial(each, subject, self.offset), _name(each), []) for each in sources)
        return sorted({span for spans in found for span in spans})


@dataclass(frozen=True)
class Show(FunctionJob[Json | str]):
    view: str
    format: str
    request: ViewRequest

    def run(self) -> Json | str:
        from fuselens.render.showing import shown

        if self.view not in all_views():
            raise Refused(unknown("view", self.view, all_views()))
        if self.format not in (formats := _formats(self.view)):
            raise Refused(f"`{self.view}` has no {self.format} format; choose from {', '.join(formats)}")
        return shown(all_views()[self.view], self.format, subject_of(self.inputs), self.request)


class ListViews(Job[list[Json]]):
    def run(self) -> list[Json]:
        return [
            {"name": name, "summary": view.summary, "formats": _formats(name)} for name, view in all_views().items()
        ]


def _formats(view: str) -> list[str]:
    from fuselens.render import pictures

    return [*all_views()[view].formats, "json", *pictures.formats(view)]


def _name(feature: Callable[..., object]) -> str:
    return feature.__module__.removeprefix("fuselens.")
