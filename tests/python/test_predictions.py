"""What a posterior says and predicts, against dense algebra and finite differences."""

import numpy as np
import pytest
from small_problem import SIDES, small

import infem
from infem import Data, Pde, Predict, Prior, Quantity, Space, dot, grad, inner, test

QUANTITIES = {
    "outflow": Quantity(lambda u, m, n: -np.exp(m) * dot(grad(u), n), integral="boundary", on="left"),
    "energy": Quantity("exp(m) * inner(grad(u), grad(u))", average="region", where="x < 0.6"),
    "head": Quantity("u^2 + m", at=[[0.3, 0.4], [0.7, 0.7]], thresholds=[0.2]),
}


def least_squares(predicted, observed, noise_std):
    return np.sum(((predicted - observed) / noise_std) ** 2) / 2


def dense(operator):
    return operator @ np.eye(operator.shape[0])


@pytest.fixture(scope="module")
def solved():
    problem = small(predict=Predict(QUANTITIES, samples=0))
    at = problem.find_map(rel_tolerance=1e-10).parameter
    posterior = problem.laplace(at, threshold=1e-7, hessian="gauss-newton", traces="exact")
    return problem, posterior, np.linalg.inv(dense(problem.hessian(at, gauss_newton=True)))


def test_information_traces_and_intervals(solved):
    problem, posterior, covariance = solved
    precision, pull = dense(problem.precision), posterior.mean - problem.prior_mean()
    ratio = precision @ covariance
    gain = (np.trace(ratio) - len(pull) + pull @ precision @ pull - np.linalg.slogdet(ratio)[1]) / 2
    assert posterior.information().gain == pytest.approx(gain, rel=1e-6)
    assert posterior.traces()["m"].posterior == pytest.approx(np.trace(problem.mass @ covariance), rel=1e-6)
    reach = 0.6744897501960817 * np.sqrt(np.diag(covariance))
    assert posterior.intervals(0.5) == pytest.approx(
        np.array([posterior.mean - reach, posterior.mean + reach]), abs=1e-6
    )
    assert (posterior.eigenvectors() @ precision @ pull > 0).all()


@pytest.mark.parametrize("way", ["sensitivities", "actions", "solves", "exact"])
def test_the_spread_at_the_sensors(solved, way):
    problem, posterior, covariance = solved
    if way == "actions":  # a misfit of one's own has no sensitivities
        posterior = problem.replace(misfit=least_squares).laplace(posterior.mean, rank=12, hessian="gauss-newton")
    if way == "solves":
        problem = problem.replace(laplace=infem.Laplace(sensor_spread="none"))
        posterior = problem.laplace(posterior.mean, rank=12, hessian="gauss-newton")
    steps = 1e-5 * np.eye(problem.parameter_dofs)
    slopes = np.array([problem.observe(posterior.mean + h) - problem.observe(posterior.mean - h) for h in steps]) / 2e-5
    variances = np.diag(slopes.T @ covariance @ slopes)
    fit = posterior.sensor_fit(exact=way == "exact")
    assert fit.predicted_std == pytest.approx(np.sqrt(variances), rel=1e-5)
    if way == "actions":
        assert fit.leverage is fit.cost is None
        return
    assert fit.leverage == pytest.approx(variances / problem.noise_std**2, rel=1e-5)
    assert fit.cost.value == pytest.approx(2 * problem.cost(posterior.mean))


@pytest.mark.parametrize("nonlinear", [False, True])
def test_derivatives_of_quantities_match_finite_differences(nonlinear):
    problem = small(f"exp(m) * (1 + {int(nonlinear)}*u^2) * inner(grad(u), grad(test(u))) - 4*test(u)", data=None)
    quantities = problem.quantities(QUANTITIES)
    assert quantities.names == ("outflow", "energy", "head[0]", "head[1]")
    at, direction = problem.prior_samples(2)
    ahead, behind = at + 1e-4 * direction, at - 1e-4 * direction
    slopes = (quantities.values(ahead) - quantities.values(behind)) / 2e-4
    for name, slope in zip(quantities.names, slopes):
        assert quantities.gradient(at, name) @ direction == pytest.approx(slope, rel=1e-6)
        change = (quantities.gradient(ahead, name) - quantities.gradient(behind, name)) / 2e-4
        assert quantities.hessian(at, name) @ direction == pytest.approx(change, abs=1e-6 * abs(change).max())


