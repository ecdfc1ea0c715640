"""Problems in time, against closed forms, finite differences and the reference cases."""

import math
import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from harness import OPENCL, ROOT, Run, decode, forward, verify, write_problem
from reference import assert_derivatives_match, assert_matches

CASES = ["tests/cases/heat-conductivity", "tests/cases/plume-initial-state"]
HARDWARE = pytest.mark.parametrize(
    ("ranks", "env"), [(1, {}), (3, {}), (1, OPENCL)], ids=["cpu", "three ranks", "opencl"]
)
DERIVATIVES = ("cost", "slope", "curvature", "gauss_newton_curvature")
ALONG = ["--at", "0.2*sin(2*x + y)", "--direction", "cos(x*y) + x"]

# The spaces hold these solutions, so all the error is that of the steps.
DIFFUSION = """
[mesh]
box = { cells = [2, 2] }
[state.u]
order = 2
[parameter.m]
[pde]
quadrature_degree = 9
define.exact = "sin(2*t + 1)*(1 + x^2 - y/2)"
define.rate = "2*cos(2*t + 1)*(1 + x^2 - y/2)"
define.f = "(1 + exact)*rate - div((1 + exact^2)*grad(exact))/20"
residual = "(dt(u + u^2/2) - f)*test(u) + (1 + u^2)*dot(grad(u), grad(test(u)))/20 + m*test(u)"
dirichlet = [{ on = "all", value = "exact" }]
[time]
end = 1
steps = 16
initial = "exact"
[data]
observe = "u - exact"
points = [[0.5, 0.5]]
times = { count = 4 }
value = [0, 0, 0, 0]
noise_std = 1
"""
VIBRATION = [
    "pde.define.exact='sin(2*t + 1)*(1 + x - y/2)'",
    "pde.define.rate='2*cos(2*t + 1)*(1 + x - y/2)'",
    "pde.residual='(dt(dt(u)) + dt(u) - rate + 4*exact + m)*test(u) + dot(grad(u), grad(test(u)))/20'",
    "time.initial_rate='rate'",
]

# The parameter is in a coefficient, a source, the boundary values, the initial state and what is observed.
EVERYWHERE = """
[mesh]
box = { cells = [3, 3] }
regions = { west = "x < 0.3" }
[state.u]
order = 2
[parameter.m]
[pde]
define.spread = "exp(m)*(1 + t)*dot(grad(u), grad(test(u)))/30 - m^2*sin(3*t)*test(u)"
residual = "dt(u + u^3/9)*test(u) + (1 + u^2)*spread"
boundary = [{ on = "top", residual = "(u - t*m)*test(u)/5" }]
dirichlet = [{ on = "left", value = "t*exp(m) + m^2" }]
[time]
end = 0.5
steps = 13
initial = "m^2 + x*m"
[prior]
gamma = 1
delta = 1
[data.synthetic]
truth = "0.4*y"
[data.points]
observe = "[u^2 + m*u, grad(u)[0]*t]"
points = [[0.3, 0.6], [0.9, 0.1]]
times = [0, 0.01, 0.25, 0.44]
noise_std = 0.01
[data.borehole]
average = "borehole"
points = [[0.1, 0.1]]
ends = [[0.8, 0.7]]
times = { count = 3, to = 0.4 }
noise_std = 0.01
[data.ray]
integral = "ray"
points = [[0.1, 0.9]]
ends = [[0.8, 0.2]]
t = 0.3
noise_std = 0.01
[data.region]
observe = "u^2"
average = "region"
on = ["west", "all"]
times = [0.1, 0.3]
noise_std = 0.01
[data.boundary]
observe = "dot(grad(u), n)*exp(m)"
average = "boundary"
on = "left"
times = [0.2, 0.21]
noise_std = 0.1
"""
WAVE = ["pde.residual='(exp(m)*dt(dt(u)) + dt(u)/2 + u^3)*test(u) + spread'", "time.initial_rate='sin(m)'"]
SCHEMES = {
    "theta": ["time.theta=0.6"],
    "bdf2": ["time.scheme='bdf2'"],
    "explicit": WAVE,
    "newmark": [*WAVE, "time.scheme='newmark'"],
}

SYSTEM = """
mesh.box.cells = [3, 3]
parameter.m = {}
prior = { gamma = 1, delta = 1 }
[data]
points = [[0.3, 0.6], [0.8, 0.2]]
times = [0.15, 0.4]
noise_std = 0.01
synthetic = { truth = "0.4*y" }
observe = "u"
[time]
end = 0.4
steps = 4
"""
SYSTEMS = {
    "navier-stokes": '''scheme = "bdf2"
        [state]
        u = { order = 2, components = 2 }
        p = { mean = 0 }
        [pde]
        residual = """dot(dt(u) + grad(u)*u, test(u)) + exp(m)*inner(grad(u), grad(test(u)))/10
            - p*div(test(u)) - div(u)*test(p)"""
        dirichlet = [{ field = "u", on = "all", value = ["16*t*y*x^2*(1 - x)^2", 0] }]''',
    "dg": """theta = 0.5
        initial = "sin(3*x)*m"
        [state.u]
        space = "L2"
        order = 1
        [pde]
        define.b = "[1, 0.5]"
        residual = "(dt(u) + exp(m)*u)*test(u) - u*dot(b, grad(test(u)))"
        facet = [{ residual = "(dot(b, n)*avg((1 + t)*u)/(1 + t) + abs(dot(b, n))/2*jump(u))*jump(test(u))" }]
        boundary = [{ on = "all", residual = "max(dot(b, n), 0)*u*test(u)" }]""",
    "maxwell": """initial = ["sin(pi*y)*m", "sin(pi*x)"]
        [state.u]
        space = "Hcurl"
        [pde]
        residual = "exp(m)*dot(dt(dt(u)), test(u)) + curl(u)*curl(test(u))"
        dirichlet = [{ on = "all", value = 0 }]""",
}

