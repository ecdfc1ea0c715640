"""What a run leaves in its folder."""

import numpy as np
import pytest
from harness import LAPLACE, MAP, MEASURED, ROOT, SYNTHETIC, Run, answers, read_table, small_problem

FILES = {"summary.json", "report.html", "fields.pvtu", "fields/rank_0.vtu", "sensor_fit.csv"}


def at(fields, point, name):
    (value,) = fields[name][np.all(np.isclose(fields["points"][:, : len(point)], point), axis=1)]
    return value


def test_fields_tables_and_summary_agree(tmp_path):
    run = Run(small_problem(tmp_path), tmp_path / "out", 'prior.mean="0.1*y"')
    summary, fields, fit = run.summary, run.fields(), run.table("sensor_fit.csv")
    assert run.files == FILES
    suffixes = ["map", "prior_mean", "prior_std", "posterior_std", "sample_1", "sample_2", "sample_3"]
    assert fields.keys() == {"points", "u_map", *(f"m_{suffix}" for suffix in suffixes)}
    assert fields["m_prior_mean"] == pytest.approx(0.1 * fields["points"][:, 1])
    probe = summary["probes"][0]
    assert summary["laplace"]["std_field"]["method"] == "exact"
    assert at(fields, probe["at"], "m_map") == pytest.approx(probe["map"], rel=1e-12)
    for kind in ("prior", "posterior"):
        assert at(fields, probe["at"], f"m_{kind}_std") ** 2 == pytest.approx(probe[f"{kind}_variance"], rel=1e-7)

    given = read_table(tmp_path / "readings.csv")
    assert [fit[name].tolist() for name in ("x", "y", "observed")] == [column.tolist() for column in given.values()]
    assert fit["predicted"][1] == pytest.approx(at(fields, [0.5, 0.5], "u_map"), rel=1e-12)
    assert fit["residual"].tolist() == (fit["observed"] - fit["predicted"]).tolist()
    assert 0.5 * np.sum(fit["standardized_residual"] ** 2) == pytest.approx(summary["map"]["misfit"], rel=1e-10)

    stages = summary["stages"]
    assert [stage["name"] for stage in stages] == ["setup", "map", "eigenpairs", "posterior"]
    seconds = [stage["seconds"] for stage in stages]
    assert [summary["map"]["seconds"], summary["laplace"]["seconds"]] == [sum(seconds[:2]), sum(seconds[2:])]
    assert 0 < sum(seconds) + sum(stage["output_seconds"] for stage in stages) <= summary["seconds"]
    assert summary["map"]["fine_solves"] > 2 * summary["map"]["cg_iterations"]


@pytest.mark.parametrize(
    ("case", "cells", "volume"), [("examples/darcy-3d", [20, 9, 7], 1), ("tests/cases/elasticity-2d", [5, 3], 2)]
)
def test_cells_fill_the_mesh_in_vtks_order(case, cells, volume, tmp_path):
    text = (ROOT / case / "problem.toml").read_text()
    (tmp_path / "p.toml").write_text(text[: text.index("[data]")] + SYNTHETIC + 'truth = "x*y"\n')
    run = Run(tmp_path / "p.toml", tmp_path / "out", f"mesh.box.cells={cells}", ranks=2)
    dimension = len(cells)
    square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    unit_cell = np.array(square if dimension == 2 else [[*corner, z] for z in (0, 1) for corner in square])
    centres = []
    for piece in run.pieces():
        assert set(piece["types"]) == {9 if dimension == 2 else 12}
        assert set(np.diff(piece["offsets"], prepend=0)) == {len(unit_cell)}
        corners = piece["points"][piece["connectivity"], :dimension].reshape(-1, *unit_cell.shape)
        size = np.ptp(corners, axis=1, keepdims=True)
        assert np.allclose(corners, corners[:, :1] + unit_cell * size)
        volume -= np.prod(size, axis=2).sum()
        centres += map(tuple, np.round(corners.mean(axis=1), 9))
        assert np.allclose(piece["m_truth"], piece["points"][:, 0] * piece["points"][:, 1])
        assert piece["u_truth"].shape[1:] == (() if dimension == 3 else (3,))
    assert volume == pytest.approx(0, abs=1e-10)
    assert len(set(centres)) == np.prod(cells) * 2**dimension


@pytest.mark.parametrize("solver", ["direct", "multigrid"])
def test_same_answer_on_any_ranks_and_threads(solver, tmp_path):
    problem = small_problem(tmp_path, data=SYNTHETIC)
    settings = ["mesh.box.cells=[14,10]", f'solver.kind="{solver}"']
    first, *others = [
        Run(problem, tmp_path / f"{ranks}-{threads}", *settings, ranks=ranks, options=["--threads", threads])
        for ranks, threads in [(1, 1), (1, 2), (2, 1), (3, 1)]
    ]
    for other in others:
        assert answers(other.summary) == pytest.approx(answers(first.summary), rel=1e-5)
        for name, column in first.table("synthetic_data.csv").items():
            assert other.table("synthetic_data.csv")[name] == pytest.approx(column, rel=1e-8)
        fields = other.fields()
        for name, values in first.fields().items():
            assert np.abs(fields[name] - values).max() <= 1e-4 * np.abs(values).max(), name


