"""Compare infem with MFEM, with itself on one core or from Python, and with hIPPYlibx, in turn on the same two cores.

Run it from a checkout as `./infem --exec python benchmarks/compare.py WORK`. It prints Markdown.
"""

import argparse
import json
import math
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CUBE = Path(__file__).resolve().parent / "cube"
MPIRUN = ("mpirun", "-n", "2")
PLAIN = 'map.method="plain-newton-cg"'
TWO_STEPS = "map.max_iterations=2"
EXACT_SOLVES = "solver.tolerance=1e-12"
NOT_CONVERGED = 3


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    ours: float
    theirs: float

    def __str__(self) -> str:
        return f"| {self.work} | {self.against} | {self.ours:.3g} | {self.theirs:.3g} | {self.theirs / self.ours:.2f} |"


def run(command: Sequence[str], allowed: Sequence[int] = (0,)) -> str:
    print("$", shlex.join(command), file=sys.stderr, flush=True)
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in allowed:
        sys.exit(f"{result.stderr}\nthe command ended with status {result.returncode}")
    return result.stdout


def last_json(command: Sequence[str]) -> dict[str, Any]:
    line = run(command).strip().splitlines()[-1]
    print(line, file=sys.stderr, flush=True)
    figures: dict[str, Any] = json.loads(line)
    return figures


