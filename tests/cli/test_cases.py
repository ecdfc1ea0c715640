"""The reference cases, whose answers were computed without infem."""

import json

import pytest
from harness import ROOT, Run
from reference import assert_derivatives_match, assert_matches

CASES = [(f"examples/{name}", ranks) for name in ("source-2d", "darcy-3d") for ranks in (1, 2, 3)] + [
    (f"tests/cases/{name}", ranks)
    for name in ("nonlinear-robin", "elasticity-2d", "advection-source", "subsurface-triangles")
    for ranks in (1, 3)
]


@pytest.mark.parametrize(("case", "ranks"), CASES)
def test_derivatives(case, ranks):
    assert_derivatives_match(case, ranks=ranks)


@pytest.mark.parametrize(("case", "ranks"), CASES)
def test_map_point_and_posterior(case, ranks, tmp_path):
    found = Run(ROOT / case / "problem.toml", tmp_path, ranks=ranks).summary
    assert (found["format"], found["status"], found["device"]["ranks"]) == (1, "done", ranks)
    assert_matches(case, found)


@pytest.mark.parametrize(
    "example", ["aquifer", "geothermal", "elasticity", "furnace-wall", "mixed-darcy", "dg-transport", "eddy-current"]
)
def test_examples_fit_their_data_and_cover_their_truth(example, tmp_path):
    summary = Run(ROOT / "examples" / example / "problem.toml", tmp_path, "laplace.variance_samples=8").summary
    assert summary["warnings"] == []
    assert 0.4 < summary["data"]["rms_standardized_residual"] < 1.3
    values = summary["probes"] + [
        value for field in summary["parameters"].values() for value in field.get("values", [])
    ]
    assert values
    for value in values:
        assert value["posterior_variance"] < value["prior_variance"]
        assert abs(value["map"] - value.get("truth", value["map"])) < 3.5 * value["posterior_variance"] ** 0.5


def test_synthetic_example_recovers_its_truth(tmp_path):
    summary = Run(ROOT / "examples/synthetic-2d/problem.toml", tmp_path, "mesh.box.cells=[32,16]").summary
    assert summary["warnings"] == []
    for parameter in summary["parameters"].values():
        assert parameter["relative_error"] < 0.5 * parameter["prior_mean_relative_error"]
    for probe in summary["probes"]:
        assert abs(probe["map"] - probe["truth"]) < 3 * probe["posterior_variance"] ** 0.5


def test_benchmark_cost_and_spectrum(tmp_path):
    expected = json.loads((ROOT / "benchmarks/cube/expected.json").read_text())
    settings = ["mesh.box.cells=[16,16,16]", "map.rel_tolerance=1e-9", "laplace.variance_samples=8"]
    found = Run(ROOT / "benchmarks/cube/problem.toml", tmp_path, *settings).summary
    assert found["map"]["cost"] == pytest.approx(expected["16"]["cost"], rel=expected["rtol"]["cost"])
    wanted = pytest.approx(expected["16"]["eigenvalues"], rel=expected["rtol"]["eigenvalues"])
    assert found["laplace"]["eigenvalues"] == wanted
