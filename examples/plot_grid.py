"""Draws columns of a run's grid.csv side by side, with its sensors. Needs matplotlib.

python examples/plot_grid.py out picture.png m_truth m_map m_posterior_std
"""

import argparse
import csv
from pathlib import Path

import matplotlib.pyplot as plt


def read_columns(path: Path) -> dict[str, list[float]]:
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {
        title: [float(row[title] or "nan") for row in rows] for title in rows[0] if title not in ("name", "experiment")
    }


def draw(results: Path, picture: Path, names: list[str]) -> None:
    grid = read_columns(results / "grid.csv")
    if unknown := [name for name in names if name not in grid]:
        raise SystemExit(f"grid.csv has no column {unknown[0]}; it has {', '.join(grid)}")
    xs, ys = sorted(set(grid["x"])), sorted(set(grid["y"]))
    sensors = [
        read_columns(path) for path in sorted(results.glob("sensor_fit*/*.csv")) + list(results.glob("*fit.csv"))
    ]
    height = 0.9 + 3 * (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    figure, axes = plt.subplots(1, len(names), figsize=(4.2 * len(names), height), layout="constrained", squeeze=False)
    for name, panel in zip(names, axes[0]):
        first_layer = [grid[name][row * len(xs) : (row + 1) * len(xs)] for row in range(len(ys))]
        figure.colorbar(panel.pcolormesh(xs, ys, first_layer, cmap="viridis"), ax=panel, shrink=0.8)
        for table in sensors:
            panel.plot(table.get("x", []), table.get("y", []), "k.", markersize=2)
        panel.set(title=name, aspect="equal")
        panel.ticklabel_format(useOffset=False, style="plain")
        panel.locator_params(nbins=4)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("columns", nargs="+")
    arguments = parser.parse_args()
    draw(arguments.results, arguments.picture, arguments.columns)
