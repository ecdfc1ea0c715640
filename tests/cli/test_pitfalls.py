"""Situations in which programs of this kind crash, hang or give a wrong answer."""

import re

import numpy as np
import pytest
from harness import (
    DIRICHLET,
    MAP,
    READINGS,
    SYNTHETIC,
    Run,
    answers,
    infem,
    overrides,
    parse_json,
    read_table,
    small_problem,
)


@pytest.mark.parametrize("ranks", [1, 2])
def test_points_outside_the_mesh(ranks, tmp_path):
    problem = small_problem(tmp_path, readings=READINGS + "1.25,0.5,1\n0.5,-3,1\n")
    message = Run(problem, tmp_path / "out", status=2, ranks=ranks).messages
    assert re.search(r"readings\.csv:10.*1\.25, 0\.5", message)
    assert re.search(r"\b2 (of|points)|\b1 (more|other)", message)

    run = Run(small_problem(tmp_path), tmp_path / "out", "output.probes=[[0.5,1.75]]", status=2, ranks=ranks)
    assert "0.5, 1.75" in run.messages
    assert "gradient" not in run.messages  # refused before the first Newton step


@pytest.mark.parametrize(
    ("cells", "readings"),
    [([8, 6], READINGS), ([8, 6], "x,y,value\n0.1,0.1,0.2\n"), ([3, 1], READINGS), ([1, 1], READINGS)],
)
def test_shared_points_and_idle_ranks_give_the_one_rank_answer(cells, readings, tmp_path):
    problem = small_problem(tmp_path, readings=readings)
    settings = [f"mesh.box.cells={cells}", 'laplace.hessian="gauss-newton"']
    alone = Run(problem, tmp_path / "1", *settings)
    together = Run(problem, tmp_path / "3", *settings, ranks=3, status=None)
    if np.prod(cells) < 3 and together.status == 2:
        assert "ranks" in together.messages
    else:
        assert together.status == 0, together.messages
        assert answers(together.summary) == pytest.approx(answers(alone.summary), rel=1e-6)


@pytest.mark.parametrize("ranks", [1, 3])
def test_derivatives_hold_with_sensors_on_a_nonzero_dirichlet_boundary(ranks, tmp_path):
    infem("verify", small_problem(tmp_path), "--at", "sin(3*x) * y", ranks=ranks)


@pytest.mark.parametrize("solver", ["direct", "multigrid"])
def test_a_first_step_that_overflows_is_shortened(solver, tmp_path):
    # Readings a thousand times the first prediction, and a prior that allows a huge step.
    settings = ["prior.gamma=0.03", "prior.delta=0.24", "data.noise_std=1", f'solver.kind="{solver}"']
    problem = small_problem(tmp_path, stages=MAP, readings="x,y,value\n0.5,0.5,1000\n0.3,0.2,800\n")
    found = Run(problem, tmp_path / "out", *settings, "map.rel_tolerance=1e-6").summary["map"]
    assert found["history"][1]["step_length"] < 0.1
    assert found["misfit"] < 1


def test_the_full_hessian_from_the_start_finds_the_same_point(tmp_path):
    problem = small_problem(tmp_path, stages=MAP, readings="x,y,value\n0.5,0.5,3\n0.3,0.2,2\n0.7,0.8,2.5\n")
    costs = [
        Run(problem, tmp_path / "out", f"map.gauss_newton_iterations={count}").summary["map"]["cost"]
        for count in (0, 5)
    ]
    assert costs[0] == pytest.approx(costs[1], rel=1e-7)


