"""What a posterior says, as plain values with the names of summary.json."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from infem._arrays import Floats


class Information(NamedTuple):
    """What the data have added to the prior.

    `informed_directions` counts the eigenvalues above 1, and `effective_parameters` sums lambda / (1 + lambda). `gain`
    is the Kullback-Leibler divergence from the prior in nats, and `expected_gain` its mean over all data.
    """

    informed_directions: int
    effective_parameters: float
    gain: float
    expected_gain: float


class VarianceTrace(NamedTuple):
    """A parameter's variance, integrated over where it lives.

    `prior` and `posterior` share one standard `error`, and their difference `removed` has none.
    """

    prior: float
    posterior: float
    removed: float
    error: float


class ChiSquare(NamedTuple):
    """A `value`, the mean that it has if the model is right, and the chance of a larger one."""

    value: float
    degrees_of_freedom: float
    p_value: float


@dataclass(frozen=True, eq=False)
class SensorFit:
    """The posterior as the sensors see it. All but the first are None unless the noise is independent and Gaussian.

    Attributes
    ----------
    predicted_std, predictive_std : ndarray
        Of what each sensor reads without noise, and of a new reading; NaN where a reading is missing.
    leverage : ndarray
        How much of a change in the reading the fit would follow, from 0 to 1.
    studentized_residuals : ndarray
        The residuals over their own standard deviation, noise_std sqrt(1 - leverage).
    residuals, cost : ChiSquare
        Of twice the misfit, and of twice the cost.
    """

    predicted_std: Floats = dataclasses.field(repr=False)
    predictive_std: Floats | None = dataclasses.field(repr=False)
    leverage: Floats | None = dataclasses.field(repr=False)
    studentized_residuals: Floats | None = dataclasses.field(repr=False)
    residuals: ChiSquare | None
    cost: ChiSquare | None


@dataclass(frozen=True, eq=False)
class GaussianCheck:
    """Draws from the Laplace posterior, weighed by the true posterior's density over its own.

    Attributes
    ----------
    samples, failed : int
        The draws, and those at which the PDE could not be solved.
    effective_samples : float
        All of them if the Gaussian is the posterior.
    pareto_k : float
        The shape of the weights' tail, or NaN. Above 0.7 even `effective_samples` is too hopeful.
    log_weights : ndarray
        They would be 0 at the MAP point.
    """

    verdict: Literal["good", "rough", "poor"]
    samples: int
    failed: int
    effective_samples: float
    pareto_k: float
    log_weight_std: float
    log_weights: Floats = dataclasses.field(repr=False)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of one number: `quantiles` at the prediction's levels, and the chances to be above its thresholds.

    `errors` has the standard error of each figure that comes from sampling, under the same names.
    """

    mean: float
    std: float
    quantiles: Floats
    exceedances: Floats
    errors: Distribution = dataclasses.field(init=False, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """A quantity under one Gaussian, by each method that was asked for.

    Attributes
    ----------
    at_mean : float
        Its value at the prior's mean or the MAP point, where it is expanded.
    first_order, second_order, monte_carlo : Distribution
    eigenvalues : ndarray
        Of the covariance times its Hessian, largest magnitude first.
    density_at, density : ndarray
        Of the expansion of the highest order.
    samples : ndarray
        Its value at each draw; NaN at those that `failed`. All quantities share the draws.
    variance_reduction : float
        Plain Monte Carlo needs so many times the samples for the same error of the mean.
    """

    at_mean: float
    first_order: Distribution
    second_order: Distribution | None
    monte_carlo: Distribution | None
    eigenvalues: Floats
    hessian_actions: int
    density_at: Floats
    density: Floats
    samples: Floats
    failed: int
    variance_reduction: float

    @property
    def best(self) -> Distribution:
        """That of the most faithful method."""
        return self.monte_carlo or self.second_order or self.first_order

    def __repr__(self) -> str:
        method = "Monte Carlo" if self.monte_carlo else "the second order" if self.second_order else "the first order"
        return f"<Forecast: mean {self.best.mean:.6g}, std {self.best.std:.3g}, by {method}>"


@dataclass(frozen=True, eq=False)
class Prediction:
    """A quantity of interest under the `prior` and the `posterior`; None for one that was not asked for.

    `at`, `t`, `experiment` and `component` say which of its table's it is, and are empty where there is no such choice.
    """

    name: str
    at: Floats
    t: float | None
    experiment: str
    component: int | None
    levels: Floats = dataclasses.field(repr=False)
    thresholds: Floats = dataclasses.field(repr=False)
    prior: Forecast | None
    posterior: Forecast | None


def _distribution(found: dict[str, Floats]) -> Distribution:
    values, errors = (
        Distribution(
            float(found["moments"][0, column]),
            float(found["moments"][1, column]),
            found["quantiles"][:, column],
            found["exceedances"][:, column],
        )
        for column in (0, 1)
    )
    object.__setattr__(values, "errors", errors)
    return values


def _forecast(found: dict[str, Any]) -> Forecast:
    for method in "first_order", "second_order", "monte_carlo":
        found[method] = found[method] and _distribution(found[method])
    return Forecast(**found)


def to_predictions(rows: list[dict[str, Any]]) -> dict[str, Prediction]:
    """From what the bindings return."""
    for row in rows:
        for gaussian in "prior", "posterior":
            row[gaussian] = row[gaussian] and _forecast(row[gaussian])
    return {row["name"]: Prediction(**row) for row in rows}
