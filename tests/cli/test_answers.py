"""What a run says of its posterior, and its predictions."""

import shutil

import numpy as np
import pytest
from harness import LAPLACE, MAP, Run, infem, overrides, parse_json, small_problem, write_problem
from scipy import stats

# The head is x + x (1 - x) / k, which the elements hold exactly. One reading of log k makes its posterior Gaussian.
SLAB = """
[mesh]
box = { cells = [4, 2], upper = [1, 2] }
[state.u]
order = 2
[parameter.c]
space = "constant"
[pde]
residual = "exp(c) * inner(grad(u), grad(test(u))) - 2*test(u)"
[[pde.dirichlet]]
on = ["left", "right"]
value = "x"
[prior]
mean = 0.2
std = 0.4
[predict]
levels = [0.05, 0.5, 0.95]
[predict.flux]  # 2 k - 2
value = "exp(c) * dot(grad(u), n)"
integral = "boundary"
on = "right"
thresholds = 1
[predict.stored]  # 1 + 1 / (3 k)
value = "u"
integral = "region"
[predict.head]
value = "u"
at = [[0.5, 1], [1, 1]]
[predict.log_k]
value = "c"
"""
READING = '[data]\nobserve = "c"\npoints = [[0.5, 0.5]]\nvalue = [0.7]\nnoise_std = 0.3\n[laplace]\n'
PRIOR, POSTERIOR = (0.2, 0.4), (0.52, 0.24)

DECAY = """
[pde]
residual = "(dt(u) + exp(c)*u) * test(u) + inner(grad(u), grad(test(u)))"
[time]
end = 1
steps = 4
theta = 1
initial = { u = 1 }
[prior]
std = 0.1
[predict]
samples = 10
left = { value = "u", integral = "region", times = [0.5, 1] }
"""

EVERYTHING = """
check_samples = 25
interval_fields = true
eigenvector_fields = 2
[predict]
samples = 12
rank = 4
gradient_fields = true
[predict.outflow]
value = "-exp(m) * dot(grad(u), n)"
integral = "boundary"
on = "left"
thresholds = [3]
"""


@pytest.fixture(scope="module")
def slab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slab")
    return Run(write_problem(folder, SLAB + READING), folder / "out", options=["--threads", 1])


def run_everything(folder, *settings, options=(), **how):
    problem = small_problem(folder, stages=MAP + LAPLACE + EVERYTHING)
    return Run(problem, folder / "out", *settings, options=["--threads", 1, *options], **how)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return run_everything(tmp_path_factory.mktemp("everything"))


@pytest.mark.parametrize(("gaussian", "mean", "std"), [("prior", *PRIOR), ("posterior", *POSTERIOR)])
def test_predictions_have_their_closed_forms(slab, gaussian, mean, std):
    found = {name: prediction[gaussian] for name, prediction in slab.summary["predictions"].items()}
    k, flux = stats.lognorm(std, scale=np.exp(mean)), found["flux"]
    assert flux["at_mean"] == pytest.approx(2 * k.median() - 2, rel=1e-8)
    assert flux["first_order"]["std"] == pytest.approx(2 * k.median() * std, rel=1e-7)
    assert flux["second_order"]["mean"] == pytest.approx(2 * k.median() * (1 + std**2 / 2) - 2, rel=1e-7)
    assert flux["second_order"]["std"] == pytest.approx(2 * k.median() * np.hypot(std, std**2 / np.sqrt(2)), rel=1e-7)
    assert flux["method"] == "monte_carlo"
    assert abs(flux["mean"] - (2 * k.mean() - 2)) < 4 * flux["errors"]["mean"] < 0.03
    assert flux["quantiles"] == pytest.approx(2 * k.ppf([0.05, 0.5, 0.95]) - 2, abs=2e-3)
    assert flux["exceedances"] == pytest.approx([k.sf(1.5)], abs=1e-3)

    drawn = np.exp(found["log_k"]["samples"])
    assert flux["samples"] == pytest.approx(2 * drawn - 2, abs=1e-8)
    assert found["stored"]["samples"] == pytest.approx(1 + 1 / (3 * drawn), rel=1e-8)
    assert found["head[0]"]["samples"] == pytest.approx(0.5 + 0.25 / drawn, rel=1e-8)
    assert [found["log_k"]["mean"], found["log_k"]["std"]] == pytest.approx([mean, std], rel=1e-7)
    assert found["head[1]"]["quantiles"] == pytest.approx([1, 1, 1], abs=1e-9)


