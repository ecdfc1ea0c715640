"""Count what a Hessian action of the benchmark sends on 1 to 8 ranks, and model weak scaling to 1,000 from that.

Run it from a checkout as `./infem --exec python benchmarks/scaling.py`. It prints Markdown tables, and fails if the
model misses the counts.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from compare import CUBE, invert, run, set_keys
from scaling_model import Box, Counts, Machine

TIMED_CELLS = 32
# For the prior too, as on cards, in large boxes and on other meshes.
MULTIGRID = 'solver.kind="multigrid"'
MACHINES = (
    Machine("CPU cores", cells=32, speed=1, latency=2e-6, per_byte=1 / 1e9),
    Machine("cards", cells=128, speed=100, latency=30e-6, per_byte=1 / 10e9),
)
MODELLED_RANKS = (8, 64, 216, 1000)
CHECKED = ("exchanges", "messages", "bytes")
LARGEST_MISS = 0.2

Parts = dict[str, dict[str, float]]


def weakly_scaled(cells: int, ranks: int) -> Box:
    """As nearly a cube as keeps the ranks' parts alike."""
    side = round(ranks ** (1 / 3))
    parts = (side,) * 3 if side**3 == ranks else (1, 2, 2) if ranks == 4 else (1, 1, ranks)
    return Box(tuple(cells * count for count in parts), ranks)


def count_parts(box: Box) -> Parts:
    upper = [count / min(box.cells) for count in box.cells]
    settings = [f"mesh.box.cells={list(box.cells)}", f"mesh.box.upper={upper}", MULTIGRID]
    parts: Parts = json.loads(
        run(["mpirun", "-n", str(box.ranks), "infem-traffic", str(CUBE / "problem.toml"), *settings])
    )
    return parts


def run_map_stage(ranks: int) -> dict[str, Any]:
    """The summary of the benchmark, with next to no posterior."""
    options = ["--threads", "1", *set_keys(MULTIGRID, "laplace={rank=1,samples=0,variance_samples=2}")]
    return invert(CUBE / "problem.toml", options, ["mpirun", "-n", str(ranks)])


def total(parts: Parts, key: str) -> float:
    return parts["action"][key] + parts["prior"][key]


def modelled_action(box: Box, parts: Parts) -> Counts:
    """With the cycles and reductions of `parts`. Each cycle makes one collective call."""
    pde, prior = (parts[name]["other_collectives"] for name in ("action", "prior"))
    return pde * box.iteration(2) + prior * box.iteration(1) + Counts(collectives=total(parts, "reductions"))


def count_rows(counted: list[tuple[Box, Parts]]) -> Iterator[str]:
    yield "| ranks | cells | cycles | reductions | exchanges (model) | messages (model) | kB (model) |"
    yield "| --- " * 7 + "|"
    for box, parts in counted:
        model = modelled_action(box, parts) if box.ranks > 1 else Counts()
        units = {"exchanges": 1, "messages": 1, "bytes": 1000}
        pairs = [f"{total(parts, key) / unit:.0f} ({getattr(model, key) / unit:.0f})" for key, unit in units.items()]
        cycles = f"{total(parts, 'other_collectives'):.0f}" if box.ranks > 1 else ""
        cells = " x ".join(map(str, box.cells))
        yield f"| {box.ranks} | {cells} | {cycles} | {total(parts, 'reductions'):.0f} | {' | '.join(pairs)} |"


def misses(counted: list[tuple[Box, Parts]]) -> list[str]:
    return [
        f"{key} on {box.ranks} ranks"
        for box, parts in counted
        for key in CHECKED
        if box.ranks > 1 and abs(getattr(modelled_action(box, parts), key) / total(parts, key) - 1) > LARGEST_MISS
    ]