def require_same(what: str, ours: float, theirs: float, tolerance: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        sys.exit(f"{what} is {ours} here and {theirs} there, so the times cannot be compared")


def solver_rows(cells: int) -> Iterator[Row]:
    def best(side: str, threads: int, launcher: Sequence[str] = (), repeats: int = 3) -> dict[str, float]:
        runs = [last_json([*launcher, "infem-benchmark", side, str(cells), str(threads)]) for _ in range(repeats)]
        return {key: min(figures[key] for figures in runs) for key in runs[0]}

    # MFEM and hypre have no threads, so they use the two cores as two ranks.
    mfem = best("mfem", 1, MPIRUN, repeats=3 if cells <= 32 else 1)
    one, two, ranks = best("infem", 1), best("infem", 2), best("infem", 1, MPIRUN)
    for ours in (one, two, ranks):
        require_same("the solution's energy", ours["energy"], mfem["energy"], 1e-9)
    for key, work, against in (
        ("apply_seconds", f"apply the operator, {cells}³", "MFEM's partial assembly"),
        ("solve_seconds", f"set up and solve to 1e-12, {cells}³", "assembled matrix, CG with BoomerAMG"),
    ):
        yield Row(f"{work}, 2 threads", against, two[key], mfem[key])
        yield Row(f"{work}, 2 threads", "infem on one core", two[key], one[key])
        yield Row(f"{work}, 2 ranks", "infem on one core", ranks[key], one[key])
    yield Row(f"solve again, {cells}³, 2 threads", "infem on one core", two["again_seconds"], one["again_seconds"])


def invert(problem: Path, options: Sequence[str], launcher: Sequence[str] = ()) -> dict[str, Any]:
    """The run's summary, with the whole process's wall time."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run([*launcher, "infem", "run", str(problem), "--out", folder, *options], allowed=(0, NOT_CONVERGED))
        seconds = time.perf_counter() - start
        summary: dict[str, Any] = json.loads((Path(folder) / "summary.json").read_text())
    return summary | {"wall_seconds": seconds}


def find_map_point(
    mesh: int | Path, threads: int, launcher: Sequence[str] = (), settings: Sequence[str] = ()
) -> dict[str, Any]:
    """The `map` entry of the summary, with the whole process's wall time and peak memory.

    `mesh` is the cells along a side, or a file.
    """
    with tempfile.TemporaryDirectory() as name:
        problem = Path(name) / "problem.toml"
        problem.write_text((CUBE / "problem.toml").read_text().split("[laplace]")[0])
        shutil.copy(CUBE / "observations.csv", name)
        summary = invert(problem, ["--threads", str(threads), *set_keys(mesh_setting(mesh), *settings)], launcher)
    result: dict[str, Any] = {key: value for key, value in summary["map"].items() if key != "history"}
    result["wall_seconds"] = summary["wall_seconds"]
    result["peak_memory_bytes"] = max(stage["peak_memory_bytes"] for stage in summary["stages"])
    print(json.dumps(result), file=sys.stderr, flush=True)
    if TWO_STEPS not in settings and not result["converged"]:
        sys.exit("the search for the MAP point did not converge")
    expected = json.loads((CUBE / "expected.json").read_text())
    if result["converged"] and str(mesh) in expected:
        require_same("the cost", result["cost"], expected[str(mesh)]["cost"], expected["rtol"]["cost"])
    return result


def set_keys(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def mesh_setting(mesh: int | Path) -> str:
    if isinstance(mesh, int):
        return f"mesh.box.cells={[mesh] * 3}"
    return f"mesh={{file={json.dumps(str(mesh.resolve()))}}}"


class Inversions:
    """Runs the benchmark's stages, and keeps their times for the plot."""

    def __init__(self, peer: str) -> None:
        self.peer = shlex.split(peer)
        self.times: list[dict[str, Any]] = []

    def keep(self, work: str, program: str, cells: int, seconds: float) -> None:
        self.times.append({"work": work, "program": program, "cells": cells, "seconds": seconds})

    def compared_rows(self, cells: int) -> Iterator[Row]:
        def median(threads: int, launcher: Sequence[str] = (), settings: Sequence[str] = ()) -> dict[str, Any]:
            runs = [find_map_point(cells, threads, launcher, settings) for _ in range(3)]
            return sorted(runs, key=lambda found: found["wall_seconds"])[1]

        two, plain = median(2), median(2, settings=[PLAIN])
        work, ours = f"MAP point, {cells}³", two["wall_seconds"]
        self.keep("map", "infem", cells, ours)
        self.keep("plain", "infem", cells, plain["wall_seconds"])
        yield Row(
            f"{work}, {two['fine_solves']} solves", f"plain, {plain['fine_solves']} solves", ours, plain["wall_seconds"]
        )
        yield Row(work, "infem on one core", ours, median(1)["wall_seconds"])
        yield Row(work, "infem on two ranks", ours, median(1, MPIRUN)["wall_seconds"])
        spectrum = self.find_spectrum(cells)
        if not self.peer:
            return
        theirs = last_json([*self.peer, "--cells", str(cells), "--laplace"])
        require_same("the cost", two["cost"], theirs["cost"], 1e-6)
        # Its double pass is not converged, least of all at the small end.
        require_same("the largest eigenvalue", spectrum["eigenvalues"][0], theirs["eigenvalues"][0], 1e-3)
        self.keep("map", "hIPPYlibx", cells, theirs["map_seconds"])
        self.keep("eigenpairs", "hIPPYlibx", cells, theirs["laplace_seconds"])
        yield Row(work, "hIPPYlibx", ours, theirs["map_seconds"])
        yield Row(f"50 eigenpairs, {cells}³", "hIPPYlibx", spectrum["eigen_seconds"], theirs["laplace_seconds"])

    def find_spectrum(self, cells: int) -> dict[str, Any]:
        """It must match that of a longer search from other starts, with exact solves, at a more exact MAP point."""

        def spectrum(*settings: str) -> dict[str, Any]:
            options = ["--threads", "2", *set_keys(mesh_setting(cells), *settings)]
            found: dict[str, Any] = invert(CUBE / "problem.toml", options)["laplace"]
            return found

        ours = spectrum()
        exact = spectrum(EXACT_SOLVES, "map.rel_tolerance=1e-9", "laplace.rank=70", "laplace.seed=2")
        error = max(abs(ours["eigenvalues"][i] / exact["eigenvalues"][i] - 1) for i in range(50))
        print(f"50 eigenvalues, {cells}³: {ours['eigen_seconds']:.3g} s, off by at most {error:.1e}\n", flush=True)
        if error > 1e-4:
            sys.exit("the eigenvalues are not right to 1e-4")
        self.keep("eigenpairs", "infem", cells, ours["eigen_seconds"])
        return ours

    def report_size(self, cells: int, *settings: str) -> None:
        found = find_map_point(cells, 2, settings=settings)
        if not settings:
            self.keep("map", "infem", cells, found["wall_seconds"])
        print(
            f"{cells}³ {' '.join(settings)}: {found['wall_seconds']:.3g} s, MAP stage {found['seconds']:.3g} s; "
            f"{found['newton_iterations']} steps, {found['cg_iterations']} CG, {found['fine_solves']} fine solves; "
            f"peak memory {found['peak_memory_bytes'] / 2**30:.2f} GiB",
            flush=True,
        )

    def tetrahedra_rows(self, mesh: Path) -> Iterator[Row]:
        ours = find_map_point(mesh, 2)
        theirs = last_json([*self.peer, "--mesh", str(mesh)])
        require_same("the cost", ours["cost"], theirs["cost"], 1e-6)
        yield Row("MAP point, P2 tetrahedra", "hIPPYlibx", ours["wall_seconds"], theirs["map_seconds"])


def python_rows(cells: int, repeats: int = 5) -> Iterator[Row]:
    """The best of several runs of each, in turns."""
    script: list[dict[str, float]] = []
    command: list[dict[str, float]] = []
    for _ in range(repeats):
        start = time.perf_counter()
        figures = last_json([sys.executable, str(CUBE / "script.py"), str(cells)])
        script.append(figures | {"wall_seconds": time.perf_counter() - start})
        summary = invert(CUBE / "problem.toml", ["--threads", "2", *set_keys(mesh_setting(cells))])
        require_same("the cost", figures["cost"], summary["map"]["cost"], 1e-12)
        stages = {"map_seconds": summary["map"]["seconds"], "eigen_seconds": summary["laplace"]["eigen_seconds"]}
        command.append(stages | {"wall_seconds": summary["wall_seconds"]})
    for key, work in (("map_seconds", "MAP point"), ("eigen_seconds", "50 eigenpairs"), ("wall_seconds", "process")):
        ours, theirs = (min(figures[key] for figures in runs) for runs in (script, command))
        yield Row(f"{work} from Python, {cells}³", "the command line", ours, theirs)


def print_table(rows: Iterable[Row]) -> None:
    lines = [str(row) for row in rows]
    print("| work | against | infem, s | the other, s | times as fast |\n| --- | --- | --- | --- | --- |")
    print(*lines, sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["inversion", "two-steps", "tetrahedra", "solver", "python"])
    parser.add_argument("--cells", type=int, nargs="+", default=[32, 64], help="sizes, as cells along a side")
    parser.add_argument(
        "--peer", metavar="COMMAND", default="", help="runs cube/peer_hippylibx.py on two ranks, at the first size"
    )
    parser.add_argument("--mesh", type=Path, metavar="FILE", help="for tetrahedra: from cube/make_tetrahedra.py")
    parser.add_argument("--json", type=Path, metavar="FILE", help="for inversion: keeps the times for plot.py")
    arguments = parser.parse_args()
    inversions = Inversions(arguments.peer)
    if arguments.work == "solver":
        print_table(row for cells in arguments.cells for row in solver_rows(cells))
    elif arguments.work == "python":
        print_table(row for cells in arguments.cells for row in python_rows(cells))
    elif arguments.work == "tetrahedra":
        if not arguments.mesh or not arguments.peer:
            parser.error("tetrahedra needs --mesh and --peer")
        print_table(inversions.tetrahedra_rows(arguments.mesh))
    elif arguments.work == "two-steps":
        for cells in arguments.cells:
            inversions.report_size(cells, PLAIN, TWO_STEPS, EXACT_SOLVES)
    else:
        first, *larger = arguments.cells
        for cells in larger:
            inversions.report_size(cells)
        print_table(inversions.compared_rows(first))
        if arguments.json:
            arguments.json.write_text(json.dumps(inversions.times, indent=1) + "\n")


if __name__ == "__main__":
    main()
