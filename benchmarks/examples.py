"""Find the MAP point of every example by default and by plain Newton-CG, and compare their answers and times.

Run it from a checkout as `./infem --exec python benchmarks/examples.py [--set KEY=VALUE]... [FILE...]`. It prints a
Markdown table, and fails if the answers differ or the default is over a tenth slower.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

from compare import PLAIN, invert, require_same, set_keys

EXAMPLES = sorted(Path(__file__).resolve().parents[1].glob("examples/*/problem.toml"))
# Those of the reference cases.
COST_TOLERANCE, PROBE_TOLERANCE, EIGENVALUE_TOLERANCE = 1e-6, 1e-5, 1e-4


def require_same_answer(ours: dict[str, Any], plain: dict[str, Any]) -> None:
    require_same("the cost", ours["map"]["cost"], plain["map"]["cost"], COST_TOLERANCE)
    for found, wanted in zip(ours["probes"], plain["probes"]):
        require_same("a probe", found["map"], wanted["map"], PROBE_TOLERANCE)
    for found, wanted in zip(*(summary.get("laplace", {}).get("eigenvalues", []) for summary in (ours, plain))):
        require_same("an eigenvalue", found, wanted, EIGENVALUE_TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", default=EXAMPLES)
    parser.add_argument("--set", action="append", default=[], dest="settings", metavar="KEY=VALUE")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| problem | fine solves | plain | MAP stage, s | plain, s | costs differ by |\n" + "| --- " * 6 + "|")
    is_slower = False
    for problem in arguments.files:
        # In turn, so that both see the same load on the machine.
        runs = [
            [invert(problem, set_keys(*arguments.settings, *method)) for method in ([], [PLAIN])]
            for _ in range(arguments.repeats)
        ]
        require_same_answer(*runs[0])
        ours, plain = (min((summary["map"] for summary in side), key=lambda m: m["seconds"]) for side in zip(*runs))
        is_slower |= ours["seconds"] > 1.1 * plain["seconds"]
        print(
            f"| {problem.parent.name} | {ours['fine_solves']} | {plain['fine_solves']} | {ours['seconds']:.3g} | "
            f"{plain['seconds']:.3g} | {abs(ours['cost'] / plain['cost'] - 1):.0e} |",
            flush=True,
        )
    if is_slower:
        sys.exit("the default is over a tenth slower than plain Newton-CG")


if __name__ == "__main__":
    main()
