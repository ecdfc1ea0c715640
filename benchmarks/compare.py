"""Compare infem with MFEM, with itself on one core and with hIPPYlibx, one run after the other on the same two cores.

Run it from a checkout as `./infem --exec python benchmarks/compare.py`. It prints a Markdown table.
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CUBE = Path(__file__).resolve().parent / "cube"
MPIRUN = ("mpirun", "-n", "2")


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    ours: float
    theirs: float

    def __str__(self) -> str:
        return f"| {self.work} | {self.against} | {self.ours:.3g} | {self.theirs:.3g} | {self.theirs / self.ours:.2f} |"


def run(command: Sequence[str]) -> str:
    print("$", shlex.join(command), file=sys.stderr, flush=True)
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr}\nthe command ended with status {result.returncode}")
    return result.stdout


def last_json(command: Sequence[str]) -> dict[str, float]:
    line = run(command).strip().splitlines()[-1]
    print(line, file=sys.stderr, flush=True)
    figures: dict[str, float] = json.loads(line)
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


def find_map_point(mesh: int | Path, threads: int, launcher: Sequence[str] = ()) -> dict[str, Any]:
    """The `map` entry of the summary, with the whole process's wall time and the stage's peak memory.

    `mesh` is the cells along a side, or a file.
    """
    if isinstance(mesh, int):
        setting = f"mesh.box.cells={[mesh] * 3}"
    else:
        setting = f"mesh={{file={json.dumps(str(mesh.resolve()))}}}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        problem = folder / "problem.toml"
        problem.write_text((CUBE / "problem.toml").read_text().split("[laplace]")[0])
        (folder / "observations.csv").write_bytes((CUBE / "observations.csv").read_bytes())
        options = ["--out", str(folder / "out"), "--threads", str(threads), "--set", setting]
        start = time.perf_counter()
        run([*launcher, "infem", "run", str(problem), *options])
        seconds = time.perf_counter() - start
        summary = json.loads((folder / "out" / "summary.json").read_text())
    result: dict[str, Any] = {key: value for key, value in summary["map"].items() if key != "history"}
    result["wall_seconds"] = seconds
    result["peak_memory_bytes"] = max(stage["peak_memory_bytes"] for stage in summary["stages"])
    print(json.dumps(result), file=sys.stderr, flush=True)
    expected = json.loads((CUBE / "expected.json").read_text())
    if str(mesh) in expected:
        require_same("the cost", result["cost"], expected[str(mesh)]["cost"], expected["rtol"]["cost"])
    return result


def map_rows(cells: int, peer: str | None) -> Iterator[Row]:
    one, two, ranks = find_map_point(cells, 1), find_map_point(cells, 2), find_map_point(cells, 1, MPIRUN)
    work = f"MAP point, {cells}³"
    yield Row(f"{work}, 2 threads", "infem on one core", two["wall_seconds"], one["wall_seconds"])
    yield Row(f"{work}, 2 ranks", "infem on one core", ranks["wall_seconds"], one["wall_seconds"])
    if peer:
        theirs = last_json([*shlex.split(peer), "--cells", str(cells)])
        require_same("the cost", two["cost"], theirs["cost"], 1e-6)
        yield Row(f"{work}, 2 threads", "hIPPYlibx", two["wall_seconds"], theirs["map_seconds"])


def tetrahedra_row(mesh: Path, peer: str) -> Row:
    ours = find_map_point(mesh, 2)
    theirs = last_json([*shlex.split(peer), "--mesh", str(mesh)])
    require_same("the cost", ours["cost"], theirs["cost"], 1e-6)
    return Row("MAP point, P2 tetrahedra, 2 threads", "hIPPYlibx", ours["wall_seconds"], theirs["map_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[32, 64], help="sizes, as cells along a side")
    parser.add_argument("--peer", metavar="COMMAND", help="runs cube/peer_hippylibx.py on two ranks; --cells is added")
    parser.add_argument("--tetrahedra", type=Path, metavar="FILE", help="only this mesh of cube/make_tetrahedra.py")
    arguments = parser.parse_args()
    if arguments.tetrahedra:
        if not arguments.peer:
            parser.error("--tetrahedra needs --peer")
        print(tetrahedra_row(arguments.tetrahedra, arguments.peer))
        return
    first, *larger = arguments.cells
    rows = [row for cells in arguments.cells for row in solver_rows(cells)]
    rows += map_rows(first, arguments.peer)
    print("| work | against | infem, s | the other, s | times as fast |\n| --- | --- | --- | --- | --- |")
    print(*rows, sep="\n", end="\n\n", flush=True)
    for cells in larger:
        result = find_map_point(cells, 2)
        print(
            f"MAP point, {cells}³, 2 threads: {result['wall_seconds']:.3g} s, {result['fine_solves']} PDE solves, "
            f"peak memory {result['peak_memory_bytes'] / 2**30:.2f} GiB"
        )


if __name__ == "__main__":
    main()
