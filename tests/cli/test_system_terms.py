"""The terms and conditions of systems, against solutions that their spaces hold exactly."""

import json

import numpy as np
import pytest
from harness import forward, verify, write_problem

SHAPES = {"triangle": [3, 2], "quadrilateral": [3, 2], "tetrahedron": [2, 2, 1], "hexahedron": [2, 2, 2]}


def problem_of(folder, states, pde, element="quadrilateral", observe="u", **fields):
    """`fields` are written to the output, and the sensors read `observe`."""
    tables = "".join(f"[state.{name}]\n{keys}\n" for name, keys in states.items())
    shown = ", ".join(f'{name} = "{expression}"' for name, expression in fields.items())
    cells = SHAPES[element]
    return write_problem(
        folder,
        f"""
[mesh]
box = {{ cells = {cells}, element = "{element}", upper = {[1.5, 1, 0.7][: len(cells)]} }}
{tables}
[parameter.m]
[pde]
{pde}
[prior]
gamma = 1
delta = 4
[data]
observe = "{observe}"
synthetic = {{ points = 8, relative_noise = 0.05, truth = "0.3*x" }}
[output]
fields = {{ {shown} }}
""",
    )


def largest(run, name):
    return max(np.abs(piece[name]).max() for piece in run.pieces())


def refusal(problem):
    return forward(problem, status=2).messages


TAYLOR_HOOD = {"u": "order = 2\ncomponents = 2", "p": "order = 1"}
STOKES = """
residual = "2*exp(m)*inner(sym(grad(u)), sym(grad(test(u)))) - p*div(test(u)) - div(u)*test(p)"
[[pde.dirichlet]]
field = "u"
on = {on}
value = ["y*(1-y)", "0"]
"""


@pytest.mark.parametrize("ranks", [1, 3])
def test_enclosed_flow_has_the_mean_pressure_that_is_asked_for(ranks, tmp_path):
    states = TAYLOR_HOOD | {"p": "order = 1\nmean = 5"}
    problem = problem_of(tmp_path, states, STOKES.format(on='"all"'), "triangle", error="p - 5 + 2*(x - 0.75)")
    run = forward(problem, ranks=ranks)
    assert largest(run, "error") < 1e-10
    assert "already fix" not in run.messages
    assert "do not balance" not in run.messages
    assert run.summary["dofs"]["state"] == 2 * 7 * 5 + 4 * 3


def test_enclosed_flow_without_a_mean_is_refused(tmp_path):
    messages = refusal(problem_of(tmp_path, TAYLOR_HOOD, STOKES.format(on='"all"')))
    assert "nothing fixes the level of p" in messages
    assert "mean = 0" in messages


def test_a_mean_that_is_not_needed_is_warned_of(tmp_path):
    states = TAYLOR_HOOD | {"p": "order = 1\nmean = 0"}
    assert "already fix the level of p" in forward(problem_of(tmp_path, states, STOKES.format(on='"left"'))).messages


@pytest.mark.parametrize(("value", "warns"), [('["x", "0"]', True), ("[1, 0]", False)])
def test_fluxes_that_do_not_balance_are_warned_of(value, warns, tmp_path):
    pde = STOKES.format(on='"all"').replace('["y*(1-y)", "0"]', value)
    run = forward(problem_of(tmp_path, TAYLOR_HOOD | {"p": "order = 1\nmean = 0"}, pde))
    assert ("test(p) do not balance" in run.messages) == warns


def test_cells_that_nothing_joins_are_warned_of(tmp_path):
    pde = 'residual = "inner(grad(u), grad(test(u))) + (u - m)*test(u)"'
    assert "no term joins its cells" in forward(problem_of(tmp_path, {"u": 'space = "L2"\norder = 1'}, pde)).messages


def test_the_lowest_order_of_hdiv_is_explained(tmp_path):
    problem = problem_of(tmp_path, {"u": 'space = "Hdiv"\norder = 0'}, 'residual = "dot(u, test(u))"')
    assert "start at 1, which is the element that some libraries call RT0" in refusal(problem)


def test_a_field_without_an_equation_is_refused(tmp_path):
    pde = STOKES.format(on='"left"').replace(" - div(u)*test(p)", "")
    assert "does not hold test(p)" in refusal(problem_of(tmp_path, TAYLOR_HOOD, pde))


def test_newton_converges_in_each_field_whatever_its_units(tmp_path):
    """The small field starts far from its root, and the third is zero."""
    pde = """
residual = '''1e-16*(big - 1e16*(1 + x + m))*test(big) + ((1e9*u)^3 + 1e9*u - 10)*test(u)
              + (zero - (1e9*u - 2))*test(zero)'''
"""
    states = {"big": "order = 1", "u": 'space = "L2"\norder = 0', "zero": "order = 1"}
    run = forward(problem_of(tmp_path, states, pde, error="1e9*u - 2"))
    assert largest(run, "error") < 1e-11
    assert largest(run, "zero") < 1e-11


DARCY = """
residual = "exp(-m)*dot(u, test(u)) - p*div(test(u)) - div(u)*test(p)"
[[pde.dirichlet]]
field = "u"
on = "left"
value = "-2*exp(m)"
[[pde.dirichlet]]
field = "u"
on = ["right", "top", "bottom"{more}]
value = {flux}
"""


