"""hIPPYlib's search for the MAP point of the case heat-conductivity, for at most a given time. It prints a JSON object.

FEniCS 2019 cannot locate points in quadrilaterals, so each is cut into two triangles. The unknowns are as many.
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

import dolfin
import hippylib
import numpy as np
import ufl

CASE = Path(__file__).resolve().parents[2] / "tests" / "cases" / "heat-conductivity"
STEPS, NOISE = 20, 0.0211702


class BackwardEuler:
    dt = 1 / STEPS

    def __call__(self, u: Any, before: Any, m: Any, test: Any, t: float) -> Any:
        x, y = ufl.SpatialCoordinate(test.function_space().mesh())
        east, north = (dolfin.Constant(0.5 + 0.25 * turn(2 * math.pi * t)) for turn in (math.cos, math.sin))
        source = 12 * ufl.exp(-30 * ((x - east) ** 2 + (y - north) ** 2))
        spread = ufl.exp(m) * ufl.inner(ufl.grad(u), ufl.grad(test))
        return (((u - before) / self.dt - source) * test + spread) * ufl.dx(degree=6)


class TimeIsUpError(Exception):
    pass


class Readings:
    """A misfit whose readings lie between the steps. It counts the Hessian's actions, and ends the search on time."""

    def __init__(self, space: Any, times: Any, end: float) -> None:
        rows = np.loadtxt(CASE / "observations.csv", delimiter=",", skiprows=1)
        self.sensors = hippylib.assemblePointwiseObservation(space, np.ascontiguousarray(rows[:, :2]))
        self.read = dolfin.Vector(space.mesh().mpi_comm())
        self.sensors.init_vector(self.read, 0)
        own = rows[slice(*self.read.local_range())]
        self.observed = own[:, 3]
        self.shares = {t: np.maximum(0, 1 - abs(own[:, 2] - t) * STEPS) for t in times}
        self.end, self.actions = end, 0

    def predict(self, states: Any) -> Any:
        return sum(share * (self.sensors * states.view(t)).get_local() for t, share in self.shares.items())

    def pull_back(self, residuals: Any, out: Any) -> None:
        for t, share in self.shares.items():
            self.read.set_local(share * residuals / NOISE**2)
            self.read.apply("insert")
            self.sensors.transpmult(self.read, out.view(t))

    def cost(self, x: Any) -> float:
        own = np.sum((self.predict(x[hippylib.STATE]) - self.observed) ** 2) / (2 * NOISE**2)
        return float(dolfin.MPI.sum(dolfin.MPI.comm_world, own))

    def grad(self, i: int, x: Any, out: Any) -> None:
        out.zero()
        if i == hippylib.STATE:
            self.pull_back(self.predict(x[hippylib.STATE]) - self.observed, out)

    def setLinearizationPoint(self, x: Any, gauss_newton_approx: bool = False) -> None:
        pass

    def apply_ij(self, i: int, j: int, direction: Any, out: Any) -> None:
        out.zero()
        if i == j == hippylib.STATE:
            if dolfin.MPI.min(dolfin.MPI.comm_world, time.perf_counter() - self.end) > 0:
                raise TimeIsUpError
            self.actions += 1
            self.pull_back(self.predict(direction), out)


def build_model(refine: int, end: float) -> Any:
    mesh = dolfin.UnitSquareMesh(16 << refine, 16 << refine)
    states, parameters = (dolfin.FunctionSpace(mesh, "Lagrange", order) for order in (2, 1))
    sides = dolfin.DirichletBC(states, dolfin.Constant(0), "on_boundary && (near(x[0], 0) || near(x[0], 1))")
    initial = dolfin.interpolate(dolfin.Expression("0.5*sin(pi*x[0])*(1 + x[1])", degree=2), states)
    pde = hippylib.ImplicitEulerTimeDependentPDEVariationalProblem(
        [states, parameters, states], BackwardEuler(), sides, sides, initial, 0.0, 1.0, is_fwd_linear=True
    )
    mean = dolfin.interpolate(dolfin.Constant(-2.5), parameters).vector()
    prior = hippylib.BiLaplacianPrior(parameters, 0.3, 3.0, mean=mean, robin_bc=True)
    return hippylib.Model(pde, prior, Readings(states, pde.times, end))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refine", type=int)
    parser.add_argument("seconds", type=float)
    arguments = parser.parse_args()
    dolfin.set_log_active(False)
    start = time.perf_counter()
    model = build_model(arguments.refine, start + arguments.seconds)
    point = [model.generate_vector(hippylib.STATE), model.prior.mean.copy(), None]
    model.solveFwd(point[hippylib.STATE], point)
    costs = [model.cost(point)[0]]
    options = hippylib.ReducedSpaceNewtonCG_ParameterList()
    for key, value in {"print_level": -1, "rel_tolerance": 1e-9, "max_iter": 50, "GN_iter": 5}.items():
        options[key] = value
    solver = hippylib.ReducedSpaceNewtonCG(model, options, lambda _, x: costs.append(model.cost(x)[0]))
    try:
        solver.solve(point)
        has_ended = True
    except TimeIsUpError:
        has_ended = False
    if dolfin.MPI.rank(dolfin.MPI.comm_world) == 0:
        seconds = time.perf_counter() - start
        print(json.dumps({"has_ended": has_ended, "seconds": seconds, "costs": costs, "actions": model.misfit.actions}))


if __name__ == "__main__":
    main()