DRUM = """
mesh.box = { cells = [10, 5], upper = [1, 1] }
state.u.order = 1
parameter.m = {}
pde.residual = "dt(dt(u))*test(u) + 9*exp(m)*dot(grad(u), grad(test(u)))"
time = { end = 2, steps = 10, initial = "cos(pi*x)" }
"""


@HARDWARE
@pytest.mark.parametrize("case", CASES)
def test_derivatives_of_the_cases(case, ranks, env):
    assert_derivatives_match(case, ranks=ranks, env=env)


@pytest.mark.parametrize(("case", "ranks"), [(CASES[0], 1), (CASES[1], 1), (CASES[0], 2)])
def test_map_point_and_posterior(case, ranks, tmp_path):
    run = Run(ROOT / case / "problem.toml", tmp_path, "laplace.variance_samples=8", "output.frames=0", ranks=ranks)
    assert_matches(case, run.summary)


@pytest.mark.parametrize(
    ("settings", "order"),
    [
        (["time.theta=1"], 1),
        (["time.theta=0.5"], 2),
        (["time.scheme='bdf2'"], 2),
        (VIBRATION, 2),
        ([*VIBRATION, "time.scheme='newmark'"], 2),
    ],
    ids=["backward euler", "crank-nicolson", "bdf2", "explicit", "newmark"],
)
def test_each_scheme_converges_at_its_order(settings, order, tmp_path):
    problem = write_problem(tmp_path, DIFFUSION)
    coarse, fine = (
        forward(problem, *settings, f"time.steps={steps}", "output.frames=0").table("sensor_fit.csv")["predicted"]
        for steps in (40, 80)
    )
    assert math.log2(max(abs(coarse)) / max(abs(fine))) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_derivatives_are_exact_however_few_steps_are_kept(scheme, tmp_path):
    problem = write_problem(tmp_path, EVERYWHERE)
    whole = verify(problem, *SCHEMES[scheme], options=ALONG)
    assert whole["passed"]
    for room in 8, 30:  # the latter holds the states, but not the adjoints
        how = {"ranks": 2} if (scheme, room) == ("explicit", 30) else {}
        found = verify(problem, *SCHEMES[scheme], f"time.stored_states={room}", options=ALONG, **how)
        assert [found[key] for key in DERIVATIVES] == pytest.approx([whole[key] for key in DERIVATIVES], rel=1e-10)


def test_the_explicit_scheme_runs_through_opencl(tmp_path):
    problem = write_problem(tmp_path, DRUM + "prior = { gamma = 1, delta = 1 }\n")
    settings = ["time.steps=90", "data={ points = [[0.3, 0.4]], times = [0.5, 1], value = [0, 0], noise_std = 1 }"]
    on_cpu, on_device = (verify(problem, *settings, options=ALONG, env=env) for env in ({}, OPENCL))
    assert [on_device[key] for key in DERIVATIVES] == pytest.approx([on_cpu[key] for key in DERIVATIVES], rel=1e-10)


@pytest.mark.parametrize("name", SYSTEMS)
def test_derivatives_of_systems(name, tmp_path):
    assert verify(write_problem(tmp_path, SYSTEM + SYSTEMS[name]), options=ALONG)["passed"]


def test_iterative_solves_give_the_same_derivatives():
    assert_derivatives_match(CASES[0], "solver.kind='multigrid'")


@pytest.mark.parametrize(
    ("example", "settings"),
    [
        ("plume", ["mesh.box.cells=[20,20]", "time.steps=20", "laplace.rank=1"]),
        ("pumping-tests", ["mesh.box.cells=[12,12]", "time.steps=8", "laplace.rank=1"]),
        ("waveform", ["mesh.box.cells=[6,6]", "time.steps=80", "pde.define.frequency=4", "map.rel_tolerance=1e-3"]),
    ],
)
def test_smaller_copies_of_the_examples_recover_their_truth(example, settings, tmp_path):
    summary = Run(ROOT / "examples" / example / "problem.toml", tmp_path, *settings, "output.frames=0").summary
    (parameter,) = summary["parameters"].values()
    assert parameter["relative_error"] < 0.5 * parameter["prior_mean_relative_error"]
    assert 0.8 < summary["data"]["rms_standardized_residual"] < 1.1


