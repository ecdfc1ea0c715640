"""Many experiments, against the same ones run one by one."""

import numpy as np
import pytest
from harness import OPENCL, Run, answers, forward, verify, write_problem

ALONG = ["--at", "0.2*sin(2*x + y)", "--direction", "cos(x*y) + x"]
DERIVATIVES = ("misfit", "slope", "curvature", "gauss_newton_curvature")
COMMON = """
mesh.box.cells = [5, 4]
state.u.order = 2
parameter.m = {}
prior = { gamma = 1e-9, delta = 1e-9, kind = "laplacian" }
[pde]
residual = "exp(m)*dot(grad(u), grad(test(u))) + (decay*u - f)*test(u)"
dirichlet = [{ on = "left", value = "level*y" }]
"""
# The first and the last share an operator.
SURVEY = {
    "north": {"decay": 1, "level": 1, "xs": 0.3, "f": "'sin(3*x)'"},
    "east": {"decay": 4, "level": 0, "xs": 0.7, "f": 2},
    "Well 3": {"decay": 1, "level": -1, "xs": 0.5, "f": "'m*y'"},
}
ROWS = [
    ("east", 0.9, 0.2, 0.3, 0.4),
    ("north", 0.4, 0.6, 0.1, 0.7),
    ("Well 3", 0.9, 0.2, 0.25, 0.1),
    ("north", 0.9, 0.2, 0.3, 0.5),
]
DATA = '[data]\nfile = "readings.csv"\nnoise_std = 0.1\n'
IN_TIME = [
    "pde.residual='exp(m)*dot(grad(u), grad(test(u))) + (dt(u) + decay*u - f)*test(u)'",
    "time={ end = 0.3, steps = 4, scheme = 'bdf2', initial = 'level*(y + m*x)' }",
]
NONLINEAR = ["pde.residual='exp(m)*(1 + u^2)*dot(grad(u), grad(test(u))) + (decay*u - f)*test(u)'"]


def pump(x):
    return f'[[pde.point]]\nat = [{x}, 0.45]\nresidual = "-(1 + level)*test(u)"\n'


def keys(values):
    return "".join(f"{key} = {value}\n" for key, value in values.items())


def readings(rows):
    return "experiment,x,y,t,value\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def whole_survey(folder):
    tables = "".join(f'[experiments."{name}"]\n{keys(values)}' for name, values in SURVEY.items())
    return write_problem(folder, COMMON + pump('"xs"') + tables + DATA, readings_csv=readings(ROWS))


@pytest.mark.parametrize("settings", [[], IN_TIME, NONLINEAR], ids=["steady", "in time", "nonlinear"])
def test_the_derivatives_are_the_sums_of_those_of_each(settings, tmp_path):
    total = np.zeros(len(DERIVATIVES))
    for name, values in SURVEY.items():
        text = COMMON + f"[pde.define]\n{keys(values)}" + pump(values["xs"]) + DATA
        alone = write_problem(tmp_path, text, readings_csv=readings(row for row in ROWS if row[0] == name))
        found = verify(alone, *settings, options=ALONG)
        total += [found[key] for key in DERIVATIVES]
    for how in [{}, {"ranks": 3}] + ([{"env": OPENCL}] if not settings else []):
        found = verify(whole_survey(tmp_path), *settings, options=ALONG, **how)
        assert found["passed"]
        assert [found[key] for key in DERIVATIVES] == pytest.approx(total, rel=1e-7)


@pytest.mark.parametrize("settings", [[], IN_TIME], ids=["steady", "in time"])
def test_groups_of_ranks_share_the_experiments_and_keep_the_answer(settings, tmp_path):
    problem = whole_survey(tmp_path)
    settings = [*settings, "prior={ gamma = 0.5, delta = 2 }", "map.rel_tolerance=1e-9", "laplace.rank=3"]
    alone, grouped = (
        Run(problem, tmp_path / "out", *settings, "output.probes=[[0.5, 0.5]]", **how).summary
        for how in ({}, {"ranks": 2, "options": ["--groups", 2]})
    )
    assert alone["experiments"] == {"count": 3, "operators": 2}
    assert grouped["map"]["cost"] == pytest.approx(alone["map"]["cost"], rel=1e-10)
    assert answers(grouped) == pytest.approx(answers(alone), rel=1e-6)
    # Each experiment is solved by one group only.
    assert grouped["map"]["fine_solves"] < 1.2 * alone["map"]["fine_solves"]


FROM_FILES = """
mesh.box.cells = [4, 4]
state.u = {}
parameter.m = {}
experiments = { file = "shots.csv", columns = { rate = "Rate (l/s)" } }
[pde]
residual = "(u + m - rate)*test(u)"
point = [{ file = "wells.csv", columns = { gain = "gain" }, residual = "-gain*test(u)" }]
[data]
average = "region"
on = "all"
synthetic = { truth = 0 }
noise_std = 1
"""
FILES = {
    "shots_csv": "Rate (l/s)\n" + "".join(f"{rate}\n" for rate in range(10, 30)),
    "wells_csv": "x,y,gain,experiment\n0.2,0.2,100,2\n0.5,0.7,200,2.0\n0.9,0.1,400,20\n",
}


def test_files_list_the_experiments_and_their_sources(tmp_path):
    run = forward(write_problem(tmp_path, FROM_FILES, **FILES), "output.experiments=[2]")
    table = run.table("sensor_fit.csv")
    assert list(table["experiment"]) == list(range(1, 21))
    np.testing.assert_allclose(table["predicted"], np.arange(10, 30) + np.bincount([1, 19], [300, 400]))
    np.testing.assert_allclose(run.fields()["u"], 10)
    assert run.summary["experiments"] == {"count": 20, "operators": 1}
    assert {name for name in run.files if name.endswith(".pvd")} == {"states/forward_2.pvd"}


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        (["data.experiments=[0]"], {}, 'there is no experiment "0"; there are "1", "2"'),
        (["data={ points = [[0, 0]], value = [1], noise_std = 1 }"], {}, "give the `experiments`"),
        (["prior={ gamma = 'rate', delta = 1 }"], {}, "the same at all times and in all experiments"),
        (["pde.define.rate=1"], {}, "the experiments have this name already"),
        (["experiments={ a = { rate = 1 }, b = {} }"], {}, "the same names as the first"),
        (["experiments={ a = { rate = 1 }, b = { rate = 1, c = 2 } }"], {}, "which lacks this one"),
        (["experiments={ rate = [1, 2] }"], {}, "as in [experiments.north]"),
        ([], {"shots_csv": "name,Rate (l/s)\na,1\na,2\n"}, 'shots.csv:3: an earlier experiment has the name "a" too'),
        ([], {"shots_csv": "name,Rate (l/s)\na,1\nb,\n"}, "shots.csv:3: this row has no Rate"),
        ([], {"shots_csv": "name,Rate (l/s)\nlow,pi\nb,1\n"}, 'shots.csv:2: "pi" in the column'),
        ([], {"shots_csv": "name,Rate (l/s)\na,1\nmean,2\n"}, 'there are "a", "mean"'),
        ([], {"wells_csv": "x,y,gain,experiment\n0,0,1,21\n"}, 'wells.csv:2: there is no experiment "21"'),
    ],
)
def test_bad_input(settings, files, message, tmp_path):
    assert message in forward(write_problem(tmp_path, FROM_FILES, **FILES | files), *settings, status=2).messages
