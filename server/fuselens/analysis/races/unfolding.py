"""Turns a function with OpenMP into serial code that the memory model can run.

#pragma omp parallel for private(t)          for (int thread = 0; thread < threads; thread++) {
for (i = 0; i < n; i++) {                      int i;
  t = a[i];                             →      for (i = 0; i < n; i++) {
  s[omp_get_thread_num()] += t;                  int t;
}                                                t = a[i];
                                                 s[thread] += t;
                                             } }

Here every thread runs every iteration. `threads` adds that no two run the same one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fuselens import ir
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.memory.calls import defined_callees, summary_of
from fuselens.analysis.races import building as new
from fuselens.analysis.races.clauses import LOOP_LEAVES, Clauses, around, clauses_of, number_in
from fuselens.analysis.races.constructs import Barrier, Construct, Exclusion, Lanes, Mark, Task, Team, Unclear, Work
from fuselens.analysis.races.environment import Environment, Scope
from fuselens.analysis.races.forms import (
    associated_loops,
    atomic_cell,
    atomic_operands,
    index_of,
    is_random,
    lock_action,
    locked_runs,
    sections_of,
)
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import named

_MEMBERS = {"parallel": "thread", "teams": "team", "taskloop": "task"}
_WAITING = frozenset({"for", "loop", "sections", "single"})
"""The constructs that end in a barrier."""


@dataclass(frozen=True)
class Unfolded:
    subject: Subject
    original: Subject
    constructs: Mapping[ir.Stmt, list[Construct]]
    """Those that each statement stands for, outermost first."""
    originals: Mapping[ir.Symbol, ir.Symbol]
    """For each private copy, the variable in the user's function."""


@fact
def unfold(subject: Subject) -> Unfolded:
    unfolder, function = _Unfolder(subject), subject.function
    body = unfolder.function_body()
    unfolded = replace(function, body=body, symbols=[*function.symbols, *unfolder.symbols])
    return Unfolded(replace(subject, function=unfolded, facts={}), subject, unfolder.constructs, unfolder.originals)


def _has_orphans(subject: Subject) -> bool:
    """Whether it has a directive that all threads of its caller's team must reach."""
    for pragma in nodes_of(subject, ir.Pragma) if subject.function.name != "main" else ():
        clauses = clauses_of(subject, pragma)
        is_collective = clauses and clauses.leaves[:1] in (("for",), ("sections",), ("single",), ("barrier",))
        if is_collective and not any(one.leaves for one in around(subject, pragma)):
            return True
    return False


