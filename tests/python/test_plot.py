"""What the pictures hold."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from small_problem import SIDES, diffusion, small

from infem import Box, Data, InputError, Mesh, Pde, Prior, Space, Term, plot, test

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def pixels(ax):
    """The image's values, and the places at which they are drawn."""
    (image,) = ax.images
    assert image.origin == "lower"
    values = image.get_array()
    left, right, bottom, top = image.get_extent()
    across = np.linspace(left, right, 2 * values.shape[1] + 1)[1::2]
    up = np.linspace(bottom, top, 2 * values.shape[0] + 1)[1::2]
    return values, *np.meshgrid(across, up)


def test_a_field_on_a_curved_cell_leaves_the_hole_blank():
    polar = [(1, 0), (2, 0), (2, 2), (1, 2), (1.5, 0), (2, 1), (1.5, 2), (1, 1), (1.5, 1)]
    vertices = [(r * np.cos(turn * np.pi / 4), r * np.sin(turn * np.pi / 4)) for r, turn in polar]
    mesh = Mesh(vertices=vertices, cells=[list(range(9))])
    problem = small(mesh=mesh, pde=Pde("(u - m)*test(u)"), parameter={"m": Space(order=2)}, prior=None, data=None)
    ax = plot.field(problem, "m", problem.interpolate("x + 2*y"), resolution=40)
    values, x, y = pixels(ax)
    radius = np.hypot(x, y)
    assert values.mask[(radius < 0.97) | (radius > 2.03)].all()
    assert not values.mask[(radius > 1.03) & (radius < 1.97)].any()
    np.testing.assert_allclose(values.compressed(), (x + 2 * y)[~values.mask], atol=1e-9)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.images[0].colorbar.ax.get_ylabel()) == ("x", "y", "m")


def test_slices_components_and_sensors_in_3d():
    data = Data(points=[[0.2, 0.4, 2.5]], value=[1], noise_std=1)
    problem = small(mesh=Mesh(box=Box([2, 2, 2], upper=[1, 2, 3])), data=data)
    values, x, y = pixels(plot.field(problem, "[x, y, z]", resolution=8))
    np.testing.assert_allclose(values, np.sqrt(x**2 + y**2 + 1.5**2))
    ax = plot.field(problem, lambda x, y, z: [0, x + y * z], component=1, y=0.5, resolution=8)
    values, x, z = pixels(ax)
    np.testing.assert_allclose(values, x + 0.5 * z)
    assert plot.sensors(problem, ax=ax) is ax
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), [[0.2, 2.5]])
    for options in {"z": 4}, {"x": 0.5, "y": 0.5}, {"component": 1}:
        with pytest.raises(InputError):
            plot.field(problem, "x", resolution=8, **options)


def test_fields_on_faces_and_constants():
    problem = small(
        parameter={"m": Space("constant"), "flux": Space(on="top")},
        pde=Pde(diffusion, boundary=Term(lambda u, flux: flux * test(u), on="top"), dirichlet=SIDES),
        prior={"m": Prior(std=1), "flux": Prior(std=1, correlation_length=0.5)},
        data=None,
    )
    parameter = problem.interpolate({"flux": "3*x"})
    (marks,) = plot.field(problem, "flux", parameter).collections
    np.testing.assert_allclose(marks.get_offsets(), np.column_stack([marks.get_array() / 3, np.ones(6)]))
    with pytest.raises(InputError, match="m is a constant"):
        plot.field(problem, "m", parameter)
    with pytest.raises(InputError, match="no sensor"):
        plot.sensors(problem)


def test_results(tmp_path):
    problem = small()
    fit, check = problem.find_map(), problem.verify()
    posterior = problem.laplace(fit.parameter, rank=5)
    _, axes = plt.subplots(1, 5)
    (marks,) = plot.sensors(problem, problem.observed, ax=axes[0]).collections
    np.testing.assert_array_equal(marks.get_array(), problem.observed)
    np.testing.assert_array_equal(plot.spectrum(posterior, ax=axes[1]).lines[0].get_ydata(), posterior.eigenvalues)
    assert plot.spectrum([4, -0.5], ax=axes[2]).lines[1].get_xydata().tolist() == [[2, 0.5]]
    assert [line.get_ydata()[-1] for line in plot.convergence(fit, ax=axes[3]).lines] == [fit.cost, fit.gradient_norm]
    assert [min(line.get_ydata()) < 1e-6 for line in plot.derivative_check(check, ax=axes[4]).lines] == [True, True]
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in axes)
    plot.save(tmp_path / "all.png", dpi=30)
    assert plt.imread(tmp_path / "all.png").std() > 0


def test_map_coordinates_are_shown_whole():
    problem = small(mesh=Mesh(box=Box([5, 4], lower=[452e3, 5411e3], upper=[458e3, 5415e3])), prior=None, data=None)
    ax = plot.field(problem, "x", resolution=10)
    ax.figure.canvas.draw()
    assert "5412000" in [label.get_text() for label in ax.get_yticklabels()]
    assert len(ax.get_xticks()) <= 5  # more would overlap