def test_the_posterior_of_one_reading_has_its_closed_form(slab):
    (before, prior_std), (after, std) = PRIOR, POSTERIOR
    laplace = slab.summary["laplace"]
    gain = np.log(prior_std / std) + (std**2 + (after - before) ** 2) / (2 * prior_std**2) - 0.5
    assert laplace["information"] == pytest.approx(
        {"informed_directions": 1, "effective_parameters": 0.64, "gain": gain, "expected_gain": np.log(prior_std / std)}
    )
    area = 2
    assert [laplace["traces"]["c"][key] for key in ("prior", "posterior")] == pytest.approx(
        [area * 0.16, area * std**2]
    )
    assert slab.summary["parameters"]["c"]["values"][0]["interval"] == pytest.approx(
        stats.norm.interval(0.95, after, std)
    )
    # The reading is one of its own standard deviations from what the prior foretells.
    assert laplace["fit"]["cost"] == pytest.approx(
        {"value": 1, "degrees_of_freedom": 1, "p_value": stats.chi2.sf(1, 1)}
    )
    assert laplace["fit"]["residuals"]["p_value"] == pytest.approx(stats.chi2.sf(1, 1))
    table = slab.table("sensor_fit.csv")
    columns = ["predicted_std", "predictive_std", "leverage", "studentized_residual"]
    assert [table[name][0] for name in columns] == pytest.approx([std, np.hypot(std, 0.3), 0.64, 1])
    assert "prediction  flux: 1.4" in slab.messages
    assert "head[1] at (1, 1): " in slab.messages
    assert slab.summary["predictions"]["head[0]"]["at"] == [0.5, 1]


def test_without_data_there_are_predictions_under_the_prior_and_values_at_a_parameter(slab, tmp_path):
    problem = write_problem(tmp_path, SLAB)
    alone = Run(problem, tmp_path / "prior").summary["predictions"]["flux"]
    assert "posterior" not in alone
    assert alone["prior"]["samples"] == pytest.approx(slab.summary["predictions"]["flux"]["prior"]["samples"])
    solved = Run(problem, tmp_path / "forward", command="forward", options=["--at", "log(3)"])
    assert solved.summary["predictions"]["flux"] == {"value": pytest.approx(4)}


def test_draws_without_a_value_are_counted_and_spare_the_other_quantities(tmp_path):
    run = Run(write_problem(tmp_path, SLAB), tmp_path / "out", 'predict.root.value="sqrt(c + 0.2)"')
    found = run.summary["predictions"]
    assert found["root"]["prior"]["failed"] == np.sum(np.array(found["log_k"]["prior"]["samples"]) < -0.2) > 0
    assert found["flux"]["prior"]["failed"] == 0
    assert "root under the prior: at" in run.messages


def test_the_fields_of_a_posterior(everything):
    fields, summary = everything.fields(), everything.summary
    reach = stats.norm.ppf(0.975) * fields["m_posterior_std"]
    assert fields["m_credible_lower"] == pytest.approx(fields["m_map"] - reach)
    assert fields["m_credible_upper"] == pytest.approx(fields["m_map"] + reach)
    assert {"m_eigenvector_1", "m_eigenvector_2", "m_gradient_of_outflow"} <= fields.keys()
    assert [stage["name"] for stage in summary["stages"]][-3:] == ["posterior", "gaussian_check", "predictions"]
    plan = parse_json(infem("plan", everything.out.parent / "problem.toml", "--json").stdout)
    assert [stage["name"] for stage in plan["stages"]][-2:] == ["gaussian_check", "predictions"]


def test_the_spread_costs_no_solve_and_a_resumed_run_repeats_none(everything, tmp_path):
    assert everything.summary["stages"][-3]["fine_solves"] == 0
    shutil.copytree(everything.out, tmp_path / "out")
    again = run_everything(tmp_path, earlier=("--resume",))
    assert again.summary["predictions"] == everything.summary["predictions"]
    assert numbers_of(again) == numbers_of(everything)
    assert sum(stage["fine_solves"] for stage in again.summary["stages"]) <= 4

    longer = run_everything(tmp_path, "predict.samples=16", earlier=("--resume",)).summary["predictions"]["outflow"]
    assert longer["prior"]["samples"][:12] == everything.summary["predictions"]["outflow"]["prior"]["samples"]
    assert len(longer["prior"]["samples"]) == 16
    assert max(longer["posterior"]["errors"]["quantiles"]) < longer["posterior"]["std"]
    dropped = run_everything(tmp_path, "predict.samples=16", "laplace.check_samples=0", earlier=("--resume",), status=2)
    assert "laplace.check_samples was 25" in dropped.messages


