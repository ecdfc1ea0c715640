"""problem.toml as a Python script. Usage: script.py CELLS. Prints its results and times as JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import infem
from infem import Box, Data, Dirichlet, Mesh, Pde, Prior, Space, Traced, grad, inner, test


def residual(u: Traced, m: Traced) -> object:
    return np.exp(m) * inner(grad(u), grad(test(u)))


problem = infem.Problem(
    mesh=Mesh(box=Box([int(sys.argv[1])] * 3)),
    state={"u": Space(order=2)},
    parameter={"m": Space(order=1)},
    pde=Pde(residual, quadrature_degree=6, dirichlet=[Dirichlet(on=["bottom", "top"], value="z")]),
    prior=Prior(gamma=0.1, delta=0.5, robin=True),
    data=Data(file=Path(__file__).with_name("observations.csv"), noise_std=0.01),
    threads=2,
)
start = time.perf_counter()
fit = problem.find_map(rel_tolerance=1e-6)
found = time.perf_counter()
posterior = problem.laplace(fit.parameter, rank=50, oversampling=20)
end = time.perf_counter()
posterior.variances()
print(json.dumps({"cost": fit.cost, "map_seconds": found - start, "eigen_seconds": end - found}))
