"""One gpCN chain of hIPPYlib on the problem of examples/source-2d, for a given time. It prints a JSON object.

FEniCS 2019 cannot locate points in quadrilaterals, so each is cut into two triangles. The unknowns are as many.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import dolfin
import hippylib
import numpy as np
import ufl

CASE = Path(__file__).resolve().parents[2] / "examples" / "source-2d"
PROBES = [(0.35, 0.6), (0.51, 0.49), (0.13, 0.81)]


def build_model() -> tuple[Any, Any]:
    """With the space of the parameter."""
    mesh = dolfin.UnitSquareMesh(48, 48)
    states, parameters = (dolfin.FunctionSpace(mesh, "Lagrange", order) for order in (2, 1))
    x, y = ufl.SpatialCoordinate(mesh)
    source = 1 + 8 * ufl.exp(-30 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))

    def residual(u: Any, m: Any, test: Any) -> Any:
        return (ufl.exp(m) * ufl.inner(ufl.grad(u), ufl.grad(test)) - source * test) * ufl.dx(degree=4)

    sides = dolfin.DirichletBC(states, dolfin.Constant(0), "on_boundary && (near(x[0], 0) || near(x[0], 1))")
    pde = hippylib.PDEVariationalProblem([states, parameters, states], residual, sides, sides, is_fwd_linear=True)
    prior = hippylib.BiLaplacianPrior(parameters, 1.0, 8.0, robin_bc=True)
    readings = np.loadtxt(CASE / "observations.csv", delimiter=",", skiprows=1)
    sensors = hippylib.assemblePointwiseObservation(states, np.ascontiguousarray(readings[:, :2]))
    misfit = hippylib.DiscreteStateObservation(sensors)
    misfit.d.set_local(np.ascontiguousarray(readings[:, 2]))
    misfit.d.apply("insert")
    misfit.noise_variance = 0.00138483**2
    return hippylib.Model(pde, prior, misfit), parameters


def approximate(model: Any) -> tuple[Any, float]:
    """The Laplace posterior, and the cost at its mean."""
    options = hippylib.ReducedSpaceNewtonCG_ParameterList()
    options["print_level"] = -1
    solver = hippylib.ReducedSpaceNewtonCG(model, options)
    point = solver.solve([None, model.prior.mean.copy(), None])
    model.setPointForHessianEvaluations(point, gauss_newton_approx=False)
    directions = hippylib.MultiVector(point[hippylib.PARAMETER], 38 + 60)
    hippylib.parRandom.normal(1.0, directions)
    hessian = hippylib.ReducedHessian(model, misfit_only=True)
    values, vectors = hippylib.doublePassG(hessian, model.prior.R, model.prior.Rsolver, directions, 38)
    laplace = hippylib.GaussianLRPosterior(model.prior, values, vectors)
    laplace.mean = point[hippylib.PARAMETER]
    return laplace, solver.final_cost


class TimeIsUpError(Exception):
    pass


class Tracer:
    """Keeps the misfit and the probes of each step, and ends the chain on time."""

    def __init__(self, space: Any, seconds: float) -> None:
        self.probes = hippylib.assemblePointwiseObservation(space, np.array(PROBES))
        self.rows: list[list[float]] = []
        self.end = time.perf_counter() + seconds

    def append(self, current: Any, _quantity: float) -> None:
        self.rows.append([current.cost, *(self.probes * current.m).get_local()])
        if time.perf_counter() > self.end:
            raise TimeIsUpError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step_size", type=float)
    parser.add_argument("seconds", type=float)
    parser.add_argument("chain", type=int)
    arguments = parser.parse_args()
    dolfin.set_log_active(False)
    model, space = build_model()
    laplace, cost = approximate(model)
    kernel = hippylib.gpCNKernel(model, laplace)
    kernel.parameters["s"] = arguments.step_size
    for _ in range(arguments.chain):  # each process has the same seed
        kernel.consume_random()
    chain = hippylib.MCMC(kernel)
    chain.parameters.update(burn_in=0, number_of_samples=10**9, print_level=0)
    tracer = Tracer(space, arguments.seconds)
    start = time.perf_counter()
    try:
        chain.run(laplace.mean, tracer=tracer)
    except TimeIsUpError:
        print(json.dumps({"cost": cost, "seconds": time.perf_counter() - start, "rows": tracer.rows}))


if __name__ == "__main__":
    main()
