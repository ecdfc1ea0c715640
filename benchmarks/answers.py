"""Time the Laplace stage with and without the spread at the sensors, which is the costliest of its default answers.

Run it from a checkout as `./infem --exec python benchmarks/answers.py [--set KEY=VALUE]... [FILE...]`. It prints a
Markdown table.
"""

import argparse
from pathlib import Path

from compare import invert, set_keys

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
USUAL = [EXAMPLES / name / "problem.toml" for name in ("source-2d", "darcy-3d", "aquifer")]
REPEATS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", default=USUAL)
    parser.add_argument("--set", action="append", default=[], dest="settings", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    print("| problem | solves | without | Laplace stage, s | without, s | added |\n" + "| --- " * 6 + "|")
    for problem in arguments.files:
        # In turn, so that both see the same load on the machine.
        runs = [
            [
                invert(problem, set_keys(*arguments.settings, f"laplace.sensor_spread={spread}"))["laplace"]
                for spread in ("eigenvectors", "none")
            ]
            for _ in range(REPEATS)
        ]
        usual, bare = (min(side, key=lambda laplace: laplace["seconds"]) for side in zip(*runs))
        print(
            f"| {problem.parent.name} | {usual['fine_solves']} | {bare['fine_solves']} | {usual['seconds']:.3g} | "
            f"{bare['seconds']:.3g} | {100 * (usual['seconds'] / bare['seconds'] - 1):.0f} % |",
            flush=True,
        )


if __name__ == "__main__":
    main()
