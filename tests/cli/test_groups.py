"""`--groups`: ranks that split samples and right-hand sides give the answers of ranks that split the mesh."""

import numpy as np
import pytest
from harness import MAP, Run, answers, infem, parse_json, small_problem
from test_parameters import OPENCL, everything

PROBES = "[laplace]\nrank = 6\nsamples = 3\n[output]\nprobes = [[1.5, 0.5], [2, 0.5]]\n"


def assert_same_posterior(found, expected):
    assert answers(found.summary) == pytest.approx(answers(expected.summary), rel=1e-5)
    assert found.summary["laplace"]["eigenvalues"] == pytest.approx(
        expected.summary["laplace"]["eigenvalues"], rel=1e-5
    )
    for ours, theirs in ((found.fields(), expected.fields()), (found.cell_fields(), expected.cell_fields())):
        assert ours.keys() == theirs.keys()
        for name, values in theirs.items():
            assert np.abs(ours[name] - values).max() <= 1e-3 * np.abs(values).max(), name


def both_ways(problem, folder, *settings, ranks, groups, **how):
    return [
        Run(problem, folder / str(count), *settings, ranks=ranks, options=["--groups", count], **how)
        for count in (groups, 1)
    ]


@pytest.mark.parametrize(("mesh", "ranks", "groups"), [("triangles", 3, 3), ("quadrilaterals", 4, 2)])
def test_every_kind_of_parameter(mesh, ranks, groups, tmp_path):
    found, expected = both_ways(everything(tmp_path, mesh, PROBES), tmp_path, ranks=ranks, groups=groups)
    assert_same_posterior(found, expected)
    assert found.summary["device"]["groups"] == groups
    assert f"in {groups} groups" in found.messages


def test_sensitivities_through_opencl(tmp_path):
    hessian = 'laplace.hessian="gauss-newton"'
    found, expected = both_ways(small_problem(tmp_path), tmp_path, hessian, ranks=2, groups=2, env=OPENCL)
    assert_same_posterior(found, expected)
    # An adjoint solve for each of the 8 readings, and a forward solve in each group.
    assert [run.summary["laplace"]["fine_solves"] for run in (found, expected)] == [10, 8]
    posterior, spread = (run.summary["stages"][-1]["communication"] for run in (found, expected))
    # Only the few products with M and R behind the traces and the gain stay with all the ranks.
    assert 0 < 3 * posterior["exchanges"] < spread["exchanges"]


def test_the_plan_holds_each_groups_model(tmp_path):
    def eigenpairs_stage(*options, ranks):
        words = ("plan", small_problem(tmp_path), "--json", "--set", "mesh.box.cells=[512,512]", *options)
        return {
            item["name"]: item["host_bytes"]
            for item in parse_json(infem(*words, ranks=ranks).stdout)["stages"][1]["items"]
        }

    alone, grouped = eigenpairs_stage(ranks=1), eigenpairs_stage("--groups", 2, ranks=2)
    model = sum(size for name, size in alone.items() if name not in ("program", "output", "parameter vectors"))
    assert grouped["the group's model"] == pytest.approx(model, rel=0.25)


@pytest.mark.parametrize(("groups", "ranks"), [(0, 1), (2, 1), (2, 3)])
def test_groups_must_divide_the_ranks(groups, ranks, tmp_path):
    run = Run(small_problem(tmp_path), tmp_path / "out", options=["--groups", groups], ranks=ranks, status=2)
    assert f"must divide the number of ranks, which is {ranks}" in run.messages
    assert not run.out.exists()


def test_without_a_posterior_they_are_said_to_be_of_no_use(tmp_path):
    run = Run(small_problem(tmp_path, stages=MAP), tmp_path / "out", options=["--groups", 2], ranks=2)
    assert "--groups has no effect" in run.messages
    assert run.summary["device"]["groups"] == 1
