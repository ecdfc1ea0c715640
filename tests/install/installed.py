"""What the tests of an installed infem share."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["INFEM_PROGRAM"]).parents[1]
SOURCE_2D = CHECKOUT / "examples/source-2d"
EXPECTED = json.loads((SOURCE_2D / "expected.json").read_text())
EXPECTED_COST = pytest.approx(EXPECTED["map"]["cost"], rel=EXPECTED["rtol"]["map"])


def cached(name, build=BUILD):
    return re.search(rf"^{name}:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def run(*words, cwd, env=None, status=0):
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=800
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def printed_cost(output):
    (cost,) = re.findall(r"^\d+ Newton iterations, \d+ CG, J = (\S+)$", output, re.MULTILINE)
    return float(cost)


def unpacked_sdist(folder):
    run(sys.executable, "-c", f"from scikit_build_core.build import *; build_sdist({str(folder)!r})", cwd=CHECKOUT)
    (archive,) = folder.glob("*.tar.gz")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz")


def check_cpp_project(folder, prefix, cmake, options=(), env=None):
    """Builds a copy of examples/cpp, which must find the infem in `prefix`, and runs it."""
    shutil.copytree(CHECKOUT / "examples/cpp", folder / "project")
    run(cmake, "-G", "Ninja", "-S", "project", "-B", "build", *options, cwd=folder, env=env)
    assert Path(cached("infem_DIR", folder / "build")).is_relative_to(prefix)
    run(cmake, "--build", "build", cwd=folder, env=env)
    output = run(folder / "build/source_2d", SOURCE_2D / "observations.csv", cwd=folder, env=env).stdout
    assert printed_cost(output) == EXPECTED_COST