@pytest.mark.parametrize("element", SHAPES)
def test_normal_traces_as_numbers_and_vectors_may_hold_the_parameter(element, tmp_path):
    is_solid = len(SHAPES[element]) == 3
    flux = ["2*exp(m)", "-exp(m)", "0"][: 3 if is_solid else 2]
    pde = DARCY.format(more=', "front", "back"' if is_solid else "", flux=json.dumps(flux))
    states = {"u": 'space = "Hdiv"\norder = 2', "p": 'space = "L2"\norder = 1\nmean = 0'}
    problem = problem_of(tmp_path, states, pde, element, "p + u[1]", error="p + 2*(x - 0.75) - (y - 0.5)")
    ranks = 3 if element == "tetrahedron" else 1
    assert largest(forward(problem, ranks=ranks), "error") < 1e-10
    assert verify(problem, ranks=ranks)["passed"]


def test_tangential_traces_may_hold_the_parameter_and_facets_a_vector_field(tmp_path):
    pde = """
define = { exact = "[1 - y, x + z, 2 - y]" }
residual = "(1 + 0.1*inner(curl(u), curl(u)))*inner(curl(u), curl(test(u))) + exp(m)*dot(u - exact, test(u))"
[[pde.facet]]
residual = "avg(exp(m))/face_size*dot(jump(u), jump(test(u))) + dot(jump(curl(u)), jump(curl(test(u))))"
[[pde.dirichlet]]
on = "all"
value = "exp(m)*exact"
"""
    problem = problem_of(tmp_path, {"u": 'space = "Hcurl"'}, pde, "tetrahedron", error="u - exact")
    assert largest(forward(problem, "mesh.refine=1", ranks=3), "error") < 1e-10
    assert verify(problem, ranks=3)["passed"]


PENALTY = """
define = { exact = "x^2 - y^2 + x*y", k = "exp(m)*(1 + 0.1*(u - exact)^2)" }
residual = "k*inner(grad(u), grad(test(u)))"
[[pde.facet]]
residual = '''40/face_size*jump(u)*jump(test(u)) - dot(avg(k*grad(u)), n)*jump(test(u))
              - dot(avg(k*grad(test(u))), n)*jump(u)'''
[[pde.boundary]]
on = "all"
residual = "80/face_size*(u - exact)*test(u) - k*dot(grad(u), n)*test(u) - k*dot(grad(test(u)), n)*(u - exact)"
"""
BROKEN = {"u": 'space = "L2"\norder = 2'}


@pytest.mark.parametrize("element", SHAPES)
def test_nonlinear_interior_penalty_holds_a_quadratic(element, tmp_path):
    problem = problem_of(tmp_path, BROKEN, PENALTY, element, error="u - exact")
    ranks = 3 if element == "triangle" else 1
    run = forward(problem, ranks=ranks)
    assert largest(run, "error") < 1e-10
    assert "swapped" not in run.messages
    assert verify(problem, ranks=ranks)["passed"]


def test_the_size_of_a_face_is_the_root_of_its_area(tmp_path):
    """Each cell's value is the integral over its faces."""
    pde = """
residual = "(u + m)*test(u)"
[[pde.facet]]
residual = "-2*avg(test(u))/face_size^2"
[[pde.boundary]]
on = "all"
residual = "-test(u)/face_size^2"
"""
    problem = problem_of(tmp_path, {"u": 'space = "L2"\norder = 0'}, pde, "tetrahedron", faces="u*1.5*0.7/24")
    assert forward(problem).cell_fields()["faces"] == pytest.approx(4, rel=1e-12)


def test_a_continuous_field_may_have_jumps_of_its_gradient(tmp_path):
    pde = """
residual = "1e-3*exp(m)*inner(grad(u), grad(test(u))) + (grad(u)[0] - 1)*test(u)"
[[pde.facet]]
residual = "0.1*face_size^2*exp(m)*dot(jump(grad(u)), n)*dot(jump(grad(test(u))), n)"
[[pde.dirichlet]]
on = "all"
value = "x + y"
"""
    problem = problem_of(tmp_path, {"u": "order = 2"}, pde, "triangle", error="u - x - y")
    assert largest(forward(problem), "error") < 1e-10
    assert verify(problem, ranks=2)["passed"]


@pytest.mark.parametrize("term", ["avg(u)*jump(test(u))", "n[0]*jump(u)*jump(test(u))", "x*n[1]*avg(test(u))"])
def test_a_density_that_depends_on_the_order_of_the_sides_is_warned_of(term, tmp_path):
    problem = problem_of(tmp_path, BROKEN, PENALTY + f'[[pde.facet]]\nresidual = "0.01*{term}"\n')
    (warning,) = forward(problem).summary["warnings"]
    assert "pde.facet[1].residual" in warning
    assert "sides of a face are swapped" in warning


def test_upwinding_by_a_condition_does_not_depend_on_that_order(tmp_path):
    upwind = "n[0]*where(n[0] > 0, avg(u) + jump(u)/2, avg(u) - jump(u)/2)*jump(test(u))"
    problem = problem_of(tmp_path, BROKEN, PENALTY + f'[[pde.facet]]\nresidual = "{upwind}"\n')
    assert forward(problem).summary["warnings"] == []


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ('residual = "u*jump(test(u))"', "u has two values on a face"),
        ('residual = "grad(m)[0]*jump(u)*jump(test(u))"', "the gradient of m has two values"),
        ('on = "left"\nresidual = "jump(u)*jump(test(u))"', "on the outer boundary"),
    ],
)
def test_sides_that_are_missing_or_do_not_exist_are_refused(term, said, tmp_path):
    assert said in refusal(problem_of(tmp_path, BROKEN, f"{PENALTY}[[pde.facet]]\n{term}\n"))
