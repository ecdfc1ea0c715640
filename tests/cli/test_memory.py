"""The plan against the run, and budgets on a device. The device is OpenCL on the CPU."""

import re

import pytest
from harness import MAP, Run, infem, overrides, parse_json, small_problem

OPENCL = ["--device", "opencl"]
ONE_STEP = "[map]\nmax_iterations = 1\n"
ADVECTION = 'pde.residual="exp(m) * inner(grad(u), grad(test(u))) + (grad(u)[0] - 4) * test(u)"'
# With many points in a cell the coefficients are most of the memory.
MANY_POINTS = ["mesh.box.cells=[16,16]", "pde.quadrature_degree=15", "map.rel_tolerance=1e-3"]


def plan(problem, *settings, options=(), **how):
    return parse_json(infem("plan", problem, "--json", *overrides(settings), *options, **how).stdout)


def budget(size):
    return [*OPENCL, "--device-memory", f"{size:.0f}B"]


@pytest.mark.parametrize(
    ("settings", "ranks"),
    [
        (["mesh.box.cells=[192,192]"], 1),
        (["mesh.box.cells=[191,191]", ADVECTION], 2),
        (["mesh.box.cells=[96,96]", "mesh.box.upper=[50,1]"], 1),
        (["mesh.box.cells=[96,96]", 'solver.kind="direct"'], 1),
        (["mesh.box.cells=[96,96]", 'mesh.box.element="triangle"', 'solver.kind="multigrid"'], 1),
    ],
    ids=["multigrid", "GMRES and AMG", "stretched", "direct", "triangles"],
)
def test_the_plan_foretells_the_peak_on_the_host(tmp_path, settings, ranks):
    problem = small_problem(tmp_path, stages=ONE_STEP)
    planned = plan(problem, *settings, ranks=ranks)
    found = Run(problem, tmp_path / "out", *settings, ranks=ranks, status=3).summary
    assert planned["dofs"] == found["dofs"]
    assert planned["pde"]["solver"].split()[0] == found["pde"]["solver"].split()[0]
    assert ("AMG" in planned["pde"]["solver"]) == ("AMG" in found["pde"]["solver"])
    peak = found["stages"][-1]["peak_memory_bytes"]
    assert peak > 1.6 * found["stages"][0]["peak_memory_bytes"]  # so the program's own size does not decide
    assert planned["host_bytes"] == pytest.approx(peak, rel=0.25)


@pytest.mark.parametrize(("kernels", "solves"), [("opencl", "opencl"), ("opencl", "cpu"), ("cpu", "opencl")])
def test_the_plan_foretells_the_peak_on_the_device(tmp_path, kernels, solves):
    problem, options = small_problem(tmp_path, stages=ONE_STEP), ["--device", kernels, "--solves", solves]
    settings = ["mesh.box.cells=[48,48]", 'solver.kind="multigrid"']
    planned = plan(problem, *settings, options=options)
    run = Run(problem, tmp_path / "out", *settings, options=options, status=3)
    for device in (planned["device"], run.summary["device"]):
        assert (device["kernels"], device["solves"]) == (kernels, solves)
    assert planned["device_bytes"] == pytest.approx(run.summary["device"]["peak_bytes"], rel=0.25)
    assert re.search(r"map took .* and \S+ [KM]iB on the device", run.messages)


def test_a_plan_that_does_not_fit_is_still_printed(tmp_path):
    problem, huge = small_problem(tmp_path), "mesh.box.cells=[400000,400000]"
    planned = plan(problem, huge, status=4)
    assert not planned["fits"]
    assert planned["dofs"] == {"state": 800001**2, "parameter": 400001**2}
    assert [stage["name"] for stage in planned["stages"]] == ["map", "eigenpairs", "posterior"]
    done = infem("plan", problem, "--set", huge, status=4)
    assert "640,001,600,001 unknowns" in done.stdout
    assert planned["problem"][:60] in done.stderr


