"""Draw the times that compare.py wrote with --json. Needs matplotlib.

python benchmarks/plot.py figures.json docs/performance.png
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

# A series's label, colour and marker, by its work and its program.
SERIES = {
    ("map", "hIPPYlibx"): ("hIPPYlibx, MAP point", "#b2451f", "s"),
    ("eigenpairs", "hIPPYlibx"): ("hIPPYlibx, 50 eigenpairs", "#b2451f", "^"),
    ("eigenpairs", "infem"): ("infem, 50 eigenpairs", "#5b9bd0", "^"),
    ("plain", "infem"): ("infem, plain Newton-CG", "#777777", "o"),
    ("map", "infem"): ("infem, MAP point", "#14508c", "s"),
}


def draw(figures: Path, picture: Path) -> None:
    times = json.loads(figures.read_text())
    figure, panel = plt.subplots(figsize=(7.2, 4.2), layout="constrained")
    for (work, program), (label, colour, marker) in SERIES.items():
        points = sorted((t["cells"], t["seconds"]) for t in times if (t["work"], t["program"]) == (work, program))
        if not points:
            continue
        panel.loglog(*zip(*points), color=colour, marker=marker, label=label)
        for cells, seconds in points:
            panel.annotate(f"{seconds:.3g}", (cells, seconds), xytext=(7, -7), textcoords="offset points", color=colour)
    sizes = sorted({t["cells"] for t in times})
    panel.set_xticks(sizes, [f"{cells}³\n{(2 * cells + 1) ** 3:,}" for cells in sizes])
    panel.set_xticks([], minor=True)
    panel.margins(x=0.15, y=0.08)
    panel.set(xlabel="cells, and unknowns of the state", ylabel="seconds on two cores")
    panel.grid(axis="y", alpha=0.3)
    figure.legend(frameon=False, loc="outside right upper")
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    draw(arguments.figures, arguments.picture)
