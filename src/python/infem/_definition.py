"""A problem as plain values. Each class is a table of the problem file, with the same keys, meanings and defaults."""

from __future__ import annotations

import dataclasses
import functools
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infem import _core
from infem._arrays import to_floats, to_vector
from infem._errors import InputError, caller
from infem._functions import NodeFunction
from infem._traced import entrywise, is_traced

#: Text in the language of the problem file, a number, a function to trace, a list of these, or a table by region.
type Expression = str | float | Callable[..., Any] | NDArray[Any] | Sequence[Expression] | Mapping[Any, Expression]
#: An expression of the coordinates, or what stands in for one.
type GivenField = Expression | NodeFunction | Mapping[str, Expression | NodeFunction]
type Names = str | int | Sequence[str | int]
type Gaussian = Literal["prior", "posterior"]
type File = str | os.PathLike[str]


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxother, self.maxdict, self.maxlist, self.maxtuple = 200, 2000, 20, 8, 8

    def repr1(self, x: Any, level: int) -> str:
        if isinstance(x, np.ndarray):
            return self.repr1(x.tolist(), level) if x.size <= 9 else f"<array of {' by '.join(map(str, x.shape))}>"
        if isinstance(x, dict):  # reprlib's own would sort the keys
            return "{" + ", ".join(f"{key!r}: {self.repr1(x[key], level - 1)}" for key in x if level > 0) + "}"
        if isinstance(x, str):
            return self.repr_str(str(x), level)
        if isinstance(x, list):
            return self.repr_list(x, level)
        return getattr(x, "__name__", None) or super().repr1(x, level)


class Keys:
    """A table that knows where it was written. A key that is None is not given, so its default holds."""

    _place: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "_place", caller()[0])

    def _given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        return {key: value for key, value in values.items() if value is not None}

    def __repr__(self) -> str:
        keys = ", ".join(f"{key}={_Brief().repr(value)}" for key, value in self._given().items())
        return f"{type(self).__name__}({keys})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(self._given(), other._given())


