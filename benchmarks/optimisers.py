"""Count each optimiser's steps and PDE solves on finer and finer meshes.

Run it from a checkout as `./infem --exec python benchmarks/optimisers.py [CELLS]...`. It prints a Markdown table, and
fails if a search does not converge or the finest mesh takes over half as many steps again as the coarsest.
"""

import argparse
import sys
from typing import Any

import infem
from infem import Box, Data, Dirichlet, Mesh, Pde, Prior, Space, Synthetic

SMOOTH = Prior(std=0.7, correlation_length=0.5, robin=True)
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "Newton-CG": ("plain-newton-cg", {}),
    "trust region": ("trust-region", {}),
    "L-BFGS": ("lbfgs", {}),
    "bounds, Newton": ("newton-cg", {"parameter": {"m": Space(lower=-0.1, upper=0.9)}}),
    "total variation, smoothing 0.1": ("newton-cg", {"prior": Prior("total-variation", weight=40, smoothing=0.1)}),
    "total variation, smoothing 0.001": ("newton-cg", {"prior": Prior("total-variation", weight=40, smoothing=1e-3)}),
}


def conductivity(cells: int, **changes: Any) -> infem.Problem:
    tables: dict[str, Any] = {
        "mesh": Mesh(box=Box([cells, cells])),
        "state": {"u": Space()},
        "parameter": {"m": Space()},
        "pde": Pde("exp(m)*inner(grad(u), grad(test(u))) - 8*test(u)", dirichlet=Dirichlet(on="all", value="x")),
        "prior": SMOOTH,
        "data": Data(
            synthetic=Synthetic(truth="where((x - 0.4)^2 + (y - 0.55)^2 < 0.06, 1, 0)", points=200), noise_std=0.005
        ),
    }
    return infem.Problem(**{**tables, **changes})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=int, nargs="*", default=[32, 64, 128])
    meshes = parser.parse_args().cells
    print(
        "| steps (solves) | "
        + " | ".join(f"{cells}²" for cells in meshes)
        + " |\n"
        + "| --- " * (len(meshes) + 1)
        + "|"
    )
    faults = []
    for name, (method, changes) in CASES.items():
        options: dict[str, Any] = {"method": method, "rel_tolerance": 1e-8, "verbose": False}
        fits = [conductivity(cells, **changes).find_map(**options) for cells in meshes]
        print(
            f"| {name} | " + " | ".join(f"{fit.newton_iterations} ({fit.fine_solves})" for fit in fits) + " |",
            flush=True,
        )
        if not all(fit.converged for fit in fits) or fits[-1].newton_iterations > 1.5 * fits[0].newton_iterations:
            faults.append(name)
    if faults:
        sys.exit("did not converge, or took more steps on a finer mesh: " + "; ".join(faults))


if __name__ == "__main__":
    main()
