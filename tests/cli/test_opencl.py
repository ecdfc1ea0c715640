"""Whole inversions through OpenCL, which CTest points at PoCL."""

import re
import shutil

import pytest
from harness import ROOT, Run, small_problem
from reference import assert_matches

OPENCL = ("--device", "opencl")
MULTIGRID = 'solver.kind="multigrid"'
TRAFFIC = ("launches", "bytes_to_device", "bytes_to_host")
# The long runs launch millions of kernels. PoCL's basic device runs them in the calling thread, several times faster
# than it hands them to its pool; the short runs keep the pool, where a launch does not wait.
LONG_RUN = {"INFEM_DEVICE": "opencl", "POCL_DEVICES": "basic", "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"}


def map_stage_of(case, folder):
    """A copy of the case's problem that ends at the MAP point."""
    problem = shutil.copytree(ROOT / case, folder / "case") / "problem.toml"
    problem.write_text(re.sub(r"\[laplace\]\n(.+\n)*", "", problem.read_text()))
    return problem


def placement(summary):
    return summary["device"]["kernels"], summary["device"]["solves"]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("case", ["examples/source-2d", "examples/darcy-3d"])
def test_reference_cases(case, ranks, tmp_path):
    found = Run(ROOT / case / "problem.toml", tmp_path, "laplace.variance_samples=8", ranks=ranks, env=LONG_RUN).summary
    assert (found["status"], found["device"]["ranks"], placement(found)) == ("done", ranks, ("opencl", "opencl"))
    assert "multigrid" in found["pde"]["solver"]
    assert_matches(case, found)


@pytest.mark.parametrize(
    ("case", "ranks"),
    [("subsurface-triangles", 1), ("nonlinear-robin", 1), ("elasticity-2d", 1), ("advection-source", 1)],
)
def test_cases_with_other_cells_and_physics(case, ranks, tmp_path):
    case = f"tests/cases/{case}"
    found = Run(ROOT / case / "problem.toml", tmp_path, "laplace.variance_samples=8", ranks=ranks, env=LONG_RUN).summary
    assert placement(found) == ("opencl", "opencl")
    assert_matches(case, found)


def test_multigrid_takes_the_same_steps_as_on_the_cpu(tmp_path):
    problem = map_stage_of("examples/source-2d", tmp_path)
    cpu = Run(problem, tmp_path / "cpu", MULTIGRID).summary["map"]
    device = Run(problem, tmp_path / "device", MULTIGRID, env=LONG_RUN).summary["map"]
    assert device["newton_iterations"] == cpu["newton_iterations"]
    assert [step["cg_iterations"] for step in device["history"][1:]] == [
        step["cg_iterations"] for step in cpu["history"][1:]
    ]
    assert device["cost"] == pytest.approx(cpu["cost"], rel=1e-10, abs=0)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A problem that the CPU would solve directly, and its cost there."""
    folder = tmp_path_factory.mktemp("small")
    problem = small_problem(folder, stages="[map]\nrel_tolerance = 1e-9\n")
    return problem, Run(problem, folder / "out").summary["map"]["cost"]


@pytest.mark.parametrize("solves", ["cpu", "opencl"])
@pytest.mark.parametrize("kernels", ["cpu", "opencl"])
def test_kernels_and_solves_move_independently(small, kernels, solves, tmp_path):
    problem, cost = small
    run = Run(problem, tmp_path, options=["--device", kernels, "--solves", solves])
    found = run.summary
    assert found["map"]["cost"] == pytest.approx(cost, rel=1e-9, abs=0)
    assert placement(found) == (kernels, solves)
    assert all(found["device"][key] in run.messages for key in ("kernels_hardware", "solves_hardware"))
    assert [found["device"][name] > 0 for name in TRAFFIC] == 3 * ["opencl" in (kernels, solves)]
    assert found["device"]["peak_bytes"] > 0
    assert ("direct" in found["pde"]["solver"]) == (solves == "cpu")


def test_a_direct_solver_that_was_asked_for_says_that_it_is_on_the_host(small, tmp_path):
    problem, cost = small
    found = Run(problem, tmp_path, 'solver.kind="direct"', options=OPENCL).summary
    assert found["map"]["cost"] == pytest.approx(cost, rel=1e-9, abs=0)
    assert any("on the host" in warning for warning in found["warnings"])


@pytest.fixture
def no_device(tmp_path):
    (tmp_path / "vendors").mkdir()
    return {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_FILENAMES": "", "CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("options", [OPENCL, ("--device", "gpu"), ("--solves", "opencl")])
def test_a_missing_device_stops_the_run_before_any_work(small, no_device, options, ranks, tmp_path):
    run = Run(small[0], tmp_path / "out", options=options, env=no_device, ranks=ranks, status=4)
    assert run.messages.startswith("error: no usable")
    assert "install" in run.messages
    assert not run.out.exists()


def test_auto_says_that_it_falls_back(small, no_device, tmp_path):
    run = Run(small[0], tmp_path / "out", options=["--device", "auto"], env=no_device)
    assert placement(run.summary) == ("cpu", "cpu")
    assert "auto takes the CPU" in run.messages
    assert any("auto takes the CPU" in note for note in run.summary["notes"])


def test_the_benchmark_stays_on_the_device_and_is_small_there(tmp_path):
    problem = map_stage_of("benchmarks/cube", tmp_path)
    found = Run(problem, tmp_path / "out", "mesh.box.cells=[16,16,16]", env=LONG_RUN).summary
    unknowns = found["dofs"]["state"]
    assert found["map"]["converged"]
    for step in found["map"]["history"][1:]:
        assert 0 < step["bytes_to_host"] < 8 * unknowns
    assert 8 < found["device"]["peak_bytes"] / unknowns < 600
