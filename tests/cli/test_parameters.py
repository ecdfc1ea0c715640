"""Each kind of parameter and prior: derivatives against finite differences, posteriors against dense algebra."""

import numpy as np
import pytest
from harness import ROOT, Run, forward, verify, write_problem

OPENCL = {"INFEM_DEVICE": "opencl", "POCL_DEVICES": "basic", "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"}
MESHES = {
    "quadrilaterals": "box = { cells = [8, 4], upper = [2, 1] }",
    "triangles": 'box = { cells = [8, 4], upper = [2, 1], element = "triangle" }',
    "curved": f'file = "{ROOT}/tests/mesh_files/data/plates/plate_v41_order2.msh"\nrefine = 1',
    "hexahedra": "box = { cells = [4, 4, 2], upper = [2, 1, 1] }",
    "tetrahedra": 'box = { cells = [4, 4, 2], upper = [2, 1, 1], element = "tetrahedron" }',
}
# Every kind of parameter, in every kind of term, seen by every kind of sensor.
EVERYTHING = """
[mesh]
@mesh
regions = { west = "x < 1", east = "x > 1" }
[state.u]
order = 2
[parameter.field]
[parameter.flow]
components = 2
coarsen = 1
[parameter.cells]
space = "L2"
coarsen = 1
[parameter.zones]
regions = ["west", "east"]
[parameter.level]
space = "constant"
components = 2
[parameter.skin]
on = ["top", "right"]
order = 2
[pde]
define = { k = { west = "exp(field + cells)", east = "(2 + u^2)*exp(field*zones)" } }
residual = "k*inner(grad(u), grad(test(u))) + (flow[0]*grad(u)[0] + flow[1]*u*cell_size - zones^2)*test(u)"
[[pde.region]]
on = "west"
residual = "cells^2*u*test(u)"
[[pde.boundary]]
on = "top"
residual = "exp(skin)*(u - level[1])*test(u)"
[[pde.point]]
at = @point
residual = "sin(level[0]*field)*test(u) + level[1]*grad(test(u))[0]/50"
[[pde.dirichlet]]
on = "right"
value = "sin(skin + y)*level[0]"
[[pde.dirichlet]]
on = "left"
value = "field^2 + y"
[prior.field]
std = { west = 0.2, east = "0.3 + y/10" }
correlation_length = "1 + x/2"
robin = true
mean = { west = 0.1, east = "y/5" }
[prior.flow]
kind = "laplacian"
gamma = 10
delta = "20 + x"
[prior.cells]
covariance = "0.1*exp(-r)"
[prior.zones]
covariance = [[0.1, 0.05], [0.05, 0.2]]
mean = { west = 1, east = 0.5 }
[prior.level]
std = [0.1, 0.3]
mean = 1
[prior.skin]
std = 0.3
correlation_length = 2
[data.synthetic]
[data.points]
observe = ["u", "exp(field)*grad(u)[1]", "flow[1]*cells"]
synthetic = { points = 6, relative_noise = 0.05 }
[data.wells]
observe = "u^2*zones"
average = "borehole"
synthetic = { points = "wells.csv", relative_noise = 0.05 }
[data.zones]
observe = "u*exp(cells)"
average = "region"
on = ["west", "east"]
noise_std = 0.02
[data.outflow]
observe = "exp(skin)*dot(grad(u), n)*u"
average = "boundary"
on = "top"
noise_std = 0.05
"""


def everything(folder, mesh, more=""):
    z = ", 0.4" if "hedra" in mesh else ""
    text = EVERYTHING.replace("@mesh", MESHES[mesh]).replace("@point", f"[1.3, 0.6{z}]") + more
    wells = f"x,y{',z' if z else ''},y_end\n1.5,0.1{z},0.9\n0.2,0.3{z},0.5\n"
    return write_problem(folder, text, wells_csv=wells)


def derivatives(found):
    return [found[key] for key in ("cost", "gradient_norm", "slope", "curvature", "gauss_newton_curvature")]


@pytest.mark.parametrize("name", ["field", "flow", "cells", "zones", "level", "skin"])
def test_derivatives_by_each_kind_of_parameter(name, tmp_path):
    found = verify(
        everything(tmp_path, "quadrilaterals"), options=["--at", "0.3 + x*y/5", "--direction", f"{name}=1 + y"]
    )
    assert found["passed"]
    assert abs(found["curvature"] / found["gauss_newton_curvature"] - 1) > 1e-4


