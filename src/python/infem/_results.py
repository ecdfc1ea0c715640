"""What a problem reports."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infem._arrays import Floats


@dataclass(frozen=True)
class Field:
    """A field's part of a state or a parameter: `components` times `nodes` numbers, by component, from `offset` on.

    `regions` stand for the nodes of a constant or of values by region. In the `space` Hcurl or Hdiv an unknown is one
    number at one point, so these count as the nodes of one component; `Problem.evaluate` gives the vectors.
    """

    name: str
    space: str
    is_state: bool
    order: int
    components: int
    offset: int
    nodes: int
    is_on_faces: bool
    regions: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sensors:
    """A set's part of the readings: `count` times `components` numbers, by sensor, from `offset` on.

    An only set has no `name`. `points` has no rows for means over regions or boundaries, and `ends` only for boreholes.
    If the problem has such, each sensor has one of the `times`, and `experiments` index `Problem.experiment_names`.
    So a place that is read several times counts as several sensors.
    """

    name: str
    offset: int
    count: int
    components: int
    points: Floats = dataclasses.field(repr=False)
    ends: Floats = dataclasses.field(repr=False)
    labels: tuple[str, ...] = dataclasses.field(repr=False)
    times: Floats = dataclasses.field(repr=False)
    experiments: NDArray[np.int64] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class NewtonStep:
    """One iterate of the search for the MAP point. Iteration 0 is the start."""

    iteration: int
    cost: float
    misfit: float
    regularization: float
    gradient_norm: float
    cg_iterations: int
    step_length: float
    gauss_newton: bool

    def __str__(self) -> str:
        return (
            f"Newton step {self.iteration}: J = {self.cost:.8e}, gradient norm {self.gradient_norm:.2e}, "
            f"{self.cg_iterations} CG"
        )


@dataclass(frozen=True, eq=False, repr=False)
class MapPoint:
    """The result of `Problem.find_map`.

    Attributes
    ----------
    parameter : ndarray
        The best iterate, converged or not.
    predicted : ndarray
        What the sensors read there.
    failure : str
        Unless it has `converged`: what happened and what to try.
    cost : float
        `misfit` plus `regularization`.
    history : tuple of NewtonStep
        The iterates on the finest mesh.
    method : str
        The optimiser that did the work.
    active_bounds : int
        How many unknowns lie on a bound.
    """

    parameter: Floats
    predicted: Floats
    converged: bool
    failure: str
    cost: float
    misfit: float
    regularization: float
    gradient_norm: float
    newton_iterations: int
    cg_iterations: int
    fine_solves: int
    seconds: float
    history: tuple[NewtonStep, ...]
    method: str
    active_bounds: int

    def __str__(self) -> str:
        steps = "L-BFGS iterations" if self.method == "lbfgs" else f"Newton iterations, {self.cg_iterations} CG"
        counts = f"{self.newton_iterations} {steps}, J = {self.cost:.8e}"
        return counts if self.converged else f"{counts}, not converged"

    def __repr__(self) -> str:
        return f"<MapPoint: {self}>"


class FiniteDifference(NamedTuple):
    """The slope and the curvature from one `step` length, with their relative errors."""

    step: float
    slope: float
    slope_error: float
    curvature: float
    curvature_error: float


class _ShownAsText:
    text: str

    def __repr__(self) -> str:
        return self.text.rstrip("\n")


@dataclass(frozen=True, repr=False)
class DerivativeCheck(_ShownAsText):
    """The gradient and the Hessian against finite differences along one direction. It is true if it has `passed`."""

    passed: bool
    cost: float
    misfit: float
    regularization: float
    gradient_norm: float
    slope: float
    curvature: float
    gauss_newton_curvature: float
    slope_error: float
    curvature_error: float
    differences: tuple[FiniteDifference, ...]
    text: str

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, eq=False, repr=False)
class Variances:
    """Under the `prior` and the `posterior`.

    They are exact if `samples` is 0. Else `relative_error` bounds the standard error of each square root.
    """

    prior: Floats
    posterior: Floats
    samples: int
    relative_error: float

    def __repr__(self) -> str:
        how = f"from {self.samples} samples" if self.samples else "exact"
        ranges = [
            f", {name} {values.min():.3g} to {values.max():.3g}"
            for name, values in (("prior", self.prior), ("posterior", self.posterior))
            if values.size
        ]
        return f"<Variances: {self.prior.size}, {how}{''.join(ranges)}>"


@dataclass(frozen=True, repr=False)
class HardwareReport(_ShownAsText):
    """Where the work runs.

    Attributes
    ----------
    kernels, solves : {"cpu", "cuda", "opencl"}
    kernels_hardware, solves_hardware : str
        The processor or the card.
    rank, ranks, threads, groups : int
    host_memory_bytes : float or None
        What is free on this rank's node, if that is known.
    device_memory_bytes : float or None
        The budget of one rank, if it has a device.
    """

    kernels: str
    solves: str
    kernels_hardware: str
    solves_hardware: str
    rank: int
    ranks: int
    threads: int
    groups: int
    host_memory_bytes: float | None
    device_memory_bytes: float | None
    reserve_memory: bool
    chunk_cells: int
    text: str


class Report(_ShownAsText, dict[str, Any]):
    """What a command prints with ``--json``, as a dictionary.

    Attributes
    ----------
    text : str
        What it prints for people.
    failure : str
        What a plan has found not to fit; else empty.
    """

    failure: str