class _Unfolder(Environment):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._special_calls: dict[ir.Node, list[ir.Call]] = {}
        for call in (call for call in nodes_of(subject, ir.Call) if lock_action(call) or self._draws(call)):
            statement = next(one for one in ancestors(subject, call) if isinstance(parents(subject)[one], ir.Block))
            self._special_calls.setdefault(statement, []).append(call)

    def _draws(self, call: ir.Call) -> bool:
        return (
            is_random(call) and call.function is not None and call.function.name not in defined_callees(self._subject)
        )

    def function_body(self) -> ir.Block:
        function = self._subject.function
        if not _has_orphans(self._subject):
            return self._block(function.body, Scope())
        team, span = self._team("thread", None), function.name_span
        scope, first = self._entered(team, function.body, Scope(), span)
        scope, arguments = self._copied(function.parameters, scope, span, keeps_values=True)
        inside = [*first, *arguments, self._block(function.body, scope)]
        return new.block([self._loop_over(team, inside, span, function.body.span)], function.body.span)

    # Plain code

    def _block(self, block: ir.Block, scope: Scope) -> ir.Block:
        return replace(block, statements=self._statements(block.statements, scope))

    def _statements(self, statements: Sequence[ir.Stmt], scope: Scope) -> list[ir.Stmt]:
        found: list[ir.Stmt] = []
        for lock, run in locked_runs(statements):
            if lock:
                is_named = isinstance(lock, ir.Unary) and lock.operator == "&" and isinstance(lock.operand, ir.Name)
                name = scope[next(iter(named(lock)))] if is_named else None
                found.append(self._optional(self._statements(run, scope), lock.span, Exclusion("lock", name)))
            elif isinstance(run[0], ir.Pragma):
                found += self._pragma(run[0], scope)
            else:
                found += [*self._side_effects(run[0], scope), self._node(run[0], scope)]
        return found

    def _side_effects(self, statement: ir.Stmt, scope: Scope) -> Iterator[ir.Stmt]:
        """What a statement's calls do to locks and to the state of random numbers. `_node` takes those calls out."""
        for call in self._special_calls.get(statement, ()):
            if lock_action(call):
                yield self._marked(new.nothing(statement.span), Mark.SIGNAL)
            elif call.arguments:
                yield new.evaluation(new.update(self._node(call.arguments[0], scope), self._int))
            else:
                yield self._marked(new.nothing(call.span), Mark.RANDOM)

    def _node(self, node: Any, scope: Scope) -> Any:
        match node:
            case ir.Name(symbol=symbol):
                return replace(node, symbol=scope[symbol]) if symbol in scope.copies else node
            case ir.Block():
                return self._block(node, scope)
            case ir.Call(function=ir.Symbol(name=name)) if name.startswith("omp_"):
                return self._runtime_call(node, name, scope)
            case ir.Call() if self._draws(node):
                return new.call("a random number", "const", node.type, node.span)
            case ir.Call() if ir.is_scalar(node.type) and summary_of(self._subject, node).per_thread:
                # The model would take two such calls with equal arguments to give equal results.
                call = new.rebuilt(node, lambda child: self._node(child, scope))
                return new.binary(",", call, new.call("omp_get_thread_state", "const", node.type, node.span))
        return new.rebuilt(node, lambda child: self._node(child, scope))

    def _runtime_call(self, call: ir.Call, name: str, scope: Scope) -> ir.Expr:
        for team, number, size in (
            (scope.threads, "thread_num", "num_threads"),
            (scope.league, "team_num", "num_teams"),
        ):
            if team and name in (f"omp_get_{number}", f"omp_get_{size}"):
                return new.name(team.number if name.endswith(number) else team.size, call.span)
        if (name.startswith(("omp_get_", "omp_in_")) and not call.arguments) or name.endswith(("_lock", "_threads")):
            return new.call(name, "const", call.type, call.span)
        return new.rebuilt(call, lambda child: self._node(child, scope))

    # Directives

    def _pragma(self, pragma: ir.Pragma, scope: Scope) -> list[ir.Stmt]:
        clauses, span = clauses_of(self._subject, pragma), pragma.line
        if not clauses or not clauses.leaves:
            return [self._block(pragma.body, scope)] if pragma.body else []
        loops = associated_loops(self._subject, clauses)
        cause = clauses.unclear or self._misplaced(clauses, loops, scope)
        if cause:
            inside = [self._block(pragma.body, replace(scope, threads=None, league=None))] if pragma.body else []
            return [self._optional(inside, span, Unclear(cause))]
        if not pragma.body:
            return [self._marked(new.nothing(span), *self._standing_alone(clauses, scope))]
        if clauses.leaves == ("loop",) and scope.is_in_a_loop:
            return self._alone(clauses, loops[0], scope)
        bounds, outermost = self._fixed_bounds(loops[0], scope) if loops else ([], None)
        found = [*bounds, *self._leaves(clauses, clauses.leaves, scope, outermost, ())]
        waits = scope.threads is not None and clauses.leaves[0] in _WAITING
        found += self._results(clauses, scope, waits)
        if waits and scope.threads and not clauses.has("nowait"):
            found.append(self._marked(new.nothing(span), Barrier(scope.threads)))
        return found

    def _alone(self, clauses: Clauses, loop: ir.For, scope: Scope) -> list[ir.Stmt]:
        """A `loop` inside another, which the thread that meets it is taken to run."""
        return [*self._shared_loop(clauses, scope, loop, ()), *self._results(clauses, scope, is_bound=False)]

    def _misplaced(self, clauses: Clauses, loops: Sequence[ir.For], scope: Scope) -> str:
        if not loops and not LOOP_LEAVES.isdisjoint(clauses.leaves):
            return "its loops are not in the form that OpenMP asks for"
        if clauses.leaves[0] == "loop" and not (scope.threads or scope.league or scope.is_in_a_loop):
            return "it is not known which threads share the loop"
        if any(number_in(self._subject, item.detail or "1") is None for item in clauses.items("linear")):
            return "the step of a `linear` clause is not a constant"
        return ""

    def _standing_alone(self, clauses: Clauses, scope: Scope) -> list[Construct]:
        match clauses.leaves[0]:
            case "barrier" if scope.threads:
                return [Barrier(scope.threads)]
            case "barrier":
                return [Mark.TASKWAIT]
            case "taskwait":
                return [self._task(clauses)] if clauses.has("depend") else [Mark.TASKWAIT]
            case "flush":
                return [Mark.FLUSH]
        return [Mark.SIGNAL]

    def _task(self, clauses: Clauses) -> Task:
        subject = self._subject
        is_included = any(number_in(subject, one.argument("final")) for one in around(subject, clauses.pragma))
        is_deferred = clauses.leaves == ("task",) and number_in(subject, clauses.condition("task")) != 0
        return Task(clauses, is_deferred and not is_included)

    def _leaves(
        self, clauses: Clauses, leaves: Sequence[str], scope: Scope, loop: ir.For | None, teams: tuple[Team, ...]
    ) -> list[ir.Stmt]:
        """Unfolds the rest of a combined directive. `teams` share its loop or its sections."""
        pragma, leaf, rest = clauses.pragma, leaves[0] if leaves else "", leaves[1:]
        assert pragma.body
        if leaf == "target":
            inside = self._leaves(clauses, rest, Scope(scope.copies), loop, ())
            return [self._optional(inside, pragma.line, Mark.OFFLOAD)]
        if leaf in _MEMBERS:
            team = self._team(_MEMBERS[leaf], clauses)
            before = self._sized(team, clauses, leaf, scope)
            scope, first = self._entered(team, pragma.body, scope, pragma.line)
            teams += (team,) * (leaf == "taskloop" or rest[:1] == ("loop",))
            inside = [*first, *self._leaves(clauses, rest, scope, loop, teams)]
            return [*before, self._loop_over(team, inside, pragma.line, pragma.span)]
        if leaf in ("master", "masked"):
            return [self._masked(clauses, scope, self._leaves(clauses, rest, scope, loop, teams))]
        if leaf in ("for", "distribute", "loop"):
            sharers = (
                scope.league if leaf == "distribute" else scope.threads or (scope.league if leaf == "loop" else None)
            )
            teams = tuple(dict.fromkeys([*teams, *filter(None, [sharers])]))
            return self._leaves(clauses, rest, scope, loop, teams)
        scope, first = self._first_privates(clauses, scope)
        if loop:
            return [*first, *self._shared_loop(clauses, scope, loop, teams)]
        scope, more = self._privates(clauses, scope)
        return [*first, *more, *self._structured(clauses, leaf, pragma.body, scope)]

    def _structured(self, clauses: Clauses, leaf: str, body: ir.Block, scope: Scope) -> list[ir.Stmt]:
        span, teams = clauses.pragma.line, (scope.threads,) if scope.threads else ()
        if leaf == "sections":
            parts = (self._statements(part, scope) for part in sections_of(self._subject, body))
            return [self._optional(part, span, Work(clauses, teams)) for part in parts]
        inside = self._block(body, replace(scope, threads=None) if leaf == "task" else scope)
        constructs: dict[str, Construct] = {
            "single": Work(clauses, teams),
            "task": self._task(clauses),
            "taskgroup": Mark.TASKGROUP,
            "critical": Exclusion(leaf, clauses.directive.argument),
            "ordered": Exclusion(leaf),
        }
        if leaf == "atomic":
            constructs[leaf] = Exclusion(leaf, "", atomic_cell(clauses, inside), atomic_operands(clauses, inside))
        # A copied pointer leads all threads to the same memory, even if each had its own before.
        copies = (new.name(scope[one], span) for one in clauses.symbols("copyprivate") if ir.is_scalar(one.type))
        sent = (new.assignment(one, "", new.call("a copied value", "const", one.type, span)) for one in copies)
        return (
            [self._optional([inside, *map(new.evaluation, sent)], span, constructs[leaf])]
            if leaf in constructs
            else [inside]
        )

    def _masked(self, clauses: Clauses, scope: Scope, inside: list[ir.Stmt]) -> ir.Stmt:
        span, chosen = clauses.pragma.line, number_in(self._subject, clauses.argument("filter") or "0")
        if chosen is None:
            return self._optional(inside, span, Unclear("its `filter` is not a constant"))
        if not scope.threads:
            return self._optional(inside, span)
        test = new.binary("==", new.name(scope.threads.number, span), new.number(chosen, self._int, span))
        return new.when(test, inside, clauses.pragma.span)

    # Loops

    def _fixed_bounds(self, loop: ir.For, scope: Scope) -> tuple[list[ir.Stmt], ir.For]:
        """OpenMP works out a loop's start and limit once, before any iteration."""
        found, fixed, index = list[ir.Stmt](), dict[ir.Node, ir.Node](), index_of(loop)
        ends = [*ir.children(loop.test)] if isinstance(loop.test, ir.Binary) else []
        stores = (node for node in ir.walk(*filter(None, [loop.init])) if isinstance(node, ir.Assign | ir.Declarator))
        for end in (next(stores).value, *ends):
            is_plain = isinstance(end, ir.Literal) or (end and index in named(end))
            if isinstance(end, ir.Expr) and ir.is_scalar(end.type) and not is_plain:
                variable = self._variable(ir.excerpt(self._subject.function, end.span), end.type)
                found.append(new.declaration(variable, self._node(end, scope), end.span))
                fixed[end] = new.name(variable, end.span)

        return found, new.rebuilt(loop, partial(new.substituted, fixed | {loop.body: loop.body}))

    def _shared_loop(self, clauses: Clauses, scope: Scope, outermost: ir.For, teams: tuple[Team, ...]) -> list[ir.Stmt]:
        span, loops = clauses.pragma.line, [outermost, *associated_loops(self._subject, clauses)[1:]]
        counted = [*loops, *associated_loops(self._subject, clauses, "ordered")]
        indices = [index for loop in counted if (index := index_of(loop))]
        assigned = (index_of(loop) for loop in counted if isinstance(loop.init, ir.Evaluate))
        scope, first = self._copied(filter(None, assigned), scope, span)
        linear = [item for item in clauses.items("linear") if item.symbol not in indices]
        scope, moving = self._copied((item.symbol for item in linear), scope, span, keeps_values=True)
        if moving:
            self._marked(moving[0], Exclusion("reduction", clauses))
        inner, own = self._copied((item.symbol for item in linear), scope, span, keeps_values=True)
        inner, more = self._privates(clauses, replace(inner, is_in_a_loop=True), indices)
        body = self._optional([*own, *more, self._block(loops[-1].body, inner)], span)
        done = self._collapsed(loops, new.block([body], loops[-1].body.span), scope)
        for item in linear if done[-1].step else ():
            step = new.number(number_in(self._subject, item.detail or "1") or 0, self._int, span)
            move = new.assignment(new.name(scope[item.symbol], span), "+", step)
            done[-1].step = new.binary(",", done[-1].step or move, move)
        constructs: list[Construct] = [Work(clauses, teams, done)]
        constructs += [Lanes(clauses, done)] * ("simd" in clauses.leaves)
        return [*first, *moving, self._optional([self._marked(done[0], *constructs)], span)]

    def _collapsed(self, loops: list[ir.For], body: ir.Block, scope: Scope) -> list[ir.For]:
        """The loops, outermost first, with a new body in the innermost."""
        holders, done = {*loops, *ancestors(self._subject, loops[-1].body)}, list[ir.For]()
        self._refilled({loops[-1].body: body}, holders, scope, done, loops[0])
        return done

    def _refilled(
        self, bodies: dict[ir.Node, ir.Block], holders: set[ir.Node], scope: Scope, done: list[ir.For], node: ir.Node
    ) -> ir.Node:
        if node in bodies or node not in holders:
            return bodies.get(node) or self._node(node, scope)
        changed = partial(self._refilled, bodies, holders, scope, done)
        if isinstance(node, ir.For):
            done.insert(0, new.rebuilt(node, changed))
            return done[0]
        assert isinstance(node, ir.Block)
        parts = ([changed(one)] if one in holders else self._statements([one], scope) for one in node.statements)
        return replace(node, statements=[one for part in parts for one in part if isinstance(one, ir.Stmt)])
