"""Several states, the families of elements, and terms between cells."""

import numpy as np
import pytest
from small_problem import EXAMPLES

import infem
from infem import Box, Dirichlet, Mesh, NodeFunction, Pde, Space, Term, avg, div, dot, grad, inner, jump, test

pytestmark = pytest.mark.filterwarnings("ignore:.*(no residual holds the parameter|does not resolve the prior)")


def solved(state, pde, box=None):
    problem = infem.Problem(mesh=Mesh(box=box or Box([3, 2])), state=state, parameter={"m": Space()}, pde=pde)
    return problem, problem.forward(problem.prior_mean())


def test_enclosed_flow_has_the_mean_pressure_that_it_was_given():
    def stokes(u, p):
        return inner(grad(u), grad(test(u))) - p * div(test(u)) - div(u) * test(p)

    walls = Dirichlet(field="u", on="all", value=lambda y: [y * (1 - y), 0])
    problem, state = solved({"u": Space(order=2, components=2), "p": Space(mean=5)}, Pde(stokes, dirichlet=walls))
    assert state.size == problem.state_dofs == 2 * 35 + 12
    parts, y = problem.split(state=state), problem.coordinates("u")[:, 1]
    np.testing.assert_allclose(parts["u"], np.stack([y * (1 - y), 0 * y], axis=1), atol=1e-10)
    np.testing.assert_allclose(parts["p"], 6 - 2 * problem.coordinates("p")[:, 0], atol=1e-10)


@pytest.mark.parametrize(
    "value",
    [["-2*x", 1], "-2*x", NodeFunction(lambda x, y: [-2 * x, 1])],
    ids=["vector", "outward part", "function of the nodes"],
)
def test_a_given_flux_leaves_through_the_sides(value):
    """The pressure is x² - y."""
    pde = Pde(
        lambda q, p: dot(q, test(q)) - p * div(test(q)) - (div(q) + 2) * test(p),
        boundary=Term(lambda q, x, y, n: (x**2 - y) * dot(n, test(q)), on=["bottom", "top"]),
        dirichlet=Dirichlet(field="q", on=["left", "right"], value=value),
    )
    problem, state = solved(
        {"q": Space("Hdiv", order=3), "p": Space("L2", order=2)}, pde, Box([2, 2], element="triangle")
    )
    points = np.random.default_rng(1).random((20, 2))
    x, y = points.T
    np.testing.assert_allclose(problem.evaluate("q", points, state=state), np.stack([-2 * x, 1 + 0 * x], 1), atol=1e-10)
    np.testing.assert_allclose(problem.evaluate("p", points, state=state), x**2 - y, atol=1e-10)
    assert [(field.space, field.components) for field in problem.fields.values()] == [("Hdiv", 1), ("L2", 1), ("H1", 1)]
    assert problem.split(state=state)["q"].shape == (len(problem.coordinates("q")),)


def test_jump_and_avg_act_on_arrays_as_they_do_in_text():
    def penalty(u, m, n, face_size):
        jumps = jump(np.stack([u, test(u)])[None, :, :])[0]
        return avg(np.exp(m)) / face_size * np.sum(jumps[0] * jumps[1]) - (avg(grad(u)) @ n) @ jumps[1]

    text = "avg(exp(m))/face_size * dot(jump(u), jump(test(u))) - dot(avg(grad(u))*n, jump(test(u)))"
    cells = "inner(grad(u), grad(test(u))) + dot(u - [sin(5*x), x*y], test(u))"
    states = [
        solved({"u": Space("L2", order=1, components=2)}, Pde(cells, facet=facet))[1]
        for facet in (Term(penalty), Term(text), None)
    ]
    np.testing.assert_allclose(states[0], states[1], atol=1e-12)
    assert np.abs(states[0] - states[2]).max() > 0.01
    with pytest.raises(infem.InputError, match="jump and avg exist only on faces between cells"):
        solved({"u": Space("L2")}, Pde(lambda u: jump(u) * test(u)))


@pytest.mark.parametrize("element", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
def test_the_plan_counts_the_unknowns_of_every_family(element):
    box = Box([2, 1, 1] if "hedron" in element else [3, 2], element=element)
    for space, order in ("L2", 0), ("L2", 2), ("Hcurl", 1), ("Hcurl", 3), ("Hdiv", 1), ("Hdiv", 3):
        tables = {"state": {"u": Space(space, order=order)}, "parameter": {"m": Space()}}
        given = {
            "prior": infem.Prior(gamma=1, delta=1),
            "data": infem.Data(synthetic=infem.Synthetic(truth=0, points=1), observe="m", noise_std=1),
        }
        problem = infem.Problem(
            mesh=Mesh(box=box), pde=Pde("inner(u, test(u))", quadrature_degree=2 * order), **tables, **given
        )
        assert problem.plan()["dofs"]["state"] == problem.state_dofs


def test_a_loaded_system_is_drawn():
    problem = infem.load(EXAMPLES / "mixed-darcy/problem.toml", ["mesh.box.cells=[4,2]"])
    assert problem.state == {"q": Space("Hdiv", order=1), "p": Space("L2", order=0)}
    state = problem.forward(problem.prior_mean())
    image = infem.plot.field(problem, "p", state=state, resolution=16).images[0].get_array()
    np.testing.assert_allclose(image, np.tile(np.repeat([7, 5, 3, 1], 4) / 8, (8, 1)), atol=1e-10)
    np.testing.assert_allclose(infem.plot.field(problem, "q", state=state, resolution=4).images[0].get_array(), 0.5)
