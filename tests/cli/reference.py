"""Compares results with the expected.json of a case."""

import json

import pytest
from harness import ROOT, verify


def expectations(case):
    expected = json.loads((ROOT / case / "expected.json").read_text())
    return expected, lambda value, kind: pytest.approx(value, rel=expected["rtol"][kind], abs=0)


def assert_derivatives_match(case, *settings, **how):
    expected, near = expectations(case)
    numbers = expected["verify"]
    where = ["--at", numbers.pop("at"), "--direction", numbers.pop("direction")]
    found = verify(ROOT / case / "problem.toml", *settings, options=where, **how)
    assert {key: found[key] for key in numbers} == near(numbers, "verify")
    assert found["passed"]


def assert_matches(case, found):
    expected, near = expectations(case)
    assert found["dofs"] == expected["dofs"]
    assert found["map"]["converged"]
    assert {key: found["map"][key] for key in expected["map"]} == near(expected["map"], "map")
    assert found["laplace"]["eigenvalues"][:10] == near(expected["eigenvalues"], "eigenvalues")
    for probe, wanted in zip(found["probes"], expected["probes"], strict=True):
        assert probe["at"] == wanted["at"]
        assert probe["map"] == near(wanted["map"], "probes_map")
        for key in ("prior_variance", "posterior_variance"):
            assert probe[key] == near(wanted[key], "probes_variance")
