"""cmake --install, to a prefix that is then moved."""

import os
import re
import sys
from pathlib import Path

import pytest
from installed import BUILD, CHECKOUT, cached, check_cpp_project, run

CMAKE = cached("CMAKE_COMMAND")
SAME_TOOLS = [f"-D{name}={cached(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM", "MPI_CXX_COMPILER")]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE, "--install", BUILD, "--prefix", "first", cwd=folder)
    return (folder / "first").rename(folder / "moved here")


def loaded_libinfem(*words, cwd, **variables):
    log = run(*words, cwd=cwd, env=os.environ | variables | {"LD_DEBUG": "files"}).stderr
    return {Path(path).resolve().parent for path in re.findall(r"calling init: (.*/libinfem\.so\.\d+\.\d+)", log)}


def test_the_program_loads_the_library_beside_it(prefix, tmp_path):
    assert loaded_libinfem(prefix / "bin/infem", "--version", cwd=tmp_path) == {prefix / "lib"}


@pytest.mark.skipif(not (BUILD / "python").is_dir(), reason="built without INFEM_PYTHON")
def test_so_does_the_python_package(prefix, tmp_path):
    (packages,) = prefix.glob("lib/python*/site-packages")
    loaded = loaded_libinfem(sys.executable, "-c", "import infem", cwd=tmp_path, PYTHONPATH=str(packages))
    assert loaded == {prefix / "lib"}


def test_only_the_public_headers_are_installed(prefix):
    headers = {path.relative_to(prefix / "include") for path in prefix.glob("include/**/*.*")}
    assert headers == {path.relative_to(CHECKOUT / "src") for path in CHECKOUT.glob("src/infem/*.hpp")}


def test_a_cpp_project_finds_the_package(prefix, tmp_path):
    check_cpp_project(tmp_path, prefix, CMAKE, [f"-DCMAKE_PREFIX_PATH={prefix}", *SAME_TOOLS])


def test_another_family_of_mpi_is_refused(prefix, tmp_path):
    """Presetting the answer of the probe stands in for a second MPI."""
    other = f"-DINFEM_MPI_IS_MPICH={int(not cached('INFEM_MPI_IS_MPICH'))}"
    words = (CMAKE, "-G", "Ninja", CHECKOUT / "examples/cpp", f"-DCMAKE_PREFIX_PATH={prefix}", *SAME_TOOLS, other)
    assert "infem was built with" in " ".join(run(*words, cwd=tmp_path, status=1).stderr.split())
