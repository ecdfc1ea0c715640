"""What a build elsewhere starts from: the sdist, the conda recipe and the search for MFEM."""

import os
import re

import pytest
from installed import CHECKOUT, cached, run, unpacked_sdist

RECIPE = (CHECKOUT / "recipe/recipe.yaml").read_text()


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    pytest.importorskip("scikit_build_core")
    return unpacked_sdist(tmp_path_factory.mktemp("sdist"))


def test_there_is_one_version(sdist):
    version = run(os.environ["INFEM_PROGRAM"], "--version", cwd=sdist).stdout.split()[1]
    assert sdist.name == f"infem-{version}"
    assert re.search(r"^  version: (\S+)", RECIPE, re.MULTILINE)[1] == version


def test_the_sdist_holds_the_sources_and_no_build(sdist):
    def sources(root):
        files = (path for folder in ("src", "cmake", "tools") for path in (root / folder).rglob("*"))
        return {path.relative_to(root) for path in files if path.is_file() and path.suffix != ".pyc"}

    assert sources(sdist) == sources(CHECKOUT)
    assert not [*sdist.glob(".*"), *sdist.glob("build*"), *sdist.rglob("*.pyc")]


def test_the_recipe_names_every_package_of_the_environment():
    def names(text):
        return set(re.findall(r"^ +- ([\w-]+)", text, re.MULTILINE))

    environment = names((CHECKOUT / "environment.yml").read_text().partition("\ndependencies:")[2])
    assert environment - names(RECIPE) == {"cxx-compiler", "sysroot_linux-64", "mpi4py"}


def test_a_missing_mfem_is_explained(tmp_path):
    tools = [f"-D{name}={cached(name)}" for name in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")]
    hidden = (f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")
    done = run(cached("CMAKE_COMMAND"), "-G", "Ninja", CHECKOUT, *tools, *hidden, cwd=tmp_path, status=1)
    assert "infem needs a parallel MFEM" in done.stderr
    assert "conda env create -f environment.yml" in done.stderr
