"""Forward solves of each kind of term and condition, against closed forms."""

import numpy as np
import pytest
from harness import ROOT, Run, forward, write_problem

DATA = ROOT / "tests/mesh_files/data"
DIFFUSION = "inner(grad(u), grad(test(u)))"
ELASTICITY = "2*inner(sym(grad(u)), grad(test(u))) + 3*div(u)*div(test(u))"
SQUARE = "box = { cells = [8, 4] }"
ENDS = '[[pde.dirichlet]]\non = ["left", "right"]\nvalue = "x"\n'
# The unit square in four triangles, with a line along x = 1/2 and a region on either side of it.
RIVER_MESH = """$MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
5
1 1 "left"
1 2 "right"
1 3 "river"
2 4 "clay"
2 5 "sand"
$EndPhysicalNames
$Nodes
6
1 0 0 0
2 0.5 0 0
3 1 0 0
4 0 1 0
5 0.5 1 0
6 1 1 0
$EndNodes
$Elements
7
1 1 2 1 1 1 4
2 1 2 2 2 3 6
3 1 2 3 3 2 5
4 2 2 5 1 2 3 6
5 2 2 4 2 1 2 5
6 2 2 5 1 2 6 5
7 2 2 4 2 1 5 4
$EndElements
$NodeData
1
"slope"
0
3
0
1
6
1 1
2 2
3 3
4 4
5 5
6 6
$EndNodeData
$ElementData
1
"k"
0
3
0
1
4
4 3
5 1
6 3
7 1
$EndElementData
"""
FROM_FILE = 'file = "river.msh"\nrefine = 2'
BY_CONDITIONS = """
regions = { clay = "x < 0.5", sand = "x > 0.5" }
interfaces = { river = "abs(x - 0.5) < 1e-9" }
"""
MESHES = [
    (FROM_FILE, 1),
    (FROM_FILE, 3),
    (SQUARE + BY_CONDITIONS, 2),
    ("box = { cells = [4, 3, 2] }" + BY_CONDITIONS, 1),
]


def problem(folder, pde, mesh=SQUARE, state="order = 2", **files):
    text = f'[mesh]\n{mesh}\n[state.u]\n{state}\n[parameter.m]\nspace = "constant"\n[pde]\n{pde}'
    return write_problem(folder, text, river_msh=RIVER_MESH, **files)


def state_of(run):
    fields = run.fields()
    return *fields["points"].T, fields["u"]


def two_layers(x):
    """Conductivities of 1 and 3 in series."""
    return np.where(x < 0.5, 1.5 * x, 0.5 + 0.5 * x)


@pytest.mark.parametrize(("mesh", "ranks"), MESHES)
@pytest.mark.parametrize(
    "pde",
    [
        f'define = {{ k = {{ sand = 3, clay = 1 }} }}\nresidual = "k*{DIFFUSION}"\n',
        f'define.k = {{ default = "3 + m", clay = "exp(m)" }}\nresidual = "k*{DIFFUSION}"\n',
        f'residual = "{DIFFUSION}"\n[[pde.region]]\non = "sand"\nresidual = "2*{DIFFUSION}"\n',
    ],
)
def test_coefficients_and_terms_by_region(pde, mesh, ranks, tmp_path):
    x, _, _, u = state_of(forward(problem(tmp_path, pde + ENDS, mesh), ranks=ranks))
    assert u == pytest.approx(two_layers(x), abs=1e-10)


@pytest.mark.parametrize(("mesh", "ranks"), MESHES)
@pytest.mark.parametrize(
    ("river", "level"),
    [
        ('[[pde.facet]]\non = "river"\nresidual = "4*(u - 2)*test(u)"\n', 1.25),
        ('[[pde.dirichlet]]\non = "river"\nvalue = 2\n', 2),
    ],
)
def test_a_river_inside_the_mesh(river, level, mesh, ranks, tmp_path):
    path = problem(tmp_path, f'residual = "{DIFFUSION}"\n{ENDS}{river}', mesh)
    x, _, _, u = state_of(forward(path, "solver.kind=multigrid", ranks=ranks))
    assert u == pytest.approx(np.interp(x, [0, 0.5, 1], [0, level, 1]), abs=1e-10)


def test_known_fields_from_the_mesh_file_follow_its_refinement(tmp_path):
    known = '[known.k]\narray = "k"\n[known.s]\narray = "slope"\n[output]\nfields = { rise = "s", h = "cell_size" }\n'
    run = forward(problem(tmp_path, f'residual = "k*{DIFFUSION}"\n{ENDS}{known}', FROM_FILE), ranks=2)
    x, y, _, u = state_of(run)
    assert u == pytest.approx(two_layers(x), abs=1e-10)
    assert run.fields()["rise"] == pytest.approx(1 + 2 * x + 3 * y, abs=1e-12)
    assert run.cell_fields()["h"] == pytest.approx(np.hypot(0.5, 1) / 4, rel=1e-12)