def test_expansions_have_the_dense_moments(solved):
    problem, posterior, covariance = solved
    quantities, found = problem.quantities(), posterior.predict(rank=30, under="posterior")
    for name, value in zip(quantities.names, quantities.values(posterior.mean)):
        gradient = quantities.gradient(posterior.mean, name)
        bend = covariance @ dense(quantities.hessian(posterior.mean, name))
        forecast, variance = found[name].posterior, gradient @ covariance @ gradient
        assert forecast.first_order.std == pytest.approx(np.sqrt(variance), rel=1e-6)
        assert forecast.best.mean == pytest.approx(value + np.trace(bend) / 2, rel=1e-6)
        assert forecast.best.std == pytest.approx(np.sqrt(variance + np.trace(bend @ bend) / 2), rel=1e-6)
        assert found[name].prior is None


def test_monte_carlo_agrees_with_plain_sampling():
    problem = small("exp(m) * (1 + u^2) * inner(grad(u), grad(test(u))) - 4*test(u)", prior=Prior(gamma=0.6, delta=4))
    outflow = {"outflow": QUANTITIES["outflow"]}
    forecast = problem.predict(outflow, samples=60)["outflow"].prior
    values = problem.quantities(outflow).values
    plain = np.array([values(m)[0] for m in problem.prior_samples(200)])
    found, error = forecast.monte_carlo, plain.std() / np.sqrt(200)
    assert abs(found.mean - plain.mean()) < 4 * error
    assert abs(found.std - plain.std()) < 4 * error
    assert found.errors.mean < error / 2


def test_the_check_passes_a_linear_problem_with_two_parameters_and_fails_a_bent_one():
    linear = small(
        pde=Pde(lambda u, m, s: inner(grad(u), grad(test(u))) - (m + s) * test(u), dirichlet=SIDES),
        parameter={"m": Space(), "s": Space("constant")},
        prior={"m": Prior(gamma=0.3, delta=2), "s": Prior(std=0.5)},
        data=Data(points=[[0.3, 0.4], [0.6, 0.2], [0.5, 0.5]], value=[0.1, 0.15, np.nan], noise_std=0.01),
    )
    posterior = linear.laplace(linear.find_map(rel_tolerance=1e-10).parameter, threshold=1e-6, hessian="gauss-newton")
    assert posterior.check(30).effective_samples == pytest.approx(30)
    assert posterior.traces()["s"].posterior == pytest.approx(posterior.variances().posterior[-1])
    assert np.isnan(posterior.sensor_fit().leverage).tolist() == [False, False, True]

    bent = small(prior=Prior(std=2, correlation_length=1))
    with pytest.warns(infem.InfemWarning, match="not close to the true one"):
        assert bent.laplace(bent.find_map().parameter, hessian="gauss-newton").check(40).verdict == "poor"


def test_a_table_reaches_a_run_and_comes_back_from_a_file(tmp_path):
    (tmp_path / "problem.toml").write_text('[predict]\nsamples = 0\n[predict.head]\nvalue = "u"\nat = [0.5, 0.5]\n')
    problem = infem.load(tmp_path / "problem.toml", **small().definition)
    assert problem.definition["predict"] == Predict({"head": Quantity("u", at=[0.5, 0.5])}, samples=0)
    head = problem.run(tmp_path / "out")["predictions"]["head"]
    assert head["prior"]["mean"] == pytest.approx(problem.predict()["head"].prior.best.mean)
    assert head["truth"] == pytest.approx(problem.quantities().values(problem.truth)[0])


def test_faults(solved):
    problem, posterior, _ = solved
    for call, message in [
        (lambda: posterior.predict(Quantity("u", at=[0.5, 0.5])), "needs a name"),
        (lambda: posterior.predict({"far": Quantity("u", at=[3, 0])}), "test_predictions.py.*outside the mesh"),
        (lambda: posterior.predict({"k": Quantity({"all": 1}, average="region")}), "pde.define"),
        (lambda: small().predict(), "nothing to predict"),
        (lambda: problem.quantities().gradient(posterior.mean), "name one of"),
        (lambda: posterior.intervals(95), "such as 0.95"),
        (lambda: posterior.check(5), "at least 25"),
    ]:
        with pytest.raises(infem.InputError, match=message):
            call()
