"""Markov chains from Python."""

import matplotlib
import numpy as np
import pytest
from small_problem import small

import infem
from infem import Box, Mcmc, Mesh, Output, Prior

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings("ignore::infem.InfemWarning")


@pytest.fixture(scope="module")
def problem():
    return small(output=Output(probes=[[0.4, 0.5]]), mcmc=Mcmc(chains=2, samples=30, burn_in=10, keep_parameter=True))


def test_a_script_gets_the_chains_of_a_run(problem, tmp_path):
    chains, report = problem.mcmc(), problem.run(tmp_path / "out")
    assert list(chains.traces) == ["misfit", "m_probe_0"]
    assert chains.traces["m_probe_0"].mean == pytest.approx(report["probes"][0]["mcmc_mean"], rel=1e-5)
    assert (chains.acceptance, len(chains.doubts)) == (report["mcmc"]["acceptance"], len(report["mcmc"]["doubts"]))
    chains.save(tmp_path / "chains.nc")
    assert (tmp_path / "chains.nc").stat().st_size == (tmp_path / "out/chains.nc").stat().st_size


def test_draws_are_those_behind_the_statistics(problem):
    posterior = problem.laplace(problem.find_map().parameter)
    with pytest.warns(infem.InfemWarning, match="effective samples"):
        chains = posterior.mcmc(kernel="hmc", samples=20)
    whole = chains.draws("parameter")
    assert whole.shape == (2, 20, problem.parameter_dofs)
    np.testing.assert_allclose(whole.mean(axis=(0, 1)), chains.mean)
    np.testing.assert_allclose(whole.var(axis=(0, 1), ddof=1), chains.variance)
    residuals = (problem.observe(whole[1, 7]) - problem.observed) / problem.noise_std
    assert chains.draws("misfit")[1, 7] == pytest.approx(residuals @ residuals / 2)
    np.testing.assert_array_equal(chains.traces["m_probe_0"].thinned, chains.draws("m_probe_0"))
    assert "2 of hmc" in repr(chains)

    ax = infem.plot.trace(chains, "m_probe_0")
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], chains.draws("m_probe_0"))
    assert ax.get_ylabel() == "m at (0.4, 0.5)"


@pytest.mark.parametrize("kernel", ["gpcn", "hmc"])
def test_chains_sample_a_total_variation_prior(kernel):
    """Under the density exp(-cost), each unknown times the cost's derivative by it has the mean 1."""
    problem = small(mesh=Mesh(box=Box([2, 1])), prior=Prior("total-variation", weight=4, smoothing=0.3, delta=1))
    problem = problem.replace(data=infem.Data(points=[[0.4, 0.5]], value=[0.5], noise_std=0.2))
    chains = problem.mcmc(kernel=kernel, chains=2, samples=400, thin=2 if kernel == "hmc" else 12, keep_parameter=True)
    draws = chains.draws("parameter").reshape(-1, 6)
    assert np.mean([problem.gradient(m) * (m - chains.mean) for m in draws]) == pytest.approx(1, abs=0.1)


def test_errors_name_what_is_wrong(problem, tmp_path):
    with pytest.raises(infem.InputError, match=r"test_mcmc\.py:\d+: mcmc\.thin"):
        problem.mcmc(thin=0)
    with pytest.raises(TypeError, match="burnin"):
        problem.mcmc(burnin=3)
    chains = problem.mcmc(kernel="pcn", keep_parameter=False)
    with pytest.raises(infem.InputError, match="keep_parameter"):
        chains.draws("parameter")
    with pytest.raises(infem.InputError, match="no trace"):
        chains.draws("m")
    with pytest.raises(infem.InputError, match="missing"):
        chains.save(tmp_path / "missing/chains.nc")
