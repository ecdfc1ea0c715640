"""Rays, grids, whole fields and models of the noise, against closed forms and SciPy's densities."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
from small_problem import small

import infem
from infem import Box, Data, InputError, Mesh, Noise, Space, Synthetic

POINTS = np.random.default_rng(1).uniform(0.15, 0.85, (6, 2))
VALUES = np.array([0.5, 0.3, 2.0, 0.45, np.nan, 0.38])
PRESENT = ~np.isnan(VALUES)
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)
KERNEL = 0.01 * np.exp(-DISTANCES / 0.3)
SOMEWHERE = "0.3*sin(3*x) + y"


def read(problem, field):
    return problem.observe(problem.interpolate(field))


def checked_misfit(problem):
    check = problem.verify(at=problem.interpolate(SOMEWHERE))
    assert check.passed, check
    return check.misfit


def gaussian(errors, covariance):
    return errors @ np.linalg.solve(covariance[np.ix_(PRESENT, PRESENT)], errors) / 2


@pytest.mark.parametrize(
    ("noise_std", "noise", "misfit"),
    [
        (None, Noise(relative=0.1), lambda d, p: np.sum(((d - p) / (0.1 * d)) ** 2) / 2),
        (0.04, Noise(relative=0.1), lambda d, p: np.sum(((d - p) / np.maximum(0.04, 0.1 * d)) ** 2) / 2),
        (0.2, Noise(multiplicative=True), lambda d, p: np.sum((np.log(d / p) / 0.2) ** 2) / 2),
        (None, Noise(covariance=KERNEL), lambda d, p: gaussian(d - p, KERNEL)),
        (
            0.1,
            Noise(covariance=lambda r: 0.01 * np.exp(-r / 0.3)),
            lambda d, p: gaussian(d - p, KERNEL + np.eye(6) / 100),
        ),
        (None, Noise(covariance="0.01*exp(-r/0.3)", multiplicative=True), lambda d, p: gaussian(np.log(d / p), KERNEL)),
        (
            0.1,
            Noise(student_t=4),
            lambda d, p: np.sum(scipy.stats.t.logpdf(0, 4) - scipy.stats.t.logpdf((d - p) / 0.1, 4)),
        ),
        (0.1, Noise(huber=1.5), lambda d, p: np.sum(scipy.special.huber(1.5, (d - p) / 0.1))),
    ],
)
def test_each_noise_has_the_misfit_of_its_density_and_exact_derivatives(noise_std, noise, misfit):
    problem = small(data=Data(points=POINTS, value=VALUES, noise_std=noise_std, noise=noise))
    assert checked_misfit(problem) == pytest.approx(
        misfit(VALUES[PRESENT], read(problem, SOMEWHERE)[PRESENT]), rel=1e-9
    )
    assert problem.find_map(max_iterations=60).converged


@pytest.mark.parametrize(
    ("function", "kernel"),
    [
        ("exp(-lag/0.5)", lambda r, lag: np.exp(-lag / 0.5) * (r == 0)),
        ("exp(-r)", lambda r, lag: np.exp(-r) * (lag == 0)),
        ("exp(-r - lag)", lambda r, lag: np.exp(-r - lag)),
    ],
)
def test_errors_are_correlated_in_time_and_not_between_components(function, kernel):
    times = np.array([0.2, 0.5, 1])
    problem = small(
        "dt(u)*test(u) + exp(m)*inner(grad(u), grad(test(u))) - test(u)",
        time={"end": 1, "steps": 4},
        data=Data(
            observe="[u, m]", points=POINTS, times=times, value=np.zeros((6, 3, 2)), noise=Noise(covariance=function)
        ),
    )
    covariance = kernel(np.kron(DISTANCES, np.ones((3, 3))), np.kron(np.ones((6, 6)), np.abs(times[:, None] - times)))
    errors = read(problem, SOMEWHERE).reshape(-1, 2)
    assert checked_misfit(problem) == pytest.approx(np.sum(errors * np.linalg.solve(covariance, errors)) / 2, rel=1e-9)


@pytest.mark.parametrize("noise", [Noise(student_t=3), Noise(huber=1.5)])
def test_heavy_tails_ignore_outliers(noise):
    clean = small(data=Data(synthetic=Synthetic(truth="0.5*sin(3*x)*y", points=60), noise_std=0.003))
    spoilt = clean.observed + np.where(np.arange(60) % 12 == 0, 0.3, 0)

    def error(noise):
        problem = small(data=Data(points=clean.sensors[0].points, value=spoilt, noise_std=0.003, noise=noise))
        fit = problem.find_map(max_iterations=60)
        assert fit.converged
        return np.linalg.norm(fit.parameter - clean.truth)

    with pytest.warns(infem.InfemWarning, match="misses the data"):
        assert error(noise) < 0.2 * error(None)


@pytest.mark.parametrize(
    ("noise", "standardize", "distribution"),
    [
        (Noise(student_t=3), lambda d: (d - 2) / 0.1, scipy.stats.t(3).cdf),
        (Noise(relative=0.2), lambda d: (d - 2) / 0.4, scipy.stats.norm.cdf),
        (Noise(multiplicative=True), lambda d: np.log(d / 2) / 0.1, scipy.stats.norm.cdf),
    ],
)
def test_synthetic_errors_follow_their_model(noise, standardize, distribution):
    problem = small(data=Data(observe="m", synthetic=Synthetic(truth=2, points=3000), noise_std=0.1, noise=noise))
    assert scipy.stats.kstest(standardize(problem.observed), distribution).pvalue > 0.01


def test_synthetic_errors_have_their_covariance():
    problem = small(data=Data(observe="m", synthetic=Synthetic(truth=0, points=200), noise=Noise(covariance="exp(-r)")))
    points = problem.sensors[0].points
    factor = np.linalg.cholesky(np.exp(-np.linalg.norm(points[:, None] - points, axis=2)))
    assert scipy.stats.kstest(np.linalg.solve(factor, problem.observed), "norm").pvalue > 0.01


@pytest.mark.parametrize("element", ["quadrilateral", "triangle"])
def test_a_ray_integrates_over_its_part_in_the_mesh(element):
    starts, ends = [[-1, 0.25], [-0.5, -0.5], [0.1, 0.9], [0.4, 3]], [[2, 0.25], [3, 3], [0.7, 0.1], [0.4, 0.5]]
    rays = {"integral": "ray", "points": starts, "ends": ends, "noise_std": 0.1}
    mesh = Mesh(box=Box([5, 4], element=element))
    problem = small(mesh=mesh, data=Data(observe="[m, dot(grad(m), n)]", value=np.ones((4, 2)), **rays))
    expected = [[1, 1], [1.5 * np.sqrt(2), 3], [1.4, -1], [0.95, -1]]
    np.testing.assert_allclose(read(problem, "x + 2*y").reshape(4, 2), expected, rtol=1e-12)
    checked_misfit(small(mesh=mesh, data=Data(observe="exp(m)*u", value=np.ones(4), **rays)))


def test_integrals_over_regions_and_boundaries():
    total = {"observe": "m", "value": 0, "noise_std": 1}
    problem = small(
        mesh=Mesh(box=Box([4, 3], upper=[2, 3])),
        data={"all": Data(integral="region", on="all", **total), "top": Data(integral="boundary", on="top", **total)},
    )
    np.testing.assert_allclose(read(problem, "x + y"), [15, 8])


def test_a_grid_keeps_the_points_that_lie_in_its_region():
    xs, ys = np.linspace(-0.3, 1.1, 8), np.linspace(0.9, 0.1, 5)
    image = xs[:, None] + 10 * ys
    image[3, 2] = np.nan
    problem = small(
        mesh=Mesh(box=Box([5, 4]), regions={"west": "x < 0.6"}),
        data=Data(observe="m", axes=[xs, ys], value=image, noise_std=1 + 0 * image, on="west"),
    )
    assert len(problem.observed) == 3 * 5 and np.isnan(problem.observed).sum() == 1
    np.testing.assert_allclose(np.nan_to_num(problem.observed - read(problem, "x + 10*y")), 0, atol=1e-12)
    checked_misfit(problem)


@pytest.mark.parametrize(
    ("on", "height"), [(None, lambda x, y: 1 + 0.2 * x + 0.3 * x * y), ("bed", lambda x, y: 0 * x)]
)
@pytest.mark.parametrize("order", [(1, 1), (-1, 1), (1, -1), (-1, -1)])
def test_a_map_is_draped_over_the_surface(on, height, order):
    corners = np.array(
        [[x, y, z * (1 + 0.2 * x + 0.3 * x * y)] for z in (0, 1) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]]
    )
    xs, ys = np.linspace(0, 1.5, 7)[:: order[0]], np.linspace(0.1, 0.9, 3)[:: order[1]]
    problem = infem.Problem(
        mesh=Mesh(vertices=corners, cells=[list(range(8))], refine=1, boundaries={"bed": "z < 1e-9"}),
        state={"u": Space()},
        parameter={"m": Space()},
        pde=infem.Pde("(u - m)*test(u)"),
        data=Data(axes=[xs, ys], value=height(xs[:, None], ys) + 0 * ys, noise_std=1, on=on),
    )
    assert len(problem.observed) == 5 * 3
    np.testing.assert_allclose(read(problem, "z"), problem.observed, atol=1e-9)


@pytest.mark.parametrize("element", ["quadrilateral", "triangle"])
@pytest.mark.parametrize(("part", "squares"), [({"over": "region"}, 8 / 9), ({"over": "boundary", "on": "top"}, 8 / 3)])
def test_a_whole_field_has_the_misfit_of_its_integral(element, part, squares):
    mesh = Mesh(box=Box([5, 4], upper=[2, 1], element=element))
    problem = small(mesh=mesh, data=Data(observe="m", value="x + x*y", noise_std=0.5, **part))
    assert problem.verify(at=problem.interpolate("x")).misfit == pytest.approx(squares / 0.5**2 / 2, rel=1e-12)
    checked_misfit(small(mesh=mesh, data=Data(value="x*y", noise_std=0.5, **part)))


LISTED = {"points": POINTS, "value": VALUES}
RAY = {"integral": "ray", "points": [[2, 0]], "value": 1, "noise_std": 1}
GRID = {"axes": [[0.1, 0.5], [0.2, 0.4, 0.6]], "noise_std": 1}


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({**LISTED, "noise": 0.1}, "is `noise_std`"),
        ({**LISTED, "noise": Noise(huber=1)}, "noise_std"),
        ({**LISTED, "noise_std": 1, "noise": Noise(huber=1, student_t=3)}, "keep one"),
        ({**LISTED, "noise_std": 1, "noise": Noise(student_t=True)}, "degrees of freedom"),
        ({**LISTED, "noise": Noise(relative=5)}, "0.05 for 5 %"),
        ({**LISTED, "value": 0 * VALUES, "noise": Noise(relative=0.1)}, "give noise_std too"),
        ({**LISTED, "value": 0 * VALUES, "noise_std": 1, "noise": Noise(multiplicative=True)}, "cannot explain"),
        ({**LISTED, "noise": Noise(covariance=np.eye(5))}, "5 rows, and the set has 6"),
        ({**LISTED, "noise": Noise(covariance=np.triu(KERNEL))}, "symmetric"),
        ({**LISTED, "noise": Noise(covariance="r - 1")}, "not positive definite"),
        ({**LISTED, "noise": Noise(covariance="1/r")}, "is inf at r = 0"),
        ({**LISTED, "noise": Noise(covariance="exp(-lag)")}, "no .time."),
        ({**LISTED, "noise": Noise(covariance="x*r")}, "only on the distance"),
        ({**RAY, "ends": [[2, 1]]}, "misses the mesh"),
        ({**RAY, "ends": [[2, 0]]}, "no length"),
        ({**RAY, "ends": [[0, 1]], "average": "borehole"}, "keep one"),
        ({**GRID, "value": np.ones((3, 2))}, "transpose them"),
        ({**GRID, "axes": [[2, 3], [0, 1]], "value": np.ones((2, 2))}, "no point of the grid"),
        ({**GRID, **LISTED}, "keep one"),
        ({"over": "region", "value": "u", "noise_std": 1}, "holds the field u"),
        ({"over": "region", "value": "log(x - 0.5)", "noise_std": 1}, "value: .* at "),
        ({"over": "region", "value": "x", "noise": Noise(relative=0.1)}, "whole field"),
    ],
)
def test_bad_input(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        small(data=Data(**keys))
