"""Laplace's approximation of the posterior."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from infem import _core
from infem._arrays import Floats, read_only, to_count, to_points
from infem._chains import Chains, McmcOptions, run_chains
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

    def __repr__(self) -> str:
        values = self.eigenvalues
        spectrum = f" from {values[0]:.4g} to {values[-1]:.4g}, {np.sum(values > 1)} above 1" if values.size else ""
        return f"<Posterior: {self.mean.size} unknowns, {values.size} eigenvalues{spectrum}>"
