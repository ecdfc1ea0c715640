"""Problems that build in milliseconds."""

from pathlib import Path

import numpy as np

import infem
from infem import Box, Data, Dirichlet, Mesh, Pde, Prior, Space, Synthetic, grad, inner, test

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SIDES = Dirichlet(on=["left", "right"], value=0)


def diffusion(u, m):
    return np.exp(m) * inner(grad(u), grad(test(u))) - 4 * test(u)


def small(residual=diffusion, **changes):
    tables = {
        "mesh": Mesh(box=Box([5, 4])),
        "state": {"u": Space(order=2)},
        "parameter": {"m": Space()},
        "pde": Pde(residual, dirichlet=SIDES),
        "prior": Prior(gamma=0.3, delta=2),
        "data": Data(synthetic=Synthetic(truth="0.5*sin(3*x)*y", points=12, relative_noise=0.02)),
    }
    return infem.Problem(**{**tables, **changes})