TABLE = "East,North,T\n" + "".join(f"{x},{y},{1 + x + 2 * x * y}\n" for x in (1, 0.25, 0) for y in (0, 0.5, 1))
RASTER = "NCOLS 2\nNROWS 2\nxllcenter 0\nyllcenter 0\ncellsize 1\nNODATA_value -1\n1 4\n1 2\n"


@pytest.mark.parametrize("source", ['"t.csv"\ncolumns = { x = "East", y = "North", value = "T" }', '"t.asc"'])
def test_known_fields_from_a_grid(source, tmp_path):
    pde = f'residual = "(u - T)*test(u)"\n[known.T]\ngrid = {source}\n'
    path = problem(tmp_path, pde, "box = { cells = [3, 2, 2] }", t_csv=TABLE, t_asc=RASTER)
    x, y, _, u = state_of(forward(path))
    assert u == pytest.approx(1 + x + 2 * x * y, abs=1e-10)
    assert "the grid must cover the mesh" in forward(path, "mesh.box.upper=[3,1,1]", status=2).messages


def test_a_raster_may_print_its_marker_for_no_data_with_fewer_digits(tmp_path):
    raster = RASTER.replace("-1\n1 4\n1 2", "-3.4028234663852886e+38\n5 -3.402823e+38\n5 5")
    pde = 'residual = "(u - T)*test(u)"\n[known.T]\ngrid = "t.asc"\n'
    path = problem(tmp_path, pde, "box = { cells = [2, 2], upper = [0.9, 0.9] }", t_asc=raster)
    assert state_of(forward(path))[-1] == pytest.approx(5)


@pytest.mark.parametrize("ranks", [1, 3])
def test_point_sources_give_the_series_of_greens_function(ranks, tmp_path):
    pde = f"""residual = "{DIFFUSION}"
    [[pde.dirichlet]]
    on = "all"
    value = 0
    [[pde.point]]
    file = "wells.csv"
    columns = {{ rate = "Q" }}
    residual = "rate*test(u)"
    [[pde.point]]
    at = [0.5, 0.25]
    residual = "-m*test(u)"
    [output]
    grid = {{ points = [3, 1], lower = [0.2, 0.8], upper = [0.8, 0.8] }}
    """
    path = problem(
        tmp_path, pde, "box = { cells = [40, 40] }", "order = 3", wells_csv="x,y,Q\n0.3,0.41,2\n0.7,0.3,-1\n"
    )
    grid = forward(path, at=["0.5"], ranks=ranks).table("grid.csv")
    k = np.pi * np.arange(1, 60)[:, None]
    exact = sum(
        strength
        * (2 / k * np.sin(k * x) * np.sin(k * grid["x"]) * np.sinh(k * y) * np.sinh(k * 0.2) / np.sinh(k)).sum(0)
        for x, y, strength in [(0.3, 0.41, -2), (0.7, 0.3, 1), (0.5, 0.25, 0.5)]
    )
    assert grid["u"] == pytest.approx(exact, abs=1e-7)


ROLLERS = """
[[pde.dirichlet]]
on = "left"
component = 0
value = 0
[[pde.boundary]]
on = "right"
residual = "(m - 1)*test(u)[0]"
"""
PIN = "[[pde.dirichlet]]\nat = [0, 0]\ncomponent = 1\nvalue = 0\n"


@pytest.mark.parametrize("solver", ["direct", "multigrid"])
def test_rollers_and_a_pin_leave_a_bar_free_to_narrow(solver, tmp_path):
    path = problem(
        tmp_path, f'residual = "{ELASTICITY}"\n{ROLLERS}{PIN}', "box = { cells = [32, 16] }", "components = 2"
    )
    run = forward(path, f"solver.kind={solver}", ranks=2)
    x, y, _, u = state_of(run)
    assert u[:, :2] == pytest.approx(np.column_stack([5 * x, -3 * y]) / 16, abs=1e-9)
    assert "does more than fix a level" not in run.messages


@pytest.mark.parametrize(
    ("conditions", "message"),
    [(ROLLERS, "nothing fixes the level"), ("[[pde.dirichlet]]\nat = [5e5, 6e6]\nvalue = 0\n", "rotating")],
)
def test_a_body_that_can_still_move_is_refused(conditions, message, tmp_path):
    mesh = "box = { cells = [5, 4], lower = [5e5, 6e6], upper = [500003, 6000002] }"
    path = problem(tmp_path, f'residual = "{ELASTICITY}"\n{conditions}', mesh, "components = 2")
    assert message in forward(path, status=2).messages


def test_trial_steps_get_the_iterations_that_a_nearly_incompressible_body_needs(tmp_path):
    pde = f"""residual = "exp(m)*({ELASTICITY} + 500*div(u)*div(test(u))) + test(u)[1]"
    [[pde.dirichlet]]
    on = "left"
    value = 0
    [prior]
    std = 1
    [data]
    synthetic = {{ truth = 0.7, points = 5, relative_noise = 1e-4 }}
    [map]
    rel_tolerance = 1e-7
    """
    path = problem(tmp_path, pde, 'box = { cells = [12, 8], element = "triangle" }', "components = 2\norder = 2")
    summary = Run(path, tmp_path / "out", "solver.kind=multigrid").summary
    assert summary["stages"][1]["krylov_iterations"] > 160
    assert summary["parameters"]["m"]["values"][0]["map"] == pytest.approx(0.7, abs=1e-3)


