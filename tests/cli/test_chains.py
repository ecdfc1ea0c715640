"""Markov chains against exact posteriors and quadrature, and on every kind of hardware."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from harness import LAPLACE, MAP, ROOT, Run, infem, overrides, parse_json, small_problem, write_problem

KERNELS = ["pcn", "gpcn", "mala", "hmc"]
ADVECTION = ROOT / "tests/cases/advection-source"
ONE_THREAD = ("--threads", 1)
RESUME = ("--resume",)


def mcmc(**keys):
    return [f"mcmc.{key}={json.dumps(value)}" for key, value in keys.items()]


def assert_within_errors(trace, mean, variance):
    """The errors must be small too, or any answer would pass."""
    assert abs(trace["mean"] - mean) < 4 * trace["mean_error"] < 0.45 * np.sqrt(variance)
    assert abs(trace["variance"] - variance) < 4 * trace["variance_error"] < 0.6 * variance


def traces(run):
    return {trace["name"]: trace for trace in run.summary["mcmc"]["traces"]}


def stored(run, variable):
    file = run.out.parent / "variable.bin"
    words = ["h5dump", "-d", variable, "-b", "LE", "-o", file, run.out / "chains.nc"]
    subprocess.run(words, check=True, capture_output=True)
    found = run.summary["mcmc"]
    return np.fromfile(file).reshape(found["chains"], found["samples"], -1).squeeze()


@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_kernels_give_the_exact_posterior_of_a_linear_problem(kernel, tmp_path):
    settings = mcmc(kernel=kernel, chains=2, samples=250, burn_in=20)
    run = Run(ADVECTION / "problem.toml", tmp_path, *settings, "laplace.variance_samples=2")
    found, expected = run.summary, json.loads((ADVECTION / "expected.json").read_text())
    assert found["mcmc"]["acceptance"] > 0.97
    for probe, trace, exact in zip(found["probes"], found["mcmc"]["traces"][1:], expected["probes"], strict=True):
        assert_within_errors(trace, exact["map"], exact["posterior_variance"])
        assert (probe["mcmc_mean"], probe["mcmc_variance"]) == (trace["mean"], trace["variance"])


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_are_exact_without_the_eigenpairs_that_matter(kernel, tmp_path):
    """pCN has none, so the data are weakened until it mixes."""
    weak = ["mesh.box.cells=[8,8]", "data.noise_std=1.0"]
    exact = Run(ADVECTION / "problem.toml", tmp_path / "exact", *weak, "laplace.rank=81").summary
    assert exact["laplace"]["eigenvalues"][1] > 1
    settings = mcmc(kernel=kernel, chains=2, samples=4000 if kernel == "pcn" else 1000)
    run = Run(ADVECTION / "problem.toml", tmp_path / "out", *weak, "laplace.rank=1", *settings)
    for trace, probe in zip(run.summary["mcmc"]["traces"][1:], exact["probes"], strict=True):
        assert_within_errors(trace, probe["map"], probe["posterior_variance"])


# -exp(a) u'' = 8 + 8 b^2 with u(0) = 0 and u(1) = b. Order 2 is exact, and the coarser order 1 is not.
TWO_PARAMETERS = """
[mesh]
box = { cells = [3, 1], element = "quadrilateral" }
[state.u]
order = 2
[parameter.a]
space = "constant"
[parameter.b]
space = "constant"
[pde]
define = { source = "8 + 8*b^2" }
residual = "exp(a) * inner(grad(u), grad(test(u))) - source*test(u)"
[[pde.dirichlet]]
on = "left"
value = "0"
[[pde.dirichlet]]
on = "right"
value = "b"
[prior]
a = { mean = 0.2, std = 0.7 }
b = { std = 0.8 }
[data]
points = [[0.5, 0.5], [0.9, 0.5]]
value = [1.6, 1.0]
noise_std = 0.3
"""
AXES = np.linspace(-4, 4, 1600, endpoint=False) + 0.0025
A, B = np.meshgrid(AXES, AXES)


def state(x):
    return (8 + 8 * B**2) * np.exp(-A) * x * (1 - x) / 2 + B * x


def moments(value, allowed=True):
    misfit = ((state(0.5) - 1.6) ** 2 + (state(0.9) - 1.0) ** 2) / (2 * 0.3**2)
    weights = allowed * np.exp(-misfit - (A - 0.2) ** 2 / (2 * 0.7**2) - B**2 / (2 * 0.8**2))
    mean = np.average(value, weights=weights)
    return mean, np.average((value - mean) ** 2, weights=weights)


def sample_two(folder, *settings, **keys):
    lengths = {"chains": 2, "samples": 3000, "burn_in": 300}
    return Run(write_problem(folder, TWO_PARAMETERS), folder / "out", *settings, *mcmc(**lengths | keys))


@pytest.mark.parametrize(
    ("kernel", "delayed"), [*((kernel, False) for kernel in KERNELS), ("gpcn", True), ("hmc", True)]
)
def test_kernels_match_quadrature_on_two_parameters(kernel, delayed, tmp_path):
    run = sample_two(tmp_path, kernel=kernel, delayed_acceptance=delayed, samples=12000 if delayed else 4000)
    assert_within_errors(traces(run)["a"], *moments(A))
    assert_within_errors(traces(run)["b"], *moments(B))
    found = run.summary
    assert found["parameters"]["a"]["values"][0]["mcmc_mean"] == traces(run)["a"]["mean"]
    if kernel != "pcn":  # the Gaussian alone would fail
        assert abs(found["parameters"]["a"]["values"][0]["map"] - moments(A)[0]) > 4 * traces(run)["a"]["mean_error"]
    if delayed:
        assert all(1 > chain["coarse_acceptance"] > chain["acceptance"] for chain in found["mcmc"]["by_chain"])
        assert found["mcmc"]["forward_solves"] < 0.95 * 2 * 12300


def test_a_prediction_is_traced(tmp_path):
    run = sample_two(tmp_path, 'predict.inside={ value = "u", at = [0.25, 0.5] }')
    assert_within_errors(traces(run)["inside"], *moments(state(0.25)))


@pytest.mark.parametrize("kernel", ["gpcn", "hmc"])
def test_a_failed_solve_is_rejected_and_counted(kernel, tmp_path):
    run = sample_two(tmp_path, 'pde.define.source="8 + 8*b^2 + 1e-12*sqrt(0.7 - b)"', kernel=kernel, samples=12000)
    assert_within_errors(traces(run)["b"], *moments(B, B < 0.7))
    failed = run.summary["mcmc"]["failed_solves"]
    assert failed > 100
    assert run.summary["mcmc"]["forward_solves"] < 2 * 24600  # finer leapfrog steps would be no cure
    assert f"{failed} of 24600 proposals were rejected because their solve failed" in run.messages


@pytest.mark.parametrize("kernel", ["pcn", "mala"])
def test_bounds_cut_the_posterior_off(kernel, tmp_path):
    run = sample_two(tmp_path, "parameter.b.lower=-0.2", "parameter.b.upper=0.3", kernel=kernel, samples=5000)
    for name, value in ("a", A), ("b", B):
        assert_within_errors(traces(run)[name], *moments(value, abs(B - 0.05) < 0.25))
    assert run.summary["mcmc"]["failed_solves"] == 0


def test_chains_start_near_a_mode_that_is_pressed_against_a_bound(tmp_path):
    run = sample_two(tmp_path, "parameter.b.upper=0.3", "data.noise_std=0.003", samples=4, burn_in=0, chains=4)
    assert traces(run)["misfit"]["upper"] < run.summary["map"]["misfit"] + 30


def test_the_step_size_is_tuned_in_the_burn_in_alone(tmp_path):
    (tmp_path / "short").mkdir()
    short = sample_two(tmp_path / "short", samples=4, burn_in=1000, target_acceptance=0.7).summary["mcmc"]
    long = sample_two(tmp_path, samples=2000, burn_in=1000, target_acceptance=0.7).summary["mcmc"]
    assert [chain["step_size"] for chain in short["by_chain"]] == [chain["step_size"] for chain in long["by_chain"]]
    assert long["acceptance"] == pytest.approx(0.7, abs=0.07)


def test_chains_that_cannot_be_trusted_say_so(tmp_path):
    run = sample_two(tmp_path, kernel="pcn", step_size=0.001, samples=200)
    found = run.summary
    assert found["mcmc"]["r_hat"] > 1.5
    assert set(found["mcmc"]["doubts"]) <= set(found["warnings"])
    assert "have not settled" in run.messages
    assert "effective samples of" in run.messages


CHAINS = "[mcmc]\nkernel = 'mala'\nchains = 3\nsamples = 12\nburn_in = 6\nthin = 2\nkeep_parameter = true\n"


def short_run(folder, name, *settings, **how):
    problem = small_problem(folder, stages=MAP + LAPLACE + CHAINS)
    return Run(problem, folder / name, *settings, **how)


def draws(run):
    return stored(run, "/posterior/parameter")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return short_run(tmp_path_factory.mktemp("plain"), "out", options=ONE_THREAD)


def test_the_file_holds_the_draws_behind_the_summary_and_the_fields(plain):
    whole, fields = draws(plain), plain.fields()
    assert whole.shape == (3, 12, 63)
    assert len(np.unique(whole[:, -1, 0])) == 3
    probe = stored(plain, "/posterior/m_probe_0")
    np.testing.assert_allclose(probe, whole[..., 31], rtol=1e-12)  # the node at (0.5, 0.5)
    assert (probe.mean(), probe.var(ddof=1)) == pytest.approx(
        [traces(plain)["m_probe_0"][k] for k in ("mean", "variance")]
    )
    assert stored(plain, "/sample_stats/acceptance_rate").mean() == pytest.approx(plain.summary["mcmc"]["acceptance"])
    centre = np.linalg.norm(fields["points"][:, :2] - 0.5, axis=1).argmin()
    assert (fields["m_mcmc_mean"][centre], fields["m_mcmc_std"][centre]) == pytest.approx(
        (probe.mean(), probe.std(ddof=1))
    )
    header = subprocess.run(
        ["h5dump", "-A", plain.out / "chains.nc"], check=True, capture_output=True, text=True
    ).stdout
    for words in "infem_format", "DIMENSION_SCALE", "/posterior/draw", "/sample_stats/chain":
        assert words in header
    assert "chains.nc" in plain.summary["files"]


@pytest.mark.parametrize(("solver", "threads"), [("direct", 2), ("multigrid", 3), ("amg", 6)])
def test_threads_change_no_bit(solver, threads, tmp_path):
    one, many = (
        short_run(tmp_path, f"on-{count}", f'solver.kind="{solver}"', options=("--threads", count))
        for count in (1, threads)
    )
    assert [run.summary["mcmc"]["side_by_side"] for run in (one, many)] == [1, min(threads, 3)]
    np.testing.assert_array_equal(draws(one), draws(many))


@pytest.mark.parametrize(("coefficient", "cycle_serves"), [("exp(m)", True), ("exp(m + 9*sin(40*x)*sin(40*y))", False)])
def test_a_step_tries_multigrid_before_it_factorises(coefficient, cycle_serves, tmp_path):
    residual = f'pde.residual="{coefficient} * inner(grad(u), grad(test(u))) - 4*test(u)"'
    settings = ["mesh.box.cells=[32,24]", residual, "data.noise_std=1", *mcmc(kernel="pcn", chains=1, samples=4)]
    problem = small_problem(tmp_path, stages=CHAINS)
    chosen, direct = (Run(problem, tmp_path / kind, *settings, f'solver.kind="{kind}"') for kind in ("auto", "direct"))
    assert chosen.summary["mcmc"]["krylov_iterations"] > direct.summary["mcmc"]["krylov_iterations"] == 0
    assert chosen.summary["mcmc"]["failed_solves"] == 0
    np.testing.assert_allclose(*(stored(run, "/posterior/misfit") for run in (chosen, direct)), rtol=1e-5)
    assert (traces(chosen)["misfit"]["mean"] != traces(direct)["misfit"]["mean"]) == cycle_serves


@pytest.mark.parametrize(
    ("ranks", "options", "side_by_side"),
    [
        (2, ONE_THREAD, 2),
        (2, (*ONE_THREAD, "--set", "mcmc.side_by_side=1"), 1),
        (4, (*ONE_THREAD, "--groups", 2), 2),
        (4, (*ONE_THREAD, "--groups", 4), 3),
        (1, ("--device", "opencl"), 1),
    ],
)
def test_ranks_and_devices_give_the_same_draws(ranks, options, side_by_side, plain, tmp_path):
    run = short_run(tmp_path, "out", ranks=ranks, options=options, env={"POCL_DEVICES": "basic"})
    assert run.summary["mcmc"]["side_by_side"] == side_by_side
    np.testing.assert_allclose(draws(run), draws(plain), atol=1e-4)
    np.testing.assert_allclose(run.fields()["m_mcmc_std"], plain.fields()["m_mcmc_std"], atol=1e-4)


@pytest.mark.parametrize("ranks", [1, 2])
def test_resumed_chains_go_on_as_if_never_stopped(ranks, plain, tmp_path):
    short_run(tmp_path, "out", "mcmc.samples=5", options=ONE_THREAD)
    with (tmp_path / "out/stored/mcmc.draws").open("ab") as file:
        file.write(b"what a killed run wrote after its last checkpoint")
    run = short_run(tmp_path, "out", ranks=ranks, options=("--threads", 3 - ranks), earlier=RESUME)
    np.testing.assert_allclose(draws(run), draws(plain), rtol=0, atol=0 if ranks == 1 else 1e-4)
    np.testing.assert_allclose(run.fields()["m_mcmc_std"], plain.fields()["m_mcmc_std"], atol=1e-4)
    assert run.summary["mcmc"]["fine_solves"] < 0.7 * plain.summary["mcmc"]["fine_solves"]


def test_stored_chains_are_not_repeated_changed_or_trusted_when_damaged(plain, tmp_path):
    shutil.copytree(plain.out, tmp_path / "out")
    again = short_run(tmp_path, "out", "mcmc.side_by_side=1", earlier=RESUME)
    assert again.summary["mcmc"]["fine_solves"] == 0
    assert again.summary["mcmc"]["traces"] == plain.summary["mcmc"]["traces"]
    for setting in "mcmc.samples=5", "mcmc.seed=2", "output.probes=[[0.5,0.5],[0.3,0.9],[1,1]]":
        assert setting.split("=")[0] in short_run(tmp_path, "out", setting, earlier=RESUME, status=2).messages
    log = tmp_path / "out/stored/mcmc.draws"
    content = log.read_bytes()
    for damaged in content[:-1], content[:500] + bytes([content[500] ^ 1]) + content[501:]:
        log.write_bytes(damaged)
        assert "are damaged" in short_run(tmp_path, "out", earlier=RESUME, status=2).messages
    log.unlink()
    assert "missing" in short_run(tmp_path, "out", earlier=RESUME, status=2).messages
    assert again.summary["status"] == "done"
    np.testing.assert_array_equal(draws(again), draws(plain))
    anew = short_run(tmp_path, "out", earlier=(*RESUME, "--overwrite"))
    np.testing.assert_allclose(draws(anew), draws(plain), atol=1e-8)


def test_the_plan_counts_the_models_of_chains_side_by_side(tmp_path):
    problem = small_problem(tmp_path, stages=CHAINS)

    def planned(*settings):
        words = overrides(["mesh.refine=4", *settings])
        return parse_json(infem("plan", problem, "--json", "--threads", 3, *words).stdout)["stages"]

    together, in_turn = planned(), planned("mcmc.side_by_side=1")
    assert [stage["name"] for stage in together] == ["map", "eigenpairs", "mcmc"]
    assert together[-1]["host_bytes"] > in_turn[-1]["host_bytes"] + 10e6
    assert planned("mcmc.samples=1e8")[-1]["items"][1:] == together[-1]["items"][1:]


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        (["mcmc.kernel='nuts'"], 2, "gpcn"),
        (["mcmc.burnin=3"], 2, "mcmc.burn_in"),
        (["mcmc.samples=3"], 2, "mcmc.samples"),
        (["mcmc.chains=0"], 2, "mcmc.chains"),
        (["mcmc.step_size=1.5"], 2, "at most 1"),
        (["mcmc.target_acceptance=25"], 2, "between 0 and 1"),
        (["mcmc.delayed_acceptance=true", "state.u.order=1", "mesh.box.cells=[3,3]"], 2, "no coarser level"),
        (["mcmc.samples=1e9", "mcmc.chains=1000"], 4, "the draws of the chains need"),
    ],
)
def test_bad_settings_are_refused(settings, status, words, tmp_path):
    assert words in short_run(tmp_path, "out", *settings, status=status).messages
