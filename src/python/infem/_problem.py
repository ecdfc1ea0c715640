"""A problem, built on some hardware."""

from __future__ import annotations

import functools
import json
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Unpack

import numpy as np
from numpy.typing import ArrayLike

from infem import _core
from infem._answers import Prediction, to_predictions
from infem._arrays import Floats, read_only, to_count, to_floats, to_points, to_vector, to_vector_or_empty
from infem._calls import Call
from infem._chains import Chains, McmcOptions, run_chains
from infem._definition import (
    Data,
    ExperimentFile,
    Expression,
    File,
    GivenField,
    Known,
    Laplace,
    Map,
    Mcmc,
    Mesh,
    Output,
    Pde,
    Predict,
    Prior,
    Quantity,
    Solver,
    Space,
    Synthetic,
    Table,
    Time,
)
from infem._errors import InputError, caller, with_arguments
from infem._hardware import HardwareOptions, to_request
from infem._posterior import Posterior
from infem._quantities import Quantities, predict_options
from infem._results import (
    DerivativeCheck,
    Field,
    FiniteDifference,
    HardwareReport,
    MapPoint,
    NewtonStep,
    Report,
    Sensors,
)
from infem._values import Converter, read_file

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

TABLES = (
    "mesh", "known", "table", "state", "parameter", "pde", "time", "experiments",
    "prior", "data", "misfit", "map", "laplace", "predict", "mcmc", "solver", "output",
)  # fmt: skip


class _AsGiven[Given]:
    """A table of the definition as an attribute that cannot be set."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self.__doc__ = f"`{name}` as it was given or loaded."

    def __get__(self, problem: Problem | None, owner: type) -> Given:
        given: Any = self if problem is None else problem.definition.get(self._name)
        return given  # type: ignore[no-any-return]

    def __set__(self, problem: Problem, value: NoReturn) -> None:
        raise AttributeError(f"a problem does not change; problem.replace({self._name}=...) builds another")


def _names_of_experiments(experiments: Any) -> list[str]:
    if isinstance(experiments, Mapping):
        names = next(iter(experiments.values()), None)
    else:
        names = getattr(experiments, "columns", None)
    return [str(name) for name in names] if isinstance(names, Mapping | list | tuple) else []


class _Recipe:
    """Tables and options, with the library's copy of them."""

    def __init__(self, given: Mapping[str, Any], place: str) -> None:
        self.given = {key: value for key, value in given.items() if value is not None}
        self.place = place
        self.tables = {key: self.given[key] for key in TABLES if key in self.given}
        self.verbose = bool(self.given.get("verbose"))
        hardware: Any = {key: value for key, value in given.items() if key not in (*TABLES, "verbose")}
        self.request = to_request(hardware)

        pde = self.tables.get("pde")
        define = pde.get("define") if isinstance(pde, Mapping) else getattr(pde, "define", None)
        named = [*(self.tables.get(key) for key in ("state", "parameter", "known")), define]
        self.names = [str(name) for table in named if isinstance(table, Mapping) for name in table]
        self.names += ["t"] * ("time" in self.tables) + _names_of_experiments(self.tables.get("experiments"))
        self.functions: list[Callable[..., Any]] = []
        for key, usual in ("state", "u"), ("parameter", "m"):
            if isinstance(self.tables.get(key), Space):
                raise InputError(f'{place}: {key} needs a name, as in {key}={{"{usual}": Space()}}')
        values = {
            key: Converter(self.functions, None if key == "misfit" else self.names)(table, place, key)
            for key, table in self.tables.items()
        }
        self.definition = _core.Definition(values, place)

    def changed(self, changes: Mapping[str, Any]) -> _Recipe:
        return _Recipe({**self.given, **changes}, caller()[0]) if changes else self

    def report(self, command: Callable[[_core.Definition, _core.Hardware], tuple[str, str, str]]) -> Report:
        with Call(self.functions, self.verbose):
            text, summary, failure = command(self.definition, self.request)
        report = Report(json.loads(summary) if summary else {})
        report.text, report.failure = text, with_arguments(failure)
        return report