@dataclass(frozen=True)
class Calibration:
    """The benchmark at 32³: times from one core, and counts from two ranks."""

    action_seconds: float
    parts: Parts
    map_seconds: float
    map_stage: dict[str, Any]

    @staticmethod
    def measure() -> Calibration:
        alone, pair = (count_parts(Box((TIMED_CELLS,) * 3, ranks)) for ranks in (1, 2))
        seconds = run_map_stage(1)["map"]["seconds"]
        summary = run_map_stage(2)
        stage = summary["map"] | {"communication": summary["stages"][1]["communication"]}
        return Calibration(total(alone, "seconds"), pair, seconds, stage)

    def map_counts(self, box: Box) -> Counts:
        """As many cycles as were counted, each with as many matrix-free levels, and then the box's lowest levels."""
        sent: dict[str, float] = self.map_stage["communication"]
        pair = Box((TIMED_CELLS,) * 3, 2)
        ours, theirs = (each.round_trip(each.cells, 2, 4) for each in (box, pair))
        on_meshes = Counts(
            sent["exchanges"],
            sent["exchanges"] * ours.messages / ours.exchanges,
            sent["bytes"] * ours.bytes / theirs.bytes,
            sent["reductions"],
        )
        # The columns of a block share their messages, but not their bytes or their work.
        width = sent["collective_bytes"] / (4 * pair.split_levels()[1][0].rows * sent["other_collectives"])
        below = box.below_the_meshes()
        below = replace(below, bytes=width * below.bytes, repeated_entries=width * below.repeated_entries)
        return on_meshes + sent["other_collectives"] * below + self.operators() * box.set_up()

    def operators(self) -> int:
        """On each level the prior's, and the PDE's at the start and after each step."""
        return sum(level["newton_iterations"] + 2 for level in (self.map_stage, *self.map_stage["coarse_levels"]))

    def efficiencies(self, machine: Machine, box: Box) -> tuple[float, float]:
        """Of an action and of the MAP stage: the time on one rank over that on all."""
        scale = (machine.cells / TIMED_CELLS) ** 3 / machine.speed
        action = machine.seconds(modelled_action(box, self.parts), box.ranks)
        stage = machine.seconds(self.map_counts(box), box.ranks) + self.operators() * box.factorisation_seconds()
        return 1 / (1 + action / (scale * self.action_seconds)), 1 / (1 + stage / (scale * self.map_seconds))


def model_rows(calibration: Calibration) -> Iterator[str]:
    yield "| ranks | exchanges | messages | MB | action | MAP stage | plain: messages | action | MAP stage |"
    yield "| --- " * 9 + "|"
    for machine in MACHINES:
        for ranks in MODELLED_RANKS:
            box = weakly_scaled(machine.cells, ranks)
            counts = modelled_action(box, calibration.parts)
            spread = replace(box, gathers=False)
            cells = [f"{ranks} {machine.name}", f"{counts.exchanges:.0f}", f"{counts.messages:.0f}"]
            cells += [
                f"{counts.bytes / 1e6:.1f}",
                *(f"{100 * part:.0f} %" for part in calibration.efficiencies(machine, box)),
            ]
            cells += [f"{modelled_action(spread, calibration.parts).messages:.0f}"]
            cells += [f"{100 * part:.0f} %" for part in calibration.efficiencies(machine, spread)]
            yield f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=16, help="along a side of each rank's part, for the counts")
    parser.add_argument("--ranks", type=int, nargs="+", default=range(1, 9), help="for the counts")
    arguments = parser.parse_args()
    boxes = [weakly_scaled(arguments.cells, ranks) for ranks in arguments.ranks]
    # A box that cannot be halved leaves levels of AMG spread over the ranks, as the plain method does on many.
    boxes.append(Box(tuple(count - 1 for count in boxes[-1].cells), boxes[-1].ranks))
    counted = [(box, count_parts(box)) for box in boxes]
    print(*count_rows(counted), sep="\n", end="\n\n", flush=True)
    calibration = Calibration.measure()
    print(f"An action takes one core {calibration.action_seconds:.3f} s.")
    print(f"The MAP stage takes it {calibration.map_seconds:.2f} s, with {calibration.operators()} operators.")
    print("On two ranks that stage has", calibration.map_stage["communication"], end="\n\n")
    print(*model_rows(calibration), sep="\n")
    if missed := misses(counted):
        sys.exit(f"the model is more than {LARGEST_MISS:.0%} off in the {', '.join(missed)}")


if __name__ == "__main__":
    main()
