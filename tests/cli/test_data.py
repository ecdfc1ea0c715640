"""What each kind of sensor reads, and the tables that come back."""

import numpy as np
import pytest
from harness import ROOT, Run, forward, write_problem

PLATES = ROOT / "tests/mesh_files/data/plates"
BOX = 'box = { cells = [4, 3, 5], upper = [2, 1, 0.5], element = "tetrahedron" }'
# The state is the parameter, which --at sets.
PROBLEM = """
[mesh]
{mesh}
regions.deep = "z < 0.2"
[state.u]
order = 2
[parameter.m]
order = 2
[pde]
residual = "(u - m)*test(u)"
[prior]
std = 1
correlation_length = 1
"""


def problem(folder, data, mesh=BOX, **files):
    return write_problem(folder, PROBLEM.format(mesh=mesh) + data, **files)


@pytest.mark.parametrize("ranks", [1, 3])
def test_points_and_means_read_their_closed_forms(ranks, tmp_path):
    data = """
    [data.flux]
    file = "flux.csv"
    observe = "-exp(m)*grad(u)"
    noise_std = [1, 2, 4]
    [data.screens]
    file = "screens.csv"
    average = "borehole"
    noise_std = 1
    [data.layers]
    average = "region"
    on = ["deep", "all"]
    value = [0, 0]
    noise_std = [1, 2]
    [data.outflow]
    average = "boundary"
    observe = "dot(grad(u), n)"
    on = ["top", "left"]
    value = [0, 0]
    noise_std = 1
    """
    flux = "x,y,z,value_0,value_1,value_2\n0.3,0.4,0.2,0,,0\n"
    screens = "x,y,z,x_end,z_end,value\n0.5,0,0.5,0.5,0.1,0\n0.1,0.7,0,1.9,0.3,0\n"
    run = forward(problem(tmp_path, data, flux_csv=flux, screens_csv=screens), at=["x + z^2"], ranks=ranks)
    fit = run.table("sensor_fit/flux.csv")
    assert [fit[f"predicted_{i}"][0] for i in range(3)] == pytest.approx(
        -np.exp(0.34) * np.array([1, 0, 0.4]), abs=1e-9
    )
    assert np.isnan(fit["residual_1"][0])
    assert fit["standardized_residual_2"] == pytest.approx(fit["residual_2"] / 4)
    assert run.table("sensor_fit/screens.csv")["predicted"] == pytest.approx([0.5 + 0.31 / 3, 1.03], abs=1e-10)
    layers = run.table("sensor_fit/layers.csv")
    assert layers["name"] == ["deep", "all"]
    assert layers["standardized_residual"] == pytest.approx([-(1 + 0.04 / 3), -(1 + 0.25 / 3) / 2], abs=1e-10)
    assert run.table("sensor_fit/outflow.csv")["predicted"] == pytest.approx([1, -1], abs=1e-9)
    counts = run.summary["data"]
    assert (counts["readings"], counts["skipped"], counts["sets"]["flux"]["readings"]) == (8, 1, 2)


@pytest.mark.parametrize("mesh", [BOX, "box = { cells = [4, 3, 5], upper = [2, 1, 0.5] }"])
def test_a_borehole_weighs_each_layer_by_its_thickness(mesh, tmp_path):
    data = '[data]\nfile = "b.csv"\naverage = "borehole"\nobserve = { deep = 1, default = 0 }\nnoise_std = 1\n'
    path = problem(tmp_path, data, mesh, b_csv="x,y,z,y_end,z_end,value\n0.77,0.1,0.47,0.8,0.13,0\n1,0,0,0,0.5,0\n")
    assert forward(path, ranks=2).table("sensor_fit.csv")["predicted"] == pytest.approx([0.07 / 0.34, 0.4], abs=1e-9)


SHEET = """Well;Easting;Northing;Elevation (m);Head;Error;Remarks
"=1+2";0,25;0,5;0,503;1,5;0,5;above the ground
007;1,5;0,25;0,25;;0,1;dry
"Mühle ""B"" 2";2,003;1,004;0,25;2,5;;
"""
SHEET_DATA = """
[data]
file = "wells.csv"
columns = { x = "Easting", y = "Northing", z = "Elevation", value = "Head", noise_std = "Error", name = "Well" }
noise_std = 2
snap = 0.01
"""