def test_predictions_at_several_times(tmp_path):
    # Each backward Euler step divides u by 1 + exp(c) / 4.
    decay = SLAB[: SLAB.index("[pde]")] + DECAY
    found = Run(write_problem(tmp_path, decay), tmp_path / "out").summary["predictions"]
    for name, steps in ("left[0]", 2), ("left[1]", 4):
        assert found[name]["t"] == steps / 4
        first = found[name]["prior"]["first_order"]
        assert [first["mean"], first["std"]] == pytest.approx([2 * 0.8**steps, 0.1 * steps * 0.2 * 2 * 0.8**steps])


def numbers_of(run):
    laplace, outflow = run.summary["laplace"], run.summary["predictions"]["outflow"]
    numbers = [laplace["information"]["gain"], laplace["traces"]["m"]["posterior"], laplace["check"]["log_weight_std"]]
    for forecast in outflow["prior"], outflow["posterior"]:
        for method in "first_order", "second_order", "monte_carlo":
            numbers += [forecast[method]["mean"], forecast[method]["std"], *forecast[method]["quantiles"]]
    return [*numbers, *run.table("sensor_fit.csv")["leverage"], *run.fields()["m_eigenvector_1"][::40]]


@pytest.mark.parametrize(
    ("ranks", "options"),
    [(3, []), (3, ["--groups", 3]), (1, ["--device", "opencl"])],
    ids=["ranks", "groups", "opencl"],
)
def test_answers_do_not_depend_on_the_hardware(everything, tmp_path, ranks, options):
    assert numbers_of(run_everything(tmp_path, ranks=ranks, options=options)) == pytest.approx(
        numbers_of(everything), rel=1e-4, abs=1e-6
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("predict.head.at=[[2,1]]", "outside the mesh"),
        ('predict.flux.on="rigth"', "no boundary"),
        ('predict.flux.average="boundary"', "keep one of them"),
        ('predict.log_k.value="u"', "predict.log_k.at is missing"),
        ('predict.stored.value="dot(grad(u), n)"', "predict.stored.value"),
        ('predict.value="u"', "needs a name"),
        ("predict.sample=50", "nearest known key is predict.samples"),
        ('predict.order={value="c"}', "another name"),
        ("predict.samples=3", "at least 10"),
        ("predict.levels=[5,95]", "a chance from"),
        ("predict.levels=[0.9,0.1]", "above the one before"),
        ("predict={}", "nothing to predict"),
        ("laplace.credibility=95", "such as 0.95"),
        ("laplace.check_samples=10", "at least 25"),
    ],
)
def test_a_fault_is_found_before_anything_is_solved(tmp_path, setting, message):
    problem = write_problem(tmp_path, SLAB + READING)
    assert message in infem("run", problem, "--out", tmp_path / "out", *overrides([setting]), status=2).stderr
    assert not (tmp_path / "out" / "summary.json").exists()


def test_with_bounds_nothing_pretends_that_the_prior_is_gaussian(tmp_path):
    problem, bound = write_problem(tmp_path, SLAB + READING), "parameter.c.lower=-1"
    run = Run(problem, tmp_path / "out", bound, "predict.samples=0")
    assert "prior" not in run.summary["predictions"]["flux"]
    assert "none under the prior" in run.messages
    assert "cost" not in run.summary["laplace"]["fit"]
    assert (
        "needs Gaussian priors" in Run(problem, tmp_path / "no", bound, "laplace.check_samples=30", status=2).messages
    )


def test_under_total_variation_only_the_chains_follow_the_quantities(tmp_path):
    problem = small_problem(tmp_path, stages='[map]\n[predict.head]\nvalue = "u"\nat = [0.5, 0.5]\n')
    prior = 'prior={kind="total-variation",weight=1,smoothing=0.1,delta=1}'
    assert "[mcmc] can follow" in Run(problem, tmp_path / "no", prior, status=2).messages
    run = Run(problem, tmp_path / "out", prior, 'mcmc={kernel="pcn",samples=20,burn_in=0,chains=1}')
    assert "none but those of the chains" in run.messages
    assert "head" in str(run.summary["mcmc"])
