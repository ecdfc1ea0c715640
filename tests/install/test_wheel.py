"""The wheel, built from the sdist and installed into a clean environment, does the main job far from the checkout."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from installed import BUILD, CHECKOUT, EXPECTED, EXPECTED_COST, check_cpp_project, printed_cost, run, unpacked_sdist


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    launcher = f"{sys.executable};-IS;{Path(__file__).with_name('reuse_objects.py')};{BUILD}"
    pip = (sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    variables = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "CMAKE_CXX_COMPILER_LAUNCHER": launcher}
    run(*pip, unpacked_sdist(folder), cwd=folder, env=variables | {"CMAKE_BUILD_PARALLEL_LEVEL": "2"})
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    try:
        run(CHECKOUT / "tools/environment/create", "env", cwd=folder)
        run(folder / "env/bin/pip", "install", "--no-index", wheel, cwd=folder, env={})
        yield folder / "env"
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def user(prefix, tmp_path):
    """The variables of one who has only put the environment on PATH, and shares the cores with other tests."""
    waiting = {name: value for name, value in os.environ.items() if name.startswith(("MPIR_CVAR_", "OMP_WAIT"))}
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(tmp_path.parent), **waiting}


def test_the_wheel_names_no_folder_of_its_build(wheel):
    folders = [os.fsencode(folder) + b"/" for folder in (CHECKOUT, BUILD, sys.prefix, wheel.parent)]
    with zipfile.ZipFile(wheel) as files:
        assert {"infem/__init__.py", "infem/_core.pyi", "infem/py.typed"} <= set(files.namelist())
        assert [name for name in files.namelist() if any(folder in files.read(name) for folder in folders)] == []


def test_a_new_problem_gives_the_reference_answer(user, tmp_path):
    run("infem", "new", "heat", "--example", "source-2d", cwd=tmp_path, env=user)
    run("mpirun", "-n", 2, "infem", "run", "heat/problem.toml", "--out", "out", cwd=tmp_path, env=user)
    summary, tolerances = json.loads((tmp_path / "out/summary.json").read_text()), EXPECTED["rtol"]
    assert (summary["device"]["ranks"], summary["map"]["cost"]) == (2, EXPECTED_COST)
    assert summary["laplace"]["eigenvalues"][:10] == pytest.approx(EXPECTED["eigenvalues"], tolerances["eigenvalues"])
    for found, expected in zip(summary["probes"], EXPECTED["probes"], strict=True):
        variance = pytest.approx(expected["posterior_variance"], tolerances["probes_variance"])
        assert found["posterior_variance"] == variance


def test_python_gives_it_too_with_libraries_of_its_own_environment(prefix, user, tmp_path):
    (tmp_path / "script.py").write_text(
        "import infem\n"
        "fit = infem.load('heat/problem.toml').find_map()\n"
        "print(fit.cost)\n"
        "print(open('/proc/self/maps').read())\n"
    )
    run("infem", "new", "heat", "--example", "source-2d", cwd=tmp_path, env=user)
    cost, _, maps = run("python", "script.py", cwd=tmp_path, env=user).stdout.partition("\n")
    assert float(cost) == EXPECTED_COST
    assert all(f"{prefix}/lib/lib{name}.so" in maps for name in ("infem", "mfem", "mpi", "stdc++"))
    assert not any(f" {folder}/" in maps for folder in (CHECKOUT, BUILD, sys.prefix))


def test_the_python_example_on_two_ranks_gives_what_it_does_in_the_checkout(user, tmp_path):
    run("infem", "new", "script", "--example", "python", cwd=tmp_path, env=user)
    output = run("mpirun", "-n", 2, "python", "script/source_2d.py", cwd=tmp_path, env=user).stdout
    assert (tmp_path / "source_2d.png").read_bytes().startswith(b"\x89PNG")
    in_checkout = user | {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    reference = run(sys.executable, CHECKOUT / "examples/python/source_2d.py", cwd=tmp_path, env=in_checkout).stdout
    assert printed_cost(output) == pytest.approx(printed_cost(reference), rel=1e-8)


def test_a_cpp_project_finds_the_package(prefix, user, tmp_path):
    check_cpp_project(tmp_path, prefix, "cmake", env=user)


def test_opencl_drivers_of_the_new_environment_are_looked_for(prefix, user, tmp_path):
    vendors = prefix / "etc/OpenCL/vendors"
    vendors.mkdir(parents=True)
    assert str(vendors) in run("infem", "devices", cwd=tmp_path, env=user).stdout
