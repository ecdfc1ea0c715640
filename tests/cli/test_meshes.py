"""Meshes from files, and boxes of simplices."""

import numpy as np
import pytest
from harness import ROOT, Run, answers, infem, overrides, parse_json, read_table

DATA = ROOT / "tests/mesh_files/data"
PROBLEM = """
[mesh]
{mesh}
[state.u]
space = "H1"
order = {order}
[parameter.m]
space = "H1"
order = 1
[pde]
quadrature_degree = {degree}
residual = "exp(m) * inner(grad(u), grad(test(u))) {source}"
[[pde.dirichlet]]
field = "u"
on = {on}
value = "{value}"
[prior]
kind = "bilaplacian"
std = 0.5
correlation_length = 2.0
robin = true
[data.synthetic]
points = 20
relative_noise = {noise}
"""
LINEAR = "1 + 2*x - 3*y"
TWO_BODIES = """MFEM mesh v1.0
dimension
2
elements
2
1 3 0 1 2 3
1 3 4 5 6 7
boundary
2
1 1 3 0
2 1 7 4
vertices
8
2
0 0
1 0
1 1
0 1
2 0
3 0
3 1
2 1
"""


def from_file(path):
    return f'file = "{DATA / path}"'


def problem(folder, mesh, more="", **changes):
    values = {"order": 2, "degree": 6, "source": "- test(u)", "on": '"all"', "value": "x", "noise": 0.01} | changes
    path = folder / "problem.toml"
    path.write_text(PROBLEM.format(mesh=mesh, **values) + more)
    return path


def linear_problem(folder, mesh, order):
    """Every space that holds the geometry holds a linear state exactly, if the quadrature is exact."""
    return problem(folder, mesh, 'truth = "0"\n', order=order, degree=12, source="", value=LINEAR, noise=1e-13)


@pytest.mark.parametrize(
    ("mesh", "order", "ranks"),
    [
        (from_file("plates/plate_v41.msh"), 4, 3),
        (from_file("plates/plate_v41_order2.msh") + "\nrefine = 1", 2, 2),
        (from_file("plates/block_tet_v41.msh"), 3, 3),
        (from_file("plates/block_hex_v22.msh") + "\nrefine = 1", 1, 2),
        (from_file("writers/gmsh_prism_2.msh") + "\nrefine = 1", 2, 1),
        (from_file("writers/gmsh_tetrahedron_3.msh") + "\nrefine = 1", 3, 1),
        (from_file("writers/mfem_mixed_p2.mesh") + "\nrefine = 1", 3, 2),
        ('box = { cells = [3, 4, 5], element = "tetrahedron", upper = [2, 1, 1] }', 2, 2),
    ],
)
def test_a_linear_state_is_exact_on_every_kind_of_cell(mesh, order, ranks, tmp_path):
    run = Run(linear_problem(tmp_path, mesh, order), tmp_path / "out", 'solver.kind="multigrid"', ranks=ranks)
    data = read_table(run.out / "synthetic_data.csv")
    assert data["value"] == pytest.approx(1 + 2 * data["x"] - 3 * data["y"], abs=1e-8)
    fields = run.fields()
    assert fields["u_truth"] == pytest.approx(1 + 2 * fields["points"][:, 0] - 3 * fields["points"][:, 1], abs=1e-8)
    assert len(fields["points"]) == run.summary["dofs"]["state"]


def test_plotted_tetrahedra_fill_the_mesh_and_are_not_mirrored(tmp_path):
    run = Run(linear_problem(tmp_path, from_file("plates/block_tet_v41.msh"), 3), tmp_path / "out")
    (piece,) = run.pieces()
    corners = piece["points"][piece["connectivity"].reshape(-1, 4)]
    volumes = np.linalg.det(corners[:, 1:] - corners[:, :1]) / 6
    assert volumes.min() > 0
    assert volumes.sum() == pytest.approx(0.9071372492, rel=1e-9)


def test_an_inversion_on_refined_tetrahedra_does_not_depend_on_the_ranks(tmp_path):
    stages = "[laplace]\nrank = 5\nsamples = 0\n[output]\nprobes = [[1.5, 0.5, 0.2]]\n"
    mesh = from_file("plates/block_tet_v41.msh") + "\nrefine = 1"
    path = problem(tmp_path, mesh, stages, order=1, degree=2, on='["left", 12]')
    alone, together = (Run(path, tmp_path / str(ranks), ranks=ranks).summary for ranks in (1, 2))
    assert answers(together) == pytest.approx(answers(alone), rel=1e-4)
    assert together["map"]["cost"] == pytest.approx(alone["map"]["cost"], rel=1e-9)


