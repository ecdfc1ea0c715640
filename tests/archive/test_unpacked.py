"""The archive, unpacked far from the build and run with an empty environment."""

import json
import os
import random
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "tools"))
import pack_archive  # noqa: E402

ARCHIVE = Path(os.environ["INFEM_ARCHIVE"])
SMALL = ("--set", "mesh.box.cells=[4,4,4]", "--set", "laplace.rank=5")
SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a node")
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(folder, filter="data")
    (unpacked,) = folder.iterdir()
    return unpacked.rename(folder / "moved to a path with spaces")


def run_bare(root, folder, program, *words, ranks=1, **variables):
    """Returns the output, and the libraries that any of the processes loaded, at the start or later."""
    launcher = [root / "bin/mpirun", "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run(
        [*launcher, root / "bin" / program, *words],
        env={"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(folder / "loader"), **variables},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    log = "".join(path.read_text() for path in folder.glob("loader.*"))
    return done.stdout, {Path(path).resolve() for path in re.findall(r"calling init: (.+)", log)}


def assert_self_contained(root, loaded):
    assert {root / "lib/libmpi.so.12", root / "lib/libstdc++.so.6"} <= loaded
    packed = {path.name for path in (root / "lib").iterdir()}
    for library in loaded:
        if not library.is_relative_to(root):
            assert str(library).startswith(SYSTEM_FOLDERS)
            assert not library.name.startswith(tuple(packed))


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_inversion_gives_the_answer_of_the_build(root, ranks, tmp_path):
    words = ("run", root / "benchmarks/cube/problem.toml", *SMALL, "--out")
    _, loaded = run_bare(root, tmp_path, "infem", *words, "packed", ranks=ranks)
    assert_self_contained(root, loaded)
    assert loaded.intersection(root.glob("lib/libinfem.so.*"))
    subprocess.run([os.environ["INFEM_PROGRAM"], *words, "built"], cwd=tmp_path, check=True, capture_output=True)
    packed, built = (json.loads((tmp_path / name / "summary.json").read_text()) for name in ("packed", "built"))
    assert (packed["status"], packed["device"]["ranks"]) == ("done", ranks)
    assert packed["map"]["cost"] == pytest.approx(built["map"]["cost"], rel=1e-8)
    assert packed["laplace"]["eigenvalues"][0] == pytest.approx(built["laplace"]["eigenvalues"][0], rel=1e-4)


def test_the_benchmark_runs_both_sides(root, tmp_path):
    energies = []
    for side in ("infem", "mfem"):
        output, loaded = run_bare(root, tmp_path, "infem-benchmark", side, "4", "1")
        assert_self_contained(root, loaded)
        energies.append(json.loads(output)["energy"])
    assert energies[0] == pytest.approx(energies[1], rel=1e-6)


def test_devices_are_those_of_the_node(root, tmp_path):
    output, loaded = run_bare(root, tmp_path, "infem", "devices", "--json")
    assert [backend["name"] for backend in json.loads(output)["backends"]] == ["cpu", "cuda", "opencl"]
    assert not any(library.is_relative_to(sys.prefix) for library in loaded)


def test_an_opencl_driver_of_the_node_is_used(root, tmp_path):
    """The environment's PoCL stands for the node's driver. It needs a linker, and a place for its files."""
    node = {name: os.environ[name] for name in ("OCL_ICD_VENDORS", "PATH")} | {"HOME": str(tmp_path)}
    output, _ = run_bare(root, tmp_path, "infem", "devices", "--json", **node)
    assert any(device["usable"] for device in json.loads(output)["backends"][2]["devices"])


def test_nothing_names_the_environment_or_holds_a_driver(root):
    for path in (*(root / "bin").iterdir(), *(root / "lib").iterdir()):
        assert os.fsencode(sys.prefix) not in path.read_bytes(), path
        assert not path.name.startswith(("libcuda", "libnvrtc", "libpocl", "libOpenCL", "libpython", "python"))


def test_every_package_has_its_licence(root):
    listed = re.findall(r"^([\w.-]+)=", (root / "licenses/PACKAGES").read_text(), re.MULTILINE)
    assert {"mfem", "hypre", "mpich", "libstdcxx", "eigen"} <= set(listed)
    assert all(any((root / "licenses" / name).iterdir()) for name in listed)
    assert (root / "LICENSE").read_text() == (CHECKOUT / "LICENSE").read_text()


def test_an_archive_over_the_limit_is_refused(tmp_path):
    assert ARCHIVE.stat().st_size < 50_000_000
    (tmp_path / "root").mkdir()
    (tmp_path / "root/noise").write_bytes(random.Random(1).randbytes(10_000))
    archive = tmp_path / "root.tar.xz"
    pack_archive.compress(tmp_path / "root", archive, 20_000)
    assert archive.exists()
    with pytest.raises(pack_archive.PackingError, match="must stay under 10000"):
        pack_archive.compress(tmp_path / "root", archive, 10_000)
    assert not archive.exists()