def test_a_small_budget_changes_the_work_but_not_the_answer(tmp_path):
    problem, out = small_problem(tmp_path, stages=MAP + "[laplace]\nrank = 2\n"), tmp_path / "out"
    settings = [*MANY_POINTS, 'laplace.hessian="gauss-newton"']
    stored = plan(problem, *settings, options=OPENCL)["stages"][0]["device_bytes"]
    roomy = Run(problem, out, *settings, options=OPENCL).summary
    assert not any(stage["recomputes_coefficients"] for stage in roomy["stages"])
    assert all(step["launches"] > 0 and step["bytes_to_host"] > 0 for step in roomy["map"]["history"])
    assert sum(step["launches"] for step in roomy["map"]["history"]) < roomy["device"]["launches"]
    assert 0 < roomy["laplace"]["per_hessian_action"]["launches"] < roomy["map"]["history"][-1]["launches"] * 2

    size = 0.95 * stored
    run = Run(problem, out, *settings, options=[*budget(size), "--chunk-cells", "128"])
    tight = run.summary
    assert "the stage map recomputes" in run.messages
    assert tight["stages"][1]["recomputes_coefficients"]
    assert tight["device"]["peak_bytes"] <= tight["device"]["budget_bytes"] == round(size)
    assert tight["device"]["launches"] > roomy["device"]["launches"]
    assert tight["map"]["cost"] == pytest.approx(roomy["map"]["cost"], rel=1e-9)
    assert tight["laplace"]["eigenvalues"] == pytest.approx(roomy["laplace"]["eigenvalues"], rel=1e-6)


def test_too_small_a_budget_is_refused_before_any_work(tmp_path):
    problem, out = small_problem(tmp_path), tmp_path / "out"
    run = Run(problem, out, *MANY_POINTS, options=budget(50_000), ranks=2, status=4)
    assert re.search(r"needs an estimated \S+ KiB for each rank.*--device-memory", run.messages)
    assert not out.exists()
    infem("verify", problem, *overrides(MANY_POINTS), *budget(50_000), status=4)
    assert not plan(problem, *MANY_POINTS, options=budget(50_000), status=4)["fits"]


def test_a_close_fit_is_warned_of(tmp_path):
    problem, options = small_problem(tmp_path, stages=ONE_STEP), ["--solves", "cpu", "--chunk-cells", "256"]
    needed = plan(problem, *MANY_POINTS, options=[*OPENCL, *options])["device_bytes"]
    run = Run(problem, tmp_path / "out", *MANY_POINTS, options=[*budget(1.1 * needed), *options], status=3)
    assert any("the stage map" in warning and "--device-memory" in warning for warning in run.summary["warnings"])


def test_a_direct_solve_is_reported_as_the_hosts(tmp_path):
    problem = small_problem(tmp_path, stages=MAP)
    options = [*OPENCL, "--device-memory", "8MiB", "--reserve-memory"]
    run = Run(problem, tmp_path / "out", 'solver.kind="direct"', "map.rel_tolerance=0.1", options=options)
    assert (run.summary["device"]["kernels"], run.summary["device"]["solves"]) == ("opencl", "cpu")
    assert "solves on cpu" in run.messages


@pytest.mark.parametrize("option", [["--device-memory", "4"], ["--device-memory", "much"], ["--chunk-cells", "0"]])
def test_a_bad_memory_option_is_named(tmp_path, option):
    assert option[0] in infem("plan", small_problem(tmp_path), *option, status=2).stderr


def test_every_kernel_is_checked_and_timed():
    checks = parse_json(infem("devices", "--check", "--json").stdout)["checks"]
    (check,) = [check for check in checks if check["backend"] == "opencl"]
    assert check["passed"]
    assert any("diagonal" in kernel["name"] for kernel in check["kernels"])
    for kernel in check["kernels"]:
        assert kernel["relative_error"] <= kernel["tolerance"] < 1e-3
        assert kernel["fraction_of_bandwidth"] > 0