def test_a_saddle_point_has_no_laplace_posterior(tmp_path):
    # The source is even in m, so the gradient vanishes at the prior's mean; the data ask for more source.
    problem, out = small_problem(tmp_path), tmp_path / "out"
    residual = 'pde.residual="inner(grad(u), grad(test(u))) - m^2*test(u)"'
    run = Run(problem, out, residual, status=3, ranks=2)
    assert "not a minimum" in run.messages
    assert '"gauss-newton"' in run.messages
    assert run.summary["map"]["converged"]
    assert "posterior_variance" not in run.summary["probes"][0]
    assert run.fields().keys() == {"points", "m_prior_mean", "m_map", "u_map"}

    probe = Run(problem, out, residual, 'laplace.hessian="gauss-newton"').summary["probes"][0]
    assert probe["posterior_variance"] == pytest.approx(probe["prior_variance"])


def test_a_dirichlet_value_with_the_parameter_is_differentiated(tmp_path):
    problem = small_problem(tmp_path, conditions=DIRICHLET.replace('"x"', '"m"'))
    assert parse_json(infem("verify", problem, "--json").stdout)["passed"]


@pytest.mark.parametrize("solver", ["direct", "multigrid", "amg"])
@pytest.mark.parametrize("source", ["1", "(x - 0.5)"])  # with the second, the singular system has solutions
def test_a_state_with_a_free_level_is_refused(solver, source, tmp_path):
    settings = [f'solver.kind="{solver}"', f'pde.residual="exp(m) * inner(grad(u), grad(test(u))) - {source}*test(u)"']
    run = Run(small_problem(tmp_path, conditions=""), tmp_path / "out", *settings, status=2)
    assert "dirichlet" in run.messages.lower()


def test_a_rank_beyond_the_unknowns_and_the_data_is_cut(tmp_path):
    problem, gauss_newton = small_problem(tmp_path), 'laplace.hessian="gauss-newton"'
    exact = Run(problem, tmp_path / "out", gauss_newton, "laplace.rank=8").summary
    cut = Run(problem, tmp_path / "out", gauss_newton, "laplace.rank=500").summary
    assert any("500" in message for message in cut["notes"] + cut["warnings"])
    assert len(cut["laplace"]["eigenvalues"]) <= 8
    assert answers(cut) == pytest.approx(answers(exact), rel=1e-6)


def test_an_unknown_boundary_is_refused_with_the_known_ones(tmp_path):
    problem = small_problem(tmp_path, conditions=DIRICHLET.replace("right", "east"))
    message = Run(problem, tmp_path / "out", status=2, ranks=2).messages
    assert all(name in message for name in ("east", "left", "right", "bottom", "top"))


@pytest.mark.parametrize(("length", "east", "north"), [(1e-3, 0, 0), (2e5, 4e5, 6e6), (64, 500000.125, 6000000.5)])
def test_the_answer_does_not_depend_on_units_or_origin(length, east, north, tmp_path):
    unit = Run(small_problem(tmp_path), tmp_path / "unit").summary

    def moved(x, y):
        return [float(east + length * x), float(north + length * y)]

    rows = zip(*read_table(tmp_path / "readings.csv").values())
    readings = "x,y,value\n" + "".join("{},{},{}\n".format(*moved(x, y), value) for x, y, value in rows)
    problem = small_problem(
        tmp_path, conditions=DIRICHLET.replace('"x"', f'"(x - {east}) / {length}"'), readings=readings
    )
    run = Run(
        problem,
        tmp_path / "moved",
        f"mesh.box.lower={moved(0, 0)}",
        f"mesh.box.upper={moved(1, 1)}",
        f"output.probes={[moved(*probe['at']) for probe in unit['probes']]}",
        f'pde.residual="exp(m) * inner(grad(u), grad(test(u))) - 4/{length}^2*test(u)"',
        f"prior.gamma={0.3 * length}",
        f"prior.delta={2.4 / length}",
    )
    assert answers(run.summary) == pytest.approx(answers(unit), rel=1e-6)
    assert run.summary["parameters"]["m"]["prior"]["correlation_length"] == pytest.approx([length, length])
    assert run.fields()["points"][0, :2].tolist() == moved(0, 0)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["prior.delta=1e4"], "does not resolve"),
        (["prior.delta=1e-5"], "nearly constant"),
        (['prior.kind="laplacian"', "prior.robin=false"], "grows as the mesh is refined"),
        (["data.noise_std=1e-4", "prior.gamma=300", "prior.delta=2400"], "misses the data"),
    ],
)
def test_reasons_for_doubt_are_shown_and_stored(settings, words, tmp_path):
    run = Run(small_problem(tmp_path, stages=MAP), tmp_path / "out", *settings, "map.rel_tolerance=1e-6")
    assert words in run.messages
    assert any(words in message for message in run.summary["warnings"] + run.summary["notes"])


