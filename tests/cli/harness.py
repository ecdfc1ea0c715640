"""Runs the program as a user would, and reads what it writes."""

import base64
import csv
import json
import os
import subprocess
import xml.etree.ElementTree as ElementTree
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ["INFEM_PROGRAM"]
OPENCL = {"INFEM_DEVICE": "opencl", "POCL_DEVICES": "basic"}
VTK_TYPES = {"Float64": np.float64, "Int32": np.int32, "Int64": np.int64, "UInt8": np.uint8}


def environment(**changes):
    """Without the settings that a test wants to choose, or that the program should choose itself."""
    chosen = ("INFEM_DEVICE", "INFEM_SOLVES", "OMP_NUM_THREADS", "MPIR_CVAR_")
    return {name: value for name, value in os.environ.items() if not name.startswith(chosen)} | changes


def infem(*words, ranks=1, status=0, env=None, shell_setup=None):
    """`shell_setup` is run by each rank's shell before the program."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    shell = ["bash", "-c", f'{shell_setup}\nexec "$@"', "bash"] if shell_setup else []
    done = subprocess.run(
        [*launcher, *shell, PROGRAM, *map(str, words)],
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert status is None or done.returncode == status, done.stderr
    if done.returncode != 0 and ranks > 1:
        assert done.stderr.count("error: ") == 1, done.stderr
    return done


def overrides(settings):
    return [word for setting in settings for word in ("--set", setting)]


def parse_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


class Run:
    """`infem run` or `infem forward`, and its results."""

    def __init__(self, problem, out, *settings, options=(), command="run", earlier=("--overwrite",), **how):
        """`earlier` are the flags that say what becomes of results in `out`."""
        self.out = out
        done = infem(command, problem, "--out", out, *overrides(settings), *options, *earlier, **how)
        assert done.stdout == ""
        self.status, self.messages = done.returncode, done.stderr

    @property
    def summary(self):
        return parse_json((self.out / "summary.json").read_text(encoding="utf-8"))

    @property
    def files(self):
        """Without the stored stages."""
        paths = (path.relative_to(self.out) for path in self.out.rglob("*") if path.is_file())
        return {str(path) for path in paths if path.parts[0] != "stored"}

    def table(self, name):
        return read_table(self.out / name)

    def pieces(self):
        """The arrays of each piece, by name."""
        index = ElementTree.parse(self.out / "fields.pvtu")
        pieces = []
        for piece in index.iter("Piece"):
            arrays = ElementTree.parse(self.out / piece.get("Source")).iter("DataArray")
            pieces.append({array.get("Name"): decode(array) for array in arrays})
            assert {array.get("Name") for array in index.iter("PDataArray")} <= pieces[-1].keys()
        return pieces

    def field_names(self, section):
        return {array.get("Name") for array in ElementTree.parse(self.out / "fields.pvtu").find(f".//{section}")}

    def cell_fields(self):
        """The centres of the plotted cells and the fields on them."""
        pieces = self.pieces()
        for piece in pieces:
            corners = np.split(piece["connectivity"], piece["offsets"][:-1])
            piece["centres"] = np.array([piece["points"][cell].mean(axis=0) for cell in corners])
        names = {"centres"} | self.field_names("PCellData")
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in names}

    def fields(self):
        """The points and the fields on them, in an order that does not depend on the ranks."""
        pieces = self.pieces()
        names = {"points"} | self.field_names("PPointData")
        joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in names}
        shifted = joined["points"] - joined["points"].min(axis=0)
        _, first = np.unique(np.round(shifted / shifted.max(), 7), axis=0, return_index=True)
        return {name: values[first] for name, values in joined.items()}


def read_table(path):
    with open(path, newline="") as file:
        header, *rows = csv.reader(file)
    return {
        title: list(cells) if title == "name" else np.array([cell or "nan" for cell in cells], dtype=float)
        for title, cells in zip(header, zip(*rows))
    }


def write_problem(folder, text, **files):
    """Each further file is named like its argument, with a point for the last underscore."""
    for name, content in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(content)
    (folder / "problem.toml").write_text(text)
    return folder / "problem.toml"


def forward(problem, *settings, at=(), **how):
    options = [word for value in at for word in ("--at", value)]
    return Run(problem, problem.parent / "out", *settings, options=options, command="forward", **how)


def verify(problem, *settings, options=(), **how):
    return parse_json(infem("verify", problem, "--json", *overrides(settings), *options, **how).stdout)


def decode(array):
    text = array.text.strip()
    blocks = int(np.frombuffer(base64.b64decode(text[:12])[:8], np.uint64)[0])
    header_length = 4 * -(-8 * (3 + blocks) // 3)
    sizes = np.frombuffer(base64.b64decode(text[:header_length]), np.uint64)[3:].astype(int)
    packed = base64.b64decode(text[header_length:], validate=True)
    raw = b"".join(zlib.decompress(packed[end - size : end]) for size, end in zip(sizes, np.cumsum(sizes)))
    values = np.frombuffer(raw, VTK_TYPES[array.get("type")])
    components = int(array.get("NumberOfComponents", 1))
    return values if components == 1 else values.reshape(-1, components)


SMALL_PROBLEM = """
[mesh]
box = { cells = [8, 6], element = "quadrilateral" }
[state.u]
order = 2
space = "H1"
[parameter.m]
order = 1
space = "H1"
[pde]
quadrature_degree = 6
residual = "exp(m) * inner(grad(u), grad(test(u))) - 4*test(u)"
[prior]
kind = "bilaplacian"
gamma = 0.3
delta = 2.4
robin = true
[output]
probes = [[0.5, 0.5], [0.3, 0.9], [1, 0]]
"""
DIRICHLET = """
[[pde.dirichlet]]
field = "u"
on = ["left", "right"]
value = "x"
"""
MEASURED = """
[data]
file = "readings.csv"
noise_std = 0.01
"""
SYNTHETIC = """
[data.synthetic]
points = 30
relative_noise = 0.01
"""
MAP = "[map]\nrel_tolerance = 1e-9\nmax_iterations = 60\n"
LAPLACE = "[laplace]\nrank = 12\n"
# Inside cells, on faces and vertices that cells and ranks share, and on the boundary with and without a condition.
READINGS = """x,y,value
0.31,0.27,0.69
0.5,0.5,0.93
0.5,0.1,0.96
0.8,0.5,1.07
0.25,1,0.57
0,0.4,0.01
1,1,0.99
0.02,0.7,0.05
"""


def small_problem(folder, *, conditions=DIRICHLET, data=MEASURED, stages=MAP + LAPLACE, readings=READINGS):
    (folder / "readings.csv").write_text(readings)
    path = folder / "problem.toml"
    path.write_text(SMALL_PROBLEM + conditions + data + stages)
    return path


def answers(summary):
    """The numbers that must not depend on the hardware."""
    probes = [probe[key] for probe in summary["probes"] for key in ("map", "prior_variance", "posterior_variance")]
    return [summary["map"]["cost"], summary["map"]["misfit"], *summary["laplace"]["eigenvalues"][:4], *probes]
