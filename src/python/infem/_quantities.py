"""Quantities of interest as functions of the parameter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from infem import _core
from infem._arrays import Floats, to_vector
from infem._definition import Quantity
from infem._errors import InputError, caller
from infem._values import Converter, require_named_quantities

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

    from infem._calls import Call
    from infem._problem import Problem


def predict_options(
    problem: Problem, call: Call, quantities: Mapping[str, Quantity] | None, **keys: Any
) -> _core.Value:
    """The members of the library's Predict, as one table."""
    place = caller()[0]
    require_named_quantities(quantities, place)
    return Converter(call.functions, problem._recipe.names)({"quantities": quantities, **keys}, place, "predict")


class Quantities:
    """From `Problem.quantities`. Its methods are collective, and a `name` may be left out if there is only one.

    Attributes
    ----------
    names : tuple of str
        A quantity with several points or components has one for each, such as ``"head[2]"``.
    """

    __module__ = "infem"

    def __init__(self, problem: Problem, core: _core.Quantities) -> None:
        self._problem = problem
        self._core = core
        self.names = tuple(core.names())

    def _index(self, name: str | None) -> int:
        if name is None and len(self.names) == 1:
            return 0
        if name not in self.names:
            raise InputError(f"name one of the quantities {', '.join(self.names)}; found {name!r}")
        return self.names.index(name)

    def values(self, parameter: ArrayLike) -> Floats:
        """Of all, in the order of `names`, from one solve."""
        with self._problem._call():
            return self._core.values(to_vector(parameter, "the parameter"))

    def gradient(self, parameter: ArrayLike, name: str | None = None) -> Floats:
        """The partial derivatives of one. `Problem.mass_inverse` turns them into a field."""
        with self._problem._call():
            return self._core.gradient(to_vector(parameter, "the parameter"), self._index(name))

    def hessian(self, parameter: ArrayLike, name: str | None = None) -> LinearOperator[np.float64]:
        """The Hessian of one, as an operator. It holds the state and the solver; a product costs two solves."""
        with self._problem._call():
            hessian = self._core.hessian(to_vector(parameter, "the parameter"), self._index(name))
        return self._problem._operator(f"Hessian of {name or self.names[0]}", hessian.apply)

    def __repr__(self) -> str:
        return f"<Quantities: {', '.join(self.names)}>"
