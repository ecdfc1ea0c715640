"""Kill a run at random moments and resume it each time; compare its answer with a whole run's, and time its storing.

Run it from a checkout as `./infem --exec python benchmarks/resume.py [--set KEY=VALUE]... [FILE]`. It prints a Markdown
table, and fails if the answers differ.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from compare import invert, require_same, set_keys

DARCY = Path(__file__).resolve().parents[1] / "examples/darcy-3d/problem.toml"


def finishes_within(command: list[str], seconds: float | None) -> bool:
    """If not, it gets SIGKILL."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return False
    if done.returncode != 0:
        sys.exit(done.stderr)
    return True


def require_same_answer(pieced: dict[str, Any], whole: dict[str, Any]) -> None:
    require_same("the cost", pieced["map"]["cost"], whole["map"]["cost"], 1e-8)
    spectra = (summary.get("laplace", {}).get("eigenvalues", []) for summary in (pieced, whole))
    for found, wanted in zip(*spectra, strict=True):
        require_same("an eigenvalue", found, wanted, 1e-5)
    for found, wanted in zip(pieced["probes"], whole["probes"], strict=True):
        for key in wanted.keys() & {"map", "posterior_variance", "mcmc_mean"}:
            require_same(f"a probe's {key}", found[key], wanted[key], 1e-5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=DARCY)
    parser.add_argument("--set", action="append", default=[], dest="settings", metavar="KEY=VALUE")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    settings = set_keys(*arguments.settings)
    whole, bare = invert(arguments.file, settings), invert(arguments.file, [*settings, "--no-checkpoints"])

    chance, kills, longest = random.Random(arguments.seed), 0, whole["wall_seconds"] / 3
    with tempfile.TemporaryDirectory() as scratch:
        while kills < arguments.kills:  # a run that finishes first is started over, with earlier kills
            folder, kills, start = Path(tempfile.mkdtemp(dir=scratch)), 0, time.perf_counter()
            command = ["infem", "run", str(arguments.file), "--out", str(folder), *settings]
            command += ["--resume", "--checkpoint-seconds", "0"]
            while kills < arguments.kills and not finishes_within(command, chance.uniform(0, longest)):
                kills += 1
            longest *= 0.7
        finishes_within(command, None)
        seconds = time.perf_counter() - start
        pieced = json.loads((folder / "summary.json").read_text())
        megabytes = sum(path.stat().st_size for path in (folder / "stored").iterdir()) / 1e6

    require_same_answer(pieced, whole)
    print("| run | seconds | of those, for files | cost at the MAP point |\n" + "| --- " * 4 + "|")
    for name, summary in ("`--no-checkpoints`", bare), (f"by default, storing {megabytes:.3g} MB", whole):
        writing = sum(stage["output_seconds"] for stage in summary["stages"])
        print(f"| {name} | {summary['wall_seconds']:.3g} | {writing:.2g} | {summary['map']['cost']:.12g} |")
    print(f"| killed {kills} times, with every checkpoint | {seconds:.3g} | | {pieced['map']['cost']:.12g} |")


if __name__ == "__main__":
    main()