@pytest.mark.parametrize(
    ("mesh", "ranks"), [(f'file = "{PLATES}/block_tet_v41.msh"', 3), (f'file = "{PLATES}/block_hex_v41.msh"', 1)]
)
def test_a_spreadsheet_of_wells(mesh, ranks, tmp_path):
    path = problem(tmp_path, SHEET_DATA, mesh, wells_csv=SHEET.replace("2,003;1,004", "2,0030;1,0040"))
    run = forward(path, at=["x + y + z"], ranks=ranks)
    fit = run.table("sensor_fit.csv")
    assert fit["name"] == ["'=1+2", 'Mühle "B" 2']
    assert fit["predicted"] == pytest.approx([1.25, 3.25], abs=1e-9)
    assert fit["standardized_residual"] == pytest.approx([0.5, -0.375], abs=1e-8)
    assert run.summary["data"]["skipped"] == 1
    assert "wells.csv:4: snapped 2 points onto the boundary; this one moved farthest, by 0.005" in run.messages
    assert "wells.csv:4: point (2.003" in forward(path, "data.snap=0.004", status=2).messages


@pytest.mark.parametrize(
    ("change", "setting", "message"),
    [
        (("0,5;above", "0;above"), "data.snap=1", "wells.csv:2: noise_std is 0"),
        (("", ""), "data.columns.noise_std=Sigma", 'no column "Sigma" for noise_std'),
        (("", ""), "data.columns.y=Easting", "taken for both x and y"),
        (("", ""), "data.columns.z_end=Head", "add average"),
        (("", ""), "output.grid={points=[1,1,1],lower=[5,0,0],upper=[6,1,1]}", "outside the mesh"),
        (("", ""), "data.average=borehole", "needs its other end"),
    ],
)
def test_faults_in_a_spreadsheet_are_bad_input(change, setting, message, tmp_path):
    path = problem(tmp_path, SHEET_DATA, wells_csv=SHEET.replace(*change))
    assert message in forward(path, setting, status=2).messages


def test_a_borehole_through_a_hole_is_refused(tmp_path):
    data = '[data]\nfile = "b.csv"\naverage = "borehole"\nnoise_std = 1\n'
    path = problem(
        tmp_path, data, f'file = "{PLATES}/block_tet_v41.msh"', b_csv="x,y,z,x_end,value\n0.1,0.5,0.2,1.5,0\n"
    )
    assert "b.csv:2: this borehole leaves the mesh" in forward(path, ranks=2, status=2).messages


def test_derived_fields_reach_paraview_and_the_grid(tmp_path):
    output = """
    [data.synthetic]
    truth = "x - y"
    points = 5
    relative_noise = 0.1
    [map]
    [output]
    fields = { K = "exp(m)", q = "-grad(u)" }
    grid = { points = [11, 3, 1] }
    """
    run = Run(problem(tmp_path, output, f'file = "{PLATES}/block_hex_v41.msh"'), tmp_path / "out", ranks=2)
    fields, grid = run.fields(), run.table("grid.csv")
    assert fields["K_map"] == pytest.approx(np.exp(fields["m_map"]), rel=1e-12)
    assert run.cell_fields()["q_truth"] == pytest.approx(np.tile([-1, 1, 0], (288 * 8, 1)), abs=1e-8)
    in_hole = np.hypot(grid["x"] - 0.7, grid["y"] - 0.5) < 0.25
    assert (len(in_hole), in_hole.sum(), set(grid["z"])) == (33, 2, {0.25})
    assert grid["K_truth"] == pytest.approx(np.where(in_hole, np.nan, np.exp(grid["x"] - grid["y"])), nan_ok=True)


def test_the_tables_of_earlier_sets_do_not_outlive_their_run(tmp_path):
    sets = '[data.{}]\naverage = "region"\non = "all"\nvalue = 1\nnoise_std = 1\n'
    forward(problem(tmp_path, sets.format("old") + "[output]\ngrid.points = [2, 2, 2]"))
    files = forward(problem(tmp_path, sets.format("new"))).files
    assert {name for name in files if name.endswith(".csv")} == {"sensor_fit/new.csv"}
