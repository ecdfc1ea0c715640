"""Trust regions, L-BFGS, bounds and total variation, against dense algebra and closed forms."""

import numpy as np
import pytest
import scipy.optimize
from small_problem import small

import infem
from infem import Box, Data, InputError, Mesh, Pde, Prior, Space, Synthetic

DISC = "where((x - 0.4)^2 + (y - 0.55)^2 < 0.06, 1, 0)"
SOURCE = Pde("0.02*inner(grad(u), grad(test(u))) + (u - m)*test(u)")


def edges(weight=3, smoothing=0.01, **keys):
    return Prior("total-variation", weight=weight, smoothing=smoothing, **keys)


def source(cells=8, element=None, **changes):
    """Linear in m, so the cost is a parabola under a Gaussian prior."""
    tables = {
        "mesh": Mesh(box=Box([cells, cells], element=element)),
        "state": {"u": Space()},
        "pde": SOURCE,
        "data": Data(synthetic=Synthetic(truth=DISC, points=40), noise_std=0.005),
    }
    return small(**{**tables, **changes})


def bounded_least_squares(problem, lower, upper):
    zero = np.zeros(problem.parameter_dofs)
    hessian = problem.hessian(zero) @ np.eye(len(zero))
    factor = np.linalg.cholesky((hessian + hessian.T) / 2)
    load = -np.linalg.solve(factor, problem.gradient(zero))
    return scipy.optimize.lsq_linear(factor.T, load, (lower, upper), method="bvls", tol=1e-14).x


@pytest.mark.parametrize("method", ["trust-region", "lbfgs"])
def test_other_methods_find_the_minimum_of_newton_cg(method):
    problem = small()
    expected, found = problem.find_map(), problem.find_map(method=method)
    assert (found.converged, found.method, expected.method) == (True, method, "newton-cg")
    np.testing.assert_allclose(found.parameter, expected.parameter, atol=1e-6)
    assert (found.cg_iterations == 0) == (method == "lbfgs")


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        ("newton-cg", {}),
        ("lbfgs", {}),
        ("newton-cg", {"prior": Prior("laplacian", gamma=0.1, delta=1, mean=-1)}),
        ("newton-cg", {"prior": Prior("independent", std=10)}),
        ("newton-cg", {"prior": Prior(covariance="exp(-r/0.3)")}),
        ("newton-cg", {"cells": 12, "element": "triangle", "solver": infem.Solver("amg")}),
    ],
)
def test_bounds_give_the_minimum_within_them_and_not_the_clipped_one(method, changes):
    problem = source(parameter={"m": Space(lower=0, upper="0.6 + 0.3*x")}, **changes)
    upper = problem.interpolate("0.6 + 0.3*x")
    fit = problem.find_map(method=method, rel_tolerance=1e-10)
    assert fit.converged
    np.testing.assert_allclose(fit.parameter, bounded_least_squares(problem, 0, upper), atol=1e-6)
    assert fit.active_bounds == np.sum(fit.parameter == 0) + np.sum(fit.parameter == upper) > 0
    clipped = np.clip(problem.replace(parameter={"m": Space()}).find_map().parameter, 0, upper)
    assert problem.cost(clipped) > 1.01 * fit.cost


def test_bounds_on_some_of_several_parameters():
    problem = source(
        parameter={"m": Space(), "gain": Space("constant", upper=-0.2), "flux": Space(on="top", lower=0, upper=0.02)},
        pde=Pde(SOURCE.residual + " - gain*x*test(u)", boundary=infem.Term("-flux*test(u)", on="top")),
        prior={"m": Prior(gamma=0.3, delta=2), "gain": Prior(std=1), "flux": Prior(std=0.1, correlation_length=0.3)},
        data=Data(
            synthetic=Synthetic(truth={"m": DISC, "gain": 0.5, "flux": "0.1*(x - 0.5)"}, points=40), noise_std=0.01
        ),
    )
    lower = problem.interpolate({"m": -1e9, "gain": -1e9, "flux": 0})
    upper = problem.interpolate({"m": 1e9, "gain": -0.2, "flux": 0.02})
    fit = problem.find_map(start=np.ones_like(lower), rel_tolerance=1e-10)
    np.testing.assert_allclose(fit.parameter, bounded_least_squares(problem, lower, upper), atol=1e-6)
    assert problem.split(fit.parameter)["gain"] == -0.2


def test_equal_bounds_fix_an_unknown():
    known = "where(x < 0.2, 0.25, {})"
    problem = source(parameter={"m": Space(lower=known.format(-9), upper=known.format(9))})
    fit = problem.find_map()
    assert fit.converged
    np.testing.assert_array_equal(fit.parameter == 0.25, problem.coordinates("m")[:, 0] < 0.2)