class Problem:
    """An inverse problem, traced, checked and built on some hardware.

    A *parameter* is one vector with the unknowns of all the parameters, and a *state* likewise. Every rank passes and
    receives them whole, in an order that depends on neither the ranks nor the device. Making a problem and every method
    that computes is collective, except `coordinates` and `evaluate`.

    Parameters
    ----------
    mesh : Mesh
    state, parameter : dict of Space
        By name. Several states make a system, and follow each other in this order.
    pde : Pde
    time : Time, optional
    experiments : dict or ExperimentFile, optional
        By each experiment's name, a dict with its values of the names that differ, such as ``{"frequency": 2}``.
    prior : Prior, or a dict with one for each parameter, optional
    data : Data, or a dict of named sets, optional
        Without a prior or readings, the problem serves for forward solves.
    known : dict of Known, optional
    table : dict of Table, optional
    misfit : callable, optional
        In place of the Gaussian misfit: a traced function of the vectors `predicted`, `observed` and `noise_std`.
    map, laplace, mcmc, solver, output : Map, Laplace, Mcmc, Solver, Output, optional
    predict : Predict, optional
    verbose : bool, optional
        Show the command line's messages and a progress bar.
    **hardware
        `device` and the other arguments of `infem.hardware`.

    Attributes
    ----------
    definition : mapping
        All the tables that were given, by the names above.
    fields : mapping of Field
        The states, then the parameters.
    times : ndarray
        0 and the end of each step; empty if the PDE is steady.
    experiment_names : tuple of str
    sensors : tuple of Sensors
    observed, noise_std : ndarray
        Of every reading; NaN where one is missing.
    truth : ndarray or None
        The parameter behind synthetic data.
    bounds : ndarray
        The mesh's lower and upper corner.
    dimension, state_dofs, parameter_dofs : int
    verbose : bool
        It may be changed at any time.
    """

    __module__ = "infem"

    mesh = _AsGiven[Mesh]()
    known = _AsGiven[Mapping[str, Known] | None]()
    table = _AsGiven[Mapping[str, Table] | None]()
    state = _AsGiven[Mapping[str, Space]]()
    parameter = _AsGiven[Mapping[str, Space]]()
    pde = _AsGiven[Pde]()
    time = _AsGiven[Time | None]()
    experiments = _AsGiven[Any]()
    prior = _AsGiven[Any]()
    data = _AsGiven[Any]()
    misfit = _AsGiven[Callable[..., Any] | None]()
    solver = _AsGiven[Solver | None]()
    output = _AsGiven[Output | None]()

    def __init__(
        self,
        *,
        mesh: Mesh,
        state: Mapping[str, Space],
        parameter: Mapping[str, Space],
        pde: Pde,
        time: Time | None = None,
        experiments: Mapping[Any, Mapping[str, Expression]] | ExperimentFile | None = None,
        prior: Prior | Mapping[str, Prior] | None = None,
        data: Data | Mapping[str, Data | Synthetic] | None = None,
        known: Mapping[str, Known] | None = None,
        table: Mapping[str, Table] | None = None,
        misfit: Callable[..., Any] | None = None,
        map: Map | None = None,
        laplace: Laplace | None = None,
        predict: Predict | None = None,
        mcmc: Mcmc | None = None,
        solver: Solver | None = None,
        output: Output | None = None,
        verbose: bool = False,
        **hardware: Unpack[HardwareOptions],
    ) -> None:
        tables = (
            mesh,
            known,
            table,
            state,
            parameter,
            pde,
            time,
            experiments,
            prior,
            data,
            misfit,
            map,
            laplace,
            predict,
            mcmc,
            solver,
            output,
        )
        self._build(_Recipe({**dict(zip(TABLES, tables, strict=True)), "verbose": verbose, **hardware}, caller()[0]))

    def _build(self, recipe: _Recipe) -> Problem:
        self._recipe = recipe
        self.verbose = recipe.verbose
        with self._call():
            self._core = core = _core.Problem(recipe.definition, recipe.request)
        self.definition = MappingProxyType(recipe.tables)
        self.fields = MappingProxyType({field["name"]: Field(**field) for field in core.fields()})
        self.times, self.experiment_names = read_only(core.times()), tuple(core.experiments())
        self.sensors = tuple(Sensors(**sensors) for sensors in core.sensors())
        self.observed, self.noise_std = read_only(core.observed()), read_only(core.noise_std())
        truth = core.truth()
        self.truth = read_only(truth) if truth.size else None
        self.bounds = read_only(core.bounds())
        self.dimension: int = self.bounds.shape[1]
        self.state_dofs, self.parameter_dofs = core.state_dofs(), core.parameter_dofs()
        return self

    def _call(self, verbose: bool | None = None) -> Call:
        return Call(self._recipe.functions, self.verbose if verbose is None else verbose)

    def _value(self, call: Call, given: Any, key: str) -> _core.Value:
        return Converter(call.functions, self._recipe.names)(given, caller()[0], key)

    def _changed(self, changes: Mapping[str, Any]) -> _Recipe:
        return self._recipe.changed(
            changes if self.verbose == self._recipe.verbose else {"verbose": self.verbose, **changes}
        )

    def __repr__(self) -> str:
        return self._core.description()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Problem cannot be copied or pickled; use problem.replace(), or Problem(**problem.definition)"
        )

    def hardware(self) -> HardwareReport:
        """Where this problem runs. Not collective."""
        with self._call():
            return HardwareReport(**self._core.hardware())

    def replace(self, **changes: Any) -> Problem:
        """Build another problem, with some of the constructor's arguments changed. None takes one out."""
        return Problem.__new__(Problem)._build(self._changed(changes))

    def run(
        self,
        folder: File,
        *,
        resume: bool = False,
        overwrite: bool = False,
        checkpoints: bool = True,
        checkpoint_seconds: float | None = None,
        **changes: Any,
    ) -> Report:
        """Do what ``infem run`` does: every stage that has a table, with the results written to `folder`.

        It builds its own model, with any `changes` as `replace` takes them, and returns summary.json. A folder that
        holds an earlier run's results is refused without `resume` or `overwrite`.

        Parameters
        ----------
        resume : bool, optional
            Go on with the run in the folder, if there is one.
        overwrite : bool, optional
            Replace its results; with `resume`, only those that no longer apply.
        checkpoints : bool, optional
            False stores nothing to resume from or to load.
        checkpoint_seconds : float, optional
            The time between checkpoints. By default 60, or 20 times what the last one took to write.
        """
        path = os.fsdecode(folder)
        how: dict[str, Any] = {"resume": resume, "overwrite": overwrite, "checkpoints": checkpoints}
        for name, flag in how.items():
            if not isinstance(flag, bool | np.bool_):
                raise InputError(f"{name} is True or False, but found {flag!r}")
            how[name] = bool(flag)
        if checkpoint_seconds is not None and not isinstance(checkpoint_seconds, numbers.Real):
            raise InputError(f"checkpoint_seconds is a number, but found {checkpoint_seconds!r}")
        how["checkpoint_seconds"] = None if checkpoint_seconds is None else float(checkpoint_seconds)
        return self._changed(changes).report(lambda definition, request: _core.run(definition, request, path, how))

    def load_map(self, folder: File) -> MapPoint:
        """The MAP point that a run of this problem has stored in `folder`. It costs one forward solve."""
        with self._call():
            return _map_point(self._core.load_map(os.fsdecode(folder)))

    def load_posterior(self, folder: File) -> Posterior:
        """The Laplace posterior that a run of this problem has stored in `folder`. It solves no PDE."""
        with self._call():
            return Posterior(self, self._core.load_posterior(os.fsdecode(folder)))

    def plan(self, **changes: Any) -> Report:
        """What `run` would choose and need. The `changes`, such as a finer mesh, are not built."""
        return self._changed(changes).report(_core.plan)

    # Fields

    def coordinates(self, name: str) -> Floats:
        """The nodes of a field, one in each row. Not collective.

        Order 0 has the centres of the cells, and Hcurl and Hdiv the point of each unknown.
        """
        with self._call():
            return self._core.coordinates(str(name))

    def split(self, parameter: ArrayLike | None = None, state: ArrayLike | None = None) -> dict[str, Floats]:
        """Views of a parameter, a state or both by the fields' names, with a row for each of `coordinates`.

        A vector field has a column for each component. Leading axes, as of samples, are kept. The unknowns of Hcurl and
        Hdiv are no values of the field: `evaluate` gives those.
        """
        parts = {}
        for given, is_state, size in (parameter, False, self.parameter_dofs), (state, True, self.state_dofs):
            if given is None:
                continue
            title = "the state" if is_state else "the parameter"
            whole = to_floats(given, title)
            if whole.shape[-1:] != (size,):
                raise InputError(f"{title} has the shape {whole.shape}, but it needs {size} numbers on its last axis")
            for name, field in self.fields.items():
                if field.is_state == is_state:
                    part = whole[..., field.offset : field.offset + field.components * field.nodes]
                    by_node = part.reshape(*whole.shape[:-1], field.components, field.nodes).swapaxes(-1, -2)
                    parts[name] = by_node if field.components > 1 else part
        return parts

    def evaluate(
        self,
        expression: Expression,
        points: ArrayLike,
        parameter: ArrayLike | None = None,
        state: ArrayLike | None = None,
    ) -> Floats:
        """An expression of the fields at points, and NaN outside the mesh. Not collective.

        Parameters
        ----------
        expression : str or callable
            Such as ``"m"`` or ``lambda u, m: np.exp(m) * grad(u)``.
        points : array_like
            With the coordinates on the last axis.
        parameter, state : array_like, optional
            Each is needed if the expression holds it.

        Returns
        -------
        ndarray
            In the shape of the points. Several components, a matrix's row by row, are a further axis.
        """
        rows, shape = to_points(points, self.dimension)
        vectors = to_vector_or_empty(parameter, "the parameter"), to_vector_or_empty(state, "the state")
        with self._call() as call:
            values = self._core.evaluate(self._value(call, expression, "expression"), rows, *vectors)
        return values.reshape(shape if values.shape[1] == 1 else (*shape, values.shape[1]))

    def interpolate(self, value: GivenField) -> Floats:
        """The parameter from an expression or a `NodeFunction`, or from a dict with one for each parameter.

        Those that a dict leaves out take their prior's mean.
        """
        with self._call() as call:
            return self._core.interpolate(self._value(call, value, "value"))

    # The prior

    def prior_mean(self) -> Floats:
        """The prior's mean, as a parameter."""
        with self._call():
            return self._core.prior_mean()

    def prior_samples(self, count: int, seed: int = 1) -> Floats:
        """Draws from the prior, mean included, one in each row. A larger count keeps those of a smaller."""
        with self._call():
            return self._core.prior_samples(to_count(count, "count"), to_count(seed, "seed", most=2**63 - 1))

    def _operator(self, name: str, apply: Callable[[Floats], Floats]) -> LinearOperator[np.float64]:
        from infem._operators import SymmetricOperator

        def in_call(rows: Floats) -> Floats:
            with self._call():
                return apply(rows)

        return SymmetricOperator(name, self.parameter_dofs, in_call)

    @property
    def mass(self) -> LinearOperator[np.float64]:
        """M, the parameter's mass matrix."""
        return self._operator("mass", functools.partial(self._core.apply, _core.Operator.mass))

    @property
    def mass_inverse(self) -> LinearOperator[np.float64]:
        """M⁻¹, which turns `gradient` into a field."""
        return self._operator("mass inverse", functools.partial(self._core.apply, _core.Operator.mass_inverse))

    @property
    def precision(self) -> LinearOperator[np.float64]:
        """R, the prior's precision."""
        return self._operator("prior precision", functools.partial(self._core.apply, _core.Operator.precision))

    @property
    def covariance(self) -> LinearOperator[np.float64]:
        """R⁻¹, the prior's covariance, which is the usual preconditioner of the Hessian."""
        return self._operator("prior covariance", functools.partial(self._core.apply, _core.Operator.covariance))

    # These share one solve of the PDE as long as the parameter stays the same.

    def forward(self, parameter: ArrayLike, experiment: str | int = "") -> Floats:
        """The state that solves the PDE: at the end of the time, and by default in the first experiment."""
        with self._call():
            return self._core.forward(to_vector(parameter, "the parameter"), str(experiment))

    def trajectory(self, parameter: ArrayLike, experiment: str | int = "") -> Floats:
        """The state at each of `times`, one in each row. By default in the first experiment."""
        with self._call():
            return self._core.trajectory(to_vector(parameter, "the parameter"), str(experiment))

    def observe(self, parameter: ArrayLike) -> Floats:
        """What the sensors read, in the order of `observed`."""
        with self._call():
            return self._core.observe(to_vector(parameter, "the parameter"))

    def cost(self, parameter: ArrayLike) -> float:
        """The misfit plus the regularization: the negative logarithm of the posterior's density, up to a constant."""
        with self._call():
            return self._core.cost(to_vector(parameter, "the parameter"))

    def gradient(self, parameter: ArrayLike) -> Floats:
        """The partial derivatives of `cost`."""
        with self._call():
            return self._core.gradient(to_vector(parameter, "the parameter"))

    def hessian(self, parameter: ArrayLike, gauss_newton: bool = False) -> LinearOperator[np.float64]:
        """The Hessian of `cost`, as an operator. It holds the state and the solver; a product costs two solves."""
        with self._call():
            hessian = self._core.hessian(to_vector(parameter, "the parameter"), bool(gauss_newton))
        return self._operator("Gauss-Newton Hessian" if gauss_newton else "Hessian", hessian.apply)

    # The stages

    def verify(self, at: ArrayLike | None = None, direction: ArrayLike | None = None) -> DerivativeCheck:
        """Check the gradient and the Hessian, by default at the prior's mean and along a draw from the prior."""
        with self._call():
            check = self._core.verify(to_vector_or_empty(at, "at"), to_vector_or_empty(direction, "the direction"))
        check["differences"] = tuple(FiniteDifference(*row) for row in check["differences"])
        return DerivativeCheck(**check)

    def find_map(
        self,
        start: ArrayLike | None = None,
        *,
        method: Literal["newton-cg", "plain-newton-cg", "trust-region", "lbfgs"] | None = None,
        rel_tolerance: float | None = None,
        max_iterations: int | None = None,
        gauss_newton_iterations: int | None = None,
        callback: Callable[[NewtonStep, Floats], object] | None = None,
        verbose: bool | None = None,
    ) -> MapPoint:
        """Find the most probable parameter. Not to converge is a result, with a warning, and no error.

        Parameters
        ----------
        start : array_like, optional
            By default the prior's mean.
        method, rel_tolerance, max_iterations, gauss_newton_iterations : optional
            The keys of ``[map]``. They override those of the problem's `Map`.
        callback : callable, optional
            ``callback(step, parameter)`` sees each iterate on the finest mesh, on every rank. If it returns False on
            any, the search ends there.
        verbose : bool, optional
            For this call alone.
        """
        options = Map(
            method=method,
            rel_tolerance=rel_tolerance,
            max_iterations=max_iterations,
            gauss_newton_iterations=gauss_newton_iterations,
        )
        with self._call(verbose) as call:
            number = None if callback is None else len(call.functions)
            if callback is not None:
                call.functions.append(functools.partial(_goes_on, callback))
            found = self._core.find_map(self._value(call, options, "map"), to_vector_or_empty(start, "start"), number)
        return _map_point(found)

    def laplace(
        self,
        parameter: ArrayLike,
        *,
        rank: int | None = None,
        threshold: float | None = None,
        oversampling: int | None = None,
        hessian: Literal["full", "gauss-newton"] | None = None,
        variance_samples: int | None = None,
        seed: int | None = None,
        traces: Literal["auto", "exact"] | None = None,
        verbose: bool | None = None,
    ) -> Posterior:
        """The Gaussian approximation of the posterior.

        Parameters
        ----------
        parameter : array_like
            The MAP point, from `find_map` or from any other optimiser.
        rank, threshold, oversampling, hessian, variance_samples, seed, traces : optional
            The keys of ``[laplace]``. They override those of the problem's `Laplace`.
        verbose : bool, optional
            For this call alone.

        Raises
        ------
        SolveError
            If the parameter is seen not to be a minimum.
        """
        options = Laplace(
            rank=rank,
            threshold=threshold,
            oversampling=oversampling,
            hessian=hessian,
            variance_samples=variance_samples,
            traces=traces,
            seed=seed,
        )
        with self._call(verbose) as call:
            core = self._core.laplace(to_vector(parameter, "the parameter"), self._value(call, options, "laplace"))
        return Posterior(self, core)

    def mcmc(self, *, verbose: bool | None = None, **options: Unpack[McmcOptions]) -> Chains:
        """Markov chains on the posterior, after the MAP point and the eigenpairs that `run` would find first.

        `Posterior.mcmc` takes those as they are.

        Parameters
        ----------
        **options
            The keys of ``[mcmc]``. They override those of the problem's `Mcmc`.
        verbose : bool, optional
            For this call alone.
        """
        return run_chains(self, self._core, options, verbose)

    def quantities(self, quantities: Mapping[str, Quantity] | None = None) -> Quantities:
        """Quantities of interest as functions with derivatives. By default those of the problem's `Predict`."""
        with self._call() as call:
            return Quantities(self, _core.Quantities(self._core, predict_options(self, call, quantities)))

    def predict(
        self,
        quantities: Mapping[str, Quantity] | None = None,
        *,
        order: int | None = None,
        rank: int | None = None,
        samples: int | None = None,
        levels: ArrayLike | None = None,
        seed: int | None = None,
    ) -> dict[str, Prediction]:
        """Like `Posterior.predict`, but under the prior alone, so it needs no readings."""
        with self._call() as call:
            options = predict_options(
                self, call, quantities, order=order, rank=rank, samples=samples, levels=levels, seed=seed
            )
            return to_predictions(_core.predict_under_prior(self._core, options))