def test_a_step_that_is_too_long_is_refused_with_the_stable_one(tmp_path):
    problem = write_problem(tmp_path, DRUM)
    message = forward(problem, status=2).messages
    needed = int(re.search(r"problem.toml:6: time.steps: .* take at least (\d+) steps", message)[1])
    # The scheme is then the five-point stencil, whose fastest mode is the chequerboard.
    exact = 2 * 3 * math.hypot(10, 5)
    assert exact <= needed <= 1.02 * exact + 1
    fields = forward(problem, f"time.steps={needed}").fields()
    frequency = 2 * math.asin(2 / needed * 3 * 10 * math.sin(math.pi / 20))  # of the discrete mode, in each step
    np.testing.assert_allclose(
        fields["u"], np.cos(np.pi * fields["points"][:, 0]) * math.cos(frequency * needed), atol=1e-9
    )


def test_the_stable_step_holds_for_every_experiment_and_time(tmp_path):
    settings = [
        "experiments={ slow = { c = 0.1 }, fast = { c = 1.5 } }",
        "pde.residual='dt(dt(u))*test(u) + (c*t)^2*exp(m)*dot(grad(u), grad(test(u)))'",
        "time.steps=50",
    ]
    message = forward(write_problem(tmp_path, DRUM), *settings, status=2).messages
    needed = int(re.search(r"in the experiment fast; take at least (\d+) steps", message)[1])
    assert needed == pytest.approx(2 * 3 * math.hypot(10, 5), rel=0.03)


def test_paraview_gets_a_series_and_tables_the_times(tmp_path):
    text = """
        mesh.box.cells = [3, 2]
        state.u = {}
        parameter.m = {}
        pde.residual = "(dt(u) - x - m)*test(u)"
        time = { end = 2, steps = 10, initial = "y" }
        data = { points = [[0.5, 0], [1, 1]], times = [0.3, 2], value = [[0, 0], [0, 0]], noise_std = 1 }
        output = { frames = 4, fields = { late = "u*t" } }
    """
    run = forward(write_problem(tmp_path, text), ranks=2)
    table = run.table("sensor_fit.csv")
    assert list(table["t"]) == [0.3, 2, 0.3, 2]
    np.testing.assert_allclose(table["predicted"], table["y"] + table["t"] * table["x"], atol=1e-12)
    frames = list(ElementTree.parse(run.out / "states/forward.pvd").iter("DataSet"))
    assert [(float(frame.get("timestep")), frame.get("part")) for frame in frames] == [
        (t, part) for t in (0, 0.6, 1.2, 1.8, 2) for part in "01"
    ]
    for frame in frames:
        arrays = {
            a.get("Name"): decode(a)
            for a in ElementTree.parse(run.out / "states" / frame.get("file")).iter("DataArray")
        }
        t, (x, y, _) = float(frame.get("timestep")), arrays["points"].T
        np.testing.assert_allclose(arrays["u"], y + t * x, atol=1e-12)
        np.testing.assert_allclose(arrays["late"], t * arrays["u"], atol=1e-12)
    assert not any(name.startswith("states") for name in forward(tmp_path / "problem.toml", "output.frames=0").files)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["data.times=1.5"], "t is 1.5, but the steps go from 0 to time.end = 1"),
        (["data={ points = [[0.5, 0.5]], value = [0], noise_std = 1 }"], "give the `times`"),
        (["data={ file = 'timeless.csv', noise_std = 1 }"], "needs a column t"),
        (["data={ file = 'early.csv', noise_std = 1 }"], "early.csv:3: t is -1"),
        (["data.observe='dt(u)'"], "dt exists only in a residual"),
        (["prior={ gamma = 1, delta = 1, mean = 't' }"], "must be the same at all times"),
        (["time.initial='u'"], "holds the field u"),
        (["time.theta=1.5"], "from 0 to 1"),
        (["time.scheme='bdf2'", "time.theta=0.5"], "has no theta"),
        (["time.scheme='explicit'"], "for a residual with dt(dt("),
        (["time.initial_rate=1"], "for a residual with dt(dt("),
        ([*VIBRATION, "time.scheme='bdf2'"], '"explicit" or "newmark"'),
        ([*VIBRATION, "time.scheme='explicit'", "mesh.box.element='triangle'"], "the mesh has triangles"),
        (["pde.residual='dt(dt(dt(u)))*test(u)'"], "third derivative"),
        (["pde.residual='(dt(dt(u)) + m)*test(u) + dot(grad(dt(u)), grad(test(u)))'"], "diagonal mass matrix"),
    ],
)
def test_bad_input(settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problem = write_problem(
        tmp_path, DIFFUSION, timeless_csv="x,y,value\n0,0,1\n", early_csv="x,y,t,value\n0,0,0,1\n0,0,-1,1\n"
    )
    assert message in forward(problem, *settings, status=2).messages


def test_a_solve_that_fails_names_its_step(tmp_path):
    settings = ["pde.residual='(dt(u) + m - sqrt(0.51 - t))*test(u)'", "time.steps=10"]
    assert "of 10, t = " in forward(write_problem(tmp_path, DIFFUSION), *settings, status=3).messages