@pytest.mark.parametrize(
    "box", [Box([4, 3]), Box([4, 3], element="triangle"), Box([2, 3, 2]), Box([2, 2, 2], element="tetrahedron")]
)
def test_total_variation_of_a_ramp_and_its_derivatives(box):
    problem = source(mesh=Mesh(box=box), prior=edges(weight="2 + 2*x", smoothing=12, delta=6, mean="y"))
    check = problem.verify(at=problem.interpolate("3*x + 5*y"))
    assert check.regularization == pytest.approx(3 * (13 - 12) + 6 * (3 + 6 + 16 / 3) / 2, rel=1e-12)
    assert problem.replace(prior=edges()).verify(at=problem.interpolate("sin(4*x*y)")).passed


def test_total_variation_lowers_a_step_by_the_known_amount():
    """Observed everywhere, each side of a step gives way by weight noise² / its width."""
    problem = source(
        mesh=Mesh(box=Box([100, 1])),
        prior=edges(weight=2, smoothing=1e-6),
        data=Data(observe="m", over="region", value="min(1, max(0, 100*(x - 0.25) + 1))", noise_std=0.1),
    )
    fit = problem.find_map(rel_tolerance=1e-7)
    assert (fit.converged, fit.method) == (True, "primal-dual-newton")
    sides = problem.evaluate("m", [[0.1, 0.5], [0.7, 0.5]], fit.parameter)
    np.testing.assert_allclose(sides, [0.02 / 0.245, 1 - 0.02 / 0.755], atol=4e-3)


def test_total_variation_with_bounds_components_and_a_gaussian_neighbour():
    problem = source(
        parameter={"m": Space(components=2, lower=0), "gain": Space("constant")},
        pde=Pde("0.02*inner(grad(u), grad(test(u))) + (u - m[0] - x*m[1] - gain)*test(u)"),
        prior={"m": edges(smoothing=0.05, delta=1), "gain": Prior(std=0.01)},
        data=Data(synthetic=Synthetic(truth={"m": DISC + " - 0.1", "gain": 0}, points=40), noise_std=0.005),
    )
    fit = problem.find_map()
    gradient, is_held = problem.gradient(fit.parameter), fit.parameter == 0
    scale = np.abs(problem.gradient(problem.prior_mean())).max()
    assert fit.converged and is_held.any() and gradient[is_held].min() > 0
    assert np.abs(gradient[~is_held]).max() < 1e-7 * scale


@pytest.mark.parametrize(
    ("method", "changes"),
    [("newton-cg", {"prior": edges()}), ("lbfgs", {}), ("newton-cg", {"parameter": {"m": Space(lower=0)}})],
    ids=["total-variation", "lbfgs", "bounds"],
)
def test_the_steps_do_not_grow_with_the_mesh(method, changes):
    coarse, fine = (source(cells, **changes).find_map(method=method, rel_tolerance=1e-7) for cells in (16, 64))
    assert coarse.converged and fine.converged
    assert fine.newton_iterations <= 1.3 * coarse.newton_iterations + 2


def test_what_assumes_a_gaussian_refuses_or_says_so():
    varied, bounded = source(prior=edges()), source(parameter={"m": Space(lower=0)})
    for problem in (varied, bounded):
        with pytest.raises(InputError, match="needs Gaussian priors"):
            problem.prior_samples(1)
        with pytest.raises(InputError, match="give the truth of m"):
            problem.replace(data=Data(synthetic=Synthetic(points=3), noise_std=1))
    with pytest.raises(InputError, match="far from any Gaussian"):
        varied.laplace(varied.prior_mean())
    with pytest.raises(InputError, match="no precision or covariance"):
        varied.covariance @ varied.prior_mean()
    fit = bounded.find_map()
    with pytest.warns(infem.InfemWarning, match=f"ignores the bounds.* the {fit.active_bounds} unknowns"):
        bounded.laplace(fit.parameter)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"parameter": {"m": Space(lower="x", upper=0.5)}}, "leaves no value for m"),
        ({"parameter": {"m": Space(lower="u")}}, "holds the field u"),
        ({"parameter": {"m": Space(lower=0)}, "map": infem.Map(method="trust-region")}, "bounds of m need"),
        ({"prior": edges(), "map": infem.Map(method="lbfgs")}, 'total variation of m needs "newton-cg"'),
        ({"prior": edges(), "parameter": {"m": Space(order=2)}}, "of order 1"),
        ({"prior": edges(smoothing=0)}, "smoothing: .*positive"),
        ({"prior": edges(weight="x - 0.5")}, "positive"),
        ({"prior": edges(std=1)}, "total variation takes"),
        ({"prior": Prior(gamma=1, delta=1, weight=1)}, "goes with kind"),
    ],
)
def test_bad_input(changes, complaint):
    with pytest.raises(InputError, match=complaint):
        source(**changes)
