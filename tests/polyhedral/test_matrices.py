"""The bounds that matrices give, against every point of a small box, and against the formulas that maps are made of."""

from itertools import product
from random import Random

import islpy as isl

from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.matrices import as_number
from fuselens.analysis.polyhedral.points import holds_at, value_at
from fuselens.analysis.polyhedral.system import Premises, System, is_possible

X, Y = Atom("x", 0), Atom("y", 1, counter=True)
BOX = [at_least_zero(Poly.of(X) + 6), at_least_zero(-Poly.of(X) + 6), at_least_zero(-Poly.of(Y) + 5)]
CONSTANTS = {"/": [3], "%": [4], "div": [2], "mod": [3], ">>": [1], "&": [3], "wrap": [-4, 8]}


def computed(random, operator):
    operands = [sum_of(random, [X, Y]), *map(Poly.of, CONSTANTS.get(operator, [Y]))]
    return Atom(operator, 1, operator=operator, operands=tuple(operands))


def sum_of(random, atoms):
    return Poly({(): random.randint(-4, 4), **{(atom,): random.randint(-2, 2) for atom in atoms}})


def guard(random, atoms, depth):
    if not depth or random.random() < 0.3:
        return Guard(random.choice([">=", ">=", ">=", "="]), (sum_of(random, atoms),))
    return Guard("and" if depth % 2 else "or", tuple(guard(random, atoms, depth - 1) for _ in range(2)))


def questions():
    random = Random(1)
    for operator in [*CONSTANTS, "min", "max"] * 12:
        atoms = [X, Y, computed(random, operator)]
        yield guard(random, atoms, 2), guard(random, atoms, 3), [sum_of(random, atoms), Poly.of(atoms[2])]


def test_bounds_are_those_of_the_points_in_a_box():
    answers = []
    for premise, question, goals in questions():
        points = ({X: x, Y: y} for x, y in product(range(-6, 7), range(6)))
        inside = [point for point in points if holds_at(point, premise) and holds_at(point, question)]
        values = [[value_at(point, goal) for point in inside] for goal in goals]
        answers.append(Premises([*BOX, premise]).bounds([question], goals))
        assert answers[-1] == (tuple((min(each), max(each)) for each in values) if inside else None)
    assert 10 < answers.count(None) < len(answers) - 40


def test_without_a_box_they_are_those_of_the_formula():
    for premise, question, (goal, _) in questions():
        system = System()
        system.constraints.append(f"goal = {system.linear(goal)}")
        system.require([premise, question])
        points = isl.Set(f"{{ [{', '.join(['goal', *system.variables.values()])}] : {system.conjunction()} }}")
        expected = (
            None if points.is_empty() else ((as_number(points.dim_min_val(0)), as_number(points.dim_max_val(0))),)
        )
        assert Premises([premise]).bounds([question], [goal]) == expected


def test_guards_without_variables_or_parts():
    assert is_possible([]) and is_possible([Guard("and", ()), at_least_zero(Poly.of(0))])
    assert not is_possible([Guard("or", ())]) and not is_possible([at_least_zero(Poly.of(-1))])


def test_numbers_may_be_wider_than_a_word():
    value, large = Poly.of(X), 1 << 80
    found = Premises([at_least_zero(value * 3 + 3 * large)]).bounds([at_least_zero(-value + large)], [value])
    assert found == ((-large, large),)