@pytest.mark.parametrize("mesh", MESHES)
def test_derivatives_are_right_and_do_not_depend_on_the_ranks(mesh, tmp_path):
    path = everything(tmp_path, mesh)
    alone, together = verify(path), verify(path, "solver.kind=multigrid", ranks=2 if mesh == "curved" else 3)
    assert alone["passed"]
    assert derivatives(together) == pytest.approx(derivatives(alone), rel=1e-8)


@pytest.mark.parametrize(("mesh", "ranks"), [("quadrilaterals", 2), ("hexahedra", 1)])
def test_derivatives_do_not_depend_on_the_device(mesh, ranks, tmp_path):
    path = everything(tmp_path, mesh)
    assert derivatives(verify(path, ranks=ranks, env=OPENCL)) == pytest.approx(derivatives(verify(path)), rel=1e-8)


def test_a_joint_inversion_reports_each_parameter(tmp_path):
    path = everything(tmp_path, "triangles", "[laplace]\nsamples = 1\n[output]\nprobes = [[1.5, 0.5], [2, 0.5]]\n")
    alone, together = (Run(path, tmp_path / str(ranks), ranks=ranks) for ranks in (1, 3))
    summary = together.summary
    assert summary["map"]["cost"] == pytest.approx(alone.summary["map"]["cost"], rel=1e-9)
    dofs = {"field": 45, "flow": 30, "cells": 16, "zones": 2, "level": 2, "skin": 25}
    assert {name: field["dofs"] for name, field in summary["parameters"].items()} == dofs
    at_each_point = ["field", "flow", "flow", "cells"]
    assert [probe["parameter"] for probe in summary["probes"]] == [*at_each_point, *at_each_point, "skin"]
    zones = summary["parameters"]["zones"]["values"]
    assert [(zone["region"], zone["prior_variance"]) for zone in zones] == [
        ("west", pytest.approx(0.1)),
        ("east", pytest.approx(0.2)),
    ]
    assert {"cells_map", "zones_posterior_std"} <= together.field_names("PCellData")
    assert {f"sensor_fit/{name}.csv" for name in ("points", "wells", "zones", "outflow")} <= together.files


UNITS = """
[mesh]
box = { cells = [4, 4] }
[state.u]
[parameter]
a.space = "constant"
E.space = "constant"
[pde]
residual = "(E/unit_E*u - 1)*test(u)"
[prior]
a = { mean = "unit_a", std = "unit_a/2" }
E = { mean = "unit_E", std = "unit_E/2" }
[data]
observe = ["a/unit_a", "u"]
average = "region"
on = "all"
value = [1.5, 2]
noise_std = 0.01
[map]
"""


def test_the_map_point_does_not_depend_on_the_parameters_units(tmp_path):
    def scaled_values(a, e):
        found = Run(write_problem(tmp_path, UNITS), tmp_path / "out", f"pde.define={{unit_a={a},unit_E={e}}}").summary
        return [found["parameters"][name]["values"][0]["map"] / unit for name, unit in (("a", a), ("E", e))]

    assert scaled_values(1, 1) == pytest.approx([1.5, 0.5], rel=1e-3)
    assert scaled_values(1e-12, 2e11) == pytest.approx(scaled_values(1, 1), rel=1e-8)


DIRECT_READINGS = """
[mesh]
box = { cells = [4, 2] }
[state.u]
[parameter.m]
space = "L2"
[pde]
residual = "(u - m)*test(u)"
[data]
file = "readings.csv"
observe = "m"
[laplace]
rank = 8
[output]
probes = [[0.6, 0.2]]
[prior]
mean = "x"
"""
CENTRES = np.array([(x, y) for y in (0.25, 0.75) for x in (0.125, 0.375, 0.625, 0.875)])
DISTANCES = np.linalg.norm(CENTRES[:, None] - CENTRES, axis=2)
FACTOR = np.random.default_rng(1).normal(size=(8, 12))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("prior", "covariance"),
    [
        ('std = "1 + y"', np.diag((1 + CENTRES[:, 1]) ** 2)),
        ('covariance = "2*exp(-r/0.7)"', 2 * np.exp(-DISTANCES / 0.7)),
        ('covariance_file = "c.txt"', FACTOR @ FACTOR.T),
    ],
)
def test_a_linear_problem_has_the_posterior_of_the_kalman_formulas(prior, covariance, ranks, tmp_path):
    seen, values, noise = [0, 3, 6], np.array([1.0, -0.5, 2]), np.array([0.1, 0.5, 0.3])
    rows = "".join(f"{x},{y},{value},{std}\n" for (x, y), value, std in zip(CENTRES[seen], values, noise))
    matrix = "\n".join(" ".join(map(str, row)) for row in covariance)
    path = write_problem(tmp_path, DIRECT_READINGS + prior, readings_csv="x,y,value,noise_std\n" + rows, c_txt=matrix)
    run = Run(path, tmp_path / "out", ranks=ranks)
    gain = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)] + np.diag(noise**2))
    cells = run.cell_fields()
    order = np.lexsort(cells["centres"].round(9).T)
    assert cells["m_map"][order] == pytest.approx(CENTRES[:, 0] + gain @ (values - CENTRES[seen, 0]), abs=1e-7)
    variances = np.diag(covariance - gain @ covariance[seen])
    assert cells["m_posterior_std"][order] ** 2 == pytest.approx(variances, rel=1e-6)
    assert run.summary["probes"][0]["posterior_variance"] == pytest.approx(variances[2], rel=1e-6)


