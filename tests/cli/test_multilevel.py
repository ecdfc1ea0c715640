"""Coarse levels and sensitivities change the work, and not the answer."""

import pytest
from harness import MAP, ROOT, Run, small_problem, write_problem

PLAIN = 'map.method="plain-newton-cg"'
# Each kind of parameter moves between the levels in its own way.
MANY_KINDS = """
[mesh]
box = { cells = [64, 64] }
regions = { west = "x < 0.5", east = "x > 0.5" }
[state.u]
order = 2
[parameter.field]
[parameter.cells]
space = "L2"
coarsen = 1
[parameter.source]
coarsen = 2
[parameter.zones]
regions = ["west", "east"]
[parameter.level]
space = "constant"
[parameter.flux]
on = "top"
[pde]
residual = "exp(field + cells + zones)*inner(grad(u), grad(test(u))) - source*test(u)"
[[pde.boundary]]
on = "top"
residual = "flux*test(u)"
[[pde.dirichlet]]
on = ["left", "right"]
value = "level*x"
[prior.field]
std = 0.4
correlation_length = 0.5
[prior.cells]
std = 0.3
[prior.source]
covariance = "exp(-3*r)"
[prior.zones]
covariance = [[0.1, 0.05], [0.05, 0.2]]
[prior.level]
std = 0.1
mean = 1
[prior.flux]
std = 0.3
correlation_length = 0.5
[data.synthetic]
[data.points]
synthetic = { points = 40, relative_noise = 0.02 }
[data.zones]
average = "region"
on = ["west", "east"]
noise_std = 0.01
[output]
probes = [[0.3, 0.6]]
"""


def both_ways(problem, folder, *settings, ranks=1):
    """The MAP stage by default and by plain Newton-CG, which must agree."""
    fast = Run(problem, folder / "fast", *settings, ranks=ranks).summary
    plain = Run(problem, folder / "plain", *settings, PLAIN).summary
    assert plain["map"]["coarse_levels"] == []
    assert (fast["warnings"], fast["notes"]) == (plain["warnings"], plain["notes"])
    for key in ("cost", "reference_gradient_norm"):
        assert fast["map"][key] == pytest.approx(plain["map"][key], rel=1e-8)
    for probe, wanted in zip(fast["probes"], plain["probes"], strict=True):
        assert probe["map"] == pytest.approx(wanted["map"], abs=1e-5)
    return fast["map"], plain["map"]


def level_sizes(found):
    return [level["state_dofs"] for level in found["coarse_levels"]]


def test_every_kind_of_parameter_is_carried_up(tmp_path):
    fast, plain = both_ways(write_problem(tmp_path, MANY_KINDS + MAP), tmp_path, ranks=2)
    assert level_sizes(fast) == [65**2]
    assert fast["fine_solves"] < plain["fine_solves"]


def test_a_lower_order_stands_in_for_a_mesh_on_which_a_region_vanishes(tmp_path):
    # The strip holds the centres of one column of fine cells, and of no coarse one.
    strip = ["mesh.box.cells=[64,64]", 'mesh.regions={strip="abs(x - 32.5/64) < 0.001"}']
    term = '[[pde.region]]\non = "strip"\nresidual = "u*test(u)"\n'
    fast, plain = both_ways(small_problem(tmp_path, stages=MAP + term), tmp_path, *strip, ranks=2)
    assert level_sizes(fast) == [65**2]
    assert fast["fine_solves"] < plain["fine_solves"]


def test_independent_cells_keep_their_mesh_and_converge_in_fewer_solves(tmp_path):
    settings = ["mesh.box.cells=[64,64]", 'parameter.m={space="L2"}', "prior={std=1}"]
    fast, plain = both_ways(small_problem(tmp_path, stages=MAP), tmp_path, *settings)
    assert fast["coarse_levels"][0]["cost"] == pytest.approx(fast["cost"], rel=0.05)
    assert fast["fine_solves"] < plain["fine_solves"]


def test_a_nonlinear_problem_on_a_mesh_that_cannot_be_halved(tmp_path):
    residual = 'pde.residual="exp(m)*(1 + u^2/4)*inner(grad(u), grad(test(u))) - 4*test(u)"'
    fast, plain = both_ways(small_problem(tmp_path, stages=MAP), tmp_path, "mesh.box.cells=[63,65]", residual)
    assert level_sizes(fast) == [64 * 66]
    assert fast["fine_solves"] < plain["fine_solves"]


def test_the_benchmark_needs_few_fine_solves(tmp_path):
    settings = ["mesh.box.cells=[16,16,16]", "laplace.rank=1", "laplace.variance_samples=2"]
    found = Run(ROOT / "benchmarks/cube/problem.toml", tmp_path, *settings).summary["map"]
    assert found["gradient_norm"] <= 1e-6 * found["reference_gradient_norm"]
    assert level_sizes(found) == [17**3]
    assert found["fine_solves"] <= 90


def test_few_readings_give_the_gauss_newton_spectrum_for_one_solve_each(tmp_path):
    problem, kind = small_problem(tmp_path), 'laplace.hessian="gauss-newton"'
    by_readings = Run(problem, tmp_path / "all", kind).summary["laplace"]
    by_actions = Run(problem, tmp_path / "two", kind, "laplace.rank=2").summary["laplace"]
    assert by_readings["fine_solves"] == 8
    assert by_actions["fine_solves"] == 2 * by_actions["hessian_actions"]
    assert by_readings["eigenvalues"][:2] == pytest.approx(by_actions["eigenvalues"], rel=1e-6)
