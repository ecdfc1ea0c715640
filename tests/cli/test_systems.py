"""Systems from the command line: the reference cases, and what a run writes of their fields."""

import numpy as np
import pytest
from harness import OPENCL, ROOT, Run, forward, write_problem
from reference import assert_derivatives_match, assert_matches

CASES = [f"tests/cases/{name}" for name in ("stokes-viscosity", "mixed-darcy", "dg-transport", "eddy-current")]
PROJECTIONS = """
[mesh]
box = { cells = [4, 3] }
[state.c]
space = "L2"
order = 1
[state.q]
space = "Hdiv"
order = 2
[state.p]
mean = 1
[parameter.m]
[pde]
define = { step = "where(x < 0.5, y, 3 - x)" }
residual = "(c - step)*test(c) + dot(q - [x, step], test(q)) + (p - x)*test(p)"
"""


@pytest.mark.parametrize("case", CASES)
def test_map_point_and_posterior(case, tmp_path):
    found = Run(ROOT / case / "problem.toml", tmp_path, "laplace.variance_samples=8").summary
    assert found["warnings"] == []
    assert_matches(case, found)


@pytest.mark.parametrize(("ranks", "env"), [(1, {}), (3, {}), (1, OPENCL)], ids=["cpu", "three ranks", "opencl"])
@pytest.mark.parametrize("case", CASES)
def test_derivatives(case, ranks, env):
    assert_derivatives_match(case, ranks=ranks, env=env)


def test_fields_that_jump_keep_both_values_in_the_files(tmp_path):
    run = forward(write_problem(tmp_path, PROJECTIONS), ranks=2)
    assert run.field_names("PPointData") == {"c", "q", "p", "m"}
    for piece in run.pieces():
        corners = piece["connectivity"].reshape(-1, 4)
        x, y = piece["points"][corners, 0], piece["points"][corners, 1]
        step = np.where(x.mean(axis=1, keepdims=True) < 0.5, y, 3 - x)
        np.testing.assert_allclose(piece["c"][corners], step, atol=1e-10)
        np.testing.assert_allclose(piece["q"][corners], np.stack([x, step, 0 * x], axis=-1), atol=1e-10)
        np.testing.assert_allclose(piece["p"][corners], x + 0.5, atol=1e-10)
    assert run.summary["states"] == {
        "c": {"space": "L2", "order": 1, "components": 1, "dofs": 48},
        "q": {"space": "Hdiv", "order": 2, "components": 2, "dofs": 110},
        "p": {"space": "H1", "order": 1, "components": 1, "dofs": 20},
    }
    assert run.summary["dofs"]["state"] == 178
    assert "q, Hdiv of order 2, 2 components, 110 unknowns" in run.messages


def test_a_coarse_level_keeps_the_orders_and_the_answer(tmp_path):
    text = """
        mesh.box.cells = [64, 64]
        state = { u = { order = 2 }, c = { space = "L2" } }
        parameter.m.coarsen = 3
        pde.residual = "inner(grad(u), grad(test(u))) + (u - m)*test(u) + (c - u)*test(c)"
        prior = { gamma = 1, delta = 1 }
        data = { observe = "c", points = [[0.2, 0.3], [0.7, 0.6]], value = [1, 1.1], noise_std = 0.01 }
        map.rel_tolerance = 1e-7
    """
    problem = write_problem(tmp_path, text)
    found, plain = (
        Run(problem, tmp_path / "out", f"map.method={way}").summary["map"] for way in ("newton-cg", "plain-newton-cg")
    )
    assert [level["state_dofs"] for level in found["coarse_levels"]] == [65**2 + 32**2]
    assert found["cost"] == pytest.approx(plain["cost"], rel=1e-8)
