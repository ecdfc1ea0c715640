"""Count the iterations of each solver of systems on a mesh and on two refinements of it.

Run it from a checkout as `./infem --exec python benchmarks/system_solvers.py [WORD...]`; the words select rows. It
prints a Markdown table, and fails if a count grows by half or more.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compare import run, set_keys

PROBLEMS = Path(__file__).resolve().parent / "systems"
LEVELS = 3

# Logarithms of coefficients. The first three span a factor of 1e4.
SMOOTH = "4.605*sin(2*pi*x)*sin(2*pi*y)"
DISCS = "min(sqrt((x-0.3)^2 + (y-0.3)^2), min(sqrt((x-0.7)^2 + (y-0.45)^2), sqrt((x-0.4)^2 + (y-0.75)^2)))"
STIFF_DISCS = f"4.605*tanh((0.12 - {DISCS})/0.03)"
MILD = "2*sin(5*x)*cos(4*y)"
BLOCK = "(abs(x - 0.375) < 0.125 and abs(y - 0.625) < 0.125) or (abs(x - 0.75) < 0.125 and abs(y - 0.25) < 0.125)"
BY_CELL = ('parameter.m={space="L2",order=0}',)
TRIANGLES = 'mesh.box.element="triangle"'
TETRAHEDRA = ('mesh.box.element="tetrahedron"', "mesh.box.cells=[3,3,3]")
DIVERGENCE = ('state.u.space="Hdiv"', 'pde.define.stiffness="div(u)*div(test(u))"')


@dataclass(frozen=True)
class Case:
    name: str
    file: str
    parameter: str
    settings: tuple[str, ...] = ()


CASES = (
    Case("Stokes, 3D, smooth viscosity", "stokes", SMOOTH.replace("2*pi", "1.5*pi"), ("mesh.box.cells=[5,4,4]",)),
    Case("Stokes, smooth viscosity", "cavity", SMOOTH),
    Case("Stokes, smooth viscosity, triangles", "cavity", SMOOTH, (TRIANGLES,)),
    Case("Stokes, smooth viscosity, broken pressure", "cavity", SMOOTH, ('state.p={space="L2",order=0,mean=0}',)),
    Case("Stokes, stiff discs", "cavity", STIFF_DISCS),
    Case("Stokes, weak discs", "cavity", f"-{STIFF_DISCS}"),
    Case("Stokes, stiff blocks with jumps", "cavity", f"where({BLOCK}, 9.21, 0)", BY_CELL),
    Case("Oseen, Reynolds number 100", "cavity", "0", ("pde.define.speed=100",)),
    Case("mixed Darcy, 3D", "darcy", SMOOTH),
    Case("mixed Darcy, order 2, tetrahedra", "darcy", MILD, ("state.u.order=2", "state.p.order=1", *TETRAHEDRA)),
    Case("H(curl), 3D", "eddy", SMOOTH),
    Case("H(curl), order 2, tetrahedra", "eddy", MILD, ("state.u.order=2", *TETRAHEDRA)),
    Case("H(div), 3D", "eddy", SMOOTH, DIVERGENCE),
    Case("H(div), order 2", "eddy", MILD, (*DIVERGENCE, "state.u.order=2", "mesh.box.cells=[3,3,3]")),
    Case("DG diffusion", "transport", SMOOTH),
    Case("DG transport, Péclet number 100, triangles", "transport", "0", ("pde.define.speed=100", TRIANGLES)),
    Case("thermoelasticity", "thermoelastic", MILD),
)


def forward(case: Case, refinements: int) -> dict[str, Any]:
    settings = set_keys('solver.kind="multigrid"', f"mesh.refine={refinements}", *case.settings)
    with tempfile.TemporaryDirectory() as folder:
        problem = PROBLEMS / f"{case.file}.toml"
        run(["infem", "forward", str(problem), "--out", folder, "--at", f"m={case.parameter}", *settings])
        summary: dict[str, Any] = json.loads((Path(folder) / "summary.json").read_text())
    return summary


def iterations(summary: dict[str, Any]) -> float:
    stage = next(stage for stage in summary["stages"] if stage["name"] == "forward")
    return float(stage["krylov_iterations"] / stage["fine_solves"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    print("| problem | unknowns | iterations | solver on the finest mesh |\n" + "| --- " * 4 + "|")
    growing = []
    for case in CASES:
        if not all(word in case.name for word in words):
            continue
        summaries = [forward(case, refinements) for refinements in range(LEVELS)]
        counts = [iterations(summary) for summary in summaries]
        if max(counts) >= 1.5 * counts[0]:
            growing.append(case.name)
        print(
            f"| {case.name} | {summaries[0]['dofs']['state']:,} to {summaries[-1]['dofs']['state']:,} | "
            f"{', '.join(f'{count:.0f}' for count in counts)} | {summaries[-1]['pde']['solver']} |",
            flush=True,
        )
    if growing:
        sys.exit(f"iterations grow by half or more for: {'; '.join(growing)}")


if __name__ == "__main__":
    main()
