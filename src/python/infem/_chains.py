"""Markov chains on the posterior."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, TypedDict

from infem import _core
from infem._arrays import Floats
from infem._calls import Call
from infem._definition import File, Mcmc

if TYPE_CHECKING:
    from infem._problem import Problem


class McmcOptions(TypedDict, total=False):
    """The keys of ``[mcmc]``."""

    kernel: Literal["pcn", "gpcn", "mala", "hmc"]
    samples: int
    burn_in: int
    chains: int
    thin: int
    step_size: float
    target_acceptance: float
    leapfrog_steps: int
    delayed_acceptance: bool
    keep_parameter: bool
    side_by_side: int
    seed: int


@dataclass(frozen=True, eq=False)
class Trace:
    """One number that the chains have followed: the misfit, a probe or a prediction.

    Attributes
    ----------
    mean_error, variance_error : float
        Monte Carlo standard errors.
    lower, median, upper : float
        The quantiles of 2.5, 50 and 97.5 %.
    thinned : ndarray
        For plots: a row for each chain, of at most 500 evenly spaced draws. `Chains.draws` gives all.
    """

    name: str
    label: str
    mean: float
    variance: float
    mean_error: float
    variance_error: float
    lower: float
    median: float
    upper: float
    effective_samples: float
    tail_effective_samples: float
    r_hat: float
    thinned: Floats = dataclasses.field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Chains:
    """The result of `Problem.mcmc` or `Posterior.mcmc`. The draws wait in a temporary file, so they take no memory.

    Attributes
    ----------
    mean, variance : ndarray
        Of every unknown, over the samples of all chains.
    traces : mapping of Trace
        By name.
    effective_samples, tail_effective_samples, r_hat : float
        The worst of the misfit and the probes.
    doubts : tuple of str
        Why not to trust the result, and what to do. Each was also a warning.
    failed_solves : int
        The proposals that were rejected because their solve failed.
    step_sizes : ndarray
        Of each chain.
    thinned_stride : int
        A trace's `thinned` has every so many of its draws.
    """

    __module__ = "infem"

    kernel: str
    chains: int
    samples: int
    acceptance: float
    effective_samples: float
    tail_effective_samples: float
    r_hat: float
    failed_solves: int
    fine_solves: int
    seconds: float
    doubts: tuple[str, ...]
    step_sizes: Floats
    mean: Floats
    variance: Floats
    traces: Mapping[str, Trace]
    thinned_stride: int
    text: str
    _core: _core.Chains

    def draws(self, name: str) -> Floats:
        """Of a trace, by chain and draw. With `keep_parameter`, "parameter" gives all unknowns too. Collective."""
        with Call():
            return self._core.draws(str(name))

    def save(self, file: File) -> None:
        """Write the netCDF file that ``arviz.from_netcdf`` opens. Collective."""
        with Call():
            self._core.save(os.fsdecode(file))

    def __repr__(self) -> str:
        return self.text.rstrip("\n")


def run_chains(
    problem: Problem, source: _core.Problem | _core.Posterior, options: McmcOptions, verbose: bool | None
) -> Chains:
    table = Mcmc(**options)
    with problem._call(verbose) as call:
        core = _core.mcmc(source, problem._value(call, table, "mcmc"))
    found = core.summary()
    found["traces"] = MappingProxyType({trace["name"]: Trace(**trace) for trace in found["traces"]})
    return Chains(**found, _core=core)
