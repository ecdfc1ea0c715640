"""Tell what share of each example's run goes into report.html, and how large that is.

Run it from a checkout as `./infem --exec python benchmarks/report_cost.py [--set KEY=VALUE]... [FILE...]`. It prints a
Markdown table.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from compare import set_keys

EXAMPLES = sorted(Path(__file__).resolve().parents[1].glob("examples/*/problem.toml"))


def measure(problem: Path, settings: list[str]) -> tuple[float, float, int]:
    """The seconds of the run and of its page, and the page's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["infem", "run", str(problem), "--out", folder, *set_keys(*settings)], check=True, capture_output=True
        )
        page = Path(folder, "report.html").read_bytes()
        (seconds,) = re.findall(rb"of which ([\d.]+) s made this page", page)
        return json.loads(Path(folder, "summary.json").read_text())["seconds"], float(seconds), len(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", default=EXAMPLES)
    parser.add_argument("--set", action="append", default=[], dest="settings", metavar="KEY=VALUE")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| problem | run, s | page, s | share | size, kB |\n" + "| --- " * 5 + "|")
    for problem in arguments.files:
        run, page, size = min(measure(problem, arguments.settings) for _ in range(arguments.repeats))
        print(f"| {problem.parent.name} | {run:.3g} | {page:.3f} | {page / run:.1%} | {size / 1000:.0f} |", flush=True)


if __name__ == "__main__":
    main()