@pytest.mark.parametrize(
    ("box", "coarsen"),
    [('cells = [7, 5, 3], element = "hexahedron"', 0), ('cells = [6, 2, 2], element = "tetrahedron"', 1)],
)
def test_an_inversion_in_a_box_that_ranks_cannot_share_in_slabs_does_not_depend_on_them(box, coarsen, tmp_path):
    path = problem(tmp_path, f"box = {{ {box} }}", "[map]\n", degree=4, on='["bottom", "top"]')
    alone, together = (
        Run(path, tmp_path / str(ranks), f"parameter.m.coarsen={coarsen}", ranks=ranks) for ranks in (1, 2)
    )
    assert together.summary["map"]["cost"] == pytest.approx(alone.summary["map"]["cost"], rel=1e-8)
    assert together.fields()["u_truth"] == pytest.approx(alone.fields()["u_truth"], abs=1e-8)


def test_plotted_cells_of_several_shapes_join_their_own_points(tmp_path):
    mesh = from_file("writers/mfem_mixed_p2.mesh") + "\nrefine = 3"  # so many that they take several blocks of the file
    path = problem(tmp_path, mesh, 'truth = "0"\n', degree=4)
    (piece,) = Run(path, tmp_path / "out").pieces()
    counts = np.diff(piece["offsets"], prepend=0)
    assert sorted(set(zip(piece["types"], counts))) == [(10, 4), (12, 8), (13, 6)]
    assert len(counts) == 5 * 8**4
    corners = piece["points"][piece["connectivity"]]
    sizes = np.maximum.reduceat(corners, piece["offsets"] - counts) - np.minimum.reduceat(
        corners, piece["offsets"] - counts
    )
    assert 0 < sizes.min() <= sizes.max() < np.ptp(piece["points"], axis=0).max() / 8


def test_a_face_in_two_groups_counts_once(tmp_path):
    def misfit(groups):
        flux = f'truth = "0"\n[[pde.boundary]]\non = {groups}\nresidual = "(u - 5)*test(u)"\n'
        path = problem(tmp_path, from_file("plates/plate_v41_overlap.msh"), flux, on='"hole wall"')
        return parse_json(infem("verify", path, "--at", "x", "--json").stdout)["misfit"]

    assert misfit('["outer", "left"]') == pytest.approx(misfit('["left", "right", "top", "bottom"]'), rel=1e-10)
    assert misfit('["outer", "left"]') != pytest.approx(misfit('["left"]'), rel=1e-3)


@pytest.mark.parametrize("element", ["triangle", "tetrahedron"])
def test_a_box_of_simplices_has_the_sides_of_a_box(element, tmp_path):
    sides = [("left", "right"), ("bottom", "top")]
    if element == "tetrahedron":
        sides.insert(1, ("front", "back"))
    mesh = f'box = {{ cells = {[3] * len(sides)}, element = "{element}" }}'
    for axis, (low, high) in zip("xyz", sides):
        upper = f'truth = "0"\n[[pde.dirichlet]]\nfield = "u"\non = "{high}"\nvalue = "1"\n'
        path = problem(tmp_path, mesh, upper, on=f'"{low}"', value="0", source="", noise=1e-13)
        data = read_table(Run(path, tmp_path / "out").out / "synthetic_data.csv")
        assert data["value"] == pytest.approx(data[axis], abs=1e-10)


@pytest.mark.parametrize(
    ("file", "changes", "settings", "message"),
    [
        ("plates/plate_v41.msh", {"on": '"west"'}, [], '"hole wall" (20)'),
        ("plates/plate_v22_save_all.msh", {"on": '"left"'}, [], '"left" has no faces'),
        ("plates/plate_v41.msh", {}, ["output.probes=[[0.7, 0.5]]"], "point (0.7, 0.5) is outside the mesh"),
        ("plates/absent.msh", {}, [], "there is no file"),
        ("README.md", {}, [], "README.md"),
    ],
)
def test_faults_are_bad_input(file, changes, settings, message, tmp_path):
    path = problem(tmp_path, from_file(file), **changes)
    assert message in infem("run", path, "--out", tmp_path / "out", *overrides(settings), status=2).stderr


def test_each_separate_body_needs_its_level_fixed(tmp_path):
    (tmp_path / "two.mesh").write_text(TWO_BODIES)
    mesh = 'file = "two.mesh"\nrefine = 1'
    assert "separate bodies" in infem("verify", problem(tmp_path, mesh, on="1"), ranks=2, status=2).stderr
    assert parse_json(infem("verify", problem(tmp_path, mesh, on="[1, 2]"), "--json", ranks=2).stdout)["passed"]


def test_too_many_refinements_are_refused_at_once(tmp_path):
    path = problem(tmp_path, from_file("plates/block_tet_v41.msh") + "\nrefine = 1000")
    assert "does not fit" in infem("run", path, "--out", tmp_path / "out", status=4).stderr


def test_the_mesh_command_describes_a_file():
    path = DATA / "plates/plate_v41_order2.msh"
    mesh = parse_json(infem("mesh", path, "--json").stdout)
    assert (mesh["dimension"], mesh["cells"], mesh["vertices"], mesh["boundary_faces"]) == (2, 278, 168, 58)
    assert mesh["volume"] == pytest.approx(1.803660142706, rel=1e-11)
    assert '20 "hole wall": 16 faces, measure 1.570757' in infem("mesh", path).stdout