def _same(a: Any, b: Any) -> bool:
    a, b = (x.tolist() if isinstance(x, np.ndarray) else x for x in (a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(np.all(a == b))


@dataclass_transform(frozen_default=True, eq_default=False)
def _table[Class: type[Keys]](cls: Class) -> Class:
    dataclass(frozen=True, repr=False, eq=False)(cls)
    return cls


@_table
class Box(Keys):
    """A rectangle or a brick, with 2 or 3 counts of `cells`, from the corner `lower` to `upper`."""

    cells: ArrayLike
    _: KW_ONLY
    element: Literal["quadrilateral", "triangle", "hexahedron", "tetrahedron"] | None = None
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None


@_table
class Mesh(Keys):
    """From a `box`, a `file`, the `text` of such a file, or arrays of `vertices` and `cells`.

    `regions`, `boundaries` and `interfaces` name parts by a condition, as in ``{"deep": lambda z: z < -100}``.
    """

    _: KW_ONLY
    box: Box | None = None
    file: File | None = None
    markers: File | Sequence[File] | None = None
    text: str | None = None
    vertices: ArrayLike | None = None
    cells: ArrayLike | None = None
    point_data: Mapping[str, ArrayLike] | None = None
    cell_data: Mapping[str, ArrayLike] | None = None
    refine: int | None = None
    regions: Mapping[str, GivenField] | None = None
    boundaries: Mapping[str, Expression] | None = None
    interfaces: Mapping[str, Expression] | None = None


@_table
class Space(Keys):
    """Of a state, which takes the first four keys, or of a parameter. By default a continuous field of order 1.

    Hcurl, Hdiv and L2 above order 0 are for states. `mean` holds a scalar state's mean over the mesh at that number.
    `lower` and `upper` bound each unknown of a parameter.
    """

    space: Literal["H1", "L2", "Hcurl", "Hdiv", "regions", "constant"] | None = None
    _: KW_ONLY
    order: int | None = None
    components: int | None = None
    mean: float | None = None
    coarsen: int | None = None
    on: Names | None = None
    where: GivenField | None = None
    regions: Names | None = None
    lower: GivenField | None = None
    upper: GivenField | None = None


@_table
class Known(Keys):
    """A given field: an `array` of the mesh, a `grid` file, `values` on a grid with `axes`, or a `function`.

    That function is not traced: it is a `NodeFunction`, whether or not it is wrapped in one.
    """

    _: KW_ONLY
    array: str | None = None
    grid: File | None = None
    columns: Mapping[str, str] | None = None
    axes: Sequence[ArrayLike] | None = None
    values: ArrayLike | None = None
    interpolation: Literal["linear", "nearest"] | None = None
    function: NodeFunction | Callable[..., Any] | None = None
    order: int | None = None
    components: int | None = None


@_table
class Table(Keys):
    """A smooth curve through measured points. Call it on traced values or on plain arrays, entry by entry.

    In ``Problem(table={"k": Table(x, y)})`` it gets a name by which text can call it, and may come from a `file`.

    Parameters
    ----------
    x, y : array_like
        At least two points, in any order.
    interpolation : {"spline", "monotone"}, optional
        The natural cubic spline, which is the default, or a curve that never overshoots.
    outside : {"linear", "error"}, optional
        Beyond its ends it follows their tangents, by default, or gives NaN and so fails the solve.
    """

    x: ArrayLike | None = None
    y: ArrayLike | None = None
    _: KW_ONLY
    file: File | None = None
    columns: Mapping[str, str] | None = None
    interpolation: Literal["spline", "monotone"] | None = None
    outside: Literal["linear", "error"] | None = None

    def __call__(self, x: Any) -> Any:
        if is_traced(x):
            return entrywise(self._curve.at, x)
        places = to_floats(x, "the argument of a Table")
        return np.array(self._curve.at(places.ravel().tolist()), float).reshape(places.shape)[()]

    @functools.cached_property
    def _curve(self) -> _core.Table:
        try:
            if self.x is None or self.y is None:
                raise InputError("only a Table with `x` and `y` can be called; np.loadtxt reads them from a file")
            x, y = to_vector(self.x, "x"), to_vector(self.y, "y")
            return _core.Table(x, y, str(self.interpolation or "spline"), str(self.outside or "linear"))
        except InputError as error:
            raise InputError(f"{self._place}: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_curve"}


@_table
class Term(Keys):
    """An integral of `residual` over the cells or faces that `on` names and `where` selects."""

    residual: Expression
    _: KW_ONLY
    on: Names | None = None
    where: GivenField | None = None


@_table
class PointTerm(Keys):
    """A term such as ``lambda u: rate * test(u)``, `at` some points or at those of a `file`."""

    residual: Expression
    _: KW_ONLY
    at: ArrayLike | Sequence[str | float] | None = None
    file: File | None = None
    columns: Mapping[str, str] | None = None
    snap: float | None = None
    experiment: Names | NDArray[Any] | None = None


@_table
class Dirichlet(Keys):
    """A fixed `value` of the state `field` on the faces that `on` names and `where` selects, or `at` a vertex.

    In Hcurl it sets the tangential part of a vector. In Hdiv it sets the normal part, which a scalar gives outwards.
    """

    _: KW_ONLY
    field: str | None = None
    on: Names | None = None
    where: GivenField | None = None
    at: ArrayLike | None = None
    component: int | Sequence[int] | None = None
    value: GivenField


@_table
class Continuation(Keys):
    """The first solve takes the `constant` of `Pde.define` from the value `from_` to its own, in `steps` steps."""

    constant: str
    _: KW_ONLY
    from_: float | None = None
    steps: int | None = None


@_table
class Pde(Keys):
    """The weak form: the states make the sum of all its integrals zero for every test function.

    `residual` is the integrand over the cells. `region`, `boundary`, `facet` and `point` add further terms, and
    `define` names expressions that every other one may use. A `facet` term may hold `jump` and `avg`. With several
    states, `initial_guess` is a dict by their names.
    """

    residual: Expression | None = None
    _: KW_ONLY
    quadrature_degree: int | None = None
    define: Mapping[str, GivenField] | None = None
    region: Term | Sequence[Term] | None = None
    boundary: Term | Sequence[Term] | None = None
    facet: Term | Sequence[Term] | None = None
    point: PointTerm | Sequence[PointTerm] | None = None
    dirichlet: Dirichlet | Sequence[Dirichlet] | None = None
    initial_guess: GivenField | None = None
    continuation: Continuation | None = None


@_table
class Time(Keys):
    """Equal `steps` from t = 0 to `end`. Residuals may then hold `dt`, and functions take the argument `t`.

    `initial` and `initial_rate` may hold parameters. With several states, each is a dict by their names.
    """

    _: KW_ONLY
    end: float
    steps: int
    scheme: Literal["theta", "bdf2", "explicit", "newmark"] | None = None
    theta: float | None = None
    initial: GivenField | None = None
    initial_rate: GivenField | None = None
    memory_gib: float | None = None
    stored_states: int | None = None


@_table
class ExperimentFile(Keys):
    """A CSV file with a row for each experiment. Expressions may use the `columns` that it lists or renames."""

    file: File
    _: KW_ONLY
    columns: Sequence[str] | Mapping[str, str]


@_table
class Prior(Keys):
    """A Gaussian prior, by `std` and `correlation_length`, by `gamma` and `delta`, or by a `covariance`.

    Total variation, which keeps edges sharp, takes a `weight`, a `smoothing` and perhaps `delta`.
    """

    kind: Literal["bilaplacian", "laplacian", "independent", "dense", "total-variation"] | None = None
    _: KW_ONLY
    mean: GivenField | None = None
    std: GivenField | None = None
    correlation_length: GivenField | None = None
    gamma: GivenField | None = None
    delta: GivenField | None = None
    anisotropy: Expression | None = None
    robin: bool | None = None
    covariance: Expression | None = None
    covariance_file: File | None = None
    weight: GivenField | None = None
    smoothing: float | None = None


@_table
class Noise(Keys):
    """How the errors of a set of readings differ from additive, independent and Gaussian ones.

    Parameters
    ----------
    relative : float, optional
        No reading's standard deviation is below this share of it.
    multiplicative : bool, optional
        The errors are those of the readings' logarithms.
    covariance : array_like or expression, optional
        A matrix, or a function of the distance ``r`` and the time ``lag`` between two readings.
    student_t, huber : float, optional
        Heavy tails, with so many degrees of freedom, or beyond so many standard deviations.
    """

    _: KW_ONLY
    relative: float | None = None
    multiplicative: bool | None = None
    covariance: Expression | None = None
    covariance_file: File | None = None
    student_t: float | None = None
    huber: float | None = None


@_table
class Synthetic(Keys):
    """Readings made from a `truth`, by default a draw from the prior, at a count or a file of `points`."""

    _: KW_ONLY
    truth: GivenField | None = None
    points: int | File | None = None
    relative_noise: float | None = None
    seed: int | None = None


@_table
class Data(Keys):
    """A set of readings of `observe`: from a `file`, as a `value` at each of the `points`, or `synthetic`.

    Gridded data come from a `grid` file or as a `value` on `axes`. A field is observed `over` a part of the mesh.
    Each point may have its own `t` and `experiment`. Or every sensor reads at all `times` and in all `experiments`,
    and `value` is [experiment, sensor, time, component].
    """

    _: KW_ONLY
    file: File | None = None
    columns: Mapping[str, str | Sequence[str]] | None = None
    points: ArrayLike | None = None
    ends: ArrayLike | None = None
    observe: Expression | None = None
    average: Literal["borehole", "region", "boundary"] | None = None
    on: Names | None = None
    value: ArrayLike | GivenField | None = None
    noise_std: ArrayLike | None = None
    snap: float | None = None
    synthetic: Synthetic | None = None
    noise: Noise | None = None
    integral: Literal["ray", "region", "boundary"] | None = None
    over: Literal["region", "boundary"] | None = None
    grid: File | None = None
    axes: Sequence[ArrayLike] | None = None
    t: ArrayLike | None = None
    times: ArrayLike | Mapping[str, float] | None = None
    experiment: Names | NDArray[Any] | None = None
    experiments: Names | NDArray[Any] | None = None


@_table
class Map(Keys):
    """Asks `Problem.run` for the MAP point, and sets the defaults of `Problem.find_map`."""

    _: KW_ONLY
    method: Literal["newton-cg", "plain-newton-cg", "trust-region", "lbfgs"] | None = None
    rel_tolerance: float | None = None
    max_iterations: int | None = None
    gauss_newton_iterations: int | None = None


@_table
class Laplace(Keys):
    """Asks `Problem.run` for the posterior, and sets the defaults of `Problem.laplace`."""

    _: KW_ONLY
    rank: int | None = None
    threshold: float | None = None
    oversampling: int | None = None
    hessian: Literal["full", "gauss-newton"] | None = None
    samples: int | None = None
    variance_samples: int | None = None
    seed: int | None = None
    credibility: float | None = None
    interval_fields: bool | None = None
    eigenvector_fields: int | None = None
    traces: Literal["auto", "exact"] | None = None
    sensor_spread: Literal["eigenvectors", "exact", "none"] | None = None
    check_samples: int | None = None


@_table
class Quantity(Keys):
    """A quantity of interest: a `value` `at` points, or its `integral` or `average` over a part of the mesh.

    A prediction gives the chance that it is above each of the `thresholds`.
    """

    value: Expression
    _: KW_ONLY
    at: ArrayLike | None = None
    ends: ArrayLike | None = None
    integral: Literal["region", "boundary", "ray"] | None = None
    average: Literal["borehole", "region", "boundary"] | None = None
    on: Names | None = None
    where: GivenField | None = None
    snap: float | None = None
    t: ArrayLike | None = None
    times: ArrayLike | Mapping[str, float] | None = None
    experiment: Names | None = None
    experiments: Names | None = None
    thresholds: ArrayLike | None = None


@_table
class Predict(Keys):
    """Asks `Problem.run` for the distributions of named `quantities`, and sets the defaults of `Posterior.predict`."""

    quantities: Mapping[str, Quantity]
    _: KW_ONLY
    under: Gaussian | Sequence[Gaussian] | None = None
    order: int | None = None
    rank: int | None = None
    samples: int | None = None
    levels: ArrayLike | None = None
    gradient_fields: bool | None = None
    seed: int | None = None


@_table
class Mcmc(Keys):
    """Asks `Problem.run` for Markov chains, and sets the defaults of `Problem.mcmc` and `Posterior.mcmc`."""

    kernel: Literal["pcn", "gpcn", "mala", "hmc"] | None = None
    _: KW_ONLY
    samples: int | None = None
    burn_in: int | None = None
    chains: int | None = None
    thin: int | None = None
    step_size: float | None = None
    target_acceptance: float | None = None
    leapfrog_steps: int | None = None
    delayed_acceptance: bool | None = None
    keep_parameter: bool | None = None
    side_by_side: int | None = None
    seed: int | None = None


@_table
class Solver(Keys):
    """The PDE's linear solver, and the relative error that no solve may exceed."""

    kind: Literal["auto", "multigrid", "amg", "direct"] | None = None
    _: KW_ONLY
    tolerance: float | None = None


@_table
class Output(Keys):
    """What `Problem.run` reports and writes besides the usual."""

    _: KW_ONLY
    probes: ArrayLike | None = None
    fields: Mapping[str, Expression] | None = None
    grid: Mapping[str, ArrayLike] | None = None
    slices: ArrayLike | None = None
    frames: int | None = None
    experiments: Names | None = None
