"""Measure Markov chains: against hIPPYlib's gpCN, against MFEM's solve, and their memory. It prints Markdown.

Run it from a checkout as `./infem --exec python benchmarks/chains/measure.py WORK`.
"""

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import infem

HERE = Path(__file__).resolve().parent
SOURCE_2D = HERE.parents[1] / "examples" / "source-2d" / "problem.toml"
CHECKERBOARD = HERE / "checkerboard.toml"
SENSORS = f"data.points={[[p / 14, q / 14] for p in range(1, 14) for q in range(1, 14)]}"


def run(problem: Path, threads: int, *settings: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        words = ["infem", "run", str(problem), "--out", folder, "--threads", str(threads)]
        done = subprocess.run(
            [*words, *(word for text in settings for word in ("--set", text))], capture_output=True, text=True
        )
        if done.returncode != 0:
            sys.exit(done.stderr)
        summary: dict[str, Any] = json.loads((Path(folder) / "summary.json").read_text())
    return summary


def require_same(what: str, ours: float, theirs: float, tolerance: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        sys.exit(f"{what} is {ours} here and {theirs} there, so the times cannot be compared")


def effective_samples(draws: NDArray[np.float64]) -> float:
    """Of one chain, by Geyer's initial positive sequence. A short chain gets too many."""
    spectrum = np.abs(np.fft.rfft(draws - draws.mean(), 2 * draws.size)) ** 2
    covariances = np.fft.irfft(spectrum)[: draws.size // 2 * 2]
    if covariances[0] == 0:
        return 1
    pairs = covariances.reshape(-1, 2).sum(axis=1) / covariances[0]
    return float(draws.size / max(1, 2 * pairs[: np.argmax(pairs <= 0)].sum() - 1))


def peer_chains(python: str, cores: int, step_size: float, seconds: float) -> list[dict[str, Any]]:
    """One process for each core. The environment of infem must not leak into the peer's."""
    environment = {name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ} | {"OMP_NUM_THREADS": "1"}
    command = [*shlex.split(python), str(HERE / "peer_hippylib.py"), str(step_size), str(seconds)]
    started = [subprocess.Popen([*command, str(i)], stdout=subprocess.PIPE, env=environment) for i in range(cores)]
    outputs = [process.communicate()[0] for process in started]
    if any(process.returncode != 0 for process in started):
        sys.exit("the peer has failed")
    return [json.loads(output.splitlines()[-1]) for output in outputs]


def against_peer(python: str, cores: int, scale: float) -> None:
    """Both sides are timed from the Laplace posterior on, and infem's default burn-in counts against it."""
    ours = {}
    for kernel, samples in ("gpcn", 12_000), ("hmc", 1_000):
        length = f"mcmc.samples={round(samples * scale)}"
        summary = run(SOURCE_2D, cores, f'mcmc.kernel="{kernel}"', f"mcmc.chains={cores}", length)
        ours[kernel] = summary["mcmc"]
    gpcn = ours["gpcn"]
    step_size = float(np.mean([chain["step_size"] for chain in gpcn["by_chain"]]))
    theirs = peer_chains(python, cores, step_size, 40 * scale)
    require_same("the cost at the MAP point", summary["map"]["cost"], theirs[0]["cost"], 0.02)
    rows = [np.array(chain["rows"]) for chain in theirs]
    steps_a_second = sum(len(own) / chain["seconds"] for own, chain in zip(rows, theirs, strict=True))
    accepted = np.mean([np.mean(np.diff(own[:, 0]) != 0) for own in rows])
    seen = min(sum(effective_samples(own[:, column]) for own in rows) for column in range(4))
    # The two gpCN kernels are the same, so the long chains tell best what one step is worth.
    rate = steps_a_second * gpcn["effective_samples"] / (gpcn["chains"] * gpcn["samples"])
    print(f"gpCN with the step size {step_size:.3f}, on {cores} cores\n")
    print("| sampler | steps a second | accepted | effective samples | R-hat | a second | against hIPPYlib |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    print(f"| hIPPYlib, gpCN | {steps_a_second:.3g} | {accepted:.0%} | {seen:.0f} | | {rate:.3g} | 1 |")
    for kernel, found in ours.items():
        steps = found["chains"] * (found["samples"] + found["burn_in"]) / found["seconds"]
        own_rate = found["effective_samples"] / found["seconds"]
        print(
            f"| infem, {kernel} | {steps:.0f} | {found['acceptance']:.0%} | {found['effective_samples']:.0f} "
            f"| {found['r_hat']:.3f} | {own_rate:.3g} | {own_rate / rate:.1f} |"
        )
    print(f"\nFrom its own short chains alone, hIPPYlib has {seen / theirs[0]['seconds']:.3g} a second.")


def against_mfem(scale: float) -> None:
    steps = round(10_000 * scale)
    ours = run(CHECKERBOARD, 1, SENSORS, f"mcmc.samples={steps}", f"mcmc.burn_in={steps // 5}")["mcmc"]
    words = ["infem-benchmark", "checkerboard", str(min(1000, steps))]
    theirs = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    require_same("the state's largest value", largest_value_in_infem(), theirs["largest_value"], 1e-6)
    print("| work on one core | milliseconds | of MFEM's |\n| --- | --- | --- |")
    for work, seconds in (
        ("MFEM: assembly, and CG with Gauss-Seidel", theirs["solve_seconds"]),
        ("infem: a forward solve in a chain, with its readings", ours["forward_seconds"] / ours["forward_solves"]),
        ("infem: a whole step of pCN", ours["seconds"] / (ours["samples"] + ours["burn_in"])),
    ):
        print(f"| {work} | {1000 * seconds:.3f} | {seconds / theirs['solve_seconds']:.2f} |")


def largest_value_in_infem() -> float:
    """At the conductivities with which `infem-benchmark checkerboard` ends."""
    problem = infem.load(CHECKERBOARD, [SENSORS], threads=1)
    return float(problem.forward(problem.interpolate("sin(floor(8*x) + 2*floor(8*y))")).max())


def memory(cores: int, scale: float) -> None:
    print("| steps of each chain | peak memory, MiB | of the first |\n| --- | --- | --- |")
    peaks = []
    for steps in 1000, round(100_000 * scale):
        settings = (
            f"mcmc.chains={cores}",
            f"mcmc.samples={steps - 200}",
            "output.probes=[[0.2,0.2],[0.5,0.4],[0.8,0.8]]",
        )
        summary = run(CHECKERBOARD, cores, SENSORS, *settings)
        peaks.append(max(stage["peak_memory_bytes"] for stage in summary["stages"]))
        print(f"| {steps:,} | {peaks[-1] / 2**20:.1f} | {peaks[-1] / peaks[0]:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["peer", "forward", "memory"])
    parser.add_argument("--peer", default="python", help="the command that starts a Python with hIPPYlib")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1, help="of the chains' lengths")
    arguments = parser.parse_args()
    if arguments.work == "peer":
        against_peer(arguments.peer, arguments.cores, arguments.scale)
    elif arguments.work == "forward":
        against_mfem(arguments.scale)
    else:
        memory(arguments.cores, arguments.scale)


if __name__ == "__main__":
    main()