def test_a_sampled_std_field_is_within_its_stated_error_on_any_ranks(tmp_path):
    problem, settings = small_problem(tmp_path), ["mesh.box.cells=[72,72]", "state.u.order=1"]
    alone, together = [Run(problem, tmp_path / str(ranks), *settings, ranks=ranks) for ranks in (1, 2)]
    method, probe, fields = alone.summary["laplace"]["std_field"], alone.summary["probes"][0], alone.fields()
    assert method["method"] == "sampled"
    assert 0 < method["relative_error"] < 0.06
    for kind in ("prior", "posterior"):
        name, exact = f"m_{kind}_std", probe[f"{kind}_variance"] ** 0.5
        assert at(fields, probe["at"], name) == pytest.approx(exact, rel=3 * method["relative_error"])
        assert together.fields()[name] == pytest.approx(fields[name], rel=1e-5)


def test_synthetic_noise_has_the_size_asked_for(tmp_path):
    # With m = 0 the state is x + 2 x (1 - x), which the elements hold exactly.
    problem = small_problem(tmp_path, data=SYNTHETIC + 'truth = "0"\n', stages="")
    run = Run(problem, tmp_path / "out", "data.synthetic.points=4000")
    data = run.table("synthetic_data.csv")
    exact = data["x"] + 2 * data["x"] * (1 - data["x"])
    noise_std = run.summary["data"]["noise_std"]
    assert noise_std == pytest.approx(0.01 * exact.max(), rel=1e-9)
    assert np.std(data["value"] - exact) == pytest.approx(noise_std, rel=0.05)
    reseeded = Run(problem, tmp_path / "other", "data.synthetic.seed=2").table("synthetic_data.csv")
    assert not set(reseeded["value"]) & set(data["value"])


def test_synthetic_data_reads_back_even_from_the_folder_being_replaced(tmp_path):
    out = tmp_path / "out"
    made = Run(small_problem(tmp_path, data=SYNTHETIC + 'truth = "0.5"\n', stages=MAP), out).summary
    assert made["parameters"]["m"]["prior_mean_relative_error"] == pytest.approx(1)
    problem = small_problem(tmp_path, data=MEASURED, stages=MAP)
    again = Run(problem, out, 'data.file="out/synthetic_data.csv"', f"data.noise_std={made['data']['noise_std']}")
    assert again.summary["map"]["cost"] == pytest.approx(made["map"]["cost"], rel=1e-9)
    assert again.files == FILES | {"synthetic_data.csv"}


def test_nothing_stale_stays_and_nothing_foreign_goes(tmp_path):
    out = tmp_path / "out"
    Run(small_problem(tmp_path, data=SYNTHETIC), out, ranks=3)
    (out / "fields/mine.vtu").write_text("mine")
    run = Run(small_problem(tmp_path, stages=MAP), out)
    assert run.files == FILES | {"fields/mine.vtu"}
    assert "laplace" not in run.summary
    assert run.fields().keys() == {"points", "m_prior_mean", "m_map", "u_map"}

    before = run.summary
    Run(small_problem(tmp_path), out, "output.probes=[[2,2]]", status=2)
    Run(small_problem(tmp_path, conditions=""), out, status=2)
    assert run.summary == before


def test_an_optimiser_cut_short_keeps_its_best_iterate(tmp_path):
    run = Run(
        small_problem(tmp_path, stages=MAP + LAPLACE), tmp_path / "out", "map.max_iterations=2", status=3, ranks=2
    )
    summary = run.summary
    assert (summary["status"], summary["map"]["converged"]) == ("failed", False)
    assert "max_iterations" in summary["error"]
    assert f"best iterate, are in {run.out}" in run.messages
    assert summary["map"]["cost"] < summary["map"]["history"][0]["cost"]
    assert at(run.fields(), [0.5, 0.5], "m_map") == pytest.approx(summary["probes"][0]["map"])
    assert "laplace" not in summary


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    problem = small_problem(tmp_path)
    run = Run(problem, problem / "out", status=2, ranks=2)
    assert "cannot write" in run.messages
    assert "unknowns" not in run.messages


def test_a_write_that_fails_on_one_rank_keeps_the_finished_stages(tmp_path):
    # The limit is above what MPI needs for its shared memory, and below a piece with a thousand samples.
    limit = '[ "$PMI_RANK" = 0 ] || ulimit -f 12000'
    settings = ["mesh.box.cells=[48,48]", "laplace.samples=1000", "laplace.rank=2"]
    run = Run(small_problem(tmp_path), tmp_path / "out", *settings, shell_setup=limit, ranks=2, status=4)
    assert "rank_1.vtu" in run.summary["error"]
    assert run.summary["map"]["converged"]
    assert run.files == FILES | {"fields/rank_1.vtu"}
    assert "m_map" in run.pieces()[1]