def test_a_pin_fixes_a_free_level_and_says_when_it_does_more(tmp_path):
    pde = f'residual = "{DIFFUSION} - (x - 0.5 + m)*test(u)"\n[[pde.dirichlet]]\nat = [0.01, 0.02]\nvalue = 7\n'
    path = problem(tmp_path, pde, state="order = 3")
    run = forward(path, "solver.kind=multigrid", ranks=2)
    x, _, _, u = state_of(run)
    assert u == pytest.approx(7 + x**2 / 4 - x**3 / 6, abs=1e-9)
    assert "does more than fix a level" not in run.messages
    assert "nearest vertex, (0, 0)" in run.messages
    assert "does more than fix a level" in forward(path, at=["0.1"]).messages


def test_continuation_moves_dirichlet_values_too(tmp_path):
    ends = ENDS.replace('"x"', '"top*x"')
    path = problem(tmp_path, f'residual = "exp(5*u)*{DIFFUSION}"\n{ends}', state="order = 1")
    lead = ["pde.continuation={constant='top',from=0}", "pde.define.top=0.6", "pde.quadrature_degree=31"]
    x, _, _, u = state_of(forward(path, *lead, ranks=2))
    assert u == pytest.approx(np.log1p(x * np.expm1(3)) / 5, abs=1e-9)


def test_continuation_stops_at_a_turning_point(tmp_path):
    pde = 'define.load = 5\ncontinuation = { constant = "load", from = 0 }\n'
    pde += f'residual = "{DIFFUSION} - load*exp(u)*test(u)"\n'
    path = problem(tmp_path, pde + ENDS.replace('"x"', "0"), "box = { cells = [16, 1] }")
    assert "no further than load = 3.51" in forward(path, status=3).messages  # Bratu's limit is 3.5138


@pytest.mark.parametrize(
    ("mesh", "refinements", "order"),
    [
        ('box = { cells = [4, 4], element = "triangle" }', 1, 3),
        ('box = { cells = [3, 3, 3], element = "tetrahedron" }', 1, 2),
        (f'file = "{DATA}/plates/plate_v41_order2.msh"', 0, 2),
        (f'file = "{DATA}/plates/block_tet_v41.msh"', 1, 1),
        (f'file = "{DATA}/writers/gmsh_prism_2.msh"', 1, 2),
        (f'file = "{DATA}/writers/mfem_mixed_p2.mesh"', 2, 2),
    ],
)
def test_the_error_falls_at_the_theoretical_order_on_each_kind_of_cell(mesh, refinements, order, tmp_path):
    pde = """define = { exact = "sin(x + y/2)", k = "1 + x^2/9" }
    quadrature_degree = 8
    residual = "k*inner(grad(u), grad(test(u))) + div(k*grad(exact))*test(u)"
    [[pde.dirichlet]]
    on = "all"
    value = "exact"
    [data]
    observe = ["(u - exact)^2", "inner(grad(u - exact), grad(u - exact))"]
    average = "region"
    on = "all"
    value = [0, 0]
    noise_std = 1
    """
    path = problem(tmp_path, pde, mesh, f"order = {order}")
    fits = [forward(path, f"mesh.refine={refinements + more}").table("sensor_fit.csv") for more in (0, 1)]
    rates = [np.log2(fits[0][name] / fits[1][name])[0] / 2 for name in ("predicted_0", "predicted_1")]
    assert rates[0] > order + 0.75
    assert rates[1] > order - 0.15


@pytest.mark.parametrize(
    ("pde", "message"),
    [
        ("define.k = { clay = 1 }\nresidual = 'k*u*test(u)'", "is in none of these regions"),
        ("define.k = { clay = 1, all = 2 }\nresidual = 'k*u*test(u)'", 'is in both "clay" and "all"'),
        ("residual = 'u*test(u)'\n[[pde.region]]\non = 'clay'\nresidual = 'n[0]*test(u)'", "the normal n exists only"),
        ("residual = 'u*test(u)'\n[[pde.point]]\nat = [0.5, 0.5]\nresidual = 'u*test(u)'", "cannot hold the state"),
        ("residual = 'u*test(u)'\n[[pde.point]]\nat = [0.5, 1.01]\nresidual = 'test(u)'", "0.01 from the boundary"),
        ("residual = 'u*test(u)'\n[[pde.region]]\nwhere = 'x > 2'\nresidual = 'test(u)'", "selects no cell"),
        ("residual = 'u*test(u)'\n[known.k]\narray = 'K'", 'it has "slope", "k"'),
        ("residual = 'u*test(u)'\n[[pde.dirichlet]]\non = 'left'\nvalue = 'log(m)'", "not finite"),
    ],
)
def test_faults_are_bad_input(pde, message, tmp_path):
    assert message in forward(problem(tmp_path, pde, FROM_FILE), ranks=2, status=2).messages
