"""Optimisers, bounds, total variation and the rarer kinds of data from a problem file, on ranks and devices."""

import numpy as np
import pytest
from harness import OPENCL, ROOT, Run, verify, write_problem

PROBLEM = """
    mesh.box.cells = [12, 12]
    state.u.order = 1
    parameter.m.order = 1
    pde.residual = "exp(m)*inner(grad(u), grad(test(u))) - 8*test(u)"
    pde.dirichlet = [{ on = "all", value = "1 + x" }]
    output.probes = [[0.4, 0.5], [0.9, 0.1]]
    map.rel_tolerance = 1e-8
    [data]
    synthetic.truth = "where((x - 0.4)^2 + (y - 0.55)^2 < 0.06, 1, 0)"
    wells = { synthetic.points = 12, noise_std = 0.005, noise.student_t = 4 }
    rays = { observe = "m", integral = "ray", synthetic.points = "rays.csv", noise_std = 0.02 }
    image = { axes = [[0.2, 0.8, 1.1], [0.3, 0.7]], noise = { multiplicative = true, covariance = "1e-4*exp(-r)" } }
    top = { over = "boundary", on = "top", observe = "m", noise_std = 0.1 }
"""
RAYS = "x,y,x_end,y_end\n-1,0.5,2,0.6\n0.5,-1,0.5,2\n0,0,1,1\n"
SMOOTH, EDGES = "prior={gamma=0.3, delta=2}", 'prior={kind="total-variation", weight=3, smoothing=0.1}'
BOUNDS = ("parameter.m.lower=0", "parameter.m.upper=0.8")
WAYS = {
    "trust-region": (SMOOTH, "map.method=trust-region"),
    "lbfgs": (SMOOTH, "map.method=lbfgs"),
    "projected-newton": (SMOOTH, *BOUNDS),
    "primal-dual-newton": (EDGES, *BOUNDS),
}


@pytest.fixture
def problem(tmp_path):
    return write_problem(tmp_path, PROBLEM, rays_csv=RAYS)


def answer(summary):
    return [summary["map"]["cost"], summary["map"]["active_bounds"], *(probe["map"] for probe in summary["probes"])]


@pytest.mark.parametrize(
    ("method", "how"),
    [("projected-newton", {"ranks": 3}), ("primal-dual-newton", {"ranks": 3}), ("primal-dual-newton", {"env": OPENCL})],
)
def test_other_hardware_gives_the_same_answer(method, how, problem, tmp_path):
    alone, other = (Run(problem, tmp_path / "out", *WAYS[method], **keys).summary for keys in ({}, how))
    assert alone["map"]["method"] == method
    assert answer(other) == pytest.approx(answer(alone), rel=1e-5, abs=1e-6)
    sets = alone["data"]["sets"]
    assert sum(fit["misfit"] for fit in sets.values()) == pytest.approx(alone["map"]["misfit"], rel=1e-12)
    assert sets["image"]["noise"] == "multiplicative, correlated"


@pytest.mark.parametrize("method", ["trust-region", "lbfgs", "primal-dual-newton"])
def test_a_resumed_search_ends_at_the_same_point(method, problem, tmp_path):
    whole = Run(problem, tmp_path / "whole", *WAYS[method]).summary
    often = ("--checkpoint-seconds", "0")
    Run(problem, tmp_path / "out", *WAYS[method], "map.max_iterations=3", options=often, status=3)
    resumed = Run(problem, tmp_path / "out", *WAYS[method], earlier=("--resume",)).summary
    assert answer(resumed) == pytest.approx(answer(whole), rel=1e-5, abs=1e-6)
    assert resumed["map"]["newton_iterations"] <= whole["map"]["newton_iterations"] + 3


def test_verify_passes_with_every_kind_of_data_in_time(problem):
    sets = [f"data.{name}.times=[0.03, 0.1]" for name in ("wells", "rays", "image", "top")]
    residual = 'pde.residual="dt(u)*test(u) + exp(m)*inner(grad(u), grad(test(u))) - 8*test(u)"'
    assert verify(problem, EDGES, residual, "time={end=0.1, steps=4, initial=1}", *sets, options=("--at", "x*y"))[
        "passed"
    ]


def test_rasters_and_tables_give_the_same_readings(tmp_path):
    text = """
        mesh.box = { cells = [4, 4], lower = [500000, 0], upper = [500002, 2] }
        state.u.order = 1
        parameter.m.order = 1
        pde.residual = "(u - m)*test(u)"
        data = { grid = ["east.asc", "north.csv"], observe = "[x - 500000, y]", noise_std = [1, 2] }
    """
    east = "ncols 3\nnrows 2\nxllcorner 500000\nyllcorner 0\ncellsize 1\nNODATA_value -1\n0.5 -1 2.5\n0.5 1.5 2.5\n"
    north = "y;x;value\n" + "".join(f"{y};{500000 + x};{y}\n" for y in (1.5, 0.5) for x in (0.5, 1.5, 2.5))
    run = Run(write_problem(tmp_path, text, east_asc=east, north_csv=north), tmp_path / "out", command="forward")
    fit = run.table("sensor_fit.csv")
    assert "left out 2 of 6 points" in run.messages
    np.testing.assert_allclose(fit["residual_0"], [0, 0, 0, np.nan], atol=1e-9)
    np.testing.assert_allclose(fit["residual_1"], 0, atol=1e-9)


def test_impedance_tomography_finds_both_bodies(tmp_path):
    summary = Run(ROOT / "examples/impedance-tomography/problem.toml", tmp_path, "mesh.box.cells=[16,16]").summary
    conductivity = summary["parameters"]["conductivity"]
    assert conductivity["relative_error"] < 0.5 * conductivity["prior_mean_relative_error"]
    assert [probe["map"] for probe in summary["probes"]] == pytest.approx([2, 0.4, 1], rel=0.15)