PRIOR_ONLY = """
[mesh]
box = {{ cells = {cells} }}
interfaces.fault = "abs(y - 0.5) < 1e-9"
[state.u]
[parameter.m]
{parameter}
[pde]
residual = "(u - 1)*test(u)"
[prior]
std = {std}
correlation_length = 0.2
[data]
average = "region"
on = "all"
value = 1
noise_std = 1
[laplace]
rank = 1
variance_samples = 400
[output]
probes = {probes}
"""


@pytest.mark.parametrize(
    ("cells", "parameter", "std", "probes", "expected"),
    [
        ([80, 2], 'on = "top"', 2, [[0.5, 1]], [2]),
        ([80, 2], 'on = "fault"', 2, [[0.5, 0.5]], [2]),
        ([24, 2, 24], 'on = "front"\norder = 2', 2, [[0.5, 0, 0.5]], [2]),
        ([48, 48], "coarsen = 1\norder = 2", '"1 + x"', [[0.25, 0.5], [0.75, 0.5]], [1.25, 1.75]),
    ],
)
def test_the_prior_and_its_samples_have_the_deviation_asked_for(cells, parameter, std, probes, expected, tmp_path):
    text = PRIOR_ONLY.format(cells=cells, parameter=parameter, std=std, probes=probes)
    run = Run(write_problem(tmp_path, text), tmp_path / "out")
    fields = run.fields()
    for probe, wanted in zip(run.summary["probes"], expected, strict=True):
        assert probe["prior_variance"] ** 0.5 == pytest.approx(wanted, rel=0.03)
        node = np.linalg.norm(fields["points"][:, : len(cells)] - probe["at"], axis=1).argmin()
        assert fields["m_prior_std"][node] == pytest.approx(wanted, rel=0.12)  # three standard errors


def test_faces_much_smaller_than_the_correlation_length_are_warned_of(tmp_path):
    text = PRIOR_ONLY.format(cells=[8, 2], parameter='on = "top"', std=1, probes=[[0.5, 1]])
    run = Run(write_problem(tmp_path, text), tmp_path / "out", "prior.correlation_length=15")
    assert f"at least {run.summary['probes'][0]['prior_variance'] ** 0.5:.2g} times" in run.messages


@pytest.mark.parametrize("mesh", ["triangles", "curved", "tetrahedra"])
def test_a_coarse_field_reaches_the_fine_mesh_unchanged(mesh, tmp_path):
    text = f"[mesh]\n{MESHES[mesh]}\n[state.u]\norder = 2\n[parameter.m]\norder = 2\ncoarsen = 1\n"
    text += '[pde]\nresidual = "(u - m)*test(u)"'
    fields = forward(write_problem(tmp_path, text), at=["x - 2*y"], ranks=2).fields()
    assert fields["u"] == pytest.approx(fields["points"][:, 0] - 2 * fields["points"][:, 1], abs=1e-9)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pde.boundary[0].on=bottom", "skin has no value"),
        ("pde.region[0].residual=skin*test(u)", "skin has no value"),
        ("data.outflow.observe=grad(skin)[0]", "has no gradient"),
        ("prior.cells.covariance=exp(-(r/50)^2)", "needs a nugget"),
        ("prior.zones.covariance=[[1]]", "has 1 rows, and zones has 2 unknowns"),
        ("prior.flow.delta=x-1", "not both positive"),
        ("prior.level.std=[1,0]", "must be positive"),
        ("data.points.observe=log(-1-u^2)", "at a sensor"),
        ("prior={field={std=1,correlation_length=1}}", "[prior.flow] is missing"),
    ],
)
def test_faults_are_bad_input(setting, message, tmp_path):
    assert message in Run(everything(tmp_path, "quadrilaterals"), tmp_path / "out", setting, ranks=2, status=2).messages
