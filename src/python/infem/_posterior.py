"""Laplace's approximation of the posterior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from infem import _core
from infem._answers import ChiSquare, GaussianCheck, Information, Prediction, SensorFit, VarianceTrace, to_predictions
from infem._arrays import Floats, read_only, to_count, to_points
from infem._chains import Chains, McmcOptions, run_chains
from infem._definition import Gaussian, Quantity
from infem._quantities import predict_options
from infem._results import Variances

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

    from infem._problem import Problem


class Posterior:
    """The Gaussian with the covariance R⁻¹ - sum of lambda / (1 + lambda) v vᵀ, from `Problem.laplace`.

    Its methods are collective.

    Attributes
    ----------
    mean : ndarray
        The MAP point.
    eigenvalues : ndarray
        Those of H v = lambda R v, largest first, with H the misfit's Hessian.
    """

    __module__ = "infem"

    def __init__(self, problem: Problem, core: _core.Posterior) -> None:
        self._problem = problem
        self._core = core
        self.mean = read_only(core.mean())
        self.eigenvalues = read_only(core.eigenvalues())

    def eigenvectors(self) -> Floats:
        """One in each row, with vᵀ R v = 1."""
        with self._problem._call():
            return self._core.eigenvectors()

    def variances(self) -> Variances:
        """Of every unknown. `variance_samples` says how they are found, which happens once."""
        with self._problem._call():
            return Variances(*self._core.variances())

    def variances_at(self, points: ArrayLike, name: str | None = None) -> Variances:
        """Exactly, of a parameter's value at points, whose last axis holds the coordinates.

        `name` may be left out for an only parameter. A vector's components are the last axis of the results.
        """
        rows, shape = to_points(points, self._problem.dimension)
        with self._problem._call():
            prior, posterior, samples, error = self._core.variances_at(rows, name or "")
        if prior.size != len(rows):
            shape = (*shape, -1)
        return Variances(prior.reshape(shape), posterior.reshape(shape), samples, error)

    def samples(self, count: int, seed: int | None = None) -> Floats:
        """Draws, one in each row. A larger count keeps those of a smaller. By default the seed is that of `laplace`."""
        key = None if seed is None else to_count(seed, "seed", most=2**63 - 1)
        with self._problem._call():
            return self._core.samples(to_count(count, "count"), key)

    def mcmc(self, *, verbose: bool | None = None, **options: Unpack[McmcOptions]) -> Chains:
        """Markov chains on the true posterior, which start from this one and propose with it. See `Problem.mcmc`."""
        return run_chains(self._problem, self._core, options, verbose)

    @property
    def covariance(self) -> LinearOperator[np.float64]:
        """The covariance, as an operator of SciPy's."""
        return self._problem._operator("posterior covariance", self._core.apply_covariance)

    def information(self) -> Information:
        """What the data have added to the prior."""
        with self._problem._call():
            return Information(*_core.information(self._core))

    def traces(self) -> dict[str, VarianceTrace]:
        """The trace of each parameter's covariance, by name. They come with `variances`, as the key `traces` says."""
        with self._problem._call():
            return {name: VarianceTrace(*row) for name, row in _core.traces(self._core).items()}

    def intervals(self, credibility: float | None = None) -> Floats:
        """The lower ends of the unknowns' credible intervals in one row, and the upper in another. By default 95 %."""
        with self._problem._call():
            return _core.intervals(self._core, None if credibility is None else float(credibility))

    def sensor_fit(self, exact: bool = False) -> SensorFit:
        """The spread at the sensors, and how well the data fit.

        The spread is that along the eigenvectors, or if `exact` in all directions, at a solve for each reading.
        """
        with self._problem._call():
            fit = _core.sensor_fit(self._core, bool(exact))
        for test in "residuals", "cost":
            fit[test] = fit[test] and ChiSquare(*fit[test])
        return SensorFit(**fit)

    def check(self, samples: int = 100, seed: int | None = None) -> GaussianCheck:
        """How far this is from the true posterior, at a forward solve for each sample. It warns if that is far."""
        key = None if seed is None else to_count(seed, "seed", most=2**63 - 1)
        with self._problem._call():
            return GaussianCheck(*_core.gaussian_check(self._core, to_count(samples, "samples"), key))

    def predict(
        self,
        quantities: Mapping[str, Quantity] | None = None,
        *,
        under: Gaussian | Sequence[Gaussian] | None = None,
        order: int | None = None,
        rank: int | None = None,
        samples: int | None = None,
        levels: ArrayLike | None = None,
        seed: int | None = None,
    ) -> dict[str, Prediction]:
        """The distributions of quantities of interest under the prior and this posterior, by name.

        Parameters
        ----------
        quantities : dict of Quantity, optional
            In place of those of the problem's `Predict`.
        under, order, rank, samples, levels, seed : optional
            The keys of ``[predict]``. They override those of the problem's `Predict`.
        """
        with self._problem._call() as call:
            options = predict_options(
                self._problem,
                call,
                quantities,
                under=under,
                order=order,
                rank=rank,
                samples=samples,
                levels=levels,
                seed=seed,
            )
            return to_predictions(_core.predict(self._core, options))

    def __repr__(self) -> str:
        values = self.eigenvalues
        spectrum = f" from {values[0]:.4g} to {values[-1]:.4g}, {np.sum(values > 1)} above 1" if values.size else ""
        return f"<Posterior: {self.mean.size} unknowns, {values.size} eigenvalues{spectrum}>"
