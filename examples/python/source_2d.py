"""The log-conductivity of a heated square, from 120 noisy readings. It runs unchanged on a GPU and under mpirun."""

import numpy as np

import infem
from infem import Box, Data, Dirichlet, Mesh, Pde, Prior, Solver, Space, Synthetic, Traced, grad, inner, test


def residual(u: Traced, m: Traced, x: Traced, y: Traced) -> object:
    source = 1 + 8 * np.exp(-30 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    return np.exp(m) * inner(grad(u), grad(test(u))) - source * test(u)


problem = infem.Problem(
    mesh=Mesh(box=Box([48, 48])),
    state={"u": Space(order=2)},
    parameter={"m": Space(order=1)},
    pde=Pde(residual, dirichlet=[Dirichlet(on=["left", "right"], value=0)]),
    prior=Prior(gamma=1, delta=8, robin=True),
    data=Data(synthetic=Synthetic(truth="0.5*sin(5*x)*sin(3*y)", points=120, relative_noise=0.01)),
    solver=Solver("multigrid"),
)
fit = problem.find_map()
infem.print(f"{fit.newton_iterations} Newton iterations, {fit.cg_iterations} CG, J = {fit.cost:.8e}")

ax = infem.plot.field(problem, "m", fit.parameter)
infem.plot.sensors(problem, ax=ax)
infem.plot.save("source_2d.png")