def _map_point(found: dict[str, Any]) -> MapPoint:
    found["history"] = tuple(NewtonStep(**step) for step in found["history"])
    return MapPoint(**found)


def _goes_on(callback: Callable[[NewtonStep, Floats], object], step: dict[str, Any], parameter: Floats) -> bool:
    answer = callback(NewtonStep(**step), parameter)
    return answer is not False and answer is not np.False_  # not 0 or [], which a lambda may return by chance


def load(file: File, overrides: str | Sequence[str] = (), **changes: Any) -> Problem:
    """Build the problem of a problem file. Collective.

    Parameters
    ----------
    file : str or path
    overrides : list of str, optional
        Each is like the argument of ``--set``, such as ``"mesh.box.cells=[64,64]"``.
    **changes
        Any arguments of `Problem`, such as `device`, `verbose`, or a table in place of the file's.

    Returns
    -------
    Problem
        Its `mesh`, `pde` and so on are the same classes that a script gives. They keep the file's places for errors,
        and its folder for paths.
    """
    assignments = [overrides] if isinstance(overrides, str) else overrides
    if isinstance(assignments, Mapping) or not all(isinstance(assignment, str) for assignment in assignments):
        raise InputError(f'overrides are a list of texts such as "prior.gamma=2", but found {overrides!r}')
    return Problem.__new__(Problem)._build(_Recipe({**read_file(file, assignments), **changes}, os.fsdecode(file)))
