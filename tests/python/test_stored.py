"""What a run stores, from Python."""

import os
import signal
import subprocess

import numpy as np
import pytest
from small_problem import EXAMPLES, diffusion, small

import infem
from infem import InputError, Laplace, Map, NodeFunction, Prior, test


def starts(report):
    return {stage["name"]: stage["started_from"] for stage in report["stages"]}


def test_a_stored_result_is_what_the_problem_computes(tmp_path):
    problem = small()
    problem.run(tmp_path, laplace=Laplace(rank=6))
    found, loaded = problem.find_map(), problem.load_map(tmp_path)
    assert loaded.converged
    assert loaded.parameter == pytest.approx(found.parameter, abs=1e-7)
    assert loaded.predicted == pytest.approx(found.predicted, abs=1e-7)
    assert loaded.cost == pytest.approx(problem.cost(loaded.parameter), rel=1e-10)
    assert len(loaded.history) == loaded.newton_iterations + 1

    posterior = problem.load_posterior(tmp_path)
    assert np.array_equal(posterior.mean, loaded.parameter)
    assert posterior.samples(2) == pytest.approx(problem.laplace(found.parameter, rank=6).samples(2), abs=1e-4)
    pairs, precision = infem.read_stored(tmp_path, "eigenpairs"), problem.precision @ np.eye(problem.parameter_dofs)
    assert np.array_equal(abs(pairs["vectors"]), abs(posterior.eigenvectors()))
    projected = pairs["vectors"] @ (problem.hessian(loaded.parameter) @ pairs["vectors"].T)
    assert projected == pytest.approx(np.diag(1 + pairs["values"]), abs=1e-6 * pairs["values"][0])
    assert pairs["precision_vectors"] == pytest.approx(pairs["vectors"] @ precision, abs=1e-8)
    assert infem.read_stored(tmp_path, "setup")["parameters/m"].tolist() == [0, problem.parameter_dofs]


def test_what_is_missing_or_unfinished_is_refused(tmp_path):
    problem = small()
    with pytest.raises(InputError, match="there is no file"):
        problem.load_map(tmp_path)
    with pytest.raises(infem.SolveError):
        problem.run(tmp_path, map=Map(max_iterations=1))
    with pytest.raises(InputError, match="a checkpoint and no result; a run with resume=True"):
        problem.load_map(tmp_path)
    with pytest.raises(InputError, match="resume=True to go on with it, or overwrite=True"):
        problem.run(tmp_path, map=Map())
    with pytest.raises(InputError, match="True or False"):
        problem.run(tmp_path, overwrite="no")
    with pytest.raises(InputError, match="there is no stage"):
        infem.read_stored(tmp_path, "../map")
    assert starts(problem.run(tmp_path, map=Map(), resume=True))["map"] == "checkpoint"
    with pytest.raises(InputError, match=r"eigenpairs\.h5"):
        problem.load_posterior(tmp_path)


def test_functions_count_by_what_they_compute(tmp_path):
    def problem(source=0, slope=0.1):
        mean = NodeFunction(lambda x, y: slope * x)
        return small(lambda u, m: diffusion(u, m) - source * test(u), prior=Prior(gamma=0.3, delta=2, mean=mean))

    problem().run(tmp_path, map=Map())
    assert problem().load_map(tmp_path).converged
    with pytest.raises(InputError, match=r"pde\.residual has changed"):
        problem(source=1e-6).load_map(tmp_path)
    with pytest.raises(InputError, match=r"prior\.mean has changed"):
        problem(slope=0.1001).run(tmp_path, map=Map(), resume=True)


@pytest.mark.parametrize("example", ["aquifer", "furnace-wall", "mixed-darcy"])
def test_python_and_the_program_agree_on_a_problem_file(tmp_path, example):
    file, settings = EXAMPLES / example / "problem.toml", ["map.max_iterations=0"]
    command = [os.environ["INFEM_PROGRAM"], "run", file, "--out", tmp_path, "--set", *settings]
    assert subprocess.run(command, capture_output=True).returncode == 3
    with pytest.raises(InputError, match="a checkpoint and no result"):
        infem.load(file, settings).load_map(tmp_path)


def test_ctrl_c_leaves_a_checkpoint(tmp_path, monkeypatch):
    def press(self, lines):
        if lines.startswith("   2 "):
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(infem._calls.Call, "message", press)
    with pytest.raises(KeyboardInterrupt):
        small(verbose=True).run(tmp_path, map=Map())
    assert infem.read_stored(tmp_path, "map")["history/iteration"].tolist() == [0, 1, 2]
    resumed = small().run(tmp_path, map=Map(), resume=True)
    assert resumed["map"]["cost"] == pytest.approx(small().find_map().cost, rel=1e-9)
