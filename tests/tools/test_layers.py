"""The check on layers accepts what the design allows and names everything else."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def check(checkout):
    return subprocess.run(
        [sys.executable, CHECKOUT / "tools/check_layers.py", checkout], capture_output=True, text=True
    )


def check_line(folder, file, line):
    path = folder / "src" / file
    path.parent.mkdir(parents=True)
    path.write_text(f"#pragma once\n{line}\n")
    return check(folder)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("cli/main.cpp", '#include "infem/errors.hpp"'),
        ("cli/main.cpp", '#include "base/outcome.hpp"'),
        ("api/problem.cpp", '#include "study/run.hpp"'),
        ("base/outcome.cpp", '#include "infem/errors.hpp"'),
        ("infem/problem.hpp", '#include "infem/value.hpp"'),
        ("infem/hardware.hpp", "#include <mpi.h>\n#include <string_view>"),
        ("python/module.cpp", '#include "infem/infem.hpp"\n#include <nanobind/nanobind.h>'),
        ("python/module.cpp", '#include "python/arrays.hpp"'),
        ("device/gpu/driver.cpp", '#include "device/gpu/driver.hpp"'),
        ("inference/newton.cpp", '#include "model/inverse_problem.hpp"'),
        ("inference/newton.cpp", '#include "device/vector.hpp"'),
        ("mesh/mesh.cpp", "#include <mfem.hpp>"),
        ("infem/mfem.hpp", "#include <mfem.hpp>"),
        ("solvers/amg.cpp", "#include <_hypre_parcsr_ls.h>"),
        ("base/text.cpp", "#include <fmt/format.h>"),
        ("base/text.cpp", '// #include "cli/main.hpp"'),
    ],
)
def test_allowed(tmp_path, file, line):
    result = check_line(tmp_path, file, line)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "line", "reason"),
    [
        ("device/vector.cpp", '#include "mesh/mesh.hpp"', "mesh is above device"),
        ("device/vector.cpp", "  #  include <mesh/mesh.hpp>", "mesh is above device"),
        ("device/gpu/kernels/apply.cl", '#include "form/tape.hpp"', "form is above device"),
        ("form/tape.hpp", '#include "device/vector.hpp"', "form must know nothing of device"),
        ("mesh/mesh.hpp", '#include "form/tape.hpp"', "mesh must know nothing of form"),
        ("inference/newton.cpp", '#include "solvers/cg.hpp"', "inference must know nothing of solvers"),
        ("inference/newton.cpp", '#include "model/pde_model.hpp"', "inference must know nothing of model"),
        ("model/inverse_problem.hpp", '#include "mesh/mesh.hpp"', "inference must know nothing of mesh"),
        ("study/output.cpp", "#include <mfem.hpp>", "MFEM belongs in src/mesh"),
        ("study/output.cpp", "#include <mfem/mesh/mesh.hpp>", "MFEM belongs in src/mesh"),
        ("infem/problem.hpp", "#include <mfem.hpp>", "MFEM belongs in src/mesh"),
        ("infem/infem.hpp", '#include "infem/mfem.hpp"', "only users include it"),
        ("mesh/mesh.cpp", "#include <HYPRE.h>", "hypre belongs in src/solvers"),
        ("infem/problem.hpp", '#include "base/communicator.hpp"', "only the standard library and MPI"),
        ("infem/problem.hpp", "#include <fmt/format.h>", "only the standard library and MPI"),
        ("infem/problem.hpp", "#include <Eigen/Core>", "only the standard library and MPI"),
        ("study/run.cpp", '#include "api/team.hpp"', "api is above study"),
        ("api/study.cpp", '#include "cli/arguments.hpp"', "cli is above api"),
        ("cli/commands.cpp", '#include "study/run.hpp"', "cli must know nothing of study"),
        ("cli/commands.cpp", '#include "api/team.hpp"', "cli must know nothing of api"),
        ("cli/commands.cpp", '#include "python/arrays.hpp"', "python is above cli"),
        ("python/module.cpp", '#include "api/team.hpp"', "python must know nothing of api"),
        ("python/module.cpp", '#include "base/outcome.hpp"', "python must know nothing of base"),
        ("python/module.cpp", '#include "cli/arguments.hpp"', "python must know nothing of cli"),
        ("base/text.cpp", '#include "base/../cli/main.hpp"', "layer/file.hpp"),
        ("base/text.cpp", '#include "text.hpp"', "layer/file.hpp"),
    ],
)
def test_refused(tmp_path, file, line, reason):
    result = check_line(tmp_path, file, line)
    assert result.returncode == 1
    assert result.stderr.startswith(f"src/{file}:2: ")
    assert reason in result.stderr


def test_a_new_folder_must_be_given_a_place(tmp_path):
    result = check_line(tmp_path, "utilities/text.hpp", "")
    assert result.returncode == 1
    assert "is in no layer" in result.stderr


def test_a_folder_without_sources_does_not_pass(tmp_path):
    assert check(tmp_path).returncode == 2