def test_a_zero_state_cannot_scale_synthetic_noise(tmp_path):
    problem = small_problem(tmp_path, conditions=DIRICHLET.replace('"x"', '"0"'), data=SYNTHETIC)
    run = Run(problem, tmp_path / "out", 'pde.residual="exp(m) * inner(grad(u), grad(test(u)))"', status=2)
    assert "noise_std" in run.messages


def test_a_problem_too_large_is_refused_with_the_estimate(tmp_path):
    problem, out = small_problem(tmp_path), tmp_path / "out"
    huge = "mesh.box.cells=[400000,400000]"
    assert re.search(r"estimated \S+ [TP]iB", Run(problem, out, huge, status=4, ranks=2).messages)
    infem("verify", problem, *overrides([huge]), status=4)
    limit = '[ "$PMI_RANK" = 0 ] || ulimit -v 2000000'
    run = Run(
        problem,
        out,
        "mesh.box.cells=[1500,1500]",
        shell_setup=limit,
        env={"OPENBLAS_NUM_THREADS": "1"},
        status=4,
        ranks=2,
    )
    assert re.search(r"estimated \S+ GiB", run.messages)
    assert not out.exists()


def test_a_large_offset_in_the_state_changes_nothing(tmp_path):
    def cost(offset):
        problem = small_problem(tmp_path, data="[data]\nnoise_std = 0.01\n[data.synthetic]\npoints = 30\n", stages=MAP)
        settings = [f'pde.dirichlet[0].value="x + {offset}"', 'solver.kind="multigrid"', "map.rel_tolerance=1e-8"]
        return Run(problem, tmp_path / "out", *settings).summary["map"]["cost"]

    assert cost(101325) == pytest.approx(cost(0), rel=1e-8)


def test_newton_starts_from_the_dirichlet_values_or_from_the_guess(tmp_path):
    aquifer = 'pde.residual="u*exp(m) * inner(grad(u), grad(test(u)))"'
    Run(
        small_problem(tmp_path, data=SYNTHETIC, stages=MAP), tmp_path / "out", aquifer, 'pde.dirichlet[0].value="1 + x"'
    )
    problem = small_problem(tmp_path, conditions="", data=SYNTHETIC + 'truth = "0"\n', stages="")
    cubic = 'pde.residual="exp(m) * inner(grad(u), grad(test(u))) + (u^3 - 8)*test(u)"'
    assert "pde.initial_guess" in Run(problem, tmp_path / "out", cubic, status=2).messages
    assert Run(problem, tmp_path / "out", cubic, "pde.initial_guess=1").fields()["u_truth"] == pytest.approx(2)


def test_a_coefficient_that_vanishes_at_the_mean_is_named(tmp_path):
    vanishing = 'pde.residual="m * inner(grad(u), grad(test(u))) - test(u)"'
    assert "no coefficient vanishes" in Run(small_problem(tmp_path), tmp_path / "out", vanishing, status=3).messages


def test_a_tolerance_that_precise_data_meet_too_early_is_warned_of(tmp_path):
    problem = small_problem(tmp_path, data=SYNTHETIC, stages=MAP)
    precise = "data.synthetic.relative_noise=1e-6"
    for tolerance, warned in (("1e-7", True), ("1e-13", False)):
        run = Run(problem, tmp_path / "out", precise, f"map.rel_tolerance={tolerance}")
        assert any("lower map.rel_tolerance" in warning for warning in run.summary["warnings"]) == warned
