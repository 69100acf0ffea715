"""Removes a temporary array by working each value out again where it is read."""

from collections.abc import Hashable

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.places import statement_around
from fuselens.analysis.contraction.recomputation import Recipe
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.purity import is_pure
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.contraction.insertion import inserted
from fuselens.rewrite.contraction.shrink import declaration_of, scalar_names, typed, undeclared
from fuselens.rewrite.declarations import remove
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Binding, Offset, copy_of, substitute


def recompute(subject: Subject, found: Contraction, recipe: Recipe) -> list[ir.Edit]:
    array, type_ = found.temporary.symbol.name, found.temporary.element_type
    names, edges = scalar_names(subject, array, len(recipe.sightings)), _edge_names(subject, array, recipe)
    additions: dict[ir.Stmt, Code] = {}
    if edges:
        first = statement_around(subject, found.home, found.temporary.elements[0])
        additions[first] = declaration_of(subject, type_, list(edges.values()))
    edits = {edge.element.span: name for edge, name in edges.items()}
    made: list[tuple[ir.Node, Hashable, str]] = []
    for read in sorted(recipe.sightings, key=lambda use: (use.original.statement.span.start, use.position[-1].offset)):
        statement, seen = read.original.statement, recipe.sightings[read]
        around = ancestors(subject, statement)
        in_sight = {value: name for block, value, name in made if block in around}
        name = next((edges[one.edge] for one in seen if one.always), in_sight.get((read.position, seen)))
        if name is None:
            name = names[len(in_sight)]
            made.append((around[0], (read.position, seen), name))
            # The declaration's type makes the conversion that storing the value made.
            value = _value(subject, recipe, read, edges)
            additions.setdefault(statement, []).extend(dialect(subject).assign(typed(type_, name), value))
        if edits.setdefault(read.element.span, name) != name:
            raise Refused("a macro reads the array at more than one place", read.element.span)
    changes = [ir.Edit(span, text) for span, text in edits.items()]
    gone = remove(subject, _emptied(subject, set(recipe.stores)))
    return inserted(subject, additions, [*changes, *gone, *undeclared(subject, found.temporary)])


def _edge_names(subject: Subject, array: str, recipe: Recipe) -> dict[Use, str]:
    return dict(zip(recipe.edges, dialect(subject).fresh_names([f"{array}_edge"] * len(recipe.edges)), strict=True))


def _value(subject: Subject, recipe: Recipe, read: Use, edges: dict[Use, str]) -> str:
    if layout(subject).comments_in(recipe.value.span):
        raise Refused("a comment would be repeated", recipe.value.span)
    edits = substitute(subject, recipe.value, recipe.index, *_index_at(subject, recipe, read))
    value = " ".join(line.strip() for line in layout(subject).cut(recipe.value.span, edits))
    if recipe.sightings[read] and recipe.value.type != read.element.type:
        value = f"({read.element.type.spelling})({value})"
    for edge, _, _ in recipe.sightings[read]:
        ours, theirs = (copy_of(subject.function, use.element.index, Binding.SUM) for use in (read, edge))
        value = f"{ours} == {theirs} ? {edges[edge]} : {value}"
    return value


def _index_at(subject: Subject, recipe: Recipe, read: Use) -> tuple[Offset, Offset | None]:
    """The index at which the producer writes the element that is read; also with the index's type, if that differs."""
    nest, written = recipe.nest, recipe.producer.position[-1]
    assert nest.range
    travel = ((read.position[-1] - written) * written.coefficient(nest.counter) * nest.range.step).number
    if read.original.nest is nest and travel is not None:
        return Offset(recipe.index.name, travel), None
    subscript = Offset.of(subject.function, recipe.producer.element.index)
    if subscript.base != recipe.index.name:
        raise Refused("the subscript is more than the index and a constant", recipe.producer.element.span)
    index = Offset.of(subject.function, read.element.index) + -subscript.constant
    if read.element.index.type == recipe.index.type:
        return index, None
    cast = Offset(f"({recipe.index.type.spelling}){index.text(Binding.PREFIX)}", 0, Binding.PREFIX)
    return (cast if subscript.constant else index), cast


def _emptied(subject: Subject, doomed: set[ir.Stmt]) -> set[ir.Stmt]:
    """With an `if` in the place of its statements, where they all go."""
    for block in {parents(subject)[statement] for statement in doomed}:
        branch = parents(subject).get(block)
        if isinstance(branch, ir.If) and not branch.otherwise and doomed.issuperset(branch.then.statements):
            is_plain = branch.origin is ir.Origin.WRITTEN and is_pure(subject, branch.test)
            if is_plain and not any(ir.find(ir.Index, branch.test)):
                return _emptied(subject, doomed.difference(branch.then.statements) | {branch})
    return doomed
