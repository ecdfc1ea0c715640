"""Time checkpoints, many experiments, and the MAP point of a problem in time against hIPPYlib's.

Run it from a checkout as `./infem --exec python benchmarks/surveys/run.py WORK`. It prints Markdown.
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import infem

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HEAT = ROOT / "tests/cases/heat-conductivity/problem.toml"
CUBE = ROOT / "benchmarks/cube/problem.toml"
SQUARE = ROOT / "examples/source-2d/problem.toml"


def least_seconds(work: Callable[[int], Any], repeats: int = 3) -> float:
    times = []
    for repeat in range(repeats):
        start = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - start)
    return min(times)


def gradient_seconds(problem: infem.Problem) -> float:
    """With the forward solve, since each call has a parameter of its own."""
    return least_seconds(lambda repeat: problem.gradient(problem.prior_mean() + 0.01 * (repeat + 1)))


def checkpoints() -> None:
    whole, few = (
        infem.load(HEAT, ["mesh.refine=1", "time.steps=2000", *room]) for room in ([], ["time.stored_states=30"])
    )
    wanted, found = (problem.gradient(problem.prior_mean()) for problem in (whole, few))
    stored, recomputed = gradient_seconds(whole), gradient_seconds(few)
    print("| all steps kept, s | room for 30, s | ratio | gradients differ by |\n" + "| --- " * 4 + "|")
    difference = abs(found - wanted).max() / abs(wanted).max()
    print(f"| {stored:.3g} | {recomputed:.3g} | {recomputed / stored:.2f} | {difference:.1e} |")


def with_wells(file: Path, settings: list[str], count: int) -> infem.Problem:
    """Each experiment adds a well of its own, and has readings at the file's sensors."""
    problem = infem.load(file, settings)
    wells = np.random.default_rng(1).uniform(0.1, 0.9, (count, problem.dimension))
    axes = [f"well_{axis}" for axis in "xyz"[: problem.dimension]]
    pde, (sensors,) = problem.pde, problem.sensors
    source = infem.PointTerm("-test(u)", at=axes)
    return problem.replace(
        experiments={number: dict(zip(axes, well)) for number, well in enumerate(wells)},
        pde=infem.Pde(
            pde.residual,
            quadrature_degree=pde.quadrature_degree,
            define=pde.define,
            dirichlet=pde.dirichlet,
            point=source,
        ),
        data=infem.Data(
            points=sensors.points,
            t=sensors.times if sensors.times.size else None,
            experiments="all",
            value=np.tile(problem.observed, count),
            noise_std=problem.noise_std[0],
        ),
    )


def action_seconds(problem: infem.Problem) -> float:
    hessian, direction = problem.hessian(problem.prior_mean()), problem.prior_samples(1)[0]
    return least_seconds(lambda _: hessian @ direction)


def experiments() -> None:
    print("| problem | gradient, 1 and 16, ms | ratio | Hessian action, 1 and 16, ms | ratio |\n" + "| --- " * 5 + "|")
    for name, file, settings in (
        ("source-2d", SQUARE, []),
        ("source-2d, 96 x 96", SQUARE, ["mesh.refine=1"]),
        ("heat-conductivity, refined twice", HEAT, ["mesh.refine=2"]),
        ("the cube, 16³", CUBE, ["mesh.box.cells=[16,16,16]"]),
        ("the cube, 12³ cut into tetrahedra", CUBE, ["mesh.box={cells=[12,12,12],element='tetrahedron'}"]),
    ):
        pair = [with_wells(file, settings, count) for count in (1, 16)]
        cells = []
        for measure in gradient_seconds, action_seconds:
            one, many = map(measure, pair)
            cells.append(f"{1e3 * one:.3g}, {1e3 * many:.3g} | {many / one:.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def heat_map_point(element: str, refine: int) -> dict[str, Any]:
    """With the wall time of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder) / "problem.toml"
        problem.write_text(HEAT.read_text().split("[laplace]")[0])
        cells = f"mesh.box={{cells={[16 << refine] * 2},element='triangle'}}"
        settings = [
            f"data.file={HEAT.parent / 'observations.csv'}",
            cells if element == "triangles" else f"mesh.refine={refine}",
        ]
        start = time.perf_counter()
        command = [
            "infem",
            "run",
            str(problem),
            "--out",
            f"{folder}/out",
            *(word for key in settings for word in ("--set", key)),
        ]
        subprocess.run(command, check=True, capture_output=True)
        found: dict[str, Any] = json.loads(Path(folder, "out/summary.json").read_text())["map"]
    return found | {"wall_seconds": time.perf_counter() - start}


def heat(peer: str, refine: int, limit: float) -> None:
    ours = {element: heat_map_point(element, refine) for element in ("quadrilaterals", "triangles")}
    command = [*shlex.split(peer), str(HERE / "peer_heat.py"), str(refine), str(limit)]
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1])
    print(theirs, file=sys.stderr)
    triangles = infem.load(HEAT, [f"mesh.box={{cells={[16 << refine] * 2},element='triangle'}}"])
    pairs = [(triangles.cost(triangles.prior_mean()), theirs["costs"][0])]
    pairs += [(ours["triangles"]["cost"], theirs["costs"][-1])] * theirs["has_ended"]
    if not all(math.isclose(*pair, rel_tol=1e-5) for pair in pairs):
        sys.exit(f"the costs differ, so the times cannot be compared: {pairs}")
    over = "" if theirs["has_ended"] else "over "
    print("| cells | cost | infem, s | hIPPYlib on triangles, s | ratio |\n" + "| --- " * 5 + "|")
    for element, found in ours.items():
        own, other = found["wall_seconds"], theirs["seconds"]
        print(f"| {element} | {found['cost']:.8g} | {own:.3g} | {over}{other:.0f} | {over}{other / own:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["checkpoints", "experiments", "heat"])
    parser.add_argument("--peer", default="python", help="the command of a Python that has hIPPYlib")
    parser.add_argument("--refine", type=int, default=2)
    parser.add_argument("--limit", type=float, default=math.inf, help="stop hIPPYlib after so many seconds")
    arguments = parser.parse_args()
    if arguments.work == "heat":
        heat(arguments.peer, arguments.refine, arguments.limit)
    else:
        {"checkpoints": checkpoints, "experiments": experiments}[arguments.work]()


if __name__ == "__main__":
    main()
