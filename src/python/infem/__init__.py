"""Bayesian inversion for PDE models, with the same script on any hardware.

Make a `Problem` from a mesh, spaces, a residual, a prior and data, or `load` one from a problem file. Then ask it for
the MAP point and the posterior. `infem.plot` draws the results. Importing starts neither MPI nor a device's driver.
"""

from infem import _loading  # noqa: F401

# isort: split
from infem import _core, plot
from infem._answers import (
    ChiSquare,
    Distribution,
    Forecast,
    GaussianCheck,
    Information,
    Prediction,
    SensorFit,
    VarianceTrace,
)
from infem._calculus import avg, curl, div, dot, dt, grad, identity, inner, jump, solve, sym, test, tr, transpose, where
from infem._chains import Chains, Trace
from infem._definition import (
    Box,
    Continuation,
    Data,
    Dirichlet,
    ExperimentFile,
    Known,
    Laplace,
    Map,
    Mcmc,
    Mesh,
    Noise,
    Output,
    Pde,
    PointTerm,
    Predict,
    Prior,
    Quantity,
    Solver,
    Space,
    Synthetic,
    Table,
    Term,
    Time,
)
from infem._errors import InfemWarning, InputError, ResourceError, SolveError
from infem._functions import NodeFunction
from infem._hardware import hardware
from infem._hardware import print as print  # not in __all__, where it would replace Python's
from infem._posterior import Posterior
from infem._problem import Problem, load
from infem._quantities import Quantities
from infem._results import (
    DerivativeCheck,
    Field,
    FiniteDifference,
    HardwareReport,
    MapPoint,
    NewtonStep,
    Report,
    Sensors,
    Variances,
)
from infem._stored import read_stored
from infem._traced import Traced

__version__ = _core.version()

__all__ = [
    "Box", "Chains", "ChiSquare", "Continuation", "Data", "DerivativeCheck", "Dirichlet", "Distribution",
    "ExperimentFile", "Field", "FiniteDifference", "Forecast", "GaussianCheck", "HardwareReport", "InfemWarning",
    "Information", "InputError", "Known", "Laplace", "Map", "MapPoint", "Mcmc", "Mesh", "NewtonStep", "NodeFunction",
    "Noise", "Output", "Pde", "PointTerm", "Posterior", "Predict", "Prediction", "Prior", "Problem", "Quantities",
    "Quantity", "Report", "ResourceError", "SensorFit", "Sensors", "SolveError", "Solver", "Space", "Synthetic",
    "Table", "Term", "Time", "Trace", "Traced", "VarianceTrace", "Variances", "avg", "curl", "div", "dot", "dt", "grad",
    "hardware", "identity", "inner", "jump", "load", "plot", "read_stored", "solve", "sym", "test", "tr", "transpose",
    "where",
]  # fmt: skip
